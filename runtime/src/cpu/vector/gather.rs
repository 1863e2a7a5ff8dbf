//! Loads at a position for each lane.

use super::Vectors;

/// A column, and where to put what is loaded from it.
pub type Transfer = (*const u32, *mut u32);

impl Vectors {
    /// Loads each column at `positions`. One that is `length` or more gives anything.
    ///
    /// # Safety
    /// Each column must have `length` words, at least one, and a chunk after them. The positions and the targets must
    /// have room up to the next chunk, and a target may overlap nothing.
    pub unsafe fn gather(self, positions: *const u32, lanes: usize, length: u32, transfers: &[Transfer]) {
        #[cfg(target_arch = "x86_64")]
        if let Vectors::Avx512(_) = self {
            // SAFETY: the token proves the instructions, and the caller promises the rest.
            return unsafe { gather_wide(positions, lanes, length, transfers) };
        }
        // The narrower gather instructions are often slower than this.
        for &(column, target) in transfers {
            for lane in 0..lanes {
                // SAFETY: the caller's promise.
                unsafe { *target.add(lane) = *column.add((*positions.add(lane)).min(length - 1) as usize) }
            }
        }
    }
}

/// Positions are often close together: in a small table, a mesh, or the cells around sorted points. Those within a
/// window of 64 words are picked out of four plain loads, several times faster than the gather instruction finds them.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
unsafe fn gather_wide(positions: *const u32, lanes: usize, length: u32, transfers: &[Transfer]) {
    use std::arch::x86_64::*;

    const WINDOW: u32 = 64;
    let splat = |word: u32| _mm512_set1_epi32(word as i32);
    for lane in (0..lanes).step_by(16) {
        // SAFETY: the caller's promise; a window starts inside the column, and the gather skips what is outside it.
        unsafe {
            let wanted = _mm512_loadu_epi32(positions.add(lane).cast());
            let valid = _mm512_cmplt_epu32_mask(wanted, splat(length));
            let start = (*positions.add(lane)).saturating_sub(WINDOW / 4).min(length.saturating_sub(WINDOW));
            let within = _mm512_sub_epi32(wanted, splat(start));
            if _mm512_mask_cmpge_epu32_mask(valid, within, splat(WINDOW)) == 0 {
                let upper = _mm512_test_epi32_mask(within, splat(WINDOW / 2));
                for &(column, target) in transfers {
                    let part = |index: usize| _mm512_loadu_epi32(column.add(start as usize + 16 * index).cast());
                    let low = _mm512_permutex2var_epi32(part(0), within, part(1));
                    let high = _mm512_permutex2var_epi32(part(2), within, part(3));
                    _mm512_storeu_epi32(target.add(lane).cast(), _mm512_mask_blend_epi32(upper, low, high));
                }
            } else {
                for &(column, target) in transfers {
                    let found = _mm512_mask_i32gather_epi32::<4>(splat(0), valid, wanted, column.cast());
                    _mm512_storeu_epi32(target.add(lane).cast(), found);
                }
            }
        }
    }
}

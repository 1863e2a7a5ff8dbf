//! Loads at a position for each lane.

use std::ops::Range;

use super::Vectors;

/// A column, and where to put what is loaded from it.
pub type Transfer = (*const u32, *mut u32);

impl Vectors {
    /// Loads each column at `positions`. One that is `length` or more gives anything.
    ///
    /// # Safety
    /// Each column must have `length` words, at least one, and a chunk after them. The positions and the targets must
    /// have room up to the next chunk, and a target may overlap nothing.
    pub unsafe fn gather<const N: usize>(
        self,
        positions: *const u32,
        lanes: usize,
        length: u32,
        transfers: [Transfer; N],
    ) {
        #[cfg(target_arch = "x86_64")]
        if let Vectors::Avx512(_) = self {
            // SAFETY: the token proves the instructions, and the caller promises the rest.
            return unsafe { wide::gather(positions, lanes, length, transfers) };
        }
        for transfer in transfers {
            // SAFETY: the caller's promise.
            unsafe { gather_singly(positions, 0..lanes, length, transfer) }
        }
    }
}

/// Gather instructions are no faster than this on many processors, and much slower on some.
#[inline(always)]
unsafe fn gather_singly(positions: *const u32, lanes: Range<usize>, length: u32, (column, target): Transfer) {
    for lane in lanes {
        // SAFETY: the promise made to `Vectors::gather`. Being volatile keeps the loads from becoming one instruction.
        unsafe { *target.add(lane) = column.add((*positions.add(lane)).min(length - 1) as usize).read_volatile() }
    }
}

/// Asks for an address to be brought into the cache. It need not be a valid one.
#[inline(always)]
pub fn prefetch(address: *const u32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Positions are often close together: in a small table, a mesh, or the cells around sorted points. Those within a
/// few windows of 64 words are picked out of plain loads, several times faster than they could be loaded singly.
#[cfg(target_arch = "x86_64")]
mod wide {
    use std::arch::x86_64::*;

    use super::{Transfer, gather_singly};

    const LANES: usize = 16;
    const WINDOW: u32 = 64;
    /// If a first window misses more lanes than this, the positions are scattered. Each further one must miss fewer.
    const MOST_MISSED: u32 = 14;

    /// Words of a column from `start` on, and where each lane's position lies among them.
    #[derive(Clone, Copy)]
    struct Window {
        start: u32,
        within: __m512i,
        /// The lanes that were wanted but lie outside.
        missed: __mmask16,
    }

    impl Window {
        /// A window that starts on a cache line a little before `first`, and inside the column.
        #[target_feature(enable = "avx512f")]
        fn around(first: u32, length: u32, positions: __m512i, wanted: __mmask16) -> Window {
            let start = (first.saturating_sub(8) & !15).min(length.saturating_sub(WINDOW).next_multiple_of(16));
            let within = _mm512_sub_epi32(positions, _mm512_set1_epi32(start as i32));
            let missed = _mm512_mask_cmpge_epu32_mask(wanted, within, _mm512_set1_epi32(WINDOW as i32));
            Window { start, within, missed }
        }

        #[target_feature(enable = "avx512f")]
        unsafe fn pick(self, column: *const u32) -> __m512i {
            // SAFETY: the window ends within the column's padding.
            let part = |index| unsafe { _mm512_loadu_epi32(column.add(self.start as usize + LANES * index).cast()) };
            let low = _mm512_permutex2var_epi32(part(0), self.within, part(1));
            let high = _mm512_permutex2var_epi32(part(2), self.within, part(3));
            _mm512_mask_blend_epi32(_mm512_test_epi32_mask(self.within, _mm512_set1_epi32(32)), low, high)
        }
    }

    #[target_feature(enable = "avx512f,popcnt")]
    pub unsafe fn gather<const N: usize>(positions: *const u32, lanes: usize, length: u32, transfers: [Transfer; N]) {
        'vectors: for lane in (0..lanes).step_by(LANES) {
            // SAFETY: the promise made to `Vectors::gather`.
            unsafe {
                let wanted = _mm512_loadu_epi32(positions.add(lane).cast());
                let valid = _mm512_cmplt_epu32_mask(wanted, _mm512_set1_epi32(length as i32));
                let mut window = Window::around(*positions.add(lane), length, wanted, valid);
                let (mut found, mut most_missed) = ([wanted; N], MOST_MISSED);
                let mut open = u16::MAX;
                loop {
                    if window.missed != 0 && window.missed.count_ones() > most_missed {
                        for transfer in transfers {
                            gather_singly(positions, lane..lane + LANES, length, transfer);
                        }
                        continue 'vectors;
                    }
                    for (found, (column, _)) in found.iter_mut().zip(transfers) {
                        *found = _mm512_mask_blend_epi32(open, *found, window.pick(column));
                    }
                    if window.missed == 0 {
                        break;
                    }
                    (open, most_missed) = (window.missed, most_missed.saturating_sub(3));
                    window =
                        Window::around(*positions.add(lane + open.trailing_zeros() as usize), length, wanted, open);
                }
                for (found, (_, target)) in found.into_iter().zip(transfers) {
                    _mm512_storeu_epi32(target.add(lane).cast(), found);
                }
            }
        }
    }
}

//! Loops over lanes, compiled for each set of vector instructions and chosen when the program runs.
//!
//! All give the same bits. The wide x86 sets flush tiny results through the processor's mode, which rounds first as the
//! language does. The others flush by hand and leave the mode alone: Arm's would flush before rounding.

mod double;
mod float;
mod formula;
mod gather;
mod mode;
mod reduce;
mod sums;

use fearless_simd::Level;
#[cfg(target_arch = "x86_64")]
use fearless_simd::x86::{Avx2, Avx512, Sse2};

pub(super) use formula::{Action, CHUNK, Place, Step};
pub(super) use gather::prefetch;
pub(super) use sums::{RUN, add_words};

/// The instructions that every processor of the architecture has.
#[cfg(target_arch = "x86_64")]
type Baseline = Sse2;
#[cfg(target_arch = "aarch64")]
type Baseline = fearless_simd::aarch64::Neon;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
type Baseline = fearless_simd::Fallback;

/// A set of vector instructions that this processor has. Its float arithmetic is right only inside
/// [`Vectors::flushing`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Vectors {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    Baseline(Baseline),
}

/// An extension of x86-64 that native code can be written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extension {
    Avx512,
    Avx2,
}

impl Extension {
    pub fn lanes(self) -> usize {
        if self == Extension::Avx512 { 16 } else { 8 }
    }
}

/// Evaluates an expression compiled for the instructions of a [`Vectors`], given their token and a constant that says
/// whether to flush by hand. Whatever it calls must be `#[inline(always)]` to be compiled for them too.
macro_rules! with_vectors {
    (@ $simd:ident, $by_hand:ident, $value:literal, $body:expr) => {{
        const $by_hand: bool = $value;
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $body,
        )
    }};
    ($vectors:expr, $body:expr) => {
        with_vectors!($vectors; _simd, _BY_HAND => $body)
    };
    ($vectors:expr; $simd:ident, $by_hand:ident => $body:expr) => {
        match $vectors {
            #[cfg(target_arch = "x86_64")]
            $crate::cpu::vector::Vectors::Avx512($simd) => with_vectors!(@ $simd, $by_hand, false, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::cpu::vector::Vectors::Avx2($simd) => with_vectors!(@ $simd, $by_hand, false, $body),
            $crate::cpu::vector::Vectors::Baseline($simd) => with_vectors!(@ $simd, $by_hand, true, $body),
        }
    };
}
pub(super) use with_vectors;

impl Vectors {
    /// Every set that this processor has, the widest first.
    pub fn available() -> Vec<Vectors> {
        let level = Level::new();
        #[cfg(target_arch = "x86_64")]
        let (wide, baseline) = {
            let wide = [level.as_avx512().map(Vectors::Avx512), level.as_avx2().map(Vectors::Avx2)];
            (wide.into_iter().flatten().filter(|_| mode::rounds_before_flushing()), level.as_sse2())
        };
        #[cfg(target_arch = "aarch64")]
        let (wide, baseline) = (std::iter::empty(), level.as_neon());
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let (wide, baseline) = (std::iter::empty(), Some(level).map(|_| Baseline::new()));
        wide.chain(baseline.map(Vectors::Baseline)).collect()
    }

    pub fn widest() -> Vectors {
        Vectors::available()[0]
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx2(_) => "AVX2",
            Vectors::Baseline(_) if cfg!(target_arch = "x86_64") => "SSE2",
            Vectors::Baseline(_) if cfg!(target_arch = "aarch64") => "NEON",
            Vectors::Baseline(_) => "scalar",
        }
    }

    /// What to write native code in, if it can be written.
    pub fn extension(self) -> Option<Extension> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx512(_) => Some(Extension::Avx512),
            #[cfg(target_arch = "x86_64")]
            Vectors::Avx2(_) => Some(Extension::Avx2),
            Vectors::Baseline(_) => None,
        }
    }

    /// Runs `work`, which may wait for other threads, from inside [`Self::flushing`].
    pub fn plainly<T>(self, work: impl FnOnce() -> T) -> T {
        mode::within(false, work)
    }

    /// Runs `work` in the float mode that these instructions need, and then restores the thread's own. `work` must not
    /// call the host, start a thread or wait for rayon, any of which would pass the mode on.
    pub fn flushing<T>(self, work: impl FnOnce() -> T) -> T {
        mode::within(!matches!(self, Vectors::Baseline(_)), work)
    }

    /// The first lane that holds `truth`.
    pub fn find(self, lanes: &[u32], truth: bool) -> Option<usize> {
        if self.any(lanes, truth) { lanes.iter().position(|&lane| lane == u32::from(truth)) } else { None }
    }

    pub fn any(self, lanes: &[u32], truth: bool) -> bool {
        let flip = u32::from(!truth);
        with_vectors!(self, lanes.iter().fold(0, |found, lane| found | (lane ^ flip)) & 1 != 0)
    }

    /// Appends the number of each true lane, counting from `first`.
    pub fn list_true(self, lanes: &[u32], first: u32, list: &mut Vec<u32>) {
        with_vectors!(self, {
            for (start, lanes) in (first..u32::MAX).step_by(32).zip(lanes.chunks(32)) {
                let mut truths = lanes.iter().zip(0..32).fold(0u32, |truths, (lane, bit)| truths | (lane & 1) << bit);
                while truths != 0 {
                    list.push(start + truths.trailing_zeros());
                    truths &= truths - 1;
                }
            }
        })
    }

    /// Divides integers through binary64, which is exact. A divisor of 0 gives anything.
    pub fn divide(self, dividends: &[u32], divisors: impl Iterator<Item = u32>, out: &mut [u32]) {
        with_vectors!(self, {
            for ((out, &dividend), divisor) in out.iter_mut().zip(dividends).zip(divisors) {
                let safe = if divisor.wrapping_add(1) <= 1 { 1 } else { divisor as i32 };
                // SAFETY: the divisor is neither 0 nor -1, so the quotient fits.
                let quotient: i32 = unsafe { (f64::from(dividend as i32) / f64::from(safe)).to_int_unchecked() };
                *out = if divisor == u32::MAX { dividend.wrapping_neg() } else { quotient as u32 };
            }
        })
    }
}

/// Writes `first` and the integers after it.
#[inline(always)]
pub(super) fn count_from(first: u32, out: &mut [u32]) {
    for (index, lane) in out.iter_mut().enumerate() {
        *lane = first.wrapping_add(index as u32);
    }
}

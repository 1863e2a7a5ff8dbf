//! The language's arithmetic on vectors of doubles, flushed as [`float`](super::float) flushes floats.

use fearless_simd::prelude::*;

#[inline(always)]
fn flushed<S: Simd>(simd: S, value: S::f64s, measure: S::f64s, least: f64) -> S::f64s {
    measure.abs().simd_lt(S::f64s::splat(simd, least)).select(S::f64s::splat(simd, 0.0), value)
}

#[inline(always)]
pub(super) fn sum<S: Simd, const BY_HAND: bool>(simd: S, sum: S::f64s) -> S::f64s {
    if BY_HAND { flushed(simd, sum, sum, f64::MIN_POSITIVE) } else { sum }
}

#[inline(always)]
pub(super) fn multiply<S: Simd, const BY_HAND: bool>(simd: S, a: S::f64s, b: S::f64s) -> S::f64s {
    if BY_HAND { flushed(simd, a * b, (a + a) * b, 2.0 * f64::MIN_POSITIVE) } else { a * b }
}

/// The divisor is never -0.
#[inline(always)]
pub(super) fn divide<S: Simd, const BY_HAND: bool>(simd: S, a: S::f64s, b: S::f64s) -> S::f64s {
    if BY_HAND { flushed(simd, a / b, (a + a) / b, 2.0 * f64::MIN_POSITIVE) } else { a / b }
}

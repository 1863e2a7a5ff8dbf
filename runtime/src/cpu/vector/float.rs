//! The language's float arithmetic on vectors. With `BY_HAND` it needs no help from the processor's mode.

use fearless_simd::prelude::*;

/// `value`, or 0 where `measure` is smaller in size than `least`.
#[inline(always)]
fn flushed<S: Simd>(simd: S, value: S::f32s, measure: S::f32s, least: f32) -> S::f32s {
    measure.abs().simd_lt(S::f32s::splat(simd, least)).select(S::f32s::splat(simd, 0.0), value)
}

/// Flushes a sum or a difference, which is exact whenever it is tiny.
#[inline(always)]
pub(super) fn sum<S: Simd, const BY_HAND: bool>(simd: S, sum: S::f32s) -> S::f32s {
    if BY_HAND { flushed(simd, sum, sum, f32::MIN_POSITIVE) } else { sum }
}

/// A subnormal is rounded to fewer than 24 bits, and so may round up when it should not. Twice the result is rounded to
/// all 24 near the limit, so that is what decides.
#[inline(always)]
pub(super) fn multiply<S: Simd, const BY_HAND: bool>(simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
    if BY_HAND { flushed(simd, a * b, (a + a) * b, 2.0 * f32::MIN_POSITIVE) } else { a * b }
}

/// Flushes as [`multiply`] does. Adding 0 turns a divisor of -0 into 0.
#[inline(always)]
pub(super) fn divide<S: Simd, const BY_HAND: bool>(simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
    let b = b + S::f32s::splat(simd, 0.0);
    if BY_HAND { flushed(simd, a / b, (a + a) / b, 2.0 * f32::MIN_POSITIVE) } else { a / b }
}

#[inline(always)]
pub(super) fn min<S: Simd>(a: S::f32s, b: S::f32s) -> S::f32s {
    (a.simd_lt(b) | a.is_nan()).select(a, b)
}

#[inline(always)]
pub(super) fn max<S: Simd>(a: S::f32s, b: S::f32s) -> S::f32s {
    (a.simd_gt(b) | a.is_nan()).select(a, b)
}

//! The language's floats, as words: binary32 rounded to 24 bits, without subnormals, with one zero and one `nan`.

use crate::program::NAN;

pub const ZERO: u32 = 0;
pub const HALF: u32 = 0.5f32.to_bits();
pub const ONE: u32 = 1f32.to_bits();

/// The word of a float: subnormals and -0 become 0, and every `nan` the one `nan`.
#[inline]
pub fn clean(value: f32) -> u32 {
    if value.abs() >= f32::MIN_POSITIVE {
        value.to_bits()
    } else if value.is_nan() {
        NAN
    } else {
        ZERO
    }
}

#[inline]
pub fn value(word: u32) -> f32 {
    f32::from_bits(word)
}

/// A sum below the least normal float is exact, so it needs no care in rounding.
#[inline]
pub fn add(a: u32, b: u32) -> u32 {
    clean(value(a) + value(b))
}

#[inline]
pub fn subtract(a: u32, b: u32) -> u32 {
    clean(value(a) - value(b))
}

#[inline]
pub fn multiply(a: u32, b: u32) -> u32 {
    round(f64::from(value(a)) * f64::from(value(b)))
}

/// Rounding a quotient to 53 bits and then to 24 gives what rounding it once would.
#[inline]
pub fn divide(a: u32, b: u32) -> u32 {
    round(f64::from(value(a)) / f64::from(value(b)))
}

/// Rounds to 24 bits and only then flushes. Tiny values are scaled up first, since binary32 would round them to fewer.
#[inline]
fn round(wide: f64) -> u32 {
    const LIFT: f64 = (1u64 << 40) as f64;
    if wide.abs() >= f64::from(f32::MIN_POSITIVE) {
        return (wide as f32).to_bits();
    }
    let rounded = f64::from((wide * LIFT) as f32) / LIFT;
    if rounded.abs() < f64::from(f32::MIN_POSITIVE) { ZERO } else { clean(rounded as f32) }
}

#[inline]
pub fn negate(a: u32) -> u32 {
    clean(-value(a))
}

pub fn sqrt(a: u32) -> u32 {
    clean(value(a).sqrt())
}

pub fn floor(a: u32) -> u32 {
    clean(value(a).floor())
}

pub fn min(a: u32, b: u32) -> u32 {
    if a == NAN || value(a) < value(b) { a } else { b }
}

pub fn max(a: u32, b: u32) -> u32 {
    if a == NAN || value(a) > value(b) { a } else { b }
}

pub fn sign(a: u32) -> u32 {
    if a == ZERO { ZERO } else { clean(value(a).signum()) }
}

pub fn modulo(a: u32, b: u32) -> u32 {
    let mut rest = subtract(a, multiply(b, floor(divide(a, b))));
    let other_sign = |rest: u32| value(sign(rest)) * value(sign(b)) < 0.0;
    if other_sign(rest) {
        rest = add(rest, b);
    }
    let outside = other_sign(rest) || value(rest).abs() >= value(b).abs();
    if value(rest).is_finite() && outside { ZERO } else { rest }
}

pub fn nearest_image(apart: u32, period: u32) -> u32 {
    let periods = clean(value(multiply(apart, divide(ONE, period))).round_ties_even());
    if period == ZERO { apart } else { subtract(apart, multiply(period, periods)) }
}

pub fn mix(a: u32, b: u32, share: u32) -> u32 {
    add(a, multiply(subtract(b, a), share))
}

pub fn smoothstep(low: u32, high: u32, x: u32) -> u32 {
    let t = min(max(divide(subtract(x, low), subtract(high, low)), ZERO), ONE);
    multiply(multiply(t, t), subtract(3f32.to_bits(), multiply(2f32.to_bits(), t)))
}

pub fn power(base: u32, exponent: i32) -> u32 {
    let product = (0..exponent.unsigned_abs()).fold(ONE, |product, _| multiply(product, base));
    if exponent < 0 { divide(ONE, product) } else { product }
}

pub fn from_integer(integer: u32) -> u32 {
    (integer as i32 as f32).to_bits()
}

/// Rounds toward zero, saturates, and gives 0 for `nan`.
pub fn to_integer(a: u32) -> u32 {
    value(a) as i32 as u32
}

/// `integer(floor(point / spacing))`.
pub fn cell_of(point: u32, spacing: u32) -> u32 {
    to_integer(floor(divide(point, spacing)))
}

/// Adds the products from left to right.
pub fn dot(pairs: impl Iterator<Item = (u32, u32)>) -> u32 {
    pairs.fold(ZERO, |total, (a, b)| add(total, multiply(a, b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_rounded_before_it_is_flushed() {
        let least = f32::MIN_POSITIVE.to_bits();
        assert_eq!(multiply(least, ONE - 1), ZERO);
        assert_eq!(multiply(least + 1, ONE - 2), least);
        assert_eq!(divide(2 * least - 1, 2f32.to_bits()), ZERO);
    }

    #[test]
    fn there_is_one_zero_and_one_nan() {
        assert_eq!(negate(ZERO), ZERO);
        assert_eq!(multiply(negate(ONE), ZERO), ZERO);
        assert_eq!(divide(ZERO, ZERO), NAN);
        assert_eq!(sqrt(negate(ONE)), NAN);
        assert_eq!([min(ONE, NAN), min(NAN, ONE), max(ONE, NAN), max(NAN, ONE), sign(NAN)], [NAN; 5]);
    }
}

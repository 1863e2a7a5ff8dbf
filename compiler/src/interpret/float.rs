//! The language's floats and doubles: rounded to 24 or 53 bits, without subnormals, with one zero and one `nan`.
//!
//! Both are worked on as `f64`. Rounding a sum, product, quotient or root of floats to 53 bits and then to 24 gives what
//! rounding it once would.

use crate::program::Precision;
pub use crate::program::clean;

impl Precision {
    /// Rounds to this precision and only then flushes.
    #[inline]
    pub fn round(self, wide: f64) -> f64 {
        // Tiny values are scaled up first, since binary32 would round them to fewer bits.
        const LIFT: f64 = (1u64 << 40) as f64;
        let (rounded, least) = match self {
            Self::Float if wide.abs() >= f32::MIN_POSITIVE as f64 => return wide as f32 as f64,
            Self::Float => (f64::from((wide * LIFT) as f32) / LIFT, f32::MIN_POSITIVE.into()),
            Self::Double => (wide, f64::MIN_POSITIVE),
        };
        if rounded.abs() < least { 0.0 } else { rounded }
    }

    /// A sum below the least normal number is exact, so it needs no care in rounding.
    #[inline]
    pub fn add(self, a: f64, b: f64) -> f64 {
        self.round(a + b)
    }

    #[inline]
    pub fn subtract(self, a: f64, b: f64) -> f64 {
        self.round(a - b)
    }

    #[inline]
    pub fn multiply(self, a: f64, b: f64) -> f64 {
        let product = a * b;
        if was_rounded_up_to_normal(product, a * 4.0 * b) { 0.0 } else { self.round(product) }
    }

    #[inline]
    pub fn divide(self, a: f64, b: f64) -> f64 {
        let quotient = a / b;
        if was_rounded_up_to_normal(quotient, a * 4.0 / b) { 0.0 } else { self.round(quotient) }
    }

    pub fn sqrt(self, a: f64) -> f64 {
        self.round(a.sqrt())
    }

    pub(super) fn modulo(self, a: f64, b: f64) -> f64 {
        let mut rest = self.subtract(a, self.multiply(b, self.divide(a, b).floor()));
        let other_sign = |rest: f64| sign(rest) * sign(b) < 0.0;
        if other_sign(rest) {
            rest = self.add(rest, b);
        }
        let outside = other_sign(rest) || rest.abs() >= b.abs();
        if rest.is_finite() && outside { 0.0 } else { rest }
    }

    pub(super) fn nearest_image(self, apart: f64, period: f64) -> f64 {
        let periods = self.multiply(apart, self.divide(1.0, period)).round_ties_even();
        if period == 0.0 { apart } else { self.subtract(apart, self.multiply(period, periods)) }
    }

    pub fn mix(self, a: f64, b: f64, share: f64) -> f64 {
        self.add(a, self.multiply(self.subtract(b, a), share))
    }

    pub(super) fn smoothstep(self, low: f64, high: f64, x: f64) -> f64 {
        let t = min(max(self.divide(self.subtract(x, low), self.subtract(high, low)), 0.0), 1.0);
        self.multiply(self.multiply(t, t), self.subtract(3.0, self.multiply(2.0, t)))
    }

    pub fn power(self, base: f64, exponent: i32) -> f64 {
        let product = (0..exponent.unsigned_abs()).fold(1.0, |product, _| self.multiply(product, base));
        if exponent < 0 { self.divide(1.0, product) } else { product }
    }

    /// `integer(floor(point / spacing))`.
    pub fn cell_of(self, point: f64, spacing: f64) -> i32 {
        self.divide(point, spacing).floor() as i32
    }

    /// Adds the products from left to right.
    pub(super) fn dot(self, pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
        pairs.fold(0.0, |total, (a, b)| self.add(total, self.multiply(a, b)))
    }

    pub(super) fn square(self, vector: impl Iterator<Item = f64>) -> f64 {
        self.dot(vector.map(|element| (element, element)))
    }
}

/// Whether a result reached the least normal double only because it was rounded as a subnormal is, to 52 bits.
#[inline]
fn was_rounded_up_to_normal(result: f64, fourfold: f64) -> bool {
    result.abs() == f64::MIN_POSITIVE && fourfold.abs() < 4.0 * f64::MIN_POSITIVE
}

pub(super) fn min(a: f64, b: f64) -> f64 {
    if a.is_nan() || a < b { a } else { b }
}

pub(super) fn max(a: f64, b: f64) -> f64 {
    if a.is_nan() || a > b { a } else { b }
}

pub(super) fn sign(a: f64) -> f64 {
    if a == 0.0 { 0.0 } else { a.signum() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::NAN;
    use crate::program::{DOUBLE_NAN, split_words};

    #[test]
    fn a_product_is_rounded_before_it_is_flushed() {
        let float = (Precision::Float, f32::MIN_POSITIVE.into(), f32::EPSILON.into());
        for (precision, least, epsilon) in [float, (Precision::Double, f64::MIN_POSITIVE, f64::EPSILON)] {
            assert_eq!(precision.multiply(least, 1.0 - epsilon / 2.0), 0.0);
            assert_eq!(precision.multiply(least * (1.0 + epsilon), 1.0 - epsilon), least);
            assert_eq!(precision.divide(least * (2.0 - epsilon), 2.0), 0.0);
        }
    }

    #[test]
    fn there_is_one_zero_and_one_nan() {
        for (precision, nan) in [(Precision::Float, &[NAN][..]), (Precision::Double, &split_words(DOUBLE_NAN))] {
            assert_eq!(precision.multiply(-1.0, 0.0).to_bits(), 0);
            let nans = [precision.divide(0.0, 0.0), precision.sqrt(-1.0), min(1.0, -f64::NAN), max(f64::NAN, 1.0)];
            nans.into_iter().for_each(|value| assert_eq!(Vec::from_iter(precision.words(value)), nan));
        }
    }
}

//! Doubles with more digits than a double has.
//!
//! State is in SI. In another unit, two neighbouring doubles may round to one number, so text gives such a value further
//! digits, by which it is told from its neighbour when it is loaded.

use std::fmt;

use lusine_compiler::program::{Precision, Unit};

/// More significant digits than NumPy's 19, which stand for a plain double.
const DIGITS: usize = 20;

/// `near * (1 + excess)`, where `excess` is no more than a rounding error.
#[derive(Clone, Copy)]
pub(crate) struct Long {
    pub near: f64,
    excess: f64,
}

impl Long {
    /// A value in a unit that has no offset.
    pub fn new(si: f64, unit: &Unit) -> Self {
        let (near, (times, over)) = (unit.in_unit(si, Precision::Double), unit.ratio(Precision::Double));
        // One of the two is 1, so this is exact.
        let rest = if over == 1.0 { near.mul_add(-times, si) / si } else { si.mul_add(over, -near) / near };
        Self { near, excess: rest }
    }

    /// The number that `text` writes with just so many digits, and that rounds to `near`.
    pub fn read(text: &str, near: f64) -> Option<Self> {
        let (given, rounded) = (significand(text)?, significand(&scientific(near))?);
        let excess = (given - rounded) as f64 / rounded as f64;
        (excess.abs() <= f64::EPSILON).then_some(Self { near, excess })
    }

    /// The double in SI that is nearest, given the one that `near` makes.
    pub fn nearest(self, si: f64, unit: &Unit) -> f64 {
        let gap = |si: &f64| {
            let other = Self::new(*si, unit);
            ((other.near - self.near) / self.near + (other.excess - self.excess)).abs()
        };
        [si.next_down(), si.next_up()]
            .into_iter()
            .fold(si, |best, other| if gap(&other) < gap(&best) { other } else { best })
    }
}

impl fmt::Display for Long {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let text = scientific(self.near);
        let (digits, exponent) = (significand(&text).ok_or(fmt::Error)?, text.rsplit('e').next().ok_or(fmt::Error)?);
        let digits = (digits + (digits as f64 * self.excess).round() as i128).to_string();
        let (whole, fraction) = digits.split_at(digits.len() + 1 - DIGITS);
        write!(out, "{}{whole}.{fraction}e{exponent}", if self.near < 0.0 { "-" } else { "" })
    }
}

fn scientific(number: f64) -> String {
    format!("{number:.0$e}", DIGITS - 1)
}

/// The digits of a number in scientific notation, if it has just so many after its point.
fn significand(text: &str) -> Option<i128> {
    let (whole, fraction) = text.trim().trim_start_matches('-').split_once('e')?.0.split_once('.')?;
    (fraction.len() == DIGITS - 1 && whole.len() <= 2).then(|| format!("{whole}{fraction}").parse().ok())?
}

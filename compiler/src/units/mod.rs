//! Units of measure: what their names mean, and how they combine.

mod catalogue;
mod dimension;
mod reading;
mod spellings;
mod typed;

pub use catalogue::{PREFIXES, named};
pub use dimension::{Dimension, Fraction, MOST_POWER};
pub(crate) use reading::{UnitNames, past_power_limit, resolve};
pub use reading::{is_core, read_unit};
pub use spellings::Vocabulary;
pub use typed::{Case, plain_unit, read_typed_unit};

use crate::program::{Precision, Unit};

impl Unit {
    pub(crate) fn new(name: impl Into<String>, scale: f64, dimension: Dimension) -> Self {
        Self { name: name.into(), scale, offset: 0.0, dimension: dimension.0 }
    }

    /// The unit of a plain `float`.
    pub fn plain() -> Self {
        Self::new("", 1.0, Dimension::default())
    }

    /// A number in this unit, in coherent SI, before it is rounded to `precision`.
    pub fn to_si(&self, number: f64, precision: Precision) -> f64 {
        let (times, over) = self.ratio(precision);
        number * times / over + self.offset
    }

    /// A number in coherent SI that has this precision, in this unit.
    pub fn in_unit(&self, si: f64, precision: Precision) -> f64 {
        let (times, over) = self.ratio(precision);
        (si - self.offset) * over / times
    }

    /// The scale as a fraction. A double would show the error in 0.001, so there it is 1 / 1000, and `9 mm` is `0.009 m`.
    pub fn ratio(&self, precision: Precision) -> (f64, f64) {
        let whole =
            |x: f64| Some(x.round()).filter(|whole| *whole < 1e13 && (whole - x).abs() <= 4.0 * f64::EPSILON * x);
        match (precision, whole(self.scale), whole(1.0 / self.scale)) {
            (Precision::Double, Some(times), _) => (times, 1.0),
            (Precision::Double, _, Some(over)) => (1.0, over),
            _ => (self.scale, 1.0),
        }
    }

    /// The bits that store a number in this unit, or `None` if a finite number is too large to store.
    pub fn bits(&self, number: f64, precision: Precision) -> Option<u64> {
        let bits = precision.bits(self.to_si(number, precision));
        (precision.of_bits(bits).is_finite() || !number.is_finite()).then_some(bits)
    }

    /// The unit of a change in this one, for each change in another.
    #[must_use]
    pub fn per(&self, below: &Self) -> Self {
        let name = match (if self.name.is_empty() { "1" } else { &self.name }, below.name.as_str()) {
            (_, "") => self.name.clone(),
            (above, below) if below.contains(['*', '/', ' ']) => format!("{above}/({below})"),
            (above, below) => format!("{above}/{below}"),
        };
        Self::new(name, self.scale / below.scale, self.powers().over(&below.powers()).unwrap_or_default())
    }

    pub(crate) fn powers(&self) -> Dimension {
        Dimension(self.dimension.clone())
    }
}

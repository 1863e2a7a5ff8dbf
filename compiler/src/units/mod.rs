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
pub use spellings::spelt;
pub use typed::{Case, plain_unit, read_typed_unit};

use crate::interpret::float::clean;
use crate::program::Unit;

impl Unit {
    pub(crate) fn new(name: impl Into<String>, scale: f64, dimension: Dimension) -> Self {
        Self { name: name.into(), scale, offset: 0.0, dimension: dimension.0 }
    }

    /// The unit of a plain `float`.
    pub fn plain() -> Self {
        Self::new("", 1.0, Dimension::default())
    }

    /// A number in this unit, in coherent SI.
    pub fn to_si(&self, number: f64) -> f64 {
        number * self.scale + self.offset
    }

    /// The word that stores a number in this unit, or `None` if a finite number is too large to store.
    pub fn word(&self, number: f64) -> Option<u32> {
        let rounded = self.to_si(number) as f32;
        (rounded.is_finite() || !number.is_finite()).then(|| clean(rounded))
    }

    pub(crate) fn powers(&self) -> Dimension {
        Dimension(self.dimension.clone())
    }
}

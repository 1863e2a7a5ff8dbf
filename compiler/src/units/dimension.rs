//! Products of base units with rational powers.

use std::fmt;

use super::catalogue;

/// The largest size of a unit's power.
pub const MOST_POWER: i64 = 64;

/// Denominators past this are refused too, so that arithmetic on powers cannot overflow.
const MOST_DENOMINATOR: i64 = 1 << 20;

/// A reduced fraction with a positive denominator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fraction {
    pub numerator: i64,
    pub denominator: i64,
}

impl Fraction {
    pub const ONE: Self = Self::integer(1);

    pub const fn integer(numerator: i64) -> Self {
        Self { numerator, denominator: 1 }
    }

    pub fn new(numerator: i64, denominator: i64) -> Self {
        let (mut divisor, mut rest) = (numerator.abs(), denominator.abs());
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let divisor = divisor.max(1) * if denominator < 0 { -1 } else { 1 };
        Self { numerator: numerator / divisor, denominator: denominator / divisor }
    }

    #[must_use]
    pub fn inverse(self) -> Self {
        Self::new(self.denominator, self.numerator)
    }

    pub fn within_limit(self) -> bool {
        self.denominator <= MOST_DENOMINATOR && self.numerator.abs() <= MOST_POWER * self.denominator
    }

    fn plus(self, other: Self) -> Self {
        let numerator = self.numerator * other.denominator + other.numerator * self.denominator;
        Self::new(numerator, self.denominator * other.denominator)
    }

    pub(super) fn times(self, other: Self) -> Self {
        Self::new(self.numerator * other.numerator, self.denominator * other.denominator)
    }
}

/// Laid out as [`Unit::dimension`](crate::program::Unit::dimension). A unit variable is a base whose name starts with a
/// quote.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dimension(pub Vec<(String, i32, i32)>);

impl Dimension {
    pub fn base(name: &str) -> Self {
        Self(vec![(name.to_owned(), 1, 1)])
    }

    pub fn is_plain(&self) -> bool {
        self.0.is_empty()
    }

    pub fn factors(&self) -> impl Iterator<Item = (&str, Fraction)> {
        self.0.iter().map(|(name, numerator, denominator)| {
            (name.as_str(), Fraction { numerator: (*numerator).into(), denominator: (*denominator).into() })
        })
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, Fraction)> {
        self.factors().filter(|(name, _)| name.starts_with('\''))
    }

    /// `self * other^power`, or `None` if a power would pass the limit.
    pub fn times(&self, other: &Self, power: Fraction) -> Option<Self> {
        if !other.is_plain() && (power.denominator > MOST_DENOMINATOR || power.numerator.abs() > i32::MAX.into()) {
            return None;
        }
        let mut factors: Vec<_> = self.factors().collect();
        for (name, own) in other.factors() {
            let added = Some(own.times(power)).filter(|added| added.within_limit())?;
            match factors.binary_search_by_key(&name, |factor| factor.0) {
                Ok(found) => factors[found].1 = factors[found].1.plus(added),
                Err(place) => factors.insert(place, (name, added)),
            }
        }
        let kept = factors.into_iter().filter(|(_, power)| power.numerator != 0);
        kept.map(|(name, power)| {
            power.within_limit().then(|| (name.to_owned(), power.numerator as i32, power.denominator as i32))
        })
        .collect::<Option<_>>()
        .map(Self)
    }

    pub fn over(&self, other: &Self) -> Option<Self> {
        self.times(other, Fraction::integer(-1))
    }

    pub fn power(&self, power: Fraction) -> Option<Self> {
        Self::default().times(self, power)
    }

    /// How long the dimension is to write: mostly its factors, then their powers.
    fn complexity(&self) -> i64 {
        self.factors().map(|(_, power)| 3 + power.numerator.abs() + 4 * (power.denominator - 1)).sum()
    }

    /// The factors in the order people write them: `kg` before `m`.
    fn spelt_out(&self) -> Vec<(&str, Fraction)> {
        let mut factors: Vec<_> = self.factors().collect();
        factors.sort_by_key(|(name, _)| ["kg", "m", "A", "s", "mol", "K"].iter().position(|base| base == name));
        factors
    }
}

/// Writes the dimension in coherent SI as a person would: `Pa`, `J/K`, `kg/m3`. A plain number is empty.
impl fmt::Display for Dimension {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let named = catalogue::customary().filter_map(|(name, unit)| Some((name, self.over(&unit)?)));
        let shorter = named.filter(|(_, rest)| rest.complexity() + 4 < self.complexity());
        match shorter.min_by_key(|(_, rest)| rest.complexity()) {
            Some((name, rest)) => write_factors(out, &[vec![(name, Fraction::ONE)], rest.spelt_out()].concat()),
            None => write_factors(out, &self.spelt_out()),
        }
    }
}

fn write_factors(out: &mut fmt::Formatter, factors: &[(&str, Fraction)]) -> fmt::Result {
    let side = |sign: i64| -> Vec<_> {
        let chosen = factors.iter().filter(|(_, power)| power.numerator.signum() == sign);
        chosen.map(|(name, power)| raised(name, power.numerator.abs(), power.denominator)).collect()
    };
    let (above, below) = (side(1), side(-1));
    out.write_str(&if above.is_empty() && !below.is_empty() { "1".to_owned() } else { above.join("*") })?;
    match below.as_slice() {
        [] => Ok(()),
        [only] => write!(out, "/{only}"),
        several => write!(out, "/({})", several.join("*")),
    }
}

fn raised(name: &str, numerator: i64, denominator: i64) -> String {
    match (numerator, denominator) {
        (1, 1) => name.to_owned(),
        (_, 1) if name.starts_with('\'') => format!("{name}^{numerator}"),
        (_, 1) => format!("{name}{numerator}"),
        _ => format!("{name}^({numerator}/{denominator})"),
    }
}

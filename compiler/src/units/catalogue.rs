//! The built-in units and their prefixes.

use std::f64::consts::PI;

use super::Dimension;
use crate::program::{Program, Unit};

/// Each prefix with its power of ten. The micro sign and the Greek letter look alike, so both count.
pub const PREFIXES: &[(&str, i32)] = &[
    ("f", -15),
    ("p", -12),
    ("n", -9),
    ("u", -6),
    ("\u{b5}", -6),
    ("\u{3bc}", -6),
    ("m", -3),
    ("c", -2),
    ("d", -1),
    ("h", 2),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
];

/// The base units, sorted as a [`Dimension`] is.
const BASES: [&str; 7] = ["A", "K", "cd", "kg", "m", "mol", "s"];

struct Entry {
    name: &'static str,
    /// The scale is `factor * 10^decade`, so that a prefix moves the point without rounding twice.
    factor: f64,
    decade: i32,
    offset: f64,
    /// The power of each of [`BASES`].
    powers: [i8; 7],
    prefixed: bool,
}

const fn prefixed(name: &'static str, decade: i32, powers: [i8; 7]) -> Entry {
    Entry { name, factor: 1.0, decade, offset: 0.0, powers, prefixed: true }
}

const fn alone(name: &'static str, factor: f64, powers: [i8; 7]) -> Entry {
    Entry { name, factor, decade: 0, offset: 0.0, powers, prefixed: false }
}

const PLAIN: [i8; 7] = [0; 7];
const LENGTH: [i8; 7] = [0, 0, 0, 0, 1, 0, 0];
const MASS: [i8; 7] = [0, 0, 0, 1, 0, 0, 0];
const TIME: [i8; 7] = [0, 0, 0, 0, 0, 0, 1];
const TEMPERATURE: [i8; 7] = [0, 1, 0, 0, 0, 0, 0];
const RATE: [i8; 7] = [0, 0, 0, 0, 0, 0, -1];
const PRESSURE: [i8; 7] = [0, 0, 0, 1, -1, 0, -2];
const ENERGY: [i8; 7] = [0, 0, 0, 1, 2, 0, -2];

/// The units that every release has had.
const CORE: &[Entry] = &[
    prefixed("m", 0, LENGTH),
    alone("kg", 1.0, MASS),
    prefixed("s", 0, TIME),
    prefixed("A", 0, [1, 0, 0, 0, 0, 0, 0]),
    prefixed("K", 0, TEMPERATURE),
    prefixed("mol", 0, [0, 0, 0, 0, 0, 1, 0]),
    prefixed("cd", 0, [0, 0, 1, 0, 0, 0, 0]),
    prefixed("g", -3, MASS),
    prefixed("N", 0, [0, 0, 0, 1, 1, 0, -2]),
    prefixed("Pa", 0, PRESSURE),
    prefixed("J", 0, ENERGY),
    prefixed("W", 0, [0, 0, 0, 1, 2, 0, -3]),
    prefixed("Hz", 0, RATE),
    prefixed("C", 0, [1, 0, 0, 0, 0, 0, 1]),
    prefixed("V", 0, [-1, 0, 0, 1, 2, 0, -3]),
    prefixed("ohm", 0, [-2, 0, 0, 1, 2, 0, -3]),
    prefixed("F", 0, [2, 0, 0, -1, -2, 0, 4]),
    prefixed("H", 0, [-2, 0, 0, 1, 2, 0, -2]),
    prefixed("S", 0, [2, 0, 0, -1, -2, 0, 3]),
    prefixed("T", 0, [-1, 0, 0, 1, 0, 0, -2]),
    prefixed("Wb", 0, [-1, 0, 0, 1, 2, 0, -2]),
    prefixed("L", -3, [0, 0, 0, 0, 3, 0, 0]),
    Entry { factor: 1.602_176_634e-19, ..prefixed("eV", 0, ENERGY) },
    prefixed("bar", 5, PRESSURE),
    alone("min", 60.0, TIME),
    alone("h", 3600.0, TIME),
    alone("day", 86_400.0, TIME),
    alone("year", 31_557_600.0, TIME),
    alone("tonne", 1000.0, MASS),
    alone("atm", 101_325.0, PRESSURE),
    alone("au", 149_597_870_700.0, LENGTH),
    alone("rad", 1.0, PLAIN),
    alone("deg", PI / 180.0, PLAIN),
    alone("percent", 0.01, PLAIN),
    alone("rpm", 2.0 * PI / 60.0, RATE),
    Entry { offset: 273.15, ..alone("degC", 1.0, TEMPERATURE) },
    Entry { offset: 459.67 * 5.0 / 9.0, ..alone("degF", 5.0 / 9.0, TEMPERATURE) },
];

const POUND: f64 = 0.453_592_37;
const INCH: f64 = 0.0254;

/// The dalton is CODATA's of 2022, and the rest are exact by definition.
const FURTHER: &[Entry] = &[
    Entry { decade: -10, ..alone("angstrom", 1.0, LENGTH) },
    // The Swedish letter and the angstrom sign look alike.
    Entry { decade: -10, ..alone("\u{c5}", 1.0, LENGTH) },
    Entry { decade: -10, ..alone("\u{212b}", 1.0, LENGTH) },
    Entry { factor: 1.660_539_068_92e-27, ..prefixed("Da", 0, MASS) },
    Entry { factor: 149_597_870_700.0 * 648_000.0 / PI, ..prefixed("pc", 0, LENGTH) },
    alone("ly", 299_792_458.0 * 31_557_600.0, LENGTH),
    alone("ft", 0.3048, LENGTH),
    alone("inch", INCH, LENGTH),
    alone("mile", 1609.344, LENGTH),
    alone("knot", 1852.0 / 3600.0, [0, 0, 0, 0, 1, 0, -1]),
    alone("lb", POUND, MASS),
    alone("psi", POUND * 9.806_65 / (INCH * INCH), PRESSURE),
    alone("mmHg", 133.322_387_415, PRESSURE),
    Entry { factor: 4.184, ..prefixed("cal", 0, ENERGY) },
    Entry { factor: 3600.0, ..prefixed("Wh", 0, ENERGY) },
    Entry { decade: -6, ..alone("ppm", 1.0, PLAIN) },
];

impl Entry {
    fn dimension(&self) -> Dimension {
        let used = BASES.iter().zip(self.powers).filter(|(_, power)| *power != 0);
        Dimension(used.map(|(base, power)| ((*base).to_owned(), power.into(), 1)).collect())
    }

    fn unit(&self, name: &str, prefix: i32) -> Unit {
        let decade = self.decade + prefix;
        let ten_to = (0..decade.abs()).fold(1.0, |product, _| product * 10.0);
        let scale = if decade < 0 { self.factor / ten_to } else { self.factor * ten_to };
        Unit { offset: self.offset, ..Unit::new(name, scale, self.dimension()) }
    }
}

fn entries() -> impl Iterator<Item = &'static Entry> {
    CORE.iter().chain(FURTHER)
}

fn entry(name: &str) -> Option<&'static Entry> {
    entries().find(|entry| entry.name == name)
}

/// Each way to read `name` as a prefix and a built-in unit, whether or not the unit takes prefixes.
fn prefixed_readings(name: &str) -> impl Iterator<Item = (&'static Entry, i32)> {
    PREFIXES.iter().filter_map(move |(prefix, decade)| Some((entry(name.strip_prefix(prefix)?)?, *decade)))
}

/// The built-in unit of this name. A whole name wins over a prefixed reading.
pub(super) fn built_in(name: &str) -> Option<Unit> {
    let whole = entry(name).map(|entry| (entry, 0));
    let (entry, prefix) = whole.or_else(|| prefixed_readings(name).find(|(entry, _)| entry.prefixed))?;
    Some(entry.unit(name, prefix))
}

/// Whether every release has had this unit. Any other name may already mean something else in a user's programs, files
/// and snapshots, which must keep their meaning.
pub(super) fn is_core(name: &str) -> bool {
    let is_among = |name: &str| CORE.iter().any(|entry| entry.name == name);
    let is_prefixed = |(entry, decade): (&Entry, i32)| entry.prefixed && decade.abs() <= 12 && is_among(entry.name);
    is_among(name) || prefixed_readings(name).any(is_prefixed)
}

/// The names that differ from `word` only in case, without the prefix peta, which would put every `p` in doubt.
pub(super) fn in_any_case(word: &str) -> Vec<String> {
    let prefixes = PREFIXES.iter().map(|(prefix, _)| *prefix).filter(|prefix| *prefix != "P");
    let with = |prefix: &'static str| {
        let rest = word.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix));
        let fits = move |entry: &&Entry| {
            (entry.prefixed || prefix.is_empty()) && rest.is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(entry.name))
        };
        entries().filter(fits).map(move |entry| format!("{prefix}{}", entry.name))
    };
    let mut names: Vec<_> = [""].into_iter().chain(prefixes).flat_map(with).collect();
    // `kg` is a name, and a prefixed one too.
    names.dedup();
    names
}

/// The unit in `name` that would be meant if it took prefixes.
pub(super) fn wrongly_prefixed(name: &str) -> Option<&'static str> {
    prefixed_readings(name).map(|(entry, _)| entry.name).next()
}

/// The derived units in which dimensions are written for people, the likelier first.
pub(super) fn customary() -> impl Iterator<Item = (&'static str, Dimension)> {
    let names = ["N", "Pa", "J", "W", "C", "V", "ohm", "F", "H", "S", "T", "Wb"];
    names.into_iter().filter_map(|name| Some((name, entry(name)?.dimension())))
}

/// Every unit that a program can name, and whether it takes prefixes. Its own come first, and hide the others.
pub fn named(program: &Program) -> Vec<(Unit, bool)> {
    let own = program.declared_units.iter().map(|unit| (unit.clone(), false));
    own.chain(entries().map(|entry| (entry.unit(entry.name, 0), entry.prefixed))).collect()
}

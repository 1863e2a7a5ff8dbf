//! Words for units that people write, and that a program may not: `hours`, `kilometres`, `ml`, `nmi`.

use super::{catalogue, read_unit};
use crate::program::{Program, Unit};

/// Words with the number and the unit that they stand for. One in lower case with three letters or more may be
/// written in any case, and with a plural `s`.
const WORDS: &[(&str, f64, &str)] = &[
    ("metre meter", 1.0, "m"),
    ("micron", 1.0, "um"),
    ("angstrom ångström", 1.0, "angstrom"),
    ("foot feet", 1.0, "ft"),
    ("in inch inches", 1.0, "inch"),
    ("mi mile", 1.0, "mile"),
    ("yd yard", 0.9144, "m"),
    ("nmi", 1852.0, "m"),
    ("AU", 1.0, "au"),
    ("parsec", 1.0, "pc"),
    ("lyr lightyear", 1.0, "ly"),
    ("ha hectare", 1.0, "hm2"),
    ("l litre liter", 1.0, "L"),
    ("cc", 1.0, "cm3"),
    ("sec second", 1.0, "s"),
    ("min minute", 1.0, "min"),
    ("hr hrs hour", 1.0, "h"),
    ("d day", 1.0, "day"),
    ("wk week", 7.0, "day"),
    ("a y yr yrs year", 1.0, "year"),
    ("kyr", 1e3, "year"),
    ("Myr", 1e6, "year"),
    ("Gyr", 1e9, "year"),
    ("kph kmh kmph", 1.0, "km/h"),
    ("mph", 1.0, "mile/h"),
    ("kn kt kts knot", 1.0, "knot"),
    ("gram gramme", 1.0, "g"),
    ("kgs", 1.0, "kg"),
    ("t tonne", 1.0, "tonne"),
    ("lbs lbm pound", 1.0, "lb"),
    ("oz ounce", 0.0625, "lb"),
    ("u amu dalton", 1.0, "Da"),
    ("mole", 1.0, "mol"),
    ("M molar", 1.0, "mol/L"),
    ("degK kelvin", 1.0, "K"),
    ("celsius centigrade", 1.0, "degC"),
    ("fahrenheit", 1.0, "degF"),
    ("deg degree", 1.0, "deg"),
    ("arcmin", 1.0 / 60.0, "deg"),
    ("arcsec", 1.0 / 3600.0, "deg"),
    ("mas", 1.0 / 3.6e6, "deg"),
    ("rad radian", 1.0, "rad"),
    ("rev revolution", 360.0, "deg"),
    ("pct percent", 1.0, "percent"),
    ("ppb", 1e-3, "ppm"),
    ("newton", 1.0, "N"),
    ("dyn dyne", 1e-5, "N"),
    ("lbf", 4.448_221_615_260_5, "N"),
    ("Nm", 1.0, "N*m"),
    ("pascal", 1.0, "Pa"),
    ("bar", 1.0, "bar"),
    ("mb", 1.0, "mbar"),
    ("atmosphere", 1.0, "atm"),
    ("torr", 1.0 / 760.0, "atm"),
    ("inHg", 25.4, "mmHg"),
    ("psia", 1.0, "psi"),
    ("cP", 1.0, "mPa*s"),
    ("cSt", 1.0, "mm2/s"),
    ("joule", 1.0, "J"),
    ("erg", 1e-7, "J"),
    ("Whr", 1.0, "Wh"),
    ("watt", 1.0, "W"),
    ("hertz", 1.0, "Hz"),
    ("amp ampere", 1.0, "A"),
    ("coulomb", 1.0, "C"),
    ("volt", 1.0, "V"),
    ("ohm", 1.0, "ohm"),
    ("farad", 1.0, "F"),
    ("henry", 1.0, "H"),
    ("siemens", 1.0, "S"),
    ("tesla", 1.0, "T"),
    ("gauss", 1e-4, "T"),
];

/// The words that may follow a prefix's symbol: `ml`, `msec`, `kmole`.
const AFTER_SYMBOLS: [&str; 11] = ["l", "M", "sec", "secs", "mole", "moles", "Ohm", "ohms", "Whr", "Torr", "rad"];

const PREFIX_NAMES: [(&str, &str); 12] = [
    ("femto", "f"),
    ("pico", "p"),
    ("nano", "n"),
    ("micro", "u"),
    ("milli", "m"),
    ("centi", "c"),
    ("deci", "d"),
    ("hecto", "h"),
    ("kilo", "k"),
    ("mega", "M"),
    ("giga", "G"),
    ("tera", "T"),
];

/// What a word stands for: `factor` times a unit as a program writes it.
pub(super) struct Spelt {
    pub factor: f64,
    pub symbol: String,
}

impl Spelt {
    pub fn find(word: &str) -> Option<Self> {
        let lower = word.to_lowercase();
        let after_name =
            || PREFIX_NAMES.iter().find_map(|(name, prefix)| Self::prefixed(prefix, lower.strip_prefix(name)?));
        let after_symbol = |&(prefix, _): &(&str, i32)| {
            Self::prefixed(prefix, word.strip_prefix(prefix).filter(|rest| AFTER_SYMBOLS.contains(rest))?)
        };
        // `MM`, `NM` and `KM` are lengths in capitals far more often than they are concentrations.
        let is_capitals = word.ends_with('M') && word.starts_with(char::is_uppercase);
        Self::from_word(word)
            .or_else(after_name)
            .or_else(|| catalogue::PREFIXES.iter().filter(|_| !is_capitals).find_map(after_symbol))
    }

    pub fn unit(&self, name: &str) -> Option<Unit> {
        let unit = read_unit(&Program::default(), &self.symbol).ok()?;
        Some(Unit { name: name.to_owned(), scale: unit.scale * self.factor, ..unit })
    }

    fn from_word(word: &str) -> Option<Self> {
        let lower = word.to_lowercase();
        let fits = |known: &str| {
            known == word || (known.len() >= 3 && [Some(&*lower), lower.strip_suffix('s')].contains(&Some(known)))
        };
        let &(_, factor, symbol) = WORDS.iter().find(|(words, ..)| words.split(' ').any(fits))?;
        Some(Self { factor, symbol: symbol.to_owned() })
    }

    fn prefixed(prefix: &str, word: &str) -> Option<Self> {
        let Self { factor, symbol } = Self::from_word(word)?;
        let joined = format!("{prefix}{symbol}");
        if catalogue::built_in(&joined).is_some() {
            return Some(Self { factor, symbol: joined });
        }
        let &(_, decade) = catalogue::PREFIXES.iter().find(|(known, _)| *known == prefix)?;
        (!symbol.starts_with("deg")).then(|| Self { factor: factor * 10_f64.powi(decade), symbol })
    }
}

/// All that a page needs to read the units that are typed into it as `--set` does.
pub struct Vocabulary {
    /// Every unit that the program can name, with or without a prefix. The first of a name hides the others.
    pub names: Vec<Unit>,
    pub words: Vec<Unit>,
    /// Each prefix's name, if it has one, its symbol and its power of ten.
    pub prefixes: Vec<(Option<&'static str>, &'static str, i32)>,
    pub after_symbols: &'static [&'static str],
}

impl Vocabulary {
    pub fn of(program: &Program) -> Self {
        let whole = catalogue::named(program);
        let prefixed = whole.iter().filter(|(_, takes_prefixes)| *takes_prefixes).flat_map(|(unit, _)| {
            catalogue::PREFIXES.iter().filter_map(|(prefix, _)| catalogue::built_in(&format!("{prefix}{}", unit.name)))
        });
        let words = WORDS.iter().flat_map(|(words, ..)| words.split(' '));
        let name = |symbol| PREFIX_NAMES.iter().find(|prefix| prefix.1 == symbol).map(|prefix| prefix.0);
        Self {
            names: whole.iter().map(|(unit, _)| unit.clone()).chain(prefixed).collect(),
            words: words.filter_map(|word| Spelt::from_word(word)?.unit(word)).collect(),
            prefixes: catalogue::PREFIXES.iter().map(|&(symbol, decade)| (name(symbol), symbol, decade)).collect(),
            after_symbols: &AFTER_SYMBOLS,
        }
    }
}

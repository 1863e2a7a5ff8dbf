//! The two sizes of floating-point numbers, and how they lie in words.

use super::{NAN, Number, Type, UnitId};

/// The bits of the one `nan` of doubles.
pub const DOUBLE_NAN: u64 = 0x7ff8_0000_0000_0000;

/// The word of a float: subnormals and -0 become 0, and every `nan` the one `nan`.
#[inline]
pub fn clean(value: f32) -> u32 {
    if value.abs() >= f32::MIN_POSITIVE {
        value.to_bits()
    } else if value.is_nan() {
        NAN
    } else {
        0
    }
}

/// Whether a floating-point number is a `float` or a `double`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Precision {
    /// IEEE 754 binary32.
    #[default]
    Float,
    /// IEEE 754 binary64.
    Double,
}

impl Precision {
    /// The name of its type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "float",
            Self::Double => "double",
        }
    }

    /// The number of words in one number.
    pub fn width(self) -> u32 {
        match self {
            Self::Float => 1,
            Self::Double => 2,
        }
    }

    pub fn number(self, unit: UnitId) -> Number {
        match self {
            Self::Float => Number::Float(unit),
            Self::Double => Number::Double(unit),
        }
    }

    pub fn scalar(self, unit: UnitId) -> Type {
        self.number(unit).into()
    }

    /// The number that starts `words`.
    #[inline]
    pub fn value(self, words: &[u32]) -> f64 {
        match self {
            Self::Float => f32::from_bits(words[0]) as f64,
            Self::Double => f64::from_bits(join_words([words[0], words[1]])),
        }
    }

    /// The number with these bits. A float's are the low ones.
    #[inline]
    pub fn of_bits(self, bits: u64) -> f64 {
        self.value(&split_words(bits))
    }

    /// The bits of the number nearest to `value`, as the language keeps it: never subnormal or -0, and with one `nan`.
    #[inline]
    pub fn bits(self, value: f64) -> u64 {
        match self {
            Self::Float => clean(value as f32) as u64,
            Self::Double if value.is_nan() => DOUBLE_NAN,
            Self::Double if value.abs() < f64::MIN_POSITIVE => 0,
            Self::Double => value.to_bits(),
        }
    }

    /// Writes [`Self::bits`] at the start of `words`.
    #[inline]
    pub fn write(self, value: f64, words: &mut [u32]) {
        match self {
            Self::Float => words[0] = self.bits(value) as u32,
            Self::Double => [words[0], words[1]] = split_words(self.bits(value)),
        }
    }

    /// The words that [`Self::write`] writes.
    pub fn words(self, value: f64) -> impl Iterator<Item = u32> + use<> {
        let mut words = [0; 2];
        self.write(value, &mut words);
        words.into_iter().take(self.width() as usize)
    }
}

/// The low word, then the high one.
pub fn split_words(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

pub fn join_words([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The bits of a scalar, which has one word or two.
pub fn bits_of(words: &[u32]) -> u64 {
    join_words([words[0], words.get(1).copied().unwrap_or(0)])
}

impl Type {
    /// The precision and unit of a float or a double, or of a vector or matrix of them.
    #[inline]
    pub fn floating(self) -> Option<(Precision, UnitId)> {
        match self {
            Self::Float(unit) | Self::Vector(Number::Float(unit), _) => Some((Precision::Float, unit)),
            Self::Double(unit) | Self::Vector(Number::Double(unit), _) => Some((Precision::Double, unit)),
            Self::Matrix { precision, unit, .. } => Some((precision, unit)),
            Self::Bool | Self::Integer | Self::Text | Self::Enum(_) | Self::Relation(_) => None,
            Self::Vector(Number::Integer, _) | Self::List(..) | Self::Struct(_) | Self::Row(_) => None,
        }
    }

    /// The precision of a float or a double, or of a vector or matrix of them.
    #[inline]
    pub fn precision(self) -> Option<Precision> {
        self.floating().map(|(precision, _)| precision)
    }
}

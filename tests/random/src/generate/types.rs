//! The types that programs use, their parts, and values of them that need no scope.

use std::fmt;

use super::{Generator, list};

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Bool,
    Integer,
    Float,
    Text,
    /// The prelude's `soil`.
    Enum,
    /// The prelude's `pair`.
    Struct,
    Floats(usize),
    Integers(usize),
    Matrix(usize, usize),
    /// To the table at this position.
    Relation(usize),
    /// A list of two of those.
    Relations(usize),
    /// A list of three vectors of two floats.
    Points,
}

pub const TEXTS: [&str; 3] = ["\"ash\"", "\"elm\"", "\"\""];
pub const SOILS: [&str; 3] = ["soil.sand", "soil.mud", "soil.rock"];

const PLAIN_FLOATS: [&str; 12] =
    ["0.0", "1.0", "(-1.0)", "2.0", "0.5", "0.1", "0.7", "3.0", "(-2.5)", "1.3", "0.25", "7.77"];
const ODD_FLOATS: [&str; 8] = ["infinity", "(-infinity)", "nan", "1.2e-38", "3e38", "16777216.0", "1e-20", "pi"];
const PLAIN_INTEGERS: [&str; 10] = ["0", "1", "(-1)", "2", "3", "4", "5", "7", "(-3)", "16"];
const ODD_INTEGERS: [&str; 5] = ["2147483647", "(-2147483648)", "0xdeadbeef", "65536", "33"];

impl Type {
    /// The type of a vector's elements, or else this type.
    pub fn element(self) -> Self {
        match self {
            Self::Floats(_) => Self::Float,
            Self::Integers(_) => Self::Integer,
            _ => self,
        }
    }

    pub fn adds(self) -> bool {
        matches!(self.element(), Self::Float | Self::Integer | Self::Matrix(..))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool => write!(out, "bool"),
            Self::Integer => write!(out, "integer"),
            Self::Float => write!(out, "float"),
            Self::Text => write!(out, "text"),
            Self::Enum => write!(out, "soil"),
            Self::Struct => write!(out, "pair"),
            Self::Floats(length) | Self::Integers(length) => write!(out, "vector<{}, {length}>", self.element()),
            Self::Matrix(rows, columns) => write!(out, "matrix<float, {rows}, {columns}>"),
            Self::Relations(table) => write!(out, "vector<relation<t{table}>, 2>"),
            Self::Points => write!(out, "vector<vector<float, 2>, 3>"),
            Self::Relation(table) => write!(out, "relation<t{table}>"),
        }
    }
}

impl Generator {
    /// Any type, with relations to the first `tables` tables.
    pub(super) fn some_type(&self, tables: usize) -> Type {
        match self.number(0..=41) {
            0..=13 => Type::Float,
            14..=20 => Type::Integer,
            21..=22 => Type::Bool,
            23..=27 => Type::Floats(self.one_of(&[1, 2, 2, 2, 3, 3, 4, 5])),
            28..=29 => Type::Integers(self.number(1..=3)),
            30 => Type::Matrix(self.one_of(&[2, 2, 3, 4]), self.one_of(&[2, 2, 3, 4])),
            31 => Type::Text,
            32 => Type::Enum,
            33 => Type::Struct,
            34 => Type::Points,
            35 => Type::Relations(self.number(0..=tables - 1)),
            _ => Type::Relation(self.number(0..=tables - 1)),
        }
    }

    /// A field or element of a place, or else the place.
    pub(super) fn part(&self, place: &str, ty: Type) -> (String, Type) {
        let (suffix, ty) = match ty {
            Type::Struct => {
                let (field, ty) = self.one_of(&[("a", Type::Float), ("b", Type::Integers(2)), ("c", Type::Bool)]);
                (format!(".{field}"), ty)
            }
            Type::Floats(length) | Type::Integers(length) => match self.number(0..=length - 1) {
                axis @ 0..4 if self.chance(70) => (format!(".{}", ["x", "y", "z", "w"][axis]), ty.element()),
                position => (format!("[{position}]"), ty.element()),
            },
            Type::Matrix(rows, columns) => {
                (format!("[{}][{}]", self.number(0..=rows - 1), self.number(0..=columns - 1)), Type::Float)
            }
            Type::Points => (format!("[{}]", self.number(0..=2)), Type::Floats(2)),
            Type::Relations(table) => (self.one_of(&[".x", "[1]"]).to_owned(), Type::Relation(table)),
            _ => (String::new(), ty),
        };
        (format!("{place}{suffix}"), ty)
    }

    /// A vector, matrix or struct from values of its parts.
    pub(super) fn assemble(&self, ty: Type, part: &dyn Fn(Type) -> String) -> Option<String> {
        Some(match ty {
            Type::Floats(_) | Type::Integers(_) if self.chance(10) => format!("{ty}({})", part(ty.element())),
            Type::Floats(length) | Type::Integers(length) => {
                format!("vector({})", list(length, |_| part(ty.element())))
            }
            Type::Matrix(rows, columns) => {
                format!("({ty} {{ {} }})", list(rows, |_| format!("{{ {} }}", list(columns, |_| part(Type::Float)))))
            }
            Type::Points if self.chance(20) => format!("{ty}({})", part(Type::Floats(2))),
            Type::Points => format!("vector({})", list(3, |_| part(Type::Floats(2)))),
            Type::Relations(table) => format!("{ty}({})", list(2, |_| part(Type::Relation(table)))),
            Type::Struct if self.chance(50) => format!("(pair {{ b = {} }})", part(Type::Integers(2))),
            Type::Struct => format!("(pair {{ a = {}, c = {} }})", part(Type::Float), part(Type::Bool)),
            _ => return None,
        })
    }

    /// A constant, or for a relation a row at a constant position.
    pub(super) fn literal(&self, ty: Type) -> String {
        match ty {
            Type::Bool => self.chance(50).to_string(),
            Type::Integer => self.one_of(if self.chance(6) { &ODD_INTEGERS } else { &PLAIN_INTEGERS[..] }).into(),
            Type::Float => {
                self.one_of(if self.chance(3) && !self.smooth { &ODD_FLOATS } else { &PLAIN_FLOATS[..] }).into()
            }
            Type::Text => self.one_of(&TEXTS).into(),
            Type::Enum => self.one_of(&SOILS).into(),
            Type::Relation(table) => format!("row(t{table}, {})", self.number(0..=self.tables[table].capacity / 2)),
            _ => self.assemble(ty, &|part| self.literal(part)).expect("the other types have parts"),
        }
    }

    /// A value that varies widely with an integer.
    pub(super) fn scattered(&self, ty: Type, integer: &str) -> String {
        let stream = self.number(0..=99);
        let hash = format!("hash({integer}, {stream})");
        let among = |[first, second, third]: [&str; 3]| {
            format!("((({hash} % 3) == 0) ? {first} : ((({hash} % 3) == 1) ? {second} : {third}))")
        };
        match ty {
            Type::Bool => format!("(({hash} % 3) != 0)"),
            Type::Integer => format!("(({hash} % 23) - 5)"),
            // Whole numbers make ties, and points on the edges of cells.
            Type::Float if self.chance(15) => format!("round(noise({integer}, {stream}))"),
            Type::Float => format!("noise({integer}, {stream})"),
            Type::Text => among(TEXTS),
            Type::Enum => among(SOILS),
            Type::Relation(table) => {
                let rows = self.tables[table].capacity;
                match self.number(0..=5) {
                    0 | 1 => format!("row(t{table}, ({integer} / {}))", self.one_of(&[1, 3, 8, 17, 300])),
                    2 => format!("row(t{table}, ({hash} % {}))", self.number(1..=3)),
                    _ => format!("row(t{table}, ({hash} % {}))", rows + self.number(0..=1)),
                }
            }
            _ => self.assemble(ty, &|part| self.scattered(part, integer)).expect("the other types have parts"),
        }
    }
}

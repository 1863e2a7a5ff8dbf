//! Types, and how their values lie in words.

use super::{ElementId, EnumId, Precision, Program, StructId, TableId, UnitId};

/// The word of a relation that names no row.
pub const NONE: u32 = u32::MAX;
/// The word of the one `nan`.
pub const NAN: u32 = 0x7fc0_0000;

/// The type of a value. A [`UnitId`] says how state and constants are shown; in code it means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One word, 0 or 1.
    Bool,
    Integer,
    /// The bits of a binary32 in coherent SI: never subnormal or -0, and [`NAN`] for every `nan`.
    Float(UnitId),
    /// Two words, low then high: the bits of a binary64, kept as a float's are.
    Double(UnitId),
    /// A position in [`Program::texts`].
    Text,
    /// The member's position.
    Enum(EnumId),
    /// The row's position, or [`NONE`].
    Relation(TableId),
    Vector(Number, u32),
    /// A vector of anything but numbers, element after element. Their type is in [`Program::elements`].
    List(ElementId, u32),
    /// Row after row.
    Matrix {
        precision: Precision,
        unit: UnitId,
        rows: u32,
        columns: u32,
    },
    /// Field after field.
    Struct(StructId),
    /// A current row, which only locals hold: in a table, its position; in a lattice, its coordinates, one word an
    /// axis, which `at` and `sample` may have moved outside.
    Row(TableId),
}

/// What a vector holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Integer,
    Float(UnitId),
    Double(UnitId),
}

impl From<Number> for Type {
    fn from(number: Number) -> Self {
        match number {
            Number::Integer => Type::Integer,
            Number::Float(unit) => Type::Float(unit),
            Number::Double(unit) => Type::Double(unit),
        }
    }
}

/// A unit as a declaration wrote it. A number `x` in it is `x * scale + offset` in coherent SI.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// Empty for a plain `float`.
    pub name: String,
    pub scale: f64,
    pub offset: f64,
    /// Each base unit with its power as a reduced numerator and denominator, sorted by name, without zero powers.
    pub dimension: Vec<(String, i32, i32)>,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: String,
    pub members: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Struct {
    /// Empty for an unnamed struct.
    pub name: String,
    pub fields: Vec<Field>,
    /// The number of words in a value.
    pub width: u32,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    /// Where the field starts among the struct's words.
    pub offset: u32,
}

impl Program {
    /// The type that an index gives of a vector, a list or a matrix, and the number of indexes.
    pub fn element_of(&self, ty: Type) -> Option<(Type, u32)> {
        match ty {
            Type::Vector(number, length) => Some((number.into(), length)),
            Type::List(element, length) => Some((self.elements[element], length)),
            Type::Matrix { precision, unit, rows, columns } => {
                Some((Type::Vector(precision.number(unit), columns), rows))
            }
            Type::Bool | Type::Integer | Type::Float(_) | Type::Text | Type::Enum(_) | Type::Relation(_) => None,
            Type::Double(_) | Type::Struct(_) | Type::Row(_) => None,
        }
    }

    /// What is left of `ty` once it has taken all its indexes, and the range of each, outermost first.
    pub fn shape_of(&self, mut ty: Type) -> (Type, Vec<u32>) {
        let mut shape = Vec::new();
        while let Some((element, length)) = self.element_of(ty) {
            ty = element;
            shape.push(length);
        }
        (ty, shape)
    }

    /// The number of words in a value of `ty`.
    pub fn width(&self, ty: Type) -> u32 {
        match ty {
            Type::Bool | Type::Integer | Type::Float(_) | Type::Text | Type::Enum(_) | Type::Relation(_) => 1,
            Type::Double(_) => 2,
            Type::Vector(number, length) => length * self.width(number.into()),
            Type::List(element, length) => length * self.width(self.elements[element]),
            Type::Matrix { precision, rows, columns, .. } => rows * columns * precision.width(),
            Type::Struct(id) => self.structs[id].width,
            Type::Row(table) => self.tables[table].lattice.as_ref().map_or(1, |lattice| lattice.axes.len() as u32),
        }
    }
}

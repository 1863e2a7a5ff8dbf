//! Types and units as written.

use super::{Expression, Field, Function, Name, Path};
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

/// The parser takes any type wherever one may stand; the checker says which belong where.
#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    Auto,
    Bool,
    Integer,
    Text,
    Float(Option<Unit>),
    /// `double<m>`. The word is not reserved, so without a unit it is a name like any other.
    Double(Unit),
    Vector {
        element: Box<Type>,
        length: Box<Expression>,
    },
    Matrix {
        element: Box<Type>,
        rows: Box<Expression>,
        columns: Box<Expression>,
    },
    Relation(Option<Path>),
    Table(Box<Type>),
    Lattice {
        cell: Box<Type>,
        dimensions: Box<Expression>,
    },
    Named(Path),
    /// `struct { ... }`, with no name.
    Struct(Vec<Field>),
    /// The heading of a parameter that is a function. Its body is empty.
    Function(Box<Function>),
}

/// A product of factors, read from left to right.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// Never empty.
    pub factors: Vec<Factor>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Factor {
    /// Whether it follows `/`.
    pub divides: bool,
    pub base: FactorBase,
    /// What follows `^`.
    pub power: Option<Power>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FactorBase {
    /// The `1` of `1/s`.
    One,
    /// Digits that end it are still part of it: `m3`.
    Name(Name),
    /// `'u`, or `'u2`.
    Variable(Name),
    Bracketed(Unit),
}

/// A fraction, not reduced. A part too large for its type is that type's limit; the denominator is positive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Power {
    pub numerator: i32,
    pub denominator: i32,
    pub span: Span,
}

//! Matrices, whose elements lie row after row.

use super::numbers::Numbers;
use crate::program::{Precision, Type};

/// Room for the largest matrix.
pub type Elements = [f64; 16];

/// The length of each `dot`, if multiplying these types is a matrix product.
pub fn inner_side(left: Type, right: Type) -> Option<usize> {
    match (left, right) {
        (Type::Matrix { columns: side, .. }, Type::Matrix { .. } | Type::Vector(..))
        | (Type::Vector(_, side), Type::Matrix { .. }) => Some(side as usize),
        _ => None,
    }
}

/// The product and its number of elements. A vector on the left is one row, and on the right one column.
pub fn product(precision: Precision, left: Numbers, right: Numbers, inner: usize) -> (Elements, usize) {
    let (rows, columns) = (left.count() / inner, right.count() / inner);
    let element =
        |row, column| precision.dot((0..inner).map(|k| (left.get(row * inner + k), right.get(k * columns + column))));
    (build(rows, columns, element), rows * columns)
}

fn build(rows: usize, columns: usize, element: impl Fn(usize, usize) -> f64) -> Elements {
    let mut elements = Elements::default();
    for (position, held) in elements[..rows * columns].iter_mut().enumerate() {
        *held = element(position / columns, position % columns);
    }
    elements
}

/// A square matrix.
pub struct Square {
    precision: Precision,
    elements: Elements,
    side: usize,
}

impl Square {
    pub fn new(precision: Precision, numbers: Numbers) -> Self {
        let side = numbers.count().isqrt();
        Self { precision, elements: build(side, side, |row, column| numbers.get(row * side + column)), side }
    }

    pub fn trace(&self) -> f64 {
        (0..self.side).fold(0.0, |total, k| self.precision.add(total, self.elements[k * self.side + k]))
    }

    pub fn determinant(&self) -> f64 {
        if self.side == 1 {
            return self.elements[0];
        }
        self.precision.dot((0..self.side).map(|column| (self.elements[column], self.cofactor(0, column))))
    }

    /// One element of the inverse.
    pub fn inverse(&self, element: usize) -> f64 {
        self.precision.divide(self.cofactor(element % self.side, element / self.side), self.determinant())
    }

    fn cofactor(&self, row: usize, column: usize) -> f64 {
        let (skip, side) = (|index: usize, left_out: usize| index + usize::from(index >= left_out), self.side - 1);
        let elements = build(side, side, |r, c| self.elements[skip(r, row) * self.side + skip(c, column)]);
        let unsigned = Self { precision: self.precision, elements, side }.determinant();
        if (row + column).is_multiple_of(2) { unsigned } else { -unsigned }
    }
}

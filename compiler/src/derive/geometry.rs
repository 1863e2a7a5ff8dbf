//! Vectors and matrices in terms of their scalars, with every operation in the order that the language gives it.

use super::build::Builder;
use super::graph::*;
use crate::program::{Binary, BuiltIn, Type};

/// The matrix with `width` columns, transposed.
fn transposed(matrix: &[Value], width: usize) -> Vec<Value> {
    (0..width).flat_map(|column| matrix.iter().skip(column).step_by(width).copied()).collect()
}

impl Builder<'_> {
    pub fn coordinate(&mut self, spot: &[Value], axis: u32) -> Value {
        let own = self.apply(Op::Coordinate(axis), &spot[..1], Type::Integer);
        self.add(own, spot[1 + axis as usize])
    }

    pub fn total(&mut self, terms: impl IntoIterator<Item = Value>) -> Value {
        terms.into_iter().reduce(|total, term| self.add(total, term)).expect("there is a term")
    }

    pub fn difference(&mut self, a: &[Value], b: &[Value]) -> Vec<Value> {
        std::iter::zip(a, b).map(|(&a, &b)| self.subtract(a, b)).collect()
    }

    pub fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        let products: Vec<_> = std::iter::zip(a, b).map(|(&a, &b)| self.multiply(a, b)).collect();
        self.total(products)
    }

    pub fn mix(&mut self, a: Value, b: Value, share: Value) -> Value {
        let rise = self.subtract(b, a);
        let part = self.multiply(rise, share);
        self.add(a, part)
    }

    /// The product of matrices whose shared side is `inner` long.
    pub fn product(&mut self, a: &[Value], b: &[Value], inner: usize) -> Vec<Value> {
        let (columns, mut elements) = (transposed(b, b.len() / inner), Vec::new());
        for row in a.chunks(inner) {
            elements.extend(columns.chunks(inner).map(|column| self.dot(row, column)));
        }
        elements
    }

    /// What a function of whole vectors or matrices gives. `width` is that of its first argument's rows.
    pub fn geometry(&mut self, function: BuiltIn, a: &[Value], b: &[Value], width: usize) -> Option<Vec<Value>> {
        Some(match function {
            BuiltIn::Dot => vec![self.dot(a, b)],
            BuiltIn::Cross => {
                (1..4).map(|i| self.determinant(&[a[i % 3], a[(i + 1) % 3], b[i % 3], b[(i + 1) % 3]])).collect()
            }
            BuiltIn::Length => vec![self.call(function, a)],
            BuiltIn::Distance => {
                let apart = self.difference(a, b);
                vec![self.call(BuiltIn::Length, &apart)]
            }
            BuiltIn::Normalize => {
                let length = self.call(BuiltIn::Length, a);
                let empty = self.binary_with(Binary::Equal, length, 0.0);
                let shares: Vec<_> = a.iter().map(|&element| self.binary(Binary::Divide, element, length)).collect();
                shares.into_iter().map(|share| self.only_if(empty, false, share)).collect()
            }
            BuiltIn::Transpose => transposed(a, width),
            BuiltIn::Outer => self.product(a, b, 1),
            BuiltIn::Trace => vec![self.total(a.iter().copied().step_by(width + 1))],
            BuiltIn::Determinant => vec![self.determinant(a)],
            BuiltIn::Inverse => {
                let cofactors: Vec<_> = (0..a.len()).map(|at| self.cofactor(a, at)).collect();
                let determinant = self.determinant(a);
                transposed(&cofactors, width)
                    .into_iter()
                    .map(|it| self.binary(Binary::Divide, it, determinant))
                    .collect()
            }
            _ => return None,
        })
    }

    fn determinant(&mut self, matrix: &[Value]) -> Value {
        match matrix.len().isqrt() {
            1 => matrix[0],
            side => {
                let cofactors: Vec<_> = (0..side).map(|at| self.cofactor(matrix, at)).collect();
                self.dot(&matrix[..side], &cofactors)
            }
        }
    }

    /// That of the element at position `of`.
    fn cofactor(&mut self, matrix: &[Value], of: usize) -> Value {
        let side = matrix.len().isqrt();
        let rest = (0..matrix.len()).filter(|at| at / side != of / side && at % side != of % side);
        let minor = self.determinant(&rest.map(|at| matrix[at]).collect::<Vec<_>>());
        if (of / side + of % side) % 2 == 1 { self.negate(minor) } else { minor }
    }
}

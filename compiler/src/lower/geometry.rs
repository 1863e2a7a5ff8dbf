//! The built-in functions and products of whole vectors and matrices.

use super::Lowerer;
use super::scalars::{Operand, Scalar};
use crate::flow::{Binary, Unary};
use crate::program::{BuiltIn, Type};

/// The columns of a matrix whose rows are `width` long.
fn columns(matrix: &[Scalar], width: usize) -> Vec<Vec<Scalar>> {
    (0..width).map(|column| matrix.iter().skip(column).step_by(width).copied().collect()).collect()
}

impl Lowerer<'_> {
    /// What `function` gives, unless it works by element. `first` is the type of its first argument.
    pub(super) fn geometry(
        &mut self,
        function: BuiltIn,
        arguments: &[Vec<Scalar>],
        first: Type,
    ) -> Option<Vec<Scalar>> {
        let (a, b) = (&arguments[0], &arguments[arguments.len() - 1]);
        let side = if let Type::Matrix { columns, .. } = first { columns as usize } else { 1 };
        Some(match function {
            BuiltIn::Dot => vec![self.dot(a, b)],
            BuiltIn::Cross => [(1, 2), (2, 0), (0, 1)].map(|(i, j)| self.determinant(&[a[i], a[j], b[i], b[j]])).into(),
            BuiltIn::Length => vec![self.length(a)],
            BuiltIn::Distance => {
                let apart = self.difference(a, b);
                vec![self.length(&apart)]
            }
            BuiltIn::Normalize => self.normalize(a),
            BuiltIn::Transpose => columns(a, side).concat(),
            BuiltIn::Outer => self.product(a, b, 1),
            BuiltIn::Trace => vec![self.reduce(Binary::Add, a.iter().step_by(side + 1).copied().collect())],
            BuiltIn::Determinant => vec![self.determinant(a)],
            BuiltIn::Inverse => self.inverse(a, side),
            _ => return None,
        })
    }

    /// The product of a matrix and a vector or matrix, in either order.
    pub(super) fn matrix_product(&mut self, a: &[Scalar], b: &[Scalar], types: (Type, Type)) -> Option<Vec<Scalar>> {
        match types {
            (Type::Matrix { columns: inner, .. }, Type::Matrix { .. } | Type::Vector(..))
            | (Type::Vector(_, inner), Type::Matrix { .. }) => Some(self.product(a, b, inner as usize)),
            _ => None,
        }
    }

    fn product(&mut self, a: &[Scalar], b: &[Scalar], inner: usize) -> Vec<Scalar> {
        let columns = columns(b, b.len() / inner);
        let pairs = a.chunks(inner).flat_map(|row| columns.iter().map(move |column| (row, column)));
        pairs.map(|(row, column)| self.dot(row, column)).collect()
    }

    pub(super) fn difference(&mut self, a: &[Scalar], b: &[Scalar]) -> Vec<Scalar> {
        a.iter().zip(b).map(|(a, b)| self.binary(Binary::Subtract, *a, *b)).collect()
    }

    pub(super) fn dot<T: Operand>(&mut self, a: &[T], b: &[T]) -> T {
        let products = a.iter().zip(b).map(|(a, b)| self.binary(Binary::Multiply, *a, *b)).collect();
        self.reduce(Binary::Add, products)
    }

    fn length(&mut self, a: &[Scalar]) -> Scalar {
        let square = self.dot(a, a);
        self.unary(Unary::Sqrt, square)
    }

    fn normalize(&mut self, a: &[Scalar]) -> Vec<Scalar> {
        let (zero, length) = (a[0].like(0.0), self.length(a));
        let empty = self.equal(length, zero);
        let scaled = |element: &Scalar| {
            let share = self.binary(Binary::Divide, *element, length);
            self.select(empty, zero, share)
        };
        a.iter().map(scaled).collect()
    }

    fn determinant(&mut self, matrix: &[Scalar]) -> Scalar {
        let side = matrix.len().isqrt();
        if side == 1 {
            return matrix[0];
        }
        let cofactors: Vec<Scalar> = (0..side).map(|column| self.cofactor(matrix, side, 0, column)).collect();
        self.dot(&matrix[..side], &cofactors)
    }

    fn cofactor(&mut self, matrix: &[Scalar], side: usize, row: usize, column: usize) -> Scalar {
        let kept = matrix.iter().enumerate().filter(|(at, _)| at / side != row && at % side != column);
        let minor = self.determinant(&kept.map(|(_, value)| *value).collect::<Vec<_>>());
        if (row + column).is_multiple_of(2) { minor } else { self.unary(Unary::Negate, minor) }
    }

    fn inverse(&mut self, matrix: &[Scalar], side: usize) -> Vec<Scalar> {
        let determinant = self.determinant(matrix);
        let element = |at: usize| {
            let cofactor = self.cofactor(matrix, side, at % side, at / side);
            self.binary(Binary::Divide, cofactor, determinant)
        };
        (0..matrix.len()).map(element).collect()
    }
}

//! Matrices, whose words lie row after row.

use super::float;
use crate::program::Type;

/// Room for the largest matrix.
pub type Words = [u32; 16];

/// The length of each `dot`, if multiplying these types is a matrix product.
pub fn inner_side(left: Type, right: Type) -> Option<usize> {
    match (left, right) {
        (Type::Matrix { columns: side, .. }, Type::Matrix { .. } | Type::Vector(..))
        | (Type::Vector(_, side), Type::Matrix { .. }) => Some(side as usize),
        _ => None,
    }
}

/// The product and its width. A vector on the left is one row, and on the right one column.
pub fn product(left: &[u32], right: &[u32], inner: usize) -> (Words, usize) {
    let (rows, columns) = (left.len() / inner, right.len() / inner);
    let element = |row, column| float::dot((0..inner).map(|k| (left[row * inner + k], right[k * columns + column])));
    (build(rows, columns, element), rows * columns)
}

fn build(rows: usize, columns: usize, element: impl Fn(usize, usize) -> u32) -> Words {
    let mut words = Words::default();
    for (position, word) in words[..rows * columns].iter_mut().enumerate() {
        *word = element(position / columns, position % columns);
    }
    words
}

pub fn trace(matrix: &[u32], side: usize) -> u32 {
    (0..side).fold(float::ZERO, |total, k| float::add(total, matrix[k * side + k]))
}

pub fn determinant(matrix: &[u32], side: usize) -> u32 {
    if side == 1 {
        return matrix[0];
    }
    float::dot((0..side).map(|column| (matrix[column], cofactor(matrix, side, 0, column))))
}

/// One word of the inverse.
pub fn inverse(matrix: &[u32], side: usize, element: usize) -> u32 {
    float::divide(cofactor(matrix, side, element % side, element / side), determinant(matrix, side))
}

fn cofactor(matrix: &[u32], side: usize, row: usize, column: usize) -> u32 {
    let skip = |index: usize, left_out: usize| index + usize::from(index >= left_out);
    let minor = build(side - 1, side - 1, |r, c| matrix[skip(r, row) * side + skip(c, column)]);
    let unsigned = determinant(&minor, side - 1);
    if (row + column).is_multiple_of(2) { unsigned } else { float::negate(unsigned) }
}

//! Unary and binary operators.

use lusine_syntax::Span;

use super::{Machine, Outcome, float, matrix};
use crate::fault::Cause;
use crate::program::{Binary, NAN, Number, Type, Unary};

/// Whether a scalar, vector or matrix is made of floats.
#[inline]
pub fn holds_floats(ty: Type) -> bool {
    matches!(ty, Type::Float(_) | Type::Vector(Number::Float(_), _) | Type::Matrix { .. })
}

#[inline]
pub fn is_scalar(ty: Type) -> bool {
    matches!(ty, Type::Bool | Type::Integer | Type::Float(_) | Type::Text | Type::Enum(_) | Type::Relation(_))
}

pub fn unary(operator: Unary, floats: bool, word: u32) -> u32 {
    match operator {
        Unary::Negate if floats => float::negate(word),
        Unary::Negate => word.wrapping_neg(),
        Unary::Not => word ^ 1,
        Unary::Complement => !word,
    }
}

/// `None` is a division by zero.
#[inline]
pub fn binary(operator: Binary, floats: bool, a: u32, b: u32) -> Option<u32> {
    let (x, y) = (float::value(a), float::value(b));
    let (i, j) = (a as i32, b as i32);
    Some(match operator {
        Binary::Add if floats => float::add(a, b),
        Binary::Add => a.wrapping_add(b),
        Binary::Subtract if floats => float::subtract(a, b),
        Binary::Subtract => a.wrapping_sub(b),
        Binary::Multiply if floats => float::multiply(a, b),
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide if floats => float::divide(a, b),
        Binary::Divide | Binary::Remainder if b == 0 => return None,
        Binary::Divide => i.wrapping_div(j) as u32,
        Binary::Remainder => i.wrapping_rem(j) as u32,
        Binary::ShiftLeft => a.wrapping_shl(b),
        Binary::ShiftRight => i.wrapping_shr(b) as u32,
        Binary::ShiftRightLogical => a.wrapping_shr(b),
        Binary::BitAnd => a & b,
        Binary::BitOr => a | b,
        Binary::BitXor => a ^ b,
        Binary::Less => u32::from(if floats { x < y } else { i < j }),
        Binary::LessEqual => u32::from(if floats { x <= y } else { i <= j }),
        Binary::Greater => u32::from(if floats { x > y } else { i > j }),
        Binary::GreaterEqual => u32::from(if floats { x >= y } else { i >= j }),
        Binary::Equal => u32::from(if floats { x == y } else { a == b }),
        Binary::NotEqual => u32::from(if floats { x != y } else { a != b }),
    })
}

impl Machine<'_> {
    /// Replaces the two values on top of the stack with the result of `operator`.
    pub(super) fn operate(&mut self, operator: Binary, left: Type, right: Type, span: Span) -> Outcome<()> {
        let (left_width, right_width) = (self.width(left), self.width(right));
        let end = self.stack.len();
        let (start, middle) = (end - left_width - right_width, end - right_width);
        if let Binary::Equal | Binary::NotEqual = operator {
            let equal = self.equal(left, &self.stack[start..middle], &self.stack[middle..]);
            self.stack.push(u32::from(equal == (operator == Binary::Equal)));
        } else if let (Binary::Multiply, Some(inner)) = (operator, matrix::inner_side(left, right)) {
            let (words, width) = matrix::product(&self.stack[start..middle], &self.stack[middle..], inner);
            self.stack.extend_from_slice(&words[..width]);
        } else {
            for element in 0..left_width.max(right_width) {
                let a = self.stack[start + element.min(left_width - 1)];
                let b = self.stack[middle + element.min(right_width - 1)];
                let word = binary(operator, holds_floats(left), a, b);
                self.stack.push(word.ok_or_else(|| self.fault(Cause::DivisionByZero, span))?);
            }
        }
        self.keep(start, end, self.stack.len() - end);
        Ok(())
    }

    /// Equal values have equal words, but a `nan` equals nothing.
    fn equal(&self, ty: Type, left: &[u32], right: &[u32]) -> bool {
        let is_nan = |(&word, scalar): (&u32, Type)| word == NAN && holds_floats(scalar);
        left == right && !(left.contains(&NAN) && left.iter().zip(self.program.scalars(ty)).any(is_nan))
    }
}

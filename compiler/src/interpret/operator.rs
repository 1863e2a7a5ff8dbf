//! Unary and binary operators.

use lusine_syntax::Span;

use super::numbers::{Kind, Numbers};
use super::{Machine, Outcome, matrix};
use crate::fault::Cause;
use crate::program::{Binary, DOUBLE_NAN, NAN, Type, Unary, split_words};

#[inline]
pub fn is_one_word(ty: Type) -> bool {
    matches!(ty, Type::Bool | Type::Integer | Type::Float(_) | Type::Text | Type::Enum(_) | Type::Relation(_))
}

pub fn unary(operator: Unary, kind: Kind, a: f64) -> f64 {
    match operator {
        Unary::Negate => kind.negate(a),
        Unary::Not => 1.0 - a,
        Unary::Complement => (!(a as i32)).into(),
    }
}

/// A comparison gives 0 or 1. `None` is a division by zero.
#[inline]
pub fn binary(operator: Binary, kind: Kind, a: f64, b: f64) -> Option<f64> {
    let (i, j) = (a as i32, b as i32);
    let integer = match (operator, kind.0) {
        (Binary::Add, _) => return Some(kind.add(a, b)),
        (Binary::Subtract, Some(precision)) => return Some(precision.subtract(a, b)),
        (Binary::Multiply, Some(precision)) => return Some(precision.multiply(a, b)),
        (Binary::Divide, Some(precision)) => return Some(precision.divide(a, b)),
        (Binary::Subtract, None) => i.wrapping_sub(j),
        (Binary::Multiply, None) => i.wrapping_mul(j),
        (Binary::Divide | Binary::Remainder, _) if j == 0 => return None,
        (Binary::Divide, None) => i.wrapping_div(j),
        (Binary::Remainder, _) => i.wrapping_rem(j),
        (Binary::ShiftLeft, _) => i.wrapping_shl(j as u32),
        (Binary::ShiftRight, _) => i.wrapping_shr(j as u32),
        (Binary::ShiftRightLogical, _) => (i as u32).wrapping_shr(j as u32) as i32,
        (Binary::BitAnd, _) => i & j,
        (Binary::BitOr, _) => i | j,
        (Binary::BitXor, _) => i ^ j,
        (Binary::Less, _) => (a < b) as i32,
        (Binary::LessEqual, _) => (a <= b) as i32,
        (Binary::Greater, _) => (a > b) as i32,
        (Binary::GreaterEqual, _) => (a >= b) as i32,
        (Binary::Equal, _) => (a == b) as i32,
        (Binary::NotEqual, _) => (a != b) as i32,
    };
    Some(integer as f64)
}

impl Machine<'_> {
    /// Replaces the two values on top of the stack with the result of `operator`.
    pub(super) fn operate(&mut self, operator: Binary, left: Type, right: Type, span: Span) -> Outcome<()> {
        let (left_width, right_width) = (self.width(left), self.width(right));
        let (end, kind) = (self.stack.len(), Kind::of(left));
        let (start, middle) = (end - left_width - right_width, end - right_width);
        if let Binary::Equal | Binary::NotEqual = operator {
            let equal = self.equal(left, &self.stack[start..middle], &self.stack[middle..]);
            self.stack.push(u32::from(equal == (operator == Binary::Equal)));
        } else if let (Binary::Multiply, Some(inner), Some(precision)) =
            (operator, matrix::inner_side(left, right), kind.0)
        {
            let [left, right] = [start..middle, middle..end].map(|at| Numbers { kind, words: &self.stack[at] });
            let (elements, count) = matrix::product(precision, left, right, inner);
            elements[..count].iter().for_each(|&element| self.push_number(kind, element));
        } else {
            let compares =
                matches!(operator, Binary::Less | Binary::LessEqual | Binary::Greater | Binary::GreaterEqual);
            for element in 0..left_width.max(right_width) / kind.width() {
                let a = Numbers { kind, words: &self.stack[start..middle] }.get(element);
                let b = Numbers { kind, words: &self.stack[middle..end] }.get(element);
                let number = binary(operator, kind, a, b).ok_or_else(|| self.fault(Cause::DivisionByZero, span))?;
                self.push_number(if compares { Kind::INTEGER } else { kind }, number);
            }
        }
        self.keep(start, end, self.stack.len() - end);
        Ok(())
    }

    /// Equal values have equal words, but a `nan` equals nothing.
    fn equal(&self, ty: Type, left: &[u32], right: &[u32]) -> bool {
        let may_be_nan = || left.contains(&NAN) || left.contains(&split_words(DOUBLE_NAN)[1]);
        left == right && !(may_be_nan() && self.has_float(ty, left, f64::is_nan))
    }
}

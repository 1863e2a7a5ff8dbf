//! Hides negated integers from `min` and `max`.
//!
//! NVIDIA's compiler (driver 580, from Hopper on) makes one instruction of `max(max(a, -b), c)` and loses the minus
//! sign, so that `max(abs(x), y)` becomes `max(x, y)`. It finds that sign in `b * -1` and `(c - b) - c` too. An operand
//! is therefore hidden unless nothing that leads to it could be rewritten as a negation.

use super::code::Code;
use super::values::value;
use crate::flow::{Binary, Fold, FoldKind, Kind, Op, Unary, Value};

impl Code<'_, '_, '_> {
    /// Whether no rewriting makes a negation of `op`.
    pub fn is_unnegated(&self, op: &Op) -> bool {
        let is_negative = |operand: Value| operand.constant().is_some_and(|word| (word as i32) < 0);
        match *op {
            Op::Read(_) | Op::Load(..) | Op::Coordinate { .. } | Op::Binary(Binary::Min | Binary::Max, ..) => true,
            Op::Unary(Unary::Negate | Unary::Not, _) => false,
            Op::Binary(Binary::Xor | Binary::Divide | Binary::Remainder, ..) => false,
            Op::Binary(Binary::Subtract, _, b) if b.constant().is_none() => false,
            Op::Binary(Binary::Multiply, a, b) | Op::Select(_, a, b) if is_negative(a) || is_negative(b) => false,
            _ => !op.operands().into_iter().any(|operand| self.may_be_negated(*operand)),
        }
    }

    /// `operand`, as `min` and `max` may take it.
    pub fn extreme_operand(&self, operand: Value) -> String {
        if self.may_be_negated(operand) { format!("({} ^ bitcast<i32>(zero))", value(operand)) } else { value(operand) }
    }

    /// What one row gives to `fold`.
    pub fn terms(&self, fold: &Fold) -> Vec<String> {
        let is_extreme = matches!(fold.kind, FoldKind::Min | FoldKind::Max);
        fold.values.iter().map(|term| if is_extreme { self.extreme_operand(*term) } else { value(*term) }).collect()
    }

    fn may_be_negated(&self, operand: Value) -> bool {
        operand.kind() == Kind::Integer && operand.constant().is_none() && !self.unnegated.contains(&operand)
    }
}

//! Arithmetic on one vector of whole doubles. Words are zipped within each group of four, which costs the least.

use super::emit::Value;
use super::encode::vectors::*;
use super::{Translator, address};
use crate::cpu::code::Operand;
use crate::cpu::vector::Action;

impl Translator<'_> {
    /// Zips or unzips, or does an operation on two vectors of doubles. Gives `None` for any other action.
    pub(super) fn binary_of_doubles(
        &mut self,
        to: Value,
        action: Action,
        operands: [Operand; 2],
        vector: usize,
    ) -> Option<()> {
        if let (Action::ZipFirst, [Some(low), Some(high)]) = (action, operands.map(|word| self.known(word))) {
            let double = address(self.pool.constants(&[low, high]));
            self.out.unary_into(to, VPBROADCASTQ, Value::Fixed(double.into()));
            return Some(());
        }
        let (opcode, compares) = match action {
            Action::ZipFirst => (VUNPCKLPS, false),
            Action::ZipSecond => (VUNPCKHPS, false),
            Action::UnzipLow => (VSHUFPS.with(0b1000_1000), false),
            Action::UnzipHigh => (VSHUFPS.with(0b1101_1101), false),
            Action::DoubleAdd => (VADDPD, false),
            Action::DoubleSubtract => (VSUBPD, false),
            Action::DoubleMultiply => (VMULPD, false),
            Action::DoubleDivide => (VDIVPD, false),
            Action::DoubleEqual => (VCMPEQPD, true),
            Action::DoubleLess => (VCMPEQPD.with(1), true),
            Action::DoubleLessEqual => (VCMPEQPD.with(2), true),
            _ => return None,
        };
        let [left, right] = operands.map(|operand| self.vector(operand, vector));
        if compares {
            let one = self.constant(1);
            self.out.compare_doubles(to, opcode, [left, right], one);
        } else {
            self.out.binary_into(to, opcode, left, right);
        }
        Some(())
    }
}

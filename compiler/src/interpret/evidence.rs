//! What a failed `assert` was made of.

use super::{Machine, Outcome};
use crate::program::{BuiltIn, ExpressionId, ExpressionKind, Type};

/// The most operands that are kept of one condition.
const MOST_OPERANDS: usize = 12;

/// A part of a condition, and its value.
#[derive(Clone, Debug)]
pub struct Operand {
    pub expression: ExpressionId,
    pub words: Vec<u32>,
}

impl Machine<'_> {
    /// Evaluates the parts that decided a condition again, and keeps them. Expressions change no state.
    pub(super) fn gather_evidence(&mut self, condition: ExpressionId) -> Outcome<()> {
        self.memory.evidence.clear();
        let mut waiting = vec![condition];
        while let Some(id) = waiting.pop().filter(|_| self.memory.evidence.len() < MOST_OPERANDS) {
            let operands = match self.program.expressions[id].kind {
                ExpressionKind::Unary(_, operand) => vec![operand],
                ExpressionKind::And(left, right) => self.deciding(left, false, right)?,
                ExpressionKind::Or(left, right) => self.deciding(left, true, right)?,
                ExpressionKind::Binary(_, left, right) => vec![left, right],
                ExpressionKind::Call(ref call) => call.arguments.clone(),
                ExpressionKind::BuiltIn(BuiltIn::IsNan | BuiltIn::IsFinite, ref arguments) => arguments.clone(),
                _ => continue,
            };
            let is_bool = |operand: &ExpressionId| self.program.expressions[*operand].ty == Type::Bool;
            let (conditions, values): (Vec<_>, Vec<_>) = operands.into_iter().partition(is_bool);
            values.into_iter().try_for_each(|value| self.keep_operand(value))?;
            waiting.extend(conditions.into_iter().rev());
        }
        Ok(())
    }

    /// The side that decided an `&&` or `||` by being `deciding`, or else both.
    fn deciding(&mut self, left: ExpressionId, deciding: bool, right: ExpressionId) -> Outcome<Vec<ExpressionId>> {
        for side in [left, right] {
            if self.holds(side)? == deciding {
                return Ok(vec![side]);
            }
        }
        Ok(vec![left, right])
    }

    fn keep_operand(&mut self, expression: ExpressionId) -> Outcome<()> {
        if !matches!(self.program.expressions[expression].ty, Type::Row(_)) {
            let start = self.stack.len();
            self.push(expression)?;
            self.memory.evidence.push(Operand { expression, words: self.stack.split_off(start) });
        }
        Ok(())
    }
}

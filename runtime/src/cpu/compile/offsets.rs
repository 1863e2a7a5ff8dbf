//! Splits a position in a loop into a register that the loop does not change and an offset that all lanes share.
//!
//! In `for (k = 0; k < n; k++) total += a[(y + k) * 512 + x]` the register is `y * 512 + x`, computed before the loop,
//! and the offset is `k * 512`. Native code can then find out once how the lanes' positions lie.

use lusine_compiler::flow::Binary;

use super::Builder;
use super::draft::{Assignment, Draft, Term};
use crate::cpu::code::{Operand, Register, Scalar};
use crate::cpu::vector::Action;

/// The most sums and products, one inside another, that are looked through.
const DEPTH: u32 = 5;

/// Where the innermost loop begins.
#[derive(Clone, Copy)]
pub(super) struct LoopStart {
    /// The position among the drafts for what must come before it.
    pub draft: usize,
    /// The number of the first register that it may give a value.
    pub register: u32,
}

impl Builder<'_> {
    pub(super) fn split_offset(&mut self, positions: Register) -> Option<(Register, Scalar)> {
        let positions = Operand::Register(positions);
        if self.machine_code.is_none() || self.sheet.loops.is_empty() || !self.splits(positions, DEPTH) {
            return None;
        }
        let (base, offset) = self.split(positions);
        base.zip(offset)
    }

    pub(super) fn is_invariant(&self, register: Register) -> bool {
        self.sheet.loops.last().is_some_and(|start| register.0 < start.register)
            && !self.sheet.variables.contains(&register)
    }

    fn splits(&self, operand: Operand, depth: u32) -> bool {
        let Some(register) = operand.register().filter(|register| !self.is_invariant(*register)) else { return true };
        match self.sheet.linear.get(&register).filter(|_| depth > 0) {
            Some(&Term::Binary(Action::Add, a, b)) => self.splits(a, depth - 1) && self.splits(b, depth - 1),
            Some(&Term::Binary(Action::Multiply, a, Operand::Scalar(factor))) => {
                self.pool.known(factor).is_some() && self.splits(a, depth - 1)
            }
            _ => false,
        }
    }

    fn split(&mut self, operand: Operand) -> (Option<Register>, Option<Scalar>) {
        let term = match operand {
            Operand::Scalar(scalar) => return (None, Some(scalar)),
            Operand::Register(register) if self.is_invariant(register) => return (Some(register), None),
            Operand::Register(register) => self.sheet.linear[&register],
        };
        let Term::Binary(action, left, right) = term else { unreachable!("it was seen to split") };
        let (base, offset) = self.split(left);
        if action == Action::Multiply {
            let base = base.map(|base| self.before_loop(Term::Binary(action, Operand::Register(base), right)));
            return (
                base,
                offset.map(|offset| self.integers(Binary::Multiply, Operand::Scalar(offset), right).scalar()),
            );
        }
        let (other_base, other_offset) = self.split(right);
        let bases = base.into_iter().chain(other_base);
        let base =
            bases.reduce(|a, b| self.before_loop(Term::Binary(action, Operand::Register(a), Operand::Register(b))));
        let offsets = offset.into_iter().chain(other_offset);
        (base, offsets.reduce(|a, b| self.integers(Binary::Add, Operand::Scalar(a), Operand::Scalar(b)).scalar()))
    }

    pub(super) fn before_loop(&mut self, term: Term) -> Register {
        let to = self.new_register();
        let start = self.sheet.loops.last_mut().expect("a loop is open");
        self.sheet.drafts.insert(start.draft, Draft::Assignments(vec![Assignment { to, term }]));
        start.draft += 1;
        to
    }
}

//! Turns assignments into steps of the accumulator. A value with one use is computed where it is used, and never stored.

use std::collections::{HashMap, HashSet};

use lusine_compiler::deep;

use super::draft::{Assignment, Term, Uses};
use crate::cpu::code::{Operand, Register};
use crate::cpu::vector::{Action, Step};

pub(super) fn schedule(assignments: &[Assignment], uses: &[Uses]) -> Vec<Step> {
    let read_here: HashSet<Register> = assignments.iter().flat_map(|assignment| assignment.term.reads()).collect();
    let mut scheduler = Scheduler::default();
    for &Assignment { to, term } in assignments {
        if matches!(uses[to.0 as usize], Uses { reads: 1, writes: 1 }) && read_here.contains(&to) {
            for variable in term.reads().filter(|register| uses[register.0 as usize].writes > 1) {
                scheduler.readers.entry(variable).or_default().push(to);
            }
            let depth = term.reads().map(|register| scheduler.depth(Operand::Register(register))).max();
            scheduler.waiting.insert(to, (term, depth.unwrap_or(0) + 1));
        } else {
            scheduler.assign(to, term);
        }
    }
    scheduler.steps
}

#[derive(Default)]
struct Scheduler {
    steps: Vec<Step>,
    /// What the accumulator holds.
    held: Option<Operand>,
    /// The values that wait for their use, each with the depth of its tree.
    waiting: HashMap<Register, (Term, u32)>,
    /// For each register with several writes, the values that began to wait after reading it.
    readers: HashMap<Register, Vec<Register>>,
}

impl Scheduler {
    fn assign(&mut self, to: Register, term: Term) {
        // Whatever else needs the old value of `to` must be computed first. The term's own tree is part of the term.
        let readers = self.readers.remove(&to).unwrap_or_default();
        let own = if readers.is_empty() { HashSet::new() } else { self.tree(term) };
        for reader in readers.into_iter().filter(|reader| !own.contains(reader)) {
            self.settle(Operand::Register(reader));
        }
        self.evaluate(term);
        self.store(to);
    }

    /// The waiting values that `term` is made of.
    fn tree(&self, term: Term) -> HashSet<Register> {
        let (mut found, mut terms) = (HashSet::new(), vec![term]);
        while let Some(term) = terms.pop() {
            for register in term.reads() {
                terms.extend(self.waiting.get(&register).map(|(inner, _)| *inner));
                found.insert(register);
            }
        }
        found
    }

    fn depth(&self, operand: Operand) -> u32 {
        operand.register().and_then(|register| self.waiting.get(&register)).map_or(0, |(_, depth)| *depth)
    }

    fn take(&mut self, operand: Operand) -> Option<(Register, Term)> {
        let register = operand.register()?;
        self.waiting.remove(&register).map(|(term, _)| (register, term))
    }

    /// Makes sure that `operand` is in memory.
    fn settle(&mut self, operand: Operand) {
        if let Some((register, term)) = self.take(operand) {
            self.evaluate(term);
            self.store(register);
        }
    }

    /// Puts `operand` in the accumulator.
    fn bring(&mut self, operand: Operand) {
        match self.take(operand) {
            Some((_, term)) => self.evaluate(term),
            None if self.held == Some(operand) => {}
            None => self.step(Action::Load, operand, 0),
        }
    }

    fn evaluate(&mut self, term: Term) {
        deep(|| match term {
            Term::Copy(operand) => self.bring(operand),
            Term::Unary(action, operand) => {
                self.bring(operand);
                self.steps.push(Step { action, uniform: true, operand: 0, condition: 0 });
                self.held = None;
            }
            Term::Binary(action, left, right) => self.combine(action, left, right, 0),
            Term::Select(condition, then, otherwise) => {
                self.settle(Operand::Register(condition));
                self.combine(Action::KeepIf, then, otherwise, condition.0);
            }
        });
    }

    fn combine(&mut self, action: Action, left: Operand, right: Operand, condition: u32) {
        let right_is_held = match (self.depth(left), self.depth(right)) {
            (0, 0) => self.held == Some(right),
            (0, _) => true,
            (_, 0) => false,
            // Storing the deeper tree first keeps the fewest values in memory.
            (left, right) => left > right,
        };
        let (action, held, other) = match reversed(action) {
            Some(reversed) if right_is_held => (reversed, right, left),
            _ => (action, left, right),
        };
        self.settle(other);
        self.bring(held);
        self.step(action, other, condition);
    }

    fn store(&mut self, to: Register) {
        self.step(Action::Store, Operand::Register(to), 0);
    }

    fn step(&mut self, action: Action, operand: Operand, condition: u32) {
        self.held = matches!(action, Action::Load | Action::Store).then_some(operand);
        let (uniform, operand) = match operand {
            Operand::Scalar(scalar) => (true, scalar.0),
            Operand::Register(register) => (false, register.0),
        };
        self.steps.push(Step { action, uniform, operand, condition });
    }
}

/// The action that gives the same with its operands the other way round.
fn reversed(action: Action) -> Option<Action> {
    use Action::*;
    const SYMMETRIC: [Action; 13] =
        [FloatAdd, FloatMultiply, FloatMin, FloatMax, FloatEqual, Add, Multiply, Min, Max, And, Or, Xor, Equal];
    const PAIRS: [(Action, Action); 8] = [
        (KeepIf, KeepUnless),
        (FloatSubtract, FloatSubtractFrom),
        (FloatDivide, FloatDivideInto),
        (FloatLess, FloatGreater),
        (FloatLessEqual, FloatGreaterEqual),
        (Subtract, SubtractFrom),
        (Less, Greater),
        (LessEqual, GreaterEqual),
    ];
    let paired = PAIRS.into_iter().find(|(forward, _)| *forward == action).map(|(_, backward)| backward);
    paired.or(SYMMETRIC.contains(&action).then_some(action))
}

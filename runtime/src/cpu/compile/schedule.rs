//! Turns assignments into steps of the accumulator. A value with one use is computed there, and never stored.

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

/// The parts of a [`Step`] that few actions have.
#[derive(Clone, Copy, Default)]
struct Extra {
    second: Option<u32>,
    limit: u32,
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
            None => self.step(Action::Load, operand, Extra::default()),
        }
    }

    fn evaluate(&mut self, term: Term) {
        deep(|| match term {
            Term::Copy(operand) => self.bring(operand),
            Term::Unary(action, operand) => {
                self.bring(operand);
                self.steps.push(Step { action, uniform: true, operand: 0, second: None, limit: 0 });
                self.held = None;
            }
            Term::Binary(action, left, right) => {
                if self.add_product(action, left, right).is_none() {
                    self.combine(action, left, right, Extra::default());
                }
            }
            Term::Select(condition, then, otherwise) => {
                let (action, tested, limit) = self.comparison(condition).unwrap_or((Action::KeepIf, condition, 0));
                self.settle(Operand::Register(tested));
                self.combine(action, then, otherwise, Extra { second: Some(tested.0), limit });
            }
        });
    }

    /// Takes over a waiting `condition` that compares a register with a scalar, which a selection can do itself.
    fn comparison(&mut self, condition: Register) -> Option<(Action, Register, u32)> {
        let (Term::Binary(compare, left, right), _) = *self.waiting.get(&condition)? else { return None };
        let (less, greater) = match compare {
            Action::Less => (Action::KeepIfLess, Action::KeepIfGreater),
            Action::FloatLess => (Action::KeepIfFloatLess, Action::KeepIfFloatGreater),
            _ => return None,
        };
        let found = match (left, right) {
            (Operand::Register(tested), Operand::Scalar(limit)) => (less, tested, limit.0),
            (Operand::Scalar(limit), Operand::Register(tested)) => (greater, tested, limit.0),
            _ => return None,
        };
        self.waiting.remove(&condition);
        Some(found)
    }

    /// Adds or subtracts a waiting product in one step, if there is one whose factors are in memory.
    fn add_product(&mut self, action: Action, left: Operand, right: Operand) -> Option<()> {
        let (action, base, product) = match action {
            Action::FloatAdd if self.factors(right).is_some() => (Action::FloatAddProduct, left, right),
            Action::FloatAdd => (Action::FloatAddProduct, right, left),
            Action::FloatSubtract => (Action::FloatSubtractProduct, left, right),
            _ => return None,
        };
        let (factor, second) = self.factors(product)?;
        // With a factor already in hand, multiplying and then adding takes as many steps and fewer loads.
        if self.depth(base) == 0 && [Some(factor), Some(Operand::Register(second))].contains(&self.held) {
            return None;
        }
        self.take(product);
        self.bring(base);
        self.step(action, factor, Extra { second: Some(second.0), limit: 0 });
        Some(())
    }

    fn factors(&self, product: Operand) -> Option<(Operand, Register)> {
        let (left, right) = match self.waiting.get(&product.register()?)? {
            (Term::Binary(Action::FloatMultiply, left, right), _) => (*left, *right),
            (Term::Unary(Action::FloatSquare, both), _) => (*both, *both),
            _ => return None,
        };
        let factors = right.register().map(|second| (left, second)).or(left.register().map(|second| (right, second)));
        factors.filter(|_| self.depth(left) + self.depth(right) == 0)
    }

    fn combine(&mut self, action: Action, left: Operand, right: Operand, extra: Extra) {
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
        self.step(action, other, extra);
    }

    fn store(&mut self, to: Register) {
        self.step(Action::Store, Operand::Register(to), Extra::default());
    }

    fn step(&mut self, action: Action, operand: Operand, Extra { second, limit }: Extra) {
        self.held = matches!(action, Action::Load | Action::Store).then_some(operand);
        let (uniform, operand) = match operand {
            Operand::Scalar(scalar) => (true, scalar.0),
            Operand::Register(register) => (false, register.0),
        };
        self.steps.push(Step { action, uniform, operand, second, limit });
    }
}

/// The action that gives the same with its operands the other way round.
fn reversed(action: Action) -> Option<Action> {
    use Action::*;
    const SYMMETRIC: [Action; 16] = [
        FloatAdd,
        FloatMultiply,
        FloatMin,
        FloatMax,
        FloatEqual,
        Add,
        Multiply,
        Min,
        Max,
        And,
        Or,
        Xor,
        Equal,
        DoubleAdd,
        DoubleMultiply,
        DoubleEqual,
    ];
    const PAIRS: [(Action, Action); 12] = [
        (KeepIf, KeepUnless),
        (KeepIfLess, KeepUnlessLess),
        (KeepIfGreater, KeepUnlessGreater),
        (KeepIfFloatLess, KeepUnlessFloatLess),
        (KeepIfFloatGreater, KeepUnlessFloatGreater),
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

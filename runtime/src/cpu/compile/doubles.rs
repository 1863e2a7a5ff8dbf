//! Arithmetic on doubles, whose low and high words come in registers of their own.
//!
//! The two are zipped into two registers of whole doubles, each with half the lanes of every vector, and an operation
//! is done on both. Results are unzipped, but that is pruned wherever only further arithmetic needs them.

use std::collections::HashMap;

use lusine_compiler::flow::{Double, Kind};

use super::Builder;
use super::draft::Term;
use crate::cpu::code::{Instruction, Operand, Register};
use crate::cpu::vector::Action;

/// The low word, then the high one.
pub(super) type Words = [Operand; 2];
/// Registers of whole doubles. They are one and the same if all lanes have one double.
type Zipped = [Register; 2];

/// What row code has worked out of its doubles.
#[derive(Default)]
pub(super) struct Doubles {
    /// What each result's words were unzipped from.
    unzipped: HashMap<Words, Zipped>,
    /// These two hold only until the code jumps, or sets a variable.
    zipped: HashMap<Words, Zipped>,
    results: HashMap<(Double, [Words; 2]), Words>,
}

impl Doubles {
    pub fn forget(&mut self) {
        (self.zipped, self.results) = Default::default();
    }
}

impl Builder<'_> {
    /// Only the first word of a comparison means anything.
    pub(super) fn double(&mut self, op: Double, operands: [Words; 2]) -> Words {
        if let Some(known) = self.sheet.doubles.results.get(&(op, operands)) {
            return *known;
        }
        let result = if self.is_native() || operands.as_flattened().iter().any(|word| word.register().is_some()) {
            self.double_in_registers(op, operands)
        } else {
            let (to, operands) =
                ([(); 2].map(|()| self.new_scalar()), operands.map(|words| words.map(Operand::scalar)));
            self.emit_early(Instruction::Double { to, op, operands });
            to.map(Operand::Scalar)
        };
        self.sheet.doubles.results.insert((op, operands), result);
        result
    }

    fn double_in_registers(&mut self, op: Double, [a, b]: [Words; 2]) -> Words {
        let (action, a) = (action(op), self.zip(a));
        let result = if op.is_unary() {
            self.on_halves(a.map(|half| Term::Unary(action, Operand::Register(half))), a[0] == a[1])
        } else {
            let mut b = self.zip(b);
            if op == Double::Divide {
                // Adding 0 turns a divisor of -0 into 0.
                let zero = self.constant(0);
                let zero = self.zip([zero; 2]);
                b = self.combine_halves(Action::DoubleAdd, b, zero);
            }
            self.combine_halves(action, a, b)
        };
        let [first, second] = result.map(Operand::Register);
        let words = [Action::UnzipLow, Action::UnzipHigh]
            .map(|action| Operand::Register(self.compute(Term::Binary(action, first, second))));
        self.sheet.doubles.unzipped.extend((op.result() == Kind::Double).then_some((words, result)));
        words
    }

    fn combine_halves(&mut self, action: Action, a: Zipped, b: Zipped) -> Zipped {
        let terms = [0, 1].map(|half| Term::Binary(action, Operand::Register(a[half]), Operand::Register(b[half])));
        self.on_halves(terms, a[0] == a[1] && b[0] == b[1])
    }

    fn on_halves(&mut self, [first, second]: [Term; 2], alike: bool) -> Zipped {
        let first = self.compute(first);
        [first, if alike { first } else { self.compute(second) }]
    }

    fn zip(&mut self, words @ [low, high]: Words) -> Zipped {
        let Doubles { unzipped, zipped, .. } = &self.sheet.doubles;
        if let Some(known) = unzipped.get(&words).or(zipped.get(&words)) {
            return *known;
        }
        let terms = [Action::ZipFirst, Action::ZipSecond].map(|action| Term::Binary(action, low, high));
        let zipped = match words.map(Operand::register) {
            // This is as quick to make again as to keep.
            [None, None] => return self.on_halves(terms, true),
            [Some(low), Some(high)] if self.is_invariant(low) && self.is_invariant(high) => {
                terms.map(|term| self.before_loop(term))
            }
            _ => self.on_halves(terms, false),
        };
        self.sheet.doubles.zipped.insert(words, zipped);
        zipped
    }
}

fn action(op: Double) -> Action {
    match op {
        Double::Add => Action::DoubleAdd,
        Double::Subtract => Action::DoubleSubtract,
        Double::Multiply => Action::DoubleMultiply,
        Double::Divide => Action::DoubleDivide,
        Double::Sqrt => Action::DoubleSqrt,
        Double::Floor => Action::DoubleFloor,
        Double::Round => Action::DoubleRound,
        Double::Less => Action::DoubleLess,
        Double::LessEqual => Action::DoubleLessEqual,
        Double::Equal => Action::DoubleEqual,
    }
}

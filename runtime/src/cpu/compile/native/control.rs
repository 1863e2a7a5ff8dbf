//! Jumps and checks.

use lusine_compiler::flow::{LedgerId, MAIN_LEDGER};

use super::emit::{SPARE_OPERAND, SPARE_RESULT, Value};
use super::encode::vectors::{VMOVUPS, VPCOMPRESSD, VPMAXSD};
use super::encode::{Condition, General, Immediate, Integer, Label, Location, Logic};
use super::{Translator, address};
use crate::cpu::code::{Operand, Register, Scalar, When};

impl Translator<'_> {
    fn label(&mut self, label: u32) -> Label {
        *self.labels.entry(label).or_insert_with(|| self.out.code.label())
    }

    pub(super) fn place(&mut self, label: u32) {
        let placed = self.label(label);
        self.out.code.place(placed);
        if self.region.loops.contains(&label) {
            self.out.liveness.begin_loop();
        }
    }

    pub(super) fn jump(&mut self, when: When, to: u32) {
        let label = self.label(to);
        match when {
            When::Always => self.out.code.jump(label),
            When::Any(Operand::Scalar(truth)) => self.jump_on(truth, Condition::NotEqual, label),
            When::None(Operand::Scalar(truth)) => self.jump_on(truth, Condition::Equal, label),
            When::Faulted(ledger) => {
                let [site, _] = self.ledger(ledger);
                self.jump_on(site, Condition::NotEqual, label);
            }
            When::Any(truths) => {
                // A lane past the block's end must not keep a loop going.
                self.test_any(|this, vector| {
                    let mask = this.mask(truths, vector);
                    this.out.logic(Logic::And, mask, this.present[vector])
                });
                self.out.code.jump_if(Condition::NotEqual, label);
            }
            When::None(truths) => {
                self.test_any(|this, vector| this.mask(truths, vector));
                self.out.code.jump_if(Condition::Equal, label);
            }
        }
        if self.region.loops.contains(&to) {
            self.out.liveness.end_loop();
        }
    }

    /// Jumps by how a scalar compares with 0.
    pub(super) fn jump_on(&mut self, scalar: Scalar, condition: Condition, to: Label) {
        self.out.code.immediate(Immediate::Compare, address(scalar), 0);
        self.out.code.jump_if(condition, to);
    }

    /// Sets [`Condition::Equal`] if no vector's `mask` has a lane.
    pub(super) fn test_any(&mut self, mut mask: impl FnMut(&mut Self, usize) -> Value) {
        let mut earlier = mask(self, 0);
        let mut last = earlier;
        for vector in 1..self.vectors {
            if vector > 1 {
                earlier = self.out.logic(Logic::Or, earlier, last);
            }
            last = mask(self, vector);
        }
        self.out.test(Logic::TestEither, earlier, last);
    }

    pub(super) fn next(&mut self, counter: Scalar, end: Scalar, to: u32) {
        let (top, code) = (self.label(to), &mut self.out.code);
        code.integer(Integer::Load, General::Ax, address(counter));
        code.immediate(Immediate::Add, General::Ax, 1);
        code.integer(Integer::Store, General::Ax, address(counter));
        code.integer(Integer::Compare, General::Ax, address(end));
        code.jump_if(Condition::NotEqual, top);
        self.out.liveness.end_loop();
    }

    /// Of counts, which are never negative.
    pub(super) fn greatest(&mut self, to: Scalar, of: Register) {
        let mut greatest = self.constant(0);
        for vector in 0..self.vectors {
            let (counts, present) = (self.value(of, vector), self.out.under(VMOVUPS.zeroing(), self.present[vector]));
            let counts = self.out.unary(present, counts);
            greatest = self.out.binary(VPMAXSD, counts, greatest);
        }
        let greatest = self.across(VPMAXSD, greatest);
        self.out.store_first_lane(address(to), greatest);
    }

    /// Where the function keeps a ledger's site and row.
    fn ledger(&mut self, ledger: LedgerId) -> [Scalar; 2] {
        if let Some((_, words)) = self.ledgers.iter().find(|(known, _)| *known == ledger) {
            return *words;
        }
        let words = self.pool.fault(ledger);
        self.ledgers.push((ledger, words));
        words
    }

    pub(super) fn check(&mut self, holds: Operand, fault: [Operand; 2], ledger: LedgerId) {
        let uniform = matches!(holds, Operand::Scalar(_));
        for vector in 0..if uniform { 1 } else { self.vectors } {
            let (failed, back, present) = (self.out.code.label(), self.out.code.label(), self.present[vector]);
            let mut truths = None;
            if let Operand::Scalar(truth) = holds {
                self.jump_on(truth, Condition::Equal, failed);
            } else {
                let mask = *truths.insert(self.mask(holds, vector));
                self.out.test(Logic::TestBoth, mask, present);
                self.out.code.jump_if(Condition::NotBelow, failed);
            }
            self.out.code.place(back);
            self.out.code.cold = true;
            self.out.code.place(failed);
            let words = self.ledger(ledger);
            self.jump_on(words[0], Condition::NotEqual, back);
            let faulty = truths.map_or(present, |truths| self.out.logic(Logic::AndNot, truths, present));
            for (word, value) in words.into_iter().zip(fault) {
                self.store_first_of(word, value, faulty, vector);
            }
            self.out.code.jump(if ledger == MAIN_LEDGER { self.exit } else { back });
            self.out.code.cold = false;
        }
    }

    /// Stores what the first of some `lanes` holds.
    fn store_first_of(&mut self, to: Scalar, from: Operand, lanes: Value, vector: usize) {
        let from = self.vector(from, vector);
        let (from, first) = (self.out.vector_register(from, SPARE_OPERAND), Location::Register(SPARE_RESULT));
        let compress = self.out.under(VPCOMPRESSD.zeroing(), lanes);
        self.out.code.vector(compress, from, 0, first);
        self.out.store_first_lane(address(to), Value::Fixed(first));
    }
}

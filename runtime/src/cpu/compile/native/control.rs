//! Jumps and checks.

use lusine_compiler::flow::{FaultRegisterId, MAIN_FAULT_REGISTER};

use super::emit::Value;
use super::encode::vectors::VPMAXSD;
use super::encode::{Address, Condition, General, Immediate, Integer, Label};
use super::extensions::Logic;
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
            When::Faulted(fault_register) => {
                let [site, _] = self.fault_register(fault_register);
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
        let mut any = mask(self, 0);
        for vector in 1..self.vectors {
            let next = mask(self, vector);
            any = self.out.logic(Logic::Or, any, next);
        }
        self.out.test(any, any);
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
            let counts = self.value(of, vector);
            let counts = self.out.keep(self.present[vector], counts);
            greatest = self.out.binary(VPMAXSD, counts, greatest);
        }
        let greatest = self.out.across(VPMAXSD, greatest);
        self.out.store_first_lane(address(to), greatest);
    }

    /// Where the function keeps a fault register's site and row.
    fn fault_register(&mut self, fault_register: FaultRegisterId) -> [Scalar; 2] {
        if let Some((_, words)) = self.fault_registers.iter().find(|(known, _)| *known == fault_register) {
            return *words;
        }
        let words = self.pool.fault(fault_register);
        self.fault_registers.push((fault_register, words));
        words
    }

    pub(super) fn check(&mut self, holds: Operand, fault: [Operand; 2], fault_register: FaultRegisterId) {
        let uniform = matches!(holds, Operand::Scalar(_));
        for vector in 0..if uniform { 1 } else { self.vectors } {
            let (failed, back, present) = (self.out.code.label(), self.out.code.label(), self.present[vector]);
            let mut truths = None;
            if let Operand::Scalar(truth) = holds {
                self.jump_on(truth, Condition::Equal, failed);
            } else {
                let mask = *truths.insert(self.mask(holds, vector));
                self.out.test(mask, present);
                self.out.code.jump_if(Condition::NotBelow, failed);
            }
            self.out.code.place(back);
            self.seldom(failed, if fault_register == MAIN_FAULT_REGISTER { self.exit } else { back }, |this| {
                let words = this.fault_register(fault_register);
                this.jump_on(words[0], Condition::NotEqual, back);
                let faulty = truths.map_or(present, |truths| this.out.logic(Logic::AndNot, truths, present));
                this.out.mask_bits(faulty);
                this.out.code.integer(Integer::LowestBit, General::Ax, General::Ax);
                words.into_iter().zip(fault).for_each(|(word, value)| this.store_lane(word, value, vector));
            });
        }
    }

    /// Emits code out of the usual path's way, which starts at `from` and goes on at `to`.
    pub(super) fn seldom(&mut self, from: Label, to: Label, emit: impl FnOnce(&mut Self)) {
        self.out.code.cold = true;
        self.out.code.place(from);
        emit(self);
        self.out.code.jump(to);
        self.out.code.cold = false;
    }

    /// Stores the lane of a vector that `eax` names.
    fn store_lane(&mut self, to: Scalar, from: Operand, vector: usize) {
        let (from, room) = (self.vector(from, vector), address(self.pool.room_for_a_vector()));
        self.out.copy(Value::Fixed(room.into()), from);
        self.out.code.integer(Integer::Load, General::Cx, Address { index: Some(General::Ax as u8), ..room });
        self.out.code.integer(Integer::Store, General::Cx, address(to));
    }
}

//! Arithmetic on one vector of a strip. Like the interpreter's, it relies on the processor to flush tiny floats.

use super::emit::Value;
use super::encode::Opcode;
use super::encode::vectors::*;
use super::extensions::{Comparison, Logic};
use super::{Translator, address, broadcast};
use crate::cpu::code::{Operand, Register};
use crate::cpu::compile::draft::{Assignment, Term};
use crate::cpu::vector::Action;

pub(super) fn comparison(action: Action) -> Option<Comparison> {
    Some(match action {
        Action::FloatLess => Comparison::Floats(VCMPLTPS),
        Action::FloatLessEqual => Comparison::Floats(VCMPLEPS),
        Action::FloatEqual => Comparison::Floats(VCMPEQPS),
        Action::Less => Comparison::Less,
        Action::LessEqual => Comparison::LessEqual,
        Action::Equal => Comparison::Equal,
        Action::Below => Comparison::Below,
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn assign(&mut self, Assignment { to, term }: Assignment, vector: usize) {
        match self.value(to, vector) {
            mask @ Value::Mask(_) => self.assign_mask(mask, term, vector),
            to => self.assign_vector(to, term, vector),
        }
    }

    /// An operand's words. Those of a mask are 0 and 1.
    pub(super) fn vector(&mut self, operand: Operand, vector: usize) -> Value {
        let value = match operand {
            Operand::Scalar(scalar) => return broadcast(scalar),
            Operand::Register(register) => self.value(register, vector),
        };
        let Value::Mask(_) = value else { return value };
        let one = self.constant(1);
        self.out.keep(value, one)
    }

    pub(super) fn mask(&mut self, operand: Operand, vector: usize) -> Value {
        let value = match operand {
            Operand::Scalar(scalar) => broadcast(scalar),
            Operand::Register(register) => self.value(register, vector),
        };
        if let Value::Mask(_) = value { value } else { self.out.compare(Comparison::Overlap, value, value) }
    }

    pub(super) fn known(&self, operand: Operand) -> Option<u32> {
        if let Operand::Scalar(scalar) = operand { self.pool.known(scalar) } else { None }
    }

    fn assign_mask(&mut self, to: Value, term: Term, vector: usize) {
        let (logic, first, last) = match term {
            Term::Binary(action, left, right) if let Some(comparison) = comparison(action) => {
                let (left, right) = (self.vector(left, vector), self.vector(right, vector));
                return self.out.compare_into(to, comparison, left, right);
            }
            Term::Copy(from) => {
                let from = self.mask(from, vector);
                return self.out.copy_mask(to, from);
            }
            Term::Binary(Action::Xor, left, right) if self.known(right) == Some(1) => {
                let left = self.mask(left, vector);
                return self.out.not_into(to, left);
            }
            Term::Binary(Action::And, left, right) => (Logic::And, left, right),
            Term::Binary(Action::Or, left, right) => (Logic::Or, left, right),
            Term::Binary(Action::Xor, left, right) => (Logic::Xor, left, right),
            Term::Select(condition, then, otherwise) => {
                return self.select_mask(to, Operand::Register(condition), [then, otherwise], vector);
            }
            Term::Unary(..) | Term::Binary(..) => {
                let words = self.out.new_vector();
                self.assign_vector(words, term, vector);
                return self.out.compare_into(to, Comparison::Overlap, words, words);
            }
        };
        let (first, last) = (self.mask(first, vector), self.mask(last, vector));
        self.out.logic_into(to, logic, first, last);
    }

    fn select_mask(&mut self, to: Value, condition: Operand, [then, otherwise]: [Operand; 2], vector: usize) {
        let condition = self.mask(condition, vector);
        let (logic, first, last) = match (self.known(then), self.known(otherwise)) {
            (_, Some(0)) => (Logic::And, condition, self.mask(then, vector)),
            (Some(0), _) => (Logic::AndNot, condition, self.mask(otherwise, vector)),
            (Some(1), _) => (Logic::Or, condition, self.mask(otherwise, vector)),
            (_, Some(1)) => {
                let then = self.mask(then, vector);
                let fails = self.out.logic(Logic::AndNot, then, condition);
                return self.out.not_into(to, fails);
            }
            _ => {
                let (then, otherwise) = (self.mask(then, vector), self.mask(otherwise, vector));
                let chosen = self.out.logic(Logic::And, condition, then);
                (Logic::Or, chosen, self.out.logic(Logic::AndNot, condition, otherwise))
            }
        };
        self.out.logic_into(to, logic, first, last);
    }

    fn assign_vector(&mut self, to: Value, term: Term, vector: usize) {
        match term {
            Term::Copy(from) => {
                let from = self.vector(from, vector);
                self.out.copy(to, from);
            }
            Term::Unary(action, operand) => {
                let operand = self.vector(operand, vector);
                self.unary(to, action, operand);
            }
            Term::Binary(action, left, right) => {
                if self.binary_of_doubles(to, action, [left, right], vector).is_none() {
                    self.binary(to, action, [left, right], vector);
                }
            }
            Term::Select(condition, then, otherwise) => {
                let (then, otherwise) = (self.vector(then, vector), self.vector(otherwise, vector));
                let condition = self.mask(Operand::Register(condition), vector);
                self.out.blend(to, condition, then, otherwise);
            }
        }
    }

    fn unary(&mut self, to: Value, action: Action, operand: Value) {
        let opcode = match action {
            Action::FloatSquare => return self.out.binary_into(to, VMULPS, operand, operand),
            Action::ToInteger => {
                // The processor gives the least integer for `nan` and for whatever does not fit.
                let (limit, greatest) = (self.constant(2f32.powi(31).to_bits()), self.constant(i32::MAX as u32));
                let defined = self.out.compare(Comparison::Floats(VCMPORDPS), operand, operand);
                let operand = self.out.keep(defined, operand);
                let (whole, too_large) = (
                    self.out.unary(VCVTTPS2DQ, operand),
                    self.out.compare(Comparison::Floats(VCMPGEPS), operand, limit),
                );
                return self.out.blend(to, too_large, greatest, whole);
            }
            Action::Round => VROUNDPS.with(8),
            Action::Floor => VROUNDPS.with(9),
            Action::Ceil => VROUNDPS.with(10),
            Action::Trunc => VROUNDPS.with(11),
            Action::Sqrt => VSQRTPS,
            Action::ToFloat => VCVTDQ2PS,
            Action::DoubleRound => VROUNDPD.with(8),
            Action::DoubleFloor => VROUNDPD.with(9),
            Action::DoubleSqrt => VSQRTPD,
            _ => unreachable!("no other action has one operand"),
        };
        self.out.unary_into(to, opcode, operand);
    }

    fn binary(&mut self, to: Value, action: Action, operands: [Operand; 2], vector: usize) {
        let ([left, right], known) = (operands.map(|it| self.vector(it, vector)), operands.map(|it| self.known(it)));
        let opcode = match action {
            Action::FloatAdd => VADDPS,
            Action::FloatSubtract => VSUBPS,
            Action::FloatMultiply => VMULPS,
            Action::FloatDivide => {
                // Adding 0 turns a divisor of -0 into 0.
                let zero = self.constant(0);
                let divisor = self.out.binary(VADDPS, right, zero);
                return self.out.binary_into(to, VDIVPS, left, divisor);
            }
            Action::FloatMin => return self.extreme(to, VMINPS, [left, right], known),
            Action::FloatMax => return self.extreme(to, VMAXPS, [left, right], known),
            Action::Add => VPADDD,
            Action::Subtract => VPSUBD,
            Action::Multiply => match known[1].filter(|factor| factor.is_power_of_two()) {
                Some(factor) => return self.shift(to, VPSLLVD, [left, right], Some(factor.ilog2())),
                None => VPMULLD,
            },
            Action::Min => VPMINSD,
            Action::Max => VPMAXSD,
            Action::ShiftLeft => return self.shift(to, VPSLLVD, [left, right], known[1]),
            Action::ShiftRight => return self.shift(to, VPSRAVD, [left, right], known[1]),
            Action::ShiftRightLogical => return self.shift(to, VPSRLVD, [left, right], known[1]),
            Action::And => VPAND,
            Action::Or => VPOR,
            Action::Xor => VPXOR,
            _ => unreachable!("comparisons give masks, and the other actions are the scheduler's"),
        };
        self.out.binary_into(to, opcode, left, right);
    }

    /// The processor gives the second operand if either is `nan`, which is right unless only the first is.
    fn extreme(&mut self, to: Value, opcode: Opcode, [left, right]: [Value; 2], known: [Option<u32>; 2]) {
        match known.map(|word| word.is_some_and(|word| !f32::from_bits(word).is_nan())) {
            [true, _] => self.out.binary_into(to, opcode, left, right),
            [_, true] => self.out.binary_into(to, opcode, right, left),
            _ => {
                let (found, defined) =
                    (self.out.binary(opcode, left, right), self.out.compare(Comparison::Floats(VCMPORDPS), left, left));
                self.out.blend(to, defined, found, left);
            }
        }
    }

    fn shift(&mut self, to: Value, opcode: Opcode, [value, count]: [Value; 2], known: Option<u32>) {
        let low_bits = self.constant(known.unwrap_or(31) & 31);
        let count = if known.is_some() { low_bits } else { self.out.binary(VPAND, count, low_bits) };
        self.out.binary_into(to, opcode, value, count);
    }

    /// Divides through binary64, half a vector at a time.
    ///
    /// A constant's reciprocal will do, if made larger by a part in 2^40. A whole quotient then cannot fall short, and
    /// any other is at least a part in 2^31 from the next whole one.
    pub(super) fn divide(&mut self, to: Register, dividend: Register, divisor: Operand, vector: usize) {
        let dividends = self.doubles(Operand::Register(dividend), vector);
        let (opcode, divisors) = match self.known(divisor) {
            Some(word) => {
                let bits = ((1.0 + 2f64.powi(-40)) / f64::from(word as i32)).to_bits();
                let reciprocal = address(self.pool.constants(&[bits as u32, (bits >> 32) as u32]));
                (VMULPD, [self.out.unary(VPBROADCASTQ, Value::Fixed(reciprocal.into())); 2])
            }
            None => (VDIVPD, self.doubles(divisor, vector)),
        };
        let [low, high] = [0, 1].map(|half| {
            let quotients = self.out.binary(opcode, dividends[half], divisors[half]);
            self.out.unary(VCVTTPD2DQ, quotients)
        });
        let to = self.value(to, vector);
        self.out.join_halves(to, low, high);
    }

    fn doubles(&mut self, integers: Operand, vector: usize) -> [Value; 2] {
        let low = self.vector(integers, vector);
        let high = self.out.upper_half(low);
        [low, high].map(|half| self.out.unary(VCVTDQ2PD, half))
    }
}

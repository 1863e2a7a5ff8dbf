//! Arithmetic on one vector of a strip. Like the interpreter's, it relies on the processor to flush tiny floats.

use super::allocate::Class;
use super::emit::Value;
use super::encode::vectors::*;
use super::encode::{General, Location, Logic, Opcode};
use super::{Translator, broadcast};
use crate::cpu::code::{Operand, Register};
use crate::cpu::compile::draft::{Assignment, Term};
use crate::cpu::vector::Action;

pub(super) fn comparison(action: Action) -> Option<Opcode> {
    Some(match action {
        Action::FloatLess => VCMPLTPS,
        Action::FloatLessEqual => VCMPLEPS,
        Action::FloatEqual => VCMPEQPS,
        Action::Less => VPCMPLTD,
        Action::LessEqual => VPCMPLED,
        Action::Equal => VPCMPEQD,
        Action::Below => VPCMPLTUD,
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn assign(&mut self, Assignment { to, term }: Assignment, vector: usize) {
        match self.value(to, vector) {
            mask @ Value::Virtual(Class::Mask, _) => self.assign_mask(mask, term, vector),
            to => self.assign_vector(to, term, vector),
        }
    }

    /// An operand's words. Those of a mask are 0 and 1.
    pub(super) fn vector(&mut self, operand: Operand, vector: usize) -> Value {
        let value = match operand {
            Operand::Scalar(scalar) => return broadcast(scalar),
            Operand::Register(register) => self.value(register, vector),
        };
        let Value::Virtual(Class::Mask, _) = value else { return value };
        let (one, where_true) = (self.constant(1), self.out.under(VPORD.zeroing(), value));
        self.out.binary(where_true, one, one)
    }

    pub(super) fn mask(&mut self, operand: Operand, vector: usize) -> Value {
        let value = match operand {
            Operand::Scalar(scalar) => broadcast(scalar),
            Operand::Register(register) => self.value(register, vector),
        };
        if let Value::Virtual(Class::Mask, _) = value { value } else { self.out.compare(VPTESTMD, value, value) }
    }

    fn known(&self, operand: Operand) -> Option<u32> {
        if let Operand::Scalar(scalar) = operand { self.pool.known(scalar) } else { None }
    }

    fn assign_mask(&mut self, to: Value, term: Term, vector: usize) {
        let (logic, first, last) = match term {
            Term::Binary(action, left, right) if let Some(opcode) = comparison(action) => {
                let (left, right) = (self.vector(left, vector), self.vector(right, vector));
                return self.out.compare_into(to, opcode, left, right);
            }
            Term::Copy(from) => (Logic::Move, None, from),
            Term::Binary(Action::Xor, left, right) if self.known(right) == Some(1) => (Logic::Not, None, left),
            Term::Binary(Action::And, left, right) => (Logic::And, Some(left), right),
            Term::Binary(Action::Or, left, right) => (Logic::Or, Some(left), right),
            Term::Binary(Action::Xor, left, right) => (Logic::Xor, Some(left), right),
            Term::Select(condition, then, otherwise) => {
                return self.select_mask(to, Operand::Register(condition), [then, otherwise], vector);
            }
            Term::Unary(..) | Term::Binary(..) => {
                let words = self.out.fresh(Class::Vector);
                self.assign_vector(words, term, vector);
                return self.out.compare_into(to, VPTESTMD, words, words);
            }
        };
        let (first, last) = (first.map(|first| self.mask(first, vector)), self.mask(last, vector));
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
                (Logic::Same, condition, self.out.logic(Logic::And, condition, then))
            }
            _ => {
                let (then, otherwise) = (self.mask(then, vector), self.mask(otherwise, vector));
                let chosen = self.out.logic(Logic::And, condition, then);
                (Logic::Or, chosen, self.out.logic(Logic::AndNot, condition, otherwise))
            }
        };
        self.out.logic_into(to, logic, Some(first), last);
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
            Term::Binary(action, left, right) => self.binary(to, action, [left, right], vector),
            Term::Select(condition, then, otherwise) => {
                let (then, otherwise) = (self.vector(then, vector), self.vector(otherwise, vector));
                let condition = self.mask(Operand::Register(condition), vector);
                self.blend(to, condition, then, otherwise);
            }
        }
    }

    pub(super) fn blend(&mut self, to: Value, condition: Value, then: Value, otherwise: Value) {
        let opcode = self.out.under(VPBLENDMD, condition);
        self.out.binary_into(to, opcode, otherwise, then);
    }

    fn unary(&mut self, to: Value, action: Action, operand: Value) {
        let opcode = match action {
            Action::FloatSquare => return self.out.binary_into(to, VMULPS, operand, operand),
            Action::ToInteger => {
                // The processor gives the least integer for `nan` and for whatever does not fit.
                let (limit, greatest) = (self.constant(2f32.powi(31).to_bits()), self.constant(i32::MAX as u32));
                let defined = self.out.compare(VCMPORDPS, operand, operand);
                let opcode = self.out.under(VCVTTPS2DQ.zeroing(), defined);
                let (whole, too_large) = (self.out.unary(opcode, operand), self.out.compare(VCMPGEPS, operand, limit));
                return self.blend(to, too_large, greatest, whole);
            }
            Action::Round => VRNDSCALEPS.with(8),
            Action::Floor => VRNDSCALEPS.with(9),
            Action::Ceil => VRNDSCALEPS.with(10),
            Action::Trunc => VRNDSCALEPS.with(11),
            Action::Sqrt => VSQRTPS,
            Action::ToFloat => VCVTDQ2PS,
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
            Action::And => VPANDD,
            Action::Or => VPORD,
            Action::Xor => VPXORD,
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
                let (found, defined) = (self.out.binary(opcode, left, right), self.out.compare(VCMPORDPS, left, left));
                self.blend(to, defined, found, left);
            }
        }
    }

    fn shift(&mut self, to: Value, opcode: Opcode, [value, count]: [Value; 2], known: Option<u32>) {
        let low_bits = self.constant(known.unwrap_or(31) & 31);
        let count = if known.is_some() { low_bits } else { self.out.binary(VPANDD, count, low_bits) };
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
                self.out.code.constant(((1.0 + 2f64.powi(-40)) / f64::from(word as i32)).to_bits());
                (VMULPD, [self.out.unary(VPBROADCASTQ_GENERAL, Value::Fixed(Location::from(General::Ax))); 2])
            }
            None => (VDIVPD, self.doubles(divisor, vector)),
        };
        let [low, high] = [0, 1].map(|half| {
            let quotients = self.out.binary(opcode, dividends[half], divisors[half]);
            self.out.unary(VCVTTPD2DQ, quotients)
        });
        let to = self.value(to, vector);
        self.out.binary_into(to, VINSERTI32X8.with(1), low, high);
    }

    fn doubles(&mut self, integers: Operand, vector: usize) -> [Value; 2] {
        let low = self.vector(integers, vector);
        let high = self.out.binary(VALIGND.with(8), low, low);
        [low, high].map(|half| self.out.unary(VCVTDQ2PD, half))
    }

    /// Combines a vector's lanes, and gives the result in each.
    pub(super) fn across(&mut self, opcode: Opcode, lanes: Value) -> Value {
        [8, 4, 2, 1].into_iter().fold(lanes, |lanes, by| {
            let turned = self.out.binary(VALIGND.with(by), lanes, lanes);
            self.out.binary(opcode, lanes, turned)
        })
    }
}

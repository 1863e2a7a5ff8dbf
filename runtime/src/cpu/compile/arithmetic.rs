//! Operations: on scalars where every operand is one, and otherwise on registers.

use lusine_compiler::flow::{Binary, Kind, Unary};
use lusine_compiler::program::NAN;

use super::Builder;
use super::draft::Term;
use crate::cpu::code::{Instruction, Operand, Register, Scalar};
use crate::cpu::vector::Action;

const SIGN: u32 = 1 << 31;

impl Builder<'_> {
    pub(super) fn scalar_result(&mut self, instruction: impl FnOnce(Scalar) -> Instruction) -> Operand {
        let to = self.new_scalar();
        self.emit_early(instruction(to));
        Operand::Scalar(to)
    }

    /// The value that `operand` has now.
    pub(super) fn copy(&mut self, operand: Operand) -> Operand {
        match operand {
            Operand::Scalar(from) => self.scalar_result(|to| Instruction::Copy { to, from }),
            Operand::Register(_) => Operand::Register(self.compute(Term::Copy(operand))),
        }
    }

    pub(super) fn in_register(&mut self, operand: Operand) -> Register {
        operand.register().unwrap_or_else(|| self.compute(Term::Copy(operand)))
    }

    /// Whether native code is being drafted, which does arithmetic on floats only in vectors.
    pub(super) fn is_native(&self) -> bool {
        self.machine_code.is_some() && self.frame.is_some()
    }

    pub(super) fn unary(&mut self, op: Unary, kind: Kind, value: Operand) -> Operand {
        let action = match (op, kind) {
            (Unary::Cast(_), _) => return value,
            _ if let (Operand::Scalar(operand), false) = (value, self.is_native()) => {
                return self.scalar_result(|to| Instruction::Unary { to, op, kind, operand });
            }
            (Unary::Negate, Kind::Float) => return self.with_constant(Binary::Xor, value, SIGN),
            (Unary::Negate, _) => return self.with_constant(Binary::Multiply, value, u32::MAX),
            (Unary::Not, Kind::Bool) => return self.with_constant(Binary::Xor, value, 1),
            (Unary::Not, _) => return self.with_constant(Binary::Xor, value, u32::MAX),
            (Unary::Abs, _) => return self.with_constant(Binary::And, value, !SIGN),
            (Unary::IsNan, _) => {
                let defined = self.binary(Binary::Equal, Kind::Float, value, value);
                return self.not(defined);
            }
            (Unary::Bits, _) => {
                let defined = self.binary(Binary::Equal, Kind::Float, value, value);
                let (zero, nan) = (self.constant(0), self.constant(NAN));
                let unsigned = self.binary(Binary::Add, Kind::Float, value, zero);
                return self.select(defined, unsigned, nan);
            }
            (Unary::FromBits, _) => {
                let exponent = self.with_constant(Binary::And, value, f32::INFINITY.to_bits());
                let (tiny, zero) = (self.with_constant(Binary::Equal, exponent, 0), self.constant(0));
                return self.select(tiny, zero, value);
            }
            (Unary::Floor, _) => Action::Floor,
            (Unary::Ceil, _) => Action::Ceil,
            (Unary::Trunc, _) => Action::Trunc,
            (Unary::Round, _) => Action::Round,
            (Unary::Sqrt, _) => Action::Sqrt,
            (Unary::ToFloat, _) => Action::ToFloat,
            (Unary::ToInteger, _) => Action::ToInteger,
        };
        Operand::Register(self.compute(Term::Unary(action, value)))
    }

    pub(super) fn binary(&mut self, op: Binary, kind: Kind, left: Operand, right: Operand) -> Operand {
        if let (Operand::Scalar(left), Operand::Scalar(right)) = (left, right)
            && !(self.is_native() && kind == Kind::Float)
        {
            return self.scalar_result(|to| Instruction::Binary { to, op, kind, left, right });
        }
        let action = match (op, kind) {
            (Binary::Add, Kind::Float) => Action::FloatAdd,
            (Binary::Subtract, Kind::Float) => Action::FloatSubtract,
            (Binary::Multiply, Kind::Float) if left == right => {
                return Operand::Register(self.compute(Term::Unary(Action::FloatSquare, left)));
            }
            (Binary::Multiply, Kind::Float) => Action::FloatMultiply,
            (Binary::Divide, Kind::Float) => Action::FloatDivide,
            (Binary::Min, Kind::Float) => Action::FloatMin,
            (Binary::Max, Kind::Float) => Action::FloatMax,
            (Binary::Less, Kind::Float) => Action::FloatLess,
            (Binary::LessEqual, Kind::Float) => Action::FloatLessEqual,
            (Binary::Equal, Kind::Float) => Action::FloatEqual,
            (Binary::Divide, _) if let Some(bits) = self.power_of_two(right) => {
                // A shift rounds down, so a negative dividend is first moved toward 0.
                let negative = self.with_constant(Binary::ShiftRight, left, 31);
                let moved = self.with_constant(Binary::And, negative, (1 << bits) - 1);
                let moved = self.integers(Binary::Add, left, moved);
                return self.with_constant(Binary::ShiftRight, moved, bits);
            }
            (Binary::Divide, _) => {
                let (dividend, to) = (self.in_register(left), self.new_register());
                self.emit(Instruction::Divide { to, dividend, divisor: right });
                return Operand::Register(to);
            }
            (Binary::Remainder, _) => {
                let quotient = self.integers(Binary::Divide, left, right);
                let multiple = self.integers(Binary::Multiply, quotient, right);
                return self.integers(Binary::Subtract, left, multiple);
            }
            (Binary::Add, _) => Action::Add,
            (Binary::Subtract, _) => Action::Subtract,
            (Binary::Multiply, _) => Action::Multiply,
            (Binary::Min, _) => Action::Min,
            (Binary::Max, _) => Action::Max,
            (Binary::ShiftLeft, _) => Action::ShiftLeft,
            (Binary::ShiftRight, _) => Action::ShiftRight,
            (Binary::ShiftRightLogical, _) => Action::ShiftRightLogical,
            (Binary::And, _) => Action::And,
            (Binary::Or, _) => Action::Or,
            (Binary::Xor, _) => Action::Xor,
            (Binary::Less, _) => Action::Less,
            (Binary::LessEqual, _) => Action::LessEqual,
            (Binary::Equal, _) => Action::Equal,
            (Binary::Below, _) => Action::Below,
        };
        Operand::Register(self.compute(Term::Binary(action, left, right)))
    }

    /// The exponent of a constant that is a positive power of two.
    fn power_of_two(&self, operand: Operand) -> Option<u32> {
        let Operand::Scalar(scalar) = operand else { return None };
        self.pool.known(scalar).filter(|word| word.is_power_of_two() && *word != SIGN).map(u32::ilog2)
    }

    pub(super) fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        if let [Operand::Scalar(condition), Operand::Scalar(then), Operand::Scalar(otherwise)] =
            [condition, then, otherwise]
        {
            return self.scalar_result(|to| Instruction::Select { to, condition, then, otherwise });
        }
        let condition = self.in_register(condition);
        Operand::Register(self.compute(Term::Select(condition, then, otherwise)))
    }

    /// An operation on integers or bools.
    pub(super) fn integers(&mut self, op: Binary, left: Operand, right: Operand) -> Operand {
        self.binary(op, Kind::Integer, left, right)
    }

    pub(super) fn with_constant(&mut self, op: Binary, left: Operand, word: u32) -> Operand {
        let right = self.constant(word);
        self.integers(op, left, right)
    }

    pub(super) fn not(&mut self, truth: Operand) -> Operand {
        self.unary(Unary::Not, Kind::Bool, truth)
    }
}

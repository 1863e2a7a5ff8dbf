//! Integers that are the same in every lane, such as a loop's counter. They stay in the machine's scalars.

use lusine_compiler::flow::Binary;

use super::encode::General::{Ax, Cx, Dx};
use super::encode::{Address, Condition, Immediate, Integer, Shift};
use super::{Translator, address};
use crate::cpu::code::{Instruction, Pointer, Scalar};

impl Translator<'_> {
    pub(super) fn scalar_instruction(&mut self, instruction: &Instruction) {
        let to = match *instruction {
            Instruction::Copy { to, from } => {
                self.out.code.integer(Integer::Load, Ax, address(from));
                to
            }
            Instruction::Binary { to, op, left, right, .. } => {
                self.scalar_binary(op, left, right);
                to
            }
            Instruction::Select { to, condition, then, otherwise } => {
                self.out.code.integer(Integer::Load, Ax, address(then));
                self.out.code.immediate(Immediate::Compare, address(condition), 0);
                self.out.code.integer(Integer::LoadIf(Condition::Equal), Ax, address(otherwise));
                to
            }
            Instruction::Load { to, column, position } => {
                let outside = self.out.code.label();
                self.out.code.integer(Integer::Load, Ax, address(position));
                self.skip_past(self.flow.columns[column].length, outside);
                self.load_pointer(Pointer::Column(column));
                self.out.code.integer(Integer::Load, Ax, Address { base: Cx, index: Some(Ax as u8), offset: 0 });
                self.out.code.place(outside);
                to
            }
            _ => unreachable!("a region holds no other instruction"),
        };
        self.out.code.integer(Integer::Store, Ax, address(to));
    }

    /// Leaves the result in `eax`.
    fn scalar_binary(&mut self, op: Binary, left: Scalar, right: Scalar) {
        let (code, left, right) = (&mut self.out.code, address(left), address(right));
        code.integer(Integer::LoadExtended, Ax, left);
        let mut compare = |condition| {
            code.integer(Integer::Compare, Ax, right);
            code.truth(condition);
        };
        match op {
            Binary::Less => compare(Condition::Less),
            Binary::LessEqual => compare(Condition::LessEqual),
            Binary::Equal => compare(Condition::Equal),
            Binary::Below => compare(Condition::Below),
            Binary::Add => code.integer(Integer::Add, Ax, right),
            Binary::Subtract => code.integer(Integer::Subtract, Ax, right),
            Binary::Multiply => code.integer(Integer::Multiply, Ax, right),
            Binary::And => code.integer(Integer::And, Ax, right),
            Binary::Or => code.integer(Integer::Or, Ax, right),
            Binary::Xor => code.integer(Integer::Xor, Ax, right),
            Binary::Min | Binary::Max => {
                let beaten = if op == Binary::Min { Condition::Greater } else { Condition::Less };
                code.integer(Integer::Compare, Ax, right);
                code.integer(Integer::LoadIf(beaten), Ax, right);
            }
            Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightLogical => {
                code.integer(Integer::Load, Cx, right);
                code.shift(match op {
                    Binary::ShiftLeft => Shift::Left,
                    Binary::ShiftRight => Shift::Right,
                    _ => Shift::RightLogical,
                });
            }
            // In 64 bits no quotient overflows, so only a divisor of 0 could trap.
            Binary::Divide | Binary::Remainder => {
                let done = code.label();
                code.integer(Integer::LoadExtended, Cx, right);
                code.immediate(Immediate::Compare, Cx, 0);
                code.jump_if(Condition::Equal, done);
                code.divide();
                if op == Binary::Remainder {
                    code.integer(Integer::Load, Ax, Dx);
                }
                code.place(done);
            }
        }
    }
}

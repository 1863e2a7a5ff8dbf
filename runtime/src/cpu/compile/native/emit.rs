//! Instructions on virtual registers. Code is emitted twice: to learn the values' lives, and then with their homes.

use super::allocate::{Class, Home, Liveness};
use super::encode::vectors::{VMOVD_STORE, VMOVUPS, VMOVUPS_STORE, VPBROADCASTD};
use super::encode::{Address, Assembler, General, Location, Logic, Opcode};

/// What points at the spill slots.
pub(super) const SLOTS: General = General::Bp;

/// The registers through which spilled values pass. Any instruction with a virtual register may overwrite them.
pub(super) const SPARE_OPERAND: u8 = 30;
pub(super) const SPARE_RESULT: u8 = 31;
pub(super) const SPARE_MASK: u8 = 7;
/// As [`SPARE_MASK`], but it cannot say which lanes an instruction writes.
const SECOND_SPARE_MASK: u8 = 0;

/// A vector, or a mask of its lanes.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Virtual(Class, u32),
    Fixed(Location),
}

#[derive(Default)]
pub(super) struct Emitter<'a> {
    pub code: Assembler,
    pub liveness: Liveness,
    /// Empty the first time.
    pub homes: &'a [Home],
}

impl Emitter<'_> {
    pub fn fresh(&mut self, class: Class) -> Value {
        Value::Virtual(class, self.liveness.add(class))
    }

    fn locate(&mut self, value: Value) -> Location {
        let number = match value {
            Value::Virtual(_, number) => number,
            Value::Fixed(location) => return location,
        };
        self.liveness.access(number, !self.code.cold);
        match self.homes.get(number as usize).copied().unwrap_or(Home::Register(1)) {
            Home::Register(register) => Location::Register(register),
            Home::Slot(slot) => Location::Memory(Address { base: SLOTS, index: None, offset: 64 * slot as i32 }),
        }
    }

    /// The register that holds a vector, which is `spare` if it has none.
    pub fn vector_register(&mut self, value: Value, spare: u8) -> u8 {
        match self.locate(value) {
            Location::Register(register) => return register,
            memory @ Location::Memory(_) => self.code.vector(VMOVUPS, spare, 0, memory),
            Location::Broadcast(word) => self.code.vector(VPBROADCASTD, spare, 0, word.into()),
        }
        spare
    }

    fn mask_in(&mut self, value: Value, spare: u8) -> u8 {
        match self.locate(value) {
            Location::Register(register) => return register,
            memory => self.code.mask(Logic::Move, spare, None, memory),
        }
        spare
    }

    /// `opcode`, for the lanes of `mask` alone. It must be the next instruction.
    pub fn under(&mut self, opcode: Opcode, mask: Value) -> Opcode {
        opcode.under(self.mask_in(mask, SPARE_MASK))
    }

    /// Has `instruction` write a register, and stores that if `to` lives in memory.
    fn write(&mut self, to: Value, class: Class, instruction: impl FnOnce(&mut Assembler, u8)) {
        match (self.locate(to), class) {
            (Location::Register(register), _) => instruction(&mut self.code, register),
            (memory, Class::Vector) => {
                instruction(&mut self.code, SPARE_RESULT);
                self.code.vector(VMOVUPS_STORE, SPARE_RESULT, 0, memory);
            }
            (memory, Class::Mask) => {
                instruction(&mut self.code, SPARE_MASK);
                self.code.mask(Logic::Store, SPARE_MASK, None, memory);
            }
        }
    }

    fn instruction(&mut self, opcode: Opcode, to: Value, class: Class, first: Option<Value>, last: Value) {
        let first = first.map_or(0, |first| self.vector_register(first, SPARE_OPERAND));
        let last = self.locate(last);
        self.write(to, class, |code, to| code.vector(opcode, to, first, last));
    }

    pub fn unary_into(&mut self, to: Value, opcode: Opcode, operand: Value) {
        self.instruction(opcode, to, Class::Vector, None, operand);
    }

    pub fn binary_into(&mut self, to: Value, opcode: Opcode, left: Value, right: Value) {
        self.instruction(opcode, to, Class::Vector, Some(left), right);
    }

    pub fn compare_into(&mut self, to: Value, opcode: Opcode, left: Value, right: Value) {
        self.instruction(opcode, to, Class::Mask, Some(left), right);
    }

    pub fn unary(&mut self, opcode: Opcode, operand: Value) -> Value {
        let to = self.fresh(Class::Vector);
        self.unary_into(to, opcode, operand);
        to
    }

    pub fn binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        let to = self.fresh(Class::Vector);
        self.binary_into(to, opcode, left, right);
        to
    }

    pub fn compare(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        let to = self.fresh(Class::Mask);
        self.compare_into(to, opcode, left, right);
        to
    }

    pub fn copy(&mut self, to: Value, from: Value) {
        match (self.locate(from), self.locate(to)) {
            (Location::Register(from), Location::Register(to)) if from == to => {}
            (Location::Register(from), to) => self.code.vector(VMOVUPS_STORE, from, 0, to),
            (Location::Broadcast(word), _) => self.unary_into(to, VPBROADCASTD, Value::Fixed(word.into())),
            (memory, _) => self.unary_into(to, VMOVUPS, Value::Fixed(memory)),
        }
    }

    pub fn store_first_lane(&mut self, to: Address, from: Value) {
        let from = self.vector_register(from, SPARE_OPERAND);
        self.code.vector(VMOVD_STORE, from, 0, to.into());
    }

    pub fn logic_into(&mut self, to: Value, logic: Logic, first: Option<Value>, last: Value) {
        let first = first.map(|first| self.mask_in(first, SECOND_SPARE_MASK));
        let last = Location::Register(self.mask_in(last, SPARE_MASK));
        self.write(to, Class::Mask, |code, to| code.mask(logic, to, first, last));
    }

    pub fn logic(&mut self, logic: Logic, left: Value, right: Value) -> Value {
        let to = self.fresh(Class::Mask);
        self.logic_into(to, logic, Some(left), right);
        to
    }

    /// Sets the flags from two masks.
    pub fn test(&mut self, logic: Logic, first: Value, second: Value) {
        let (first, second) = (self.mask_in(first, SECOND_SPARE_MASK), self.mask_in(second, SPARE_MASK));
        self.code.mask(logic, first, None, Location::Register(second));
    }
}

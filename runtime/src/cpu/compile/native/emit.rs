//! Instructions on virtual registers. Code is emitted twice: to learn the values' lives, and then with their homes.

use super::allocate::{File, Home, Liveness};
use super::encode::vectors::{VMOVD_STORE, VMOVUPS, VMOVUPS_STORE, VPBROADCASTD};
use super::encode::{Address, Assembler, General, Location, MaskOpcode, Opcode};
use crate::cpu::vector::Extension;

/// What points at the spill slots.
pub(super) const SLOTS: General = General::Bp;

// The registers through which spilled values pass. Any instruction may overwrite them.
pub(super) const SPARE_OPERAND: u8 = 1;
pub(super) const SPARE_RESULT: u8 = 2;
/// A mask register with AVX-512, and a vector with AVX2.
pub(super) const SPARE_MASK: u8 = 7;
/// A mask register that cannot say which lanes an instruction writes.
pub(super) const SECOND_SPARE_MASK: u8 = 0;

#[derive(Clone, Copy)]
pub(super) enum Value {
    Vector(u32),
    /// A bool for each lane: a bit with AVX-512, and a word of all ones or all zeros with AVX2.
    Mask(u32),
    Fixed(Location),
}

impl Value {
    pub fn register(number: u8) -> Value {
        Value::Fixed(Location::Register(number))
    }
}

pub(super) struct Emitter<'a> {
    pub code: Assembler,
    pub liveness: Liveness,
    /// Empty the first time.
    pub homes: &'a [Home],
    /// Vectors of all zeros and of all ones.
    pub zeros: Value,
    pub ones: Value,
}

impl Emitter<'_> {
    /// The vector and the mask registers that values may be given.
    pub fn free_registers(&self) -> [Vec<u8>; 2] {
        let free = |count: u8, spare: &[u8]| (0..count).filter(|number| !spare.contains(number)).collect();
        match self.code.extension {
            Extension::Avx512 => [free(32, &[SPARE_OPERAND, SPARE_RESULT]), free(8, &[SPARE_MASK, SECOND_SPARE_MASK])],
            Extension::Avx2 => [free(16, &[SPARE_OPERAND, SPARE_RESULT, SPARE_MASK]), vec![]],
        }
    }

    pub fn new_vector(&mut self) -> Value {
        Value::Vector(self.liveness.add(File::Vectors))
    }

    pub fn new_mask(&mut self) -> Value {
        Value::Mask(self.liveness.add(if self.code.extension == Extension::Avx512 {
            File::Masks
        } else {
            File::Vectors
        }))
    }

    pub fn locate(&mut self, value: Value) -> Location {
        let number = match value {
            Value::Vector(number) | Value::Mask(number) => number,
            Value::Fixed(location) => return location,
        };
        self.liveness.access(number, !self.code.cold);
        match self.homes.get(number as usize).copied().unwrap_or(Home::Register(3)) {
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

    /// The same for one of AVX-512's masks.
    pub fn mask_register(&mut self, value: Value, spare: u8) -> u8 {
        match self.locate(value) {
            Location::Register(register) => return register,
            memory => self.code.mask(MaskOpcode::Move, spare, None, memory),
        }
        spare
    }

    /// Has `instruction` write a register, and stores that if `to` lives in memory.
    pub fn write(&mut self, to: Value, file: File, instruction: impl FnOnce(&mut Assembler, u8)) {
        match (self.locate(to), file) {
            (Location::Register(register), _) => instruction(&mut self.code, register),
            (memory, File::Vectors) => {
                instruction(&mut self.code, SPARE_RESULT);
                self.code.vector(VMOVUPS_STORE, SPARE_RESULT, 0, memory);
            }
            (memory, File::Masks) => {
                instruction(&mut self.code, SPARE_MASK);
                self.code.mask(MaskOpcode::Store, SPARE_MASK, None, memory);
            }
        }
    }

    /// An instruction on vectors, whose result is in `file`.
    pub fn instruction(&mut self, opcode: Opcode, to: Value, file: File, first: Option<Value>, last: Value) {
        let first = first.map_or(0, |first| self.vector_register(first, SPARE_OPERAND));
        let last = match (self.locate(last), self.code.extension) {
            (Location::Broadcast(_), Extension::Avx2) => Location::Register(self.vector_register(last, SPARE_RESULT)),
            (location, _) => location,
        };
        self.write(to, file, |code, to| code.vector(opcode, to, first, last));
    }

    pub fn unary_into(&mut self, to: Value, opcode: Opcode, operand: Value) {
        self.instruction(opcode, to, File::Vectors, None, operand);
    }

    pub fn binary_into(&mut self, to: Value, opcode: Opcode, left: Value, right: Value) {
        self.instruction(opcode, to, File::Vectors, Some(left), right);
    }

    pub fn unary(&mut self, opcode: Opcode, operand: Value) -> Value {
        let to = self.new_vector();
        self.unary_into(to, opcode, operand);
        to
    }

    pub fn binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        let to = self.new_vector();
        self.binary_into(to, opcode, left, right);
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
}

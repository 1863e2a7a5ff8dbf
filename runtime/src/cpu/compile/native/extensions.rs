//! What AVX-512 and AVX2 do differently: everything with a mask, and whatever moves words between lanes.

use super::allocate::File;
use super::emit::{Emitter, SECOND_SPARE_MASK, SPARE_MASK, SPARE_OPERAND, SPARE_RESULT, Value};
use super::encode::vectors::*;
use super::encode::{Address, General, Location, MaskOpcode, Opcode};
use crate::cpu::vector::Extension::{Avx2, Avx512};

#[derive(Clone, Copy)]
pub(super) enum Comparison {
    /// With the instruction that makes it.
    Floats(Opcode),
    Equal,
    NotEqual,
    Less,
    LessEqual,
    /// Less, without a sign.
    Below,
    /// Whether the two have a bit in common.
    Overlap,
}

#[derive(Clone, Copy)]
pub(super) enum Logic {
    And,
    /// Of the opposite of the first operand.
    AndNot,
    Or,
    Xor,
}

impl Emitter<'_> {
    pub fn compare_into(&mut self, to: Value, comparison: Comparison, left: Value, right: Value) {
        if self.code.extension == Avx512 {
            let opcode = match comparison {
                Comparison::Floats(opcode) => opcode,
                Comparison::Equal => VPCMPD.with(0),
                Comparison::Less => VPCMPD.with(1),
                Comparison::LessEqual => VPCMPD.with(2),
                Comparison::NotEqual => VPCMPD.with(4),
                Comparison::Below => VPCMPUD.with(1),
                Comparison::Overlap => VPTESTMD,
            };
            return self.instruction(opcode, to, File::Masks, Some(left), right);
        }
        let (opcode, left, right) = match comparison {
            Comparison::Floats(opcode) => return self.binary_into(to, opcode, left, right),
            Comparison::Equal => return self.binary_into(to, VPCMPEQD, left, right),
            Comparison::Less => return self.binary_into(to, VPCMPGTD, right, left),
            // The rest are the opposites of these.
            Comparison::LessEqual => (VPCMPGTD, left, right),
            Comparison::NotEqual => (VPCMPEQD, left, right),
            Comparison::Below => (VPCMPEQD, self.binary(VPMINUD, left, right), right),
            Comparison::Overlap => (VPCMPEQD, self.binary(VPAND, left, right), self.zeros),
        };
        let opposite = self.binary(opcode, left, right);
        self.not_into(to, opposite);
    }

    pub fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        let to = self.new_mask();
        self.compare_into(to, comparison, left, right);
        to
    }

    /// Gives `word` twice over for each pair of doubles that a comparison holds for, and 0 for the others.
    pub fn compare_doubles(&mut self, to: Value, opcode: Opcode, [left, right]: [Value; 2], word: Value) {
        let holds = self.compare(Comparison::Floats(opcode), left, right);
        if self.code.extension == Avx2 {
            return self.binary_into(to, VPAND, holds, word);
        }
        let words = self.new_vector();
        self.copy(words, word);
        let blend = VPBLENDMQ.under(self.mask_register(holds, SPARE_MASK));
        self.binary_into(to, blend, self.zeros, words);
    }

    fn on_masks(&mut self, to: Value, opcode: MaskOpcode, first: Option<Value>, last: Value) {
        let first = first.map(|first| self.mask_register(first, SECOND_SPARE_MASK));
        let last = Location::Register(self.mask_register(last, SPARE_MASK));
        self.write(to, File::Masks, |code, to| code.mask(opcode, to, first, last));
    }

    pub fn copy_mask(&mut self, to: Value, from: Value) {
        match self.code.extension {
            Avx512 => self.on_masks(to, MaskOpcode::Move, None, from),
            Avx2 => self.copy(to, from),
        }
    }

    pub fn not_into(&mut self, to: Value, mask: Value) {
        match self.code.extension {
            Avx512 => self.on_masks(to, MaskOpcode::Not, None, mask),
            Avx2 => self.binary_into(to, VPXOR, mask, self.ones),
        }
    }

    pub fn logic_into(&mut self, to: Value, logic: Logic, left: Value, right: Value) {
        let (on_bits, on_words) = match logic {
            Logic::And => (MaskOpcode::And, VPAND),
            Logic::AndNot => (MaskOpcode::AndNot, VPANDN),
            Logic::Or => (MaskOpcode::Or, VPOR),
            Logic::Xor => (MaskOpcode::Xor, VPXOR),
        };
        match self.code.extension {
            Avx512 => self.on_masks(to, on_bits, Some(left), right),
            Avx2 => self.binary_into(to, on_words, left, right),
        }
    }

    pub fn logic(&mut self, logic: Logic, left: Value, right: Value) -> Value {
        let to = self.new_mask();
        self.logic_into(to, logic, left, right);
        to
    }

    /// Sets the condition `Equal` if two masks have no lane in common, and `Below` if the first has all the second's.
    pub fn test(&mut self, first: Value, second: Value) {
        if self.code.extension == Avx2 {
            let (first, second) = (self.vector_register(first, SPARE_OPERAND), self.locate(second));
            return self.code.vector(VTESTPS, first, 0, second);
        }
        let (first, second) = (self.mask_register(first, SECOND_SPARE_MASK), self.mask_register(second, SPARE_MASK));
        self.code.mask(MaskOpcode::Test, first, None, Location::Register(second));
    }

    /// Gives `eax` a bit for each lane of a mask.
    pub fn mask_bits(&mut self, mask: Value) {
        if self.code.extension == Avx2 {
            let mask = Location::Register(self.vector_register(mask, SPARE_MASK));
            return self.code.vector(VMOVMSKPS, General::Ax as u8, 0, mask);
        }
        let mask = Location::Register(self.mask_register(mask, SPARE_MASK));
        self.code.mask(MaskOpcode::ToGeneral, General::Ax as u8, None, mask);
    }

    pub fn blend(&mut self, to: Value, condition: Value, then: Value, otherwise: Value) {
        let opcode = match self.code.extension {
            Avx512 => VPBLENDMD.under(self.mask_register(condition, SPARE_MASK)),
            Avx2 => VBLENDVPS.with(self.vector_register(condition, SPARE_MASK) << 4),
        };
        self.binary_into(to, opcode, otherwise, then);
    }

    /// `value` in the lanes of `mask`, and 0 in the others.
    pub fn keep(&mut self, mask: Value, value: Value) -> Value {
        let kept = self.new_vector();
        match self.code.extension {
            Avx512 => self.blend(kept, mask, value, self.zeros),
            Avx2 => self.binary_into(kept, VPAND, mask, value),
        }
        kept
    }

    /// A vector whose lower half is the upper half of this one.
    pub fn upper_half(&mut self, value: Value) -> Value {
        self.binary(if self.code.extension == Avx512 { VALIGND.with(8) } else { VPERM2I128.with(1) }, value, value)
    }

    pub fn join_halves(&mut self, to: Value, low: Value, high: Value) {
        self.binary_into(to, if self.code.extension == Avx512 { VINSERTI32X8 } else { VINSERTI128 }.with(1), low, high);
    }

    /// Combines a vector's lanes, and gives the result in each.
    pub fn across(&mut self, opcode: Opcode, lanes: Value) -> Value {
        let upper = self.upper_half(lanes);
        let mut lanes = self.binary(opcode, lanes, upper);
        if self.code.extension == Avx512 {
            let turned = self.binary(VALIGND.with(4), lanes, lanes);
            lanes = self.binary(opcode, lanes, turned);
        }
        [0b0100_1110, 0b1011_0001].into_iter().fold(lanes, |lanes, order| {
            let swapped = self.unary(VPSHUFD.with(order), lanes);
            self.binary(opcode, lanes, swapped)
        })
    }

    /// The number of words that [`Self::permute`] picks from.
    pub fn permuted_words(&self) -> u32 {
        if self.code.extension == Avx512 { 32 } else { 8 }
    }

    /// Picks each lane's word from those at `words`, by the low bits of its position.
    pub fn permute(&mut self, to: Value, positions: Value, words: Address) {
        if self.code.extension == Avx2 {
            return self.binary_into(to, VPERMD, positions, Value::Fixed(words.into()));
        }
        let (picked, next) = (Value::register(SPARE_RESULT), Address { offset: words.offset + 64, ..words });
        self.copy(picked, Value::Fixed(words.into()));
        self.binary_into(picked, VPERMT2D, positions, Value::Fixed(next.into()));
        self.copy(to, picked);
    }

    /// Loads the lanes of `mask` from the column that `base` points at.
    pub fn gather(&mut self, to: Value, base: General, positions: Value, mask: Value) {
        let found = Value::register(SPARE_RESULT);
        // The instruction clears its mask, and waits for what its result held before.
        self.copy_mask(Value::register(SPARE_MASK), mask);
        self.binary_into(found, VPXOR, found, found);
        let from = Address { base, index: Some(self.vector_register(positions, SPARE_OPERAND)), offset: 0 }.into();
        match self.code.extension {
            Avx512 => self.code.vector(VPGATHERDD.under(SPARE_MASK), SPARE_RESULT, 0, from),
            Avx2 => self.code.vector(VPGATHERDD, SPARE_RESULT, SPARE_MASK, from),
        }
        self.copy(to, found);
    }
}

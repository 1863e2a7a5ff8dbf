//! The scalars that compiling adds after the slots.

use std::collections::HashMap;

use lusine_compiler::flow::{Flow, LedgerId};

use crate::cpu::code::Scalar;

pub(super) struct Pool {
    /// How each scalar starts.
    pub words: Vec<u32>,
    constants: HashMap<u32, Scalar>,
    temporaries: Vec<Scalar>,
    faults: HashMap<LedgerId, [Scalar; 2]>,
    ramps: HashMap<usize, Scalar>,
}

impl Pool {
    pub fn new(flow: &Flow) -> Pool {
        let (constants, temporaries, faults, ramps) = Default::default();
        Pool { words: flow.slots.values().map(|slot| slot.initial).collect(), constants, temporaries, faults, ramps }
    }

    pub fn variable(&mut self) -> Scalar {
        add(&mut self.words, [0])
    }

    pub fn constant(&mut self, word: u32) -> Scalar {
        *self.constants.entry(word).or_insert_with(|| add(&mut self.words, [word]))
    }

    /// The word of a constant.
    pub fn known(&self, scalar: Scalar) -> Option<u32> {
        Some(self.words[scalar.0 as usize]).filter(|word| self.constants.get(word) == Some(&scalar))
    }

    /// The first of so many consecutive constants that count from 0.
    pub fn ramp(&mut self, length: usize) -> Scalar {
        *self.ramps.entry(length).or_insert_with(|| add(&mut self.words, 0..length as u32))
    }

    /// One of the words that native functions share, since none calls another.
    pub fn temporary(&mut self, number: usize) -> Scalar {
        while self.temporaries.len() <= number {
            self.temporaries.push(add(&mut self.words, [0]));
        }
        self.temporaries[number]
    }

    /// Where native functions leave the site and the row of a ledger's fault.
    pub fn fault(&mut self, ledger: LedgerId) -> [Scalar; 2] {
        *self.faults.entry(ledger).or_insert_with(|| [(); 2].map(|()| add(&mut self.words, [0])))
    }
}

fn add(words: &mut Vec<u32>, more: impl IntoIterator<Item = u32>) -> Scalar {
    let first = Scalar(words.len() as u32);
    words.extend(more);
    first
}

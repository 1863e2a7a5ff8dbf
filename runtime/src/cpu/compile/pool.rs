//! The scalars that compiling adds after the slots.

use std::collections::HashMap;

use lusine_compiler::flow::{FaultRegisterId, Flow};

use crate::cpu::code::Scalar;

pub(super) struct Pool {
    /// How each scalar starts.
    pub words: Vec<u32>,
    constants: HashMap<u32, Scalar>,
    temporaries: Vec<Scalar>,
    faults: HashMap<FaultRegisterId, [Scalar; 2]>,
    lists: HashMap<Vec<u32>, Scalar>,
    room: Option<Scalar>,
}

impl Pool {
    pub fn new(flow: &Flow) -> Pool {
        let (constants, temporaries, faults, lists, room) = Default::default();
        Pool {
            words: flow.slots.values().map(|slot| slot.initial).collect(),
            constants,
            temporaries,
            faults,
            lists,
            room,
        }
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

    /// The first of consecutive constants.
    pub fn constants(&mut self, list: &[u32]) -> Scalar {
        *self.lists.entry(list.to_vec()).or_insert_with(|| add(&mut self.words, list.iter().copied()))
    }

    /// The first of 16 consecutive words that native functions share.
    pub fn room_for_a_vector(&mut self) -> Scalar {
        *self.room.get_or_insert_with(|| add(&mut self.words, [0; 16]))
    }

    /// One of the words that native functions share, since none calls another.
    pub fn temporary(&mut self, number: usize) -> Scalar {
        while self.temporaries.len() <= number {
            self.temporaries.push(add(&mut self.words, [0]));
        }
        self.temporaries[number]
    }

    /// Where native functions leave the site and the row of a fault register's fault.
    pub fn fault(&mut self, fault_register: FaultRegisterId) -> [Scalar; 2] {
        *self.faults.entry(fault_register).or_insert_with(|| [(); 2].map(|()| add(&mut self.words, [0])))
    }
}

fn add(words: &mut Vec<u32>, more: impl IntoIterator<Item = u32>) -> Scalar {
    let first = Scalar(words.len() as u32);
    words.extend(more);
    first
}

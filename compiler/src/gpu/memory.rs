//! Where slots and columns lie in buffers. A column is given its place when a shader first uses it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Array, Buffer, PlanError, SIGNAL_BUFFER, STATE_BUFFER};
use crate::flow::{ColumnId, FaultRegisterId, Flow};

/// Columns up to this long lie in the state buffer, unless they trade buffers.
const MOST_SMALL_WORDS: u32 = 4096;
/// The first words of the state buffer, up to this many, hold the slots and the shortest columns. A workgroup that
/// runs many pieces keeps them in its own memory.
const MOST_RESIDENT_WORDS: u32 = 1024;
const MOST_RESIDENT_LENGTH: u32 = 256;

/// Which long columns share buffers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Packing {
    None,
    /// All but those that trade buffers with a second column.
    Unswapped,
    /// All, so that second columns are copied back.
    All,
}

impl Packing {
    pub const ALL: [Packing; 3] = [Packing::None, Packing::Unswapped, Packing::All];

    /// Whether a column of `length` may trade buffers, after a piece that is `small` or not.
    pub fn allows_swaps(self, length: u32, small: bool) -> bool {
        match self {
            Packing::None if !small => length > MOST_RESIDENT_LENGTH,
            Packing::None | Packing::Unswapped => length > MOST_SMALL_WORDS,
            Packing::All => false,
        }
    }
}

/// Where a fault register's site is in the signal buffer. Its row and step follow, and then a word that claims it.
pub fn fault_register_position(fault_register: FaultRegisterId) -> u32 {
    super::SIGNAL_SITE as u32 + 4 * fault_register.0
}

pub struct Memory<'a> {
    flow: &'a Flow,
    pub buffers: Vec<Buffer>,
    /// The number of resident words.
    pub resident: u32,
    /// The word of the signal buffer that counts the workgroups of a pass with a tail.
    pub arrivals: u32,
    arrays: FxHashMap<ColumnId, Array>,
    /// The columns that lie in the signal buffer.
    published: BTreeSet<ColumnId>,
    packing: Packing,
    swapped: BTreeSet<ColumnId>,
    /// The buffers that long columns share.
    shared: Vec<u32>,
    /// And those that the columns of atomic words share.
    atomic: Vec<u32>,
    most_words: u32,
}

impl<'a> Memory<'a> {
    pub fn new(
        flow: &'a Flow,
        packing: Packing,
        [swapped, published]: [BTreeSet<ColumnId>; 2],
        binding_bytes: u64,
    ) -> Self {
        let buffer = |label: &str, words| Buffer { label: label.into(), words };
        let mut buffers = vec![buffer("the globals and small tables", flow.slots.len() as u32); 2];
        let arrivals = fault_register_position(FaultRegisterId(flow.fault_registers));
        buffers[SIGNAL_BUFFER as usize] = buffer("faults and partial folds", arrivals + 1);
        let most_words = (binding_bytes / 4).min(u32::MAX.into()) as u32;
        let arrays = FxHashMap::default();
        let mut memory = Memory {
            flow,
            buffers,
            resident: 0,
            arrivals,
            arrays,
            published,
            packing,
            swapped,
            shared: vec![],
            atomic: vec![],
            most_words,
        };
        let mut short: Vec<_> = flow.columns.iter().map(|(id, column)| (column.length, id)).collect();
        short.sort();
        for (length, column) in short.into_iter().take_while(|(length, _)| *length <= MOST_RESIDENT_LENGTH) {
            if memory.buffers[STATE_BUFFER as usize].words + length <= MOST_RESIDENT_WORDS {
                memory.array(column);
            }
        }
        memory.resident = memory.buffers[STATE_BUFFER as usize].words.min(MOST_RESIDENT_WORDS);
        memory
    }

    pub fn array(&mut self, column: ColumnId) -> Array {
        if let Some(array) = self.arrays.get(&column) {
            return *array;
        }
        let (length, buffer) = (self.flow.columns[column].length, self.buffer_for(column));
        let words = &mut self.buffers[buffer as usize].words;
        let array = Array { buffer, offset: std::mem::replace(words, *words + length) };
        self.arrays.insert(column, array);
        array
    }

    pub fn is_atomic(&self, buffer: u32) -> bool {
        buffer == SIGNAL_BUFFER || self.atomic.contains(&buffer)
    }

    fn buffer_for(&mut self, column: ColumnId) -> u32 {
        let length = self.flow.columns[column].length;
        let has_room = |buffer: &u32| self.buffers[*buffer as usize].words <= self.most_words.saturating_sub(length);
        if self.flow.atomic.contains(&column) {
            let with_room = self.atomic.iter().copied().find(has_room);
            return with_room.unwrap_or_else(|| {
                self.atomic.push(self.buffers.len() as u32);
                self.buffers.push(Buffer { label: "the totals of groups".into(), words: 0 });
                self.buffers.len() as u32 - 1
            });
        }
        if self.published.contains(&column) {
            return SIGNAL_BUFFER;
        }
        if length <= MOST_SMALL_WORDS && !self.swapped.contains(&column) && has_room(&STATE_BUFFER) {
            return STATE_BUFFER;
        }
        let shares = self.packing != Packing::None && !self.swapped.contains(&column);
        if let Some(buffer) = self.shared.iter().copied().find(has_room).filter(|_| shares) {
            return buffer;
        }
        let buffer = self.buffers.len() as u32;
        self.buffers.push(Buffer { label: self.owner(column), words: 0 });
        self.shared.extend(shares.then_some(buffer));
        buffer
    }

    fn owner(&self, column: ColumnId) -> String {
        let column = &self.flow.columns[column];
        column.table.map_or(column.label.clone(), |table| format!("table `{}`", self.flow.tables[table].name))
    }

    pub fn finish(self) -> Result<Vec<Buffer>, PlanError> {
        match self.buffers.iter().find(|buffer| buffer.words > self.most_words) {
            Some(Buffer { label, words }) => Err(PlanError::TooLong {
                what: format!("a column of {label}"),
                bytes: 4 * u64::from(*words),
                most: 4 * u64::from(self.most_words),
            }),
            None => Ok(self.buffers),
        }
    }
}

//! Fetches all short columns in one trip to the device, once the host shows that it wants more than one.

use std::collections::HashMap;
use std::ops::Range;

use lusine_compiler::gpu::Array;
use lusine_compiler::program::{Program, TableId};

use super::player::Player;
use crate::engine::DeviceResult;

/// Moving this many words takes about as long as a trip does.
const MOST_WORDS: u64 = 1 << 17;

#[derive(Default)]
pub(super) struct ShortColumns {
    /// How many columns have been read since the device last ran.
    reads: u32,
    words: HashMap<(TableId, u32), Vec<u32>>,
}

impl ShortColumns {
    /// The words of a column, if it is worth fetching them with the others.
    pub fn read(
        &mut self,
        player: &mut Player,
        program: &Program,
        column: (TableId, u32),
        rows: Range<u32>,
    ) -> DeviceResult<Option<Vec<u32>>> {
        self.reads = self.reads.saturating_add(1);
        if self.reads == 2 {
            self.fetch(player, program)?;
        }
        Ok(self.words.get(&column).map(|words| words[rows.start as usize..rows.end as usize].to_vec()))
    }

    pub fn write(&mut self, column: (TableId, u32), first: u32, words: &[u32]) {
        if let Some(held) = self.words.get_mut(&column) {
            held[first as usize..][..words.len()].copy_from_slice(words);
        }
    }

    fn fetch(&mut self, player: &mut Player, program: &Program) -> DeviceResult<()> {
        let (mut columns, mut sources, mut total) = (Vec::new(), Vec::<(Array, u32)>::new(), 0);
        for ((id, table), layout) in program.tables.iter().zip(&player.plan.layout.tables) {
            let words = u64::from(table.capacity) * layout.columns.len() as u64;
            let is_split = player.plan.part.as_ref().is_some_and(|part| part.schedule.slabs.contains_key(&id));
            if total + words <= MOST_WORDS && !is_split {
                total += words;
                columns.extend((0..layout.columns.len() as u32).map(|offset| (id, offset)));
                sources.extend(layout.columns.iter().map(|column| (column.array, table.capacity)));
            }
        }
        let mut words = player.read(&sources)?.into_iter();
        let lengths = sources.iter().map(|(_, length)| *length as usize);
        self.words = columns.into_iter().zip(lengths.map(|length| words.by_ref().take(length).collect())).collect();
        Ok(())
    }
}

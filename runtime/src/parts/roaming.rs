//! Runs segments that read computed cells, and widens halos until they hold those.

use std::collections::BTreeMap;
use std::sync::Arc;

use lusine_compiler::flow::{ColumnId, SlotId};
use lusine_compiler::program::TableId;
use lusine_compiler::split::Answers;

use super::depths::Depths;
use super::engine::open_part;
use super::{Part, Parts};
use crate::engine::{DeviceError, DeviceResult};
use crate::transfer::pieces;

/// Growing compiles every part again, so it takes long strides.
const GROWTH: u32 = 3;

impl Parts {
    pub(super) fn roam(&mut self, segment: usize, answers: &Answers) -> DeviceResult<()> {
        loop {
            self.segment(segment, 1)?;
            let is_answered = match answers {
                _ if !self.goes_on() => return Ok(()),
                Answers::Own { missed } => !self.any_part_has(*missed)?,
                Answers::Shared { rows, missed, columns } => self.pool(*rows, *missed, columns)?,
            };
            if is_answered || self.progress()?.fault.is_some() || !self.goes_on() {
                return Ok(());
            }
            self.grow(segment)?;
        }
    }

    fn any_part_has(&mut self, slot: SlotId) -> DeviceResult<bool> {
        let mut any = 0;
        for part in &mut self.parts {
            any |= part.slots()?[slot.0 as usize];
        }
        Ok(self.split.world.gather(vec![any], 1).concat().into_iter().any(|word| word != 0))
    }

    /// Gives every part each row's words from a part that had all its cells. Says whether every row had such a part.
    fn pool(&mut self, rows: SlotId, missed: ColumnId, columns: &[ColumnId]) -> DeviceResult<bool> {
        let rows = (self.slot(rows)? as i32).clamp(0, self.parts[0].length(missed) as i32) as usize;
        if rows == 0 || self.stopped {
            return Ok(true);
        }
        let pieces: Vec<_> = [missed].iter().chain(columns).map(|column| (*column, 0..rows as u32)).collect();
        // Each answer is a row's position followed by its words.
        let (mut own, mut is_answered) = (Vec::new(), vec![false; rows]);
        for part in &mut self.parts {
            let words = part.fetch(&pieces)?;
            for row in (0..rows).filter(|row| words[*row] == 0 && !std::mem::replace(&mut is_answered[*row], true)) {
                own.push(row as u32);
                own.extend(words[rows..].iter().skip(row).step_by(rows));
            }
        }
        let mut pooled = vec![0; rows * columns.len()];
        for answer in self.split.world.gather_any(own).concat().chunks(1 + columns.len()) {
            is_answered[answer[0] as usize] = true;
            pooled
                .iter_mut()
                .skip(answer[0] as usize)
                .step_by(rows)
                .zip(&answer[1..])
                .for_each(|(to, word)| *to = *word);
        }
        for part in &mut self.parts {
            columns.iter().zip(pooled.chunks(rows)).try_for_each(|(column, words)| part.put(*column, 0, words))?;
        }
        Ok(!is_answered.contains(&false))
    }

    /// Moves every part to an engine with wider halos, for the lattices in which a segment roams.
    fn grow(&mut self, segment: usize) -> DeviceResult<()> {
        let old = self.schedule.clone();
        let mut halos: BTreeMap<TableId, u32> = old.slabs.iter().map(|(table, slabs)| (*table, slabs.halo)).collect();
        let mut grown = String::new();
        for table in old.segments[segment].roams.iter().map(|column| old.columns[column]) {
            let halo = (GROWTH * old.slabs[&table].halo).min(old.slabs[&table].axis.size);
            grown = format!("`{}` is read so far off that a halo needs {halo} planes", self.program.tables[table].name);
            halos.insert(table, halo);
        }
        for local in 0..self.parts.len() {
            let new = open_part(&self.split, &self.program, &self.options, local, halos.clone());
            let mut new = new.map_err(|error| DeviceError(format!("{grown}, and then {error}")))?;
            self.carry(local, &mut *new)?;
            self.parts[local] = new;
        }
        (self.schedule, self.depths) = (Arc::new(self.parts[0].schedule().clone()), Depths::default());
        Ok(())
    }

    fn carry(&mut self, local: usize, new: &mut dyn Part) -> DeviceResult<()> {
        let (old, schedule, number) = (&mut self.parts[local], &self.schedule, self.split.first() + local as u32);
        new.set_slots(&old.slots()?[..schedule.lasting_slots as usize])?;
        for column in (0..schedule.lasting_columns).map(ColumnId) {
            let (mut rows, mut first) = (0..old.length(column).min(new.length(column)), 0);
            if let Some(table) = schedule.columns.get(&column).filter(|_| !rows.is_empty()) {
                (rows, first) = (
                    schedule.slabs[table].own_positions(number),
                    new.schedule().slabs[table].own_positions(number).start,
                );
            }
            for piece in pieces(rows.len() as u64, 1).map(|piece| piece.start as u32..piece.end as u32) {
                let words = old.fetch(&[(column, rows.start + piece.start..rows.start + piece.end)])?;
                new.put(column, first + piece.start, &words)?;
            }
        }
        // An engine may remember the counts and keys that it has been given.
        for (id, table) in self.program.tables.iter().filter(|(_, table)| table.lattice.is_none()) {
            let rows = old.row_count(id)?;
            new.set_row_count(id, rows)?;
            if let Some(key) = crate::json::key_field(&self.program, id) {
                new.write_column(id, key.offset, 0, &old.read_column(id, key.offset, 0..rows.min(table.capacity))?)?;
            }
        }
        Ok(())
    }
}

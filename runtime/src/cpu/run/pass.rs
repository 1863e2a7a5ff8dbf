//! Runs a pass, block by block.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::Runner;
use super::machine::{Machine, Stopped, World};
use super::registers::Frame;
use super::resize::Inserted;
use super::scatter::{self, Partition};
use super::tally::Tally;
use super::workers::split;
use crate::cpu::code::Pass;
use crate::cpu::grid::Cut;
use crate::cpu::memory::Words;
use crate::cpu::vector::CHUNK;

/// A heavy pass is cut into about this many blocks.
const SHARES: usize = 64;

/// What a task gives, besides its stores.
#[derive(Default)]
pub(super) struct TaskOutput {
    pub tallies: Vec<Tally>,
    pub erased: Vec<u32>,
    pub inserted: Vec<Inserted>,
    pub partitions: Vec<Partition>,
    pub time: Duration,
}

impl Runner {
    pub(super) fn pass(&mut self, pass: &Pass) -> Result<(), Stopped> {
        let [from, to] = [pass.from, pass.to].map(|bound| self.main.get(bound) as i32);
        let rows = if from < to { to.abs_diff(from) as usize } else { 0 };
        let share = if pass.row_code.heavy { (rows / SHARES + 1).next_multiple_of(CHUNK) } else { usize::MAX };
        let cut = Cut::new(rows, pass.grid.as_ref(), pass.row_code.block.min(share));
        let (blocks, pace) = (cut.blocks(), self.paces[pass.row_code.number].unwrap_or(pass.row_code.pace));
        let timed = blocks > 1 && self.workers.threads() > 1;
        let tasks = split(blocks, self.workers.tasks(blocks, pace * rows as f64));
        let partitions = self.partitions(&pass.row_code.channels, rows, tasks.len());
        let mut outputs =
            self.share(tasks.into_iter().zip(partitions).collect(), |machine, world, (blocks, partitions)| {
                let started = timed.then(Instant::now);
                let output = machine.run_blocks(pass, cut, blocks, partitions, world)?;
                Ok(TaskOutput { time: started.map_or(Duration::ZERO, |started| started.elapsed()), ..output })
            })?;
        if timed {
            let time: Duration = outputs.iter().map(|output| output.time).sum();
            self.paces[pass.row_code.number] = Some(time.as_nanos() as f64 / rows as f64);
        }
        self.conclude(pass, outputs.iter_mut().map(|output| std::mem::take(&mut output.tallies)));
        if !pass.row_code.channels.is_empty() {
            return self.finish_scatter(&pass.row_code.channels, outputs.into_iter().map(|it| it.partitions).collect());
        }
        for &column in &pass.swapped {
            let (old, new) = (self.memory.column(column), self.memory.spare(column));
            // Past a table's count its own columns hold nothing, but others may.
            if pass.table.is_none_or(|table| !self.flow.tables[table].columns.contains(&column)) {
                // SAFETY: the tasks are over, and the two buffers are apart.
                unsafe { new.write(rows..new.length).copy_from_slice(old.read(rows..old.length)) }
            }
            self.memory.swap(column);
        }
        if let (Some(table), Some(_)) = (pass.table, pass.row_code.erase) {
            self.erase(table, &outputs.iter().map(|output| &output.erased[..]).collect::<Vec<_>>().concat());
        }
        outputs.iter().flat_map(|output| &output.inserted).try_for_each(|inserted| self.append(inserted))
    }

    /// Gives a pass's folds their results, from the tallies of each task.
    pub(super) fn conclude(&mut self, pass: &Pass, mut tasks: impl Iterator<Item = Vec<Tally>>) {
        let Some(mut tallies) = tasks.next().filter(|tallies| !tallies.is_empty()) else { return };
        let vectors = self.main.vectors;
        vectors.flushing(|| {
            for next in tasks {
                tallies.iter_mut().zip(&next).for_each(|(tally, next)| tally.append(vectors, next));
            }
            for (reduction, tally) in pass.row_code.reductions.iter().zip(tallies) {
                for (result, word) in reduction.results.into_iter().zip(tally.finish(vectors, pass.grid.as_ref())) {
                    self.main.set(result, word);
                }
            }
        });
    }
}

impl Machine {
    fn run_blocks(
        &mut self,
        pass: &Pass,
        cut: Cut,
        blocks: Range<usize>,
        mut partitions: Vec<Partition>,
        world: World,
    ) -> Result<TaskOutput, Stopped> {
        let (row_code, from) = (&pass.row_code, self.get(pass.from));
        let mut output =
            TaskOutput { tallies: Tally::begin(self.vectors, &row_code.reductions), ..TaskOutput::default() };
        self.registers.lay_out(row_code.layout);
        self.inserted.clear();
        scatter::begin(&row_code.channels, &mut partitions);
        for (first, count) in blocks.map(|block| cut.block(block)) {
            self.frame = Frame::consecutive(from.wrapping_add(first as u32), count, pass.grid.as_ref());
            if let Some(order) = pass.through {
                let start = world.memory.column(order).at(&(first..first + count));
                self.frame.listed = Some(Words { start, length: count });
            }
            self.run_body(&row_code.body, world)?;
            self.tally(&row_code.reductions, &mut output.tallies);
            row_code
                .channels
                .iter()
                .zip(&mut partitions)
                .for_each(|(channel, partition)| self.hand_over(channel, partition));
            if let Some(erase) = row_code.erase {
                self.vectors.list_true(self.lanes(erase), self.frame.first, &mut output.erased);
            }
        }
        output.inserted = std::mem::take(&mut self.inserted);
        output.inserted.iter_mut().for_each(|inserted| inserted.tidy(world.flow));
        Ok(TaskOutput { partitions, ..output })
    }
}

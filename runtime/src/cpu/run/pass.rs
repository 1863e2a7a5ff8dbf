//! Runs a pass, block by block.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::Runner;
use super::crew::split;
use super::machine::{Machine, Stopped, World};
use super::registers::Frame;
use super::reshape::Inserted;
use super::scatter::{self, Hand};
use super::tally::Tally;
use crate::cpu::code::Pass;
use crate::cpu::grid::Cut;
use crate::cpu::memory::Words;
use crate::cpu::vector::CHUNK;

/// A heavy pass is cut into about this many blocks.
const SHARES: usize = 64;

/// What a task gives, besides its stores.
#[derive(Default)]
pub(super) struct Harvest {
    pub tallies: Vec<Tally>,
    pub erased: Vec<u32>,
    pub inserted: Vec<Inserted>,
    pub hands: Vec<Hand>,
    pub time: Duration,
}

impl Runner {
    pub(super) fn pass(&mut self, pass: &Pass) -> Result<(), Stopped> {
        let [from, to] = [pass.from, pass.to].map(|bound| self.main.get(bound) as i32);
        let rows = if from < to { to.abs_diff(from) as usize } else { 0 };
        let share = if pass.kernel.heavy { (rows / SHARES + 1).next_multiple_of(CHUNK) } else { usize::MAX };
        let cut = Cut::new(rows, pass.grid.as_ref(), pass.kernel.block.min(share));
        let (blocks, pace) = (cut.blocks(), self.paces[pass.kernel.number].unwrap_or(pass.kernel.pace));
        let timed = blocks > 1 && self.crew.threads() > 1;
        let tasks = split(blocks, self.crew.tasks(blocks, pace * rows as f64));
        let hands = self.hands(&pass.kernel.channels, rows, tasks.len());
        let mut harvests = self.share(tasks.into_iter().zip(hands).collect(), |machine, world, (blocks, hands)| {
            let started = timed.then(Instant::now);
            let harvest = machine.run_blocks(pass, cut, blocks, hands, world)?;
            Ok(Harvest { time: started.map_or(Duration::ZERO, |started| started.elapsed()), ..harvest })
        })?;
        if timed {
            let time: Duration = harvests.iter().map(|harvest| harvest.time).sum();
            self.paces[pass.kernel.number] = Some(time.as_nanos() as f64 / rows as f64);
        }
        self.conclude(pass, harvests.iter_mut().map(|harvest| std::mem::take(&mut harvest.tallies)));
        if !pass.kernel.channels.is_empty() {
            return self.finish_scatter(&pass.kernel.channels, harvests.into_iter().map(|it| it.hands).collect());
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
        if let (Some(table), Some(_)) = (pass.table, pass.kernel.erase) {
            self.erase(table, &harvests.iter().map(|harvest| &harvest.erased[..]).collect::<Vec<_>>().concat());
        }
        harvests.iter().flat_map(|harvest| &harvest.inserted).try_for_each(|inserted| self.append(inserted))
    }

    /// Gives a pass's folds their results, from the tallies of each task.
    pub(super) fn conclude(&mut self, pass: &Pass, mut tasks: impl Iterator<Item = Vec<Tally>>) {
        let Some(mut tallies) = tasks.next().filter(|tallies| !tallies.is_empty()) else { return };
        let vectors = self.main.vectors;
        vectors.flushing(|| {
            for next in tasks {
                tallies.iter_mut().zip(&next).for_each(|(tally, next)| tally.append(vectors, next));
            }
            for (reduction, tally) in pass.kernel.reductions.iter().zip(tallies) {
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
        mut hands: Vec<Hand>,
        world: World,
    ) -> Result<Harvest, Stopped> {
        let (kernel, from) = (&pass.kernel, self.get(pass.from));
        let mut harvest = Harvest { tallies: Tally::begin(self.vectors, &kernel.reductions), ..Harvest::default() };
        self.registers.lay_out(kernel.layout);
        self.inserted.clear();
        scatter::begin(&kernel.channels, &mut hands);
        for (first, count) in blocks.map(|block| cut.block(block)) {
            self.frame = Frame::consecutive(from.wrapping_add(first as u32), count, pass.grid.as_ref());
            if let Some(order) = pass.through {
                let start = world.memory.column(order).at(&(first..first + count));
                self.frame.listed = Some(Words { start, length: count });
            }
            self.run_body(&kernel.body, world)?;
            self.tally(&kernel.reductions, &mut harvest.tallies);
            kernel.channels.iter().zip(&mut hands).for_each(|(channel, hand)| self.hand_over(channel, hand));
            if let Some(erase) = kernel.erase {
                self.vectors.list_true(self.lanes(erase), self.frame.first, &mut harvest.erased);
            }
        }
        harvest.inserted = std::mem::take(&mut self.inserted);
        harvest.inserted.iter_mut().for_each(|inserted| inserted.tidy(world.flow));
        Ok(Harvest { hands, ..harvest })
    }
}

//! The parts of one process, and their state as a whole.
//!
//! Every process must make the same calls in the same order. Only the first gets what is read, and gives what is
//! written.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use lusine_compiler::fault::Fault;
use lusine_compiler::flow::Entry;
use lusine_compiler::program::{NONE, Program, TableId};
use lusine_compiler::split::{self, Schedule, Slabs};
use rayon::prelude::*;

use super::depths::Depths;
use super::{Part, Split};
use crate::engine::{DeviceError, DeviceResult, EngineOptions, Progress};

pub(super) struct Parts {
    pub split: Split,
    pub program: Arc<Program>,
    pub options: EngineOptions,
    pub parts: Vec<Box<dyn Part>>,
    pub schedule: Arc<Schedule>,
    pub depths: Depths,
    /// The macro step of the very first part, by which all of them time their exchanges.
    pub macro_step: u32,
    /// Whether the indexes are up to date.
    pub prepared: bool,
    /// Whether every process knows of a fault.
    pub stopped: bool,
    /// The segments run since the last look for a fault.
    pub unwatched: u32,
    /// Where halos from other processes arrive.
    pub inbox: Vec<u32>,
}

impl Parts {
    /// Fails in every process if it does in one, or if one could not come as far as this.
    pub fn open(
        ready: DeviceResult<(Split, Arc<Program>)>,
        options: &EngineOptions,
        world: &super::World,
    ) -> DeviceResult<Parts> {
        let (split, program, parts) = world.agree(ready.and_then(|(split, program)| {
            let part = |local| open_part(&split, &program, options, local, BTreeMap::new());
            let parts = (0..split.each as usize).into_par_iter().map(part).collect::<DeviceResult<Vec<_>>>()?;
            Ok((split, program, parts))
        }))?;
        let schedule = Arc::new(parts[0].schedule().clone());
        let all = world.gather(vec![fingerprint(&program, &schedule), parts[0].macro_step()], 2);
        if let Some(rank) = all.iter().position(|other| other[0] != all[0][0]) {
            return Err(DeviceError(format!(
                "process {rank} has compiled other code than the first; all need the same lusine, program and kind of device"
            )));
        }
        let (depths, macro_step) = (Depths::default(), all[0][1]);
        Ok(Parts {
            split,
            program,
            options: options.clone(),
            parts,
            schedule,
            depths,
            macro_step,
            prepared: false,
            stopped: false,
            unwatched: 0,
            inbox: Vec::new(),
        })
    }

    pub fn start(&mut self) -> DeviceResult<()> {
        self.prepared = false;
        self.routine(Entry::Start, 1)
    }

    pub fn step(&mut self, steps: u32) -> DeviceResult<()> {
        self.prepare()?;
        self.routine(Entry::Step, steps)
    }

    pub fn test(&mut self) -> DeviceResult<()> {
        self.prepare()?;
        self.prepared = false;
        self.routine(Entry::Test, 1)
    }

    fn prepare(&mut self) -> DeviceResult<()> {
        if std::mem::replace(&mut self.prepared, true) { Ok(()) } else { self.routine(Entry::Prepare, 1) }
    }

    /// With the earliest fault of any part.
    pub fn progress(&mut self) -> DeviceResult<Progress> {
        let mut all = self.parts.iter_mut().map(|part| part.progress()).collect::<DeviceResult<Vec<_>>>()?;
        let sites = &self.schedule.sites;
        let words = |fault: &Fault| {
            let site = sites.iter().position(|site| *site == fault.site).expect("all parts have the same sites");
            vec![fault.step as u32, fault.row.unwrap_or(NONE), site as u32]
        };
        let none = vec![NONE; 3];
        let own = all.iter().filter_map(|progress| progress.fault.as_ref().map(words)).min().unwrap_or(none.clone());
        let (first, mut progress) = (self.split.world.gather(own, 3).into_iter().min(), all.swap_remove(0));
        if let Some(&[step, row, site]) = first.filter(|first| *first != none).as_deref() {
            let (site, step) = (sites[site as usize].clone(), u64::from(step));
            progress.failed_checks.iter_mut().for_each(|failed| _ = failed.take_if(|failed| *failed >= step));
            (progress.steps, progress.fault) = (step, Some(Fault { site, step, row: (row != NONE).then_some(row) }));
        }
        (self.stopped, self.unwatched) = (progress.fault.is_some(), 0);
        Ok(progress)
    }

    /// Does the same to the state of every part.
    pub fn write_all(&mut self, mut write: impl FnMut(&mut dyn Part) -> DeviceResult<()>) -> DeviceResult<()> {
        self.prepared = false;
        self.parts.iter_mut().try_for_each(|part| write(&mut **part))
    }

    /// Reads rows of a split lattice from their owners.
    pub fn read_cells(&mut self, table: TableId, offset: u32, rows: Range<u64>) -> DeviceResult<Vec<u32>> {
        let (slabs, world) = (&self.schedule.slabs[&table], self.split.world);
        let mut read: Vec<(u32, Vec<u32>)> = Vec::new();
        for (part, piece) in pieces(slabs, rows) {
            let (first, process) = (slabs.position(part, piece.start), self.split.process(part));
            match self.split.local(part) {
                Some(local) => {
                    let words = self.parts[local].read_column(table, offset, first..first + length(&piece) as u32)?;
                    if world.is_leader() { read.push((process, words)) } else { world.trade(&[(0, &words)], &mut []) }
                }
                None if world.is_leader() => read.push((process, vec![0; length(&piece)])),
                None => {}
            }
        }
        let foreign = read.iter_mut().filter(|(process, _)| *process != 0);
        world.trade(&[], &mut Vec::from_iter(foreign.map(|(process, words)| (*process, &mut words[..]))));
        Ok(read.into_iter().map(|(_, words)| words).reduce(|all, more| [all, more].concat()).unwrap_or_default())
    }

    /// Writes rows of a split lattice to their owners.
    pub fn write_cells(&mut self, table: TableId, offset: u32, rows: Range<u64>, words: &[u32]) -> DeviceResult<()> {
        let (slabs, world) = (&self.schedule.slabs[&table], self.split.world);
        for (part, piece) in pieces(slabs, rows.clone()) {
            let given = || &words[(piece.start - rows.start) as usize..][..length(&piece)];
            let first = slabs.position(part, piece.start);
            match self.split.local(part) {
                Some(local) if world.is_leader() => self.parts[local].write_column(table, offset, first, given())?,
                Some(local) => {
                    let mut words = vec![0; length(&piece)];
                    world.trade(&[], &mut [(0, &mut words)]);
                    self.parts[local].write_column(table, offset, first, &words)?;
                }
                None if world.is_leader() => world.trade(&[(self.split.process(part), given())], &mut []),
                None => {}
            }
        }
        self.prepared = false;
        self.depths.spend(self.schedule.fields[table.0 as usize][offset as usize]);
        Ok(())
    }
}

pub(super) fn open_part(
    split: &Split,
    program: &Arc<Program>,
    options: &EngineOptions,
    local: usize,
    halos: BTreeMap<TableId, u32>,
) -> DeviceResult<Box<dyn Part>> {
    let part = Some(split::Part { halos, ..split.part(split.first() + local as u32) });
    split.devices[split.device(local)].part(program.clone(), &EngineOptions { part, ..options.clone() })
}

/// The parts that own some rows, in order, each with its share of them.
fn pieces(slabs: &Slabs, rows: Range<u64>) -> impl Iterator<Item = (u32, Range<u64>)> {
    let owner = |row: u64| slabs.owner((row / u64::from(slabs.plane)) as u32);
    let owners = if rows.is_empty() { 0..0 } else { owner(rows.start)..owner(rows.end - 1) + 1 };
    owners.map(move |part| (part, rows.start.max(slabs.own_rows(part).start)..rows.end.min(slabs.own_rows(part).end)))
}

fn length(piece: &Range<u64>) -> usize {
    (piece.end - piece.start) as usize
}

fn fingerprint(program: &Program, schedule: &Schedule) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    program.sources.files.iter().for_each(|file| hasher.update(file.text.as_bytes()));
    program.constants.values().for_each(|constant| hasher.update(bytemuck::cast_slice(&constant.words)));
    hasher.update(format!("{} {schedule:?}", env!("CARGO_PKG_VERSION")).as_bytes());
    hasher.finalize()
}

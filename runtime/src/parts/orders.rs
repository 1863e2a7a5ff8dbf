//! The first process's engine, which tells the other processes what it is asked, and their side of that.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use lusine_compiler::program::{GlobalId, GlobalWord, Program, TableId};
use serde::{Deserialize, Serialize};

use super::world::{text_words, words_text};
use super::{Parts, Split, World};
use crate::brake::Brake;
use crate::engine::{DeviceError, DeviceResult, Engine, EngineOptions, Progress};
use crate::{Backend, Device, Result};

#[derive(Serialize, Deserialize)]
enum Message {
    Open(u32, Opening),
    To(u32, Order),
    Close(u32),
    Dismiss,
}

/// What a process cannot tell from its own command line.
#[derive(Serialize, Deserialize)]
struct Opening {
    on_gpu: bool,
    each: u32,
    rimmed: u32,
    fast_math: bool,
    trap_nan: bool,
    step_overflows: bool,
    recorded: Vec<(u32, u32)>,
    disabled: Vec<String>,
}

/// A call that every process must make.
#[derive(Serialize, Deserialize)]
enum Order {
    Start,
    Step(u32),
    Test,
    Progress,
    Resume(u64, Vec<Option<u64>>),
    WriteGlobal { global: u32, offset: u32, words: Vec<u32> },
    SetRowCount { table: u32, rows: u32 },
    Read { table: u32, offset: u32, rows: Range<u64> },
    Write { table: u32, offset: u32, rows: Range<u64> },
}

#[derive(Default)]
struct Reply {
    words: Vec<u32>,
    progress: Progress,
}

fn tell(world: &World, message: &Message) {
    if world.is_shared() && world.is_leader() && world.is_in_step() {
        world.broadcast(text_words(&serde_json::to_string(message).expect("a message is plain data")));
    }
}

pub(super) fn dismiss(world: &World) {
    tell(world, &Message::Dismiss);
}

/// Holds this process's parts of whatever the first one runs, until that has ended. A program or a device that cannot
/// be had is the first one's to report.
pub fn follow(program: Result<crate::Program>, open: impl Fn(Backend) -> Result<Device>) -> Result<()> {
    let (world, mut engines) = (World::get(), BTreeMap::new());
    loop {
        let message = serde_json::from_str(&words_text(&world.broadcast(Vec::new())));
        match message.map_err(|_| DeviceError("the first process is another release of lusine".to_owned()))? {
            Message::Open(
                number,
                Opening { on_gpu, each, rimmed, fast_math, trap_nan, step_overflows, recorded, disabled },
            ) => {
                let recorded =
                    recorded.into_iter().map(|(global, offset)| GlobalWord { global: GlobalId(global), offset });
                let options = EngineOptions {
                    fast_math,
                    trap_nan,
                    step_overflows,
                    recorded: recorded.collect(),
                    disabled,
                    ..Default::default()
                };
                let ready = program.clone().and_then(|program| {
                    let device = open(if on_gpu { Backend::Gpu } else { Backend::Cpu })?;
                    Ok((
                        Split { each, rimmed, ..device.split_for(&program.checked).expect("processes split a run") },
                        program.checked,
                    ))
                });
                let opened = Parts::open(ready.map_err(|error| DeviceError(error.to_string())), &options, world);
                engines.extend(opened.ok().map(|parts| (number, parts)));
            }
            Message::To(number, order) => {
                let obeyed = engines.get_mut(&number).expect("the engine is open").obey(&order, &[]);
                obeyed.map_err(|error| DeviceError(format!("in process {}, {error}", world.rank)))?;
            }
            Message::Close(number) => _ = engines.remove(&number),
            Message::Dismiss => return Ok(()),
        }
    }
}

impl Parts {
    /// Only the first process has the `words` that are written, and gets those that are read.
    fn obey(&mut self, order: &Order, words: &[u32]) -> DeviceResult<Reply> {
        let mut reply = Reply::default();
        match *order {
            Order::Start => self.start()?,
            Order::Step(steps) => self.step(steps)?,
            Order::Test => self.test()?,
            Order::Progress => reply.progress = self.progress()?,
            Order::Resume(steps, ref failed_checks) => {
                // Parts may have stopped at different places.
                (self.stopped, self.depths) = (false, Default::default());
                self.write_all(|part| part.resume(steps, failed_checks))?;
            }
            Order::WriteGlobal { global, offset, ref words } => {
                self.write_all(|part| part.write_global(GlobalWord { global: GlobalId(global), offset }, words))?
            }
            Order::SetRowCount { table, rows } => self.write_all(|part| part.set_row_count(TableId(table), rows))?,
            Order::Read { table, offset, ref rows } => {
                reply.words = self.read_cells(TableId(table), offset, rows.clone())?
            }
            Order::Write { table, offset, ref rows } if self.schedule.slabs.contains_key(&TableId(table)) => {
                self.write_cells(TableId(table), offset, rows.clone(), words)?
            }
            Order::Write { table, offset, ref rows } => {
                let words = self.split.world.broadcast(words.to_vec());
                self.write_all(|part| part.write_column(TableId(table), offset, rows.start as u32, &words))?;
            }
        }
        Ok(reply)
    }
}

pub(super) struct Leader {
    number: u32,
    parts: Parts,
}

impl Leader {
    pub fn open(split: Split, program: Arc<Program>, options: &EngineOptions) -> DeviceResult<Leader> {
        static OPENED: AtomicU32 = AtomicU32::new(0);
        let (number, world, mut options) = (OPENED.fetch_add(1, Relaxed), split.world, options.clone());
        let EngineOptions { fast_math, trap_nan, step_overflows, disabled, .. } = options.clone();
        let recorded = options.recorded.iter().map(|word| (word.global.0, word.offset)).collect();
        let (on_gpu, Split { each, rimmed, .. }) = (split.devices[0].backend() == Backend::Gpu, split.clone());
        tell(
            world,
            &Message::Open(
                number,
                Opening { on_gpu, each, rimmed, fast_math, trap_nan, step_overflows, recorded, disabled },
            ),
        );
        if world.is_shared() {
            // One process cannot break off a step by itself.
            options.brake = Brake::default();
        }
        let mut leader = Leader { number, parts: Parts::open(Ok((split, program.clone())), &options, world)? };
        // A part starts with the first rows of the lattice, which is right only if all are alike.
        for (id, table) in
            program.tables.iter().filter(|(_, table)| table.lattice.is_some() && !table.written.is_empty())
        {
            for offset in 0..table.defaults.len() {
                let words: Vec<u32> =
                    table.written.iter().skip(offset).step_by(table.defaults.len()).copied().collect();
                leader.write_column(id, offset as u32, 0, &words)?;
            }
        }
        Ok(leader)
    }

    /// Whoever counts rows in one word would take a part of a vast lattice for the whole.
    fn require_numbered(&self, table: TableId) -> DeviceResult<()> {
        let table = &self.parts.program.tables[table];
        let refusal = || DeviceError(format!("`{}` has more than 2³¹ - 1 cells, too many to move at once", table.name));
        if table.is_vast() { Err(refusal()) } else { Ok(()) }
    }

    fn order(&mut self, order: Order, words: &[u32]) -> DeviceResult<Reply> {
        let (world, message) = (self.parts.split.world, Message::To(self.number, order));
        let Message::To(_, order) = &message else { unreachable!("it was just made") };
        if !world.is_in_step() {
            return Err(DeviceError("the first process has failed".to_owned()));
        }
        tell(world, &message);
        self.parts.obey(order, words).inspect_err(|_| world.fall_out_of_step())
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            tell(self.parts.split.world, &Message::Close(self.number));
        }
    }
}

impl Engine for Leader {
    fn start(&mut self) -> DeviceResult<()> {
        self.order(Order::Start, &[]).map(drop)
    }

    fn step(&mut self, steps: u32) -> DeviceResult<()> {
        self.order(Order::Step(steps), &[]).map(drop)
    }

    fn test(&mut self) -> DeviceResult<()> {
        self.order(Order::Test, &[]).map(drop)
    }

    fn progress(&mut self) -> DeviceResult<Progress> {
        Ok(self.order(Order::Progress, &[])?.progress)
    }

    fn resume(&mut self, steps: u64, failed_checks: &[Option<u64>]) -> DeviceResult<()> {
        self.order(Order::Resume(steps, failed_checks.to_vec()), &[]).map(drop)
    }

    fn read_global(&mut self, global: GlobalId) -> DeviceResult<Vec<u32>> {
        self.parts.parts[0].read_global(global)
    }

    fn write_global(&mut self, first: GlobalWord, words: &[u32]) -> DeviceResult<()> {
        self.order(Order::WriteGlobal { global: first.global.0, offset: first.offset, words: words.to_vec() }, &[])
            .map(drop)
    }

    fn row_count(&mut self, table: TableId) -> DeviceResult<u32> {
        self.parts.parts[0].row_count(table)
    }

    fn set_row_count(&mut self, table: TableId, rows: u32) -> DeviceResult<()> {
        self.order(Order::SetRowCount { table: table.0, rows }, &[]).map(drop)
    }

    fn read_column(&mut self, table: TableId, offset: u32, rows: Range<u32>) -> DeviceResult<Vec<u32>> {
        self.require_numbered(table)?;
        self.read_cells(table, offset, rows.start.into()..rows.end.into())
    }

    fn write_column(&mut self, table: TableId, offset: u32, first_row: u32, words: &[u32]) -> DeviceResult<()> {
        self.require_numbered(table)?;
        self.write_cells(table, offset, first_row.into(), words)
    }

    fn read_cells(&mut self, table: TableId, offset: u32, rows: Range<u64>) -> DeviceResult<Vec<u32>> {
        if !self.parts.schedule.slabs.contains_key(&table) {
            return self.parts.parts[0].read_cells(table, offset, rows);
        }
        Ok(self.order(Order::Read { table: table.0, offset, rows }, &[])?.words)
    }

    fn write_cells(&mut self, table: TableId, offset: u32, first_row: u64, words: &[u32]) -> DeviceResult<()> {
        let rows = first_row..first_row + words.len() as u64;
        self.order(Order::Write { table: table.0, offset, rows }, words).map(drop)
    }

    fn history(&mut self, steps: Range<u64>) -> DeviceResult<Vec<u32>> {
        self.parts.parts[0].history(steps)
    }
}

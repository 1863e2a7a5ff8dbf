//! The CPU back end: `Flow` run a block of rows at a time, in vector instructions and on many cores.
//!
//! [`compile`] turns the `Flow` into [`code`], which [`run`] carries out with the loops of [`vector`]. No result
//! depends on the number of threads or on the width of the vectors.

mod code;
mod compile;
mod estimate;
mod grid;
mod memory;
mod part;
mod run;
#[cfg(test)]
mod tests;
mod vector;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use lusine_compiler::fault::Fault;
use lusine_compiler::flow::{ColumnId, Flow, Location, SlotId};
use lusine_compiler::program::{GlobalId, GlobalWord, Initial, Program, TableId};
use lusine_compiler::{HISTORY, Settings};
use lusine_compiler::{Scatters, Tiles};

use self::code::Code;
pub(crate) use self::estimate::beats_opening_a_gpu;
use self::memory::Memory;
use self::run::{Executable, Runner};
use self::vector::Vectors;
use crate::cleaning::{Cleaning, cleaned};
use crate::engine::{DeviceError, DeviceResult, Engine, EngineOptions, Progress};
use crate::profile::Part;

/// Longer chains would save little more traffic, and their rings would outgrow the cache. A line is not tiled.
const TILES: Tiles = Tiles { halo: [0, 8, 4], exchanges: [0, 24, 8], slow_doubles: false };

pub(crate) struct CpuEngine {
    program: Arc<Program>,
    flow: Arc<Flow>,
    code: Code,
    runner: Runner,
    recorded: Vec<Cleaning>,
    /// Whether the indexes are up to date.
    prepared: bool,
}

/// How an engine uses the processor. None of it changes a result.
#[derive(Clone, Copy, Debug)]
struct Processor {
    vectors: Vectors,
    /// Whether to run row code as machine code, where the vectors and the system allow it.
    native: bool,
    threads: NonZeroUsize,
    /// The least work, in nanoseconds, that pays for handing it to another thread.
    least_task: f64,
}

/// The name of the vector instructions that run programs on this processor.
pub(crate) fn instructions() -> &'static str {
    Vectors::widest().name()
}

impl CpuEngine {
    pub fn new(program: Arc<Program>, options: &EngineOptions, threads: NonZeroUsize) -> DeviceResult<Self> {
        Self::on(
            Processor { vectors: Vectors::widest(), native: true, threads, least_task: 25_000.0 },
            program,
            options,
        )
    }

    fn on(processor: Processor, program: Arc<Program>, options: &EngineOptions) -> DeviceResult<Self> {
        let settings = Settings {
            tiles: Some(TILES),
            scatters: Scatters::All,
            longest_column: i32::MAX as u32,
            ..options.settings()
        };
        let flow =
            Arc::new(lusine_compiler::flow(&program, &settings).map_err(|error| DeviceError(error.to_string()))?);
        let mut code = compile::compile(&flow, processor.vectors.extension().filter(|_| processor.native));
        // Some systems forbid a program to run code that it has written.
        let executable = Executable::new(&code.machine_code).unwrap_or_else(|_| {
            code = compile::compile(&flow, None);
            Executable::default()
        });
        let mut memory = Memory::new(&flow, &code.doubled)?;
        for (table, declared) in flow.tables.values().zip(program.tables.values()) {
            for (offset, &column) in table.columns.iter().enumerate() {
                match table.holding(program.initial(declared, offset)) {
                    Initial::Rows(words) => memory.words(column)[..words.len()].copy_from_slice(&words),
                    Initial::Fill { word: 0, .. } => {}
                    Initial::Fill { word, rows } => memory.words(column)[..rows as usize].fill(word),
                }
            }
        }
        let runner = Runner::new(flow.clone(), &code, executable, memory, processor, options.brake.clone());
        let recorded = options.recorded.iter().map(|word| Cleaning::of_global(&program, *word)).collect();
        Ok(CpuEngine { program, flow, code, runner, recorded, prepared: false })
    }

    fn prepare(&mut self) {
        if !std::mem::replace(&mut self.prepared, true) {
            self.runner.run(&self.code.prepare, 1);
        }
    }

    fn note_write(&mut self, location: Location) {
        self.prepared &= !self.flow.prepared_from.contains(&location);
    }

    fn read_slot(&mut self, slot: SlotId) -> u32 {
        self.runner.scalars()[slot.0 as usize]
    }

    fn write_slot(&mut self, slot: SlotId, word: u32) {
        self.runner.scalars()[slot.0 as usize] = word;
        self.note_write(Location::Slot(slot));
    }

    fn column(&self, table: TableId, offset: u32) -> ColumnId {
        let table = &self.flow.tables[table];
        *table.columns.iter().chain(&table.watched).nth(offset as usize).expect("the caller keeps offsets in range")
    }
}

/// All ones stands for no row and no step.
fn unless_none(word: u32) -> Option<u32> {
    (word != u32::MAX).then_some(word)
}

impl Engine for CpuEngine {
    fn start(&mut self) -> DeviceResult<()> {
        self.runner.run(&self.code.start, 1);
        self.prepared = false;
        Ok(())
    }

    fn step(&mut self, mut steps: u32) -> DeviceResult<()> {
        if steps > 0 {
            self.prepare();
        }
        if let Some((length, macro_step)) = &self.code.macro_step {
            self.runner.run(macro_step, steps / length);
            steps %= length;
        }
        self.runner.run(&self.code.step, steps);
        Ok(())
    }

    fn test(&mut self) -> DeviceResult<()> {
        self.prepare();
        self.runner.run(&self.code.test, 1);
        self.prepared = false;
        Ok(())
    }

    fn progress(&mut self) -> DeviceResult<Progress> {
        let flow = self.flow.clone();
        Ok(Progress {
            steps: self.read_slot(flow.steps).into(),
            failed_checks: flow
                .failed_checks
                .iter()
                .map(|&slot| unless_none(self.read_slot(slot)).map(u64::from))
                .collect(),
            fault: self.runner.fault().map(|found| Fault {
                site: flow.sites[found.site as usize - 1].clone(),
                step: found.step.into(),
                row: unless_none(found.row),
            }),
        })
    }

    fn resume(&mut self, steps: u64, failed_checks: &[Option<u64>]) -> DeviceResult<()> {
        let flow = self.flow.clone();
        self.write_slot(flow.steps, steps as u32);
        for (&slot, step) in flow.failed_checks.iter().zip(failed_checks) {
            self.write_slot(slot, step.map_or(u32::MAX, |step| step as u32));
        }
        self.runner.clear_faults();
        self.prepared = false;
        Ok(())
    }

    fn set_steps(&mut self, steps: u64) -> DeviceResult<()> {
        self.write_slot(self.flow.steps, steps as u32);
        Ok(())
    }

    fn copy_column(&mut self, table: TableId, offset: u32, words: &mut Vec<u32>) -> DeviceResult<()> {
        let (rows, column) = (self.row_count(table)?, self.column(table, offset));
        self.runner.memory.words(column)[..rows as usize].clone_into(words);
        Ok(())
    }

    fn read_global(&mut self, global: GlobalId) -> DeviceResult<Vec<u32>> {
        let (first, global) = (self.flow.globals[global].0 as usize, &self.program.globals[global]);
        Ok(cleaned(&self.program, global.ty, &self.runner.scalars()[first..][..global.initial.len()]))
    }

    fn write_global(&mut self, first: GlobalWord, words: &[u32]) -> DeviceResult<()> {
        for (offset, &word) in (first.offset..).zip(words) {
            self.write_slot(self.flow.slot_of(GlobalWord { offset, ..first }), word);
        }
        Ok(())
    }

    fn row_count(&mut self, table: TableId) -> DeviceResult<u32> {
        Ok(self.read_slot(self.flow.tables[table].count))
    }

    fn set_row_count(&mut self, table: TableId, rows: u32) -> DeviceResult<()> {
        self.write_slot(self.flow.tables[table].count, rows);
        Ok(())
    }

    fn read_column(&mut self, table: TableId, offset: u32, rows: Range<u32>) -> DeviceResult<Vec<u32>> {
        let column = self.column(table, offset);
        let words = &self.runner.memory.words(column)[rows.start as usize..rows.end as usize];
        let cleaning = Cleaning::of_column(&self.program, table, offset);
        Ok(words.iter().map(|&word| cleaning.apply(word)).collect())
    }

    fn write_column(&mut self, table: TableId, offset: u32, first_row: u32, words: &[u32]) -> DeviceResult<()> {
        let column = self.column(table, offset);
        self.runner.memory.words(column)[first_row as usize..][..words.len()].copy_from_slice(words);
        self.note_write(Location::Column(column));
        Ok(())
    }

    fn profile(&mut self, mut steps: u32) -> DeviceResult<Vec<Part>> {
        // Whole macro steps are what a long run is made of.
        if let Some((length, _)) = self.code.macro_step.as_ref().filter(|(length, _)| *length <= steps) {
            steps -= steps % length;
        }
        self.prepare();
        self.runner.timings = Some(Default::default());
        self.step(steps)?;
        let average = |(part, (runs, time)): (usize, (u64, Duration))| {
            let (once, runs) = (&self.code.parts[part], runs as f64 / f64::from(steps));
            let seconds = time.as_secs_f64() / f64::from(steps);
            Part { statements: once.statements.clone(), seconds, dispatches: runs, bytes: once.bytes * runs }
        };
        Ok(self.runner.timings.take().into_iter().flatten().map(average).collect())
    }

    fn history(&mut self, steps: Range<u64>) -> DeviceResult<Vec<u32>> {
        let places =
            steps.flat_map(|step| self.flow.history.iter().map(move |&column| (column, step as u32 % HISTORY)));
        let word = |((column, position), cleaning): ((ColumnId, u32), &Cleaning)| {
            cleaning.apply(self.runner.memory.words(column)[position as usize])
        };
        Ok(places.zip(self.recorded.iter().cycle()).map(word).collect())
    }
}

//! Counts steps in 64 bits for the back ends that count them in one word, at no cost to a step.
//!
//! Such a back end's count is turned back to 0 whenever it reaches 2³¹, which begins an era. The code of the first era
//! reads `lusine.step` unchecked, so a program that reads it is compiled again for the later ones.

use std::ops::Range;
use std::sync::Arc;

use lusine_compiler::HISTORY;
use lusine_compiler::fault::{Cause, Fault, STEP_OVERFLOW, Site};
use lusine_compiler::program::{ExpressionKind, GlobalId, GlobalWord, Program, TableId};

use crate::engine::{DeviceResult, Engine, EngineOptions, Progress};
use crate::gpu::GpuEngine;
use crate::profile::Part;
use crate::transfer::column_pieces;

type Open = Box<dyn Fn(Arc<Program>, &EngineOptions) -> DeviceResult<Box<dyn Engine>> + Send>;

/// What a back end's own progress leaves out.
#[derive(Clone, Default)]
pub(crate) struct Era {
    first_step: u64,
    /// The checks that had failed when it began or was resumed, if any.
    failed_checks: Vec<Option<u64>>,
    broken_off: Option<Site>,
}

impl Era {
    pub fn in_full(&self, own: Progress) -> Progress {
        let earlier = self.failed_checks.iter().copied().chain(std::iter::repeat(None));
        let failure = |(own, earlier): (Option<u64>, Option<u64>)| earlier.or(own.map(|step| self.first_step + step));
        let fault = own.fault.or_else(|| Some(Fault { site: self.broken_off.clone()?, step: own.steps, row: None }));
        Progress {
            steps: self.first_step + own.steps,
            failed_checks: own.failed_checks.into_iter().zip(earlier).map(failure).collect(),
            fault: fault.map(|fault| Fault { step: self.first_step + fault.step, ..fault }),
        }
    }
}

pub(crate) struct LongRun {
    engine: Box<dyn Engine>,
    open: Open,
    program: Arc<Program>,
    options: EngineOptions,
    era: Era,
    /// The steps of this era that the engine has been given.
    given: u64,
    /// The history of the first era's last steps, if their engine has been replaced.
    early_history: Vec<u32>,
}

impl LongRun {
    pub fn new(program: Arc<Program>, options: &EngineOptions, open: Open) -> DeviceResult<LongRun> {
        let (engine, options) = (open(program.clone(), options)?, options.clone());
        Ok(LongRun { engine, open, program, options, era: Era::default(), given: 0, early_history: Vec::new() })
    }

    /// How many of `steps` fit in the present era, which is a new one if the last was over. None do after a fault.
    fn room_for(&mut self, steps: u32) -> DeviceResult<u32> {
        if self.given == STEP_OVERFLOW {
            let progress = self.progress()?;
            if progress.fault.is_some() {
                return Ok(0);
            }
            let (overflowed, history) =
                (self.options.step_overflows, self.history(STEP_OVERFLOW - u64::from(HISTORY)..STEP_OVERFLOW)?);
            self.resume(progress.steps, &progress.failed_checks)?;
            if self.options.step_overflows != overflowed {
                self.early_history = history;
            }
        }
        Ok(if self.era.broken_off.is_some() { 0 } else { steps.min((STEP_OVERFLOW - self.given) as u32) })
    }

    /// Moves the state to an engine for the first era, or for the later ones.
    fn replace_engine(&mut self, step_overflows: bool) -> DeviceResult<()> {
        let options = EngineOptions { step_overflows, ..self.options.clone() };
        let (old, mut new) = (&mut self.engine, (self.open)(self.program.clone(), &options)?);
        for global in self.program.globals.handles() {
            new.write_global(GlobalWord { global, offset: 0 }, &old.read_global(global)?)?;
        }
        for (id, table) in self.program.tables.iter() {
            let rows = old.row_count(id)?.min(table.capacity);
            new.set_row_count(id, rows)?;
            for (offset, piece) in column_pieces(table, rows) {
                new.write_cells(id, offset, piece.start, &old.read_cells(id, offset, piece)?)?;
            }
        }
        (self.engine, self.options) = (new, options);
        Ok(())
    }

    fn run(&mut self, code: impl FnOnce(&mut dyn Engine) -> DeviceResult<()>) -> DeviceResult<()> {
        code(&mut *self.engine)?;
        if let Some(main) = self.program.main.filter(|_| self.options.brake.broke_off()) {
            self.era.broken_off = Some(Site { cause: Cause::BrokenOff, span: self.program.functions[main].span });
        }
        Ok(())
    }
}

impl Engine for LongRun {
    fn start(&mut self) -> DeviceResult<()> {
        self.run(|engine| engine.start())
    }

    fn step(&mut self, mut steps: u32) -> DeviceResult<()> {
        while steps > 0
            && let taken @ 1.. = self.room_for(steps)?
        {
            self.run(|engine| engine.step(taken))?;
            (self.given, steps) = (self.given + u64::from(taken), steps - taken);
        }
        Ok(())
    }

    fn test(&mut self) -> DeviceResult<()> {
        self.run(|engine| engine.test())
    }

    fn watch(&mut self) -> DeviceResult<()> {
        self.run(|engine| engine.watch())
    }

    fn progress(&mut self) -> DeviceResult<Progress> {
        Ok(self.era.in_full(self.engine.progress()?))
    }

    fn resume(&mut self, steps: u64, failed_checks: &[Option<u64>]) -> DeviceResult<()> {
        let reads_step = || self.program.expressions.values().any(|value| matches!(value.kind, ExpressionKind::Step));
        let step_overflows = steps >= STEP_OVERFLOW && reads_step();
        if step_overflows != self.options.step_overflows {
            self.replace_engine(step_overflows)?;
        }
        self.given = steps % STEP_OVERFLOW;
        self.era = Era { first_step: steps - self.given, failed_checks: failed_checks.to_vec(), broken_off: None };
        self.early_history.clear();
        self.engine.resume(self.given, &vec![None; failed_checks.len()])
    }

    /// The count stays in its era.
    fn set_steps(&mut self, steps: u64) -> DeviceResult<()> {
        self.given = steps - self.era.first_step;
        self.engine.set_steps(self.given)
    }

    fn copy_column(&mut self, table: TableId, offset: u32, words: &mut Vec<u32>) -> DeviceResult<()> {
        self.engine.copy_column(table, offset, words)
    }

    fn read_global(&mut self, global: GlobalId) -> DeviceResult<Vec<u32>> {
        self.engine.read_global(global)
    }

    fn write_global(&mut self, first: GlobalWord, words: &[u32]) -> DeviceResult<()> {
        self.engine.write_global(first, words)
    }

    fn row_count(&mut self, table: TableId) -> DeviceResult<u32> {
        self.engine.row_count(table)
    }

    fn set_row_count(&mut self, table: TableId, rows: u32) -> DeviceResult<()> {
        self.engine.set_row_count(table, rows)
    }

    fn read_column(&mut self, table: TableId, offset: u32, rows: Range<u32>) -> DeviceResult<Vec<u32>> {
        self.engine.read_column(table, offset, rows)
    }

    fn write_column(&mut self, table: TableId, offset: u32, first_row: u32, words: &[u32]) -> DeviceResult<()> {
        self.engine.write_column(table, offset, first_row, words)
    }

    fn read_cells(&mut self, table: TableId, offset: u32, rows: Range<u64>) -> DeviceResult<Vec<u32>> {
        self.engine.read_cells(table, offset, rows)
    }

    fn write_cells(&mut self, table: TableId, offset: u32, first_row: u64, words: &[u32]) -> DeviceResult<()> {
        self.engine.write_cells(table, offset, first_row, words)
    }

    /// An era is a whole number of turns of the engine's rings, so their places hold from one to the next.
    fn history(&mut self, steps: Range<u64>) -> DeviceResult<Vec<u32>> {
        let (mut words, width) = (self.engine.history(steps.clone())?, self.options.recorded.len());
        if !self.early_history.is_empty() {
            for (step, row) in (steps.start..STEP_OVERFLOW).zip(words.chunks_mut(width)) {
                row.copy_from_slice(&self.early_history[(step % u64::from(HISTORY)) as usize * width..][..width]);
            }
        }
        Ok(words)
    }

    fn profile(&mut self, steps: u32) -> DeviceResult<Vec<Part>> {
        let steps = self.room_for(steps)?;
        let parts = self.engine.profile(steps)?;
        self.given = self.engine.progress()?.steps;
        Ok(parts)
    }

    fn as_gpu(&mut self) -> Option<&mut GpuEngine> {
        self.engine.as_gpu()
    }

    fn era(&self) -> Era {
        self.era.clone()
    }
}

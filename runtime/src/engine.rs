//! What every back end offers: a program's state as words, and ways to run its code.

use std::ops::Range;

use lusine_compiler::Settings;
use lusine_compiler::fault::Fault;
use lusine_compiler::program::{GlobalId, GlobalWord, TableId};

use crate::brake::Brake;
use crate::gpu::GpuEngine;
use crate::long_run::Era;

/// How a back end runs a program.
#[derive(Clone, Debug, Default)]
pub(crate) struct EngineOptions {
    pub fast_math: bool,
    pub trap_nan: bool,
    /// The words to keep at the end of every step, for [`Engine::history`].
    pub recorded: Vec<GlobalWord>,
    /// The position of the test that [`Engine::test`] runs.
    pub test: Option<usize>,
    /// Whether the program's watches of columns are wanted.
    pub watch: bool,
    /// The optimisations that are switched off, by name.
    pub disabled: Vec<String>,
    pub validate: bool,
    pub step_overflows: bool,
    pub brake: Brake,
    pub part: Option<lusine_compiler::split::Part>,
}

impl EngineOptions {
    pub fn settings(&self) -> Settings {
        let Self { trap_nan, recorded, test, watch, disabled, validate, step_overflows, part, .. } = self.clone();
        Settings { trap_nan, recorded, test, watch, disabled, validate, step_overflows, part, ..Settings::default() }
    }
}

/// How far a run has come.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    /// The number of steps completed.
    pub steps: u64,
    /// For each of the program's checks, the step at which it first failed.
    pub failed_checks: Vec<Option<u64>>,
    pub fault: Option<Fault>,
}

/// The device failed, is missing, or cannot hold the program. The text names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct DeviceError(pub String);

pub(crate) type DeviceResult<T> = Result<T, DeviceError>;

/// A back end, which starts with the program's initial state.
///
/// Code may still be running when `start`, `step` and `test` return; reads and writes take their turn after it. After
/// a fault only `progress` means anything. Floats are clean both ways: no subnormals, no -0 and one `nan`. The caller
/// keeps positions in range, keys unique and relations valid. The CPU and the GPU count only to 2³¹ steps, and do not
/// say that the brake stopped them, so they are reached through a [`LongRun`](crate::long_run::LongRun).
pub(crate) trait Engine: Send {
    fn start(&mut self) -> DeviceResult<()>;
    fn step(&mut self, steps: u32) -> DeviceResult<()>;
    fn test(&mut self) -> DeviceResult<()>;
    /// Works out the expressions that widgets show, which take the place of a test in an engine that has none.
    fn watch(&mut self) -> DeviceResult<()> {
        self.test()
    }
    /// Waits for all code to end.
    fn progress(&mut self) -> DeviceResult<Progress>;
    /// Sets the step count and the failed checks, and clears any fault.
    fn resume(&mut self, steps: u64, failed_checks: &[Option<u64>]) -> DeviceResult<()>;

    fn read_global(&mut self, global: GlobalId) -> DeviceResult<Vec<u32>>;
    fn write_global(&mut self, first: GlobalWord, words: &[u32]) -> DeviceResult<()>;
    fn row_count(&mut self, table: TableId) -> DeviceResult<u32>;
    /// Rows that this adds hold anything until they are written.
    fn set_row_count(&mut self, table: TableId, rows: u32) -> DeviceResult<()>;
    /// Reads the word at `offset` in each of `rows`. The watches follow a row's own words.
    fn read_column(&mut self, table: TableId, offset: u32, rows: Range<u32>) -> DeviceResult<Vec<u32>>;
    fn write_column(&mut self, table: TableId, offset: u32, first_row: u32, words: &[u32]) -> DeviceResult<()>;
    /// The same as `read_column`, and for a vast lattice the only way.
    fn read_cells(&mut self, table: TableId, offset: u32, rows: Range<u64>) -> DeviceResult<Vec<u32>> {
        self.read_column(table, offset, rows.start as u32..rows.end as u32)
    }
    fn write_cells(&mut self, table: TableId, offset: u32, first_row: u64, words: &[u32]) -> DeviceResult<()> {
        self.write_column(table, offset, first_row as u32, words)
    }
    /// The recorded words as each of `steps` left them, step after step. Only the last
    /// [`HISTORY`](lusine_compiler::HISTORY) steps are kept.
    fn history(&mut self, steps: Range<u64>) -> DeviceResult<Vec<u32>>;

    /// Sets the step count, and nothing else.
    fn set_steps(&mut self, steps: u64) -> DeviceResult<()> {
        let failed_checks = self.progress()?.failed_checks;
        self.resume(steps, &failed_checks)
    }

    /// Copies the word at `offset` in every row, only for `write_column` to take back, so floats need not be clean.
    fn copy_column(&mut self, table: TableId, offset: u32, words: &mut Vec<u32>) -> DeviceResult<()> {
        let rows = self.row_count(table)?;
        self.read_column(table, offset, 0..rows).map(|read| *words = read)
    }

    /// Runs at most `steps` more steps, timing their parts, which are given in the order that they run.
    fn profile(&mut self, _steps: u32) -> DeviceResult<Vec<crate::profile::Part>> {
        Ok(Vec::new())
    }

    fn as_gpu(&mut self) -> Option<&mut GpuEngine> {
        None
    }

    /// What the progress of [`as_gpu`](Self::as_gpu) leaves out.
    fn era(&self) -> Era {
        Era::default()
    }
}

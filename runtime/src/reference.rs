//! The reference interpreter as a back end.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use lusine_compiler::fault::Fault;
use lusine_compiler::interpret::{self, Interpreter, State, Stop};
use lusine_compiler::program::{FunctionId, GlobalId, GlobalWord, NAN, Program, TableId};

use crate::engine::{DeviceError, DeviceResult, Engine, EngineOptions, Progress};

pub(crate) struct ReferenceEngine {
    program: Arc<Program>,
    interpreter: Interpreter,
    test: Option<FunctionId>,
    fault: Option<Fault>,
    /// If watches of columns are wanted, an array for each word of those of each table.
    watched: HashMap<TableId, Vec<Vec<u32>>>,
}

impl ReferenceEngine {
    pub fn new(program: Arc<Program>, options: &EngineOptions) -> DeviceResult<Self> {
        check_memory(&program)?;
        let test = options.test.map(|test| program.tests[test].function);
        let (trap_nan, recorded) = (options.trap_nan, options.recorded.clone());
        let watched = program.tables.handles().filter(|_| options.watch).map(|table| (table, Vec::new())).collect();
        let host: Arc<dyn interpret::Host> = Arc::new(options.brake.clone());
        let (options, state) = (
            interpret::Options { trap_nan, recorded, host: Some(host), ..Default::default() },
            State::initial(&program),
        );
        Ok(Self { interpreter: Interpreter::new(program.clone(), options, state), program, test, fault: None, watched })
    }

    fn run(&mut self, code: impl FnOnce(&mut Interpreter) -> Result<(), Stop>) -> DeviceResult<()> {
        if self.fault.is_none() {
            match code(&mut self.interpreter) {
                Ok(()) => {}
                Err(Stop::Fault(fault)) => self.fault = Some(fault),
                Err(Stop::Exhausted(_)) => unreachable!("this back end sets no limit on work"),
            }
        }
        Ok(())
    }
}

/// Asks the system for room for all the rows that the program starts with, and names the largest table if it refuses.
fn check_memory(program: &Program) -> DeviceResult<()> {
    if let Some(table) = program.vast_lattice() {
        return Err(DeviceError(format!("`{}` passes the reference interpreter's limit of 2³¹ - 1 cells", table.name)));
    }
    let sizes =
        || program.tables.values().map(|table| (4 * u64::from(table.rows) * table.defaults.len() as u64, table));
    let total = usize::try_from(sizes().map(|(bytes, _)| bytes).sum::<u64>()).unwrap_or(usize::MAX);
    let mut room = Vec::<u8>::new();
    let granted = room.try_reserve_exact(total).is_ok();
    std::hint::black_box(room);
    match sizes().max_by_key(|(bytes, _)| *bytes) {
        Some((bytes, table)) if !granted => {
            Err(DeviceError(format!("there is not enough memory for `{}`, which needs {bytes} bytes", table.name)))
        }
        _ => Ok(()),
    }
}

impl Engine for ReferenceEngine {
    fn start(&mut self) -> DeviceResult<()> {
        self.run(Interpreter::start)
    }

    fn step(&mut self, steps: u32) -> DeviceResult<()> {
        self.run(|interpreter| (0..steps).try_for_each(|_| interpreter.step()))
    }

    fn test(&mut self) -> DeviceResult<()> {
        let test = self.test;
        self.run(|interpreter| test.map_or(Ok(()), |test| interpreter.run(test)))
    }

    fn watch(&mut self) -> DeviceResult<()> {
        if self.fault.is_none() {
            self.interpreter.watch_globals();
            self.watched.iter_mut().for_each(|(table, columns)| *columns = self.interpreter.watch_columns(*table));
        }
        Ok(())
    }

    fn progress(&mut self) -> DeviceResult<Progress> {
        let state = self.interpreter.state();
        Ok(Progress { steps: state.steps, failed_checks: state.failed_checks.clone(), fault: self.fault.clone() })
    }

    fn resume(&mut self, steps: u64, failed_checks: &[Option<u64>]) -> DeviceResult<()> {
        let state = self.interpreter.state_mut();
        (state.steps, state.failed_checks, self.fault) = (steps, failed_checks.to_vec(), None);
        state.history.clear();
        Ok(())
    }

    fn read_global(&mut self, global: GlobalId) -> DeviceResult<Vec<u32>> {
        Ok(self.interpreter.state().globals[global].clone())
    }

    fn write_global(&mut self, first: GlobalWord, words: &[u32]) -> DeviceResult<()> {
        let global = &mut self.interpreter.state_mut().globals[first.global];
        global[first.offset as usize..][..words.len()].copy_from_slice(words);
        Ok(())
    }

    fn row_count(&mut self, table: TableId) -> DeviceResult<u32> {
        Ok(self.interpreter.state().row_count(table))
    }

    fn set_row_count(&mut self, table: TableId, rows: u32) -> DeviceResult<()> {
        self.interpreter.state_mut().set_row_count(table, rows);
        Ok(())
    }

    fn read_column(&mut self, table: TableId, offset: u32, rows: Range<u32>) -> DeviceResult<Vec<u32>> {
        let (state, rows) = (self.interpreter.state(), rows.start as usize..rows.end as usize);
        let Some(watched) = (offset as usize).checked_sub(self.program.tables[table].defaults.len()) else {
            return Ok(state.column(table, offset)[rows].to_vec());
        };
        // After a fault, the watches stay as they last were.
        let column = self.watched[&table].get(watched).map_or(&[][..], Vec::as_slice);
        Ok(rows.map(|row| column.get(row).copied().unwrap_or(NAN)).collect())
    }

    fn write_column(&mut self, table: TableId, offset: u32, first_row: u32, words: &[u32]) -> DeviceResult<()> {
        let column = self.interpreter.state_mut().column_mut(table, offset);
        column[first_row as usize..][..words.len()].copy_from_slice(words);
        Ok(())
    }

    fn history(&mut self, steps: Range<u64>) -> DeviceResult<Vec<u32>> {
        let state = self.interpreter.state();
        let kept = |step: u64| state.history.iter().nth_back(state.steps.wrapping_sub(step).wrapping_sub(1) as usize);
        let rows: Option<Vec<_>> = steps.map(kept).collect();
        let rows = rows.ok_or_else(|| DeviceError("those steps are not in the history".to_owned()))?;
        Ok(rows.into_iter().flatten().copied().collect())
    }
}

//! All of a simulation's state at once, in the form that the reference interpreter holds it.

use lusine_compiler::interpret::{Columns, State};
use lusine_compiler::program::GlobalWord;

use super::Simulation;
use crate::Result;

impl Simulation {
    pub(crate) fn capture(&mut self) -> Result<State> {
        self.wait()?;
        let (program, progress) = (self.program.clone(), self.settle()?.clone());
        let mut state = State { steps: progress.steps, failed_checks: progress.failed_checks, ..State::default() };
        for global in program.globals.handles() {
            state.globals.push(self.engine.read_global(global)?);
        }
        for (id, table) in program.tables.iter() {
            let rows = self.engine.row_count(id)?;
            let columns = (0..table.defaults.len() as u32).map(|offset| self.read_column(id, offset));
            state.tables.push(Columns::new(rows, columns.collect::<Result<_>>()?));
        }
        Ok(state)
    }

    /// Goes on from `state`, passing over `start`.
    pub(crate) fn restore(&mut self, state: &State) -> Result<()> {
        self.engine.resume(state.steps, &state.failed_checks)?;
        (self.started, self.progress) = (true, None);
        self.recorded.begin_at(state.steps);
        for (global, words) in state.globals.iter() {
            self.engine.write_global(GlobalWord { global, offset: 0 }, words)?;
        }
        for (id, table) in self.program.tables.iter() {
            self.engine.set_row_count(id, state.row_count(id))?;
            for offset in 0..table.defaults.len() as u32 {
                self.engine.write_cells(id, offset, 0, state.column(id, offset))?;
            }
        }
        Ok(())
    }
}

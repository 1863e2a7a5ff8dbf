//! The expressions that widgets show. A fault in one spoils its value, and does not stop the run.

use super::{Interpreter, Machine};
use crate::program::{TableId, Watch, WatchTarget};

impl Interpreter {
    /// Brings the watches of single values up to date.
    pub fn watch_globals(&mut self) {
        Machine::new(&self.program, &self.options, &mut self.state, &mut self.memory).watch_globals(|_| true);
    }

    /// Each word of the watches of a table, in every row.
    pub fn watch_columns(&mut self, table: TableId) -> Vec<Vec<u32>> {
        let mut machine = Machine::new(&self.program, &self.options, &mut self.state, &mut self.memory);
        let mut columns = Vec::new();
        for watch in
            self.program.watches.iter().filter(|it| matches!(it.target, WatchTarget::Column(of) if of == table))
        {
            let first = columns.len();
            columns.resize(first + machine.width(watch.ty), Vec::new());
            for row in 0..machine.row_count(table) {
                let words = machine.watch(watch, Some((table, row)));
                columns[first..].iter_mut().zip(words).for_each(|(column, word)| column.push(word));
            }
        }
        columns
    }
}

impl Machine<'_> {
    pub(super) fn watch_globals(&mut self, is_wanted: impl Fn(&Watch) -> bool) {
        for watch in self.program.watches.iter().filter(|watch| is_wanted(watch)) {
            if let WatchTarget::Global(global) = watch.target {
                self.state.globals[global] = self.watch(watch, None);
            }
        }
    }

    /// A fault leaves a machine in the middle of its calls, so each value gets one of its own.
    fn watch(&mut self, watch: &Watch, row: Option<(TableId, u32)>) -> Vec<u32> {
        let mut machine = Machine::new(self.program, self.options, self.state, self.memory);
        if let Some((table, row)) = row {
            machine.push_row(table, row);
        }
        match machine.invoke(watch.kernel, 0, &[], 0) {
            Ok(()) => machine.stack,
            Err(_) => self.program.missing_value(watch.ty),
        }
    }
}

//! The expressions that widgets show.
//!
//! A fault in one does not stop the run. It sets the variable `spoilt` instead, and the value is then `nan`.

use super::Lowerer;
use super::state::kind_of;
use crate::flow::{Binary, Kind, Statement, Value};
use crate::program::{GlobalId, GlobalWord, NAN, TableId, Watch, WatchTarget};

impl Lowerer<'_> {
    pub(super) fn watches(&mut self) {
        for watch in &self.program.watches {
            match watch.target {
                WatchTarget::Global(global) => self.watch_global(watch, global),
                WatchTarget::Column(table) if self.settings.watch => self.watch_column(watch, table),
                WatchTarget::Column(_) => {}
            }
        }
    }

    /// Works out those that a series needs after every step.
    pub(super) fn recorded_watches(&mut self) {
        for watch in &self.program.watches {
            if let (WatchTarget::Global(global), true) = (watch.target, watch.is_among(&self.settings.recorded)) {
                self.watch_global(watch, global);
            }
        }
    }

    fn watch_global(&mut self, watch: &Watch, global: GlobalId) {
        self.origin = self.program.functions[watch.kernel].span;
        for (value, offset) in self.watched(watch, vec![]).into_iter().zip(0..) {
            self.write(self.build.flow.slot_of(GlobalWord { global, offset }), value);
        }
    }

    fn watch_column(&mut self, watch: &Watch, table: TableId) {
        let (program, flow) = (self.program, &mut *self.build.flow);
        let (kernel, length) = (&program.functions[watch.kernel], program.tables[table].capacity);
        let column = |scalar| flow.add_column(kernel.name.clone(), kind_of(scalar), length, Some(table));
        let columns: Vec<_> = program.scalars(watch.ty).into_iter().map(column).collect();
        flow.tables[table].watched.extend(&columns);
        self.origin = kernel.span;
        let (each, needs) = self.each_row(table, |this, each| {
            let row = this.current_row(table, each.row);
            each.stores = columns.into_iter().zip(this.watched(watch, vec![row])).collect();
        });
        self.build.push(Statement::Pass(each), needs);
    }

    fn watched(&mut self, watch: &Watch, arguments: Vec<Vec<Value>>) -> Vec<Value> {
        self.scope(|this| {
            let spoilt = this.variables.push([Value::FALSE]).start;
            this.spoilt = Some(spoilt);
            let values = this.enter(watch.kernel, arguments, (&[], vec![]), this.origin);
            this.spoilt = None;
            let (spoilt, missing) = (this.variables.get(spoilt), this.program.missing_value(watch.ty));
            let pairs = this.constant(watch.ty, missing).into_iter().zip(values);
            pairs.map(|(missing, value)| this.select(spoilt, missing, value)).collect()
        })
    }

    pub(super) fn spoil_unless(&mut self, spoilt: usize, holds: Value) {
        let fails = self.not(holds);
        let either = self.binary(Binary::Or, self.variables.get(spoilt), fails);
        self.variables.set(spoilt, either);
    }

    /// No variable leaves the rows of a fold, so a row that is spoilt gives it `nan`.
    pub(super) fn spoil_terms(&mut self, terms: &mut [Value]) {
        let Some(spoilt) = self.spoilt else { return };
        for term in terms.iter_mut().filter(|term| term.kind() == Kind::Float) {
            *term = self.select(self.variables.get(spoilt), Value::Constant(Kind::Float, NAN), *term);
        }
    }
}

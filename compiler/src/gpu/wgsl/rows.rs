//! A plain pass, and a copy.

use std::collections::BTreeSet;

use super::code::{Code, Faults};
use super::serial::{folds_together, short_groups};
use super::values::{type_of, value};
use crate::flow::{ColumnId, Each, FaultRegisterId, Value};
use crate::gpu::piece::{LANES, Partials, Rows};

/// What one of a thread's rows gave.
struct Outcome {
    live: String,
    row: String,
    stores: Vec<String>,
    updates: Vec<String>,
    folds: Vec<Vec<String>>,
}

impl Code<'_, '_, '_> {
    pub fn rows(&mut self, rows: &Rows, workgroups: u32) {
        let Rows { each, depth, partials, .. } = rows;
        line!(self, "let count = u32(max({}, 0i));", value(each.to));
        let strides = partials.is_none() && u64::from(workgroups) * u64::from(depth * LANES) < each.most.into();
        if rows.binned {
            self.clear_bins(each);
        }
        match strides {
            true => open_for!(self, "var tile = group; tile * {}u < count; tile += {workgroups}u", depth * LANES),
            false => self.line("let tile = group;"),
        }
        self.short_groups = short_groups(each);
        // Every load comes before every store, so that the device may overlap them.
        let registers = self.open_fault_registers(&each.body, Faults::Kept);
        let outcomes: Vec<Outcome> = (0..*depth).map(|turn| self.row(rows, turn, &registers)).collect();
        self.report_kept(&registers);
        for outcome in outcomes.iter().filter(|_| !each.stores.is_empty() || !each.updates.is_empty()) {
            line!(self, "if ({}) {{", outcome.live);
            for ((column, _), stored) in each.stores.iter().zip(&outcome.stores) {
                line!(self, "{}", self.store(*rows.back_buffers.get(column).unwrap_or(column), &outcome.row, stored));
            }
            self.apply_updates(each, rows.binned, &outcome.updates);
            self.line("}");
        }
        if let Some(partials) = partials {
            self.partials(each, partials, &outcomes);
        }
        if strides {
            self.line("}");
        }
        if rows.binned {
            self.empty_bins(each);
        }
    }

    fn row(
        &mut self,
        rows @ Rows { each, depth, partials, .. }: &Rows,
        turn: u32,
        registers: &BTreeSet<FaultRegisterId>,
    ) -> Outcome {
        let [at, live, row] = ["at", "live", "cell"].map(|stem| self.temporary(stem));
        line!(self, "let {at} = tile * {}u + {}u + lane;", depth * LANES, turn * LANES);
        match partials {
            Some(Partials { line: Some(line), block, .. }) if line % block != 0 => {
                let padded = line.next_multiple_of(*block);
                line!(self, "let {row} = {at} / {padded}u * {line}u + {at} % {padded}u;");
                line!(self, "let {live} = ({at} % {padded}u < {line}u) & ({row} < count);");
            }
            _ => {
                let listed = each.through.map_or(at.clone(), |order| self.module.word(order, &at, false));
                line!(self, "let {row} = {listed}; let {live} = {at} < count;");
            }
        }
        let stores: Vec<String> = each.stores.iter().map(|(_, stored)| self.variable(*stored)).collect();
        let updates = self.update_variables(each);
        let folds: Vec<Vec<String>> = each.folds.iter().map(|fold| self.totals(fold)).collect();
        if !self.module.solo && folds_together(rows) && partials.as_ref().is_none_or(|partials| partials.line.is_none())
        {
            line!(self, "if (tile * {LANES}u < {}) {{", self.module.agree("count"));
            self.together = Some(self.depth);
        } else if *depth == 1 {
            line!(self, "if ({live}) {{");
        } else {
            // A thread with several rows runs those past the end too, since their code has no loops.
            self.line("{");
        }
        self.define(each.row, &format!("i32(min({row}, {}u))", each.most - 1), true);
        self.unnegated.insert(each.row);
        // A row past the end has no faults.
        registers.iter().for_each(|FaultRegisterId(register)| line!(self, "let earlier{register} = site{register};"));
        self.statements(&each.body);
        for FaultRegisterId(register) in registers {
            line!(self, "site{register} = select(earlier{register}, site{register}, {live});");
        }
        for (variable, (_, stored)) in stores.iter().zip(&each.stores) {
            line!(self, "{variable} = {};", value(*stored));
        }
        self.keep_updates(each, &updates);
        let terms = Vec::from_iter(each.folds.iter().flat_map(|fold| self.terms(fold)));
        for (total, term) in folds.iter().flatten().zip(terms) {
            line!(self, "{total} = select({total}, {term}, {live});");
        }
        self.line("}");
        Outcome { live, row, stores, updates, folds }
    }

    /// Declares a variable that can hold `like`.
    pub fn variable(&mut self, like: Value) -> String {
        let name = self.temporary("kept");
        line!(self, "var {name}: {};", type_of(like.kind()));
        name
    }

    fn partials(&mut self, each: &Each, partials: &Partials, outcomes: &[Outcome]) {
        let count = outcomes.len() as u32 * LANES;
        line!(self, "let block = tile * {}u + lane;", count / partials.block);
        let place = partials.layout.map_or("block".to_owned(), |level| super::scalars::place_of(level, "block"));
        for (position, fold) in each.folds.iter().enumerate() {
            for (turn, outcome) in (0..).zip(outcomes) {
                self.pool(fold, (0, count), &format!("{}u + lane", turn * LANES), &outcome.folds[position]);
            }
            self.fold_pool(fold, count, partials.block, |this, totals| {
                line!(this, "if (block < {}u) {{", partials.blocks);
                this.store_totals(&partials.columns[position], &place, totals);
                this.line("}");
            });
        }
    }

    pub fn copy(&mut self, from: ColumnId, to: ColumnId) {
        let length = self.module.flow.columns[to].length;
        let turns = length.div_ceil(LANES).min(4);
        for turn in 0..turns {
            line!(self, "let at{turn} = group * {}u + {}u + lane;", 4 * LANES, turn * LANES);
            line!(self, "let word{turn} = {};", self.module.word(from, &format!("at{turn}"), false));
        }
        for turn in 0..turns {
            line!(
                self,
                "if (at{turn} < {length}u) {{ {} = word{turn}; }}",
                self.module.word(to, &format!("at{turn}"), true)
            );
        }
    }
}

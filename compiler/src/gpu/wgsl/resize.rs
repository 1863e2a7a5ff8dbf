//! A pass that inserts or erases.
//!
//! Each workgroup takes a chunk of consecutive rows. A first piece runs only as much of the body as tells how many rows
//! each chunk keeps and inserts. The second then knows where every row goes, and writes it there at once.

use super::Helper;
use super::code::{Code, Faults, Inserts};
use super::operations::{unsigned, value};
use crate::flow::{Block, Each, Rounds, Statement, remove_dead, visit_mut};
use crate::gpu::piece::{LANES, Resize};

/// The counters of a pass: 0 for the rows that it keeps, if it erases, and then one for each table it inserts into.
fn counters(resize: &Resize) -> std::ops::RangeInclusive<u32> {
    u32::from(resize.each.erase.is_none())..=resize.targets.len() as u32
}

/// The part of a pass's body that decides what is inserted and erased.
fn deciding(each: &Each) -> Vec<Statement> {
    let mut block = Block { statements: each.body.clone(), results: each.erase.into_iter().collect() };
    // Only its checks keep a loop from running for ever.
    let loops = each
        .holds(|inner| matches!(inner, Statement::Loop(repeated) if matches!(repeated.rounds, Rounds::While { .. })));
    let needed = |statement: &Statement| loops || !matches!(statement, Statement::Check { .. });
    block.statements.retain(needed);
    visit_mut(&mut block.statements, &mut |statement| {
        statement.children_mut().into_iter().for_each(|inner| inner.retain(needed));
        if let Statement::Insert { values, .. } = statement {
            values.clear();
        }
    });
    remove_dead(&mut block);
    block.statements
}

impl Code<'_, '_, '_> {
    pub fn tally(&mut self, resize: &Resize, workgroups: u32) {
        self.module.helpers.insert(Helper::Scan);
        line!(self, "let chunk = chunk_of(group, {workgroups}u, u32(max({}, 0i)));", value(resize.each.to));
        counters(resize).for_each(|counter| line!(self, "var made{counter} = 0u;"));
        line!(self, "for (var at = chunk.x + lane; at < chunk.y; at += {LANES}u) {{");
        self.decide(resize);
        self.line("}");
        for counter in counters(resize) {
            line!(self, "let tally{counter} = scan(lane, made{counter}).y;");
            let tally = self.module.word(resize.tallies, &format!("{}u + group", counter * workgroups), true);
            line!(self, "if (lane == 0u) {{ {tally} = tally{counter}; }}");
        }
    }

    /// Adds to each counter's `made` what row `at` makes.
    fn decide(&mut self, Resize { each, targets, .. }: &Resize) {
        let counting = |((table, _), counter): (&(_, _), u32)| {
            (*table, Inserts { cursor: format!("made{counter}"), columns: None })
        };
        self.inserts = targets.iter().zip(1..).map(counting).collect();
        self.define(each.row, "i32(at)", true);
        self.body(&deciding(each), Faults::Ignored);
        each.erase.iter().for_each(|erased| line!(self, "made0 += u32(!{});", value(*erased)));
    }

    pub fn resize(&mut self, resize: &Resize, workgroups: u32) {
        self.module.helpers.insert(Helper::Scan);
        let count = self.module.agree(&format!("u32(max({}, 0i))", value(resize.each.to)));
        line!(self, "let chunk = chunk_of(group, {workgroups}u, {count});");
        self.line("if (chunk.x == chunk.y && group > 0u) { return; }");
        counters(resize).for_each(|counter| self.first_position(resize, counter, workgroups));
        line!(self, "for (var tile = chunk.x; tile < chunk.y; tile += {LANES}u) {{");
        self.line("let at = tile + lane;");
        counters(resize).for_each(|counter| line!(self, "var made{counter} = 0u;"));
        self.line("if (at < chunk.y) {");
        self.decide(resize);
        self.line("}");
        for counter in counters(resize) {
            line!(self, "let scan{counter} = scan(lane, made{counter});");
            line!(self, "var to{0} = more(next{0}, scan{0}.x); next{0} = more(next{0}, scan{0}.y);", counter);
        }
        self.line("if (at < chunk.y) {");
        self.place_row(resize);
        self.line("}");
        self.line("}");
    }

    /// Finds where the chunk's rows start for one counter, and writes the new count of its table.
    fn first_position(&mut self, Resize { each, targets, tallies, .. }: &Resize, counter: u32, workgroups: u32) {
        let (table, base) = match counter.checked_sub(1).map(|target| targets[target as usize]) {
            None => (each.table.expect("only a table's rows are erased"), "0u".to_owned()),
            Some((table, _)) if each.erase.is_some() && each.table == Some(table) => (table, "all0".to_owned()),
            Some((table, count)) => (table, unsigned(count)),
        };
        line!(self, "var sums{counter} = vec2<u32>();");
        line!(self, "for (var other = lane; other < {workgroups}u; other += {LANES}u) {{");
        line!(
            self,
            "let tally = {};",
            self.module.word(*tallies, &format!("{}u + other", counter * workgroups), false)
        );
        line!(
            self,
            "sums{0} = vec2<u32>(more(sums{0}.x, select(0u, tally, other < group)), more(sums{0}.y, tally));",
            counter
        );
        self.line("}");
        line!(self, "var next{counter} = more({base}, scan(lane, sums{counter}.x).y);");
        line!(self, "let all{counter} = more({base}, scan(lane, sums{counter}.y).y);");
        let table = &self.module.flow.tables[table];
        let count = self.module.slot(table.count, true);
        line!(self, "if (group == 0u && lane == 0u) {{ {count} = min(all{counter}, {}u); }}", table.capacity);
    }

    fn place_row(&mut self, Resize { each, back_buffers, targets, .. }: &Resize) {
        let (flow, written) = (self.module.flow, |column| *back_buffers.get(column).unwrap_or(column));
        for ((table, _), counter) in targets.iter().zip(1..) {
            let columns = Some(flow.tables[*table].columns.iter().map(written).collect());
            self.inserts.insert(*table, Inserts { cursor: format!("to{counter}"), columns });
        }
        self.define(each.row, "i32(at)", true);
        let erasing = each.table.filter(|_| each.erase.is_some()).map(|table| &flow.tables[table]);
        let columns = erasing.iter().flat_map(|table| &table.columns);
        let unchanged: Vec<_> =
            columns.filter(|column| each.stores.iter().all(|(stored, _)| stored != *column)).collect();
        for column in &unchanged {
            line!(self, "let word{} = {};", column.0, self.module.word(**column, "at", false));
        }
        self.body(&each.body, Faults::Kept);
        if let Some(moved) = erasing.and_then(|table| table.moved) {
            line!(self, "{}", self.store(moved, "at", "select(-1i, i32(to0), made0 != 0u)"));
        }
        let position = if erasing.is_some() { "to0" } else { "at" };
        self.line(if erasing.is_some() { "if (made0 != 0u) {" } else { "{" });
        for column in unchanged {
            line!(self, "{} = word{};", self.module.word(written(column), position, true), column.0);
        }
        for (column, stored) in &each.stores {
            line!(self, "{}", self.store(written(column), position, &value(*stored)));
        }
        self.line("}");
    }
}

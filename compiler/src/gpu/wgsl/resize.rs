//! A pass that inserts or erases.
//!
//! Each workgroup takes a chunk of consecutive rows. A first piece runs only as much of the body as tells how many rows
//! each chunk keeps and inserts. The second then knows where every row goes, and writes it there at once.
//!
//! Both scan within their workgroups, which takes barriers. Where the body [allows none](crate::gpu::divergence), each
//! thread takes consecutive rows instead, and a piece between the two scans the tallies of all the threads.

use super::Helper;
use super::code::{Code, Faults, Inserts};
use super::values::{unsigned, value};
use crate::flow::{Block, Each, Statement, remove, remove_dead, visit_mut};
use crate::gpu::piece::{LANES, Resize, Scan};
use crate::program::TableId;

/// The counters of a pass: 0 for the rows that it keeps, if it erases, and then one for each table it inserts into.
fn counters(scan: &Scan) -> std::ops::RangeInclusive<u32> {
    u32::from(scan.erased.is_none())..=scan.targets.len() as u32
}

/// The table that a counter counts for, and the position of the first row that it counts.
fn origin(scan: &Scan, counter: u32) -> (TableId, String) {
    match counter.checked_sub(1).map(|target| scan.targets[target as usize]) {
        None => (scan.erased.expect("a pass that counts its kept rows erases"), "0u".to_owned()),
        Some((table, _)) if scan.erased == Some(table) => (table, "all0".to_owned()),
        Some((table, count)) => (table, unsigned(count)),
    }
}

/// The part of a pass's body that decides what is inserted and erased.
fn deciding(each: &Each) -> Vec<Statement> {
    let mut block = Block { statements: each.body.clone(), results: each.erase.into_iter().collect() };
    // Only its checks keep a loop from running for ever.
    if !each.holds(Statement::is_while) {
        remove(&mut block.statements, &|statement| matches!(statement, Statement::Check { .. }));
    }
    visit_mut(&mut block.statements, &mut |statement| {
        if let Statement::Insert { values, .. } = statement {
            values.clear();
        }
    });
    remove_dead(&mut block);
    block.statements
}

impl Code<'_, '_, '_> {
    pub fn tally(&mut self, resize @ Resize { each, scan, .. }: &Resize) {
        line!(self, "let chunk = chunk_of(group, {}u, u32(max({}, 0i)));", scan.workgroups, value(each.to));
        counters(scan).for_each(|counter| line!(self, "var made{counter} = 0u;"));
        open_for!(self, "var at = chunk.x + lane; at < chunk.y; at += {LANES}u");
        self.decide(resize);
        self.line("}");
        for counter in counters(scan) {
            line!(self, "let tally{counter} = {}.y;", self.module.scan(&format!("made{counter}")));
            let tally = self.module.word(scan.tallies, &format!("{}u + group", counter * scan.workgroups), true);
            line!(self, "if (lane == 0u) {{ {tally} = tally{counter}; }}");
        }
    }

    pub fn resize(&mut self, resize @ Resize { each, scan, .. }: &Resize) {
        let count = self.module.agree(&format!("u32(max({}, 0i))", value(each.to)));
        line!(self, "let chunk = chunk_of(group, {}u, {count});", scan.workgroups);
        self.line("if (chunk.x == chunk.y && group > 0u) { return; }");
        counters(scan).for_each(|counter| self.first_position(scan, counter));
        open_for!(self, "var tile = chunk.x; tile < chunk.y; tile += {LANES}u");
        self.line("let at = tile + lane;");
        counters(scan).for_each(|counter| line!(self, "var made{counter} = 0u;"));
        self.line("if (at < chunk.y) {");
        self.decide(resize);
        self.line("}");
        for counter in counters(scan) {
            line!(self, "let scan{counter} = {};", self.module.scan(&format!("made{counter}")));
            line!(self, "var to{0} = more(next{0}, scan{0}.x); next{0} = more(next{0}, scan{0}.y);", counter);
        }
        self.line("if (at < chunk.y) {");
        self.place_row(resize);
        self.line("}");
        self.line("}");
    }

    /// Finds where the chunk's rows start for one counter, and writes the new count of its table.
    fn first_position(&mut self, scan: &Scan, counter: u32) {
        let (table, base) = origin(scan, counter);
        line!(self, "var sums{counter} = vec2<u32>();");
        open_for!(self, "var other = lane; other < {}u; other += {LANES}u", scan.workgroups);
        let tally = self.module.word(scan.tallies, &format!("{}u + other", counter * scan.workgroups), false);
        line!(self, "let tally = {tally};");
        line!(
            self,
            "sums{0} = vec2<u32>(more(sums{0}.x, select(0u, tally, other < group)), more(sums{0}.y, tally));",
            counter
        );
        self.line("}");
        line!(self, "var next{counter} = more({base}, {}.y);", self.module.scan(&format!("sums{counter}.x")));
        line!(self, "let all{counter} = more({base}, {}.y);", self.module.scan(&format!("sums{counter}.y")));
        self.write_count(table, counter);
    }

    fn write_count(&mut self, table: TableId, counter: u32) {
        let table = &self.module.flow.tables[table];
        let count = self.module.slot(table.count, true);
        line!(self, "if (group == 0u && lane == 0u) {{ {count} = min(all{counter}, {}u); }}", table.capacity);
    }

    pub fn tally_by_thread(&mut self, resize @ Resize { scan, .. }: &Resize) {
        self.share_rows(resize);
        counters(scan).for_each(|counter| line!(self, "var made{counter} = 0u;"));
        open_for!(self, "var at = own.x; at < own.y; at++");
        self.decide(resize);
        self.line("}");
        counters(scan).for_each(|counter| line!(self, "{} = made{counter};", self.thread_tally(scan, counter, true)));
    }

    /// Replaces the tally of every thread with the position of its first row. Each lane takes consecutive threads.
    pub fn scan_threads(&mut self, scan: &Scan) {
        let each_entry = format!("var entry = lane; entry < {}u; entry += {LANES}u", scan.workgroups * LANES);
        counters(scan).for_each(|counter| line!(self, "var sum{counter} = 0u;"));
        open_for!(self, "{each_entry}");
        for counter in counters(scan) {
            line!(self, "sum{counter} = more(sum{counter}, {});", self.thread_tally(scan, counter, false));
        }
        self.line("}");
        for counter in counters(scan) {
            let (table, base) = origin(scan, counter);
            line!(self, "let scan{counter} = {};", self.module.scan(&format!("sum{counter}")));
            line!(self, "var next{0} = more({base}, scan{0}.x); let all{0} = more({base}, scan{0}.y);", counter);
            self.write_count(table, counter);
        }
        open_for!(self, "{each_entry}");
        for counter in counters(scan) {
            let tally = self.thread_tally(scan, counter, true);
            line!(self, "let made{0} = {tally}; {tally} = next{0}; next{0} = more(next{0}, made{0});", counter);
        }
        self.line("}");
    }

    pub fn resize_by_thread(&mut self, resize @ Resize { scan, .. }: &Resize) {
        self.share_rows(resize);
        counters(scan)
            .for_each(|counter| line!(self, "var to{counter} = {};", self.thread_tally(scan, counter, false)));
        open_for!(self, "var at = own.x; at < own.y; at++");
        self.place_row(resize);
        if scan.erased.is_some() {
            self.line("to0 += made0;");
        }
        self.line("}");
    }

    /// Names the thread's `own` rows, and the `entry` of its tallies. Those lie so that the lanes of the scan read
    /// neighbouring words.
    fn share_rows(&mut self, Resize { each, scan: Scan { workgroups, .. }, .. }: &Resize) {
        self.module.helpers.insert(Helper::Counts);
        line!(self, "let thread = group * {LANES}u + lane; let count = u32(max({}, 0i));", value(each.to));
        line!(self, "let share = (count + {0}u - 1u) / {0}u;", workgroups * LANES);
        self.line("let own = min(vec2<u32>(thread, thread + 1u) * share, vec2<u32>(count));");
        line!(self, "let entry = thread % {workgroups}u * {LANES}u + thread / {workgroups}u;");
    }

    fn thread_tally(&mut self, scan: &Scan, counter: u32, writes: bool) -> String {
        self.module.word(scan.tallies, &format!("{}u + entry", counter * scan.workgroups * LANES), writes)
    }

    /// Adds to each counter's `made` what row `at` makes.
    fn decide(&mut self, Resize { each, scan, .. }: &Resize) {
        let counting = |((table, _), counter): (&(_, _), u32)| {
            (*table, Inserts { cursor: format!("made{counter}"), columns: None })
        };
        self.inserts = scan.targets.iter().zip(1..).map(counting).collect();
        self.define(each.row, "i32(at)", true);
        self.body(&deciding(each), Faults::Ignored);
        each.erase.iter().for_each(|erased| line!(self, "made0 += u32(!{});", value(*erased)));
    }

    /// Runs row `at`, and writes it and what it inserts at each counter's `to`.
    fn place_row(&mut self, Resize { each, back_buffers, scan, diverges_deeply }: &Resize) {
        let (flow, written) = (self.module.flow, |column| *back_buffers.get(column).unwrap_or(column));
        for ((table, _), counter) in scan.targets.iter().zip(1..) {
            let columns = Some(flow.tables[*table].columns.iter().map(written).collect());
            self.inserts.insert(*table, Inserts { cursor: format!("to{counter}"), columns });
        }
        self.define(each.row, "i32(at)", true);
        let erasing = scan.erased.map(|table| &flow.tables[table]);
        let columns = erasing.iter().flat_map(|table| &table.columns);
        let unchanged: Vec<_> =
            columns.filter(|column| each.stores.iter().all(|(stored, _)| stored != *column)).collect();
        for column in &unchanged {
            line!(self, "let word{} = {};", column.0, self.module.word(**column, "at", false));
        }
        self.body(&each.body, Faults::Kept);
        if let Some(erased) = each.erase.filter(|_| *diverges_deeply) {
            line!(self, "let made0 = u32(!{});", value(erased));
        }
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

//! Turns the [`Send`]s of a pass into sorts and gathers, so that a row still writes only itself.
//!
//! ```text
//! for (p in particles) p.node.mass += w * p.mass;     becomes     saved = w * particles.mass;
//!                                                                 nodes.mass += sum(saved) by particles.node;
//! ```
//!
//! [`stage`] makes straight code of the branches round the sends, and [`lockstep`] a loop of passes of each loop round
//! them. [`deliveries`] finds the sends that can share a sort, [`recall`] chooses what the senders save for the gather,
//! and [`gather`] writes it, with the keys of [`footprint`].
//!
//! Code is copied with the names that it has, so one name may be given many times, and means the latest. A
//! [`Rebuilder`] then makes them distinct.

mod deliveries;
mod footprint;
mod gather;
mod lockstep;
mod recall;
mod stage;
mod writer;

use std::collections::BTreeMap;

use lusine_syntax::Span;

use self::stage::Stage;
use crate::deep;
use crate::flow::{
    Binary, Block, ColumnId, Each, Flow, Fold, Kind, Loop, Op, Rebuilder, Rounds, SpareColumns, Statement, Value,
    Writer, int, remove, visit, visit_mut,
};
use crate::program::{SENDING_BATCH, TableId};
use crate::settings::Settings;

pub(crate) fn expand_sends(flow: &mut Flow, _: &Settings) {
    let mut scratch = SpareColumns::default();
    flow.transform(|flow, mut block| {
        if !block.statements.iter().any(sends) {
            return block;
        }
        Expander { flow, scratch: &mut scratch }.expand(&mut block.statements);
        Rebuilder::repeat(flow, &block, 1)
    });
}

fn is_send(statement: &Statement) -> bool {
    matches!(statement, Statement::Send(_))
}

fn sends(statement: &Statement) -> bool {
    statement.contains(&is_send)
}

fn is_sending_loop(statement: &Statement) -> bool {
    matches!(statement, Statement::Loop(_)) && sends(statement)
}

struct Expander<'a> {
    flow: &'a mut Flow,
    /// These hold nothing from one pass's sends to the next's, and so serve them all.
    scratch: &'a mut SpareColumns,
}

impl Expander<'_> {
    fn expand(&mut self, statements: &mut Vec<Statement>) {
        for mut statement in std::mem::take(statements) {
            match statement {
                Statement::Pass(pass) if pass.holds(is_send) => self.scoped(|this| this.pass(pass, statements)),
                _ => {
                    if matches!(statement, Statement::If { .. } | Statement::Loop(_)) {
                        statement.children_mut().into_iter().for_each(|inner| deep(|| self.expand(inner)));
                    }
                    statements.push(statement);
                }
            }
        }
    }

    /// A scratch column with a word for each of `rows`.
    fn column(&mut self, kind: Kind, rows: &Each) -> ColumnId {
        self.scratch.take(self.flow, "values being sent", kind, rows.most, rows.table)
    }

    /// Frees the scratch columns that `work` takes.
    fn scoped(&mut self, work: impl FnOnce(&mut Self)) {
        let before = self.scratch.taken();
        work(self);
        self.scratch.release(before);
    }

    fn pass(&mut self, pass: Each, out: &mut Vec<Statement>) {
        if pass.resizes() || is_batched(&pass) || pass.holds(is_sending_loop) {
            return self.send_beforehand(pass, out);
        }
        let mut stage = Stage::new(senders(&pass));
        self.flatten(pass.body, Value::TRUE, &mut stage, out);
        self.end_stage(stage, pass.stores, vec![], out);
    }

    /// For a pass whose sends take several passes, or whose rows move: they go first, into copies of their columns, so
    /// that all of them see the state before it. The pass then does the rest of its work, and the copies take over.
    fn send_beforehand(&mut self, mut pass: Each, out: &mut Vec<Statement>) {
        let copies = self.copy_targets(&pass, out);
        let mut sending = without(&pass.body, |inner| matches!(inner, Statement::Insert { .. }));
        visit_mut(&mut sending, &mut |statement| {
            if let Statement::Send(send) = statement {
                let (_, copies) = &copies[&send.table];
                send.values.iter_mut().for_each(|(column, _)| *column = copies[column]);
            }
        });
        if pass.holds(|inner| inner.is_while() && sends(inner)) {
            // A loop that never ends is then found in one pass, and not in a million.
            out.push(Statement::Pass(Each { body: without(&sending, is_send), ..senders(&pass) }));
        }
        self.in_batches(&pass, out, |this, mut stage, out| {
            this.flatten(sending, Value::TRUE, &mut stage, out);
            this.end_stage(stage, vec![], vec![], out);
        });
        pass.body = without(&pass.body, is_send);
        let mut afterwards = Vec::new();
        for (table, (rows, copies)) in copies {
            let pairs = copies.into_iter().map(|(column, copy)| (copy, column));
            if pass.table == Some(table) {
                self.add_copying(&mut pass, pairs);
            } else {
                // The pass may have added rows, which nothing was sent to.
                let mut copying = Each { table: rows.table.filter(|_| !pass.resizes()), ..rows };
                self.add_copying(&mut copying, pairs);
                afterwards.push(Statement::Pass(copying));
            }
        }
        out.push(Statement::Pass(pass));
        out.extend(afterwards);
    }

    /// For each table that `pass` sends to, its rows, and a copy of each column that is sent to.
    fn copy_targets(
        &mut self,
        pass: &Each,
        out: &mut Vec<Statement>,
    ) -> BTreeMap<TableId, (Each, BTreeMap<ColumnId, ColumnId>)> {
        let mut targets = BTreeMap::new();
        visit(&pass.body, &mut |statement| {
            let Statement::Send(send) = statement else { return };
            let (rows, copies) = targets
                .entry(send.table)
                .or_insert_with(|| (self.rows_of(send.table, &pass.origins, out), BTreeMap::new()));
            for (column, value) in &send.values {
                copies.entry(*column).or_insert_with(|| self.column(value.kind(), rows));
            }
        });
        for (rows, copies) in targets.values() {
            let mut copying = rows.clone();
            self.add_copying(&mut copying, copies.iter().map(|(column, copy)| (*column, *copy)));
            out.push(Statement::Pass(copying));
        }
        targets
    }

    /// Has `pass` copy the first column of each pair to the second.
    fn add_copying(&mut self, pass: &mut Each, pairs: impl Iterator<Item = (ColumnId, ColumnId)>) {
        for (from, to) in pairs {
            pass.stores.push((to, self.flow.compute(Op::Load(from, pass.row), &mut pass.body)));
        }
    }

    /// Calls `send` for all the rows of `pass`, or in a loop for each batch of its integers.
    fn in_batches(
        &mut self,
        pass: &Each,
        out: &mut Vec<Statement>,
        send: impl FnOnce(&mut Self, Stage, &mut Vec<Statement>),
    ) {
        if !is_batched(pass) {
            return send(self, Stage::new(senders(pass)), out);
        }
        let [first, position, last] = [(); 3].map(|()| self.flow.name(Kind::Integer));
        let mut body = Vec::new();
        let mut code = Writer::new(self.flow, &mut body);
        let count = code.binary(Binary::Max, pass.to, Value::ZERO);
        let left = code.binary(Binary::Subtract, count, first);
        let (to, next) =
            (code.binary(Binary::Min, left, int(SENDING_BATCH)), code.binary(Binary::Add, first, int(SENDING_BATCH)));
        let again = code.binary(Binary::Less, to, left);
        let mut stage = Stage::new(Each { row: position, to, most: SENDING_BATCH, ..senders(pass) });
        stage.add(pass.row, Op::Binary(Binary::Add, first, position));
        send(self, stage, &mut body);
        out.push(Statement::Loop(Loop {
            rounds: self.rounds(pass.to.constant().map(|count| count.div_ceil(SENDING_BATCH)), again),
            parameters: vec![first],
            initial: vec![Value::ZERO],
            body: Block { statements: body, results: vec![next] },
            results: vec![last],
        }));
    }

    /// A loop of passes is counted if it can be, since the host must wait for a device to learn of any other's end.
    fn rounds(&mut self, count: Option<u32>, again: Value) -> Rounds {
        let counted =
            |count| Rounds::Counted { counter: self.flow.name(Kind::Integer), from: Value::ZERO, to: int(count) };
        count.map_or(Rounds::While { again }, counted)
    }

    /// Adds the pass that runs a stage, with these stores and folds, and then whatever delivers its sends.
    fn end_stage(
        &mut self,
        mut stage: Stage,
        mut stores: Vec<(ColumnId, Value)>,
        folds: Vec<Fold>,
        out: &mut Vec<Statement>,
    ) {
        self.scoped(|this| {
            let deliveries = deliveries::deliveries(this.flow, &mut stage);
            let sent = deliveries.iter().flat_map(deliveries::Delivery::columns);
            let mut recall = recall::Recall::new(&stage, stores.iter().map(|(column, _)| *column).chain(sent));
            let mut delivering = Vec::new();
            deliveries.iter().for_each(|delivery| this.deliver(delivery, &mut recall, &mut delivering));
            stores.iter_mut().for_each(|(_, value)| *value = stage.value(*value));
            stores.extend(recall.saved());
            out.push(Statement::Pass(Each { body: stage.code, stores, folds, ..stage.senders }));
            out.extend(delivering);
        });
    }

    /// A pass with no work yet over the rows that `table` has now.
    fn rows_of(&mut self, table: TableId, origins: &[Span], out: &mut Vec<Statement>) -> Each {
        let declared = &self.flow.tables[table];
        let (capacity, count) = (declared.capacity, Op::Read(declared.count));
        let count = if declared.axes.is_empty() { self.flow.compute(count, out) } else { int(capacity) };
        Each {
            table: Some(table),
            origins: origins.to_vec(),
            ..Each::new(self.flow.name(Kind::Integer), count, capacity)
        }
    }
}

fn is_batched(pass: &Each) -> bool {
    pass.table.is_none() && pass.most > SENDING_BATCH
}

/// The rows of `pass`, with no work.
fn senders(pass: &Each) -> Each {
    let to = pass.to.constant().map_or(pass.to, |count| Value::integer((count as i32).max(0)));
    Each { table: pass.table, origins: pass.origins.clone(), ..Each::new(pass.row, to, pass.most) }
}

fn without(statements: &[Statement], unwanted: impl Fn(&Statement) -> bool) -> Vec<Statement> {
    let mut kept = statements.to_vec();
    remove(&mut kept, &unwanted);
    kept
}

//! Gives column locals their memory, by liveness.
//!
//! Lowering makes new columns for every declaration that it reaches. This drops the stores to them that nothing reads,
//! and then lets those of one kind and length share a column wherever they are not live together:
//!
//! ```text
//! a = f(x)        live after: a       a is scratch 1
//! b = g(a)        live after: b       b is scratch 2, since this pass still reads a
//! c = h(b)        live after: c       c is scratch 1 again
//! x = c
//! ```
//!
//! Both walk a routine backward. A column becomes live at a read, and dies at a pass that stores all its rows.

use std::collections::{BTreeMap, BTreeSet};

use crate::deep;
use crate::flow::{Block, ColumnId, Each, Effects, Flow, Kind, Location, Op, Sort, Statement, remove_dead, visit_mut};
use crate::program::TableId;
use crate::settings::Settings;

type Columns = BTreeSet<ColumnId>;

pub(crate) fn share_scratch(flow: &mut Flow, settings: &Settings) {
    let mut locals: Columns = flow.columns.iter().filter(|(_, column)| column.local).map(|(id, _)| id).collect();
    locals.retain(|column| !flow.atomic.contains(column));
    if locals.is_empty() {
        return;
    }
    // One that an optimisation has made last from one routine to the next keeps its own memory.
    for routine in flow.routines.values() {
        locals = &locals - &Liveness { flow, locals: &locals }.before(&routine.statements, Columns::new());
    }
    let mut pool = BTreeMap::new();
    flow.transform(|flow, mut block| {
        Liveness { flow, locals: &locals }.drop_dead_stores(&mut block.statements, Columns::new());
        remove_dead(&mut block);
        let mut allocator = Allocator {
            flow,
            locals: &locals,
            pool: &mut pool,
            by_table: settings.part.is_some(),
            given: BTreeMap::new(),
        };
        allocator.statements(&mut block.statements, Columns::new(), &Columns::new());
        block
    });
    locals.into_iter().for_each(|column| flow.columns[column].length = 0);
}

struct Liveness<'a> {
    flow: &'a Flow,
    locals: &'a Columns,
}

impl Liveness<'_> {
    /// The locals that are live before some statements, given those that are `live` after them.
    fn before(&self, statements: &[Statement], live: Columns) -> Columns {
        statements.iter().rfold(live, |live, statement| deep(|| self.before_one(statement, live)))
    }

    fn before_one(&self, statement: &Statement, live: Columns) -> Columns {
        match statement {
            Statement::If { then, otherwise, .. } => {
                &self.before(&then.statements, live.clone()) | &self.before(&otherwise.statements, live)
            }
            // This also holds at the end of each round, and allows for there being none.
            Statement::Loop(repeated) => &live | &self.before(&repeated.body.statements, Columns::new()),
            Statement::Pass(pass) => self.before_pass(pass, live),
            Statement::Chain(passes) => passes.iter().rfold(live, |live, pass| self.before_pass(pass, live)),
            // What is written only in part keeps its other rows, so that counts as a read.
            other => &live | &self.used_by(other),
        }
    }

    fn before_pass(&self, pass: &Each, mut live: Columns) -> Columns {
        live.retain(|&column| !self.replaces(pass, column));
        let partial = pass.stores.iter().map(|store| store.0).filter(|&column| !self.replaces(pass, column));
        live.extend(partial.filter(|column| self.locals.contains(column)));
        &live | &self.among(Effects::of_each(self.flow, pass).reads)
    }

    /// Whether a pass stores every row of a column.
    fn replaces(&self, pass: &Each, column: ColumnId) -> bool {
        pass.table == self.flow.columns[column].table && pass.stores.iter().any(|store| store.0 == column)
    }

    fn used_by(&self, statement: &Statement) -> Columns {
        let Effects { reads, writes } = Effects::of(self.flow, std::slice::from_ref(statement));
        self.among(reads.into_iter().chain(writes))
    }

    fn among(&self, locations: impl IntoIterator<Item = Location>) -> Columns {
        let column = |location| if let Location::Column(column) = location { Some(column) } else { None };
        locations.into_iter().filter_map(column).filter(|column| self.locals.contains(column)).collect()
    }

    fn drop_dead_stores(&self, statements: &mut Vec<Statement>, mut live: Columns) {
        let mut kept = Vec::new();
        while let Some(mut statement) = statements.pop() {
            if let Statement::Pass(pass) = &mut statement {
                pass.stores.retain(|(column, _)| live.contains(column) || !self.locals.contains(column));
                // The loads that fed only those stores go too, so that earlier stores may be seen to be dead.
                let results = statement.outputs().into_iter().copied().collect();
                let mut alone = Block { statements: vec![statement], results };
                remove_dead(&mut alone);
                let Some(trimmed) = alone.statements.pop() else { continue };
                statement = trimmed;
            } else if let Some(after) = self.after_blocks(&statement, &live) {
                for block in statement.children_mut() {
                    deep(|| self.drop_dead_stores(block, after.clone()));
                }
            }
            live = self.before_one(&statement, live);
            kept.push(statement);
        }
        statements.extend(kept.into_iter().rev());
    }

    /// For a branch or a loop, the locals that are live at the end of its blocks.
    fn after_blocks(&self, statement: &Statement, live: &Columns) -> Option<Columns> {
        match statement {
            Statement::If { .. } => Some(live.clone()),
            Statement::Loop(_) => Some(self.before_one(statement, live.clone())),
            _ => None,
        }
    }
}

struct Allocator<'a> {
    flow: &'a mut Flow,
    locals: &'a Columns,
    /// The shared columns of each kind and length, in all routines.
    pool: &'a mut BTreeMap<(Kind, u32, Option<TableId>), Vec<ColumnId>>,
    /// Whether only columns of one table may share, since tables may be split differently.
    by_table: bool,
    /// The shared column that each local has at this point.
    given: BTreeMap<ColumnId, ColumnId>,
}

impl Allocator<'_> {
    /// `held` are live where control enters or leaves a branch or a loop around here, so they stay put all through it.
    fn statements(&mut self, statements: &mut [Statement], mut live: Columns, held: &Columns) {
        for statement in statements.iter_mut().rev() {
            let liveness = Liveness { flow: self.flow, locals: self.locals };
            let before = liveness.before_one(statement, live.clone());
            if let Some(after) = liveness.after_blocks(statement, &live) {
                self.give(&before);
                let held = &(held | &before) | &live;
                for block in statement.children_mut() {
                    deep(|| self.statements(block, after.clone(), &held));
                }
            } else {
                let used = liveness.used_by(statement);
                self.give(&used);
                visit_mut(std::slice::from_mut(statement), &mut |inner| {
                    for column in columns_mut(inner) {
                        *column = self.given.get(column).copied().unwrap_or(*column);
                    }
                });
            }
            self.given.retain(|local, _| before.contains(local) || held.contains(local));
            live = before;
        }
    }

    /// Finds a free column for each of `locals` that has none.
    fn give(&mut self, locals: &Columns) {
        for &local in locals {
            if self.given.contains_key(&local) {
                continue;
            }
            let wanted = self.flow.columns[local].clone();
            let alike =
                self.pool.entry((wanted.kind, wanted.length, wanted.table.filter(|_| self.by_table))).or_default();
            let free = alike.iter().copied().find(|shared| self.given.values().all(|taken| taken != shared));
            let shared = free.unwrap_or_else(|| {
                alike.push(self.flow.columns.push(wanted));
                alike[alike.len() - 1]
            });
            self.given.insert(local, shared);
        }
    }
}

/// The columns that a statement names itself, apart from the statements inside it.
fn columns_mut(statement: &mut Statement) -> Vec<&mut ColumnId> {
    fn of_each(each: &mut Each) -> Vec<&mut ColumnId> {
        let updated = each.updates.iter_mut().map(|update| &mut update.column);
        each.stores.iter_mut().map(|store| &mut store.0).chain(updated).chain(&mut each.through).collect()
    }
    match statement {
        Statement::Let(_, Op::Load(column, _)) | Statement::Store { column, .. } => vec![column],
        Statement::Fold(each) | Statement::Pass(each) => of_each(each),
        Statement::Chain(passes) => passes.iter_mut().flat_map(of_each).collect(),
        Statement::Index(index) => of_each(&mut index.each),
        Statement::Send(send) => send.values.iter_mut().map(|value| &mut value.0).collect(),
        Statement::Scatter(scatter) => {
            scatter.totals.iter_mut().flat_map(|total| &mut total.columns).chain(of_each(&mut scatter.each)).collect()
        }
        Statement::Sort(Sort { keys, order, starts, carried, .. }) => {
            [keys, order, starts].into_iter().chain(carried.iter_mut().flatten().flatten()).collect()
        }
        Statement::Let(..) | Statement::Check { .. } | Statement::Collect { .. } | Statement::If { .. } => vec![],
        Statement::Loop(_) | Statement::Write { .. } | Statement::Insert { .. } => vec![],
    }
}

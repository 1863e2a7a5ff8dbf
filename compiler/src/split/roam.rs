//! Passes that read a split lattice at computed cells, as `sample` does.
//!
//! Such a pass becomes two. The first does the work and notes, row by row, whether it wanted a cell that the part lacks.
//! It changes nothing that it reads, so it can run again with wider halos. The second hands on what the first found.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::cells::{Local, Use};
use super::positions::Code;
use super::{Answers, Lattices};
use crate::deep;
use crate::flow::{
    Binary, Block, ColumnId, Each, Flow, Fold, FoldKind, Kind, Op, Rounds, Statement, Unary, Value, free_values,
};
use crate::program::TableId;

/// The columns between the two passes, by their rows and their kind. Every pair of passes uses the same ones.
#[derive(Default)]
pub(super) struct Carriers(BTreeMap<(Option<TableId>, u32, Kind), Vec<ColumnId>>);

/// Gives the first pass as statements, and leaves the second in the place of `statement`.
pub(super) fn divide(
    flow: &mut Flow,
    lattices: &mut Lattices,
    carriers: &mut Carriers,
    statement: &mut Statement,
    used: &Use,
) -> (Vec<Statement>, Answers) {
    let each = rows_of(statement);
    let mut first = Each {
        table: each.table,
        body: std::mem::take(&mut each.body),
        origins: each.origins.clone(),
        ..Each::new(each.row, each.to, each.most)
    };
    let mut inserts = Vec::new();
    lift_inserts(flow, &mut first.body, &mut inserts);
    let inserts: Vec<Statement> = inserts.into_iter().map(guarded).collect();
    if used.table.is_some() {
        let is_read = |column: &ColumnId| used.reads.contains_key(column) || used.roams.contains(column);
        first.stores = each.stores.extract_if(.., |(column, _)| !is_read(column)).collect();
    }
    let given: FxHashSet<Value> = first.body.iter().flat_map(Statement::outputs).copied().collect();
    let mut outputs: Vec<Value> = statement.operands().into_iter().copied().chain(free_values(&inserts)).collect();
    outputs.retain(|output| given.contains(output));
    outputs.sort();
    outputs.dedup();
    let (mut taken, rows) = (BTreeMap::<Kind, usize>::new(), first.most);
    let mut carrier = |flow: &mut Flow, kind| {
        let (pool, taken) = (carriers.0.entry((used.table, rows, kind)).or_default(), taken.entry(kind).or_default());
        if *taken == pool.len() {
            pool.push(flow.add_column("what roaming rows found".into(), kind, rows, used.table));
            lattices.columns.extend(used.table.map(|table| (pool[*taken], table)));
        }
        *taken += 1;
        pool[*taken - 1]
    };
    let second = rows_of(statement);
    for output in outputs {
        let column = carrier(flow, output.kind());
        first.stores.push((column, output));
        second.body.push(Statement::Let(output, Op::Load(column, second.row)));
    }
    second.body.extend(inserts);
    if used.table.is_some() {
        return own_cells(flow, lattices, first, used);
    }
    let missed = carrier(flow, Kind::Bool);
    all_rows(flow, lattices, first, missed)
}

/// Takes out the inserts that only branches enclose, each with whether its row reaches it.
fn lift_inserts(flow: &mut Flow, statements: &mut Vec<Statement>, lifted: &mut Vec<(Value, Statement)>) {
    for mut statement in std::mem::take(statements) {
        match &mut statement {
            Statement::Insert { .. } => {
                lifted.push((Value::TRUE, statement));
                continue;
            }
            Statement::If { then, otherwise, results, .. } => {
                let mut arms = [then, otherwise];
                for arm in 0..2 {
                    let first = lifted.len();
                    deep(|| lift_inserts(flow, &mut arms[arm].statements, lifted));
                    for (reached, insert) in &mut lifted[first..] {
                        for value in insert.operands_mut().into_iter().chain([reached]) {
                            arms[1 - arm].results.push(Value::Constant(value.kind(), 0));
                            arms[arm].results.push(std::mem::replace(value, flow.name(value.kind())));
                            results.push(*value);
                        }
                    }
                }
            }
            _ => {}
        }
        statements.push(statement);
    }
}

fn guarded((reached, insert): (Value, Statement)) -> Statement {
    Statement::one_arm(reached, true, Block { statements: vec![insert], results: vec![] }, vec![])
}

pub(super) fn rows_of(statement: &mut Statement) -> &mut Each {
    match statement {
        Statement::Pass(each) | Statement::Fold(each) => each,
        Statement::Scatter(scatter) => &mut scatter.each,
        _ => unreachable!("only rows roam"),
    }
}

fn own_cells(flow: &mut Flow, lattices: &Lattices, pass: Each, used: &Use) -> (Vec<Statement>, Answers) {
    let mut local = Local::new(flow, lattices, pass, used);
    let missed = Tracker { flow, lattices, positions: &local.positions }.block(&mut local.pass.body, Value::FALSE);
    let value = fold_misses(flow, &mut local.pass, missed);
    local.narrow(flow);
    let slot = flow.add_slot("whether a cell was lacking", Kind::Integer, 0);
    (vec![Statement::Pass(local.pass), Statement::Write { slot, value }], Answers::Own { missed: slot })
}

fn all_rows(flow: &mut Flow, lattices: &Lattices, mut pass: Each, missed: ColumnId) -> (Vec<Statement>, Answers) {
    let columns = pass.stores.iter().map(|(column, _)| *column).collect();
    let lacked = Tracker { flow, lattices, positions: &FxHashSet::default() }.block(&mut pass.body, Value::FALSE);
    pass.stores.push((missed, lacked));
    let rows = flow.add_slot("the number of roaming rows", Kind::Integer, 0);
    let count = Statement::Write { slot: rows, value: pass.to };
    (vec![count, Statement::Pass(pass)], Answers::Shared { rows, missed, columns })
}

/// An integer that is above 0 after the rows if any of them `missed`.
fn fold_misses(flow: &mut Flow, each: &mut Each, missed: Value) -> Value {
    let values = vec![flow.compute(Op::Select(missed, Value::integer(1), Value::ZERO), &mut each.body)];
    let result = flow.name(Kind::Integer);
    each.folds.push(Fold { kind: FoldKind::Sum, values, results: vec![result] });
    result
}

/// Follows whether a row has wanted a cell that the part lacks. From then on it neither faults nor goes round a loop
/// whose length it has computed.
struct Tracker<'a> {
    flow: &'a mut Flow,
    lattices: &'a Lattices,
    positions: &'a FxHashSet<Value>,
}

impl Tracker<'_> {
    fn block(&mut self, statements: &mut Vec<Statement>, mut missed: Value) -> Value {
        for statement in std::mem::take(statements) {
            missed = deep(|| self.statement(statement, missed, statements));
        }
        missed
    }

    fn strays(&self, statement: &Statement) -> bool {
        matches!(statement, Statement::Let(_, Op::Load(column, row))
            if self.lattices.columns.contains_key(column) && !self.positions.contains(row))
    }

    fn statement(&mut self, mut statement: Statement, mut missed: Value, out: &mut Vec<Statement>) -> Value {
        let (strays, mut after) = (statement.contains(&|inner| self.strays(inner)), Vec::new());
        let mut code = Code { flow: self.flow, out };
        match &mut statement {
            _ if !strays && missed == Value::FALSE => {}
            Statement::Let(_, Op::Load(column, row)) if strays => {
                let (position, lacking) = code.position(self.lattices, *column, *row);
                (*row, missed) = (position, code.binary(Binary::Or, missed, lacking));
            }
            Statement::Check { holds, .. } => *holds = code.binary(Binary::Or, *holds, missed),
            Statement::If { then, otherwise, results, .. } => {
                for arm in [then, otherwise] {
                    let result = self.block(&mut arm.statements, missed);
                    arm.results.extend(strays.then_some(result));
                }
                if strays {
                    missed = self.flow.name(Kind::Bool);
                    results.push(missed);
                }
            }
            Statement::Loop(repeated) => {
                if let Rounds::Counted { from, to: to @ Value::Name(..), .. } = &mut repeated.rounds {
                    *to = code.select(missed, *from, *to);
                }
                let [before, result] = [(); 2].map(|()| self.flow.name(Kind::Bool));
                let last = self.block(&mut repeated.body.statements, before);
                if let Rounds::While { again } = &mut repeated.rounds {
                    *again = self.flow.compute(Op::Select(last, Value::FALSE, *again), &mut repeated.body.statements);
                }
                repeated.initial.push(std::mem::replace(&mut missed, result));
                repeated.parameters.push(before);
                repeated.body.results.push(last);
                repeated.results.push(result);
            }
            Statement::Fold(each) => {
                if each.table.is_none() && each.to.constant().is_none() {
                    each.to = code.select(missed, each.from, each.to);
                }
                let last = self.block(&mut each.body, missed);
                if strays {
                    let misses = fold_misses(self.flow, each, last);
                    let mut code = Code { flow: self.flow, out: &mut after };
                    let none = code.binary(Binary::Equal, misses, Value::ZERO);
                    let some = code.op(Op::Unary(Unary::Not, none));
                    missed = code.binary(Binary::Or, missed, some);
                }
            }
            _ => {}
        }
        out.push(statement);
        out.append(&mut after);
        missed
    }
}

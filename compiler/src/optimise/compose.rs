//! Makes one pass of two, though the second reads other rows of what the first stores: it computes those rows again.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::deep;
use crate::flow::{Block, ColumnId, Each, Flow, Op, Statement, Value, remove_dead, rename, silence, substitute, visit};

/// Whether a row of `pass` only computes and checks.
pub(super) fn is_plain(pass: &Each) -> bool {
    let plain =
        |inner: &Statement| matches!(inner, Statement::Let(..) | Statement::If { .. } | Statement::Check { .. });
    pass.erase.is_none() && pass.through.is_none() && !pass.holds(|inner| !plain(inner))
}

/// The rows at which `second` loads what `first` stores.
pub(super) fn rows_read(first: &Each, second: &Each) -> FxHashSet<Value> {
    let mut rows = FxHashSet::default();
    visit(&second.body, &mut |statement| match statement {
        Statement::Let(_, Op::Load(column, row)) if position_of(first, *column).is_some() => _ = rows.insert(*row),
        _ => {}
    });
    rows
}

fn position_of(pass: &Each, column: ColumnId) -> Option<usize> {
    pass.stores.iter().position(|(stored, _)| *stored == column)
}

/// A pass that does both, if they are over the same rows. `first` must be plain, and have no folds.
pub(super) fn compose(flow: &mut Flow, first: &Each, second: &Each) -> Option<Each> {
    let faults = |pass: &Each| pass.holds(|inner| matches!(inner, Statement::Check { .. }));
    // Only a row's own faults are raised, so one in a row that is computed again must not lead to another.
    if (first.table, first.to) != (second.table, second.to)
        || second.resizes()
        || (faults(first) && !rows_read(first, &checks_of(second)).is_empty())
    {
        return None;
    }
    let mut composed = Each { body: vec![], ..second.clone() };
    let own = write_row(flow, first, second.row, &mut composed.body);
    let mut body = second.body.clone();
    inline(flow, first, &mut body, FxHashMap::from_iter([(second.row, own.clone())]));
    composed.body.append(&mut body);
    let stores = first.stores.iter().map(|(column, _)| *column).zip(own);
    composed.stores.extend(stores.filter(|(column, _)| position_of(second, *column).is_none()));
    composed.origins.extend(&first.origins);
    composed.origins.sort();
    composed.origins.dedup();
    Some(composed)
}

/// `pass`, with only what decides whether it faults.
fn checks_of(pass: &Each) -> Each {
    let mut checks = Block { statements: pass.body.clone(), results: vec![] };
    remove_dead(&mut checks);
    Each { body: checks.statements, ..pass.outline() }
}

/// Adds the body of `pass` for `row`, and gives what it would store.
fn write_row(flow: &mut Flow, pass: &Each, row: Value, statements: &mut Vec<Statement>) -> Vec<Value> {
    let mut copy = pass.body.clone();
    let mut names = rename(flow, &mut copy);
    substitute(&mut copy, &FxHashMap::from_iter([(pass.row, row)]));
    names.insert(pass.row, row);
    statements.append(&mut copy);
    pass.stores.iter().map(|(_, value)| *names.get(value).unwrap_or(value)).collect()
}

/// Computes `source` wherever `statements` load what it stores, unless that row is `at_hand`.
fn inline(flow: &mut Flow, source: &Each, statements: &mut Vec<Statement>, mut at_hand: FxHashMap<Value, Vec<Value>>) {
    for mut statement in std::mem::take(statements) {
        if let Statement::Let(name, Op::Load(column, row)) = statement
            && let Some(position) = position_of(source, column)
        {
            let stored = at_hand.entry(row).or_insert_with(|| {
                let mut copy = Vec::new();
                let stored = write_row(flow, source, row, &mut copy);
                silence(&mut copy);
                statements.append(&mut copy);
                stored
            });
            statement = Statement::alias(name, stored[position]);
        }
        statement.children_mut().into_iter().for_each(|inner| deep(|| inline(flow, source, inner, at_hand.clone())));
        statements.push(statement);
    }
}

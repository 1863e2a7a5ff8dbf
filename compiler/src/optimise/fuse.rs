//! Fuses passes, and folds, over the same rows. What the first stores in a row, the second takes from a register.

use rustc_hash::FxHashMap;

use super::gather::{Joiner, gather};
use crate::flow::{ColumnId, Each, Flow, Op, Statement, Value, definitions, size, substitute, visit, visit_mut};

/// Past this many statements, a larger pass takes longer to compile and saves nothing that shows.
const MOST_STATEMENTS: usize = 2000;
/// A pass looks this many passes back for one to join, past those that it does not depend on.
const REACH: usize = 4;

pub(super) fn fuse_passes(flow: &Flow, statements: &mut Vec<Statement>) {
    gather(flow, &Fuser::Passes, statements);
    visit_mut(statements, &mut |statement| {
        if let Statement::Pass(pass) = statement {
            drop_idle_stores(pass);
        }
    });
}

pub(super) fn fuse_folds(flow: &Flow, statements: &mut Vec<Statement>) {
    gather(flow, &Fuser::Folds, statements);
}

enum Fuser {
    Passes,
    Folds,
}

impl Joiner for Fuser {
    fn wants(&self, statement: &Statement) -> bool {
        matches!((self, statement), (Self::Passes, Statement::Pass(_)) | (Self::Folds, Statement::Fold(_)))
    }

    fn reach(&self) -> usize {
        if matches!(self, Self::Passes) { REACH } else { 1 }
    }

    fn join(&self, flow: &Flow, first: &mut Statement, second: &mut Statement) -> Result<(), String> {
        let (Statement::Pass(first) | Statement::Fold(first), Statement::Pass(second) | Statement::Fold(second)) =
            (first, second)
        else {
            unreachable!("only passes and folds are wanted")
        };
        obstacle(flow, first, second).map_or(Ok(()), Err)?;
        append(first, second);
        Ok(())
    }

    fn refuse(&self, second: &mut Statement, reason: String) {
        if let Statement::Pass(pass) = second {
            pass.apart = Some(reason);
        }
    }
}

fn obstacle(flow: &Flow, first: &Each, second: &Each) -> Option<String> {
    if first.resizes() || (second.resizes() && !first.folds.is_empty()) {
        return Some("rows are inserted or erased".into());
    }
    if (first.table, first.from, first.to) != (second.table, second.from, second.to) {
        return Some("it is over other rows".into());
    }
    // Erasure moves the words that a pass stores, and only the table's own must move.
    if second.erase.is_some() && !first.stores_only_state(flow) {
        return Some("rows are inserted or erased".into());
    }
    if updates_keep_apart(first, second) || updates_keep_apart(second, first) {
        return Some("one of them adds to the totals of groups".into());
    }
    // A pass that only stores constants adds nothing.
    if !first.body.is_empty() && size(&first.body) + size(&second.body) > MOST_STATEMENTS {
        return Some("together they would be too large".into());
    }
    let mut stale = None;
    visit(&second.body, &mut |statement| {
        if let Statement::Let(_, Op::Load(column, position)) = statement
            && *position != second.row
            && first.stores.iter().any(|(stored, _)| stored == column)
        {
            stale = Some(*column);
        }
    });
    stale.map(|column| {
        format!("it reads other rows of `{}`, which the pass before it writes", flow.columns[column].label)
    })
}

fn updates_keep_apart(updating: &Each, other: &Each) -> bool {
    let is_updated = |column: &ColumnId| updating.updates.iter().any(|update| update.column == *column);
    let uses_totals = || {
        other.stores.iter().any(|(column, _)| is_updated(column))
            || other.holds(|inner| matches!(inner, Statement::Let(_, Op::Load(column, _)) if is_updated(column)))
    };
    !updating.updates.is_empty() && (!other.folds.is_empty() || other.resizes() || uses_totals())
}

fn append(first: &mut Each, second: &mut Each) {
    let mut replacements = FxHashMap::from_iter([(second.row, first.row)]);
    visit_mut(&mut second.body, &mut |statement| {
        if let Statement::Let(name, Op::Load(column, _)) = statement
            && let Some((_, value)) = first.stores.iter().find(|(stored, _)| stored == column)
        {
            replacements.insert(*name, *value);
        }
    });
    substitute(&mut second.body, &replacements);
    let replaced = |value: &mut Value| *value = replacements.get(value).copied().unwrap_or(*value);
    second.operands_mut().into_iter().for_each(replaced);
    first.body.append(&mut second.body);
    first.stores.retain(|(column, _)| second.stores.iter().all(|(again, _)| again != column));
    first.stores.append(&mut second.stores);
    first.updates.append(&mut second.updates);
    first.folds.append(&mut second.folds);
    first.erase = second.erase;
    first.most = first.most.min(second.most);
    first.through = first.through.or(second.through).filter(|_| first.folds.is_empty() && !first.resizes());
    first.origins.append(&mut second.origins);
    first.origins.sort();
    first.origins.dedup();
}

/// Drops the stores that put back what the row held, as a copy to a local and back does once it is fused.
fn drop_idle_stores(pass: &mut Each) {
    if !pass.resizes() {
        let defined = definitions(&pass.body);
        pass.stores.retain(|(column, value)| defined.get(value) != Some(&Op::Load(*column, pass.row)));
    }
}

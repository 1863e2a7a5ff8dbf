//! Finds where a column is loaded at a row that an index lists.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::deep;
use crate::flow::{ColumnId, Op, Statement, Value, definitions, visit_mut};

/// `name = column[order[position]]`.
#[derive(Clone, Copy)]
pub(super) struct MemberLoad {
    pub name: Value,
    pub column: ColumnId,
    pub order: ColumnId,
    pub position: Value,
    /// How many loops and folds are around it, not counting its pass.
    pub depth: u32,
}

pub(super) fn member_loads(statements: &[Statement], orders: &BTreeSet<ColumnId>) -> Vec<MemberLoad> {
    let mut loads = Vec::new();
    if !orders.is_empty() {
        find(statements, (&definitions(statements), orders), None, &mut loads);
    }
    loads
}

fn find(
    statements: &[Statement],
    (known, orders): (&FxHashMap<Value, Op>, &BTreeSet<ColumnId>),
    depth: Option<u32>,
    loads: &mut Vec<MemberLoad>,
) {
    for statement in statements {
        if let Statement::Let(name, Op::Load(column, row)) = *statement
            && let Some(&Op::Load(order, position)) = known.get(&row)
            && orders.contains(&order)
        {
            loads.push(MemberLoad { name, column, order, position, depth: depth.unwrap_or(0) });
        }
        let depth = match statement {
            Statement::Pass(_) => Some(0),
            Statement::Loop(_) | Statement::Fold(_) => depth.map(|depth| depth + 1),
            _ => depth,
        };
        statement.children().into_iter().for_each(|inner| deep(|| find(inner, (known, orders), depth, loads)));
    }
}

/// Whether each row is fetched many times by the `loads` of one column, as by `within` or by a `by` under `at`.
pub(super) fn are_repeated<'a>(loads: impl IntoIterator<Item = &'a MemberLoad>) -> bool {
    loads.into_iter().map(|load| if load.depth > 1 { 4 } else { load.depth }).sum::<u32>() >= 4
}

/// Has each of `loads` read its column's copy, if that is among `copies`.
pub(super) fn read_copies(
    statements: &mut [Statement],
    loads: &[MemberLoad],
    copies: impl Fn(&MemberLoad) -> Option<ColumnId>,
) {
    let direct = |load: &MemberLoad| Some((load.name, Op::Load(copies(load)?, load.position)));
    let direct: FxHashMap<Value, Op> = loads.iter().filter_map(direct).collect();
    visit_mut(statements, &mut |statement| {
        if let Statement::Let(name, op) = statement {
            *op = direct.get(name).copied().unwrap_or(*op);
        }
    });
}

//! Copies columns into the order of an index that changes, so that groups read neighbouring words.
//!
//! A column that no step writes can go through the sort with its keys. Any column that a pass would fetch many times
//! over is gathered once, just before that pass.

use std::collections::{BTreeMap, BTreeSet};

use super::members::{MemberLoad, are_repeated, member_loads, read_copies};
use crate::deep;
use crate::flow::{
    Block, ColumnId, Each, Effects, Flow, Kind, Location, MOST_CARRIED, Op, Sort, Statement, Writer, int, remove_dead,
    visit, visit_mut,
};
use crate::settings::{Optimisation, Settings};

/// Columns of this many words together stay in the last cache, from which a random fetch is cheap.
const CACHED_WORDS: u32 = 1 << 22;
const FEWEST_CARRIED_ROWS: u32 = 1 << 16;
const FEWEST_GATHERED_ROWS: u32 = 1 << 12;
/// A sort of up to this many groups moves each row once.
const MOST_FEW_GROUPS: u32 = 255;
/// A pass with fewer rows than this share of an index's may well read only a few of its groups.
const LEAST_SHARE: u32 = 64;

/// Every sort in `blocks`, by its order.
pub(super) fn sorts<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> BTreeMap<ColumnId, Sort> {
    let mut sorts = BTreeMap::new();
    for block in blocks {
        visit(&block.statements, &mut |statement| {
            if let Statement::Sort(sort) = statement {
                sorts.insert(sort.order, *sort);
            }
        });
    }
    sorts
}

fn add_copy(flow: &mut Flow, column: ColumnId, order: ColumnId) -> ColumnId {
    let (original, length) = (flow.columns[column].clone(), flow.columns[order].length);
    flow.add_column(format!("{} in group order", original.label), original.kind, length, original.table)
}

/// Has the sorts behind `orders` carry what is read through them, where that is faster. Gives the columns carried.
pub(super) fn carry(flow: &mut Flow, step: &mut Block, orders: &BTreeSet<ColumnId>) -> Vec<Location> {
    let (loads, sorts) = (member_loads(&step.statements, orders), sorts([&*step]));
    let written = Effects::of(flow, &step.statements).writes;
    let mut wanted = BTreeMap::<ColumnId, BTreeSet<ColumnId>>::new();
    for load in loads.iter().filter(|load| !written.contains(&Location::Column(load.column))) {
        if flow.columns[load.order].table.is_some_and(|table| flow.tables[table].columns.contains(&load.column)) {
            wanted.entry(load.order).or_default().insert(load.column);
        }
    }
    wanted.retain(|order, columns| {
        let (rows, groups) = (flow.columns[*order].length, sorts.get(order).map_or(u32::MAX, |sort| sort.groups));
        let is_faster = rows > CACHED_WORDS || (rows >= FEWEST_CARRIED_ROWS && groups <= MOST_FEW_GROUPS);
        is_faster && sorts.contains_key(order) && columns.len() <= MOST_CARRIED
    });
    if wanted.is_empty() {
        return vec![];
    }
    let pairs = wanted.iter().flat_map(|(order, columns)| columns.iter().map(|column| (*order, *column)));
    let copies: BTreeMap<_, _> =
        pairs.map(|(order, column)| ((order, column), add_copy(flow, column, order))).collect();
    read_copies(&mut step.statements, &loads, |load| copies.get(&(load.order, load.column)).copied());
    remove_dead(step);
    let read = Effects::of(flow, &step.statements).reads;
    visit_mut(&mut step.statements, &mut |statement| {
        if let Statement::Sort(sort) = statement
            && let Some(columns) = wanted.get(&sort.order)
        {
            sort.lists = read.contains(&Location::Column(sort.order));
            for (place, column) in sort.carried.iter_mut().zip(columns) {
                *place = Some([*column, copies[&(sort.order, *column)]]);
            }
        }
    });
    copies.into_keys().map(|(_, column)| Location::Column(column)).collect()
}

/// Gathers, before each pass, the columns that it would fetch many times through an index.
pub(crate) fn gather_ahead(flow: &mut Flow, settings: &Settings) {
    let is_long = |order: &ColumnId| flow.columns[*order].length >= FEWEST_GATHERED_ROWS;
    let orders: BTreeSet<_> = sorts(flow.routines.values()).into_keys().filter(is_long).collect();
    if orders.is_empty() || !settings.allows(Optimisation::Reorder) {
        return;
    }
    let mut gatherer = Gatherer { orders, copies: BTreeMap::new() };
    flow.transform(|flow, mut block| {
        gatherer.rewrite(flow, &mut block.statements);
        remove_dead(&mut block);
        block
    });
}

struct Gatherer {
    orders: BTreeSet<ColumnId>,
    copies: BTreeMap<(ColumnId, ColumnId), ColumnId>,
}

impl Gatherer {
    fn rewrite(&mut self, flow: &mut Flow, statements: &mut Vec<Statement>) {
        for mut statement in std::mem::take(statements) {
            match &statement {
                Statement::Pass(_) => self.gather_for(flow, &mut statement, statements),
                Statement::If { .. } | Statement::Loop(_) => {
                    statement.children_mut().into_iter().for_each(|inner| deep(|| self.rewrite(flow, inner)));
                }
                _ => {}
            }
            statements.push(statement);
        }
    }

    fn gather_for(&mut self, flow: &mut Flow, statement: &mut Statement, before: &mut Vec<Statement>) {
        let loads = member_loads(std::slice::from_ref(statement), &self.orders);
        let Statement::Pass(pass) = statement else { return };
        let mut wanted = BTreeMap::<_, Vec<&MemberLoad>>::new();
        loads.iter().for_each(|load| wanted.entry((load.order, load.column)).or_default().push(load));
        wanted.retain(|(order, _), loads| {
            are_repeated(loads.iter().copied()) && pass.most >= flow.columns[*order].length / LEAST_SHARE
        });
        for pairs in Vec::from_iter(wanted.keys().copied()).chunk_by(|a, b| a.0 == b.0) {
            let (order, rows) = (pairs[0].0, flow.columns[pairs[0].0].length);
            let table = flow.columns[order].table;
            let count = match table.filter(|table| flow.tables[*table].axes.is_empty()) {
                Some(_) if pass.table == table => pass.to,
                Some(table) => flow.compute(Op::Read(flow.tables[table].count), before),
                None => int(rows),
            };
            let at_once = if rows > 2 * CACHED_WORDS { pairs.len() } else { (CACHED_WORDS / rows).max(1) as usize };
            for pairs in pairs.chunks(at_once) {
                let row = flow.name(Kind::Integer);
                let mut gathering = Each { table, origins: pass.origins.clone(), ..Each::new(row, count, rows) };
                let mut writer = Writer::new(flow, &mut gathering.body);
                let member = writer.load(order, row);
                for &(_, column) in pairs {
                    let copy =
                        self.copies.entry((order, column)).or_insert_with(|| add_copy(writer.flow, column, order));
                    gathering.stores.push((*copy, writer.load(column, member)));
                }
                before.push(Statement::Pass(gathering));
            }
        }
        let copy = |load: &MemberLoad| {
            let pair = (load.order, load.column);
            wanted.contains_key(&pair).then(|| self.copies[&pair])
        };
        read_copies(&mut pass.body, &loads, copy);
    }
}

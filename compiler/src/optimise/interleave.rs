//! Interleaves columns that are fetched together through a changing index into one, so a row costs one trip to memory.
//!
//! Such an index lists rows in no useful order, and memory is fetched in lines of many words. Only columns that no
//! step changes are interleaved, which is done once, in `prepare`.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::members::{MemberLoad, are_repeated, member_loads};
use crate::deep;
use crate::flow::{Binary, ColumnId, Each, Effects, Flow, Kind, Location, Op, Statement, Unary, Value};

/// As many words as one trip to memory is sure to bring.
const MOST_FIELDS: u32 = 8;

/// Where a column's words are in an interleaved one: row `r` is at `r * width + place`.
#[derive(Clone, Copy)]
struct Field {
    interleaved: ColumnId,
    width: u32,
    place: u32,
}

/// Redirects the loads in `step` at the rows that `orders` list, and gives the passes that interleave their columns,
/// none longer than `most_words`.
pub(super) fn interleave(
    flow: &mut Flow,
    step: &mut Vec<Statement>,
    orders: &BTreeSet<ColumnId>,
    most_words: u32,
) -> Vec<Statement> {
    let (mut loads, written) = (member_loads(step, orders), Effects::of(flow, step).writes);
    loads.retain(|load| {
        flow.columns[load.order].table.is_some_and(|table| flow.tables[table].columns.contains(&load.column))
            && !written.contains(&Location::Column(load.column))
    });
    let mut fetched = BTreeMap::<ColumnId, BTreeMap<ColumnId, Vec<&MemberLoad>>>::new();
    loads.iter().for_each(|load| fetched.entry(load.order).or_default().entry(load.column).or_default().push(load));
    let (mut fields, mut passes) = (BTreeMap::new(), Vec::new());
    for (order, mut columns) in fetched {
        // These are better copied into the index's order.
        columns.retain(|_, loads| !are_repeated(loads.iter().copied()));
        let widest = (most_words / flow.columns[order].length).clamp(1, MOST_FIELDS);
        for columns in Vec::from_iter(columns.into_keys()).chunks(widest as usize).filter(|columns| columns.len() > 1) {
            let (interleaved, pass) = interleaving(flow, columns);
            let field = |place| Field { interleaved, width: columns.len() as u32, place };
            fields.extend(columns.iter().zip(0..).map(|(column, place)| ((order, *column), field(place))));
            passes.push(Statement::Pass(pass));
        }
    }
    let redirected =
        loads.iter().filter_map(|load| Some((load.name, *fields.get(&(load.order, load.column))?))).collect();
    redirect(flow, step, &redirected);
    passes
}

/// A new column for the words of `columns`, row by row, and the pass that fills it.
fn interleaving(flow: &mut Flow, columns: &[ColumnId]) -> (ColumnId, Each) {
    let (first, width) = (flow.columns[columns[0]].clone(), Value::integer(columns.len() as i32));
    let length = first.length * columns.len() as u32;
    let interleaved =
        flow.add_column(format!("{} and others, interleaved", first.label), Kind::Integer, length, first.table);
    let mut pass = Each::new(flow.name(Kind::Integer), Value::integer(length as i32), length);
    let mut compute = |op| flow.compute(op, &mut pass.body);
    let [row, place] = [Binary::Divide, Binary::Remainder].map(|op| compute(Op::Binary(op, pass.row, width)));
    let mut chosen = Value::ZERO;
    for (column, own) in columns.iter().zip(0..) {
        let loaded = compute(Op::Load(*column, row));
        let word = match loaded.kind() {
            Kind::Float => compute(Op::Unary(Unary::Bits, loaded)),
            Kind::Bool => compute(Op::Select(loaded, Value::integer(1), Value::ZERO)),
            Kind::Double => compute(Op::Unary(Unary::Cast(Kind::Integer), loaded)),
            Kind::Integer => loaded,
        };
        let is_own = compute(Op::Binary(Binary::Equal, place, Value::integer(own)));
        chosen = compute(Op::Select(is_own, word, chosen));
    }
    pass.stores.push((interleaved, chosen));
    (interleaved, pass)
}

fn redirect(flow: &mut Flow, statements: &mut Vec<Statement>, fields: &FxHashMap<Value, Field>) {
    for mut statement in std::mem::take(statements) {
        statement.children_mut().into_iter().for_each(|inner| deep(|| redirect(flow, inner, fields)));
        if let Statement::Let(name, op) = &mut statement
            && let (Op::Load(_, row), Some(field)) = (*op, fields.get(name))
        {
            let first = flow.compute(Op::Binary(Binary::Multiply, row, Value::integer(field.width as i32)), statements);
            let position = flow.compute(Op::Binary(Binary::Add, first, Value::integer(field.place as i32)), statements);
            let load = Op::Load(field.interleaved, position);
            *op = match name.kind() {
                Kind::Float => Op::Unary(Unary::FromBits, flow.compute(load, statements)),
                Kind::Bool => Op::Binary(Binary::Equal, flow.compute(load, statements), Value::integer(1)),
                Kind::Double => Op::Unary(Unary::Cast(Kind::Double), flow.compute(load, statements)),
                Kind::Integer => load,
            };
        }
        statements.push(statement);
    }
}

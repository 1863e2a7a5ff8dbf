//! Turns each [`Scatter`] of folds that need no order into a pass whose rows update their groups' totals atomically.
//!
//! Every total starts as 0, and is a sum or the greatest of some words. So an extreme is kept in a code that is 0 over
//! no rows, and that grows as the value becomes more extreme. Whatever loads a total decodes it.

use rustc_hash::FxHashMap;

use crate::deep;
use crate::flow::{
    Atomic, Binary, ColumnId, Each, Entry, Flow, FoldKind, Kind, Op, Rebuilder, Scatter, Statement, Unary, Update,
    Value, Writer, int,
};
use crate::settings::{Scatters, Settings};

const SIGN: u32 = 1 << 31;
/// The bits of minus infinity, inverted.
const LEAST_FLOAT: u32 = !0xff80_0000;

pub(crate) fn expand_scatters(flow: &mut Flow, settings: &Settings) {
    if settings.scatters != Scatters::OrderFree {
        return;
    }
    let (mut step, mut expander) = (flow.take(Entry::Step), Expander::default());
    expander.expand(flow, &mut step.statements);
    if !expander.codes.is_empty() {
        flow.atomic.extend(expander.codes.into_keys());
        step = Rebuilder::repeat(flow, &step, 1);
    }
    flow.routines.insert(Entry::Step, step);
}

#[derive(Default)]
struct Expander {
    /// The fold behind each column of totals.
    codes: FxHashMap<ColumnId, FoldKind>,
}

impl Expander {
    fn expand(&mut self, flow: &mut Flow, statements: &mut Vec<Statement>) {
        let mut clearings = Vec::new();
        for mut statement in std::mem::take(statements) {
            match statement {
                Statement::Scatter(scatter) => {
                    clearings.push(clearing(flow, &scatter));
                    statements.extend(self.passes(flow, scatter).map(Statement::Pass));
                }
                Statement::Let(name, Op::Load(column, group)) if let Some(fold) = self.codes.get(&column) => {
                    let mut writer = Writer::new(flow, statements);
                    let code = writer.load(column, group);
                    let total = decode(&mut writer, *fold, name.kind(), code);
                    statements.push(Statement::alias(name, total));
                }
                _ => {
                    statement.children_mut().into_iter().for_each(|inner| deep(|| self.expand(flow, inner)));
                    statements.push(statement);
                }
            }
        }
        // They go first, where they stand between no two passes that could be one.
        statements.splice(0..0, clearings);
    }

    /// A pass that finds the totals, and one that finds the first row to have each extreme of an `argmin`. Their names
    /// are the same until the next rebuilding.
    fn passes(&mut self, flow: &mut Flow, Scatter { each, key, totals, .. }: Scatter) -> [Each; 2] {
        // Over a lattice it would be taken for a stencil.
        let mut first = Each { table: each.table.filter(|table| flow.tables[*table].axes.is_empty()), ..each };
        let mut ties = Vec::new();
        for total in totals {
            let atomic = if total.kind == FoldKind::Sum { Atomic::Add } else { Atomic::Max };
            let mut updates = total.values.into_iter().zip(total.columns).map(|(value, column)| {
                flow.columns[column].kind = Kind::Integer;
                self.codes.insert(column, total.kind);
                let value = encode(&mut Writer::new(flow, &mut first.body), total.kind, value);
                Update { atomic, column, position: key, value }
            });
            let (Some(update), row) = (updates.next(), updates.next()) else { continue };
            first.updates.push(update);
            ties.extend(row.map(|row| (update, row)));
        }
        let mut second = Each { updates: vec![], ..first.clone() };
        for (rank, row) in ties {
            let mut writer = Writer::new(flow, &mut second.body);
            let best = writer.load(rank.column, key);
            let is_best = writer.binary(Binary::Equal, rank.value, best);
            let value = writer.select(is_best, row.value, Value::ZERO);
            second.updates.push(Update { value, ..row });
        }
        [first, second]
    }
}

fn clearing(flow: &mut Flow, scatter: &Scatter) -> Statement {
    let stores = scatter.totals.iter().flat_map(|total| &total.columns).map(|column| (*column, Value::ZERO)).collect();
    let pass = Each::new(flow.name(Kind::Integer), int(scatter.groups), scatter.groups);
    Statement::Pass(Each { stores, origins: scatter.each.origins.clone(), ..pass })
}

/// What turns an integer into its code, and back.
fn mask(fold: FoldKind) -> Value {
    match fold {
        FoldKind::Sum => Value::ZERO,
        FoldKind::Max => int(SIGN),
        FoldKind::Min | FoldKind::First => int(!SIGN),
    }
}

/// A float's code is greatest for `nan`.
fn encode(writer: &mut Writer, fold: FoldKind, value: Value) -> Value {
    if value.kind() != Kind::Float {
        return writer.binary(Binary::Xor, value, mask(fold));
    }
    let rising = if fold == FoldKind::Min { writer.op(Op::Unary(Unary::Negate, value)) } else { value };
    let bits = writer.op(Op::Unary(Unary::Bits, rising));
    let signs = writer.binary(Binary::ShiftRight, bits, int(31));
    let flips = writer.binary(Binary::Or, signs, int(SIGN));
    let ordered = writer.binary(Binary::Xor, bits, flips);
    writer.subtract(ordered, int(LEAST_FLOAT))
}

fn decode(writer: &mut Writer, fold: FoldKind, kind: Kind, code: Value) -> Value {
    if kind != Kind::Float {
        return writer.binary(Binary::Xor, code, mask(fold));
    }
    let ordered = writer.add(code, int(LEAST_FLOAT));
    let is_positive = writer.less(ordered, Value::ZERO);
    let flips = writer.select(is_positive, int(SIGN), Value::NONE);
    let bits = writer.binary(Binary::Xor, ordered, flips);
    let rising = writer.op(Op::Unary(Unary::FromBits, bits));
    if fold == FoldKind::Min { writer.op(Op::Unary(Unary::Negate, rising)) } else { rising }
}

//! Brings a sender's values to the passes that deliver them: each is either saved in a column or computed again.
//!
//! A material point sends `w[i].x * w[k].y * (momentum + affine * apart(i, k))` to nine cells. What all nine use and the
//! ninth part of the work starts from is saved: its place in its cell, `momentum` and `affine`, which are eight words.
//! The stress behind `affine` is thus worked out once, and the weights again by each cell that gathers.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Expander;
use super::stage::Stage;
use crate::deep;
use crate::flow::{Binary, ColumnId, Double, Each, Kind, Op, Statement, Unary, Value};

pub struct Recall<'s> {
    stage: &'s Stage,
    /// What the stage's code names. Any other value is the same for all senders, and needs no recalling.
    given: FxHashSet<Value>,
    /// The columns that change before every send is delivered.
    changing: BTreeSet<ColumnId>,
    saved: BTreeMap<Value, ColumnId>,
}

/// Where recalling stops: the values that are loaded, each from its column at the sender's row.
pub type Cut = BTreeMap<Value, ColumnId>;

impl<'s> Recall<'s> {
    pub fn new(stage: &'s Stage, changing: impl Iterator<Item = ColumnId>) -> Self {
        let given = stage.code.iter().flat_map(Statement::outputs).copied().collect();
        Recall { stage, given, changing: changing.collect(), saved: BTreeMap::new() }
    }

    pub fn senders(&self) -> &'s Each {
        &self.stage.senders
    }

    /// The stores that the stage's pass must make.
    pub fn saved(self) -> Vec<(ColumnId, Value)> {
        self.saved.into_iter().map(|(value, column)| (column, value)).collect()
    }

    /// The operation behind `value`, if a later pass gets the same from it at a small cost.
    fn repeatable(&self, value: Value) -> Option<Op> {
        self.stage.definitions.get(&value).copied().filter(|op| match op {
            Op::Load(column, _) => !self.changing.contains(column),
            Op::Call(..) | Op::Indexed { .. } => false,
            Op::Read(_)
            | Op::Unary(..)
            | Op::Binary(..)
            | Op::Double { .. }
            | Op::Select(..)
            | Op::Shift { .. }
            | Op::Cell { .. }
            | Op::Coordinate { .. } => true,
        })
    }

    /// The column that already holds `value` at the sender's row.
    fn own_column(&self, value: Value) -> Option<ColumnId> {
        match self.repeatable(value) {
            Some(Op::Load(column, row)) if row == self.stage.senders.row => Some(column),
            _ => None,
        }
    }

    /// What `roots` are computed from, going no further than what cannot be repeated or what `stops` picks: the values
    /// passed on the way, and those stopped at.
    fn trace(&self, roots: &[Value], stops: impl Fn(Value, Op) -> bool) -> (FxHashSet<Value>, BTreeSet<Value>) {
        let (mut passed, mut stopped, mut waiting) = (FxHashSet::default(), BTreeSet::new(), roots.to_vec());
        while let Some(value) = waiting.pop() {
            if self.given.contains(&value) && passed.insert(value) {
                match self.repeatable(value).filter(|op| !stops(value, *op)) {
                    Some(op) => waiting.extend(op.operands()),
                    None => _ = stopped.insert(value),
                }
            }
        }
        (passed, stopped)
    }

    /// For keys, which are made from `bases`. Each of those is computed again if it can be, so that an index that no
    /// step changes is seen to be one.
    fn stops_for_keys(&self, roots: &[Value], bases: &[Value]) -> BTreeSet<Value> {
        let lost: Vec<&Value> = bases.iter().filter(|base| !self.trace(&[**base], |_, _| false).1.is_empty()).collect();
        self.trace(roots, |value, _| lost.contains(&&value)).1
    }

    /// For the values of several parcels: what all of them use, and whatever is dear.
    fn stops_for_values(&self, parcels: &[Vec<Value>]) -> BTreeSet<Value> {
        let mut users = FxHashMap::<Value, usize>::default();
        for value in parcels.iter().flat_map(|roots| self.trace(roots, |_, _| false).0) {
            *users.entry(value).or_default() += 1;
        }
        // A value and its negation, as a spring sends to its two ends, are saved once.
        let is_free = |op| {
            matches!(op, Op::Unary(Unary::Negate, _) | Op::Binary(Binary::Xor, _, Value::Constant(Kind::Double, _)))
        };
        let roots = parcels.concat();
        let shared = self.trace(&roots, |value, op| (users[&value] == parcels.len() || is_dear(op)) && !is_free(op)).1;
        let whole = self.trace(&roots, |_, op| !is_free(op)).1;
        if shared.len() <= whole.len() { shared } else { whole }
    }

    /// Adds to `code` what names `roots` again for a sender, loading the values of `cut`.
    pub fn write(&self, roots: &[Value], cut: &Cut, code: &mut Vec<Statement>) {
        let mut done = FxHashSet::default();
        roots.iter().for_each(|root| self.write_value(*root, cut, &mut done, code));
    }

    fn write_value(&self, value: Value, cut: &Cut, done: &mut FxHashSet<Value>, code: &mut Vec<Statement>) {
        if !(self.given.contains(&value) && done.insert(value)) {
            return;
        }
        if let Some(column) = cut.get(&value) {
            return code.push(Statement::Let(value, Op::Load(*column, self.stage.senders.row)));
        }
        let op = self.stage.definitions[&value];
        op.operands().into_iter().for_each(|operand| deep(|| self.write_value(*operand, cut, done, code)));
        code.push(Statement::Let(value, op));
    }
}

fn is_dear(op: Op) -> bool {
    match op {
        Op::Binary(Binary::Divide, a, _) => a.kind() == Kind::Float,
        Op::Double { op, .. } => matches!(op, Double::Divide | Double::Sqrt),
        Op::Load(..) | Op::Unary(Unary::Sqrt, _) | Op::Call(..) => true,
        Op::Read(_) | Op::Unary(..) | Op::Binary(..) | Op::Select(..) => false,
        Op::Shift { .. } | Op::Coordinate { .. } | Op::Cell { .. } | Op::Indexed { .. } => false,
    }
}

impl Expander<'_> {
    pub(super) fn cut_for_keys(&mut self, recall: &mut Recall, roots: &[Value], bases: &[Value]) -> Cut {
        self.save(recall.stops_for_keys(roots, bases), recall)
    }

    pub(super) fn cut_for_values(&mut self, recall: &mut Recall, parcels: &[Vec<Value>]) -> Cut {
        self.save(recall.stops_for_values(parcels), recall)
    }

    fn save(&mut self, values: BTreeSet<Value>, recall: &mut Recall) -> Cut {
        let column = |value: Value| {
            let (held, senders) = (recall.own_column(value), recall.senders());
            let new = || self.column(value.kind(), senders);
            (value, held.unwrap_or_else(|| *recall.saved.entry(value).or_insert_with(new)))
        };
        values.into_iter().map(column).collect()
    }
}

//! Folds. Each kind is a few of `Flow`'s, to which a row that `where` rejects contributes their identities.

use std::ops::Range;

use lusine_syntax::Span;

use super::state::kind_of;
use super::{Lowerer, whole};
use crate::flow::{self, Binary, Each, FoldKind as Combine, Kind, Statement, Unary, Value};
use crate::program::{Among, Fold, FoldKind, Rows, TableId};

/// One running total of a fold.
#[derive(Clone, Copy)]
pub(super) struct Total {
    pub combine: Combine,
    pub kind: Kind,
}

impl Total {
    pub fn width(self) -> usize {
        if self.combine == Combine::First { 2 } else { 1 }
    }

    pub fn identities(totals: &[Total]) -> Vec<Value> {
        totals.iter().flat_map(|total| vec![total.combine.identity(total.kind); total.width()]).collect()
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn fold(&mut self, fold: &'a Fold, span: Span) -> Vec<Value> {
        let totals = self.totals(fold);
        let results = match (fold.over, fold.among) {
            (Rows::Range(count), _) => {
                let count = self.scalar(count);
                self.fold_range(fold, &totals, count)
            }
            (Rows::Table(table), Among::All) => {
                let (count, most) = (self.count(table), self.program.tables[table].capacity);
                self.fold_listed(fold, &totals, (Some(table), most), (Value::ZERO, count), |_, row| row)
            }
            (Rows::Table(table), Among::By { relation, target }) => {
                let ((index, bounds), most) = (self.group(fold, relation, target), self.program.tables[table].capacity);
                self.fold_listed(fold, &totals, (None, most), bounds, |this, position| this.member(index, position))
            }
            (Rows::Table(_), Among::Within { points, centre, radius, period }) => match period {
                Some(period) => self.fold_periodic(fold, &totals, [points, centre, radius, period], span),
                None => self.fold_near(fold, &totals, [points, centre, radius], span),
            },
        };
        self.conclude(fold.kind, results)
    }

    fn totals(&self, fold: &Fold) -> Vec<Total> {
        let scalars = fold.value.map_or(vec![], |value| self.program.scalars(self.program.expressions[value].ty));
        let each = |combine| scalars.iter().map(move |ty| Total { combine, kind: kind_of(*ty) });
        let integer = |combine| Total { combine, kind: Kind::Integer };
        match fold.kind {
            FoldKind::Sum => each(Combine::Sum).collect(),
            FoldKind::Mean => each(Combine::Sum).chain([integer(Combine::Sum)]).collect(),
            FoldKind::Min => each(Combine::Min).collect(),
            FoldKind::Max => each(Combine::Max).collect(),
            FoldKind::ArgMin | FoldKind::ArgMax => vec![integer(Combine::First)],
            FoldKind::Count | FoldKind::Any | FoldKind::All => vec![integer(Combine::Sum)],
        }
    }

    /// Folds the rows that `row_at` lists between `bounds`, which are at `most` so far apart.
    pub(super) fn fold_listed(
        &mut self,
        fold: &'a Fold,
        totals: &[Total],
        (table, most): (Option<TableId>, u32),
        bounds: (Value, Value),
        row_at: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Vec<Value> {
        if fold.value.is_none() && fold.condition.is_none() {
            return vec![self.binary(Binary::Subtract, bounds.1, bounds.0)];
        }
        let (each, needs) = self.each(table, bounds, most, |this, each| {
            let row = row_at(this, each.row);
            let values = this.terms(fold, totals, row);
            this.add_folds(each, totals, values);
        });
        self.place_fold(each, needs)
    }

    /// What `row` gives to each total.
    pub(super) fn terms(&mut self, fold: &Fold, totals: &[Total], row: Value) -> Vec<Value> {
        self.at_row(fold, row, |this| {
            let kept = fold.condition.map_or(Value::TRUE, |condition| this.scalar(condition));
            this.values_if(kept, Total::identities(totals), |this| this.contribution(fold, row))
        })
    }

    /// Adds the current `row` to the totals that the variables `held` hold, if the condition keeps it.
    pub(super) fn add_if_kept(&mut self, fold: &Fold, totals: &[Total], held: Range<usize>, row: Value) {
        let kept = fold.condition.map_or(Value::TRUE, |condition| self.scalar(condition));
        self.when(kept, |this| {
            let values = this.contribution(fold, row);
            let next = this.accumulate(totals, &this.variables.all(held.clone()), &values);
            this.variables.set_all(held, next);
        });
    }

    pub(super) fn add_folds(&mut self, each: &mut Each, totals: &[Total], values: Vec<Value>) {
        let mut values = values.into_iter();
        for total in totals {
            let values: Vec<Value> = values.by_ref().take(total.width()).collect();
            let results = values.iter().map(|_| self.build.flow.name(total.kind)).collect();
            each.folds.push(flow::Fold { kind: total.combine, values, results });
        }
    }

    pub(super) fn place_fold(&mut self, each: Each, needs: flow::Needs) -> Vec<Value> {
        let results = each.outputs().into_iter().copied().collect();
        self.build.place(Statement::Fold(each), needs);
        results
    }

    /// Lowers `body` with `row` as the fold's current row.
    pub(super) fn at_row<T>(&mut self, fold: &Fold, row: Value, body: impl FnOnce(&mut Self) -> T) -> T {
        let current = if let Rows::Table(table) = fold.over { self.current_row(table, row) } else { vec![row] };
        self.with(fold.row, current, |this| this.blaming(row, body))
    }

    /// What a kept row gives to each total.
    pub(super) fn contribution(&mut self, fold: &Fold, row: Value) -> Vec<Value> {
        let mut values = fold.value.map_or(vec![], |value| self.expression(value));
        match fold.kind {
            FoldKind::Sum | FoldKind::Min | FoldKind::Max => {}
            FoldKind::Mean => values.push(whole(1)),
            FoldKind::Count => values = vec![whole(1)],
            FoldKind::Any => values = vec![self.select(values[0], whole(1), Value::ZERO)],
            FoldKind::All => values = vec![self.select(values[0], Value::ZERO, whole(1))],
            FoldKind::ArgMin | FoldKind::ArgMax => values = vec![self.rank(values[0], fold.kind), row],
        }
        values
    }

    /// An integer that is least for the extreme, which `nan` always is.
    fn rank(&mut self, value: Value, kind: FoldKind) -> Value {
        let mut rising = value;
        if value.kind() == Kind::Float {
            let bits = self.unary(Unary::Bits, value);
            let (negative, flipped) = (self.is_none(bits), self.binary(Binary::Xor, bits, Value::integer(i32::MAX)));
            rising = self.select(negative, flipped, bits);
        }
        match (kind, value.kind()) {
            (FoldKind::ArgMax, _) => self.not(rising),
            (_, Kind::Float) => {
                let undefined = self.unary(Unary::IsNan, value);
                self.select(undefined, Value::integer(i32::MIN), rising)
            }
            _ => rising,
        }
    }

    fn conclude(&mut self, kind: FoldKind, mut totals: Vec<Value>) -> Vec<Value> {
        match kind {
            FoldKind::Sum | FoldKind::Min | FoldKind::Max | FoldKind::Count => totals,
            FoldKind::Mean => {
                let count = totals.pop().expect("a mean counts its rows");
                let count = self.unary(Unary::ToFloat, count);
                totals.into_iter().map(|sum| self.binary(Binary::Divide, sum, count)).collect()
            }
            FoldKind::ArgMin | FoldKind::ArgMax => vec![self.found(totals[1])],
            FoldKind::Any => vec![self.binary(Binary::Less, Value::ZERO, totals[0])],
            FoldKind::All => vec![self.equal(totals[0], Value::ZERO)],
        }
    }

    /// The relation to the least of some rows, which is the greatest integer if there were none.
    pub(super) fn found(&mut self, least: Value) -> Value {
        let missing = self.equal(least, Value::integer(i32::MAX));
        self.select(missing, Value::NONE, least)
    }

    /// Adds one row's `values` to the running `held` ones.
    pub(super) fn accumulate(&mut self, totals: &[Total], held: &[Value], values: &[Value]) -> Vec<Value> {
        let mut next = Vec::new();
        for total in totals {
            let (held, values) = (&held[next.len()..], &values[next.len()..]);
            match total.combine.operation() {
                Some(op) => next.push(self.binary(op, held[0], values[0])),
                None => {
                    let [less, earlier] = [0, 1].map(|word| self.binary(Binary::Less, values[word], held[word]));
                    let tied = self.equal(values[0], held[0]);
                    let better = self.select(tied, earlier, less);
                    next.extend([0, 1].map(|word| self.select(better, values[word], held[word])));
                }
            }
        }
        next
    }
}

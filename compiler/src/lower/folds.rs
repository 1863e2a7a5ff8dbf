//! Folds. Each kind is a few of `Flow`'s, to which a row that `where` rejects contributes their identities.

use lusine_syntax::Span;

use super::state::kind_of;
use super::{Lowerer, whole};
use crate::flow::{self, Binary, Each, FoldKind as Combine, Kind, Statement, Unary, Value};
use crate::program::{Among, Fold, FoldKind};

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
        let results = match fold.among {
            Among::All => {
                let count = self.count(fold.table);
                self.fold_listed(fold, &totals, Some(fold.table), (Value::ZERO, count), |_, row| row)
            }
            Among::By { relation, target } => {
                let (index, bounds) = self.group(fold, relation, target);
                self.fold_listed(fold, &totals, None, bounds, |this, position| this.member(index, position))
            }
            Among::Within { points, centre, radius } => self.fold_near(fold, &totals, [points, centre, radius], span),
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

    /// Folds the rows that `row_at` lists between `bounds`.
    fn fold_listed(
        &mut self,
        fold: &'a Fold,
        totals: &[Total],
        table: Option<crate::program::TableId>,
        bounds: (Value, Value),
        row_at: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Vec<Value> {
        if fold.value.is_none() && fold.condition.is_none() {
            return vec![self.binary(Binary::Subtract, bounds.1, bounds.0)];
        }
        let (each, needs) = self.each(table, bounds, self.program.tables[fold.table].capacity, |this, each| {
            let row = row_at(this, each.row);
            let values = this.at_row(fold, row, |this| {
                let kept = fold.condition.map_or(Value::TRUE, |condition| this.scalar(condition));
                this.values_if(kept, Total::identities(totals), |this| this.contribution(fold, row))
            });
            this.add_folds(each, totals, values);
        });
        self.place_fold(each, needs)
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
        self.with(fold.row, self.current_row(fold.table, row), |this| this.blaming(row, body))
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

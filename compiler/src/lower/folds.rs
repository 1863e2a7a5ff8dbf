//! Folds. Each kind is a few of `Flow`'s, to which a row that `where` rejects contributes their identities.
//!
//! An extreme of doubles is the least of their ranks, each a pair of integers. That leaves no room for the row, so
//! `argmin` and `argmax` of doubles fold again, for the first row that has the least rank.

use std::ops::Range;

use lusine_syntax::Span;

use super::scalars::{Scalar, scalars, words};
use super::state::kind_of;
use super::{Lowerer, int};
use crate::flow::{self, Binary, Each, FoldKind as Combine, Kind, Statement, Unary, Value};
use crate::program::{Among, Fold, FoldKind, Precision, Rows, TableId};

/// One running total of a fold.
#[derive(Clone, Copy)]
pub(super) struct Total {
    pub combine: Combine,
    pub kind: Kind,
    /// If it is of the rows of doubles that have a certain rank, that rank.
    sought: Option<[Value; 2]>,
}

impl Total {
    pub fn of_integers(combine: Combine) -> Total {
        Total { combine, kind: Kind::Integer, sought: None }
    }

    pub fn width(self) -> usize {
        if self.combine == Combine::First || self.kind == Kind::Double { 2 } else { 1 }
    }

    pub fn identities(totals: &[Total]) -> Vec<Value> {
        totals.iter().flat_map(|total| vec![total.combine.identity(total.kind); total.width()]).collect()
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn fold(&mut self, fold: &'a Fold, span: Span) -> Vec<Value> {
        let mut results = self.fold_totals(fold, &self.totals(fold), span);
        if let (FoldKind::ArgMin | FoldKind::ArgMax, true) = (fold.kind, self.is_of_doubles(fold)) {
            let first_row = Total { sought: Some([results[0], results[1]]), ..Total::of_integers(Combine::Min) };
            results[1] = self.fold_totals(fold, &[first_row], span)[0];
        }
        self.conclude(fold, results)
    }

    fn is_of_doubles(&self, fold: &Fold) -> bool {
        fold.value.is_some_and(|value| self.program.expressions[value].ty.precision() == Some(Precision::Double))
    }

    /// The lattice that a fold goes over, if a count of its cells could wrap.
    pub(super) fn over_vast(&self, fold: &Fold) -> Option<TableId> {
        let (Rows::Table(table), Among::All) = (fold.over, fold.among) else { return None };
        self.settings.part.as_ref()?.is_vast(self.program.tables[table].cells_or(0)).then_some(table)
    }

    /// The number of cells of a vast lattice that a fold keeps, as a double, which holds it exactly.
    pub(super) fn count_vast(&mut self, fold: &Fold, table: TableId) -> Scalar {
        let Some(condition) = fold.condition else {
            return Scalar::constant(Kind::Double, self.program.tables[table].cells_or(0) as f64);
        };
        let (each, needs) = self.each_row(table, |this, each| {
            let kept = this.at_row(fold, each.row, |this| this.scalar(condition));
            let term = words(&[this.convert(kept, Kind::Double)]);
            this.add_folds(each, &[Total { combine: Combine::Sum, kind: Kind::Double, sought: None }], term);
        });
        scalars(&self.place_fold(each, needs))[0]
    }

    fn fold_totals(&mut self, fold: &'a Fold, totals: &[Total], span: Span) -> Vec<Value> {
        match (fold.over, fold.among) {
            (Rows::Range(count), _) => {
                let count = self.scalar(count);
                self.fold_range(fold, totals, count)
            }
            (Rows::Table(table), Among::All) => {
                let (count, most) = (self.count(table), self.program.tables[table].capacity);
                self.fold_listed(fold, totals, (Some(table), most), (Value::ZERO, count), |_, row| row)
            }
            (Rows::Table(table), Among::By { relation, target }) => {
                let ((index, bounds), most) = (self.group(fold, relation, target), self.program.tables[table].capacity);
                self.fold_listed(fold, totals, (None, most), bounds, |this, position| this.member(index, position))
            }
            (Rows::Table(_), Among::Within { points, centre, radius, period }) => match period {
                Some(period) => self.fold_periodic(fold, totals, [points, centre, radius, period], span),
                None => self.fold_near(fold, totals, [points, centre, radius], span),
            },
        }
    }

    fn totals(&self, fold: &Fold) -> Vec<Total> {
        let leaves = fold.value.map_or(vec![], |value| self.program.leaves(self.program.expressions[value].ty));
        let each = |combine| leaves.iter().map(move |leaf| Total { combine, kind: kind_of(leaf.ty), sought: None });
        let integer = Total::of_integers;
        match fold.kind {
            FoldKind::Sum => each(Combine::Sum).collect(),
            FoldKind::Mean => each(Combine::Sum).chain([integer(Combine::Sum)]).collect(),
            FoldKind::Min | FoldKind::Max if self.is_of_doubles(fold) => vec![integer(Combine::First); leaves.len()],
            FoldKind::Min => each(Combine::Min).collect(),
            FoldKind::Max => each(Combine::Max).collect(),
            FoldKind::ArgMin | FoldKind::ArgMax => vec![integer(Combine::First)],
            FoldKind::Any | FoldKind::All if self.over_vast(fold).is_some() => vec![integer(Combine::Max)],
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
            this.values_if(kept, Total::identities(totals), |this| this.contribution(fold, totals, row))
        })
    }

    /// Adds the current `row` to the totals that the variables `held` hold, if the condition keeps it.
    pub(super) fn add_if_kept(&mut self, fold: &Fold, totals: &[Total], held: Range<usize>, row: Value) {
        let kept = fold.condition.map_or(Value::TRUE, |condition| self.scalar(condition));
        self.when(kept, |this| {
            let values = this.contribution(fold, totals, row);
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
    fn contribution(&mut self, fold: &Fold, totals: &[Total], row: Value) -> Vec<Value> {
        let mut values = fold.value.map_or(vec![], |value| self.expression(value));
        self.spoil_terms(&mut values);
        match fold.kind {
            FoldKind::Min | FoldKind::Max | FoldKind::ArgMin | FoldKind::ArgMax if self.is_of_doubles(fold) => {
                let greatest = matches!(fold.kind, FoldKind::Max | FoldKind::ArgMax);
                values = values.as_chunks().0.iter().flat_map(|double| self.double_rank(*double, greatest)).collect();
                if let Some(sought) = totals[0].sought {
                    let [first, second] = [0, 1].map(|word| self.equal(values[word], sought[word]));
                    let has_it = self.binary(Binary::And, first, second);
                    values = vec![self.select(has_it, row, Value::integer(i32::MAX))];
                }
            }
            FoldKind::Sum | FoldKind::Min | FoldKind::Max => {}
            FoldKind::Mean => values.push(int(1)),
            FoldKind::Count => values = vec![int(1)],
            FoldKind::Any => values = vec![self.select(values[0], int(1), Value::ZERO)],
            FoldKind::All => values = vec![self.select(values[0], Value::ZERO, int(1))],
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
            (_, Kind::Bool | Kind::Integer | Kind::Double) => rising,
        }
    }

    fn conclude(&mut self, fold: &Fold, mut totals: Vec<Value>) -> Vec<Value> {
        match fold.kind {
            FoldKind::Min | FoldKind::Max if self.is_of_doubles(fold) => {
                let extreme = |rank: &[Value; 2]| self.ranked_double(*rank, fold.kind == FoldKind::Max);
                words(&totals.as_chunks().0.iter().map(extreme).collect::<Vec<_>>())
            }
            FoldKind::Sum | FoldKind::Min | FoldKind::Max | FoldKind::Count => totals,
            FoldKind::Mean => {
                let count = totals.pop().expect("a mean counts its rows");
                let count = self.over_vast(fold).map_or(count.into(), |table| self.count_vast(fold, table));
                let mean = |sum: Scalar| {
                    let count = self.convert(count, sum.kind());
                    self.binary(Binary::Divide, sum, count)
                };
                words(&scalars(&totals).into_iter().map(mean).collect::<Vec<_>>())
            }
            FoldKind::ArgMin | FoldKind::ArgMax => vec![self.found(totals[1])],
            FoldKind::Any => vec![self.binary(Binary::Less, Value::ZERO, totals[0])],
            FoldKind::All if self.over_vast(fold).is_some() => vec![self.binary(Binary::Less, totals[0], int(1))],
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
                Some(op) => {
                    let [held, value] = [held, values].map(|words| scalars(&words[..total.width()])[0]);
                    next.extend(self.binary(op, held, value).words());
                }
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

//! Folds. A mean is a sum over a count, and a sum takes its condition into its value.

use super::Tracer;
use super::statements::MOST_COPIES;
use crate::derive::graph::*;
use crate::program::{self, Binary, Fold, FoldKind, Rows};

/// A sum of up to this many terms adds them from left to right.
const RUN: i32 = crate::program::RUN as i32;

impl Tracer<'_, '_> {
    pub(super) fn fold(&mut self, fold: &Fold) -> Vec<Value> {
        let (table, mut operands) = match fold.over {
            Rows::Table(table) => (Some(table), Vec::new()),
            Rows::Range(count) => (None, self.expression(count)),
        };
        let (among, key) = match fold.among {
            program::Among::All => (Among::All, Block::ABSENT),
            program::Among::By { relation, target } => {
                operands = self.local(target);
                (Among::By, self.for_each_row(fold, |this| vec![this.group(relation)]))
            }
            program::Among::Within { points, centre, radius, period } => {
                operands = [centre, radius].into_iter().chain(period).flat_map(|it| self.expression(it)).collect();
                let key = self.for_each_row(fold, |this| this.expression(points));
                (Among::Within(key.results.len()), key)
            }
        };
        if !matches!(fold.kind, FoldKind::Sum | FoldKind::Mean) {
            let [condition, value] = [fold.condition, fold.value]
                .map(|part| part.map_or(Block::ABSENT, |part| self.for_each_row(fold, |this| this.expression(part))));
            return self.build.fold(Folding { kind: fold.kind, table, among }, &operands, [key, condition, value]);
        }
        let count = operands.first().and_then(|&count| self.build.known(count)).filter(|_| table.is_none());
        let mut sums =
            match count.filter(|&count| (1..=RUN).contains(&count) && count as usize * self.copies <= MOST_COPIES) {
                Some(count) => self.written_out(fold, count),
                None => {
                    let value = self.for_each_row(fold, |this| this.term(fold));
                    self.build.fold(Folding { among, ..Folding::sum(table) }, &operands, [key, Block::ABSENT, value])
                }
            };
        if let Some(count) = sums.pop_if(|_| fold.kind == FoldKind::Mean) {
            for sum in &mut sums {
                let count = self.build.convert(count, self.build.ty(*sum));
                *sum = self.build.binary(Binary::Divide, *sum, count);
            }
        }
        sums
    }

    fn for_each_row(&mut self, fold: &Fold, body: impl FnOnce(&mut Self) -> Vec<Value>) -> Block {
        let row = match fold.over {
            Rows::Table(table) => {
                let row = self.build.open_rows(Some(table));
                self.build.spot(row)
            }
            Rows::Range(_) => vec![self.build.open_rows(None)],
        };
        let results = self.with(fold.row, row, body);
        self.build.close(&results)
    }

    /// What the current row adds to a sum, or to a mean and its count.
    fn term(&mut self, fold: &Fold) -> Vec<Value> {
        let value = fold.value.expect("only a count has no value");
        let kept = match fold.condition {
            Some(condition) => self.expression(condition)[0],
            None => self.build.boolean(true),
        };
        self.choose(kept, |this, kept| {
            let mut terms = if kept { this.expression(value) } else { this.zeros(this.type_of(value)) };
            terms.extend((fold.kind == FoldKind::Mean).then(|| this.build.integer(kept.into())));
            terms
        })
    }

    fn written_out(&mut self, fold: &Fold, count: i32) -> Vec<Value> {
        let (copies, mut sums) = (self.copies, Vec::new());
        self.copies *= count as usize;
        for position in 0..count {
            let row = self.build.integer(position);
            let terms = self.with(fold.row, vec![row], |this| this.term(fold));
            sums = if position == 0 {
                terms
            } else {
                sums.into_iter().zip(terms).map(|it| self.build.add(it.0, it.1)).collect()
            };
        }
        self.copies = copies;
        sums
    }
}

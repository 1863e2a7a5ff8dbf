//! Folds over the integers of `rows(n)`.

use super::folds::Total;
use super::{Lowerer, int};
use crate::flow::{Binary, RUN, Value};
use crate::program::Fold;

/// A fold no longer than a vector can be is written out, so that its indexes and offsets are constants.
const MOST_WRITTEN_OUT: u32 = 32;
/// How many threads may share a fold that is long, or whose count only the run knows. It is a power of `RUN`.
const CHUNKS: u32 = RUN.pow(4);

impl<'a> Lowerer<'a> {
    pub(super) fn fold_range(&mut self, fold: &'a Fold, totals: &[Total], count: Value) -> Vec<Value> {
        let count = self.binary(Binary::Max, count, Value::ZERO);
        match count.constant() {
            Some(few @ ..=MOST_WRITTEN_OUT) if self.may_unroll() => self.fold_written_out(fold, totals, few),
            Some(most) if most <= CHUNKS * RUN || self.build.in_rows() => {
                self.fold_listed(fold, totals, (None, most.max(1)), (Value::ZERO, count), |_, row| row)
            }
            None if self.build.in_rows() => {
                self.fold_listed(fold, totals, (None, i32::MAX as u32), (Value::ZERO, count), |_, row| row)
            }
            _ => self.fold_in_chunks(fold, totals, count),
        }
    }

    fn fold_written_out(&mut self, fold: &'a Fold, totals: &[Total], count: u32) -> Vec<Value> {
        let mut held = Total::identities(totals);
        for first in (0..count).step_by(RUN as usize) {
            let mut run = Total::identities(totals);
            for row in first..count.min(first + RUN) {
                if self.spend() {
                    let values = self.terms(fold, totals, int(row));
                    run = self.accumulate(totals, &run, &values);
                }
            }
            held = if first == 0 { run } else { self.accumulate(totals, &held, &run) };
        }
        held
    }

    /// A fold of folds. Each chunk is as long as a power of `RUN`, so its sum is one that the language's order has.
    fn fold_in_chunks(&mut self, fold: &'a Fold, totals: &[Total], count: Value) -> Vec<Value> {
        let mut length = int(1);
        for power in 0..4 {
            let too_short = self.binary(Binary::Less, int(CHUNKS * RUN.pow(power)), count);
            length = self.select(too_short, int(RUN.pow(power + 1)), length);
        }
        let last = self.binary(Binary::Subtract, count, int(1));
        let last_chunk = self.binary(Binary::Divide, last, length);
        let chunks = self.binary(Binary::Add, last_chunk, int(1));
        let (each, needs) = self.each(None, (Value::ZERO, chunks), CHUNKS, |this, each| {
            let from = this.binary(Binary::Multiply, each.row, length);
            let left = this.binary(Binary::Subtract, count, from);
            let taken = this.binary(Binary::Min, left, length);
            let bounds = (from, this.binary(Binary::Add, from, taken));
            let values = this.fold_listed(fold, totals, (None, CHUNKS), bounds, |_, row| row);
            this.add_folds(each, totals, values);
        });
        self.place_fold(each, needs)
    }
}

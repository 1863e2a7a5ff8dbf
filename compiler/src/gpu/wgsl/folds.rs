//! How values combine in a fold, and folds over the threads of a workgroup.

use super::code::Code;
use super::values::{from_word, to_word, value};
use crate::flow::{ColumnId, Fold, Kind, RUN};

impl Code<'_, '_, '_> {
    /// Combines `values` into the variables `totals`.
    pub fn combine(&mut self, fold: &Fold, totals: &[String], values: &[String]) {
        if fold.values[0].kind() == Kind::Double {
            return self.add_double(totals, values);
        }
        if let Some(op) = fold.kind.operation() {
            return line!(self, "{} = {};", totals[0], self.binary(op, fold.values[0].kind(), &totals[0], &values[0]));
        }
        let ([rank, row], [next_rank, next_row]) = ([&totals[0], &totals[1]], [&values[0], &values[1]]);
        let better = format!("({next_rank} < {rank}) | (({next_rank} == {rank}) & ({next_row} < {row}))");
        line!(self, "if ({better}) {{ {rank} = {next_rank}; {row} = {next_row}; }}");
    }

    /// Variables for the totals of `fold`, as they are over no rows.
    pub fn totals(&mut self, fold: &Fold) -> Vec<String> {
        let totals: Vec<String> = fold.values.iter().map(|_| self.temporary("total")).collect();
        totals.iter().for_each(|total| line!(self, "var {total} = {};", value(fold.identity())));
        totals
    }

    /// Puts a fold's values at `position` among the `count` that start at word `first` of the pool. Each run of 16 is
    /// followed by a gap, which keeps the threads that fold runs out of one another's banks.
    pub fn pool(&mut self, fold: &Fold, (first, count): (u32, u32), position: &str, values: &[String]) {
        self.module.reserve("pool", first + padded(count) * values.len() as u32);
        for (word, pooled) in (0..).zip(values) {
            let start = first + word * padded(count);
            line!(
                self,
                "pool[{start}u + {position} + ({position}) / {RUN}u] = {};",
                to_word(fold.values[0].kind(), pooled)
            );
        }
    }

    /// The totals of `length` entries of `array` from `from`, whose second words are `apart` further on.
    pub fn fold_run(&mut self, fold: &Fold, array: &str, from: &str, length: u32, apart: u32) -> Vec<String> {
        let (totals, at) = (self.totals(fold), self.temporary("at"));
        open_for!(self, "var {at} = 0u; {at} < {length}u; {at}++");
        let entry =
            |word: u32| from_word(fold.values[0].kind(), &format!("{array}[{from} + {}u + {at}]", word * apart));
        self.combine(fold, &totals, &(0..totals.len() as u32).map(entry).collect::<Vec<_>>());
        self.line("}");
        totals
    }

    /// Folds the `count` pooled values in blocks of 16 to 256, and has `keep` store block number `lane`'s totals.
    pub fn fold_pool(&mut self, fold: &Fold, count: u32, block: u32, keep: impl FnOnce(&mut Self, &[String])) {
        let (runs, second) = (count / RUN, padded(count) * fold.values.len() as u32);
        self.barrier();
        line!(self, "if (lane < {runs}u) {{");
        let mut totals = self.fold_run(fold, "pool", &format!("lane * {}u", RUN + 1), RUN, padded(count));
        if block > RUN {
            self.pool(fold, (second, runs), "lane", &totals);
            self.line("}");
            self.barrier();
            line!(self, "if (lane < {}u) {{", count / block);
            let first = format!("{second}u + lane * {0}u + lane * {0}u / {RUN}u", block / RUN);
            totals = self.fold_run(fold, "pool", &first, block / RUN, padded(runs));
        }
        keep(self, &totals);
        self.line("}");
        self.barrier();
    }

    pub fn store_totals(&mut self, columns: &[ColumnId], position: &str, totals: &[String]) {
        for (column, total) in columns.iter().zip(totals) {
            line!(self, "{}", self.store(*column, position, total));
        }
    }
}

fn padded(count: u32) -> u32 {
    count + count.div_ceil(RUN)
}

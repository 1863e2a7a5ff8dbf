//! Folds: in one thread, and over a workgroup.

use super::code::Code;
use super::operations::{from_word, to_word, value};
use crate::flow::{Binary, ColumnId, Each, Fold, Kind};
use crate::gpu::reduce::RUN;

fn names(values: &[crate::flow::Value]) -> Vec<String> {
    values.iter().map(|name| value(*name)).collect()
}

impl Code<'_, '_, '_> {
    /// Combines `values` into the variables `totals`.
    pub fn combine(&mut self, fold: &Fold, totals: &[String], values: &[String]) {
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

    /// A fold in one thread. Its results are variables already.
    pub fn fold(&mut self, each: &Each) {
        let (from, to, at) = (value(each.from), value(each.to), self.temporary("at"));
        for fold in &each.folds {
            names(&fold.results).iter().for_each(|result| line!(self, "{result} = {};", value(fold.identity())));
        }
        let sums: Vec<&Fold> = each.folds.iter().filter(|fold| fold.is_ordered() && each.most > RUN).collect();
        if sums.is_empty() {
            line!(self, "for (var {at} = {from}; {at} < {to}; {at}++) {{");
            return self.fold_row(each, &at, &[]);
        }
        // Level n holds the total of the runs of 16^n rows so far in the run above. The results are level 1.
        let levels = (each.most - 1).ilog(RUN);
        let mut totals: Vec<Vec<String>> = vec![sums.iter().map(|sum| value(sum.results[0])).collect()];
        totals.extend(
            (1..levels).map(|_| sums.iter().flat_map(|sum| self.totals(sum)).collect::<Vec<_>>()).collect::<Vec<_>>(),
        );
        line!(self, "for (var {at} = {from}; {at} < {to};) {{");
        let (runs, end): (Vec<String>, _) =
            (sums.iter().flat_map(|sum| self.totals(sum)).collect(), self.temporary("end"));
        line!(self, "let {end} = {at} + min({to} - {at}, {RUN}i);");
        line!(self, "for (; {at} < {end}; {at}++) {{");
        self.fold_row(each, &at, &runs);
        self.carry(&runs, &totals[0]);
        self.carry_full_levels(&totals, &format!("({at} - {from})"));
        self.line("}");
        if let [first, .., last] = &totals[..] {
            line!(self, "if ({to} - {from} >= {}i) {{", RUN * RUN);
            totals.windows(2).for_each(|pair| self.carry(&pair[0], &pair[1]));
            first.iter().zip(last).for_each(|(result, total)| line!(self, "{result} = {total};"));
            self.line("}");
        }
    }

    /// The body of a fold's innermost loop, and its end. If there are `runs`, the ordered folds go to them.
    fn fold_row(&mut self, each: &Each, at: &str, runs: &[String]) {
        line!(self, "let {} = {at};", value(each.row));
        self.statements(&each.body);
        let mut runs = runs.iter();
        for fold in &each.folds {
            let run = fold.is_ordered().then(|| runs.next()).flatten();
            self.combine(fold, &run.map_or(names(&fold.results), |run| vec![run.clone()]), &names(&fold.values));
        }
        self.line("}");
    }

    /// Adds each of `lower` to its total in `upper`, and starts it afresh.
    fn carry(&mut self, lower: &[String], upper: &[String]) {
        for (lower, upper) in lower.iter().zip(upper) {
            line!(self, "{upper} = {}; {lower} = opaque(0u);", self.binary(Binary::Add, Kind::Float, upper, lower));
        }
    }

    fn carry_full_levels(&mut self, totals: &[Vec<String>], done: &str) {
        if totals.len() > 1 {
            line!(self, "if (({done} & {}i) == 0i) {{", RUN * RUN - 1);
            for (pair, level) in totals.windows(2).zip(2..) {
                line!(self, "if (({done} & {}i) == 0i) {{", RUN.pow(level) - 1);
                self.carry(&pair[0], &pair[1]);
                self.line("}");
            }
            self.line("}");
        }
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
        line!(self, "for (var {at} = 0u; {at} < {length}u; {at}++) {{");
        let entry =
            |word: u32| from_word(fold.values[0].kind(), &format!("{array}[{from} + {}u + {at}]", word * apart));
        self.combine(fold, &totals, &(0..totals.len() as u32).map(entry).collect::<Vec<_>>());
        self.line("}");
        totals
    }

    /// Folds the `count` pooled values in blocks of 16 or 256, and has `keep` store block number `lane`'s totals.
    pub fn fold_pool(&mut self, fold: &Fold, count: u32, block: u32, keep: impl FnOnce(&mut Self, &[String])) {
        let (runs, second) = (count / RUN, padded(count) * fold.values.len() as u32);
        self.line("workgroupBarrier();");
        line!(self, "if (lane < {runs}u) {{");
        let mut totals = self.fold_run(fold, "pool", &format!("lane * {}u", RUN + 1), RUN, padded(count));
        if block > RUN {
            self.pool(fold, (second, runs), "lane", &totals);
            self.line("}");
            self.line("workgroupBarrier();");
            line!(self, "if (lane < {}u) {{", count / block);
            let first = format!("{second}u + lane * {}u", RUN + 1);
            totals = self.fold_run(fold, "pool", &first, block / RUN, padded(runs));
        }
        keep(self, &totals);
        self.line("}");
        self.line("workgroupBarrier();");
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

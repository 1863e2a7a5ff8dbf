//! Folds inside a pass. Many lanes over the same rows go through them together, and any other fold is spread.

use lusine_compiler::flow::{
    Binary, Double, Each, Fold, FoldKind, Kind, Scatter, Statement, Value, free_values, reads_along_rows, size,
};

use super::Builder;
use super::draft::Draft;
use crate::cpu::code::{Channel, Combination, Operand, Reduction, Register, Scalar, Spread};
use crate::cpu::grid::Grid;
use crate::cpu::vector::RUN;

/// Fewer rows than this leave lanes idle.
const SHORT: u32 = 64;
/// So many rows of a fold repay the cost of spreading it, which lets threads share it.
const LONG: u32 = 4096;
/// So many outer rows give several threads a block each, and going through a fold together costs them much less.
const MANY: u32 = 256;

impl Builder<'_> {
    pub(super) fn fold(&mut self, each: &Each) {
        let bounds = (self.operand(each.from), self.operand(each.to));
        let ordered = each.folds.iter().any(Fold::is_ordered);
        let by_lines = ordered && self.grid(each).is_some_and(|grid| grid.dimensions > 1);
        let together = !by_lines && self.fills_lanes_better(each);
        let results = match bounds {
            (Operand::Scalar(from), Operand::Scalar(to)) if together => {
                let levels = if ordered { each.most.saturating_sub(1).max(1).ilog(RUN as u32) } else { 0 };
                self.fold_together(each, from, to, levels)
            }
            _ => self.spread(each, bounds),
        };
        self.bind(&each.outputs().into_iter().copied().collect::<Vec<_>>(), &results);
    }

    /// Whether the frame's rows make better lanes than those of a fold that all of them go through.
    fn fills_lanes_better(&mut self, each: &Each) -> bool {
        let (flow, frame) = (self.flow, self.frame());
        match each.most {
            0..SHORT => frame.most >= each.most,
            SHORT..LONG if frame.most < SHORT => false,
            LONG.. if frame.most < MANY => false,
            _ => !reads_along_rows(flow, frame.each.row, &frame.each.body, each),
        }
    }

    /// Compiles a pass both for few rows and for many, and chooses when it runs.
    pub(super) fn by_count(&mut self, pass: &Each) {
        let (count, many) = (self.operand(pass.to), self.constant(MANY));
        let (is_few, results) = (self.integers(Binary::Less, count, many), pass.outputs());
        let chosen = self.either(is_few, results.len(), |this, few| {
            this.share(&Statement::Pass(Each { most: if few { MANY - 1 } else { pass.most }, ..pass.clone() }));
            this.operands(results.iter().copied())
        });
        self.bind(&results.into_iter().copied().collect::<Vec<_>>(), &chosen);
    }

    pub(super) fn grid(&self, each: &Each) -> Option<Grid> {
        Grid::new(&self.flow.tables[each.table?].axes)
    }

    /// Folds the rows, or the totals of runs of them, or of runs of those, to so many `levels`: the language's order.
    fn fold_together(&mut self, each: &Each, from: Scalar, to: Scalar, levels: u32) -> Vec<Operand> {
        let identities = each.folds.iter().flat_map(|fold| vec![fold.identity(); fold.values.len()]);
        let identities = self.operands(&identities.collect::<Vec<_>>());
        if levels == 0 {
            return self.count(from, to, &identities, |this, row, held| {
                this.bind(&[each.row], &[row]);
                this.statements(&each.body);
                let values = this.operands(each.folds.iter().flat_map(|fold| &fold.values));
                this.accumulate_all(each, held, &values)
            });
        }
        let (from, to, bits) = (Operand::Scalar(from), Operand::Scalar(to), levels * RUN.ilog2());
        let rows = self.integers(Binary::Subtract, to, from);
        let last_row = self.with_constant(Binary::Subtract, rows, 1);
        let last_span = self.with_constant(Binary::ShiftRight, last_row, bits);
        let (zero, spans) = (self.constant(0), self.with_constant(Binary::Add, last_span, 1));
        self.count(zero.scalar(), spans.scalar(), &identities, |this, span, held| {
            let done = this.with_constant(Binary::ShiftLeft, span, bits);
            let (first, left) = (this.integers(Binary::Add, from, done), this.integers(Binary::Subtract, rows, done));
            let length = this.with_constant(Binary::Min, left, 1 << bits);
            let past = this.integers(Binary::Add, first, length);
            let values = this.fold_together(each, first.scalar(), past.scalar(), levels - 1);
            this.accumulate_all(each, held, &values)
        })
    }

    fn accumulate_all(&mut self, each: &Each, held: &[Operand], values: &[Operand]) -> Vec<Operand> {
        let mut totals = Vec::new();
        for fold in &each.folds {
            let done = totals.len();
            totals.extend(self.accumulate(fold, &held[done..], &values[done..]));
        }
        totals
    }

    fn accumulate(&mut self, fold: &Fold, held: &[Operand], values: &[Operand]) -> Vec<Operand> {
        if fold.values[0].kind() == Kind::Double {
            return self.double(Double::Add, [held, values].map(|words| [words[0], words[1]])).into();
        }
        if let Some(op) = fold.kind.operation() {
            return vec![self.binary(op, fold.values[0].kind(), held[0], values[0])];
        }
        debug_assert_eq!(fold.kind, FoldKind::First);
        let [less, earlier] = [0, 1].map(|word| self.integers(Binary::Less, values[word], held[word]));
        let tied = self.integers(Binary::Equal, values[0], held[0]);
        let better = self.select(tied, earlier, less);
        [0, 1].map(|word| self.select(better, values[word], held[word])).to_vec()
    }

    fn spread(&mut self, each: &Each, (from, to): (Operand, Operand)) -> Vec<Operand> {
        let counts = self.counts(from, to, each.most);
        let (from, list) = (self.in_register(from), self.new_register());
        let mut names = free_values(&[Statement::Fold(each.clone())]);
        names.retain(|name| self.operand(*name).register().is_some());
        let outer = self.operands(&names);
        let inner: Vec<Operand> = names.iter().map(|_| Operand::Register(self.new_register())).collect();
        self.mark(Draft::BeginSpread);
        self.bind(&names, &inner);
        let around = self.enter(each);
        self.statements(&each.body);
        let reductions = self.reductions(each, Self::new_register);
        self.frame = around;
        self.bind(&names, &outer);
        let widths = each.folds.iter().map(|fold| fold.results.len());
        let results = reductions.iter().zip(widths).flat_map(|(reduction, width)| &reduction.results[..width]);
        let results = results.copied().map(Operand::Register).collect();
        let imports = outer.iter().zip(inner).filter_map(|(outer, inner)| outer.register().zip(inner.register()));
        let (grid, imports) = (self.grid(each), imports.collect());
        let pace = 0.2 + 0.03 * size(&each.body) as f64;
        let spread = Spread { from, counts, grid, list, imports, body: vec![], reductions, pace };
        self.mark(Draft::EndSpread(Box::new(spread)));
        results
    }

    /// Where the body just drafted leaves each fold's values, and new places for its results.
    pub(super) fn reductions<T: Copy>(&mut self, each: &Each, result: fn(&mut Self) -> T) -> Vec<Reduction<T>> {
        let reduction = |fold: &Fold| {
            let (value, first) = (self.lasting(fold.values[0]), result(self));
            let (second_value, second) =
                fold.values.get(1).map_or((value, first), |v| (self.lasting(*v), result(self)));
            let kind = Combination(fold.kind, fold.values[0].kind());
            Reduction { kind, values: [value, second_value], results: [first, second] }
        };
        each.folds.iter().map(reduction).collect()
    }

    /// One for the usual totals, and one for each rare one, in which most rows are of no group.
    pub(super) fn channels(&mut self, scatter: &Scatter) -> Vec<Channel> {
        let groups = scatter.groups;
        let mut channels = vec![Channel { keys: self.lasting(scatter.key), groups, totals: vec![] }];
        for total in &scatter.totals {
            let (last, kind) = (total.values.len() - 1, total.values[0].kind());
            let values = [0, last].map(|word| self.lasting(total.values[word]));
            let results = [0, last].map(|word| total.columns[word]);
            let reduction = Reduction { kind: Combination(total.kind, kind), values, results };
            if !total.rare {
                channels[0].totals.push(reduction);
                continue;
            }
            let (identity, none) = (self.operand(total.kind.identity(kind)), self.constant(groups));
            let idle = self.binary(Binary::Equal, kind, Operand::Register(values[0]), identity);
            let keys = self.select(idle, none, Operand::Register(channels[0].keys));
            channels.push(Channel { keys: self.in_register(keys), groups, totals: vec![reduction] });
        }
        channels
    }

    /// A register that holds `value` even after the pass's stores.
    pub(super) fn lasting(&mut self, value: Value) -> Register {
        let mut operand = self.operand(value);
        if operand.register().is_some_and(|register| self.frame().opened.values().any(|opened| *opened == register)) {
            operand = self.copy(operand);
        }
        self.in_register(operand)
    }
}

/// Whether a pass has room for many rows, but would spread a fold if it had few.
pub(super) fn depends_on_count(pass: &Each) -> bool {
    let is_long =
        |inner: &Statement| matches!(inner, Statement::Fold(fold) if fold.table.is_some() && fold.most >= LONG);
    pass.most >= MANY && pass.to.constant().is_none() && pass.holds(is_long)
}

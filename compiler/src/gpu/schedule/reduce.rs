//! Folds over many threads. A pass folds blocks of its rows, and one workgroup folds the blocks' results,
//! after further passes if they are many.
//!
//! The language's runs of 16 make this exact: a block of 256 is two levels of runs, and the zeros that pad a list or a
//! lattice's line change no total.

use super::{Scheduler, Sequence};
use crate::flow::{Binary, ColumnId, Each, Flow, Fold, Kind, Op, RUN, Statement, Value, int, visit_mut};
use crate::gpu::piece::Partials;
use crate::gpu::tail::{can_have_tail, last_piece};
use crate::gpu::totals::{Totals, levels};

/// One thread folds a list of up to this many results.
const MOST_SERIAL: u32 = 32;
/// In a pass over so many rows, idle threads cost less than another dispatch would.
const MIDDLING_ROWS: std::ops::RangeInclusive<u32> = 1 << 17..=1 << 22;

/// The sizes of the lattice that `each` must add line by line, if any.
fn lines(flow: &Flow, each: &Each) -> Option<Vec<u32>> {
    let axes = &flow.tables[each.table?].axes;
    (axes.len() > 1 && each.folds.iter().any(Fold::is_ordered)).then(|| axes.iter().map(|axis| axis.size).collect())
}

impl Scheduler<'_> {
    /// Where a pass leaves its folds, if it has any, and the lengths of their lists for [`Self::conclude`].
    pub(super) fn partials(&mut self, each: &Each) -> Option<(Partials, Vec<u32>)> {
        if each.folds.is_empty() {
            return None;
        }
        let sizes = lines(self.flow, each);
        let line = sizes.as_ref().map(|sizes| sizes[0]);
        let widest = line.map_or(RUN * RUN, |line| line.clamp(RUN, RUN * RUN).next_power_of_two());
        let share = if MIDDLING_ROWS.contains(&each.most) { 2 } else { 8 };
        let wasteful = line.is_some_and(|line| line.next_multiple_of(widest) - line > line / share);
        let block = if wasteful { RUN } else { widest };
        let mut lengths = sizes.unwrap_or(vec![each.most]);
        lengths[0] = lengths[0].div_ceil(block);
        let blocks = lengths.iter().product();
        let layout = levels(&each.folds, &lengths, true, &self.limits).map(|levels| levels[0]);
        let columns = self.columns_for(&each.folds, layout.map_or(blocks, |level| level.words()));
        Some((Partials { columns, block, line, blocks, layout }, lengths))
    }

    pub(super) fn columns_for(&mut self, folds: &[Fold], length: u32) -> Vec<Vec<ColumnId>> {
        let mut column = |value: &Value| self.flow.add_column("partial folds".into(), value.kind(), length, None);
        folds.iter().map(|fold| fold.values.iter().map(&mut column).collect()).collect()
    }

    /// Folds `columns`, which the last piece of `out` wrote. They hold lists of `lengths[0]` results, in lists of
    /// `lengths[1]`, and so on.
    pub(super) fn conclude(
        &mut self,
        folds: Vec<Fold>,
        columns: Vec<Vec<ColumnId>>,
        mut lengths: Vec<u32>,
        transposed: bool,
        out: &mut Sequence,
    ) {
        if let Some(levels) = levels(&folds, &lengths, transposed, &self.limits) {
            if last_piece(&mut out.nodes).is_some_and(|piece| can_have_tail(self.flow, &self.target, piece)) {
                self.published.extend(columns.iter().flatten());
            }
            return out.totals.push(Totals { folds, columns, levels, origins: self.origins.clone() });
        }
        lengths.retain(|length| *length > 1);
        let (length, lists) = (lengths[0], lengths[1..].iter().product::<u32>());
        if lists == 1 {
            let pass = self.fold_entries(folds, &columns, (Value::ZERO, int(length)), length);
            return self.statement(Statement::Pass(pass), out);
        }
        let run = if length <= MOST_SERIAL { length } else { RUN };
        lengths[0] = length.div_ceil(run);
        let next = self.columns_for(&folds, lengths[0] * lists);
        let pass = self.fold_runs(&folds, [&columns, &next], length, run);
        self.statement(Statement::Pass(pass), out);
        self.conclude(folds, next, lengths, false, out);
    }

    /// Runs all of `each` but its folds, and gives a pass that folds the values which that one stored.
    pub(super) fn leave_folds_for_later(&mut self, mut each: Each, out: &mut Sequence) -> Each {
        let row = self.flow.name(each.row.kind());
        let mut later = Each { table: each.table, origins: each.origins.clone(), ..Each::new(row, each.to, each.most) };
        later.folds = std::mem::take(&mut each.folds);
        for value in later.folds.iter_mut().flat_map(|fold| &mut fold.values) {
            let column = self.flow.add_column("values to fold".into(), value.kind(), each.most, None);
            each.stores.push((column, *value));
            *value = self.flow.compute(Op::Load(column, row), &mut later.body);
        }
        self.rows(each, None, out);
        later
    }

    /// A pass in which each thread folds one `run` of a list of `length`.
    fn fold_runs(&mut self, folds: &[Fold], [columns, next]: [&[Vec<ColumnId>]; 2], length: u32, run: u32) -> Each {
        let (outputs, runs) = (self.flow.columns[next[0][0]].length, int(length.div_ceil(run)));
        let mut pass = Each::new(self.flow.name(Kind::Integer), int(outputs), outputs);
        let mut compute = |op, a, b| self.flow.compute(Op::Binary(op, a, b), &mut pass.body);
        let (list, place) = (compute(Binary::Divide, pass.row, runs), compute(Binary::Remainder, pass.row, runs));
        let (first, skipped) =
            (compute(Binary::Multiply, list, int(length)), compute(Binary::Multiply, place, int(run)));
        let (from, end) = (compute(Binary::Add, first, skipped), compute(Binary::Add, first, int(length)));
        let full = compute(Binary::Add, from, int(run));
        let to = compute(Binary::Min, full, end);
        let folds = folds.iter().map(|fold| renamed(self.flow, fold)).collect();
        let inner = self.fold_entries(folds, columns, (from, to), run);
        pass.stores = next.iter().flatten().copied().zip(inner.outputs().into_iter().copied()).collect();
        pass.body.push(Statement::Fold(inner));
        Each { origins: self.origins.clone(), ..pass }
    }

    fn fold_entries(
        &mut self,
        mut folds: Vec<Fold>,
        columns: &[Vec<ColumnId>],
        (from, to): (Value, Value),
        most: u32,
    ) -> Each {
        let mut each = Each { from, ..Each::new(self.flow.name(Kind::Integer), to, most) };
        for (fold, columns) in folds.iter_mut().zip(columns) {
            fold.values =
                columns.iter().map(|column| self.flow.compute(Op::Load(*column, each.row), &mut each.body)).collect();
        }
        Each { folds, origins: self.origins.clone(), ..each }
    }
}

/// A copy of `fold` with new names for its results.
fn renamed(flow: &mut Flow, fold: &Fold) -> Fold {
    Fold { results: fold.results.iter().map(|result| flow.name(result.kind())).collect(), ..fold.clone() }
}

/// Rewrites each one-thread sum over a lattice as a fold for each axis, one inside another.
pub(super) fn add_line_by_line(flow: &mut Flow, statements: &mut [Statement]) {
    visit_mut(statements, &mut |statement| {
        let Statement::Fold(each) = statement else { return };
        let mut sizes: Vec<u32> = lines(flow, each).into_iter().flatten().filter(|size| *size > 1).collect();
        sizes.pop();
        for size in sizes {
            let [line, from, to] = [(); 3].map(|()| flow.name(Kind::Integer));
            let lines = each.most / size;
            let mut inner = std::mem::replace(each, Each::new(line, int(lines), lines));
            for fold in &mut inner.folds {
                let outer = std::mem::replace(fold, renamed(flow, fold));
                each.folds.push(Fold { values: fold.results.clone(), ..outer });
            }
            each.body = vec![
                Statement::Let(from, Op::Binary(Binary::Multiply, line, int(size))),
                Statement::Let(to, Op::Binary(Binary::Add, from, int(size))),
                Statement::Fold(Each { table: None, from, to, most: size, dense: true, ..inner }),
            ];
        }
    });
}

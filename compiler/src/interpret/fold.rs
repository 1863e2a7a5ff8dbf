//! Folds, and the order of a sum.

use std::ops::Range;

use super::numbers::Kind;
use super::stop::blame_row;
use super::{Machine, Outcome, float};
use crate::program::{Among, Axis, ExpressionId, Fold, FoldKind, Leaf, NONE, Rows, Type};

/// The length of the runs into which a sum is cut.
pub(super) const RUN: usize = 16;

/// A fold that is running.
struct Folding<'p> {
    fold: &'p Fold,
    /// The width of the value, and its kind unless it is a struct.
    width: usize,
    kind: Kind,
    /// The numbers in a struct.
    fields: Vec<Leaf>,
    /// How many rows it has kept.
    kept: u32,
}

impl Folding<'_> {
    /// The kind of each number in the value, and where it starts.
    fn numbers(&self) -> impl Iterator<Item = (Kind, usize)> {
        let elements = if self.fields.is_empty() { 0..self.width } else { 0..0 };
        let fields = self.fields.iter().map(|leaf| (Kind::of(leaf.ty), leaf.offset as usize));
        elements.step_by(self.kind.width()).map(|offset| (self.kind, offset)).chain(fields)
    }
}

impl<'p> Machine<'p> {
    /// Pushes the result of the fold at `id`, which is remembered so that a uniform fold does not run once a row.
    pub(super) fn fold(&mut self, fold: &'p Fold, id: ExpressionId) -> Outcome<()> {
        let rows = match fold.over {
            Rows::Table(table) => self.row_count(table),
            Rows::Range(count) => (self.word(count)? as i32).max(0) as u32,
        };
        if let (FoldKind::Count, Among::All, None) = (fold.kind, fold.among, fold.condition) {
            self.stack.push(rows);
            return Ok(());
        }
        self.check_work(self.program.expressions[id].span)?;
        if rows as usize <= RUN || matches!(fold.among, Among::By { .. }) {
            return self.run_fold(fold, rows, id);
        }
        let (start, key) = (self.stack.len(), self.key(id, fold.row));
        if let Some(words) = self.memory.folds.get(&key) {
            self.stack.extend_from_slice(words);
            return Ok(());
        }
        self.run_fold(fold, rows, id)?;
        self.memory.folds.insert(key, self.stack[start..].to_vec(), 0);
        Ok(())
    }

    fn run_fold(&mut self, fold: &'p Fold, rows: u32, id: ExpressionId) -> Outcome<()> {
        let first_listed = self.listed.len();
        let list = self.list(fold, rows, self.program.expressions[id].span)?;
        let ty = fold.value.map_or(Type::Bool, |value| self.program.expressions[value].ty);
        let fields = if let Type::Struct(_) = ty { self.program.leaves(ty) } else { Vec::new() };
        let folding = &mut Folding { fold, width: self.width(ty), kind: Kind::of(ty), fields, kept: 0 };
        match fold.kind {
            FoldKind::Sum => self.sum(folding, list)?,
            FoldKind::Mean => self.mean(folding, list)?,
            // An infinity is written as the least or the greatest integer.
            FoldKind::Min => self.reduce(folding, list, f64::INFINITY, float::min)?,
            FoldKind::Max => self.reduce(folding, list, f64::NEG_INFINITY, float::max)?,
            FoldKind::ArgMin => self.extreme_row(folding, list, -1.0)?,
            FoldKind::ArgMax => self.extreme_row(folding, list, 1.0)?,
            FoldKind::Count => self.reduce(folding, list, 0.0, |a, b| a + b)?,
            FoldKind::Any => self.reduce(folding, list, 0.0, float::max)?,
            FoldKind::All => self.reduce(folding, list, 1.0, float::min)?,
        }
        self.listed.truncate(first_listed);
        Ok(())
    }

    /// The row at one place in a fold's list.
    #[inline]
    fn listed_row(&self, fold: &Fold, place: usize) -> u32 {
        if let Among::All = fold.among { place as u32 } else { self.listed[place] }
    }

    /// Pushes the value of the row at `place` in the list, if the condition keeps it. A count's value is 1.
    fn visit(&mut self, folding: &mut Folding, place: usize) -> Outcome<bool> {
        let (fold, row) = (folding.fold, self.listed_row(folding.fold, place));
        match fold.over {
            Rows::Table(table) => self.set_row(fold.row, table, row),
            Rows::Range(count) => {
                self.check_work(self.program.expressions[count].span)?;
                let slot = self.slot(fold.row);
                self.stack[slot] = row;
            }
        }
        if let Some(condition) = fold.condition
            && !self.holds(condition).map_err(|stop| blame_row(stop, row))?
        {
            return Ok(false);
        }
        match fold.value {
            Some(value) => self.push(value).map_err(|stop| blame_row(stop, row))?,
            None => self.stack.push(1),
        }
        folding.kept += 1;
        Ok(true)
    }

    /// Combines the kept values from left to right, by element.
    fn reduce(
        &mut self,
        folding: &mut Folding,
        list: Range<usize>,
        identity: f64,
        combine: impl Fn(f64, f64) -> f64,
    ) -> Outcome<()> {
        (0..folding.width / folding.kind.width()).for_each(|_| self.push_number(folding.kind, identity));
        for place in list {
            if self.visit(folding, place)? {
                self.merge(folding.kind, folding.width, &combine);
            }
        }
        Ok(())
    }

    /// Pushes the first row, in table order, whose value times `direction` is the greatest, `nan` being above all.
    fn extreme_row(&mut self, folding: &mut Folding, list: Range<usize>, direction: f64) -> Outcome<()> {
        let (mut best, mut best_row) = ((false, f64::NEG_INFINITY), NONE);
        for place in list {
            if self.visit(folding, place)? {
                let number = self.pop_number(folding.kind);
                let rank = if number.is_nan() { (true, 0.0) } else { (false, direction * number) };
                let row = self.listed_row(folding.fold, place);
                if rank > best || (rank == best && row < best_row) {
                    (best, best_row) = (rank, row);
                }
            }
        }
        self.stack.push(best_row);
        Ok(())
    }

    fn mean(&mut self, folding: &mut Folding, list: Range<usize>) -> Outcome<()> {
        let start = self.stack.len();
        self.sum(folding, list)?;
        for (kind, offset) in folding.numbers() {
            let (precision, words) = (kind.0.expect("a mean is of floats"), &mut self.stack[start + offset..]);
            kind.write(precision.divide(kind.read(words), precision.round(folding.kept.into())), words);
        }
        Ok(())
    }

    fn sum(&mut self, folding: &mut Folding, list: Range<usize>) -> Outcome<()> {
        let lattice = match folding.fold.over {
            Rows::Table(table) => self.program.tables[table].lattice.as_ref(),
            Rows::Range(_) => None,
        };
        match (folding.fold.among, lattice) {
            (Among::Within { .. }, _) => {
                self.stack.resize(self.stack.len() + folding.width, 0);
                list.into_iter().try_for_each(|place| self.term(folding, place).map(|()| self.add_last_two(folding)))
            }
            (Among::All, Some(lattice)) => self.sum_block(folding, &lattice.axes, 0),
            (Among::All | Among::By { .. }, _) => self.add_in_runs(folding, list, Self::term),
        }
    }

    /// Pushes the sum of the block of cells along `axes` that is number `block` among such blocks.
    fn sum_block(&mut self, folding: &mut Folding, axes: &[Axis], block: usize) -> Outcome<()> {
        let Some((last, inner)) = axes.split_last() else { return self.term(folding, block) };
        let parts = block * last.size as usize..(block + 1) * last.size as usize;
        self.add_in_runs(folding, parts, |machine, folding, part| machine.sum_block(folding, inner, part))
    }

    /// A row that is rejected keeps its place and adds 0.
    fn term(&mut self, folding: &mut Folding, place: usize) -> Outcome<()> {
        if !self.visit(folding, place)? {
            self.stack.resize(self.stack.len() + folding.width, 0);
        }
        Ok(())
    }

    /// Adds terms in runs, then the runs' totals in runs, and so on. The stack holds the open run of each level.
    fn add_in_runs(
        &mut self,
        folding: &mut Folding,
        terms: Range<usize>,
        mut push_term: impl FnMut(&mut Self, &mut Folding, usize) -> Outcome<()>,
    ) -> Outcome<()> {
        let (start, width) = (self.stack.len(), folding.width);
        for (mut place, term) in terms.enumerate() {
            push_term(self, folding, term)?;
            while place % RUN != 0 {
                self.add_last_two(folding);
                place = if place % RUN == RUN - 1 { place / RUN } else { 0 };
            }
        }
        while self.stack.len() > start + width {
            self.add_last_two(folding);
        }
        self.stack.resize(start + width, 0);
        Ok(())
    }

    /// Replaces the two values on top of the stack with their sum.
    #[inline]
    fn add_last_two(&mut self, folding: &Folding) {
        let second = self.stack.len() - folding.width;
        for (kind, offset) in folding.numbers() {
            let (first, term) = (second - folding.width + offset, kind.read(&self.stack[second + offset..]));
            kind.write(kind.add(kind.read(&self.stack[first..]), term), &mut self.stack[first..]);
        }
        self.stack.truncate(second);
    }
}

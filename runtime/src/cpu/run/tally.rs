//! Folds over rows that come a block at a time.

use super::machine::Machine;
use crate::cpu::code::{Combination, Reduction};
use crate::cpu::grid::Grid;
use crate::cpu::vector::{RUN, Vectors};

/// A list for each word of some numbers. Floats leave the second empty.
type Words = [Vec<u32>; 2];

/// What consecutive blocks have given to one fold.
pub(super) struct Tally {
    kind: Combination,
    /// The result so far, if order does not matter.
    so_far: [u32; 2],
    /// Otherwise, the total of each run.
    totals: Words,
    /// The totals of whole runs of those that came before them, and are no longer kept.
    higher: Words,
}

impl Tally {
    pub fn begin<T>(vectors: Vectors, reductions: &[Reduction<T>]) -> Vec<Tally> {
        let empty = |kind| Tally {
            kind,
            so_far: vectors.combine(kind, &[], &[]),
            totals: Words::default(),
            higher: Words::default(),
        };
        reductions.iter().map(|reduction| empty(reduction.kind)).collect()
    }

    fn include(&mut self, vectors: Vectors, [first, second]: [u32; 2]) {
        self.so_far = vectors.combine(self.kind, &[self.so_far[0], first], &[self.so_far[1], second]);
    }

    /// Adds what the next rows gave.
    pub fn append(&mut self, vectors: Vectors, next: &Tally) {
        self.include(vectors, next.so_far);
        for word in 0..2 {
            self.higher[word].extend(&next.higher[word]);
            self.totals[word].extend(&next.totals[word]);
        }
    }

    /// Sums the totals a level further, to save memory. The rows must be a table's, and since the last time they must
    /// have been a multiple of 256, or its last. The rest must then be settled too.
    pub fn settle(&mut self, vectors: Vectors) {
        vectors.sum_runs(self.totals.each_ref().map(Vec::as_slice), RUN, &mut self.higher[..self.kind.width()]);
        self.totals.iter_mut().for_each(Vec::clear);
    }

    pub fn finish(self, vectors: Vectors, grid: Option<&Grid>) -> [u32; 2] {
        if !self.kind.is_ordered() {
            return self.so_far;
        }
        let mut totals = if self.higher[0].is_empty() { self.totals } else { self.higher };
        let lines = grid.map_or([totals[0].len(), 1, 1], |grid| {
            [grid.width().div_ceil(RUN), grid.sizes[1] as usize, grid.sizes[2] as usize]
        });
        for mut line in lines {
            while line > 1 {
                let mut fewer = Words::default();
                vectors.sum_runs(totals.each_ref().map(Vec::as_slice), line, &mut fewer[..self.kind.width()]);
                (totals, line) = (fewer, line.div_ceil(RUN));
            }
        }
        [0, self.kind.width() - 1].map(|word| totals[word].first().copied().unwrap_or(0))
    }
}

impl Machine {
    /// Adds the block that has just run to each of `tallies`.
    pub fn tally<T>(&self, reductions: &[Reduction<T>], tallies: &mut [Tally]) {
        for (reduction, tally) in reductions.iter().zip(tallies) {
            let [firsts, seconds] = reduction.values.map(|values| self.lanes(values));
            if reduction.kind.is_ordered() {
                let line = self.frame.cells.map_or(firsts.len(), |(grid, _)| grid.width());
                self.vectors.sum_runs([firsts, seconds], line, &mut tally.totals[..reduction.width()]);
            } else {
                tally.include(self.vectors, self.vectors.combine(reduction.kind, firsts, seconds));
            }
        }
    }
}

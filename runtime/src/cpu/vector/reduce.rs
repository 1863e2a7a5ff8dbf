//! Folds across lanes.

use fearless_simd::prelude::*;
use lusine_compiler::flow::{FoldKind, Kind};

use super::{Vectors, float, with_vectors};
use crate::cpu::code::Combination;

/// The number of terms in a run of the language's sums.
pub const RUN: usize = 16;

impl Vectors {
    /// Appends the total of each run in `values`, which are lines of `line` floats.
    pub fn sum_runs(self, values: &[u32], line: usize, totals: &mut Vec<u32>) {
        let line = if line.is_multiple_of(RUN) { values.len().max(1) } else { line };
        with_vectors!(self; simd, BY_HAND => {
            for line in values.chunks(line) {
                sum_runs::<_, BY_HAND>(simd, line, totals);
            }
        })
    }

    /// Combines lanes, whose order must not matter. Only a pair has `seconds`.
    pub fn combine(self, kind: Combination, firsts: &[u32], seconds: &[u32]) -> [u32; 2] {
        with_vectors!(self, combine(kind, firsts, seconds))
    }

    /// Combines each group of consecutive lanes, in the language's order, given the size of each. A [`RUN`] of any words
    /// must follow the last.
    pub fn combine_groups(
        self,
        kind: Combination,
        values: [&[u32]; 2],
        counts: &[u32],
        results: &mut [u32],
        part: usize,
    ) {
        with_vectors!(self; simd, BY_HAND => {
            if kind == Combination::ORDERED {
                return sum_groups::<_, BY_HAND>(simd, values[0], counts, results);
            }
            let mut start = 0;
            for (result, &count) in results.iter_mut().zip(counts) {
                let group = start..start + count as usize;
                start = group.end;
                *result = combine(kind, &values[0][group.clone()], &values[1][group])[part];
            }
        })
    }
}

#[inline(always)]
fn sum_runs<S: Simd, const BY_HAND: bool>(simd: S, line: &[u32], totals: &mut Vec<u32>) {
    let mut tiles = line.chunks_exact(RUN * S::u32s::LEN);
    for tile in &mut tiles {
        totals.extend_from_slice(sum_side_by_side::<S, BY_HAND, RUN>(simd, tile).as_slice());
    }
    for run in tiles.remainder().chunks(RUN) {
        totals.push(sum_plainly::<BY_HAND>(run).to_bits());
    }
}

/// Adds up as many lists of `TERMS` floats as a vector has lanes, each from left to right, by transposing them.
#[inline(always)]
fn sum_side_by_side<S: Simd, const BY_HAND: bool, const TERMS: usize>(simd: S, lists: &[u32]) -> S::u32s {
    let width = S::u32s::LEN;
    let lists = &lists[..TERMS * width];
    let mut terms = [S::u32s::splat(simd, 0); TERMS];
    for (index, term) in terms.iter_mut().enumerate() {
        *term = S::u32s::from_slice(simd, &lists[index * width..][..width]);
    }
    sum_transposed::<S, BY_HAND, TERMS>(simd, terms)
}

/// As [`sum_side_by_side`], of lists that are already in vectors.
#[inline(always)]
fn sum_transposed<S: Simd, const BY_HAND: bool, const TERMS: usize>(simd: S, mut terms: [S::u32s; TERMS]) -> S::u32s {
    for _ in 0..TERMS.ilog2() {
        let before = terms;
        for pair in 0..TERMS / 2 {
            (terms[pair], terms[TERMS / 2 + pair]) = before[2 * pair].deinterleave(before[2 * pair + 1]);
        }
    }
    let mut total: S::f32s = terms[0].bitcast();
    for &term in &terms[1..] {
        total = float::sum::<S, BY_HAND>(simd, total + term.bitcast::<S::f32s>());
    }
    total.bitcast()
}

#[inline(always)]
fn sum_groups<S: Simd, const BY_HAND: bool>(simd: S, mut values: &[u32], counts: &[u32], results: &mut [u32]) {
    let width = S::u32s::LEN;
    for (some_counts, results) in counts.chunks(width).zip(results.chunks_mut(width)) {
        let mut padded = [0; RUN];
        let counts = if some_counts.len() == width {
            some_counts
        } else {
            padded[..some_counts.len()].copy_from_slice(some_counts);
            &padded[..width]
        };
        let alike = S::u32s::from_slice(simd, counts).simd_eq(counts[0]).all_true();
        let totals = match counts[0] {
            0 if alike => S::u32s::splat(simd, 0),
            2 if alike => sum_side_by_side::<S, BY_HAND, 2>(simd, values),
            4 if alike => sum_side_by_side::<S, BY_HAND, 4>(simd, values),
            8 if alike => sum_side_by_side::<S, BY_HAND, 8>(simd, values),
            16 if alike => sum_side_by_side::<S, BY_HAND, 16>(simd, values),
            _ => sum_first_runs::<S, BY_HAND>(simd, values, counts),
        };
        if results.len() == width {
            totals.store_slice(results);
        } else {
            results.copy_from_slice(&totals.as_slice()[..results.len()]);
        }
        if S::u32s::from_slice(simd, counts).simd_le(RUN as u32).all_true() {
            values = &values[counts[..width].iter().sum::<u32>() as usize..];
            continue;
        }
        for (result, &count) in results.iter_mut().zip(counts) {
            if count as usize > RUN {
                *result = sum_nested::<BY_HAND>(&values[..count as usize]).to_bits();
            }
            values = &values[count as usize..];
        }
    }
}

/// Adds up the first run of as many groups as a vector has lanes, with zeros after the end of each.
#[inline(always)]
fn sum_first_runs<S: Simd, const BY_HAND: bool>(simd: S, values: &[u32], counts: &[u32]) -> S::u32s {
    const PLACES: [u32; RUN] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    let (width, zero) = (S::u32s::LEN, S::u32s::splat(simd, 0));
    let (mut terms, mut start) = ([zero; RUN], 0);
    for (group, &count) in counts[..width].iter().enumerate() {
        let run = &values[start..start + RUN];
        for part in 0..RUN / width {
            let inside = S::u32s::from_slice(simd, &PLACES[part * width..][..width]).simd_lt(count);
            terms[group * (RUN / width) + part] =
                inside.select(S::u32s::from_slice(simd, &run[part * width..][..width]), zero);
        }
        start += count as usize;
    }
    sum_transposed::<S, BY_HAND, RUN>(simd, terms)
}

#[inline(always)]
fn sum_plainly<const BY_HAND: bool>(run: &[u32]) -> f32 {
    run.iter().fold(0.0, |total, &term| float::add_scalars::<BY_HAND>(total, f32::from_bits(term)))
}

/// Adds up more than a run.
fn sum_nested<const BY_HAND: bool>(values: &[u32]) -> f32 {
    let span = RUN.pow((values.len() - 1).ilog(RUN));
    let part =
        |part: &[u32]| if part.len() <= RUN { sum_plainly::<BY_HAND>(part) } else { sum_nested::<BY_HAND>(part) };
    values.chunks(span).map(part).fold(0.0, float::add_scalars::<BY_HAND>)
}

/// Turns a float into an integer that sorts as it does, and back.
#[inline(always)]
fn sortable(word: u32) -> i32 {
    (word ^ (((word as i32) >> 31) as u32 >> 1)) as i32
}

#[inline(always)]
fn combine(Combination(fold, kind): Combination, firsts: &[u32], seconds: &[u32]) -> [u32; 2] {
    let words = firsts.iter().copied();
    let integers = firsts.iter().map(|&word| word as i32);
    let floats = |nan| firsts.iter().map(move |&word| if word << 1 > 0xff00_0000 { nan } else { sortable(word) });
    let infinity = sortable(f32::INFINITY.to_bits());
    let single = match (fold, kind) {
        (FoldKind::Sum, _) => words.fold(0, u32::wrapping_add) as i32,
        (FoldKind::Min, Kind::Float) => sortable(floats(i32::MIN).fold(infinity, i32::min) as u32),
        (FoldKind::Max, Kind::Float) => sortable(floats(i32::MAX).fold(!infinity, i32::max) as u32),
        (FoldKind::Min, _) => integers.fold(i32::MAX, i32::min),
        (FoldKind::Max, _) => integers.fold(i32::MIN, i32::max),
        (FoldKind::First, _) => {
            let least = integers.clone().fold(i32::MAX, i32::min);
            let tied =
                integers.zip(seconds).map(|(first, &second)| if first == least { second as i32 } else { i32::MAX });
            return [least as u32, tied.fold(i32::MAX, i32::min) as u32];
        }
    };
    [single as u32; 2]
}

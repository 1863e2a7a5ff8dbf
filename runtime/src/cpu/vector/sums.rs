//! Sums in the language's order. Their terms have `WORDS` words, one for floats and two for doubles, each word in a list
//! of its own.

use fearless_simd::prelude::*;
use lusine_compiler::flow::doubles::{join, split};

use super::{Vectors, double, float, with_vectors};

/// The number of terms in a run of the language's sums.
pub const RUN: usize = lusine_compiler::program::RUN as usize;

type Terms<'a, const WORDS: usize> = [&'a [u32]; WORDS];

impl Vectors {
    /// Appends the total of each run in `terms`, which are lines of `line`. There is a list of `totals` for each word.
    pub fn sum_runs(self, terms: [&[u32]; 2], line: usize, totals: &mut [Vec<u32>]) {
        let line = if line.is_multiple_of(RUN) { terms[0].len().max(1) } else { line };
        with_vectors!(self; simd, BY_HAND => match totals.len() {
            1 => sum_runs::<_, BY_HAND, 1>(simd, [terms[0]], line, totals),
            _ => sum_runs::<_, BY_HAND, 2>(simd, terms, line, totals),
        })
    }

    /// Adds up each group of consecutive terms, given the size of each. A [`RUN`] of any words must follow the last.
    /// There is a list of `results` for each word.
    pub fn sum_groups(self, terms: [&[u32]; 2], counts: &[u32], results: &mut [&mut [u32]]) {
        with_vectors!(self; simd, BY_HAND => match results.len() {
            1 => sum_groups::<_, BY_HAND, 1>(simd, [terms[0]], counts, results),
            _ => sum_groups::<_, BY_HAND, 2>(simd, terms, counts, results),
        })
    }
}

/// The sum of two floats, or of two doubles.
#[inline(always)]
pub fn add_words<const BY_HAND: bool, const WORDS: usize>(a: [u32; WORDS], b: [u32; WORDS]) -> [u32; WORDS] {
    let mut words = a;
    if WORDS == 1 {
        let sum = f32::from_bits(a[0]) + f32::from_bits(b[0]);
        words[0] = if BY_HAND && sum.abs() < f32::MIN_POSITIVE { 0 } else { sum.to_bits() };
    } else {
        let sum = join([a[0], a[WORDS - 1]]) + join([b[0], b[WORDS - 1]]);
        [words[0], words[WORDS - 1]] = split(if BY_HAND && sum.abs() < f64::MIN_POSITIVE { 0.0 } else { sum });
    }
    words
}

/// So many `terms` from `start` on.
#[inline(always)]
fn part<const WORDS: usize>(mut terms: Terms<WORDS>, start: usize, length: usize) -> Terms<WORDS> {
    for words in &mut terms {
        *words = &words[start..][..length];
    }
    terms
}

#[inline(always)]
fn sum_runs<S: Simd, const BY_HAND: bool, const WORDS: usize>(
    simd: S,
    terms: Terms<WORDS>,
    line: usize,
    totals: &mut [Vec<u32>],
) {
    let (length, tile) = (terms[0].len(), RUN * S::u32s::LEN);
    for mut start in (0..length).step_by(line) {
        let end = length.min(start + line);
        while start + tile <= end {
            let sums = sum_side_by_side::<S, BY_HAND, WORDS, RUN>(simd, part(terms, start, tile));
            for word in 0..WORDS {
                totals[word].extend_from_slice(sums[word].as_slice());
            }
            start += tile;
        }
        for start in (start..end).step_by(RUN) {
            let sum = sum_plainly::<BY_HAND, WORDS>(part(terms, start, RUN.min(end - start)));
            totals.iter_mut().zip(sum).for_each(|(totals, word)| totals.push(word));
        }
    }
}

/// Adds up as many lists of `TERMS` as a vector has lanes, each from left to right, by transposing them.
#[inline(always)]
fn sum_side_by_side<S: Simd, const BY_HAND: bool, const WORDS: usize, const TERMS: usize>(
    simd: S,
    lists: Terms<WORDS>,
) -> [S::u32s; WORDS] {
    let width = S::u32s::LEN;
    let mut vectors = [[S::u32s::splat(simd, 0); TERMS]; WORDS];
    for (vectors, lists) in vectors.iter_mut().zip(part(lists, 0, TERMS * width)) {
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = S::u32s::from_slice(simd, &lists[index * width..][..width]);
        }
    }
    sum_transposed::<S, BY_HAND, WORDS, TERMS>(simd, vectors)
}

/// As [`sum_side_by_side`], of lists that are already in vectors.
#[inline(always)]
fn sum_transposed<S: Simd, const BY_HAND: bool, const WORDS: usize, const TERMS: usize>(
    simd: S,
    mut words: [[S::u32s; TERMS]; WORDS],
) -> [S::u32s; WORDS] {
    for terms in &mut words {
        for _ in 0..TERMS.ilog2() {
            let before = *terms;
            for pair in 0..TERMS / 2 {
                (terms[pair], terms[TERMS / 2 + pair]) = before[2 * pair].deinterleave(before[2 * pair + 1]);
            }
        }
    }
    let (low, high, mut totals) = (&words[0], &words[WORDS - 1], [words[0][0]; WORDS]);
    if WORDS == 1 {
        for &term in &low[1..] {
            let sum = totals[0].bitcast::<S::f32s>() + term.bitcast::<S::f32s>();
            totals[0] = float::sum::<S, BY_HAND>(simd, sum).bitcast();
        }
        return totals;
    }
    let mut halves: [S::u32s; 2] = low[0].interleave(high[0]).into();
    for term in 1..TERMS {
        for (half, term) in halves.iter_mut().zip(<[_; 2]>::from(low[term].interleave(high[term]))) {
            *half = double::sum::<S, BY_HAND>(simd, half.bitcast::<S::f64s>() + term.bitcast::<S::f64s>()).bitcast();
        }
    }
    (totals[0], totals[WORDS - 1]) = halves[0].deinterleave(halves[1]);
    totals
}

#[inline(always)]
fn sum_groups<S: Simd, const BY_HAND: bool, const WORDS: usize>(
    simd: S,
    all: Terms<WORDS>,
    counts: &[u32],
    results: &mut [&mut [u32]],
) {
    let (width, mut start) = (S::u32s::LEN, 0);
    for (first, some_counts) in (0..).step_by(width).zip(counts.chunks(width)) {
        let mut padded = [0; RUN];
        let counts = if some_counts.len() == width {
            some_counts
        } else {
            padded[..some_counts.len()].copy_from_slice(some_counts);
            &padded[..width]
        };
        let alike = S::u32s::from_slice(simd, counts).simd_eq(counts[0]).all_true();
        let terms = part(all, start, all[0].len() - start);
        let totals = match counts[0] {
            0 if alike => [S::u32s::splat(simd, 0); WORDS],
            2 if alike => sum_side_by_side::<S, BY_HAND, WORDS, 2>(simd, terms),
            4 if alike => sum_side_by_side::<S, BY_HAND, WORDS, 4>(simd, terms),
            8 if alike => sum_side_by_side::<S, BY_HAND, WORDS, 8>(simd, terms),
            16 if alike => sum_side_by_side::<S, BY_HAND, WORDS, 16>(simd, terms),
            _ => sum_first_runs::<S, BY_HAND, WORDS>(simd, terms, counts),
        };
        for word in 0..WORDS {
            if some_counts.len() == width {
                totals[word].store_slice(&mut results[word][first..][..width]);
            } else {
                results[word][first..].copy_from_slice(&totals[word].as_slice()[..some_counts.len()]);
            }
        }
        if S::u32s::from_slice(simd, counts).simd_le(RUN as u32).all_true() {
            start += counts[..width].iter().sum::<u32>() as usize;
            continue;
        }
        for (group, &count) in (first..).zip(some_counts) {
            if count as usize > RUN {
                let sum = sum_nested::<BY_HAND, WORDS>(part(all, start, count as usize));
                results.iter_mut().zip(sum).for_each(|(results, word)| results[group] = word);
            }
            start += count as usize;
        }
    }
}

/// Adds up the first run of as many groups as a vector has lanes, with zeros after the end of each.
#[inline(always)]
fn sum_first_runs<S: Simd, const BY_HAND: bool, const WORDS: usize>(
    simd: S,
    terms: Terms<WORDS>,
    counts: &[u32],
) -> [S::u32s; WORDS] {
    const PLACES: [u32; RUN] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    let (width, zero) = (S::u32s::LEN, S::u32s::splat(simd, 0));
    let mut vectors = [[zero; RUN]; WORDS];
    for (vectors, words) in vectors.iter_mut().zip(terms) {
        let mut start = 0;
        for (group, &count) in counts[..width].iter().enumerate() {
            let run = &words[start..start + RUN];
            for part in 0..RUN / width {
                let inside = S::u32s::from_slice(simd, &PLACES[part * width..][..width]).simd_lt(count);
                vectors[group * (RUN / width) + part] =
                    inside.select(S::u32s::from_slice(simd, &run[part * width..][..width]), zero);
            }
            start += count as usize;
        }
    }
    sum_transposed::<S, BY_HAND, WORDS, RUN>(simd, vectors)
}

#[inline(always)]
fn sum_plainly<const BY_HAND: bool, const WORDS: usize>(run: Terms<WORDS>) -> [u32; WORDS] {
    let term = |(&low, &high): (&u32, &u32)| std::array::from_fn(|word| if word == 0 { low } else { high });
    run[0].iter().zip(run[WORDS - 1]).map(term).fold([0; WORDS], add_words::<BY_HAND, WORDS>)
}

/// Adds up more than a run.
fn sum_nested<const BY_HAND: bool, const WORDS: usize>(terms: Terms<WORDS>) -> [u32; WORDS] {
    let length = terms[0].len();
    let span = RUN.pow((length - 1).ilog(RUN));
    let sum = |start: usize| match part(terms, start, span.min(length - start)) {
        run if run[0].len() <= RUN => sum_plainly::<BY_HAND, WORDS>(run),
        runs => sum_nested::<BY_HAND, WORDS>(runs),
    };
    (0..length).step_by(span).map(sum).fold([0; WORDS], add_words::<BY_HAND, WORDS>)
}

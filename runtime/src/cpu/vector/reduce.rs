//! Folds across lanes, whose order does not matter.

use lusine_compiler::flow::{FoldKind, Kind};

use super::{Vectors, with_vectors};
use crate::cpu::code::Combination;

impl Vectors {
    /// Only a pair has `seconds`.
    pub fn combine(self, kind: Combination, firsts: &[u32], seconds: &[u32]) -> [u32; 2] {
        with_vectors!(self, combine(kind, firsts, seconds))
    }

    /// Combines each group of consecutive lanes, given the size of each. There is a list of `results` for each word.
    pub fn combine_groups(self, kind: Combination, values: [&[u32]; 2], counts: &[u32], results: &mut [&mut [u32]]) {
        with_vectors!(self, {
            let mut start = 0;
            for (group, &count) in counts.iter().enumerate() {
                let lanes = start..start + count as usize;
                start = lanes.end;
                let words = combine(kind, &values[0][lanes.clone()], &values[1][lanes]);
                results.iter_mut().zip(words).for_each(|(results, word)| results[group] = word);
            }
        })
    }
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

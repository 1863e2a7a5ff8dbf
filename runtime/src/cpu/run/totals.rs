//! The totals of many groups, whose rows come mixed together but each group's in order.
//!
//! A sum of floats or doubles needs the total of each run of 16, so every run has a *slot*. A group's first slot is its own number, and
//! it takes a new one whenever a run is full. The last may stay empty, and a 0 at the end changes no sum.

use lusine_compiler::flow::{FoldKind, Kind};

use crate::cpu::code::{Channel, Combination};
use crate::cpu::vector::{RUN, Vectors, add_words, with_vectors};

#[derive(Default)]
pub(super) struct Totals {
    /// For each of a channel's values, the total in each slot.
    columns: Vec<Vec<u32>>,
    /// If any sum is ordered, for each group its slot times [`RUN`] plus the terms that are there.
    positions: Vec<u32>,
    /// For each slot after the groups' own, the one that its group had before.
    earlier: Vec<u32>,
    /// The slot of each row in hand.
    slots: Vec<u32>,
}

impl Totals {
    pub fn begin(&mut self, channel: &Channel, groups: usize) {
        self.columns.resize(channel.values().count(), Vec::new());
        let kinds = channel.totals.iter().flat_map(|total| vec![total.kind; total.width()]);
        for (column, Combination(fold, kind)) in self.columns.iter_mut().zip(kinds) {
            column.clear();
            column.resize(groups, fold.identity(kind).constant().unwrap_or(0));
        }
        self.positions.clear();
        self.earlier.clear();
        if channel.totals.iter().any(|total| total.kind.is_ordered()) {
            self.positions.extend((0..groups as u32).map(|group| group * RUN as u32));
        }
    }

    /// Adds rows, given their groups and the words of each of the channel's values.
    pub fn add<'a>(
        &mut self,
        vectors: Vectors,
        channel: &Channel,
        groups: &[u32],
        mut values: impl Iterator<Item = &'a [u32]>,
    ) {
        if !self.positions.is_empty() {
            self.find_slots(groups);
        }
        let (slots, mut columns) = (self.positions.len() + self.earlier.len(), self.columns.iter_mut());
        let mut next = || columns.next().zip(values.next()).expect("each value has a column");
        for total in &channel.totals {
            let (totals, terms) = next();
            match total.kind {
                Combination(FoldKind::Sum, Kind::Float) => {
                    totals.resize(slots, 0);
                    with_vectors!(vectors; _simd, BY_HAND => {
                        for (&slot, &term) in self.slots.iter().zip(terms) {
                            let total = &mut totals[slot as usize];
                            [*total] = add_words::<BY_HAND, 1>([*total], [term]);
                        }
                    });
                }
                Combination(FoldKind::Sum, Kind::Double) => {
                    let (high_totals, high_terms) = next();
                    totals.resize(slots, 0);
                    high_totals.resize(slots, 0);
                    with_vectors!(vectors; _simd, BY_HAND => {
                        for ((&slot, &low), &high) in self.slots.iter().zip(terms).zip(high_terms) {
                            let total = (&mut totals[slot as usize], &mut high_totals[slot as usize]);
                            [*total.0, *total.1] = add_words::<BY_HAND, 2>([*total.0, *total.1], [low, high]);
                        }
                    });
                }
                Combination(FoldKind::Sum, _) => integers(totals, groups, terms, i32::wrapping_add),
                Combination(FoldKind::Min, Kind::Float) => {
                    floats(
                        totals,
                        groups,
                        terms,
                        |total, term| if term < total || term.is_nan() { term } else { total },
                    );
                }
                Combination(FoldKind::Max, Kind::Float) => {
                    floats(
                        totals,
                        groups,
                        terms,
                        |total, term| if term > total || term.is_nan() { term } else { total },
                    );
                }
                Combination(FoldKind::Min, _) => integers(totals, groups, terms, i32::min),
                Combination(FoldKind::Max, _) => integers(totals, groups, terms, i32::max),
                Combination(FoldKind::First, _) => {
                    let (second_totals, second_terms) = next();
                    for ((&group, &first), &second) in groups.iter().zip(terms).zip(second_terms) {
                        let held = (&mut totals[group as usize], &mut second_totals[group as usize]);
                        if (first as i32, second as i32) < (*held.0 as i32, *held.1 as i32) {
                            (*held.0, *held.1) = (first, second);
                        }
                    }
                }
            }
        }
    }

    fn find_slots(&mut self, groups: &[u32]) {
        let (run, positions) = (RUN as u32, &mut self.positions[..]);
        self.slots.resize(groups.len(), 0);
        for (&group, slot) in groups.iter().zip(&mut self.slots) {
            let mut position = positions[group as usize];
            (*slot, position) = (position / run, position + 1);
            if position % run == 0 {
                position = (positions.len() + self.earlier.len()) as u32 * run;
                self.earlier.push(*slot);
            }
            positions[group as usize] = position;
        }
    }

    /// Adds the totals of other rows. None may be ordered.
    pub fn include(&mut self, vectors: Vectors, channel: &Channel, other: &Totals) {
        let groups: Vec<u32> = (0..other.columns[0].len() as u32).collect();
        self.add(vectors, channel, &groups, other.columns.iter().map(Vec::as_slice));
    }

    /// For each of the channel's values, each group's total.
    pub fn finish(&mut self, vectors: Vectors, channel: &Channel) -> &[Vec<u32>] {
        // The groups of more than one run, the number of slots that each has, and those slots in order.
        let (mut owners, mut counts, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        let earlier = |slot: &u32| Some(self.earlier[(*slot as usize).checked_sub(self.positions.len())?]);
        for (group, last) in (0..).zip(self.positions.iter().map(|position| position / RUN as u32)) {
            if last != group {
                let first = slots.len();
                slots.extend(std::iter::successors(Some(last), earlier));
                slots[first..].reverse();
                owners.push(group);
                counts.push((slots.len() - first) as u32);
            }
        }
        let mut rest = &mut self.columns[..];
        for total in &channel.totals {
            let columns = rest.split_off_mut(..total.width()).expect("each value has a column");
            if total.kind.is_ordered() {
                let runs =
                    |totals: &Vec<u32>| slots.iter().map(|&slot| totals[slot as usize]).chain([0; RUN]).collect();
                let runs: Vec<Vec<u32>> = columns.iter().map(runs).collect();
                let mut sums = vec![vec![0; owners.len()]; runs.len()];
                let mut results: Vec<&mut [u32]> = sums.iter_mut().map(Vec::as_mut_slice).collect();
                vectors.sum_groups([&runs[0], &runs[runs.len() - 1]], &counts, &mut results);
                for (totals, sums) in columns.iter_mut().zip(sums) {
                    owners.iter().zip(sums).for_each(|(&group, sum)| totals[group as usize] = sum);
                }
            }
        }
        &self.columns
    }
}

#[inline(always)]
fn integers(totals: &mut [u32], places: &[u32], terms: &[u32], combine: impl Fn(i32, i32) -> i32) {
    for (&place, &term) in places.iter().zip(terms) {
        let total = &mut totals[place as usize];
        *total = combine(*total as i32, term as i32) as u32;
    }
}

#[inline(always)]
fn floats(totals: &mut [u32], places: &[u32], terms: &[u32], combine: impl Fn(f32, f32) -> f32) {
    let float = |word: i32| f32::from_bits(word as u32);
    integers(totals, places, terms, |total, term| combine(float(total), float(term)).to_bits() as i32);
}

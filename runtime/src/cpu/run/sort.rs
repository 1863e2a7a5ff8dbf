//! The stable counting sort behind every index.
//!
//! A long one first deals the positions into buckets by the high bits of their keys. Threads can then sort a bucket
//! each, and each bucket's counts stay in the cache.

use std::ops::Range;

use super::Runner;
use super::workers::split;
use crate::cpu::code::Sort;
use crate::cpu::vector::prefetch;

const BUCKET_BITS: u32 = 7;
const BUCKETS: usize = 1 << BUCKET_BITS;
/// About how many nanoseconds it takes to sort a position.
const SORT_PACE: f64 = 2.0;
/// Up to this many positions and keys together, one thread is quicker without buckets.
const MOST_DIRECT: usize = 1 << 20;

impl Runner {
    pub(super) fn sort(&mut self, sort: &Sort) {
        let [keys, order, starts] = [sort.keys, sort.order, sort.starts].map(|column| self.memory.column(column));
        let (count, slots) = ((self.main.get(sort.count) as usize).min(keys.length), sort.groups as usize + 1);
        let tasks = self.workers.tasks(count, SORT_PACE * count as f64);
        // SAFETY: nothing else runs during a sort, and the three columns are different ones.
        let keys = unsafe { keys.read(0..count) };
        if tasks == 1 && count + slots <= MOST_DIRECT {
            // SAFETY: as above.
            let (starts, order) = unsafe { (starts.write(0..slots), order.write(0..count)) };
            return count_sort(keys, 0..count as u32, 0, starts, order, 0);
        }
        let shift = (sort.groups.max(1).ilog2() + 1).saturating_sub(BUCKET_BITS);
        let buckets = self.deal(sort, keys, shift, tasks);
        if shift == 0 {
            // Each key has a bucket of its own.
            self.memory.swap(sort.order);
            let starts = self.memory.words(sort.starts).iter_mut();
            return starts.zip(buckets).for_each(|(start, bucket)| *start = bucket.start as u32);
        }
        let (dealt_keys, dealt) = (self.memory.spare(sort.keys), self.memory.spare(sort.order));
        let used = (sort.groups >> shift) as usize + 1;
        self.workers.map(split(used, tasks.min(used)), |share| {
            for bucket in share {
                let (members, least) = (buckets[bucket].clone(), bucket << shift);
                // SAFETY: each bucket has its own keys and its own positions, and what was dealt is only read.
                unsafe {
                    let (keys, positions) = (dealt_keys.read(members.clone()), dealt.read(members.clone()));
                    let (starts, before) = (starts.write(least..slots.min(least + (1 << shift))), members.start as u32);
                    count_sort(keys, positions.iter().copied(), least as u32, starts, order.write(members), before);
                }
            }
        });
    }

    /// Lists the keys and their positions, bucket by bucket, in the second buffers. Gives each bucket's part.
    fn deal(&self, sort: &Sort, keys: &[u32], shift: u32, tasks: usize) -> Vec<Range<usize>> {
        let bucket = |key: u32| (key.min(sort.groups) >> shift) as usize % BUCKETS;
        let mut shares = self.workers.map(split(keys.len(), tasks), |share| {
            let mut counts = [0; BUCKETS];
            keys[share.clone()].iter().for_each(|&key| counts[bucket(key)] += 1);
            (share, counts)
        });
        let (mut buckets, mut next) = (Vec::new(), 0);
        for bucket in 0..BUCKETS {
            let start = next;
            for (_, counts) in &mut shares {
                next += std::mem::replace(&mut counts[bucket], next);
            }
            buckets.push(start..next);
        }
        let (dealt_keys, dealt) = (self.memory.spare(sort.keys), self.memory.spare(sort.order));
        self.workers.map(shares, |(share, mut next)| {
            let (dealt_keys, dealt) = (dealt_keys.at(&(0..keys.len())), dealt.at(&(0..keys.len())));
            for (&key, position) in keys[share.clone()].iter().zip(share) {
                let place = &mut next[bucket(key)];
                // SAFETY: the counts give each task places of its own, all below the number of keys.
                unsafe { (*dealt_keys.add(*place), *dealt.add(*place)) = (key, position as u32) };
                prefetch(dealt_keys.wrapping_add(*place + 16));
                prefetch(dealt.wrapping_add(*place + 16));
                *place += 1;
            }
        });
        buckets
    }
}

/// Sorts `positions` by their `keys`, which start at `least`, into `order`, which has so many positions `before` it.
fn count_sort(
    keys: &[u32],
    positions: impl DoubleEndedIterator<Item = u32> + ExactSizeIterator,
    least: u32,
    starts: &mut [u32],
    order: &mut [u32],
    before: u32,
) {
    // After a fault a key may be anything.
    let last = starts.len() - 1;
    let slot = |key: u32| (key.wrapping_sub(least) as usize).min(last);
    starts.fill(0);
    // Writing it in order brings it into the cache sooner than the scattered writes would.
    order.fill(0);
    keys.iter().for_each(|&key| starts[slot(key)] += 1);
    let mut end = before;
    for start in starts.iter_mut() {
        end += *start;
        *start = end;
    }
    for (&key, position) in keys.iter().zip(positions).rev() {
        let start = &mut starts[slot(key)];
        *start -= 1;
        order[(*start - before) as usize] = position;
    }
}

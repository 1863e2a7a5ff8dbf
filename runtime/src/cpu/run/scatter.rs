//! Folds rows into their groups' totals without sorting them.
//!
//! Where the totals are few and order does not matter, each task keeps totals of its own. Otherwise a task deals its
//! rows into buckets by their keys. A thread then takes one bucket's rows from each task in turn, so it meets them in
//! their order, and its totals stay in the cache.

use super::Runner;
use super::machine::{Machine, Stopped, World};
use super::totals::Totals;
use super::workers::split;
use crate::cpu::code::Channel;
use crate::cpu::vector::{prefetch, with_vectors};

/// The words that a thread's totals should fit in: part of a second-level cache.
const CACHED_WORDS: usize = 96 << 10;
/// Buckets take turns at having so many consecutive groups, which evens out a crowd in one corner.
const STRIPE_BITS: u32 = 6;
const MOST_BUCKETS: usize = 256;
/// The rows in a page, which holds a column of keys and then one for each value.
const PAGE_ROWS: (usize, usize) = (16, 256);
/// About how many nanoseconds it takes to add a word to its total, or to write a total out.
const PACE: f64 = 1.0;

/// How one run of a pass shares out a channel.
#[derive(Clone, Copy, Default)]
struct Sharing {
    /// There are 2 to this power of buckets, or none if tasks keep their own totals.
    bits: Option<u32>,
    page_rows: usize,
    page_words: usize,
}

impl Sharing {
    fn new(channel: &Channel, rows: usize, tasks: usize, threads: usize) -> Sharing {
        let (groups, ordered) = (channel.groups as usize, channel.totals.iter().any(|it| it.kind.is_ordered()));
        let words = groups * (channel.values().count() + usize::from(ordered));
        if words <= CACHED_WORDS && (tasks == 1 || !ordered && groups * tasks <= rows) {
            return Sharing::default();
        }
        let wanted = words.div_ceil(CACHED_WORDS).max(if tasks > 1 { 2 * threads } else { 1 });
        let buckets = wanted.min(groups >> STRIPE_BITS).clamp(1, MOST_BUCKETS).next_power_of_two();
        let page_rows = (rows / (4 * tasks * buckets)).next_power_of_two().clamp(PAGE_ROWS.0, PAGE_ROWS.1);
        Sharing { bits: Some(buckets.ilog2()), page_rows, page_words: page_rows * (1 + channel.values().count()) }
    }
}

/// What one task has been given for one channel. It is kept from step to step for its memory.
#[derive(Default)]
pub(super) struct Partition {
    sharing: Sharing,
    own: Totals,
    words: Vec<u32>,
    /// How many of them the pages take.
    used: usize,
    /// For each bucket, where its pages start, and where its next key goes. The last page is never full.
    pages: Vec<Vec<usize>>,
    next: Vec<usize>,
    /// For each lane of a block, its key, and where that goes.
    keys: Vec<u32>,
    places: Vec<usize>,
}

impl Partition {
    fn begin(&mut self, channel: &Channel, sharing: Sharing) {
        (self.sharing, self.used) = (sharing, 0);
        let Some(bits) = sharing.bits else { return self.own.begin(channel, channel.groups as usize + 1) };
        // The last bucket is for the rows of no group, and is never read.
        self.pages.resize((1 << bits) + 1, Vec::new());
        self.pages.iter_mut().for_each(Vec::clear);
        self.next.clear();
        for bucket in 0..self.pages.len() {
            let start = self.add_page(bucket);
            self.next.push(start);
        }
    }

    #[cold]
    fn add_page(&mut self, bucket: usize) -> usize {
        if let (true, Some(&start)) = (bucket + 1 == self.pages.len(), self.pages[bucket].first()) {
            return start;
        }
        let start = self.used;
        self.used += self.sharing.page_words;
        if self.words.len() < self.used {
            self.words.resize(self.used, 0);
        }
        prefetch_all(&self.words[start..self.used]);
        self.pages[bucket].push(start);
        start
    }

    /// Finds a place for each of `self.keys`, and writes there its number among its bucket's groups.
    fn deal(&mut self, channel: &Channel, bits: u32) {
        let (keys, mut places) = (std::mem::take(&mut self.keys), std::mem::take(&mut self.places));
        let (last, stripe) = (self.sharing.page_rows - 1, (1 << STRIPE_BITS) - 1);
        places.resize(keys.len(), 0);
        for (&key, place) in keys.iter().zip(&mut places) {
            let bucket =
                if key < channel.groups { (key >> STRIPE_BITS) as usize & ((1 << bits) - 1) } else { 1 << bits };
            *place = self.next[bucket];
            self.words[*place] = key >> bits & !stripe | key & stripe;
            self.next[bucket] = if *place & last == last { self.add_page(bucket) } else { *place + 1 };
        }
        (self.keys, self.places) = (keys, places);
    }

    /// Each page of a bucket, with the number of its rows.
    fn pages(&self, bucket: usize) -> impl Iterator<Item = (&[u32], usize)> {
        let (next, rows) = (self.next[bucket], self.sharing.page_rows);
        self.pages[bucket]
            .iter()
            .map(move |&start| (&self.words[start..][..self.sharing.page_words], rows.min(next - start)))
    }
}

impl Machine {
    /// Adds the block that has just run to a hand.
    pub fn hand_over(&self, channel: &Channel, partition: &mut Partition) {
        let (keys, groups) = (self.lanes(channel.keys), channel.groups);
        if with_vectors!(self.vectors, keys.iter().fold(groups, |least, &key| least.min(key))) == groups {
            return;
        }
        // After a fault a key may be anything.
        partition.keys.resize(keys.len(), 0);
        with_vectors!(
            self.vectors,
            partition.keys.iter_mut().zip(keys).for_each(|(held, &key)| *held = key.min(groups))
        );
        let Some(bits) = partition.sharing.bits else {
            return partition.own.add(
                self.vectors,
                channel,
                &partition.keys,
                channel.values().map(|values| self.lanes(values)),
            );
        };
        partition.deal(channel, bits);
        for (column, values) in (1..).zip(channel.values()) {
            let words = &mut partition.words[column * partition.sharing.page_rows..];
            partition.places.iter().zip(self.lanes(values)).for_each(|(&place, &value)| words[place] = value);
        }
    }

    /// Gives a bucket's groups their totals.
    fn add_up(&mut self, channel: &Channel, partitions: &[&mut Partition], bits: u32, bucket: usize, world: World) {
        let (groups, stripe) = (channel.groups as usize, 1 << STRIPE_BITS);
        let firsts = (bucket * stripe..groups).step_by(stripe << bits);
        self.totals.begin(channel, firsts.len() * stripe);
        for partition in partitions {
            let mut pages = partition.pages(bucket).peekable();
            while let Some((words, rows)) = pages.next() {
                pages.peek().iter().for_each(|(next, _)| prefetch_all(next));
                let values = words.chunks(partition.sharing.page_rows).skip(1).map(|column| &column[..rows]);
                self.totals.add(self.vectors, channel, &words[..rows], values);
            }
        }
        for (column, totals) in channel.columns().zip(self.totals.finish(self.vectors, channel)) {
            for (first, totals) in firsts.clone().zip(totals.chunks(stripe)) {
                let groups = first..groups.min(first + stripe);
                // SAFETY: these groups are this bucket's, and nothing reads totals during their scatter.
                unsafe { world.memory.column(column).write(groups.clone()).copy_from_slice(&totals[..groups.len()]) }
            }
        }
    }
}

impl Runner {
    /// For each of so many tasks, an empty hand for each channel.
    pub(super) fn partitions(&mut self, channels: &[Channel], rows: usize, tasks: usize) -> Vec<Vec<Partition>> {
        let mut empty = |channel| {
            let mut partition = self.partitions.pop().unwrap_or_default();
            partition.sharing = Sharing::new(channel, rows, tasks, self.workers.threads());
            partition
        };
        (0..tasks).map(|_| channels.iter().map(&mut empty).collect()).collect()
    }

    /// Writes the totals of what the tasks were given.
    pub(super) fn finish_scatter(&mut self, channels: &[Channel], mut all: Vec<Vec<Partition>>) -> Result<(), Stopped> {
        for (index, channel) in channels.iter().enumerate() {
            let mut partitions: Vec<&mut Partition> = all.iter_mut().map(|partitions| &mut partitions[index]).collect();
            let (groups, vectors) = (channel.groups as usize, self.main.vectors);
            if let Some(bits) = partitions[0].sharing.bits {
                let words = partitions.iter().map(|partition| partition.used).sum::<usize>()
                    + groups * channel.values().count();
                let shares = split(1 << bits, self.workers.tasks(1 << bits, PACE * words as f64));
                self.share(shares, |machine, world, buckets| {
                    buckets.for_each(|bucket| machine.add_up(channel, &partitions, bits, bucket, world));
                    Ok(())
                })?;
                continue;
            }
            let (first, rest) = partitions.split_first_mut().expect("a pass has a task");
            vectors.flushing(|| {
                rest.iter().for_each(|partition| first.own.include(vectors, channel, &partition.own));
                for (column, totals) in channel.columns().zip(first.own.finish(vectors, channel)) {
                    self.memory.words(column).copy_from_slice(&totals[..groups]);
                }
            });
        }
        self.partitions.extend(all.into_iter().flatten().rev());
        Ok(())
    }
}

/// Readies hands on the thread that will fill them.
pub(super) fn begin(channels: &[Channel], partitions: &mut [Partition]) {
    channels.iter().zip(partitions).for_each(|(channel, partition)| partition.begin(channel, partition.sharing));
}

fn prefetch_all(words: &[u32]) {
    words.iter().step_by(16).for_each(|word| prefetch(word));
}

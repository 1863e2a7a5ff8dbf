//! The pieces of a stable sort: one workgroup ranks a few keys, and a radix sort takes more.

use super::{Scheduler, Sequence};
use crate::flow::{ColumnId, MOST_CARRIED, Sort};
use crate::gpu::piece::{DIGITS_AT_ONCE, Digit, LANES, Task, searches};

/// Enough chunks to fill a device.
const MOST_CHUNKS: u32 = 1024;
/// A sort of more keys than this writes to memory rather than to a cache, where longer runs of one digit pay.
const MOST_CACHED_KEYS: u32 = 1 << 22;
const CARRYING: [&str; MOST_CARRIED] =
    ["first carried column", "second carried column", "third carried column", "fourth carried column"];

impl Scheduler<'_> {
    pub(super) fn sort(&mut self, sort: Sort, out: &mut Sequence) {
        let Sort { count, groups, mut keys, order, starts, .. } = sort;
        if self.flow.columns[order].length <= LANES {
            self.add(Task::Rank { count, keys, order }, 1, out);
        } else {
            keys = self.radix_sort(sort, out);
        }
        self.add(Task::Starts { count, keys, starts }, (groups + 1).div_ceil(searches(groups + 1) * LANES), out);
    }

    /// Gives the column that ends with the sorted keys.
    fn radix_sort(&mut self, sort: Sort, out: &mut Sequence) -> ColumnId {
        let Sort { count, groups, keys, order, carried, lists, .. } = sort;
        let (length, bits) = (self.flow.columns[order].length, groups.ilog2() + 1);
        let is_roomy = self.limits.workgroup_bytes >= 32 << 10;
        let turns = if length > MOST_CACHED_KEYS && is_roomy { 16 } else { 8 };
        let (rounds, tiles) = (bits.div_ceil(LANES.ilog2()), length.div_ceil(turns * LANES));
        let (width, chunk_tiles) = (bits.div_ceil(rounds), tiles.div_ceil(MOST_CHUNKS));
        let chunks = tiles.div_ceil(chunk_tiles);
        let counts = self.scratch("counts of digits", (chunks + 1 + if chunk_tiles > 1 { tiles } else { 0 }) * LANES);
        let mut keys = [keys, self.scratch("keys being sorted", length)];
        // Each round reads what the last wrote, and the last of all writes the column that is wanted.
        let mut route = |purpose, from: ColumnId, to: ColumnId| {
            let other = if rounds > 1 { self.scratch(purpose, length) } else { to };
            move |round: u32| {
                let written = |round: u32| if (rounds - round) % 2 == 1 { to } else { other };
                [round.checked_sub(1).map_or(from, written), written(round)]
            }
        };
        // The first round reads no rows, so any column that it does not write will do.
        let rows = lists.then(|| route("rows being sorted", keys[0], order));
        let mut purposes = CARRYING.into_iter();
        let routes =
            carried.map(|pair| pair.zip(purposes.next()).map(|([from, to], purpose)| route(purpose, from, to)));
        for round in 0..rounds {
            let (shift, mask) = (round * width, (1 << width) - 1);
            let (rows, carried) = (rows.map(|route| route(round)), routes.map(|route| route.map(|route| route(round))));
            let digit = Digit { count, shift, mask, turns, chunks, chunk_tiles, keys, rows, carried, counts };
            self.add(Task::Histogram(digit), chunks, out);
            if digit.has_offsets() {
                self.add(Task::Offsets(digit), LANES / DIGITS_AT_ONCE, out);
            }
            self.add(Task::Scatter(digit), tiles, out);
            keys.reverse();
        }
        keys[0]
    }
}

//! Runs a fold for each lane by giving every row of every fold a lane of its own, so that no lane idles however uneven
//! the folds are. Where each fold's rows follow the last one's, as sorted groups do, they are loaded in place.
//! Threads share the folds of one block by their rows, so a few long ones, or one long one among many, use them all.

use std::ops::Range;

use super::machine::{Machine, Stopped, World};
use super::registers::Frame;
use super::tally::Tally;
use super::workers::split;
use crate::cpu::code::Spread;
use crate::cpu::grid::Cut;
use crate::cpu::memory::Words;
use crate::cpu::vector::{count_from, with_vectors};

/// Lanes are filled this many at a time, without counting. What runs over is written again, or is padding.
const STROKE: usize = 16;
/// The threads may all have blocks of their own, so a task here must be this much larger to be worth handing over.
const DEARER: f64 = 2.0;
/// A long sum is settled after so many blocks, each of which has a multiple of 256 rows.
const SETTLED: usize = 32;

/// The folds of the outer lanes.
#[derive(Clone, Copy)]
struct Spans<'a> {
    from: &'a [u32],
    counts: &'a [u32],
}

/// Whole folds that fit in one block.
struct Batch {
    lanes: Range<usize>,
    rows: usize,
    consecutive: bool,
}

/// A thread's share of the folds.
enum Portion {
    Lanes(Range<usize>),
    /// Part of one lane's fold.
    Blocks(usize, Range<usize>),
}

impl Spans<'_> {
    fn cut(self, lane: usize, spread: &Spread, room: usize) -> Cut {
        Cut::new(self.counts[lane] as usize, spread.grid.as_ref(), room)
    }

    /// Cuts the folds into portions of about so many `rows`.
    fn portions(self, rows: usize, spread: &Spread, room: usize) -> Vec<Portion> {
        let (mut portions, mut filled) = (Vec::new(), 0);
        for (lane, count) in self.counts.iter().map(|&count| count as usize).enumerate() {
            match portions.last_mut() {
                _ if count > rows => {
                    let parts = split(self.cut(lane, spread, room).blocks(), count.div_ceil(rows));
                    portions.extend(parts.into_iter().map(|blocks| Portion::Blocks(lane, blocks)));
                }
                Some(Portion::Lanes(lanes)) if filled + count <= rows => {
                    (lanes.end, filled) = (lane + 1, filled + count)
                }
                _ => {
                    portions.push(Portion::Lanes(lane..lane + 1));
                    filled = count;
                }
            }
        }
        portions
    }

    /// The longest batch from lane `first` on that has no more than `room` rows.
    #[inline(always)]
    fn batch(self, first: usize, room: usize) -> Batch {
        let (mut end, mut rows, mut consecutive) = (first, 0, true);
        let follows = |lane: usize, rows: usize| self.from[lane] == self.from[first].wrapping_add(rows as u32);
        while let (Some(from), Some(counts)) = (self.from.get(end..end + STROKE), self.counts.get(end..end + STROKE)) {
            let more: u32 = counts.iter().map(|&count| count.min(room as u32 + 1)).sum();
            if rows + more as usize > room {
                break;
            }
            let gaps =
                (1..STROKE).fold(0, |gaps, lane| gaps | from[lane] ^ from[lane - 1].wrapping_add(counts[lane - 1]));
            consecutive &= gaps == 0 && follows(end, rows);
            (end, rows) = (end + STROKE, rows + more as usize);
        }
        while let Some(&count) = self.counts.get(end)
            && rows + count as usize <= room
        {
            consecutive &= follows(end, rows);
            (end, rows) = (end + 1, rows + count as usize);
        }
        Batch { lanes: first..end, rows, consecutive }
    }
}

impl Machine {
    pub fn spread(&mut self, spread: &Spread, world: World) -> Result<(), Stopped> {
        let outer = self.frame;
        // SAFETY: the registers that a spread names are not reused, or written by its body, while it runs.
        let held = |register| unsafe { std::slice::from_raw_parts(self.registers.start(register), outer.count) };
        let spans = Spans { from: held(spread.from), counts: held(spread.counts) };
        let rows: usize = with_vectors!(self.vectors, spans.counts.iter().map(|&count| count as usize).sum());
        let room = self.registers.home(spread.list).length;
        match world.workers.tasks(rows.div_ceil(room), spread.pace * rows as f64 / DEARER) {
            1 => self.fold_lanes(spread, 0..outer.count, spans, world)?,
            tasks => self.share_folds(spread, spans.portions(rows.div_ceil(tasks), spread, room), spans, world)?,
        }
        self.frame = outer;
        Ok(())
    }

    fn share_folds(
        &mut self,
        spread: &Spread,
        portions: Vec<Portion>,
        spans: Spans,
        world: World,
    ) -> Result<(), Stopped> {
        let (vectors, imports) = (self.vectors, spread.imports.iter().map(|(outer, _)| *outer));
        let shared: Vec<_> = imports.chain(spread.reductions.iter().flat_map(|reduction| reduction.results)).collect();
        let work = |machine: &mut Machine, sharer: &Machine, portion| {
            machine.registers.borrow(&sharer.registers, shared.iter().copied());
            match portion {
                Portion::Lanes(lanes) => machine.fold_lanes(spread, lanes, spans, world).map(|()| None),
                Portion::Blocks(lane, blocks) => {
                    Ok(Some((lane, machine.fold_blocks(spread, lane, blocks, spans, world)?)))
                }
            }
        };
        let mut parts = vectors.plainly(|| self.share(world, portions, work))?.into_iter().flatten().peekable();
        while let Some((lane, mut tallies)) = parts.next() {
            while let Some((_, next)) = parts.next_if(|(next_lane, _)| *next_lane == lane) {
                tallies.iter_mut().zip(&next).for_each(|(tally, next)| tally.append(vectors, next));
            }
            self.conclude_lane(spread, lane, tallies);
        }
        Ok(())
    }

    fn fold_lanes(&mut self, spread: &Spread, lanes: Range<usize>, spans: Spans, world: World) -> Result<(), Stopped> {
        let spans = Spans { from: &spans.from[..lanes.end], counts: &spans.counts[..lanes.end] };
        let (mut lane, room) = (lanes.start, self.registers.home(spread.list).length);
        while lane < lanes.end {
            // Cells must come in lines, so a batch of them can hold only empty folds.
            let batch = with_vectors!(self.vectors, spans.batch(lane, if spread.grid.is_some() { 0 } else { room }));
            if batch.lanes.is_empty() {
                let blocks = 0..spans.cut(lane, spread, room).blocks();
                let tallies = self.fold_blocks(spread, lane, blocks, spans, world)?;
                self.conclude_lane(spread, lane, tallies);
            } else {
                self.fold_batch(spread, &batch, spans, world)?;
            }
            lane = batch.lanes.end.max(lane + 1);
        }
        Ok(())
    }

    fn fold_batch(&mut self, spread: &Spread, batch: &Batch, spans: Spans, world: World) -> Result<(), Stopped> {
        let (from, counts) = (&spans.from[batch.lanes.clone()], &spans.counts[batch.lanes.clone()]);
        self.frame = Frame::consecutive(from[0], batch.rows, None);
        if !batch.consecutive {
            let list = self.registers.home(spread.list);
            self.frame.listed = Some(list);
            with_vectors!(self.vectors, fill(list, from, counts, true));
        }
        for &(outer, inner) in &spread.imports {
            // SAFETY: the outer register has a word for each outer lane, and stays as it is.
            let values = unsafe { std::slice::from_raw_parts(self.registers.start(outer), batch.lanes.end) };
            with_vectors!(self.vectors, fill(self.registers.home(inner), &values[batch.lanes.start..], counts, false));
        }
        if batch.rows > 0 {
            self.run_body(&spread.body, world)?;
        }
        for reduction in &spread.reductions {
            let values = reduction.values.map(|values| self.padded_lanes(values));
            // SAFETY: each result that is used has a register of its own.
            let words =
                |word: usize| unsafe { self.registers.home(reduction.results[word]).write(batch.lanes.clone()) };
            let mut results = [words(0), if reduction.width() == 2 { words(1) } else { &mut [] }];
            let results = &mut results[..reduction.width()];
            if reduction.kind.is_ordered() {
                self.vectors.sum_groups(values, counts, results);
            } else {
                self.vectors.combine_groups(reduction.kind, values, counts, results);
            }
        }
        Ok(())
    }

    /// Runs some blocks of one lane's fold.
    fn fold_blocks(
        &mut self,
        spread: &Spread,
        lane: usize,
        blocks: Range<usize>,
        spans: Spans,
        world: World,
    ) -> Result<Vec<Tally>, Stopped> {
        let (rows, room) = (spans.counts[lane] as usize, self.registers.home(spread.list).length);
        for &(outer, inner) in &spread.imports {
            // SAFETY: the outer register has a word for this lane, and the inner one is another.
            unsafe { self.registers.home(inner).write(0..rows.min(room)).fill(*self.registers.start(outer).add(lane)) }
        }
        let cut = spans.cut(lane, spread, room);
        let mut tallies = Tally::begin(self.vectors, &spread.reductions);
        for block in blocks.clone() {
            let (first, count) = cut.block(block);
            self.frame = Frame::consecutive(spans.from[lane].wrapping_add(first as u32), count, spread.grid.as_ref());
            self.run_body(&spread.body, world)?;
            self.tally(&spread.reductions, &mut tallies);
            if spread.grid.is_none() && (block + 1 == blocks.end || (block + 1).is_multiple_of(SETTLED)) {
                tallies.iter_mut().for_each(|tally| tally.settle(self.vectors));
            }
        }
        Ok(tallies)
    }

    fn conclude_lane(&mut self, spread: &Spread, lane: usize, tallies: Vec<Tally>) {
        for (reduction, tally) in spread.reductions.iter().zip(tallies) {
            for (result, word) in reduction.results.into_iter().zip(tally.finish(self.vectors, spread.grid.as_ref())) {
                // SAFETY: each result has a register of its own.
                unsafe { self.registers.home(result).write(lane..lane + 1)[0] = word }
            }
        }
    }
}

/// Writes each fold's lanes in turn: with its word in `firsts`, or `rising` from that.
#[inline(always)]
fn fill(home: Words, firsts: &[u32], counts: &[u32], rising: bool) {
    let padded = Words { length: home.length + STROKE, ..home };
    // SAFETY: a home is padded, and nothing else refers to this one now.
    let out = unsafe { padded.write(0..padded.length) };
    let mut start = 0;
    for (&first, &count) in firsts.iter().zip(counts) {
        let mut done = 0;
        loop {
            let stroke = &mut out[start + done..][..STROKE];
            if rising {
                count_from(first.wrapping_add(done as u32), stroke)
            } else {
                stroke.fill(first)
            }
            done += STROKE;
            if done >= count as usize {
                break;
            }
        }
        start += count as usize;
    }
}

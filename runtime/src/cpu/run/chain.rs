//! Runs a chain of passes tile by tile, so that the lattice crosses the memory bus once for all of them.
//!
//! A front moves through each tile along the last axis, with every pass a few slabs behind the one before. What a pass
//! stores lives in a small ring until the later passes have loaded it. Tiles never wait for one another: each computes
//! for itself the halo that it needs.

use std::ops::Range;

use super::Runner;
use super::machine::{Machine, Stopped, World};
use super::registers::{Frame, Ring};
use super::tally::Tally;
use super::workers::{TASKS_PER_THREAD, split};
use crate::cpu::code::{Chain, Pass, Stage, Tiling};
use crate::cpu::grid::{Cut, Window};
use crate::cpu::memory::{PADDING, Words};

/// The words that a tile's rings should fit in: about half a second-level cache.
const RING_WORDS: i64 = 160 << 10;
/// But a tile is not made to fit by having fewer lines than this many halos.
const HALOS: i64 = 8;
/// The share of a tile by which the last thread is expected to finish after the others.
const STRAGGLING: f64 = 0.3;

/// Whole lines: a range of y and a range of z.
type Tile = [Range<i64>; 2];

impl Runner {
    pub(super) fn chain(&mut self, chain: &Chain) -> Result<(), Stopped> {
        let Some(tiling) = &chain.tiling else { return chain.passes.iter().try_for_each(|pass| self.pass(pass)) };
        let cells = tiling.grid.sizes.iter().product::<i64>() as f64;
        let tasks =
            self.workers.tasks(usize::MAX, cells * chain.passes.iter().map(|pass| pass.row_code.pace).sum::<f64>());
        let tiles = tiling.tiles(tasks.min(self.workers.threads()) as i64);
        let shares = split(tiles.len(), if tasks == 1 { 1 } else { tiles.len() });
        let mut done = self.share(shares, |machine, world, share| {
            let begin = |pass: &Pass| Tally::begin(machine.vectors, &pass.row_code.reductions);
            let mut tallies: Vec<_> = chain.passes.iter().map(begin).collect();
            tiles[share]
                .iter()
                .try_for_each(|tile| machine.run_tile(&chain.passes, tiling, tile, &mut tallies, world))?;
            Ok(tallies)
        })?;
        for (index, (pass, stage)) in chain.passes.iter().zip(&tiling.stages).enumerate() {
            self.conclude(pass, done.iter_mut().map(|tallies| std::mem::take(&mut tallies[index])));
            stage.outputs.iter().filter(|output| output.last).for_each(|output| self.memory.swap(output.column));
        }
        Ok(())
    }
}

impl Tiling {
    /// Which of y and z the front moves along.
    fn rolling(&self) -> usize {
        self.grid.dimensions - 2
    }

    /// The tiles that so many threads would finish soonest. Many cost more in halos, and few leave threads waiting.
    fn tiles(&self, threads: i64) -> Vec<Tile> {
        let ([width, lines, planes], halo) = (self.grid.sizes, self.stages[0].halo);
        let fitting = RING_WORDS / (width * self.rings.iter().sum::<i64>()).max(1) - 2 * halo[0];
        let least = if self.rolling() == 0 { 1 } else { (lines - 1) / fitting.max(HALOS * halo[0]).max(1) + 1 };
        let time = |parts: &[i64; 2]| {
            let tiles = parts[0] * parts[1];
            let turns = ((tiles - 1) / threads + 1) as f64 + if threads > 1 { STRAGGLING } else { 0.0 };
            turns
                * (lines as f64 / parts[0] as f64 + halo[0] as f64)
                * (planes as f64 / parts[1] as f64 + halo[1] as f64)
        };
        let most = TASKS_PER_THREAD as i64 * threads;
        let along = |across: i64| (1..=planes.min(most / across + 1)).map(move |along| [across, along]);
        let ways = (least..=lines.min(least + most)).flat_map(along);
        let parts = ways.min_by(|a, b| time(a).total_cmp(&time(b))).unwrap_or([1, 1]);
        let ranges = |length: i64, parts: i64| {
            split(length as usize, parts as usize).into_iter().map(|part| part.start as i64..part.end as i64)
        };
        ranges(planes, parts[1]).flat_map(|z| ranges(lines, parts[0]).map(move |y| [y, z.clone()])).collect()
    }

    /// The lines that a stage computes for a tile.
    fn reach(&self, tile: &Tile, stage: &Stage) -> Tile {
        [0, 1].map(|axis| {
            let (start, end) = (tile[axis].start - stage.halo[axis], tile[axis].end + stage.halo[axis]);
            if self.grid.axes[axis + 1].wraps() { start..end } else { start.max(0)..end.min(self.grid.sizes[axis + 1]) }
        })
    }

    fn window(&self, tile: &Tile, slabs: i64) -> Window {
        let lines = &self.reach(tile, &self.stages[0])[0];
        match self.rolling() {
            0 => Window { first_line: 0, lines: slabs, planes: 1 },
            _ => Window { first_line: lines.start, lines: lines.end - lines.start, planes: slabs },
        }
    }
}

impl Machine {
    fn run_tile(
        &mut self,
        passes: &[Pass],
        tiling: &Tiling,
        tile: &Tile,
        tallies: &mut [Vec<Tally>],
        world: World,
    ) -> Result<(), Stopped> {
        let (rings, rolling) = (self.make_rings(tiling, tile), tiling.rolling());
        let halo = tiling.stages[0].halo[rolling];
        let thickness = tiling.thickness;
        for front in (tile[rolling].start - halo..tile[rolling].end + halo).step_by(thickness as usize) {
            for ((pass, stage), tallies) in passes.iter().zip(&tiling.stages).zip(&mut *tallies) {
                let (mut slab, position) = (tiling.reach(tile, stage), front - stage.lag);
                slab[rolling] = position.max(slab[rolling].start)..slab[rolling].end.min(position + thickness);
                if slab[rolling].is_empty() {
                    continue;
                }
                self.registers.lay_out(pass.row_code.layout);
                stage.inputs.iter().for_each(|&(column, ring)| self.sources[column] = Some(rings[ring]));
                // A block is either all the tile's own or all halo, and stays on one lap of the lattice and of each
                // ring.
                let ([Range { start: mut y, end }, Range { start: z, .. }], lines) = (slab, tiling.grid.sizes[1]);
                while y < end {
                    let lap = if rolling == 0 { y - y.rem_euclid(thickness) + thickness } else { 0 };
                    let bounds = [tile[0].start, tile[0].end, 0, lines, lap];
                    let until = bounds.into_iter().filter(|bound| *bound > y).fold(end, i64::min);
                    let own = tile[0].contains(&y) && tile[1].contains(&z);
                    let piece = Piece { pass, stage, tiling, rings: &rings, own };
                    self.run_piece(&piece, y..until, z, tallies, world)?;
                    y = until;
                }
                stage.inputs.iter().for_each(|&(column, _)| self.sources[column] = None);
            }
        }
        Ok(())
    }

    fn make_rings(&mut self, tiling: &Tiling, tile: &Tile) -> Vec<Ring> {
        let windows: Vec<Window> = tiling.rings.iter().map(|&slabs| tiling.window(tile, slabs)).collect();
        let length = |window: &Window| (window.lines * window.planes) as usize * tiling.grid.width();
        let room = |window: &Window| length(window).next_multiple_of(32) + PADDING;
        let (all, mut next) = (self.rings.words(windows.iter().map(room).sum()), 0);
        let ring = |window: &Window| {
            let words = Words { start: all.at(&(next..next + room(window))), length: length(window) };
            next += room(window);
            Ring { words, window: *window }
        };
        windows.iter().map(ring).collect()
    }

    fn run_piece(
        &mut self,
        &Piece { pass, stage, tiling, rings, own }: &Piece,
        lines: Range<i64>,
        z: i64,
        tallies: &mut [Tally],
        world: World,
    ) -> Result<(), Stopped> {
        let (grid, width) = (&tiling.grid, tiling.grid.width());
        let ringed = || stage.outputs.iter().filter(|output| output.wanted || !output.last || !own);
        ringed().for_each(|output| self.targets[output.column] = Some(rings[output.ring]));
        let cut = Cut::new((lines.end - lines.start) as usize * width, Some(grid), pass.row_code.block);
        for (start, count) in (0..cut.blocks()).map(|block| cut.block(block)) {
            let origin = [(start % width) as i64, lines.start + (start / width) as i64, z];
            let first = grid.position(grid.whole(), origin);
            self.frame = Frame { count, first: first as u32, listed: None, cells: Some((*grid, origin)) };
            self.run_body(&pass.row_code.body, world)?;
            if !own {
                continue;
            }
            self.tally(&pass.row_code.reductions, tallies);
            for output in ringed().filter(|output| output.last) {
                let Ring { words, window } = rings[output.ring];
                let (held, spare) = (grid.position(window, origin), world.memory.spare(output.column));
                // SAFETY: the ring is this thread's, and the cells are this tile's own.
                unsafe { spare.write(first..first + count).copy_from_slice(words.read(held..held + count)) }
            }
        }
        ringed().for_each(|output| self.targets[output.column] = None);
        Ok(())
    }
}

/// A stage's work on some lines of a slab.
struct Piece<'a> {
    pass: &'a Pass,
    stage: &'a Stage,
    tiling: &'a Tiling,
    rings: &'a [Ring],
    /// Whether the lines are the tile's own, not its halo.
    own: bool,
}

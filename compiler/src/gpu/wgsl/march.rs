//! The software pipeline by which a workgroup marches through a tile: which stage takes which cell in each round.
//!
//! In each round a thread loads one more cell, and each stage gives the cell that is its *lag* behind that. A *window*
//! is a run of variables that holds one value as it was in each of the last few rounds; a variable's *age* is how many
//! rounds ago that was. On a plane, which is marched along y, take:
//!
//! ```text
//! b = at(a, 0, -1) + at(a, 0, 1)      stage 0
//! c = at(b, -1, 0) + at(b, 1, 0)      stage 1
//! ```
//!
//! Stage 0 needs `a` from one cell ahead, so its lag is 1. Stage 1 needs `b` from the threads on either side, which
//! arrives through workgroup memory a round after they gave it, so its lag is 2.
//!
//! ```text
//! round   loads   stage 0 gives        stage 1 gives
//!   7     a[7]    b[6] = a[5] + a[7]   c[5], from the neighbours' b[5]
//!   8     a[8]    b[7] = a[6] + a[8]   c[6], from the neighbours' b[6]
//! ```
//!
//! So `a` has a window of the ages 0 to 2, and `b` has one of the age 1 for each side.
//!
//! A round whose cell lies past a wall stands for the mirror image, and so takes its offsets along the march the other
//! way round: it then repeats the very operations of the cell that it mirrors. Across the march, a thread by a wall
//! reads the thread that has the cell.

use std::collections::{BTreeMap, BTreeSet};

use super::operations::Expressions;
use crate::flow::Fold;
use crate::gpu::piece::Chain;
use crate::gpu::tile::{Across, Tiling};
use crate::optimise::{MOST_REACH, Reading};
use crate::program::Boundary;

/// A version of a column, as the thread at this offset across has it.
pub type Source = (usize, [i32; 2]);

#[derive(Clone)]
pub struct March<'p> {
    pub chain: &'p Chain,
    pub tiling: &'p Tiling,
    /// Whether the tile lies so far inside the lattice that no cell of it meets a `fixed` edge, or any along the march.
    pub interior: bool,
    pub lags: Vec<u32>,
    /// The oldest age at which each source is read.
    pub windows: BTreeMap<Source, u32>,
}

impl<'p> March<'p> {
    pub fn new(chain: &'p Chain) -> Self {
        let mut march = March { chain, tiling: &chain.tiling, interior: false, lags: vec![], windows: BTreeMap::new() };
        for stage in &chain.tiling.stencil.stages {
            // What another thread gives in one round can be read in the next.
            let wait = |read: &Reading| {
                let ahead = march.ahead(read);
                youngest(march.source(read)).saturating_add_signed(if march.meets_wall() { ahead.abs() } else { ahead })
            };
            let lag = stage.readings.iter().map(|read| march.lag_of(read.version) + wait(read)).max().unwrap_or(0);
            march.lags.push(lag);
            for read in &stage.readings {
                let (source, oldest) = (march.source(read), march.ages(read, lag).into_iter().max().unwrap_or(0));
                march.windows.entry(source).and_modify(|age| *age = oldest.max(*age)).or_insert(oldest);
            }
        }
        march
    }

    pub fn source(&self, read: &Reading) -> Source {
        (read.version, self.tiling.stencil.across(read.offset))
    }

    fn ahead(&self, read: &Reading) -> i32 {
        self.tiling.stencil.march.map_or(0, |axis| read.offset[axis])
    }

    /// Whether the lattice has one dimension, so that each round takes another tile.
    pub fn is_linear(&self) -> bool {
        self.tiling.stencil.march.is_none()
    }

    /// How many cells before its first the march begins.
    pub fn ramp(&self) -> u32 {
        self.tiling.stencil.march.map_or(0, |axis| self.tiling.stencil.halo[axis].below)
    }

    /// On a lattice of one dimension, the thread's place in `tile`.
    pub fn place_in(&self, tile: &str) -> String {
        let x = self.tiling.across[0];
        format!("(({tile}) * {}i + i32(lane) - {}i)", x.inside, x.halo.below)
    }

    /// The lane that has the cell at the offset `across` from this thread's `cells`.
    pub fn beside(&self, across: [i32; 2], cells: [&str; 2]) -> String {
        let step = |n: usize| match self.tiling.across[n].axis {
            axis if across[n] != 0 && axis.side(across[n]) == Boundary::Wall && !self.interior => {
                format!("({} - {})", axis.step(&mut Expressions, cells[n].to_owned(), across[n]), cells[n])
            }
            _ => format!("({})", across[n]),
        };
        let (row, last) = (self.tiling.across[0].threads, self.tiling.threads() - 1);
        format!("u32(clamp(i32(lane) + {} + {} * {row}i, 0i, {last}i))", step(0), step(1))
    }

    /// What makes a tile interior, if any can be and would gain by it.
    pub fn interior_condition(&self) -> Option<String> {
        let Tiling { across, march, lengths, cut, ref stencil, .. } = *self.tiling;
        let is_fixed =
            |(n, across): &(usize, Across)| *n < stencil.march.unwrap_or(0) && across.axis.has(Boundary::Fixed);
        let fixed: Vec<(usize, Across)> = across.into_iter().enumerate().filter(is_fixed).collect();
        // In three dimensions a round is short, so even looking out for the lattice's end shows.
        let gains = stencil.march != Some(1) || !march.wraps() || !fixed.is_empty();
        let margin = if self.is_linear() { 1 } else { u32::from(march.has(Boundary::Fixed)) * MOST_REACH };
        let (before, after) = (self.ramp() + margin, self.last_lag() + 2 * self.turns() + margin);
        let ends = [format!("first >= {before}i"), format!("end + {after}i <= {}i", march.size)];
        let mut conditions = Vec::from_iter(ends.into_iter().zip(cut).filter(|(_, cut)| !cut).map(|(end, _)| end));
        let has_room = lengths as usize > conditions.len();
        for (n, Across { axis, threads, halo, inside }) in &fixed {
            let (start, before) = (format!("tile{n} * {inside}u"), halo.below + MOST_REACH);
            conditions.push(format!("{start} >= {before}u && {start} + {}u <= {}u", threads + MOST_REACH, axis.size));
        }
        let condition = if conditions.is_empty() { "true".to_owned() } else { conditions.join(" && ") };
        (gains && has_room && fixed.iter().all(|(_, across)| across.tiles() > 2)).then_some(condition)
    }

    pub fn lag_of(&self, version: usize) -> u32 {
        self.tiling.stencil.versions[version].source.map_or(0, |(stage, _)| self.lags[stage])
    }

    /// How many rounds ago the value that a stage reads was given: as a rule, and in a mirror.
    pub fn ages(&self, read: &Reading, lag: u32) -> [u32; 2] {
        let (level, ahead) = (lag - self.lag_of(read.version), self.ahead(read));
        let mirrored = if self.meets_wall() { -ahead } else { ahead };
        [ahead, mirrored].map(|ahead| level.wrapping_add_signed(-ahead))
    }

    pub fn meets_wall(&self) -> bool {
        !self.interior && !self.is_linear() && self.tiling.march.has(Boundary::Wall)
    }

    /// How many rounds ahead cells are loaded. A wide workgroup has the device to itself, so nothing else hides its
    /// waits.
    pub fn turns(&self) -> u32 {
        if self.tiling.threads() > 512 { 4 } else { 2 }
    }

    pub fn last_lag(&self) -> u32 {
        self.lags.iter().copied().max().unwrap_or(0)
    }

    /// How many rounds of each value workgroup memory holds.
    pub fn halves(&self) -> u32 {
        1 + u32::from(self.tiling.double_buffered)
    }

    /// The versions that come from memory and are read.
    pub fn loaded(&self) -> BTreeSet<usize> {
        let versions = self.windows.keys().map(|(version, _)| *version);
        versions.filter(|version| self.tiling.stencil.versions[*version].source.is_none()).collect()
    }

    /// Each fold, with its stage's lag.
    pub fn folds(&self) -> impl Iterator<Item = (&'p Fold, u32)> {
        self.chain.passes.iter().zip(&self.lags).flat_map(|(pass, lag)| pass.folds.iter().map(|fold| (fold, *lag)))
    }
}

/// The age at which a source is first at hand.
pub fn youngest((_, across): Source) -> u32 {
    u32::from(across != [0; 2])
}

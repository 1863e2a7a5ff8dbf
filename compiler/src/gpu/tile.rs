//! How a chain of stencil passes is cut into tiles.
//!
//! A workgroup covers a cross-section of the lattice, a thread a cell, and marches along the last axis. Each stage runs
//! a little behind the one before, so a thread finds its neighbours along the march in its own registers and those
//! across in workgroup memory. Memory is read once and written once for the whole chain; the cells of the halo around
//! a tile are computed by its neighbours too.

use super::Limits;
use super::piece::{Chain, Task};
use super::reduce::RUN;
use super::schedule::{Scheduler, Sequence};
use crate::flow::{Each, Fold};
use crate::optimise::{Stencil, Tiles};
use crate::program::Axis;

/// Enough workgroups to keep a large device busy to the end.
const WANTED_WORKGROUPS: u32 = 2048;
/// The longest march, which keeps its loop short.
const LONGEST_MARCH: u32 = 512;

#[derive(Clone, Debug)]
pub struct Tiling {
    pub stencil: Stencil,
    /// The axes across the march; a lattice of two dimensions has a second of one cell.
    pub across: [Across; 2],
    pub march: Axis,
    /// The cells that a workgroup gives along the march, and how many such lengths cover the lattice.
    pub length: u32,
    pub lengths: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Across {
    pub axis: Axis,
    pub threads: u32,
    pub halo: u32,
    /// The cells that a workgroup gives.
    pub inside: u32,
}

impl Across {
    pub fn tiles(&self) -> u32 {
        self.axis.size.div_ceil(self.inside)
    }
}

impl Tiling {
    pub fn threads(&self) -> u32 {
        self.across[0].threads * self.across[1].threads
    }

    pub fn workgroups(&self) -> u32 {
        self.across[0].tiles() * self.across[1].tiles() * self.lengths
    }
}

/// The cross-sections that a workgroup may have on a lattice of `dimensions`.
fn sections(dimensions: usize, limits: &Limits) -> impl Iterator<Item = [u32; 2]> {
    let all: &[[u32; 2]] = match dimensions {
        2 => &[[256, 1], [128, 1], [64, 1]],
        _ => &[[32, 32], [64, 16], [32, 16], [16, 16], [32, 8]],
    };
    all.iter().copied().filter(|[x, y]| x * y <= limits.workgroup_threads)
}

/// The workgroup memory that one value takes to pass between `threads`: two rounds of it, padded.
pub fn exchange_words(threads: u32) -> u32 {
    2 * (threads + threads / RUN)
}

pub fn tiles(limits: &Limits) -> Tiles {
    let threads = [2, 3].map(|dimensions| sections(dimensions, limits).map(|[x, y]| x * y).max().unwrap_or(1));
    // One thread's worth of words, twice, is kept for the folds that end a chain.
    let exchanges = threads.map(|threads| (limits.workgroup_bytes / 4 / exchange_words(threads)).saturating_sub(1));
    // In three dimensions a wider halo costs more cells computed twice than it saves in traffic.
    Tiles { halo: [0, 8, 2], exchanges: [0, exchanges[0], exchanges[1]] }
}

impl Scheduler<'_> {
    pub fn chain(&mut self, passes: Vec<Each>, out: &mut Sequence) {
        let folds: Vec<Fold> = passes.iter().flat_map(|pass| pass.folds.clone()).collect();
        let axes = self.flow.tables[passes[0].table.expect("a chain is over a lattice")].axes.clone();
        let stencil = Stencil::of(&passes).expect("a chain is a stencil");
        let seconds = self.seconds(stencil.versions.iter().map(|version| version.column));
        let tiling = tile(stencil, &axes, folds.iter().any(Fold::is_ordered), &self.limits);
        let workgroups = tiling.workgroups();
        let mut runs: Vec<u32> = axes.iter().map(|axis| axis.size).collect();
        runs[0] = runs[0].div_ceil(RUN);
        let lengths = |ordered: bool| if ordered { runs.clone() } else { vec![workgroups] };
        let columns =
            |fold: &Fold| self.columns_for(std::slice::from_ref(fold), lengths(fold.is_ordered()).iter().product());
        let partials: Vec<_> = folds.iter().flat_map(columns).collect();
        self.add(
            Task::Chain(Chain { passes, seconds: seconds.clone(), tiling, partials: partials.clone() }),
            workgroups,
            out,
        );
        self.exchange(&seconds, out);
        for ordered in [true, false] {
            let alike = folds.iter().cloned().zip(partials.clone()).filter(|(fold, _)| fold.is_ordered() == ordered);
            let (folds, columns): (Vec<_>, Vec<_>) = alike.unzip();
            if !folds.is_empty() {
                self.conclude(folds, columns, lengths(ordered)).into_iter().for_each(|next| self.statement(next, out));
            }
        }
    }
}

/// The tiling that computes the fewest cells twice. With `whole_runs`, no run of 16 along x is split between tiles.
fn tile(stencil: Stencil, axes: &[Axis], whole_runs: bool, limits: &Limits) -> Tiling {
    let last = axes.len() - 1;
    let section = |threads: [u32; 2]| {
        let across = |position: usize| {
            let (axis, halo) = if position < last {
                (axes[position], stencil.halo[position])
            } else {
                (Axis { size: 1, ..axes[0] }, 0)
            };
            let grain = if whole_runs && position == 0 { RUN } else { 1 };
            let inside = threads[position].saturating_sub(2 * halo) / grain * grain;
            (inside > 0).then_some(Across { axis, threads: threads[position], halo, inside })
        };
        Some([across(0)?, across(1)?])
    };
    let threads = |across: &[Across; 2]| {
        across.iter().map(|axis| u64::from(axis.tiles()) * u64::from(axis.threads)).product::<u64>()
    };
    let across = sections(axes.len(), limits).filter_map(section).min_by_key(threads).expect("the halo leaves room");
    let (march, wanted) = (axes[last], WANTED_WORKGROUPS.div_ceil(across[0].tiles() * across[1].tiles()));
    let shortest = (6 * stencil.halo[last]).max(8) * across[0].threads * across[1].threads / 256;
    let length = march.size.div_ceil(wanted).clamp(shortest.max(8), LONGEST_MARCH);
    let lengths = march.size.div_ceil(length);
    Tiling { stencil, across, march, length: march.size.div_ceil(lengths), lengths }
}

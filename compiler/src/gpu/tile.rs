//! How a chain of stencil passes is cut into tiles.
//!
//! A workgroup covers a cross-section of the lattice, a thread a cell, and marches along the last axis. Each stage runs
//! a little behind the one before, so a thread finds its neighbours along the march in its own registers and those
//! across in workgroup memory. Memory is read once and written once for the whole chain; the cells of the halo around
//! a tile are computed by its neighbours too.
//!
//! A lattice of one dimension has no axis to spare, so there a workgroup marches from one tile to the next.

use super::{Limits, Target};
use crate::flow::RUN;
use crate::optimise::{Halo, Stencil};
use crate::program::Axis;
use crate::settings::Tiles;

/// Enough workgroups to keep a large device busy to the end.
pub const WANTED_WORKGROUPS: u32 = 2048;
/// The longest march, which keeps its loop short.
const LONGEST_MARCH: u32 = 512;
/// With more values to pass than this, holding two rounds of them leaves room for too few workgroups at once.
const FEW_EXCHANGES: u32 = 6;
/// The threads of a workgroup share its registers, so with more versions than this it has fewer threads.
const FEW_VERSIONS: usize = 8;
const MOST_THREADS_WITH_MANY_VERSIONS: u32 = 512;

#[derive(Clone, Debug)]
pub struct Tiling {
    pub stencil: Stencil,
    /// The axes across the march; a lattice of two dimensions has a second of one cell.
    pub across: [Across; 2],
    /// On a lattice of one dimension, its cells stand for the tiles.
    pub march: Axis,
    /// The cells that a workgroup gives along the march, and how many such lengths cover the lattice.
    pub length: u32,
    pub lengths: u32,
    /// Whether the march's first and last cells are not the lattice's edges but a part's, past which anything may be read.
    pub cut: [bool; 2],
    /// Whether workgroup memory holds two rounds of what is passed, so that a round needs one barrier and not two.
    pub double_buffered: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Across {
    pub axis: Axis,
    pub threads: u32,
    pub halo: Halo,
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
        self.side_by_side() * self.lengths
    }

    /// The workgroups that it takes to cover a cross-section.
    pub fn side_by_side(&self) -> u32 {
        side_by_side(&self.stencil, &self.across)
    }
}

fn side_by_side(stencil: &Stencil, across: &[Across; 2]) -> u32 {
    stencil.march.map_or(1, |_| across[0].tiles() * across[1].tiles())
}

/// The cross-sections that a workgroup may have on a lattice of `dimensions`.
fn sections(dimensions: usize, limits: &Limits) -> impl Iterator<Item = [u32; 2]> {
    let all: &[[u32; 2]] = match dimensions {
        1 => &[[256, 1]],
        2 => &[[256, 1], [128, 1], [64, 1]],
        _ => &[[32, 32], [64, 16], [32, 16], [16, 16], [32, 8]],
    };
    all.iter().copied().filter(|[x, y]| x * y <= limits.workgroup_threads)
}

/// The workgroup memory that one value takes to pass between `threads` in one round, padded.
pub fn exchange_words(threads: u32) -> u32 {
    threads + threads / RUN
}

/// How many values `threads` have room to pass in one round. Three values' worth is kept, for the folds that end a
/// chain and for its guards.
fn room(threads: u32, limits: &Limits) -> u32 {
    (limits.workgroup_bytes / 4 / exchange_words(threads)).saturating_sub(3)
}

pub fn tiles(Target { limits, native_doubles, .. }: &Target) -> Tiles {
    let exchanges =
        [256, 256, MOST_THREADS_WITH_MANY_VERSIONS].map(|threads| room(limits.workgroup_threads.min(threads), limits));
    // In three dimensions a wider halo costs more cells computed twice than it saves in traffic.
    Tiles { halo: [16, 8, 2], exchanges, slow_doubles: !native_doubles }
}

/// The tiling that computes the fewest cells twice. With ordered `sums`, no run of 16 along x is split between tiles.
pub fn tile(stencil: Stencil, axes: &[Axis], sums: u32, workgroups: u32, limits: &Limits) -> Tiling {
    let exchanges = stencil.shared().len() as u32 + sums;
    let section = |threads: [u32; 2]| {
        let across = |position: usize| {
            let (axis, halo) = if position < stencil.march.unwrap_or(1) {
                (axes[position], stencil.halo[position])
            } else {
                (Axis { size: 1, ..axes[0] }, Halo::default())
            };
            let grain = if sums > 0 && position == 0 { RUN } else { 1 };
            let inside = threads[position].saturating_sub(halo.width()) / grain * grain;
            (inside > 0).then_some(Across { axis, threads: threads[position], halo, inside })
        };
        Some([across(0)?, across(1)?])
    };
    let has_room = |[x, y]: &[u32; 2]| {
        exchanges <= room(x * y, limits)
            && (x * y <= MOST_THREADS_WITH_MANY_VERSIONS || stencil.versions.len() <= FEW_VERSIONS)
    };
    let threads = |across: &[Across; 2]| {
        across.iter().map(|axis| u64::from(axis.tiles()) * u64::from(axis.threads)).product::<u64>()
    };
    let sections = sections(axes.len(), limits).filter(has_room).filter_map(section);
    let across = sections.min_by_key(threads).expect("the halo leaves room");
    let threads = across[0].threads * across[1].threads;
    let march = stencil.march.map_or(Axis { size: across[0].tiles(), ..axes[0] }, |last| axes[last]);
    let wanted = workgroups.div_ceil(side_by_side(&stencil, &across));
    // The rounds that a march spends before its first cell is ready.
    let ramp = stencil.march.map_or(stencil.stages.len() as u32, |last| stencil.halo[last].width());
    let shortest = (3 * ramp).max(8) * threads / 256;
    let length = march.size.div_ceil(wanted).clamp(shortest.max(8), LONGEST_MARCH);
    let (lengths, double_buffered) =
        (march.size.div_ceil(length), exchanges <= FEW_EXCHANGES && 2 * exchanges <= room(threads, limits));
    Tiling { stencil, across, march, length: march.size.div_ceil(lengths), lengths, cut: [false; 2], double_buffered }
}

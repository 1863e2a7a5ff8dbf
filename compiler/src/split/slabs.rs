//! Which planes of a lattice each part has.

use std::ops::Range;

use super::Part;
use crate::program::Axis;

/// A line is cut into at least this many blocks for each part, where it has the cells.
const BLOCKS_PER_PART: u32 = 64;

/// A lattice cut along its last axis. A *plane* is all the cells with one last coordinate.
#[derive(Clone, Debug)]
pub struct Slabs {
    pub axis: Axis,
    /// The cells in a plane.
    pub plane: u32,
    /// The axes of a plane.
    pub across: Vec<Axis>,
    pub parts: u32,
    /// The planes in a *block*, which is summed by itself and so never cut. It is 1, or on a line a power of 16.
    pub grain: u32,
    /// The planes that a part holds on each side of its own, except past an edge that does not wrap.
    pub halo: u32,
    /// The blocks of a *rim*: a part at either end of a device's share, just thick enough to fill the next device's
    /// halo. Rims are computed first, and travel while the rest is. With 0, all parts are alike.
    pub rim: u32,
    /// Whether rows have no positions in the whole lattice.
    pub(super) is_vast: bool,
    rimmed: u32,
    wide_parts: u32,
}

impl Slabs {
    pub(super) fn new(axes: &[Axis], part: &Part) -> Slabs {
        let (parts, rimmed, wide_parts) = (part.count, part.rimmed, part.wide_ones());
        let (&axis, across) = axes.split_last().expect("a lattice has an axis");
        let blocks = if across.is_empty() { axis.size / BLOCKS_PER_PART / wide_parts } else { 1 };
        let (plane, grain) = (across.iter().map(|axis| axis.size).product(), 16_u32.pow(blocks.max(1).ilog(16)));
        let is_vast = part.is_vast(u64::from(axis.size) * u64::from(plane));
        Slabs { axis, plane, across: across.to_vec(), parts, grain, halo: 0, rim: 0, is_vast, rimmed, wide_parts }
    }

    pub fn cells(&self) -> u64 {
        u64::from(self.axis.size) * u64::from(self.plane)
    }

    /// How many planes off an offset leads.
    pub(super) fn along(&self, offset: [i32; 3]) -> u32 {
        offset[self.across.len()].unsigned_abs()
    }

    pub fn blocks(&self, part: u32) -> Range<u32> {
        self.first_block(part)..self.first_block(part + 1)
    }

    fn first_block(&self, part: u32) -> u32 {
        let share = |all: u32, before: u32, of: u32| (u64::from(all) * u64::from(before) / u64::from(of)) as u32;
        let all = self.axis.size.div_ceil(self.grain);
        if self.rim == 0 {
            return share(all, part, self.parts);
        }
        let [first, end] = [0, 1].map(|next| share(all, part / self.rimmed + next, self.parts / self.rimmed));
        match part % self.rimmed {
            0 => first,
            place => first + self.rim + share(end - first - 2 * self.rim, place - 1, self.rimmed - 2),
        }
    }

    /// The planes that a part owns.
    pub fn own(&self, part: u32) -> Range<u32> {
        let blocks = self.blocks(part);
        blocks.start * self.grain..(blocks.end * self.grain).min(self.axis.size)
    }

    /// The planes of a part that is no rim, more or less.
    pub fn usual_planes(&self) -> u32 {
        self.axis.size / self.wide_parts
    }

    pub fn owner(&self, plane: u32) -> u32 {
        let mut parts = 0..self.parts;
        while parts.len() > 1 {
            let middle = parts.start.midpoint(parts.end);
            *if self.first_block(middle) <= plane / self.grain { &mut parts.start } else { &mut parts.end } = middle;
        }
        parts.start
    }

    /// The planes of a part's halo, below its own and above them.
    pub fn sides(&self, part: u32) -> [u32; 2] {
        let own = self.own(part);
        [own.start, self.axis.size - own.end]
            .map(|room| if self.axis.wraps() { self.halo } else { self.halo.min(room) })
    }

    /// Whether the lattice goes on past the planes that a part holds, below and above.
    pub fn is_cut(&self, part: u32) -> [bool; 2] {
        let (own, [below, above]) = (self.own(part), self.sides(part));
        [below < own.start, above < self.axis.size - own.end].map(|goes_on| goes_on || self.axis.wraps())
    }

    /// The lattice's plane that is a part's plane number `held`.
    pub fn plane_at(&self, part: u32, held: u32) -> u32 {
        let unwrapped = i64::from(self.own(part).start) - i64::from(self.sides(part)[0]) + i64::from(held);
        unwrapped.rem_euclid(self.axis.size.into()) as u32
    }

    /// Where its owner holds one of the lattice's rows.
    pub fn position(&self, part: u32, row: u64) -> u32 {
        (row - self.own_rows(part).start) as u32 + self.own_positions(part).start
    }

    pub fn own_rows(&self, part: u32) -> Range<u64> {
        let (own, plane) = (self.own(part), u64::from(self.plane));
        u64::from(own.start) * plane..u64::from(own.end) * plane
    }

    /// Where a part holds its own rows.
    pub fn own_positions(&self, part: u32) -> Range<u32> {
        let below = self.sides(part)[0];
        below * self.plane..(below + self.own(part).len() as u32) * self.plane
    }

    pub fn held_planes(&self, part: u32) -> u32 {
        self.sides(part).into_iter().fold(self.own(part).len() as u32, u32::saturating_add)
    }

    pub fn held_rows(&self, part: u32) -> u32 {
        self.held_planes(part).saturating_mul(self.plane)
    }
}

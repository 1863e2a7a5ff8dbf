//! How values flow from cell to cell through a chain of passes.

use std::collections::BTreeSet;

use crate::flow::{ColumnId, Each, Op, Statement, Value, definitions, visit};
use crate::program::{Axis, Boundary};

/// The furthest that one stage may read along an axis.
pub const MOST_REACH: u32 = 4;

#[derive(Clone, Debug)]
pub struct Stencil {
    /// The columns as they were before the chain, and then as each stage leaves them.
    pub versions: Vec<Version>,
    pub stages: Vec<Stage>,
    /// How far along each axis a cell's results depend on cells before the chain.
    pub halo: [Halo; 3],
    /// The axis along which a tile is swept, unless there is only one. The others are *across*.
    pub march: Option<usize>,
}

/// A number of cells on each side. A staggered scheme, which looks up in one stage and down in the next, has one on
/// each and not two.
#[derive(Clone, Copy, Debug, Default)]
pub struct Halo {
    pub below: u32,
    pub above: u32,
}

impl Halo {
    pub fn width(self) -> u32 {
        self.below + self.above
    }

    fn union(self, other: Halo) -> Halo {
        Halo { below: self.below.max(other.below), above: self.above.max(other.above) }
    }

    /// The halo of a cell that reads, at `offset`, one that has this halo. A wall sends the read back the other way,
    /// by up to one cell less. Along the march whole stages run in the wall's mirror, and look just as far back.
    fn seen_from(self, offset: i32, axis: Axis, marches: bool) -> Halo {
        let far = offset.unsigned_abs();
        let back = if axis.has(Boundary::Wall) { far.saturating_sub(u32::from(!marches)) } else { 0 };
        let (down, up) = if offset < 0 { (far, back) } else { (back, far) };
        Halo { below: self.below + down, above: self.above + up }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Version {
    pub column: ColumnId,
    /// The stage that stores it, with the value stored, unless it is what the column held before.
    pub source: Option<(usize, Value)>,
    halo: [Halo; 3],
}

#[derive(Clone, Debug, Default)]
pub struct Stage {
    pub readings: Vec<Reading>,
}

/// A load of a column that some stage stores, or of any other in line with the march, such as a mask.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub name: Value,
    /// A position in [`Stencil::versions`].
    pub version: usize,
    pub offset: [i32; 3],
}

impl Stencil {
    /// `None` if a pass loads a column that any of them stores anywhere but at or near its own row.
    pub fn of<'a>(passes: impl IntoIterator<Item = &'a Each> + Clone, axes: &[Axis]) -> Option<Stencil> {
        let march = Some(axes.len() - 1).filter(|last| *last > 0);
        let mut stencil = Stencil { versions: vec![], stages: vec![], halo: Default::default(), march };
        let stored = passes.clone().into_iter().flat_map(|pass| &pass.stores).map(|(column, _)| *column).collect();
        for pass in passes {
            stencil.add(pass, axes, &stored)?;
        }
        Some(stencil)
    }

    /// The position of the last version of `column`.
    pub fn latest(&self, column: ColumnId) -> Option<usize> {
        self.versions.iter().rposition(|version| version.column == column)
    }

    pub fn stored(&self) -> impl Iterator<Item = ColumnId> {
        self.versions.iter().filter(|version| version.source.is_some()).map(|version| version.column)
    }

    /// The part of `offset` that is across the march.
    pub fn across(&self, offset: [i32; 3]) -> [i32; 2] {
        [0, 1].map(|axis| if self.march == Some(axis) { 0 } else { offset[axis] })
    }

    /// The versions that are read across the march.
    pub fn shared(&self) -> BTreeSet<usize> {
        let readings = self.stages.iter().flat_map(|stage| &stage.readings);
        readings.filter(|read| self.across(read.offset) != [0; 2]).map(|read| read.version).collect()
    }

    fn add(&mut self, pass: &Each, axes: &[Axis], stored: &BTreeSet<ColumnId>) -> Option<()> {
        let (mut stage, mut halo) = (Stage::default(), <[Halo; 3]>::default());
        for (name, column, offset) in loads(pass) {
            let offset = match offset {
                _ if stored.contains(&column) => offset?,
                Some(offset) if self.across(offset) == [0; 2] => offset,
                Some(_) | None => continue,
            };
            let version = self.latest(column).unwrap_or_else(|| {
                self.versions.push(Version { column, source: None, halo: Default::default() });
                self.versions.len() - 1
            });
            for (position, axis) in axes.iter().enumerate() {
                let seen = self.versions[version].halo[position];
                halo[position] =
                    halo[position].union(seen.seen_from(offset[position], *axis, self.march == Some(position)));
            }
            stage.readings.push(Reading { name, version, offset });
        }
        let position = self.stages.len();
        let version =
            |(column, value): &(ColumnId, Value)| Version { column: *column, source: Some((position, *value)), halo };
        self.versions.extend(pass.stores.iter().map(version));
        self.halo = std::array::from_fn(|axis| self.halo[axis].union(halo[axis]));
        self.stages.push(stage);
        Some(())
    }
}

/// Each load of `pass`, with its offset if it is at or near the pass's own cell.
fn loads(pass: &Each) -> Vec<(Value, ColumnId, Option<[i32; 3]>)> {
    let (mut loads, definitions) = (Vec::new(), definitions(&pass.body));
    visit(&pass.body, &mut |statement| {
        if let Statement::Let(name, Op::Load(column, position)) = *statement {
            let offset = definitions.get(&position).and_then(|op| pass.near_offset(op));
            loads.push((name, column, if position == pass.row { Some([0; 3]) } else { offset }));
        }
    });
    loads
}

impl Each {
    /// The offset of the cell that `op` gives, if that is within [`MOST_REACH`] of the row.
    pub(crate) fn near_offset(&self, op: &Op) -> Option<[i32; 3]> {
        let Op::Shift { table, row, offset } = *op else { return None };
        let is_near = offset.iter().all(|along| along.unsigned_abs() <= MOST_REACH);
        (row == self.row && Some(table) == self.table && is_near).then_some(offset)
    }
}

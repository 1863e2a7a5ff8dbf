//! What the host does to run the routines of a program in parts, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use super::{Reach, Slabs, Source};
use crate::fault::Site;
use crate::flow::{ColumnId, Entry, SlotId};
use crate::program::TableId;

/// Each rim computes three times its own planes, which must be little beside a slab.
const SLAB_PER_RIM: u32 = 16;

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    pub slabs: BTreeMap<TableId, Slabs>,
    /// The columns that are split, each with its lattice.
    pub columns: BTreeMap<ColumnId, TableId>,
    /// The start, the preparation, the step and the test.
    pub routines: BTreeMap<Entry, Vec<Node>>,
    pub segments: Vec<Segment>,
    /// The columns of each table's rows.
    pub fields: Vec<Vec<ColumnId>>,
    /// The slots and columns below these numbers hold all that lasts from one segment to the next.
    pub lasting_slots: u32,
    pub lasting_columns: u32,
    pub sites: Vec<Site>,
}

impl Schedule {
    pub fn lattice_of(&self, source: Source) -> TableId {
        match source {
            Source::Column(column) => self.columns[&column],
            Source::Cells(table) => table,
        }
    }

    /// Whether steps follow one another with only halos between, and slabs are thick enough to spare rims.
    pub fn gains_from_rims(&self) -> bool {
        let is_stencil = |step: &Segment| step.reach.widest() > 0 && step.reach.can_repeat() && !step.faults_alone;
        let is_thick = |slabs: &Slabs| slabs.usual_planes() >= SLAB_PER_RIM * slabs.halo.max(slabs.grain);
        self.segments.iter().any(|segment| segment.entry == Entry::Step && is_stencil(segment))
            && self.slabs.values().all(is_thick)
    }
}

/// Code that each part runs by itself.
#[derive(Clone, Debug)]
pub struct Segment {
    /// An [`Entry::Segment`], or [`Entry::Step`] if it is the whole step.
    pub entry: Entry,
    pub reach: Reach,
    /// The columns that it reads at computed cells, for which it wants whole halos.
    pub roams: BTreeSet<ColumnId>,
    /// Whether it may fault in one part and not in the others.
    pub faults_alone: bool,
    /// Whether it runs many times with nothing between.
    pub repeats: bool,
}

/// Every part takes the same path, since flags are computed alike in all.
#[derive(Clone, Debug)]
pub enum Node {
    /// A position in [`Schedule::segments`].
    Run(usize),
    Share(Vec<Parcel>),
    /// Runs a segment that may need cells that a part does not hold, growing halos and running it again until it has
    /// had them all.
    Roam(usize, Answers),
    If {
        flag: SlotId,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    /// The flag is looked at before each round.
    While {
        flag: SlotId,
        body: Vec<Node>,
    },
    Repeat {
        count: u32,
        body: Vec<Node>,
    },
}

/// Words that every part gives, and that every part gets, in the order of the parts.
#[derive(Clone, Debug)]
pub struct Parcel {
    pub from: ColumnId,
    pub to: ColumnId,
    /// How many each part gives.
    pub counts: Vec<u32>,
}

/// How a roaming segment says what it has found.
#[derive(Clone, Debug)]
pub enum Answers {
    /// Each part works on its own cells. The slot is not 0 if one of them lacked a cell.
    Own { missed: SlotId },
    /// Each part tries all of so many `rows`. Every part is then to get, in `columns`, each row's words from one that
    /// left a 0 for that row in `missed`.
    Shared { rows: SlotId, missed: ColumnId, columns: Vec<ColumnId> },
}

//! Knows how much of each halo is right.

use std::collections::BTreeMap;

use lusine_compiler::flow::ColumnId;
use lusine_compiler::split::{Origin, Schedule, Segment, Slabs, Source};

/// The planes of each column's halo that are right, in every part. A column that is not listed has none.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Depths(BTreeMap<ColumnId, u32>);

pub(super) fn slabs(schedule: &Schedule, column: ColumnId) -> &Slabs {
    &schedule.slabs[&schedule.columns[&column]]
}

/// The depth that each column must have.
fn needs(schedule: &Schedule, segment: &Segment) -> impl Iterator<Item = (ColumnId, u32)> {
    let whole = segment.roams.iter().map(|&column| (column, slabs(schedule, column).halo));
    let of_column = |(source, planes): (&Source, &u32)| match *source {
        Source::Column(column) => Some((column, *planes)),
        Source::Cells(_) => None,
    };
    segment.reach.needs.iter().filter_map(of_column).chain(whole)
}

impl Depths {
    fn of(&self, column: ColumnId) -> u32 {
        self.0.get(&column).copied().unwrap_or(0)
    }

    pub fn fill(&mut self, schedule: &Schedule, column: ColumnId) {
        self.0.insert(column, slabs(schedule, column).halo);
    }

    pub fn spend(&mut self, column: ColumnId) {
        self.0.remove(&column);
    }

    /// How many times, up to `most`, a segment can run before an exchange.
    pub fn rounds(&self, schedule: &Schedule, segment: &Segment, most: u32) -> u32 {
        let mut depths = self.clone();
        for done in 0..most {
            if needs(schedule, segment).any(|(column, planes)| depths.of(column) < planes) {
                return done;
            }
            if done + 1 == most || !depths.wear_once(schedule, segment) {
                break;
            }
        }
        most
    }

    /// The columns to exchange before a segment. One that repeats wants all that it reads, to go further.
    pub fn wanted(&self, schedule: &Schedule, segment: &Segment) -> Vec<ColumnId> {
        let all = segment.repeats && segment.reach.can_repeat();
        let lacks = |&(column, planes): &(ColumnId, u32)| {
            self.of(column) < if all { slabs(schedule, column).halo } else { planes }
        };
        let mut columns: Vec<ColumnId> = needs(schedule, segment).filter(lacks).map(|(column, _)| column).collect();
        columns.sort();
        columns.dedup();
        columns
    }

    pub fn wear(&mut self, schedule: &Schedule, segment: &Segment, times: u32) {
        (0..times).find(|_| !self.wear_once(schedule, segment));
    }

    /// Says whether any depth has changed.
    fn wear_once(&mut self, schedule: &Schedule, segment: &Segment) -> bool {
        let before = |source| match source {
            Source::Column(column) => self.of(column),
            Source::Cells(table) => schedule.slabs[&table].halo,
        };
        let depth = |(&column, origin): (&ColumnId, &Origin)| match origin {
            Origin::Spent => (column, 0),
            Origin::From(sources) => {
                let left = sources.iter().map(|(source, lost)| before(*source).saturating_sub(*lost));
                (column, left.min().unwrap_or(0))
            }
        };
        let after: Vec<(ColumnId, u32)> = segment.reach.leaves.iter().map(depth).collect();
        after
            .into_iter()
            .fold(false, |changed, (column, depth)| changed | (self.0.insert(column, depth) != Some(depth)))
    }
}

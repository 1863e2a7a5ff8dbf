//! Knows how much of each halo is right, and brings halos from the parts that own their planes.

use std::collections::BTreeMap;
use std::ops::Range;

use lusine_compiler::flow::ColumnId;
use lusine_compiler::split::{Origin, Schedule, Segment, Slabs};

use super::Parts;
use crate::engine::DeviceResult;

/// The planes of each column's halo that are right, in every part. A column that is not listed has none.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Depths(BTreeMap<ColumnId, u32>);

fn slabs(schedule: &Schedule, column: ColumnId) -> &Slabs {
    &schedule.slabs[&schedule.columns[&column]]
}

/// The depth that each column must have.
fn needs(schedule: &Schedule, segment: &Segment) -> impl Iterator<Item = (ColumnId, u32)> {
    let whole = segment.roams.iter().map(|&column| (column, slabs(schedule, column).halo));
    segment.reach.needs.iter().map(|(&column, &planes)| (column, planes)).chain(whole)
}

impl Depths {
    fn of(&self, column: ColumnId) -> u32 {
        self.0.get(&column).copied().unwrap_or(0)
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
        let depth = |(&column, origin): (&ColumnId, &Origin)| match origin {
            Origin::Spent => (column, 0),
            Origin::From(sources) => {
                let left = sources.iter().map(|(source, lost)| self.of(*source).saturating_sub(*lost));
                (column, left.min().unwrap_or(slabs(schedule, column).halo))
            }
        };
        let after: Vec<(ColumnId, u32)> = segment.reach.leaves.iter().map(depth).collect();
        after
            .into_iter()
            .fold(false, |changed, (column, depth)| changed | (self.0.insert(column, depth) != Some(depth)))
    }
}

/// Rows of a column that go from their owner to a halo.
struct Move {
    column: ColumnId,
    from: u32,
    rows: Range<u32>,
    to: u32,
    first: u32,
}

/// What fills the halo of one part.
fn moves(slabs: &Slabs, column: ColumnId, to: u32) -> Vec<Move> {
    let ([below, above], held, mut moves) = (slabs.sides(to), slabs.held_planes(to), Vec::new());
    for mut side in [0..below, held - above..held] {
        while !side.is_empty() {
            let plane = slabs.plane_at(to, side.start);
            let from = slabs.owner(plane);
            let (planes, start) = (
                (slabs.own(from).end - plane).min(side.len() as u32),
                slabs.position(from, u64::from(plane) * u64::from(slabs.plane)),
            );
            moves.push(Move {
                column,
                from,
                rows: start..start + planes * slabs.plane,
                to,
                first: side.start * slabs.plane,
            });
            side.start += planes;
        }
    }
    moves
}

impl Parts {
    /// Makes the whole halos of these columns right.
    pub(super) fn exchange(&mut self, columns: &[ColumnId]) -> DeviceResult<()> {
        let (schedule, mut all) = (self.schedule.clone(), Vec::new());
        for &column in columns {
            let slabs = slabs(&schedule, column);
            self.depths.0.insert(column, slabs.halo);
            all.extend((0..slabs.parts).flat_map(|to| moves(slabs, column, to)));
        }
        all.retain(|planes| self.split.local(planes.from).or(self.split.local(planes.to)).is_some());
        self.copy_on_devices(&mut all)?;
        self.copy_through_host(&all)
    }

    /// Makes the moves that stay on one GPU, without waiting, and leaves the rest.
    fn copy_on_devices(&mut self, moves: &mut Vec<Move>) -> DeviceResult<()> {
        let mut encoders = BTreeMap::new();
        moves.retain(|planes| {
            let (Some(from), Some(to)) = (self.split.local(planes.from), self.split.local(planes.to)) else {
                return true;
            };
            let (Some(source), Some(target)) = (self.parts[from].on_gpu(), self.parts[to].on_gpu()) else {
                return true;
            };
            let is_direct = from != to && self.split.device(from) == self.split.device(to);
            if is_direct {
                let (_, encoder) =
                    encoders.entry(self.split.device(from)).or_insert_with(|| (source.gpu(), source.gpu().encoder()));
                source.copy_to(target, planes.column, planes.rows.clone(), planes.first, encoder);
            }
            !is_direct
        });
        encoders.into_values().try_for_each(|(gpu, encoder)| gpu.submit(encoder).map(drop))
    }

    fn copy_through_host(&mut self, moves: &[Move]) -> DeviceResult<()> {
        let (split, mut fetched) = (&self.split, Vec::new());
        for (part, number) in self.parts.iter_mut().zip(split.first()..) {
            let pieces: Vec<_> =
                moves.iter().filter(|it| it.from == number).map(|it| (it.column, it.rows.clone())).collect();
            fetched.push(if pieces.is_empty() { Vec::new() } else { part.fetch(&pieces)? });
        }
        let mut unread = Vec::from_iter(fetched.iter().map(Vec::as_slice));
        let (mut sent, mut wanted) = (BTreeMap::<u32, Vec<u32>>::new(), BTreeMap::new());
        for planes in moves {
            let Some(from) = split.local(planes.from) else {
                *wanted.entry(split.process(planes.from)).or_default() += planes.rows.len();
                continue;
            };
            let words = unread[from].split_off(..planes.rows.len()).expect("they have been fetched");
            match split.local(planes.to) {
                Some(to) => self.parts[to].put(planes.column, planes.first, words)?,
                None => sent.entry(split.process(planes.to)).or_default().extend_from_slice(words),
            }
        }
        let received = split.world.trade(&sent, wanted);
        let mut unread: BTreeMap<u32, &[u32]> = received.iter().map(|(rank, words)| (*rank, &words[..])).collect();
        for planes in moves {
            if let (Some(to), Some(unread)) = (split.local(planes.to), unread.get_mut(&split.process(planes.from))) {
                let words = unread.split_off(..planes.rows.len()).expect("they have come");
                self.parts[to].put(planes.column, planes.first, words)?;
            }
        }
        Ok(())
    }
}

//! Brings halos from the parts that own their planes.

use std::ops::Range;

use lusine_compiler::flow::ColumnId;
use lusine_compiler::split::Slabs;

use super::depths::slabs;
use super::{Fetched, Part, Parts};
use crate::engine::DeviceResult;
use crate::gpu::GpuEngine;
use crate::{Backend, GpuSlice};

type Work<'a> = &'a dyn Fn(&mut dyn Part) -> DeviceResult<()>;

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
    /// Does `work` to every part, and then makes the whole halos of these columns right. The parts whose planes must
    /// cross the host go first, so that those travel while the others work.
    pub(super) fn exchange_after(&mut self, columns: &[ColumnId], work: Work) -> DeviceResult<()> {
        let mut all = Vec::new();
        for &column in columns {
            let slabs = slabs(&self.schedule, column);
            self.depths.fill(&self.schedule, column);
            all.extend((0..slabs.parts).flat_map(|to| moves(slabs, column, to)));
        }
        all.retain(|planes| self.split.local(planes.from).or(self.split.local(planes.to)).is_some());
        let (direct, through_host): (Vec<Move>, Vec<Move>) = all.into_iter().partition(|planes| self.is_direct(planes));
        let mut sent = vec![Vec::new(); self.parts.len()];
        for planes in &through_host {
            self.split.local(planes.from).inspect(|from| sent[*from].push((planes.column, planes.rows.clone())));
        }
        self.work_on(|local| !sent[local].is_empty(), work)?;
        let begin = |(part, pieces): (&mut Box<dyn Part>, &Vec<_>)| {
            (!pieces.is_empty()).then(|| part.begin_fetch(pieces)).transpose()
        };
        let coming = self.parts.iter_mut().zip(&sent).map(begin).collect::<DeviceResult<Vec<_>>>()?;
        self.work_on(|local| sent[local].is_empty(), work)?;
        self.copy_on_devices(&direct)?;
        let fetched = coming.into_iter().map(|coming| coming.map_or(Ok(Fetched::Copied(Vec::new())), |words| words()));
        self.copy_through_host(&through_host, &fetched.collect::<DeviceResult<Vec<_>>>()?)
    }

    /// Has some parts work, and those that share a GPU side by side.
    fn work_on(&mut self, is_chosen: impl Fn(usize) -> bool, work: Work) -> DeviceResult<()> {
        let mut held = Vec::from_iter(self.split.devices.iter().map(|_| Vec::new()));
        for (local, part) in self.parts.iter_mut().enumerate().filter(|(local, _)| is_chosen(*local)) {
            part.as_gpu().map_or(Ok(()), |gpu| gpu.hold(true))?;
            work(&mut **part)?;
            held[self.split.device(local)].extend(part.as_gpu());
        }
        held.into_iter().try_for_each(GpuEngine::release_abreast)
    }

    /// Whether a move stays on one GPU. No buffer can be copied into itself.
    fn is_direct(&self, planes: &Move) -> bool {
        let ends = self.split.local(planes.from).zip(self.split.local(planes.to));
        self.split.devices[0].backend() == Backend::Gpu
            && ends.is_some_and(|(from, to)| from != to && self.split.device(from) == self.split.device(to))
    }

    /// One part of each device makes all of its copies, in one submission.
    fn copy_on_devices(&mut self, moves: &[Move]) -> DeviceResult<()> {
        let mut by_device = vec![Vec::new(); self.split.devices.len()];
        for planes in moves {
            by_device[self.split.device((planes.to - self.split.first()) as usize)].push(planes);
        }
        for moves in by_device {
            let Some(copier) = moves.first().map(|planes| planes.to) else { continue };
            for planes in moves {
                let [from, to] = self.ends(planes);
                self.on_gpu(copier).copy(from, to)?;
            }
            self.on_gpu(copier).hold(false)?;
        }
        Ok(())
    }

    fn ends(&mut self, &Move { column, from, ref rows, to, first }: &Move) -> [GpuSlice; 2] {
        [self.on_gpu(from).rows(column, rows.clone()), self.on_gpu(to).rows(column, first..first + rows.len() as u32)]
    }

    fn on_gpu(&mut self, part: u32) -> &mut GpuEngine {
        self.parts[(part - self.split.first()) as usize].as_gpu().expect("the move is direct")
    }

    /// `fetched` has the words that each of this process's parts gives, in the order of the moves.
    fn copy_through_host(&mut self, moves: &[Move], fetched: &[Fetched]) -> DeviceResult<()> {
        let (split, mut unread) = (&self.split, Vec::from_iter(fetched.iter().map(Fetched::words)));
        let incoming = || moves.iter().filter(|planes| split.local(planes.from).is_none());
        self.inbox.resize(self.inbox.len().max(incoming().map(|planes| planes.rows.len()).sum()), 0);
        let (mut room, mut sent, mut received) = (&mut self.inbox[..], Vec::new(), Vec::new());
        for planes in moves {
            let Some(from) = split.local(planes.from) else {
                received.push((
                    split.process(planes.from),
                    room.split_off_mut(..planes.rows.len()).expect("there is room"),
                ));
                continue;
            };
            let words = unread[from].split_off(..planes.rows.len()).expect("they have been fetched");
            match split.local(planes.to) {
                Some(to) => self.parts[to].put(planes.column, planes.first, words)?,
                None => sent.push((split.process(planes.to), words)),
            }
        }
        split.world.trade(&sent, &mut received);
        let put = |(planes, (_, words)): (&Move, (u32, &mut [u32]))| {
            self.parts[(planes.to - split.first()) as usize].put(planes.column, planes.first, words)
        };
        incoming().zip(received).try_for_each(put)
    }
}

//! Brings halos from the parts that own their planes.

use std::collections::BTreeMap;
use std::ops::Range;

use lusine_compiler::flow::ColumnId;
use lusine_compiler::split::Slabs;

use super::depths::slabs;
use super::{Fetched, Part, Parts};
use crate::engine::DeviceResult;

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
    pub(super) fn exchange_after(
        &mut self,
        columns: &[ColumnId],
        work: impl Fn(&mut dyn Part) -> DeviceResult<()>,
    ) -> DeviceResult<()> {
        let mut all = Vec::new();
        for &column in columns {
            let slabs = slabs(&self.schedule, column);
            self.depths.fill(&self.schedule, column);
            all.extend((0..slabs.parts).flat_map(|to| moves(slabs, column, to)));
        }
        all.retain(|planes| self.split.local(planes.from).or(self.split.local(planes.to)).is_some());
        let (direct, through_host): (Vec<Move>, Vec<Move>) = all.into_iter().partition(|planes| self.is_direct(planes));
        let mut coming = Vec::new();
        for (part, number) in self.parts.iter_mut().zip(self.split.first()..) {
            let sent = through_host.iter().filter(|planes| planes.from == number);
            let pieces: Vec<_> = sent.map(|planes| (planes.column, planes.rows.clone())).collect();
            let begin = || work(&mut **part).and_then(|()| part.begin_fetch(&pieces));
            coming.push((!pieces.is_empty()).then(begin).transpose()?);
        }
        for (part, _) in self.parts.iter_mut().zip(&coming).filter(|(_, coming)| coming.is_none()) {
            work(&mut **part)?;
        }
        self.copy_on_devices(&direct)?;
        let fetched = coming.into_iter().map(|coming| coming.map_or(Ok(Fetched::Copied(Vec::new())), |words| words()));
        self.copy_through_host(&through_host, &fetched.collect::<DeviceResult<Vec<_>>>()?)
    }

    /// Whether a move stays on one GPU. No buffer can be copied into itself.
    fn is_direct(&self, planes: &Move) -> bool {
        let ends = self.split.local(planes.from).zip(self.split.local(planes.to));
        ends.is_some_and(|(from, to)| {
            from != to && self.split.device(from) == self.split.device(to) && self.parts[from].on_gpu().is_some()
        })
    }

    fn copy_on_devices(&self, moves: &[Move]) -> DeviceResult<()> {
        let mut encoders = BTreeMap::new();
        for planes in moves {
            let [from, to] = [planes.from, planes.to].map(|part| (part - self.split.first()) as usize);
            let [source, target] = [from, to].map(|local| self.parts[local].on_gpu().expect("the move is direct"));
            let (_, encoder) =
                encoders.entry(self.split.device(from)).or_insert_with(|| (source.gpu(), source.gpu().encoder()));
            source.copy_to(target, planes.column, planes.rows.clone(), planes.first, encoder);
        }
        encoders.into_values().try_for_each(|(gpu, encoder)| gpu.submit(encoder).map(drop))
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

//! Follows a schedule.

use lusine_compiler::fault::MOST_ROUNDS;
use lusine_compiler::flow::{ColumnId, Entry, SlotId};
use lusine_compiler::split::{Node, Parcel, Segment};

use super::Parts;
use super::depths::Depths;
use crate::engine::DeviceResult;

/// A fault that all parts meet needs no word between them, so it is looked for only after so many segments.
const SEGMENTS_BETWEEN_LOOKS: u32 = 256;

impl Parts {
    pub(super) fn routine(&mut self, entry: Entry, times: u32) -> DeviceResult<()> {
        self.repeat(&self.schedule.clone().routines[&entry], times)
    }

    pub(super) fn goes_on(&self) -> bool {
        !self.stopped && !self.options.brake.broke_off()
    }

    fn repeat(&mut self, nodes: &[Node], times: u32) -> DeviceResult<()> {
        if let [Node::Run(only)] = nodes {
            return self.segment(*only, times);
        }
        for node in (0..times).flat_map(|_| nodes) {
            match node {
                _ if !self.goes_on() => break,
                Node::Run(number) => self.segment(*number, 1)?,
                Node::Share(parcels) => self.share(parcels)?,
                Node::Roam(number, answers) => self.roam(*number, answers)?,
                Node::If { flag, then, otherwise } => {
                    let taken = if self.slot(*flag)? != 0 { then } else { otherwise };
                    lusine_compiler::deep(|| self.repeat(taken, 1))?;
                }
                Node::Repeat { count, body } => lusine_compiler::deep(|| self.repeat(body, *count))?,
                Node::While { flag, body } => {
                    // A loop that goes further has faulted, perhaps in a fault register that is collected only after
                    // it.
                    let mut rounds = 0..=MOST_ROUNDS;
                    while self.goes_on() && self.slot(*flag)? != 0 && rounds.next().is_some() {
                        lusine_compiler::deep(|| self.repeat(body, 1))?;
                    }
                }
            }
        }
        Ok(())
    }

    /// A word that is the same in every part, unless they have all met a fault.
    pub(super) fn slot(&mut self, slot: SlotId) -> DeviceResult<u32> {
        self.stopped |= self.parts[0].progress()?.fault.is_some();
        Ok(self.parts[0].slots()?[slot.0 as usize])
    }

    /// Runs a segment so many times, with as few exchanges as its halos allow.
    pub(super) fn segment(&mut self, number: usize, mut times: u32) -> DeviceResult<()> {
        while times > 0 && self.goes_on() {
            let schedule = self.schedule.clone();
            let segment = &schedule.segments[number];
            let macro_step = if segment.entry == Entry::Step { self.macro_step } else { 1 };
            let lacking = |depths: &Depths, times: u32| {
                let is_enough = depths.rounds(&schedule, segment, times.min(macro_step)) == times.min(macro_step);
                if is_enough { Vec::new() } else { depths.wanted(&schedule, segment) }
            };
            self.exchange_after(&lacking(&self.depths, times), &|_| Ok(()))?;
            let most = self.depths.rounds(&schedule, segment, times);
            let rounds = if (macro_step..times).contains(&most) { most - most % macro_step } else { most };
            assert!(rounds > 0, "a halo is as wide as any segment needs");
            self.depths.wear(&schedule, segment, rounds);
            times -= rounds;
            self.exchange_after(&lacking(&self.depths, times), &|part| match segment.entry {
                Entry::Step => part.step(rounds),
                entry => part.run_segment(entry, rounds),
            })?;
            self.watch(segment)?;
        }
        Ok(())
    }

    fn watch(&mut self, segment: &Segment) -> DeviceResult<()> {
        self.unwatched += 1;
        // No part may go on with what a part that has faulted gives it.
        if segment.faults_alone || (self.unwatched >= SEGMENTS_BETWEEN_LOOKS && !self.schedule.sites.is_empty()) {
            self.progress()?;
        }
        Ok(())
    }

    fn share(&mut self, parcels: &[Parcel]) -> DeviceResult<()> {
        let (mut own, split) = (Vec::new(), &self.split);
        for (part, number) in self.parts.iter_mut().zip(split.first() as usize..) {
            let pieces: Vec<(ColumnId, _)> =
                parcels.iter().map(|parcel| (parcel.from, 0..parcel.counts[number])).collect();
            own.extend(part.fetch(&pieces)?);
        }
        let of_process = |rank: u32| -> u32 {
            let parts = (rank * split.each) as usize..((rank + 1) * split.each) as usize;
            parcels.iter().flat_map(|parcel| &parcel.counts[parts.clone()]).sum()
        };
        let all = split.world.gather(own, (0..split.world.size).map(of_process).max().unwrap_or(0) as usize);
        let (mut unread, mut joined) = (Vec::from_iter(all.iter().map(Vec::as_slice)), vec![Vec::new(); parcels.len()]);
        for part in 0..split.parts() {
            for (parcel, joined) in parcels.iter().zip(&mut joined) {
                let words = unread[split.process(part) as usize].split_off(..parcel.counts[part as usize] as usize);
                joined.extend_from_slice(words.expect("every part gives its count"));
            }
        }
        for part in &mut self.parts {
            parcels.iter().zip(&joined).try_for_each(|(parcel, words)| part.put(parcel.to, 0, words))?;
        }
        Ok(())
    }
}

//! A GPU as one part of a run.

use std::ops::Range;

use lusine_compiler::flow::{ColumnId, Entry};
use lusine_compiler::gpu::{Array, PartPlan};
use lusine_compiler::split::Schedule;

use super::{GpuEngine, ShortColumns};
use crate::GpuSlice;
use crate::engine::DeviceResult;
use crate::gpu::bytes;
use crate::gpu::player::Player;
use crate::parts::{Coming, Fetched, Part};

impl GpuEngine {
    fn part(&self) -> &PartPlan {
        self.plan().part.as_ref().expect("a part has a plan for that")
    }

    /// A column, from one of its rows on.
    fn array(&self, column: ColumnId, first: u32) -> Array {
        let array = self.part().arrays[&column].0;
        Array { offset: array.offset + first, ..array }
    }

    fn runs(&self, pieces: &[(ColumnId, Range<u32>)]) -> Vec<(Array, u32)> {
        pieces.iter().map(|(column, rows)| (self.array(*column, rows.start), rows.len() as u32)).collect()
    }

    /// Where some rows of a column lie now.
    pub fn rows(&self, column: ColumnId, rows: Range<u32>) -> GpuSlice {
        let Array { buffer, offset } = self.array(column, rows.start);
        GpuSlice { buffer: self.buffer(buffer).clone(), offset: bytes(offset), size: bytes(rows.len() as u32) }
    }

    /// Ends a [hold](Self::hold) on several parts of one device, whose work then runs side by side.
    pub fn release_abreast(mut parts: Vec<&mut GpuEngine>) -> DeviceResult<()> {
        parts.iter_mut().for_each(|part| part.player.holds = false);
        Player::finish_abreast(parts.into_iter().map(|part| &mut part.player).collect())
    }
}

impl Part for GpuEngine {
    fn schedule(&self) -> &Schedule {
        &self.part().schedule
    }

    fn macro_step(&self) -> u32 {
        self.part().macro_step
    }

    fn run_segment(&mut self, segment: Entry, times: u32) -> DeviceResult<()> {
        let plan = self.plan().clone();
        (self.known, self.short) = (None, ShortColumns::default());
        self.player.unsettle();
        self.player.play(&plan.part.as_ref().expect("a part has a plan for that").segments[&segment], times)?;
        self.player.end_steps()
    }

    fn length(&self, column: ColumnId) -> u32 {
        self.part().arrays.get(&column).map_or(0, |(_, length)| *length)
    }

    fn fetch(&mut self, pieces: &[(ColumnId, Range<u32>)]) -> DeviceResult<Vec<u32>> {
        self.player.read(&self.runs(pieces))
    }

    fn begin_fetch(&mut self, pieces: &[(ColumnId, Range<u32>)]) -> DeviceResult<Coming> {
        let (gpu, runs, mut held) = (self.gpu().clone(), self.runs(pieces), 0);
        let words = runs.iter().map(|(_, count)| count).sum();
        // Making a buffer for each exchange takes longer than filling it.
        let kept = self.outbox.take().inspect(wgpu::Buffer::unmap).filter(|outbox| outbox.size() >= bytes(words));
        let made = || gpu.attempt(|| gpu.buffer(words, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST));
        let outbox = kept.map_or_else(made, Ok).map_err(|error| gpu.fail(format!("the device failed: {error}")))?;
        let mut encoder = gpu.encoder();
        for (Array { buffer, offset }, count) in runs {
            encoder.copy_buffer_to_buffer(self.buffer(buffer), bytes(offset), &outbox, bytes(held), bytes(count));
            held += count;
        }
        let filling = gpu.submit(encoder)?;
        self.outbox = Some(outbox.clone());
        Ok(Box::new(move || gpu.map(&outbox, words, Some(filling)).map(Fetched::Mapped)))
    }

    fn put(&mut self, column: ColumnId, first: u32, words: &[u32]) -> DeviceResult<()> {
        let array = self.array(column, first);
        self.gpu().write(self.buffer(array.buffer), array.offset, words)
    }

    fn slots(&mut self) -> DeviceResult<&[u32]> {
        Ok(self.state()?.1)
    }

    fn set_slots(&mut self, words: &[u32]) -> DeviceResult<()> {
        self.write_state(0, words)
    }
}

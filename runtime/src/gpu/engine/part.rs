//! A GPU as one part of a run.

use std::ops::Range;

use lusine_compiler::flow::{ColumnId, Entry};
use lusine_compiler::gpu::{Array, PartPlan};
use lusine_compiler::split::Schedule;

use super::{GpuEngine, ShortColumns};
use crate::engine::DeviceResult;
use crate::gpu::{Readback, bytes};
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

    /// Adds a copy of some rows of a column to another part on the same device.
    pub fn copy_to(
        &self,
        other: &GpuEngine,
        column: ColumnId,
        rows: Range<u32>,
        first: u32,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let (from, to, size) = (self.array(column, rows.start), other.array(column, first), bytes(rows.len() as u32));
        encoder.copy_buffer_to_buffer(
            self.buffer(from.buffer),
            bytes(from.offset),
            other.buffer(to.buffer),
            bytes(to.offset),
            size,
        );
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
        self.player.finish()
    }

    fn length(&self, column: ColumnId) -> u32 {
        self.part().arrays.get(&column).map_or(0, |(_, length)| *length)
    }

    fn fetch(&mut self, pieces: &[(ColumnId, Range<u32>)]) -> DeviceResult<Vec<u32>> {
        self.player.read(&self.runs(pieces))
    }

    fn begin_fetch(&mut self, pieces: &[(ColumnId, Range<u32>)]) -> DeviceResult<Coming> {
        let readback = Readback::start(self, &[self.runs(pieces)])?;
        Ok(Box::new(|| readback.first_column().map(Fetched::Mapped)))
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

    fn on_gpu(&self) -> Option<&GpuEngine> {
        Some(self)
    }
}

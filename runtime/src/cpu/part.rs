//! The CPU as one part of a run.

use std::ops::Range;

use lusine_compiler::flow::{ColumnId, Entry};
use lusine_compiler::split::Schedule;

use super::CpuEngine;
use crate::engine::DeviceResult;
use crate::parts::Part;

impl Part for CpuEngine {
    fn schedule(&self) -> &Schedule {
        self.flow.schedule.as_ref().expect("a part has a schedule")
    }

    fn macro_step(&self) -> u32 {
        self.code.macro_step.as_ref().map_or(1, |(steps, _)| *steps)
    }

    fn run_segment(&mut self, segment: Entry, times: u32) -> DeviceResult<()> {
        self.runner.run(&self.code.segments[&segment], times);
        Ok(())
    }

    fn length(&self, column: ColumnId) -> u32 {
        self.flow.columns[column].length
    }

    fn fetch(&mut self, pieces: &[(ColumnId, Range<u32>)]) -> DeviceResult<Vec<u32>> {
        let mut words = Vec::with_capacity(pieces.iter().map(|(_, rows)| rows.len()).sum());
        for (column, rows) in pieces {
            words.extend_from_slice(&self.runner.memory.words(*column)[rows.start as usize..rows.end as usize]);
        }
        Ok(words)
    }

    fn put(&mut self, column: ColumnId, first: u32, words: &[u32]) -> DeviceResult<()> {
        self.runner.memory.words(column)[first as usize..][..words.len()].copy_from_slice(words);
        Ok(())
    }

    fn slots(&mut self) -> DeviceResult<&[u32]> {
        Ok(self.runner.scalars())
    }

    fn set_slots(&mut self, words: &[u32]) -> DeviceResult<()> {
        self.runner.scalars()[..words.len()].copy_from_slice(words);
        Ok(())
    }
}

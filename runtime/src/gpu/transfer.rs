//! Makes buffers, and moves words into and out of them.

use std::ops::Range;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use wgpu::BufferUsages as Usage;

use super::{Gpu, bytes, mapped_range};
use crate::engine::DeviceResult;

/// Long transfers go in parts of this many words, so that they need little memory besides.
const PART: u32 = 8 << 20;
/// A read watches for its words this long before it sleeps, since waking can take as long as a short step.
const LONGEST_SPIN: Duration = Duration::from_millis(2);

/// Consecutive words of a buffer.
#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    pub buffer: &'a wgpu::Buffer,
    pub offset: u32,
    pub count: u32,
}

impl Gpu {
    pub fn buffer(&self, words: u32, usage: Usage) -> wgpu::Buffer {
        let size = bytes(words.max(1));
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    pub(super) fn storage(&self, words: u32) -> wgpu::Buffer {
        self.buffer(words, Usage::STORAGE | Usage::VERTEX | Usage::COPY_SRC | Usage::COPY_DST)
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Writes `words` after everything that has been submitted, and before whatever is submitted next.
    pub(super) fn write(&self, buffer: &wgpu::Buffer, offset: u32, words: &[u32]) -> DeviceResult<()> {
        for (part, first) in words.chunks(PART as usize).zip((offset..).step_by(PART as usize)) {
            let written = self.attempt(|| self.queue.write_buffer(buffer, bytes(first), bytemuck::cast_slice(part)));
            written.map_err(|error| self.fail(format!("the device failed: {error}")))?;
            if part.len() == PART as usize {
                self.wait(Some(self.submit(self.encoder())?))?;
            }
        }
        Ok(())
    }

    pub(super) fn fill(&self, target: Words, word: u32) -> DeviceResult<()> {
        let length = target.count.min(PART / 16);
        if length == target.count {
            return self.write(target.buffer, target.offset, &vec![word; length as usize]);
        }
        let (pattern, mut encoder) = (self.buffer(length, Usage::COPY_SRC | Usage::COPY_DST), self.encoder());
        self.write(&pattern, 0, &vec![word; length as usize])?;
        for done in (0..target.count).step_by(length as usize) {
            let size = bytes(length.min(target.count - done));
            encoder.copy_buffer_to_buffer(&pattern, 0, target.buffer, bytes(target.offset + done), size);
        }
        self.submit(encoder).map(drop)
    }

    /// Moves some runs of rows in each of `columns` up to its start, after everything that has been submitted.
    pub(super) fn compact(&self, columns: &[Words], kept: &[Range<u32>]) -> DeviceResult<()> {
        let in_place = kept.first().filter(|run| run.start == 0).map_or(0, |run| run.end);
        let moved = &kept[usize::from(in_place > 0)..];
        let count = moved.iter().map(|run| run.len() as u32).sum();
        // No buffer can be copied into itself.
        let spare = self.attempt(|| self.buffer(count, Usage::COPY_SRC | Usage::COPY_DST));
        let (spare, mut encoder) =
            (spare.map_err(|error| self.fail(format!("the device failed: {error}")))?, self.encoder());
        for &Words { buffer, offset, .. } in columns {
            let mut held = 0;
            for run in moved {
                let size = bytes(run.len() as u32);
                encoder.copy_buffer_to_buffer(buffer, bytes(offset + run.start), &spare, held, size);
                held += size;
            }
            encoder.copy_buffer_to_buffer(&spare, 0, buffer, bytes(offset + in_place), held);
        }
        self.submit(encoder).map(drop)
    }

    /// Waits for all that has been submitted, and gives the words of `sources`, one after another.
    pub(super) fn read(&self, sources: &[Words]) -> DeviceResult<Vec<u32>> {
        let total: usize = sources.iter().map(|source| source.count as usize).sum();
        let capacity = total.min(PART as usize) as u32;
        let staging = self.attempt(|| self.buffer(capacity, Usage::MAP_READ | Usage::COPY_DST));
        let staging = staging.map_err(|error| self.fail(format!("the device failed: {error}")))?;
        let (mut words, mut encoder, mut held) = (Vec::with_capacity(total), self.encoder(), 0);
        for &Words { buffer, mut offset, mut count } in sources {
            while count > 0 {
                let part = count.min(capacity - held);
                encoder.copy_buffer_to_buffer(buffer, bytes(offset), &staging, bytes(held), bytes(part));
                (offset, count, held) = (offset + part, count - part, held + part);
                if held == capacity || words.len() + held as usize == total {
                    self.submit(std::mem::replace(&mut encoder, self.encoder()))?;
                    self.take(&staging, std::mem::take(&mut held), &mut words)?;
                }
            }
        }
        Ok(words)
    }

    fn take(&self, staging: &wgpu::Buffer, count: u32, words: &mut Vec<u32>) -> DeviceResult<()> {
        words.extend_from_slice(bytemuck::cast_slice(&self.map(staging, count, None)?));
        staging.unmap();
        Ok(())
    }

    /// The first words of a staging buffer, once the submission that fills it has ended. Without one, that is the last.
    pub(super) fn map(
        &self,
        staging: &wgpu::Buffer,
        count: u32,
        filling: Option<wgpu::SubmissionIndex>,
    ) -> DeviceResult<wgpu::BufferView> {
        let (sender, mapped) = mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, ..bytes(count), move |result| _ = sender.send(result));
        let (asked, mut answer) = (Instant::now(), None);
        while answer.is_none() && self.is_hardware() && asked.elapsed() < LONGEST_SPIN {
            self.poll()?;
            answer = mapped.try_recv().ok();
            std::thread::yield_now();
        }
        if answer.is_none() {
            self.wait(filling)?;
            // Another thread's poll may be the one that answers.
            answer = mapped.recv().ok();
        }
        let view = answer.and_then(Result::ok).and_then(|()| mapped_range(staging, ..bytes(count)));
        view.ok_or_else(|| self.fail("the device was lost".into()))
    }
}

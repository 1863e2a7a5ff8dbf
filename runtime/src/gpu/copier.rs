//! Copies between buffers, as dispatches. A copy command would end the compute pass, which costs more than a short step.

use lusine_compiler::gpu::{ARGUMENTS, Shader};

use super::pipelines::Pipeline;
use super::{Gpu, bytes};
use crate::GpuSlice;
use crate::engine::DeviceResult;

const COPY: &str = "struct Words { first_read: u32, first_written: u32, count: u32, threads: u32 }
@group(0) @binding(0) var<uniform> words: Words;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> copy: array<u32>;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) thread: vec3<u32>) {
  for (var first = thread.x; first < words.count; first += 4u * words.threads) {
    let at = min(first + vec4(0u, 1u, 2u, 3u) * words.threads, vec4(words.count - 1u));
    let read = words.first_read + at;
    let four = vec4(source[read.x], source[read.y], source[read.z], source[read.w]);
    let written = words.first_written + at;
    copy[written.x] = four.x;
    if (first + words.threads < words.count) { copy[written.y] = four.y; }
    if (first + 2u * words.threads < words.count) { copy[written.z] = four.z; }
    if (first + 3u * words.threads < words.count) { copy[written.w] = four.w; }
  }
}";

/// The most copies in one submission.
const MOST_COPIES: usize = 256;
const THREADS: u32 = 256;
const MOST_WORKGROUPS: u32 = 32_768;
/// Arguments are this many words apart, which suits every device's alignment.
const SPACING: usize = ARGUMENTS.next_multiple_of(64);

pub(super) struct Copier {
    pipeline: Pipeline,
    arguments: wgpu::Buffer,
    /// From one buffer to another, each after so many of the submission's other dispatches.
    queued: Vec<(usize, GpuSlice, GpuSlice)>,
}

/// A copy that is ready to be dispatched.
pub(super) struct Bound {
    pub after: usize,
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    workgroups: u32,
}

impl Copier {
    pub fn new(gpu: &Gpu) -> DeviceResult<Self> {
        let shader = Shader { name: "copy".into(), source: COPY.into(), writes: vec![false, true] };
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let arguments = gpu.buffer((MOST_COPIES * SPACING) as u32, usage);
        Ok(Self { pipeline: Pipeline::new(gpu, &shader, None, None)?, arguments, queued: Vec::new() })
    }

    /// Adds a copy, which is part of the one before if it goes on where that ends. Gives whether there is room for more.
    pub fn queue(&mut self, after: usize, from: GpuSlice, to: GpuSlice) -> bool {
        let follows =
            |first: &GpuSlice, next: &GpuSlice| first.buffer == next.buffer && first.offset + first.size == next.offset;
        match self.queued.last_mut() {
            Some((earlier, source, target)) if *earlier == after && follows(source, &from) && follows(target, &to) => {
                (source.size, target.size) = (source.size + from.size, target.size + to.size);
            }
            _ => self.queued.push((after, from, to)),
        }
        self.queued.len() < MOST_COPIES
    }

    /// The queued copies, which must be in the next submission.
    pub fn bind(&mut self, gpu: &Gpu) -> DeviceResult<Vec<Bound>> {
        let (mut words, mut bound) = (vec![0; self.queued.len() * SPACING], Vec::new());
        for ((after, from, to), place) in self.queued.drain(..).zip((0..).step_by(SPACING)) {
            let [read, written, count] = [from.offset, to.offset, from.size].map(|bytes| (bytes / 4) as u32);
            let workgroups = count.div_ceil(4 * THREADS).min(MOST_WORKGROUPS);
            words[place..][..4].copy_from_slice(&[read, written, count, workgroups * THREADS]);
            let arguments = (&self.arguments, bytes(place as u32));
            let bind_group = self.pipeline.bind(gpu, arguments, [&from.buffer, &to.buffer].into_iter());
            bound.push(Bound { after, pipeline: self.pipeline.pipeline.clone(), bind_group, workgroups });
        }
        gpu.write(&self.arguments, 0, &words).map(|()| bound)
    }
}

impl Bound {
    pub fn dispatch(&self, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(self.workgroups, 1, 1);
    }
}

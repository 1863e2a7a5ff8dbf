//! Looks at a simulation on a GPU without stopping it. Columns are reduced by `web/reduce.wgsl`, and the results and
//! the state are copied to a staging buffer, which is read while the next steps run.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Instant;

use lusine_compiler::HISTORY;
use lusine_compiler::arena::Handle;
use lusine_compiler::gpu::{Array, Plan, SIGNAL_BUFFER, SIGNAL_STEP, STATE_BUFFER};
use lusine_compiler::program::Program;
use wgpu::BufferUsages as Usage;

use super::observe::{Observation, Recent};
use super::page::REDUCE;
use super::protocol::ReadKind;
use super::reads::{Checked, MOST_LINKS};
use super::results::{Mapped, Results};
use crate::engine::DeviceResult;
use crate::gpu::{Gpu, GpuEngine};
use crate::long_run::Era;

const THREADS: u32 = 256;
/// A histogram's thread counts at least this many rows, in at most this many workgroups.
const HISTOGRAM_ROWS: u32 = 16;
const HISTOGRAM_GROUPS: u32 = 1024;
/// The arguments of reads are this many words apart, which suits every device's alignment.
const ARGUMENT_STRIDE: usize = 64;
const SIGNALS: u32 = SIGNAL_STEP as u32 + 1;

/// What looks need on the device. One look is under way at a time.
pub(super) struct Stage {
    pipelines: [Option<wgpu::ComputePipeline>; 4],
    arguments: Room,
    output: Room,
    /// The staging buffers whose results have been sent.
    spare: (Sender<wgpu::Buffer>, Receiver<wgpu::Buffer>),
}

impl Default for Stage {
    fn default() -> Self {
        Self { pipelines: Default::default(), arguments: Room::default(), output: Room::default(), spare: channel() }
    }
}

/// Copies that have been submitted.
pub(super) struct Staged {
    staging: wgpu::Buffer,
    owner: Sender<wgpu::Buffer>,
    submission: wgpu::SubmissionIndex,
    mapped: Receiver<Result<(), wgpu::BufferAsyncError>>,
    /// The words in the signals, the state, the history, the result of each read, and the fence.
    lengths: Vec<u32>,
    /// The submissions of steps before it.
    made: u64,
    plan: Arc<Plan>,
}

/// A buffer that is replaced when it is too small.
#[derive(Default)]
struct Room(Option<wgpu::Buffer>);

impl Room {
    fn holding(&mut self, gpu: &Gpu, words: u32, usage: Usage) -> wgpu::Buffer {
        self.0.take_if(|buffer| buffer.size() < bytes(words));
        let size = bytes(words.next_power_of_two());
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage: usage | Usage::COPY_DST, mapped_at_creation: false };
        self.0.get_or_insert_with(|| gpu.device.create_buffer(&descriptor)).clone()
    }
}

impl Stage {
    /// Submits the reductions and copies, and does not wait for them.
    pub fn begin(&mut self, engine: &GpuEngine, program: &Program, reads: &[Checked]) -> DeviceResult<Staged> {
        let (gpu, plan) = (engine.gpu(), engine.plan());
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let result_words = reads.iter().map(|read| read.words).sum();
        let output = self.output.holding(gpu, result_words, Usage::STORAGE | Usage::COPY_SRC);
        if !reads.is_empty() {
            encoder.clear_buffer(&output, 0, Some(bytes(result_words)));
            self.reduce(&mut encoder, engine, program, reads, &output);
        }

        let mut lengths = vec![SIGNALS, plan.initial.len() as u32, plan.layout.history.len() as u32 * HISTORY];
        let mut copies =
            vec![(engine.buffer(SIGNAL_BUFFER), 0, lengths[0]), (engine.buffer(STATE_BUFFER), 0, lengths[1])];
        copies.extend(plan.layout.history.iter().map(|ring| (engine.buffer(ring.buffer), ring.offset, HISTORY)));
        let (fence, made) = engine.fence();
        copies.extend([(&output, 0, result_words), (fence, 0, 1)]);
        lengths.extend(reads.iter().map(|read| read.words).chain([1]));
        let staging = self.staging(gpu, lengths.iter().sum());
        let mut end = 0;
        for (buffer, first, words) in copies {
            encoder.copy_buffer_to_buffer(buffer, bytes(first), &staging, bytes(end), bytes(words));
            end += words;
        }
        let submission = gpu.submit(encoder)?;
        let (sender, mapped) = channel();
        staging.map_async(wgpu::MapMode::Read, ..bytes(end), move |result| _ = sender.send(result));
        Ok(Staged { staging, owner: self.spare.0.clone(), submission, mapped, lengths, made, plan: plan.clone() })
    }

    /// The smallest spare buffer that is long enough, so that a look without reads leaves a long one for frames.
    fn staging(&mut self, gpu: &Gpu, words: u32) -> wgpu::Buffer {
        let mut spare: Vec<_> = self.spare.1.try_iter().collect();
        spare.sort_by_key(wgpu::Buffer::size);
        let chosen = spare.iter().position(|buffer| buffer.size() >= bytes(words)).or(spare.len().checked_sub(1));
        let mut room = Room(chosen.map(|at| spare.remove(at)));
        spare.into_iter().for_each(|buffer| _ = self.spare.0.send(buffer));
        room.holding(gpu, words, Usage::MAP_READ)
    }

    fn reduce(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        engine: &GpuEngine,
        program: &Program,
        reads: &[Checked],
        output: &wgpu::Buffer,
    ) {
        let (gpu, plan) = (engine.gpu(), engine.plan());
        let mut words = vec![0; reads.len() * ARGUMENT_STRIDE];
        let uniform = self.arguments.holding(gpu, words.len() as u32, Usage::UNIFORM);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        let mut first = 0;
        for ((read, place), index) in reads.iter().zip(words.chunks_mut(ARGUMENT_STRIDE)).zip(0..) {
            let arrays = arrays(plan, read);
            let given = arguments(plan, read, &arrays, first);
            place[..given.len()].copy_from_slice(&given);
            first += read.words;

            let size = bytes(ARGUMENT_STRIDE as u32);
            let given =
                wgpu::BufferBinding { buffer: &uniform, offset: index * size, size: wgpu::BufferSize::new(size) };
            let buffers = [output, engine.buffer(STATE_BUFFER)]
                .into_iter()
                .chain(arrays.map(|array| engine.buffer(array.buffer)));
            let resources =
                [wgpu::BindingResource::Buffer(given)].into_iter().chain(buffers.map(wgpu::Buffer::as_entire_binding));
            let entries: Vec<_> =
                resources.zip(0..).map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource }).collect();
            let pipeline = self.pipeline(gpu, read.kind);
            let layout = &pipeline.get_bind_group_layout(0);
            let group =
                gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(workgroups(program, read), 1, 1);
        }
        gpu.queue.write_buffer(&uniform, 0, bytemuck::cast_slice(&words));
    }

    fn pipeline(&mut self, gpu: &Gpu, kind: ReadKind) -> &wgpu::ComputePipeline {
        let (index, entry) = match kind {
            ReadKind::Cells { .. } => (0, "cells"),
            ReadKind::Rows { .. } => (1, "rows"),
            ReadKind::Histogram { .. } => (2, "histogram"),
            ReadKind::Voxels { .. } => (3, "voxels"),
        };
        self.pipelines[index].get_or_insert_with(|| {
            let source = wgpu::ShaderSource::Wgsl(REDUCE.into());
            gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(entry),
                layout: None,
                module: &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
                entry_point: Some(entry),
                compilation_options: Default::default(),
                cache: None,
            })
        })
    }
}

impl Staged {
    /// Waits for the copies, but not for the steps that were submitted after them.
    pub fn finish(
        self,
        engine: &mut GpuEngine,
        program: &Program,
        recent: Recent,
        era: &Era,
    ) -> DeviceResult<Observation> {
        let (gpu, plan, asked) = (engine.gpu(), &self.plan, Instant::now());
        gpu.wait(Some(self.submission))?;
        let mapped = self.mapped.recv().ok().and_then(Result::ok);
        let view = mapped.and_then(|()| crate::gpu::mapped_range(&self.staging, ..bytes(self.lengths.iter().sum())));
        let view = view.ok_or_else(|| gpu.fail("the device was lost".into()))?;
        let ends = self.lengths.iter().scan(0, |end, &words| Some(std::mem::replace(end, *end + words as usize)..*end));
        let mut ranges: Vec<_> = ends.collect();
        let (words, fence): (&[u32], _) = (bytemuck::cast_slice(&view), ranges.pop().expect("the fence was copied"));
        let parts: Vec<_> = ranges.drain(..3).map(|part| words[part].to_vec()).collect();
        let ended = words[fence.start];
        let results =
            Results::Mapped(Mapped { view: Some(view), buffer: self.staging, parts: ranges, owner: self.owner });

        engine.check_fence(self.made, ended, asked)?;
        let (signals, state, rings) = (&parts[0], &parts[1], &parts[2]);
        let progress = era.in_full(GpuEngine::progress_from(plan, signals, state)?);
        let after = |step: u64| rings.chunks(HISTORY as usize).map(move |ring| ring[(step as u32 % HISTORY) as usize]);
        let globals = program.globals.values().zip(&plan.layout.globals);
        let tables = program.tables.values().zip(&plan.layout.tables);
        Ok(Observation {
            history: recent.up_to(progress.steps).flat_map(after).collect(),
            progress,
            globals: globals
                .flat_map(|(global, &first)| &state[first as usize..][..global.initial.len()])
                .copied()
                .collect(),
            rows: tables.map(|(table, layout)| state[layout.count as usize].min(table.capacity)).collect(),
            results,
        })
    }
}

/// The column, and then each relation that leads to it. The column also fills the bindings that are left over.
fn arrays(plan: &Plan, read: &Checked) -> [Array; 1 + MOST_LINKS] {
    let depth = read.path.len() - 1;
    std::array::from_fn(|binding| {
        let (table, offset) = read.path[binding.checked_sub(1).map_or(depth, |link| link.min(depth))];
        plan.layout.tables[table.index()].array(offset)
    })
}

/// The words of `Arguments` in the shader.
fn arguments(plan: &Plan, read: &Checked, arrays: &[Array], output: u32) -> Vec<u32> {
    let mut words: Vec<_> = arrays[1..].iter().map(|link| link.offset).collect();
    let count = plan.layout.tables[read.path[0].0.index()].count;
    words.extend([read.path.len() as u32 - 1, arrays[0].offset, count, output]);
    let [across, up, deep] = read.lattice;
    words.extend(match read.kind {
        ReadKind::Cells { float, origin: [x, y, z], stride, size: [width, height], .. } => {
            [x, y, z, stride, width, height, across, up, 0, 0, float.into()]
        }
        ReadKind::Voxels { float, stride, low, high } => {
            let [x, y, z] = [across, up, deep].map(|side| side.div_ceil(stride));
            [x, y, z, stride, 0, 0, 0, 0, low.to_bits(), high.to_bits(), float.into()]
        }
        ReadKind::Rows { first, stride, count } => [first, 0, 0, stride, count, 0, 0, 0, 0, 0, 0],
        ReadKind::Histogram { float, low, high, bins } => {
            [0, 0, 0, 0, bins, 0, 0, 0, low.to_bits(), high.to_bits(), float.into()]
        }
    });
    words.extend([0].into_iter().chain(read.steps));
    words
}

fn workgroups(program: &Program, read: &Checked) -> u32 {
    match read.kind {
        ReadKind::Cells { .. } | ReadKind::Voxels { .. } | ReadKind::Rows { .. } => read.words.div_ceil(THREADS),
        ReadKind::Histogram { .. } => {
            program.tables[read.path[0].0].capacity.div_ceil(THREADS * HISTOGRAM_ROWS).min(HISTOGRAM_GROUPS)
        }
    }
}

fn bytes(words: u32) -> u64 {
    4 * u64::from(words)
}

//! Times dispatches with the device's own clock, and measures how fast it copies.

use std::collections::BTreeMap;
use std::time::Instant;

use lusine_compiler::gpu::{ARGUMENTS, Shader};

use super::pipelines::Pipeline;
use super::player::MOST_DISPATCHES;
use super::timing::Share;
use super::transfer::Words;
use super::{Gpu, bytes};
use crate::engine::{DeviceError, DeviceResult};

pub(super) struct Stopwatch {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    /// For each dispatch, how often it ran and for how many seconds in all.
    pub totals: BTreeMap<u32, (f64, f64)>,
}

impl Stopwatch {
    /// `None` if the device has no clock to read.
    pub fn new(gpu: &Gpu) -> Option<Stopwatch> {
        let count = 2 * MOST_DISPATCHES as u32;
        gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Stopwatch {
            queries: gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count,
            }),
            resolved: gpu.buffer(2 * count, wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC),
            totals: BTreeMap::new(),
        })
    }

    /// Times the pass at `position` in a submission.
    pub fn around(&self, position: u32) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(2 * position),
            end_of_pass_write_index: Some(2 * position + 1),
        }
    }

    /// Adds the times of the last submission, which made these dispatches.
    pub fn collect(&mut self, gpu: &Gpu, dispatches: &[Share]) -> DeviceResult<()> {
        let (count, mut encoder) = (2 * dispatches.len() as u32, gpu.encoder());
        encoder.resolve_query_set(&self.queries, 0..count, &self.resolved, 0);
        gpu.submit(encoder)?;
        let words = gpu.read(&[Words { buffer: &self.resolved, offset: 0, count: 2 * count }])?;
        let ticks: Vec<u64> = words.chunks(2).map(|pair| u64::from(pair[0]) | u64::from(pair[1]) << 32).collect();
        for (share, pair) in dispatches.iter().zip(ticks.chunks(2)) {
            let (runs, seconds) = self.totals.entry(share.dispatch).or_default();
            *runs += share.fraction;
            *seconds += pair[1].saturating_sub(pair[0]) as f64 * f64::from(gpu.queue.get_timestamp_period()) * 1e-9;
        }
        Ok(())
    }
}

const COPY: &str = "
@group(0) @binding(1) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> copy: array<vec4<u32>>;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3<u32>) { copy[id.x] = source[id.x]; }";

impl Gpu {
    /// The bytes a second, read and written together, of a copy too large for the device's caches.
    pub(crate) fn copy_rate(&self) -> DeviceResult<f64> {
        let (workgroups, rounds) = if self.is_hardware() { (65_535, 20) } else { (4096, 2) };
        let workgroups = (self.target(false).limits.binding_bytes / bytes(1024)).min(workgroups) as u32;
        let buffers = self.attempt(|| [(); 2].map(|()| self.storage(1024 * workgroups)));
        let buffers = buffers.map_err(|error| DeviceError(format!("there is no room to measure a copy: {error}")))?;
        let shader = Shader { name: "copy".into(), source: COPY.into(), writes: vec![false, true] };
        let pipeline = Pipeline::new(self, &shader, None, None)?;
        let arguments = self.buffer(ARGUMENTS as u32, wgpu::BufferUsages::UNIFORM);
        let bind_group = pipeline.bind(self, (&arguments, 0), buffers.iter());
        let mut best = f64::INFINITY;
        for _ in 0..3 {
            let (began, mut encoder) = (Instant::now(), self.encoder());
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline.pipeline);
            pass.set_bind_group(0, &bind_group, &[]);
            (0..rounds).for_each(|_| pass.dispatch_workgroups(workgroups, 1, 1));
            drop(pass);
            self.wait(Some(self.submit(encoder)?))?;
            best = best.min(began.elapsed().as_secs_f64());
        }
        Ok(2.0 * bytes(1024 * workgroups) as f64 * f64::from(rounds) / best)
    }
}

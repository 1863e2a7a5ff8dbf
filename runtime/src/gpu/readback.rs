//! Copies of state that are made in turn with the steps, and that the host collects later.

use std::sync::{Arc, OnceLock};

use lusine_compiler::gpu::{Array, Plan, SIGNAL_BUFFER, STATE_BUFFER};

use super::player::SIGNALS;
use super::{Gpu, GpuEngine, bytes, mapped_range};
use crate::engine::{DeviceError, DeviceResult, Progress};

pub(crate) struct Readback {
    gpu: Gpu,
    plan: Arc<Plan>,
    submission: wgpu::SubmissionIndex,
    state: Staged,
    columns: Vec<Staged>,
}

/// What a [`Readback`] brings.
pub(crate) struct Arrived {
    pub progress: Progress,
    /// The words of the state buffer, which hold the globals and the counts of rows.
    pub state: Vec<u32>,
    pub columns: Vec<Vec<u32>>,
}

struct Staged {
    buffer: wgpu::Buffer,
    words: u32,
    /// Whether it was mapped, once the device has answered.
    mapped: Arc<OnceLock<bool>>,
}

impl Readback {
    /// Each of `columns` is some runs of words, which arrive one after another.
    pub fn start(engine: &GpuEngine, columns: &[Vec<(Array, u32)>]) -> DeviceResult<Self> {
        let (gpu, plan) = (engine.gpu().clone(), engine.plan().clone());
        let state = [(SIGNAL_BUFFER, SIGNALS), (STATE_BUFFER, plan.initial.len() as u32)];
        let state = state.map(|(buffer, words)| (Array { buffer, offset: 0 }, words));
        let mut encoder = gpu.encoder();
        let mut stage = |runs: &[(Array, u32)]| Staged::of(engine, runs, &mut encoder);
        let staged = gpu.attempt(|| (stage(&state), columns.iter().map(|runs| stage(runs)).collect()));
        let (state, columns) =
            staged.map_err(|error| DeviceError(format!("the device cannot make a copy: {error}")))?;
        Ok(Self { submission: gpu.submit(encoder)?, gpu, plan, state, columns })
    }

    /// Whether [`finish`](Self::finish) would return at once.
    pub fn is_ready(&self) -> bool {
        let has_arrived = || self.columns.iter().chain([&self.state]).all(|copy| copy.mapped.get().is_some());
        has_arrived() || self.gpu.poll().is_err() || has_arrived()
    }

    pub fn finish(self) -> DeviceResult<Arrived> {
        self.gpu.wait(Some(self.submission.clone()))?;
        let words = |copy: &Staged| copy.words().ok_or_else(|| self.gpu.fail("the device was lost".into()));
        let mut signals = words(&self.state)?;
        let state = signals.split_off(SIGNALS as usize);
        let progress = GpuEngine::progress_from(&self.plan, &signals, &state)?;
        Ok(Arrived { progress, state, columns: self.columns.iter().map(words).collect::<DeviceResult<_>>()? })
    }
}

impl Staged {
    fn of(engine: &GpuEngine, runs: &[(Array, u32)], encoder: &mut wgpu::CommandEncoder) -> Self {
        let words = runs.iter().map(|(_, words)| words).sum();
        let buffer = engine.gpu().buffer(words, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
        let mut held = 0;
        for &(Array { buffer: source, offset }, count) in runs {
            encoder.copy_buffer_to_buffer(engine.buffer(source), bytes(offset), &buffer, bytes(held), bytes(count));
            held += count;
        }
        let mapped = Arc::new(OnceLock::new());
        let answer = mapped.clone();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| _ = answer.set(result.is_ok()));
        Self { buffer, words, mapped }
    }

    /// Another thread's poll may be the one that answers, so this waits for the answer.
    fn words(&self) -> Option<Vec<u32>> {
        let view = self.mapped.wait().then(|| mapped_range(&self.buffer, ..))??;
        Some(bytemuck::cast_slice(&view)[..self.words as usize].to_vec())
    }
}

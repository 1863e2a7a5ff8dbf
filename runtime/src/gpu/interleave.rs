//! Lays columns out row after row on the device, as textures and vertex buffers hold them.

use lusine_compiler::gpu::{ARGUMENTS, Array, STATE_BUFFER, Shader};

use super::pipelines::Pipeline;
use super::{Gpu, GpuEngine, bytes};
use crate::engine::{DeviceError, DeviceResult};

const SOURCE: &str = include_str!("interleave.wgsl");
const THREADS: u32 = 64;
const MOST_WORKGROUPS_ALONG: u32 = 1 << 15;

/// Columns of one table, and how their rows are to lie.
pub(crate) struct Interleaving {
    pub columns: Vec<Array>,
    /// The word of the state buffer that holds the number of rows.
    pub count: u32,
    pub capacity: u32,
    /// The words of a row.
    pub width: u32,
    /// Each `line` rows start at a multiple of `pitch` words.
    pub line: u32,
    pub pitch: u64,
    /// Whether a row's floats are packed into four bytes, from 0 to 1.
    pub packed: bool,
}

pub(crate) struct Interleaver {
    pipeline: Pipeline,
    /// Grows to the largest copy, so that a frame allocates nothing large.
    rows: wgpu::Buffer,
}

impl Interleaving {
    pub fn bytes(&self) -> u64 {
        4 * self.pitch * u64::from(self.capacity / self.line)
    }
}

impl Interleaver {
    pub fn new(gpu: &Gpu) -> DeviceResult<Self> {
        let writes = vec![true, false, false, false, false, false];
        let shader = Shader { name: "interleave".into(), source: SOURCE.into(), writes };
        Ok(Self { pipeline: Pipeline::new(gpu, &shader, None, None)?, rows: gpu.storage(1) })
    }

    /// Submits the work, followed by `deliver`, which copies the rows out of the buffer that it is given.
    pub fn submit(
        &mut self,
        engine: &GpuEngine,
        job: &Interleaving,
        deliver: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> DeviceResult<()> {
        let gpu = engine.gpu();
        self.make_room(gpu, job.bytes())?;
        let (mut encoder, workgroups) = (gpu.encoder(), job.capacity.div_ceil(THREADS));
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline.pipeline);
        for (columns, first) in job.columns.chunks(4).zip((0..).step_by(4)) {
            let four = [0, 1, 2, 3].map(|at| columns[at.min(columns.len() - 1)]);
            let Interleaving { count, capacity, width, line, pitch, packed, .. } = *job;
            let rest = [columns.len() as u32, count, capacity, width, first, line, pitch as u32, packed.into()];
            let arguments = gpu.buffer(ARGUMENTS as u32, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST);
            gpu.write(&arguments, 0, &[&four.map(|column| column.offset)[..], &rest].concat())?;
            let sources = four.map(|column| engine.buffer(column.buffer));
            let buffers = [&self.rows, engine.buffer(STATE_BUFFER)].into_iter().chain(sources);
            pass.set_bind_group(0, &self.pipeline.bind(gpu, (&arguments, 0), buffers), &[]);
            pass.dispatch_workgroups(
                workgroups.min(MOST_WORKGROUPS_ALONG),
                workgroups.div_ceil(MOST_WORKGROUPS_ALONG),
                1,
            );
        }
        drop(pass);
        deliver(&mut encoder, &self.rows);
        gpu.submit(encoder).map(drop)
    }

    fn make_room(&mut self, gpu: &Gpu, size: u64) -> DeviceResult<()> {
        let most = gpu.target(false).limits.binding_bytes.min(bytes(u32::MAX));
        if size > most {
            return Err(DeviceError(format!("the copy takes {size} bytes, and the device binds at most {most}")));
        }
        if size > self.rows.size() {
            let made = gpu.attempt(|| gpu.storage((size / 4) as u32));
            self.rows = made.map_err(|error| DeviceError(format!("the device has no room for the copy: {error}")))?;
        }
        Ok(())
    }
}

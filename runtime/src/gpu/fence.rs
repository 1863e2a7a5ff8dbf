//! Proof that submissions ran to their ends.
//!
//! When Metal's watchdog kills a submission, wgpu counts it as done. So the last dispatch of each adds one to a count
//! on the device, which every read compares with the number that were made.

use lusine_compiler::gpu::{ARGUMENTS, Shader};

use super::Gpu;
use super::pipelines::Pipeline;
use crate::engine::{DeviceError, DeviceResult};

pub(crate) const FENCE: &str = "@group(0) @binding(1) var<storage, read_write> ended: array<u32>;
@compute @workgroup_size(1) fn main() { ended[0] += 1u; }";

pub(super) struct Fence {
    /// One word: the submissions that have ended.
    pub ended: wgpu::Buffer,
    pub made: u64,
    pipeline: Pipeline,
    bind_group: wgpu::BindGroup,
}

impl Fence {
    pub fn new(gpu: &Gpu) -> DeviceResult<Fence> {
        let shader = Shader { name: "fence".into(), source: FENCE.into(), writes: vec![true] };
        let (pipeline, ended) = (Pipeline::new(gpu, &shader, None, None)?, gpu.storage(1));
        let arguments = gpu.buffer(ARGUMENTS as u32, wgpu::BufferUsages::UNIFORM);
        let bind_group = pipeline.bind(gpu, (&arguments, 0), std::iter::once(&ended));
        Ok(Fence { ended, made: 0, pipeline, bind_group })
    }

    /// Ends a submission. It must be in the pass that does the work, since Metal may kill one pass and run the next.
    pub fn signal(&mut self, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(&self.pipeline.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        self.made += 1;
    }

    /// `ended` is the word as it was read after `made` submissions.
    pub fn check(made: u64, ended: u32) -> DeviceResult<()> {
        let killed = "the system stopped the GPU in the middle of a step, as it does when work takes too long, \
                      so the state is lost; use `--backend cpu`, or give each row less to do";
        if made as u32 == ended { Ok(()) } else { Err(DeviceError(killed.into())) }
    }
}

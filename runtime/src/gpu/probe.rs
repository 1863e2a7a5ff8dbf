//! Runs the arithmetic probe on a device that has just been opened.

use lusine_compiler::gpu::{ARGUMENTS, Arithmetic, Shader};

use super::Gpu;
use super::pipelines::Pipeline;
use super::transfer::Words;
use crate::engine::DeviceResult;

/// How the device is made exact, if it can be, and whether it cuts long loops short.
pub(super) fn probe(gpu: &Gpu) -> DeviceResult<(Option<Arithmetic>, bool)> {
    let mut probe = lusine_compiler::gpu::probe();
    if !gpu.is_hardware() {
        // Software compiles slowly, and is likeliest to need every help.
        probe.candidates.reverse();
    }
    let shader = Shader { name: "probe".into(), source: probe.source, writes: vec![false, true] };
    let count = probe.expected.len() as u32 + 1;
    let (inputs, outputs) = (gpu.storage(probe.inputs.len() as u32), gpu.storage(count));
    let arguments = gpu.buffer(ARGUMENTS as u32, wgpu::BufferUsages::UNIFORM);
    gpu.write(&inputs, 0, &probe.inputs)?;
    let mut capped = false;
    for candidate in probe.candidates {
        let (pipeline, mut encoder) = (Pipeline::new(gpu, &shader, candidate, None)?, gpu.encoder());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline.pipeline);
        pass.set_bind_group(0, &pipeline.bind(gpu, (&arguments, 0), [&inputs, &outputs].into_iter()), &[]);
        pass.dispatch_workgroups(probe.workgroups, 1, 1);
        drop(pass);
        gpu.submit(encoder)?;
        let mut words = gpu.read(&[Words { buffer: &outputs, offset: 0, count }])?;
        capped = words.pop() == Some(1);
        if words == probe.expected {
            return Ok((Some(Arithmetic { capped, ..candidate }), capped));
        }
    }
    Ok((None, capped))
}

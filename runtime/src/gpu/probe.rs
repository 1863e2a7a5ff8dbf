//! Runs the arithmetic probe on a device that has just been opened.

use lusine_compiler::gpu::{ARGUMENTS, Arithmetic, Probe, Shader};

use super::Gpu;
use super::pipelines::Pipeline;
use super::transfer::Words;
use crate::engine::DeviceResult;

/// The one maker whose driver has been seen, over many random programs, to respect marked arithmetic.
const NVIDIA: u32 = 0x10de;

/// How the device is made exact, if it can be, and whether it cuts long loops short.
pub(super) fn probe(gpu: &Gpu) -> DeviceResult<(Option<Arithmetic>, bool)> {
    let mut probe = lusine_compiler::gpu::probe();
    if !gpu.is_hardware() {
        // Software compiles slowly, and is likeliest to need every help.
        probe.candidates.reverse();
    } else if gpu.takes_spirv() && gpu.info.vendor == NVIDIA {
        probe.candidates.insert(0, Arithmetic { marked: true, ..probe.candidates[0] });
    }
    first_exact(gpu, probe)
}

fn first_exact(gpu: &Gpu, probe: Probe) -> DeviceResult<(Option<Arithmetic>, bool)> {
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

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_vulkan_device_passes_the_probe_as_marked_spirv() {
        let Some(gpu) = Gpu::open(None, false).ok().filter(Gpu::takes_spirv) else {
            let required = std::env::var_os("LUSINE_REQUIRE_DEVICES").is_some_and(|value| value == "1");
            assert!(!required, "there is no Vulkan adapter, and LUSINE_REQUIRE_DEVICES=1");
            return writeln!(std::io::stderr().lock(), "skipped: there is no Vulkan adapter").unwrap();
        };
        let marked = Arithmetic { marked: true, ..gpu.arithmetic.unwrap() };
        let probe = Probe { candidates: vec![marked], ..lusine_compiler::gpu::probe() };
        assert_eq!(first_exact(&gpu, probe).unwrap().0, Some(marked));
    }
}

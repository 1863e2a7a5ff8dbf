//! Runs the arithmetic probe on a device that has just been opened.

use lusine_compiler::gpu::{ARGUMENTS, Arithmetic, Probe, Shader};

use super::Gpu;
use super::pipelines::Pipeline;
use super::transfer::Words;
use crate::engine::DeviceResult;

/// The one maker whose driver has been seen, over many random programs, to respect marked arithmetic.
const NVIDIA: u32 = 0x10de;

/// How a device is made exact, or else a mistake that it makes with every help; and whether it cuts long loops short.
type Finding = (Result<Arithmetic, String>, bool);

pub(super) fn probe(gpu: &Gpu) -> DeviceResult<Finding> {
    let mut probe = lusine_compiler::gpu::probe();
    if !gpu.is_hardware() {
        // Software compiles slowly, and is likeliest to need every help.
        probe.candidates.reverse();
    } else if gpu.takes_spirv() && gpu.info.vendor == NVIDIA {
        probe.candidates.insert(0, Arithmetic { marked: true, ..probe.candidates[0] });
    }
    probe.candidates.sort_by_key(|candidate| candidate.nan_by_bits != (gpu.info.backend == wgpu::Backend::Metal));
    first_exact(gpu, &probe)
}

/// Gives a mistake of the device's own binary64, if it makes any.
pub(super) fn probe_doubles(gpu: &Gpu, arithmetic: Arithmetic) -> Result<(), String> {
    let finding = first_exact(gpu, &lusine_compiler::gpu::probe_doubles(true, arithmetic, &[]));
    finding.map_err(|error| error.0)?.0.map(drop)
}

fn first_exact(gpu: &Gpu, probe: &Probe) -> DeviceResult<Finding> {
    let shader = Shader { name: "probe".into(), source: probe.source.clone(), writes: vec![false, true] };
    let count = probe.expected.len() as u32 + 1;
    let (inputs, outputs) = (gpu.storage(probe.inputs.len() as u32), gpu.storage(count));
    let arguments = gpu.buffer(ARGUMENTS as u32, wgpu::BufferUsages::UNIFORM);
    gpu.write(&inputs, 0, &probe.inputs)?;
    let (mut capped, mut mistakes) = (false, Vec::new());
    for &candidate in &probe.candidates {
        let (pipeline, mut encoder) = (Pipeline::new(gpu, &shader, Some(candidate), None)?, gpu.encoder());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline.pipeline);
        pass.set_bind_group(0, &pipeline.bind(gpu, (&arguments, 0), [&inputs, &outputs].into_iter()), &[]);
        pass.dispatch_workgroups(probe.workgroups, 1, 1);
        drop(pass);
        gpu.submit(encoder)?;
        let mut words = gpu.read(&[Words { buffer: &outputs, offset: 0, count }])?;
        capped = words.pop() == Some(1);
        match probe.first_mistake(&words) {
            Some(mistake) => mistakes.push((candidate.helps().len(), mistake)),
            None => return Ok((Ok(Arithmetic { capped, ..candidate }), capped)),
        }
    }
    Ok((Err(mistakes.into_iter().max().unwrap_or_default().1), capped))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_only(candidate: Arithmetic) -> Probe {
        Probe { candidates: vec![candidate], ..lusine_compiler::gpu::probe() }
    }

    #[test]
    fn a_vulkan_device_passes_the_probe_as_marked_spirv() {
        let Some(gpu) = Gpu::for_tests().filter(Gpu::takes_spirv) else { return };
        let marked = Arithmetic { marked: true, ..gpu.arithmetic.clone().unwrap() };
        assert_eq!(first_exact(&gpu, &with_only(marked)).unwrap().0, Ok(marked));
    }

    #[test]
    fn a_vulkan_device_with_binary64_passes_the_probe_of_doubles_as_marked_spirv() {
        let Some(gpu) = Gpu::for_tests().filter(|gpu| gpu.takes_spirv() && gpu.has_binary64()) else { return };
        assert_eq!(probe_doubles(&gpu, Arithmetic { marked: true, ..gpu.arithmetic.clone().unwrap() }), Ok(()));
    }

    #[test]
    fn comparing_by_bits_is_exact_too() {
        let Some(gpu) = Gpu::for_tests() else { return };
        let by_bits = Arithmetic { nan_by_bits: true, ..gpu.arithmetic.clone().unwrap() };
        assert_eq!(first_exact(&gpu, &with_only(by_bits)).unwrap().0, Ok(by_bits));
    }

    /// Pairs whose results lie near ties, near the least and the greatest numbers, or cancel.
    fn awkward_doubles(count: u64) -> Vec<[f64; 2]> {
        let random = |seed: u64| {
            let mixed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(23)
        };
        let number = |seed: u64, exponent: u64| {
            let (bits, stretch) = (random(seed), !0 >> (random(!seed) % 64));
            let fraction = [bits, bits & stretch, bits | stretch, bits & !stretch, !stretch][seed as usize % 5];
            f64::from_bits(bits & 1 << 63 | exponent.clamp(1, 2046) << 52 | fraction & !0 >> 12)
        };
        let pair = |case: u64| {
            let (any, nudge) = (random(3 * case), random(3 * case) >> 32);
            let first = [any % 2047, 990 + any % 100, any % 60][case as usize % 3];
            let near = |exponent: u64, spread: u64| (exponent + nudge % spread).saturating_sub(spread / 2);
            let seconds = [
                near(first, 3),
                near(first, 140),
                near(1023_u64.saturating_sub(first), 5),
                near(1023 + first, 5),
                near(3069 - first, 5),
                nudge % 2047,
                near(1023, 4),
            ];
            [number(3 * case + 1, first), number(3 * case + 2, seconds[case as usize % 7])]
        };
        (0..count).map(pair).collect()
    }

    #[test]
    fn doubles_are_exact_in_integers_and_in_the_devices_own_binary64() {
        let Some(gpu) = Gpu::for_tests() else { return };
        let (arithmetic, pairs) = (gpu.arithmetic.clone().unwrap(), awkward_doubles(1 << 14));
        for native in [false, true].into_iter().filter(|native| !native || gpu.has_binary64()) {
            let probe = lusine_compiler::gpu::probe_doubles(native, arithmetic, &pairs);
            assert_eq!(first_exact(&gpu, &probe).unwrap().0.err(), None, "native: {native}");
        }
    }

    #[test]
    fn a_failure_names_the_operation_and_its_operands() {
        let Some(gpu) = Gpu::for_tests() else { return };
        let mut probe = with_only(gpu.arithmetic.clone().unwrap());
        let case = probe.inputs.chunks(2).position(|pair| pair == [1f32.to_bits(), (-2.5f32).to_bits()]).unwrap();
        probe.expected[case * probe.trials.len() + 4] += 1;
        assert_eq!(first_exact(&gpu, &probe).unwrap().0.unwrap_err(), "a / b is wrong for a = 1.0 and b = -2.5");
    }
}

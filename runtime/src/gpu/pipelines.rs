//! Compiles shaders.

use lusine_compiler::gpu::{ARGUMENTS, Arithmetic, Shader, marked_spirv, validate};

use super::{Gpu, bytes};
use crate::engine::{DeviceError, DeviceResult};

pub(super) struct Pipeline {
    pub pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

impl Pipeline {
    /// Without `arithmetic`, the shader declares no overrides.
    pub fn new(
        gpu: &Gpu,
        shader: &Shader,
        arithmetic: Option<Arithmetic>,
        cache: Option<&wgpu::PipelineCache>,
    ) -> DeviceResult<Self> {
        let refused = |reason| DeviceError(format!("the device refused a shader, which is a bug in lusine: {reason}"));
        let marked = arithmetic.filter(|arithmetic| arithmetic.marked);
        let spirv = marked.map(|marked| marked_spirv(&shader.source, marked)).transpose().map_err(refused)?;
        let overrides: Vec<_> = arithmetic.into_iter().flat_map(Arithmetic::overrides).collect();
        let compiled = gpu.attempt(|| {
            let layout = bind_group_layout(gpu, &shader.writes);
            let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(&shader.name),
                layout: Some(&gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    bind_group_layouts: &[Some(&layout)],
                    ..Default::default()
                })),
                module: &spirv.as_deref().map_or_else(|| wgsl_module(gpu, shader), |words| spirv_module(gpu, words)),
                entry_point: Some("main"),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: if spirv.is_some() { &[] } else { &overrides },
                    zero_initialize_workgroup_memory: false,
                },
                cache,
            });
            Pipeline { pipeline, layout }
        });
        compiled.map_err(|error| refused(validate(&shader.source).err().unwrap_or(error.to_string())))
    }

    /// Binds `buffers`, after the arguments that start at byte `offset` of `arguments`.
    pub fn bind<'a>(
        &self,
        gpu: &Gpu,
        (arguments, offset): (&'a wgpu::Buffer, u64),
        buffers: impl Iterator<Item = &'a wgpu::Buffer>,
    ) -> wgpu::BindGroup {
        let size = wgpu::BufferSize::new(bytes(ARGUMENTS as u32));
        let first = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: arguments, offset, size });
        let resources = std::iter::once(first).chain(buffers.map(wgpu::Buffer::as_entire_binding));
        let entries: Vec<_> =
            resources.zip(0..).map(|(resource, binding)| wgpu::BindGroupEntry { binding, resource }).collect();
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.layout,
            entries: &entries,
        })
    }
}

fn spirv_module(gpu: &Gpu, words: &[u32]) -> wgpu::ShaderModule {
    // SAFETY: naga validated the shader and wrote these words, with workgroup indices clamped. The device bounds
    // accesses to buffers, the layout is made from the same shader's bindings, and its loops end, as below.
    unsafe { gpu.device.create_shader_module_passthrough(super::versions::passthrough(words)) }
}

fn wgsl_module(gpu: &Gpu, shader: &Shader) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(super::versions::wgsl(&shader.source).into());
    let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
    // SAFETY: the one check left out guards against loops that never end. Every loop that the compiler writes has a
    // bound: a count of rows, or the language's limit on rounds.
    unsafe {
        gpu.device
            .create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label: Some(&shader.name), source }, checks)
    }
}

fn bind_group_layout(gpu: &Gpu, writes: &[bool]) -> wgpu::BindGroupLayout {
    let storage = writes.iter().map(|writes| wgpu::BufferBindingType::Storage { read_only: !writes });
    let entry = |(ty, binding)| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    };
    let entries: Vec<_> =
        std::iter::once(wgpu::BufferBindingType::Uniform).chain(storage).zip(0..).map(entry).collect();
    gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}

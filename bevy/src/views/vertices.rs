//! Writes a mesh's vertices on the device, where Bevy keeps them, so that every material, shadow and prepass sees them.

use std::sync::Arc;

use bevy::asset::RenderAssetUsages;
use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;
use lusine_runtime::internal::usage;
use lusine_runtime::wgpu::util::DeviceExt;
use lusine_runtime::wgpu::{self, BufferUsages as Usage};
use lusine_runtime::{Result, Simulation};

use super::Fill;
use crate::runner::Runner;

const MOST_VERTICES: u64 = 1 << 24;
const THREADS: u32 = 64;
const MOST_WORKGROUPS_ALONG: u32 = 1 << 15;

/// How a mesh is made from columns.
pub(super) struct Recipe {
    /// The function of `vertices.wgsl` that makes a vertex.
    pub entry: &'static str,
    pub columns: Vec<String>,
    /// The table whose number of rows the function needs.
    pub table: Option<String>,
    pub rows: u32,
    /// The words of the columns in one row.
    pub width: u32,
    pub vertices_a_row: u32,
    pub coloured: bool,
    /// What else the function is given.
    pub given: Vec<u32>,
}

pub(super) struct Vertices {
    recipe: Recipe,
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    /// The number of rows, followed by the recipe's words.
    given: wgpu::Buffer,
    rows: wgpu::Buffer,
    vertices: wgpu::Buffer,
}

impl Recipe {
    fn vertex_bytes(&self) -> u64 {
        if self.coloured { 48 } else { 32 }
    }

    /// A mesh with these indices and all its vertices at the origin, and what moves them.
    pub fn make(self, runner: &Runner, indices: impl Iterator<Item = u32>) -> Result<(Mesh, Vertices)> {
        let (device, queue) = runner.hardware.gpu.clone().expect("views are prepared only where Bevy renders");
        let (count, limits) = (u64::from(self.rows) * u64::from(self.vertices_a_row), device.limits());
        let most =
            MOST_VERTICES.min(limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) / self.vertex_bytes());
        if count > most {
            return Err(usage(format!(
                "a mesh of `{}` needs {count} vertices, and the limit is {most}",
                self.columns[0]
            )));
        }
        let mut mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![[0f32; 3]; count as usize])
            .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![[0f32; 3]; count as usize])
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, vec![[0f32; 2]; count as usize])
            .with_inserted_indices(Indices::U32(indices.collect()));
        if self.coloured {
            mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, vec![[0f32; 4]; count as usize]);
        }
        Ok((mesh, Vertices::new(self, device, queue)))
    }
}

impl Vertices {
    fn new(recipe: Recipe, device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
        let buffer = |size| {
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
        };
        let rows = buffer(4 * u64::from(recipe.rows) * u64::from(recipe.width));
        let vertices = buffer(recipe.vertex_bytes() * u64::from(recipe.rows * recipe.vertices_a_row));
        let contents = &Vec::from_iter([recipe.rows].iter().chain(&recipe.given).flat_map(|word| word.to_ne_bytes()));
        let given = device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(recipe.entry),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("vertices.wgsl")),
            entry_point: Some(recipe.entry),
            compilation_options: default(),
            cache: None,
        });
        let entries = [(0, &given), (1, &rows), (2, &vertices)];
        let entries =
            &entries.map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let layout = &pipeline.get_bind_group_layout(0);
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Self { recipe, device, queue, pipeline, bind_group, given, rows, vertices }
    }

    pub fn attach(self, mesh: Mesh, entity: &mut EntityWorldMut) -> Fill {
        let handle = entity.resource_mut::<Assets<Mesh>>().add(mesh);
        entity.insert(Mesh3d(handle.clone()));
        Arc::new(move |simulation, targets| {
            let target = targets.meshes.mesh_vertex_slice(&handle.id());
            target.map_or(Ok(()), |target| self.write(simulation, target.buffer, target.range.start))
        })
    }

    /// `first` is the position of the mesh's first vertex in `target`.
    fn write(&self, simulation: &mut Simulation, target: &wgpu::Buffer, first: u32) -> Result<()> {
        let Recipe { columns, table, rows, vertices_a_row, .. } = &self.recipe;
        simulation.copy_to_buffer(&Vec::from_iter(columns.iter().map(String::as_str)), &self.rows)?;
        let mut encoder = self.device.create_command_encoder(&default());
        if let Some(table) = table {
            let count = simulation.count_buffer(table)?;
            encoder.copy_buffer_to_buffer(&count.buffer, count.offset, &self.given, 0, count.size);
        }
        let (mut pass, workgroups) =
            (encoder.begin_compute_pass(&default()), (rows * vertices_a_row).div_ceil(THREADS));
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(workgroups.min(MOST_WORKGROUPS_ALONG), workgroups.div_ceil(MOST_WORKGROUPS_ALONG), 1);
        drop(pass);
        let offset = u64::from(first) * self.recipe.vertex_bytes();
        encoder.copy_buffer_to_buffer(&self.vertices, 0, target, offset, self.vertices.size());
        self.queue.submit([encoder.finish()]);
        Ok(())
    }
}

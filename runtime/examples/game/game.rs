//! A game that owns the wgpu device, and draws a simulation's rows straight from its buffers.

use std::error::Error;

use lusine_runtime::{Device, Program, Simulation, wgpu};
use wgpu::util::DeviceExt;

/// The picture's side in pixels. A row of it is a multiple of 256 bytes, as a copy from a texture needs.
pub const SIDE: u32 = 256;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
/// The columns that the vertex shader takes, in the order of its locations.
const COLUMNS: [&str; 3] = ["sparks.position.x", "sparks.position.y", "sparks.heat"];

pub struct Game {
    pub simulation: Simulation,
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::RenderPipeline,
    /// The arguments of an indirect draw, whose second word is the number of instances.
    draw: wgpu::Buffer,
    picture: wgpu::Texture,
}

impl Game {
    pub fn new() -> Result<Self, Box<dyn Error>> {
        let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let program = Program::from_text(include_str!("fountain.lus"))?;
        let simulation = Simulation::new(&program, &Device::from_wgpu(device.clone(), queue.clone())?)?;
        let draw = device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: wgpu::util::DrawIndirectArgs { vertex_count: 4, ..Default::default() }.as_bytes(),
            usage: wgpu::BufferUsages::INDIRECT | wgpu::BufferUsages::COPY_DST,
        });
        Ok(Self { simulation, pipeline: pipeline(&device), picture: picture(&device), draw, device, queue })
    }

    /// Writes the player's input, takes two steps and draws, all without waiting for the device.
    pub fn frame(&mut self, aim_in_degrees: f32) -> lusine_runtime::Result<()> {
        self.simulation.set("aim", aim_in_degrees)?;
        self.simulation.queue(2)?;

        let mut encoder = self.device.create_command_encoder(&Default::default());
        let count = self.simulation.count_buffer("sparks")?;
        encoder.copy_buffer_to_buffer(&count.buffer, count.offset, &self.draw, 4, count.size);
        let view = &self.picture.create_view(&Default::default());
        let ops = wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store };
        let target = wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(target)],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        for (slot, column) in (0..).zip(COLUMNS) {
            pass.set_vertex_buffer(slot, self.simulation.column_buffer(column)?.slice());
        }
        pass.draw_indirect(&self.draw, 0);
        drop(pass);
        self.queue.submit([encoder.finish()]);
        Ok(())
    }

    /// The red, green and blue of each pixel of the last frame, from the top left.
    pub fn screenshot(&self) -> Result<Vec<[u8; 3]>, Box<dyn Error>> {
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(4 * SIDE * SIDE),
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(self.picture.as_image_copy(), destination, self.picture.size());
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., drop);
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(buffer.get_mapped_range(..)?.chunks(4).map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect())
    }
}

fn pipeline(device: &wgpu::Device) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::include_wgsl!("sparks.wgsl"));
    let attributes = wgpu::vertex_attr_array![0 => Float32, 1 => Float32, 2 => Float32];
    let attributes = attributes.map(|attribute| [wgpu::VertexAttribute { offset: 0, ..attribute }]);
    let buffers = &attributes.each_ref().map(|attributes| {
        Some(wgpu::VertexBufferLayout { array_stride: 4, step_mode: wgpu::VertexStepMode::Instance, attributes })
    });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers },
        primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::TriangleStrip, ..Default::default() },
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        multiview_mask: None,
        cache: None,
    })
}

fn picture(device: &wgpu::Device) -> wgpu::Texture {
    device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: SIDE, height: SIDE, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        #[cfg(not(any(feature = "wgpu-29", feature = "wgpu-30")))]
        texture_binding_view_dimension: None,
    })
}

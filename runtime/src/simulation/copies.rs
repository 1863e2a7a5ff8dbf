//! Copies of columns into the host's own buffers and textures, which hold still while more steps run.

use lusine_compiler::program::{TableId, Type};
use wgpu::TextureFormat as Format;

use super::Simulation;
use crate::gpu::{Interleaver, Interleaving};
use crate::{Error, Result};

impl Simulation {
    /// Queues a copy of some columns of one table, as the steps queued so far leave them, to the start of a buffer
    /// with the usage `COPY_DST`.
    ///
    /// The copy has a row after a row, for as many as the table can hold, and zeros for those that it lacks. A row has
    /// each column's elements in turn, as in [`column_buffer`](Self::column_buffer), with no padding.
    pub fn copy_to_buffer(&mut self, columns: &[&str], buffer: &wgpu::Buffer) -> Result<()> {
        let (job, ..) = self.interleaving(columns)?;
        let size = job.bytes();
        if !buffer.usage().contains(wgpu::BufferUsages::COPY_DST) {
            return Err(Error::usage("the buffer lacks the usage `COPY_DST`"));
        }
        if buffer.size() < size {
            return Err(Error::usage(format!("the copy takes {size} bytes, and the buffer has {}", buffer.size())));
        }
        self.copy(&job, |encoder, rows| encoder.copy_buffer_to_buffer(rows, 0, buffer, 0, size))
    }

    /// Queues a copy of a lattice's column, as the steps queued so far leave it, to a texture of the lattice's size
    /// with the usage `COPY_DST`. Cell `[x, y, z]` goes to the texel `(x, y, z)`.
    ///
    /// The format has a channel of 32 bits for each element, such as `R32Float` or `Rg32Sint`. Three or four floats
    /// go to `Rgba32Float`, or from 0 to 1 to the bytes of `Rgba8Unorm` or `Rgba8UnormSrgb`; three are opaque.
    pub fn copy_to_texture(&mut self, column: &str, texture: &wgpu::Texture) -> Result<()> {
        let (job, table, scalars) = self.interleaving(&[column])?;
        let not_lattice = || Error::usage(format!("`{column}` is not a column of a lattice; use `copy_to_buffer`"));
        let axes = &self.program.tables[table].lattice.as_ref().ok_or_else(not_lattice)?.axes;
        let sides @ [x, y, _] = [0, 1, 2].map(|axis| axes.get(axis).map_or(1, |axis| axis.size));
        let texels = [texture.width(), texture.height(), texture.depth_or_array_layers()];
        if texels != sides {
            return Err(Error::usage(format!("`{column}` has the size {sides:?}, and the texture {texels:?}")));
        }
        let (format, formats) = (texture.format(), formats_for(&scalars));
        if !formats.contains(&format) {
            return Err(Error::usage(match formats {
                [] => format!("`{column}` fits no texture; name a part of it, or use `copy_to_buffer`"),
                _ => format!("`{column}` needs a texture in one of the formats {formats:?}, not {format:?}"),
            }));
        }
        if !texture.usage().contains(wgpu::TextureUsages::COPY_DST) || texture.sample_count() > 1 {
            return Err(Error::usage("the texture needs the usage `COPY_DST`, and one sample a texel"));
        }
        let packed = matches!(format, Format::Rgba8Unorm | Format::Rgba8UnormSrgb);
        let width = if packed { 1 } else { format.components().into() };
        let pitch = (x * width).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT / 4);
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(4 * pitch), rows_per_image: Some(y) };
        self.copy(&Interleaving { width, line: x, pitch: pitch.into(), packed, ..job }, |encoder, buffer| {
            let source = wgpu::TexelCopyBufferInfo { buffer, layout };
            encoder.copy_buffer_to_texture(source, texture.as_image_copy(), texture.size());
        })
    }

    /// The columns with no padding, their table, and the type of each word of a row.
    fn interleaving(&mut self, columns: &[&str]) -> Result<(Interleaving, TableId, Vec<Type>)> {
        let places = columns.iter().map(|column| self.place(column)).collect::<Result<Vec<_>>>()?;
        let table = places.first().and_then(|first| first.table());
        let table = table.filter(|_| places.iter().all(|place| place.table() == table && place.through.is_empty()));
        let table = table.ok_or_else(|| Error::usage(format!("{columns:?} are not columns of one table")))?;
        let program = self.program.clone();
        let scalars = Vec::from_iter(places.iter().flat_map(|place| program.scalars(place.ty)));
        let layout = &self.on_gpu()?.plan().layout.tables[table.0 as usize];
        let offsets = places.iter().flat_map(|place| place.offset..place.offset + program.width(place.ty));
        let (width, capacity) = (scalars.len() as u32, program.tables[table].capacity);
        let job = Interleaving {
            columns: offsets.map(|offset| layout.columns[offset as usize].array).collect(),
            count: layout.count,
            capacity,
            width,
            line: 1,
            pitch: width.into(),
            packed: false,
        };
        Ok((job, table, scalars))
    }

    fn copy(
        &mut self,
        job: &Interleaving,
        deliver: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<()> {
        let kept = self.interleaver.take();
        let engine = self.on_gpu()?;
        let mut interleaver = kept.map_or_else(|| Interleaver::new(engine.gpu()), Ok)?;
        interleaver.submit(engine, job, deliver)?;
        self.interleaver = Some(interleaver);
        Ok(())
    }
}

/// The formats whose texels can hold these words.
fn formats_for(scalars: &[Type]) -> &'static [Format] {
    let are_floats = scalars.iter().all(|scalar| matches!(scalar, Type::Float(_)));
    let are_integers =
        scalars.iter().all(|it| matches!(it, Type::Integer | Type::Bool | Type::Enum(_) | Type::Relation(_)));
    match scalars.len() {
        1 if are_floats => &[Format::R32Float],
        2 if are_floats => &[Format::Rg32Float],
        3 | 4 if are_floats => &[Format::Rgba8UnormSrgb, Format::Rgba8Unorm, Format::Rgba32Float],
        1 if are_integers => &[Format::R32Sint, Format::R32Uint],
        2 if are_integers => &[Format::Rg32Sint, Format::Rg32Uint],
        4 if are_integers => &[Format::Rgba32Sint, Format::Rgba32Uint],
        _ => &[],
    }
}

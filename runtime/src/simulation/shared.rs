//! State where it lies on a GPU, for a host that draws with the same device.

use lusine_compiler::gpu::{Array, STATE_BUFFER};
use lusine_compiler::program::{TableId, Type};

use super::Simulation;
use crate::gpu::GpuEngine;
use crate::place::{Place, Root};
use crate::{Error, Result};

/// Some of a buffer that a simulation owns, to be read as vertices, as storage or by a copy. Never write to it.
///
/// A step may move a column to another buffer, so ask again after queueing steps. Work that is submitted to the queue
/// then sees the state after those steps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuSlice {
    /// It may hold other state too.
    pub buffer: wgpu::Buffer,
    /// In bytes: a multiple of 4, which may not be aligned for a storage binding.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
}

impl GpuSlice {
    /// These bytes, as `set_vertex_buffer` takes them.
    pub fn slice(&self) -> wgpu::BufferSlice<'_> {
        self.buffer.slice(self.offset..self.offset + self.size)
    }

    fn new(engine: &GpuEngine, array: Array, words: u32) -> Self {
        let buffer = engine.buffer(array.buffer).clone();
        Self { buffer, offset: 4 * u64::from(array.offset), size: 4 * u64::from(words) }
    }

    /// The word at `offset` in each row that a table can hold.
    fn column(engine: &GpuEngine, table: TableId, offset: u32, capacity: u32) -> Self {
        Self::new(engine, engine.plan().layout.tables[table.0 as usize].columns[offset as usize].array, capacity)
    }
}

impl Simulation {
    /// Where a column of scalars lies on the GPU: 4 bytes a row, for as many rows as the table can hold. This does not
    /// wait.
    ///
    /// Each element of a vector is a column of its own, such as `sparks.position.x`. A float is an `f32` in coherent
    /// SI, whatever its declared unit; an integer, an enum or a relation is an `i32`, and a bool is 0 or 1.
    pub fn column_buffer(&mut self, column: &str) -> Result<GpuSlice> {
        let place = self.place(column)?;
        match place {
            Place { root: Root::Table(table), .. } if place.through.is_empty() && self.program.width(place.ty) == 1 => {
                let capacity = self.program.tables[table].capacity;
                Ok(GpuSlice::column(self.on_gpu()?, table, place.offset, capacity))
            }
            Place { ty: Type::Double(_), .. } => {
                Err(Error::usage(format!("`{column}` holds doubles, whose two words lie apart; use `copy_to_buffer`")))
            }
            _ => Err(Error::usage(format!("`{column}` is not a column of scalars, such as `sparks.position.x`"))),
        }
    }

    /// Where a table's number of rows lies on the GPU, as one `u32` to copy into the arguments of an indirect draw.
    /// This does not wait.
    pub fn count_buffer(&mut self, table: &str) -> Result<GpuSlice> {
        let table = self.table(table)?;
        let engine = self.on_gpu()?;
        let offset = engine.plan().layout.tables[table.0 as usize].count;
        Ok(GpuSlice::new(engine, Array { buffer: STATE_BUFFER, offset }, 1))
    }

    pub(super) fn on_gpu(&mut self) -> Result<&GpuEngine> {
        let backend = self.device.backend();
        let engine = self.engine.as_gpu().map(|engine| &*engine);
        engine.ok_or_else(|| Error::usage(format!("the state is in no GPU buffer, since the back end is `{backend}`")))
    }
}

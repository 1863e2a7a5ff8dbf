//! Reading without waiting for the device.

use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use lusine_compiler::gpu::{Array, Plan, SIGNAL_BUFFER, STATE_BUFFER};
use lusine_compiler::program::{Program, Unit};

use super::arrays::{array_unit, from_words};
use super::words::interleave;
use super::{Element, GpuSlice, Simulation};
use crate::engine::{DeviceError, DeviceResult};
use crate::gpu::{Gpu, GpuEngine, clean};
use crate::place::{Place, Root};
use crate::{Error, Result};

/// The elements of a place as they were when [`Simulation::read_later`] was called, on their way from the device.
#[must_use]
pub struct Reading<T> {
    source: Source,
    unit: Unit,
    element: PhantomData<T>,
}

enum Source {
    Here(Vec<u32>),
    Coming(Box<Transfer>),
}

/// Copies, made in turn with the steps, of all that a place's values and the run's progress are worked out from.
struct Transfer {
    gpu: Gpu,
    program: Arc<Program>,
    plan: Arc<Plan>,
    place: Place,
    submission: wgpu::SubmissionIndex,
    /// The signals, the globals and counts, and then each column of the place.
    copies: Vec<Staged>,
}

struct Staged {
    buffer: wgpu::Buffer,
    /// Whether it was mapped, once the device has answered.
    mapped: Arc<OnceLock<bool>>,
}

impl Simulation {
    /// Starts what [`read`](Self::read) does, to be finished while more steps run.
    ///
    /// On a GPU this does not wait for a global or a column. Any other place, and any place on another back end, is
    /// read at once.
    pub fn read_later<T: Element>(&mut self, place: &str) -> Result<Reading<T>> {
        let place = self.place(place)?;
        let unit = array_unit::<T>(&self.program, &place, None)?;
        let is_direct = place.through.is_empty() && matches!(place.root, Root::Global(_) | Root::Table(_));
        let source = match self.engine.as_gpu().filter(|_| is_direct) {
            Some(engine) => Source::Coming(Transfer::start(engine, self.program.clone(), place)?.into()),
            None => Source::Here(self.read_words(&place)?),
        };
        Ok(Reading { source, unit, element: PhantomData })
    }
}

impl<T: Element> Reading<T> {
    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        match &self.source {
            Source::Here(_) => true,
            Source::Coming(transfer) => transfer.gpu.poll().is_err() || transfer.has_arrived(),
        }
    }

    /// The elements, or the fault that the steps before the reading met.
    pub fn wait(self) -> Result<Vec<T>> {
        let words = match self.source {
            Source::Here(words) => words,
            Source::Coming(transfer) => transfer.finish()?,
        };
        Ok(from_words(words, &self.unit))
    }
}

impl Transfer {
    fn start(engine: &GpuEngine, program: Arc<Program>, place: Place) -> DeviceResult<Self> {
        let (gpu, plan) = (engine.gpu().clone(), engine.plan().clone());
        let whole = |buffer, words| GpuSlice::new(engine, Array { buffer, offset: 0 }, words);
        let signals = whole(SIGNAL_BUFFER, plan.buffers[SIGNAL_BUFFER as usize].words);
        let mut slices = vec![signals, whole(STATE_BUFFER, plan.initial.len() as u32)];
        if let Some(table) = place.table() {
            let offsets = place.offset..place.offset + program.width(place.ty);
            slices
                .extend(offsets.map(|offset| GpuSlice::column(engine, table, offset, program.tables[table].capacity)));
        }
        let mut encoder = gpu.encoder();
        let copies = gpu.attempt(|| slices.iter().map(|slice| Staged::of(&gpu, slice, &mut encoder)).collect());
        let copies =
            copies.map_err(|error| DeviceError(format!("the device cannot copy `{}`: {error}", place.name)))?;
        Ok(Self { submission: gpu.submit(encoder)?, gpu, program, plan, place, copies })
    }

    fn has_arrived(&self) -> bool {
        self.copies.iter().all(|copy| copy.mapped.get().is_some())
    }

    fn finish(self) -> Result<Vec<u32>> {
        self.gpu.wait(Some(self.submission.clone()))?;
        let (Place { root, offset, ty, .. }, layout) = (&self.place, &self.plan.layout);
        let words = |copy: usize| self.copies[copy].words().ok_or_else(|| self.gpu.fail("the device was lost".into()));
        let (state, scalars) = (words(1)?, self.program.scalars(*ty));
        if let Some(fault) = GpuEngine::progress_from(&self.plan, &words(0)?, &state)?.fault {
            return Err(Error::from_fault(&fault, &self.program));
        }
        let found = match *root {
            Root::Global(global) => {
                state[(layout.globals[global.0 as usize] + offset) as usize..][..scalars.len()].to_vec()
            }
            Root::Table(table) => interleave(0..scalars.len() as u32, |word| {
                let mut column = words(2 + word as usize)?;
                column.truncate(state[layout.tables[table.0 as usize].count as usize] as usize);
                Ok(column)
            })?,
            Root::Step | Root::Constant(_) | Root::Row(..) => unreachable!("these are read at once"),
        };
        // The elements of an array are all of one kind.
        Ok(found.into_iter().map(|word| clean(scalars[0], word)).collect())
    }
}

impl Staged {
    fn of(gpu: &Gpu, slice: &GpuSlice, encoder: &mut wgpu::CommandEncoder) -> Self {
        let buffer = gpu.buffer((slice.size / 4) as u32, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST);
        let mapped = Arc::new(OnceLock::new());
        let answer = mapped.clone();
        encoder.copy_buffer_to_buffer(&slice.buffer, slice.offset, &buffer, 0, slice.size);
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| _ = answer.set(result.is_ok()));
        Self { buffer, mapped }
    }

    /// Another thread's poll may be the one that answers, so this waits for the answer.
    fn words(&self) -> Option<Vec<u32>> {
        let view = self.mapped.wait().then(|| self.buffer.get_mapped_range(..).ok())??;
        Some(bytemuck::cast_slice(&view).to_vec())
    }
}

//! Runs one program as several parts, in one process or many: the host's side of [`lusine_compiler::split`].
//!
//! [`Parts`] is an engine over the engines of this process's parts. In several processes, the first is used like any
//! engine and [tells](orders) the others what it has been asked, so that all take the same path.

mod depths;
mod engine;
mod halos;
mod mpi;
mod orders;
mod roaming;
mod run;
mod world;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use engine::Parts;
use lusine_compiler::flow::{ColumnId, Entry, Flow};
use lusine_compiler::program::{Program, Table};
use lusine_compiler::split::{self, Refusal, Schedule};
use lusine_compiler::{LoweringError, Settings};
use lusine_syntax::Diagnostic;
pub use orders::follow;
pub use world::World;

use crate::engine::{DeviceError, DeviceResult, Engine, EngineOptions};
use crate::gpu::Gpu;
use crate::{Backend, Device, Error, Result};

/// The share of a buffer that a part's own cells may take, in eighths. The rest is for its halo.
const OWN_EIGHTHS: u64 = 7;

/// The most parts in one process.
pub const MOST_PARTS: u32 = 4096;

/// An engine that was compiled as one part. Words pass as they are, without cleaning.
pub(crate) trait Part: Engine {
    fn schedule(&self) -> &Schedule;
    /// The number of steps that are quickest taken together.
    fn macro_step(&self) -> u32;
    fn run_segment(&mut self, segment: Entry, times: u32) -> DeviceResult<()>;
    /// 0 for a column that no code needs.
    fn length(&self, column: ColumnId) -> u32;
    /// The words of all the pieces, one after another.
    fn fetch(&mut self, pieces: &[(ColumnId, Range<u32>)]) -> DeviceResult<Vec<u32>>;
    /// The same, but what is done to the device before the words are asked for goes on while they come.
    fn begin_fetch(&mut self, pieces: &[(ColumnId, Range<u32>)]) -> DeviceResult<Coming> {
        let words = self.fetch(pieces).map(Fetched::Copied);
        Ok(Box::new(|| words))
    }
    fn put(&mut self, column: ColumnId, first: u32, words: &[u32]) -> DeviceResult<()>;
    fn slots(&mut self) -> DeviceResult<&[u32]>;
    /// Writes the first slots.
    fn set_slots(&mut self, words: &[u32]) -> DeviceResult<()>;
}

pub(crate) type Coming = Box<dyn FnOnce() -> DeviceResult<Fetched>>;

pub(crate) enum Fetched {
    Copied(Vec<u32>),
    Mapped(wgpu::BufferView),
}

impl Fetched {
    fn words(&self) -> &[u32] {
        match self {
            Self::Copied(words) => words,
            Self::Mapped(view) => bytemuck::cast_slice(view),
        }
    }
}

/// Where the parts of a run are.
#[derive(Clone)]
pub(crate) struct Split {
    /// This process's. Neighbouring parts share one.
    pub devices: Vec<Device>,
    /// The number of parts in each process.
    each: u32,
    /// These two are as in [`split::Part`].
    rimmed: u32,
    most_numbered: Option<u64>,
    world: &'static World,
    /// The lattice whose size has called for more parts than were asked for.
    too_large: Option<String>,
}

/// The CPU, with so many parts in each process. Processes on one machine share its cores unless `threads` is given.
pub fn cpu_in_parts(threads: Option<NonZeroUsize>, parts: u32) -> Device {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get) / World::get().on_this_machine;
    Split::asked(
        vec![Device::cpu_with_threads(threads.or(NonZeroUsize::new(cores)).unwrap_or(NonZeroUsize::MIN))],
        parts,
    )
}

/// The CPU of a lone process, on which a lattice of more than `cells` runs as a vast one does. It is for tests.
pub fn cpu_with_vast_from(cells: u64, parts: u32) -> Device {
    Device::of_split(Split { each: parts, most_numbered: Some(cells), ..Split::whole(Device::cpu()) })
}

/// All GPUs that are like the best, or for one of several processes that of its place on its machine.
pub fn gpus_in_parts(name: Option<&str>, exact_hardware: bool, parts: u32) -> Result<Device> {
    let world = World::get();
    let gpus =
        Gpu::open_alike(name, exact_hardware, world.local_rank, if world.is_shared() { 1 } else { parts as usize })?;
    gpus.iter().filter(|_| exact_hardware).try_for_each(|gpu| gpu.exact().map(drop))?;
    Ok(Split::asked(gpus.into_iter().map(Device::of).collect(), parts))
}

impl Split {
    fn asked(devices: Vec<Device>, each: u32) -> Device {
        Device::of_split(Split { devices, each, rimmed: 0, most_numbered: None, world: World::get(), too_large: None })
    }

    pub fn whole(device: Device) -> Split {
        Split { devices: vec![device], each: 1, rimmed: 0, most_numbered: None, world: &world::ALONE, too_large: None }
    }

    /// The number of parts in all processes.
    pub fn parts(&self) -> u32 {
        self.each * self.world.size
    }

    pub fn name(&self) -> String {
        let processes = self.world.is_shared().then(|| format!(" over {} processes", self.world.size));
        format!("{}, in {} parts{}", self.devices[0].name(), self.parts(), processes.unwrap_or_default())
    }

    /// With enough parts that no column of a lattice has more than `most_words` in one.
    pub fn fitted(mut self, program: &Program, most_words: u64) -> Split {
        for table in program.tables.all().values().filter(|table| table.cells_or(0) > most_words) {
            let Some(last) = table.lattice.as_ref().and_then(|lattice| lattice.axes.last()) else { continue };
            let planes = (most_words * OWN_EIGHTHS / 8 / (table.cells_or(0) / u64::from(last.size))).max(1);
            let each = last.size.div_ceil(planes.min(last.size.into()) as u32).div_ceil(self.world.size);
            if each > self.each {
                (self.each, self.too_large) = (each, Some(table.name.clone()));
            }
        }
        self
    }

    /// Refuses a program that cannot be split, with its line.
    pub fn check(&self, program: &Program, options: &EngineOptions) -> Result<()> {
        self.check_room(program)?;
        let Err(LoweringError::Unsplit(Refusal { span, mut reason })) = self.outline(program, options) else {
            return Ok(());
        };
        if let Some(name) = &self.too_large {
            reason = format!("a column of `{name}` is too large for one buffer, and {reason}");
        }
        Err(match span {
            Some(span) => Error::from_diagnostics(vec![Diagnostic::error(span, reason)], program.sources.clone()),
            None => Error::refused(reason),
        })
    }

    /// Each part asks for its memory by itself, so the system could grant what it cannot give.
    fn check_room(&self, program: &Program) -> DeviceResult<()> {
        let bytes = |table: &Table| 4 * table.cells_or(0) * table.defaults.len() as u64 / u64::from(self.world.size);
        let Some(largest) = program.tables.values().max_by_key(|table| bytes(table)) else { return Ok(()) };
        let all = program.tables.values().map(bytes).fold(0, u64::saturating_add);
        let is_granted = || usize::try_from(all).is_ok_and(|all| memmap2::MmapMut::map_anon(all.max(1)).is_ok());
        if self.each <= MOST_PARTS && (self.devices[0].has_own_memory() || is_granted()) {
            return Ok(());
        }
        Err(DeviceError(format!(
            "not enough memory: `{}` needs {} bytes in each process",
            largest.name,
            bytes(largest)
        )))
    }

    /// The first part's code, for any back end.
    fn outline(&self, program: &Program, options: &EngineOptions) -> std::result::Result<Flow, LoweringError> {
        let part = Some(self.part(0));
        lusine_compiler::flow(program, &Settings { part, longest_column: i32::MAX as u32, ..options.settings() })
    }

    pub fn engine(mut self, program: Arc<Program>, options: &EngineOptions) -> DeviceResult<Box<dyn Engine>> {
        let devices = self.devices.len() as u32;
        if self.devices[0].backend() == Backend::Gpu
            && devices * self.world.size > 1
            && self.each.is_multiple_of(devices)
            && self.outline(&program, options).is_ok_and(|flow| flow.schedule.is_some_and(|it| it.gains_from_rims()))
        {
            (self.rimmed, self.each) = (self.each / devices + 2, self.each + 2 * devices);
        }
        Ok(Box::new(orders::Leader::open(self, program, options)?))
    }

    /// One of all the parts, before any halo has grown.
    fn part(&self, number: u32) -> split::Part {
        let (&Split { rimmed, most_numbered, .. }, count) = (self, self.parts());
        let abreast = if rimmed > 0 { rimmed - 2 } else { self.each / self.devices.len() as u32 };
        split::Part { number, count, rimmed, abreast, most_numbered, halos: Default::default() }
    }

    /// The number of this process's first part.
    fn first(&self) -> u32 {
        self.world.rank * self.each
    }

    /// The position among this process's parts of one of all the parts.
    fn local(&self, part: u32) -> Option<usize> {
        (self.process(part) == self.world.rank).then(|| (part - self.first()) as usize)
    }

    fn process(&self, part: u32) -> u32 {
        part / self.each
    }

    /// The position of the device of one of this process's parts.
    fn device(&self, local: usize) -> usize {
        local * self.devices.len() / self.each as usize
    }
}

//! The choice of back end.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use lusine_compiler::program::Program;

use crate::Result;
use crate::cpu::{self, CpuEngine};
use crate::engine::{DeviceResult, Engine, EngineOptions};
use crate::gpu::{Gpu, GpuEngine};
use crate::long_run::LongRun;
use crate::parts::{Part, Split};
use crate::profile::cpu_copy_rate;
use crate::reference::ReferenceEngine;

/// Something that runs programs. Opening a GPU is slow, so keep one and share it; it is cheap to clone.
#[derive(Clone)]
pub struct Device(Opened);

#[derive(Clone)]
enum Opened {
    Gpu(Box<Gpu>),
    Cpu { threads: NonZeroUsize },
    Reference,
    Split(Box<Split>),
}

/// The kind of a [`Device`]. In exact arithmetic all kinds give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Generated shaders, through wgpu.
    Gpu,
    /// Vector instructions on many cores.
    Cpu,
    /// The plain interpreter that defines the language.
    Reference,
}

impl Device {
    /// A hardware GPU if one opens and passes the arithmetic probe, and the CPU otherwise.
    pub fn auto() -> Self {
        Self::exact_hardware().unwrap_or_else(|_| Self::cpu())
    }

    pub(crate) fn exact_hardware() -> Result<Self> {
        let gpu = Gpu::open(None, true)?;
        gpu.exact()?;
        Ok(Self::of(gpu))
    }

    /// The best wgpu adapter, a software one too.
    pub fn gpu() -> Result<Self> {
        Ok(Self::of(Gpu::open(None, false)?))
    }

    /// The best wgpu adapter whose name holds `name`, in any case.
    pub fn gpu_named(name: &str) -> Result<Self> {
        Ok(Self::of(Gpu::open(Some(name), false)?))
    }

    /// A device that the host has opened, so that it can draw from a simulation's buffers. Simulations keep within the
    /// limits that it was opened with, and submit their work to `queue`.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        Ok(Self::of(Gpu::from_device(device, queue)?))
    }

    /// The features to ask of an adapter that has them, for [`from_wgpu`](Self::from_wgpu). They make simulations
    /// quicker to open and to run, and change no result.
    pub fn wgpu_features() -> wgpu::Features {
        Gpu::wanted_features()
    }

    pub(crate) fn of_split(split: Split) -> Self {
        Self(Opened::Split(Box::new(split)))
    }

    pub(crate) fn of(gpu: Gpu) -> Self {
        Self(Opened::Gpu(Box::new(gpu)))
    }

    /// The CPU, with a thread for each core.
    pub fn cpu() -> Self {
        Self::cpu_with_threads(std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN))
    }

    /// The CPU, with this many threads. The number changes no result.
    pub fn cpu_with_threads(threads: NonZeroUsize) -> Self {
        Self(Opened::Cpu { threads })
    }

    /// The reference interpreter.
    pub fn reference() -> Self {
        Self(Opened::Reference)
    }

    /// The kind of this device.
    pub fn backend(&self) -> Backend {
        match self.0 {
            Opened::Gpu(_) => Backend::Gpu,
            Opened::Cpu { .. } => Backend::Cpu,
            Opened::Reference => Backend::Reference,
            Opened::Split(ref split) => split.devices[0].backend(),
        }
    }

    /// A name for people.
    pub fn name(&self) -> String {
        match &self.0 {
            Opened::Gpu(gpu) => gpu.info.name.clone(),
            Opened::Cpu { threads } if threads.get() == 1 => format!("CPU, {}, 1 thread", cpu::instructions()),
            Opened::Cpu { threads } => format!("CPU, {}, {threads} threads", cpu::instructions()),
            Opened::Reference => "reference interpreter".to_owned(),
            Opened::Split(split) => split.name(),
        }
    }

    /// The bytes that a plain copy reads and writes in a second.
    pub(crate) fn copy_rate(&self) -> DeviceResult<f64> {
        Ok(match &self.0 {
            Opened::Gpu(gpu) => gpu.copy_rate()?,
            Opened::Cpu { threads } => cpu_copy_rate(*threads),
            Opened::Reference => cpu_copy_rate(NonZeroUsize::MIN),
            Opened::Split(split) => split.devices[0].copy_rate()?,
        })
    }

    pub(crate) fn engine(&self, program: Arc<Program>, options: &EngineOptions) -> DeviceResult<Box<dyn Engine>> {
        if self.backend() == Backend::Reference {
            return self.bare_engine(program, options);
        }
        let device = self.clone();
        Ok(Box::new(LongRun::new(
            program,
            options,
            Box::new(move |program, options| device.bare_engine(program, options)),
        )?))
    }

    /// How a program is split here: as was asked, and further if a part would not fit a buffer.
    pub(crate) fn split_for(&self, program: &Program) -> Option<Split> {
        let split = match &self.0 {
            Opened::Split(split) => Split::clone(split),
            Opened::Gpu(_) | Opened::Cpu { .. } => Split::whole(self.clone()),
            Opened::Reference => return None,
        };
        let most_words = match &split.devices[0].0 {
            Opened::Gpu(gpu) => (gpu.target(false).limits.binding_bytes / 4).min(i32::MAX as u64),
            _ => i32::MAX as u64,
        };
        Some(split.fitted(program, most_words)).filter(|split| split.parts() > 1)
    }

    pub(crate) fn has_own_memory(&self) -> bool {
        matches!(&self.0, Opened::Gpu(gpu) if gpu.is_hardware())
    }

    /// Refuses a program that must be split here and cannot be.
    pub(crate) fn check_split(&self, program: &Program, options: &EngineOptions) -> Result<()> {
        self.split_for(program).map_or(Ok(()), |split| split.check(program, options))
    }

    /// The engine for the part that `options` name.
    pub(crate) fn part(&self, program: Arc<Program>, options: &EngineOptions) -> DeviceResult<Box<dyn Part>> {
        Ok(match &self.0 {
            Opened::Gpu(gpu) => Box::new(GpuEngine::new(gpu, program, options)?),
            Opened::Cpu { threads } => Box::new(CpuEngine::new(program, options, *threads)?),
            Opened::Reference | Opened::Split(_) => unreachable!("only a GPU or the CPU runs a part"),
        })
    }

    fn bare_engine(&self, program: Arc<Program>, options: &EngineOptions) -> DeviceResult<Box<dyn Engine>> {
        if let Some(split) = self.split_for(&program) {
            return split.engine(program, options);
        }
        Ok(match &self.0 {
            Opened::Gpu(gpu) => Box::new(GpuEngine::new(gpu, program, options)?),
            Opened::Cpu { threads } => Box::new(CpuEngine::new(program, options, *threads)?),
            Opened::Reference => Box::new(ReferenceEngine::new(program, options)?),
            Opened::Split(split) => split.devices[0].bare_engine(program, options)?,
        })
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Device").field(&self.name()).finish()
    }
}

/// As `--backend` spells it.
impl fmt::Display for Backend {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Backend::Gpu => "gpu",
            Backend::Cpu => "cpu",
            Backend::Reference => "reference",
        })
    }
}

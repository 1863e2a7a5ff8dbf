//! A running program, on any back end.

mod arrays;
mod capture;
mod copies;
mod encode;
mod history;
mod keys;
mod reading;
mod reload;
mod rows;
mod sampling;
mod shared;
mod values;
mod words;

use std::sync::Arc;

pub use arrays::{Description, Element, Scalar};
pub(crate) use history::global_words;
use lusine_compiler::program;
pub use reading::Reading;
pub use shared::GpuSlice;
pub(crate) use words::interleave;

use crate::brake::Brake;
use crate::derivatives::Differentiation;
use crate::engine::{Engine, Progress};
use crate::error::saturated;
use crate::gpu::Interleaver;
use crate::place::Place;
use crate::texts::Texts;
use crate::{Device, Digest, Error, Options, Program, Result};

/// A program with its state, on a device.
///
/// State is reached by *places*, as on the command line: a global, a constant, a table, a column
/// (`cells.height`), a row (`components["water"]`, `bodies[3]`, `cells[10, 20]`), or a field or element of any of these.
/// Reads and writes take their turn after the steps before them. Once a fault is known, each gives it as its error.
pub struct Simulation {
    pub(crate) program: Arc<program::Program>,
    pub(crate) device: Device,
    pub(crate) engine: Box<dyn Engine>,
    pub(crate) texts: Texts,
    /// Whether `start` has run, or been passed over by resuming.
    pub(crate) started: bool,
    /// What the engine last said, unless code has been queued since. Whoever runs code on `engine` clears this.
    pub(crate) progress: Option<Progress>,
    pub(crate) recorded: history::Recorded,
    last_seen: keys::LastSeen,
    pub(crate) brake: Brake,
    pub(crate) differentiation: Differentiation,
    pub(crate) options: Options,
    interleaver: Option<Interleaver>,
}

/// One of the bools of the program's `checks`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// The name of its field.
    pub name: String,
    /// The first step at whose end it was false, or `u32::MAX` if that was later.
    pub failed_at: Option<u32>,
    /// The same, for runs of any length.
    pub failed_at_u64: Option<u64>,
}

impl Check {
    fn all(program: &program::Program, progress: &Progress) -> Vec<Self> {
        let check = |(check, &failed_at): (&program::Check, &Option<u64>)| Check {
            name: check.name.clone(),
            failed_at: failed_at.map(saturated),
            failed_at_u64: failed_at,
        };
        program.checks.iter().zip(&progress.failed_checks).map(check).collect()
    }
}

impl Simulation {
    /// Puts a program's initial state on a device. No code runs yet, so that the host can write state before `start`.
    pub fn new(program: &Program, device: &Device) -> Result<Self> {
        Self::with_options(program, device, &Options::new())
    }

    /// The same as [`new`](Self::new), with options.
    pub fn with_options(program: &Program, device: &Device, options: &Options) -> Result<Self> {
        if options.engine.test.is_none() {
            program.require_main()?;
        }
        let differentiation = Differentiation::new(program, options);
        let (program, mut engine_options) = (program.checked.clone(), options.engine.clone());
        engine_options.brake = options.brake.clone().unwrap_or_default().afresh();
        let recorded = history::Recorded::new(&program, &options.recorded, &mut engine_options.recorded)?;
        device.check_split(&program, &engine_options)?;
        Ok(Self {
            engine: device.engine(program.clone(), &engine_options)?,
            texts: Texts::new(&program.texts),
            program,
            device: device.clone(),
            started: false,
            progress: None,
            recorded,
            last_seen: keys::LastSeen::new(),
            brake: engine_options.brake,
            differentiation,
            options: options.clone(),
            interleaver: None,
        })
    }

    /// The device that runs this simulation.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Runs the program's `start`, unless it has run. The first step does this by itself.
    pub fn start(&mut self) -> Result<()> {
        self.step(0)
    }

    /// Runs steps and waits for them. A failed check is not an error; see [`checks`](Self::checks).
    pub fn step(&mut self, steps: u32) -> Result<()> {
        self.submit(steps)?;
        self.wait()
    }

    /// Hands steps to the device, and on a GPU returns without waiting for them. A fault is reported by the next call
    /// that waits.
    ///
    /// It does wait to time a shader's first few runs, to watch a `while`, and when the device is a thousand
    /// submissions behind.
    pub fn queue(&mut self, steps: u32) -> Result<()> {
        self.engine.as_gpu().into_iter().for_each(|engine| engine.run_ahead(true));
        let submitted = self.submit(steps);
        self.engine.as_gpu().into_iter().for_each(|engine| engine.run_ahead(false));
        submitted
    }

    /// Hands steps to the device, keeping only a little ahead of it, so that a fault or the brake soon ends them.
    pub(crate) fn submit(&mut self, steps: u32) -> Result<()> {
        self.check_fault()?;
        if !self.started {
            (self.started, self.progress) = (true, None);
            self.brake.watch(1, || self.engine.start())?;
        }
        if steps > 0 {
            self.progress = None;
            self.brake.watch(steps, || self.engine.step(steps))?;
        }
        Ok(())
    }

    /// Waits for the steps that were queued.
    pub fn wait(&mut self) -> Result<()> {
        self.settle()?;
        self.check_fault()
    }

    /// The number of steps completed, which is `lusine.step`. This can be asked after a fault.
    /// It stops at `u32::MAX`, where [`steps_u64`](Self::steps_u64) goes on.
    pub fn steps(&mut self) -> Result<u32> {
        self.steps_u64().map(saturated)
    }

    /// The same, for runs of any length.
    pub fn steps_u64(&mut self) -> Result<u64> {
        Ok(self.settle()?.steps)
    }

    /// The program's checks, in the order declared. This can be asked after a fault.
    pub fn checks(&mut self) -> Result<Vec<Check>> {
        let program = self.program.clone();
        Ok(Check::all(&program, self.settle()?))
    }

    /// A hash of all state and the number of steps, the same on every device and in every release.
    pub fn digest(&mut self) -> Result<Digest> {
        self.wait()?;
        let steps = self.steps_u64()?;
        Ok(crate::digest::digest(&self.program, self.texts.list(), steps, &mut *self.engine)?)
    }

    /// Waits for all code to end, whether or not it met a fault.
    pub(crate) fn settle(&mut self) -> Result<&Progress> {
        let progress = match self.progress.take() {
            Some(progress) => progress,
            None => self.engine.progress()?,
        };
        Ok(self.progress.insert(progress))
    }

    /// Runs `start`, and then the test that the options named.
    pub(crate) fn run_test(&mut self) -> Result<()> {
        self.start()?;
        self.progress = None;
        self.engine.test()?;
        self.wait()
    }

    /// Whether its large lattices are in parts, and so may be more than the host can hold.
    pub(crate) fn is_split(&self) -> bool {
        self.device.split_for(&self.program).is_some()
    }

    pub(crate) fn place(&self, name: &str) -> Result<Place> {
        Place::parse(&self.program, name)
    }

    fn check_fault(&self) -> Result<()> {
        let fault = self.progress.as_ref().and_then(|progress| progress.fault.as_ref());
        fault.map_or(Ok(()), |fault| Err(Error::from_fault(fault, &self.program)))
    }
}

impl std::fmt::Debug for Simulation {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Simulation").field("device", &self.device).finish_non_exhaustive()
    }
}

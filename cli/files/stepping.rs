//! Takes a run's steps, and between them feeds its records and series, shows its progress and looks whether it should stop.

use std::num::NonZeroU32;
use std::path::Path;

use lusine_files::{Recording, Series};
use lusine_runtime::internal::{Batches, Located, checked};
use lusine_runtime::{Backend, Program, Result, Simulation};

use super::{Interrupt, progress};
use crate::derivatives::Derivatives;
use crate::failure::{Failure, Outcome, Status};

/// How long a run goes on.
#[derive(Clone, Copy)]
pub struct Extent<'a> {
    pub steps: Option<u64>,
    /// A bool place that ends the run once it is true.
    pub until: Option<&'a str>,
}

impl Extent<'_> {
    pub fn check(self, program: &Program) -> Outcome {
        let Some(name) = self.until else { return Ok(()) };
        let place = Located::new(checked(program), name)?;
        if place.ty == lusine_compiler::program::Type::Bool && place.table.is_none() {
            return Ok(());
        }
        let advice = "keep the condition in a global, as in `done = any(...);`";
        Err(Failure::new(Status::Usage, format!("`--until` needs one bool, which `{name}` is not; {advice}")))
    }

    pub fn most_steps(self) -> u64 {
        self.steps.unwrap_or(u64::MAX)
    }

    pub fn is_met(self, simulation: &mut Simulation) -> Result<bool> {
        self.until.map_or(Ok(false), |place| Ok(simulation.get(place)? == true))
    }
}

pub struct Stepping<'a> {
    pub extent: Extent<'a>,
    pub interrupt: Option<&'a Interrupt>,
    pub recordings: Vec<Recording>,
    pub series: Vec<Series>,
    /// The steps from one file of a series to the next.
    pub every: Option<NonZeroU32>,
    /// The snapshot's file, and the steps from one writing of it to the next.
    pub snapshots: Option<(&'a Path, NonZeroU32)>,
    /// Whether the run leaves anything but its records, for which it goes on if they all fail.
    pub has_other_results: bool,
    /// Whether a record or a series could not be written, which has been reported.
    pub has_lost_file: bool,
}

impl Stepping<'_> {
    /// Gives whether the run came to its end, and was not interrupted. One that is watched on the way is taken once for
    /// that, and again for its derivatives.
    pub fn run_with(&mut self, simulation: &mut Simulation, derivatives: &mut Derivatives) -> Outcome<bool> {
        if derivatives.is_empty() {
            return self.run(simulation);
        }
        let mut steps = self.extent.most_steps();
        if self.extent.until.is_some()
            || self.snapshots.is_some()
            || !self.recordings.is_empty()
            || !self.series.is_empty()
        {
            let (beginning, first) = (simulation.checkpoint()?, simulation.steps_u64()?);
            if !self.run(simulation)? {
                return Ok(false);
            }
            steps = simulation.steps_u64()? - first;
            simulation.rewind(&beginning)?;
        }
        derivatives.find(simulation, steps, self.interrupt)
    }

    fn run(&mut self, simulation: &mut Simulation) -> Outcome<bool> {
        let Extent { steps, until } = self.extent;
        if self.interrupt.is_none()
            && until.is_none()
            && !progress::is_visible()
            && let Ok(steps) = self.extent.most_steps().try_into()
        {
            return Ok(simulation.step(steps).map(|()| true)?);
        }
        // Looking after every step costs little except on a GPU, and leaves a record that is whole up to a fault.
        let is_gpu = simulation.device().backend() == Backend::Gpu;
        let reach =
            |recording: &Recording| if is_gpu && recording.is_kept_by_device() { Simulation::HISTORY } else { 1 };
        let reach = self.recordings.iter().map(reach).chain(until.map(|_| 1)).min().unwrap_or(u32::MAX);
        let mut batches = Batches::new(self.extent.most_steps(), reach);
        let template = if steps.is_some() { progress::STEPS } else { progress::OPEN_STEPS };
        let mut bar = progress::Delayed::new(template, self.extent.most_steps());
        simulation.start()?;
        while batches.left() > 0 && !self.extent.is_met(simulation)? {
            if self.interrupt.is_some_and(Interrupt::has_come) {
                return Ok(false);
            }
            let (step, every) = (simulation.steps_u64()?, self.every.map_or(u64::MAX, |every| every.get().into()));
            if (step.is_multiple_of(every) || batches.left() == self.extent.most_steps())
                && !self.save(simulation, &bar)?
            {
                return Ok(false);
            }
            let period = self.snapshots.map_or(u64::MAX, |(_, period)| period.get().into());
            let taken = batches.run_at_most(simulation, (every - step % every).min(period - step % period))?;
            self.record(simulation, taken, &bar)?;
            if batches.left() > 0 && (step + u64::from(taken)).is_multiple_of(period) {
                self.snapshot(simulation, &bar)?;
            }
            bar.show("step", self.extent.most_steps() - batches.left());
        }
        self.save(simulation, &bar).map(|_| true)
    }

    /// Gives whether every series could be saved. If not, the run stops, so that it can be resumed once there is room.
    fn save(&mut self, simulation: &mut Simulation, bar: &progress::Delayed) -> Outcome<bool> {
        match self.series.iter_mut().try_for_each(|series| series.save(simulation)) {
            Err(error) if error.kind() == lusine_runtime::ErrorKind::Refused => {
                bar.suspend(|| crate::console::error(error));
                self.has_lost_file = true;
                Ok(false)
            }
            saved => Ok(saved.map(|()| true)?),
        }
    }

    /// If it cannot be written the run goes on, since the last one is still whole and the next may find room.
    fn snapshot(&mut self, simulation: &mut Simulation, bar: &progress::Delayed) -> Outcome {
        match self.snapshots.map_or(Ok(()), |(file, _)| simulation.snapshot(file)) {
            Err(error) if error.kind() == lusine_runtime::ErrorKind::Refused => {
                bar.suspend(|| crate::console::warning(error));
                Ok(())
            }
            written => Ok(written?),
        }
    }

    /// A record that cannot be written is dropped, which frees its room on the disk.
    fn record(&mut self, simulation: &mut Simulation, steps: u32, bar: &progress::Delayed) -> Outcome {
        for position in (0..self.recordings.len()).rev() {
            let Err(error) = self.recordings[position].take(simulation, steps) else { continue };
            if error.kind() != lusine_runtime::ErrorKind::Refused {
                return Err(error.into());
            }
            self.recordings.remove(position);
            self.has_lost_file = true;
            bar.suspend(|| crate::console::error(error));
            if self.recordings.is_empty() && !self.has_other_results {
                return Err(Failure::Reported(Status::Refused));
            }
        }
        Ok(())
    }
}

//! `--save`, `--record` and `--snapshot`, and the stepping that they and the progress bar need.

use std::collections::HashSet;
use std::path::{self, Path, PathBuf};

use lusine_files::Recording;
use lusine_runtime::internal::{Batches, Replacement};
use lusine_runtime::{Backend, Device, Program, Result, Simulation};

use super::{Interrupt, place_and_file, progress};
use crate::console;
use crate::failure::{Failure, Outcome, Status};
use crate::options::RunOptions;

/// The files that a run leaves.
#[derive(clap::Args)]
#[command(next_help_heading = "Saving")]
pub struct Outputs {
    /// Writes a table or a column after the last step, as CSV, TSV, JSON, Parquet, Arrow, .npy, PNG or .vti
    #[arg(long, value_name = "PLACE=FILE", value_parser = place_and_file)]
    save: Vec<(String, PathBuf)>,
    /// Writes a row of CSV after each step; places may share a file
    #[arg(long, value_name = "PLACE=FILE", value_parser = place_and_file, requires = "steps")]
    record: Vec<(String, PathBuf)>,
    /// Saves all state at the end and on Ctrl-C, for `--resume`
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
}

impl Outputs {
    /// Opens a simulation, runs `start` and the steps, and writes the files.
    pub fn run(&self, program: &Program, device: &Device, options: &RunOptions, steps: u32) -> Outcome<Simulation> {
        self.check(program)?;
        let mut recordings = self.recordings(program)?;
        let code = recordings.iter().fold(options.code.options(), |code, recording| recording.options(code));
        let mut simulation = options.simulation(program, device, &code)?;
        let interrupt = self.watch()?;
        let stepped = step(&mut simulation, steps, &mut recordings, interrupt.as_ref());
        let mut written: Vec<_> = recordings.into_iter().map(finish_recording).collect();
        match stepped {
            Ok(0) => written.extend(self.write(&mut simulation)),
            Ok(_) => written.push(self.stop_early(&mut simulation)),
            Err(error) => written.push(Err(error.into())),
        }
        last_failure(written).map(|()| simulation)
    }

    /// Fails before the run if a file could not be written after it.
    pub fn check(&self, program: &Program) -> Outcome {
        let mut seen = HashSet::new();
        for file in
            self.save.iter().map(|(_, file)| file.as_path()).chain(self.record_files()).chain(self.snapshot.as_deref())
        {
            let refuse = |why| Err(Failure::new(Status::Usage, format!("cannot write {}: {why}", file.display())));
            if file.extension().is_some_and(|extension| extension == "lus") {
                return refuse("`.lus` is for programs");
            }
            if !seen.insert(path::absolute(file).unwrap_or_else(|_| file.to_owned())) {
                return refuse("two options would write it");
            }
        }
        self.save.iter().try_for_each(|(place, file)| lusine_files::check_save(program, place, file))?;
        Ok(self.snapshot.as_deref().map_or(Ok(()), Replacement::probe)?)
    }

    /// Takes over Ctrl-C, if there is anything to write.
    pub fn watch(&self) -> Outcome<Option<Interrupt>> {
        let writes = self.snapshot.is_some() || !self.save.is_empty() || !self.record.is_empty();
        writes.then(Interrupt::watch).transpose()
    }

    /// Writes the files at the end of a live run.
    pub fn end(&self, simulation: &mut Simulation) -> Outcome {
        if simulation.wait().is_err() {
            return Err(Failure::new(Status::Fault, "nothing was saved, since the run had stopped at a fault"));
        }
        last_failure(self.write(simulation))?;
        console::note(format_args!("saved after {} steps", simulation.steps()?));
        Ok(())
    }

    /// One file that fails does not cost the others.
    fn write(&self, simulation: &mut Simulation) -> Vec<Outcome> {
        let snapshot = self.write_snapshot(simulation);
        let saves = self.save.iter().map(|(place, file)| lusine_files::save(simulation, place, file));
        [snapshot].into_iter().chain(saves).map(|written| Ok(written?)).collect()
    }

    fn write_snapshot(&self, simulation: &mut Simulation) -> Result<()> {
        self.snapshot.as_ref().map_or(Ok(()), |file| simulation.snapshot(file))
    }

    /// `--save` is left out, since its files would pass for those of the last step.
    fn stop_early(&self, simulation: &mut Simulation) -> Outcome {
        self.write_snapshot(simulation)?;
        let advice = self.snapshot.as_ref().map(|file| format!("; `--resume {}` goes on from there", file.display()));
        console::note(format_args!("interrupted after {} steps{}", simulation.steps()?, advice.unwrap_or_default()));
        Err(Failure::Reported(Status::Interrupted))
    }

    fn record_files(&self) -> impl Iterator<Item = &Path> {
        let mut seen = HashSet::new();
        self.record.iter().map(|(_, file)| file.as_path()).filter(move |file| seen.insert(*file))
    }

    fn recordings(&self, program: &Program) -> Result<Vec<Recording>> {
        let open = |file: &Path| {
            let places = self.record.iter().filter(|(_, named)| named == file).map(|(place, _)| place.as_str());
            Recording::new(program, &places.collect::<Vec<_>>(), file)
        };
        self.record_files().map(open).collect()
    }
}

/// Gives the number of steps that an interrupt left untaken.
fn step(
    simulation: &mut Simulation,
    steps: u32,
    recordings: &mut [Recording],
    interrupt: Option<&Interrupt>,
) -> Result<u32> {
    if interrupt.is_none() && !progress::is_visible() {
        return simulation.step(steps).map(|()| 0);
    }
    // Looking after every step costs little except on a GPU, and leaves a record that is whole up to a fault.
    let is_gpu = simulation.device().backend() == Backend::Gpu;
    let reach = |recording: &Recording| if is_gpu && recording.is_kept_by_device() { Simulation::HISTORY } else { 1 };
    let mut batches = Batches::new(steps, recordings.iter().map(reach).min().unwrap_or(u32::MAX));
    let mut bar = progress::Delayed::new(progress::STEPS, steps.into());
    simulation.start()?;
    while batches.left() > 0 && !interrupt.is_some_and(Interrupt::has_come) {
        let taken = batches.run(simulation)?;
        recordings.iter_mut().try_for_each(|recording| recording.take(simulation, taken))?;
        bar.show("step", (steps - batches.left()).into());
    }
    Ok(batches.left())
}

fn finish_recording(recording: Recording) -> Outcome {
    recording.finish()?.into_iter().for_each(console::warning);
    Ok(())
}

/// Reports every failure but the last, which it gives.
fn last_failure(outcomes: Vec<Outcome>) -> Outcome {
    let report_earlier = |earlier: Failure, later| {
        earlier.report();
        later
    };
    outcomes.into_iter().filter_map(Outcome::err).reduce(report_earlier).map_or(Ok(()), Err)
}

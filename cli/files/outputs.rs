//! `--save`, `--record` and `--snapshot`.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use lusine_files::{Recording, Series};
use lusine_runtime::internal::{self, Replacement, Shown};
use lusine_runtime::{Device, Program, Result, Simulation};

use super::stepping::Stepping;
use super::{Extent, Inputs, Interrupt, clashes, place_and_file};
use crate::console;
use crate::derivatives::Derivatives;
use crate::failure::{Failure, Outcome, Status};
use crate::options::RunOptions;

/// The files that a run leaves.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Saving")]
pub struct Outputs {
    /// Writes a table or a column after the last step, as CSV, TSV, JSON, Parquet, Arrow, .npy, PNG, .vti, .vtu or .ply
    #[arg(long, value_name = "PLACE=FILE", value_parser = place_and_file)]
    save: Vec<(String, PathBuf)>,
    /// Makes each `--save` a series, numbered by step: after `start`, every N steps, and at the end
    #[arg(long, value_name = "N", requires = "save", requires = "extent")]
    every: Option<NonZeroU32>,
    /// Writes a row of CSV after each step; places may share a file
    #[arg(long, value_name = "PLACE=FILE", value_parser = place_and_file, requires = "extent")]
    record: Vec<(String, PathBuf)>,
    /// Saves all state at the end and on Ctrl-C, for `--resume`
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// Also saves the snapshot every N steps, over the one before
    #[arg(long, value_name = "N", requires = "snapshot", requires = "extent")]
    snapshot_every: Option<NonZeroU32>,
}

impl Outputs {
    pub fn saving(save: Vec<(String, PathBuf)>) -> Self {
        Self { save, ..Self::default() }
    }

    /// The places that are saved.
    pub fn saved(&self) -> impl Iterator<Item = &str> {
        self.save.iter().map(|(place, _)| place.as_str())
    }

    /// Opens a simulation, runs `start` and the steps, and writes the files.
    pub fn run(
        &self,
        program: &Program,
        device: &Device,
        options: &RunOptions,
        extent: Extent,
        derivatives: &mut Derivatives,
    ) -> Outcome<Simulation> {
        self.check(program, &options.inputs)?;
        let mut recordings = self.recordings(program)?;
        let code = recordings.iter().fold(options.code.options(), |code, recording| recording.options(code));
        let mut simulation = options.simulation(program, device, &derivatives.options.apply(code))?;
        for recording in recordings.iter_mut().filter(|_| options.inputs.resume.is_some()) {
            recording.keep_until(simulation.steps_u64()?)?.into_iter().for_each(console::warning);
        }
        let mut series = self.series(program)?;
        for series in series.iter_mut().filter(|_| options.inputs.resume.is_some()) {
            series.keep_before(simulation.steps_u64()?);
        }
        let (interrupt, has_other_results) = (self.watch()?, self.snapshot.is_some() || !self.save.is_empty());
        let brake = internal::brake(&simulation);
        if let Some(interrupt) = interrupt.clone() {
            let brake = brake.clone();
            interrupt.when_it_comes(move || brake.stop());
        }
        let mut stepping = Stepping {
            extent,
            interrupt: interrupt.as_ref(),
            recordings,
            series,
            every: self.every,
            snapshots: self.snapshot.as_deref().zip(self.snapshot_every),
            has_other_results,
            has_lost_file: false,
        };
        let stepped = stepping.run_with(&mut simulation, derivatives);
        // A run that broke off before its first row leaves an old record as it was.
        let has_ended = matches!(stepped, Ok(true));
        let recordings = stepping.recordings.into_iter().filter(|recording| has_ended || recording.has_new_rows());
        let mut written: Vec<_> = recordings.map(finish_recording).collect();
        written.extend(stepping.series.into_iter().map(|series| Ok(series.finish()?)));
        match stepped {
            Ok(true) => written.extend(self.write(&mut simulation, derivatives)),
            Ok(false) => written.push(self.stop_early(&mut simulation)),
            Err(failure) if brake.broke_off() => {
                written.extend([failure, Failure::Reported(Status::Interrupted)].map(Err))
            }
            Err(failure) => written.push(Err(failure)),
        }
        let has_fault = written.iter().any(|outcome| outcome.as_ref().is_err_and(|it| it.status() == Status::Fault));
        written.extend((stepping.has_lost_file && !has_fault).then_some(Err(Failure::Reported(Status::Refused))));
        last_failure(written).map(|()| simulation)
    }

    /// Fails before the run if a file could not be written after it, or would overwrite another.
    pub fn check(&self, program: &Program, inputs: &Inputs) -> Outcome {
        let read = inputs.loads.load.iter().map(|(_, file)| ("--load", file.as_path()));
        let read = read.chain(inputs.resume.as_deref().map(|file| ("--resume", file)));
        let written = self.save.iter().map(|(_, file)| ("--save", file.as_path()));
        let lists: Vec<_> = self.save.iter().filter_map(|(_, file)| self.every.and(Series::list_of(file))).collect();
        let written = written.chain(lists.iter().map(|list| ("--every", list.as_path())));
        let written = written.chain(self.record_files().map(|file| ("--record", file)));
        let written = written.chain(self.snapshot.as_deref().map(|file| ("--snapshot", file)));
        clashes::check(&Vec::from_iter(read), &Vec::from_iter(written))?;
        self.save.iter().try_for_each(|(place, file)| self.check_save(program, place, file))?;
        Ok(self.snapshot.as_deref().map_or(Ok(()), Replacement::probe)?)
    }

    fn check_save(&self, program: &Program, place: &str, file: &Path) -> Result<()> {
        let Some((loss, by)) = internal::split_derivative(place) else {
            return lusine_files::check_save(program, place, file);
        };
        if self.every.is_some() {
            return Err(internal::usage(format!("`{place}` is known only at the end, so `--every` cannot save it")));
        }
        let (holder, place) = Shown::named(program, loss, by)?.program(0);
        lusine_files::check_save(&holder, &place, file)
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
        self.finish(simulation, &Derivatives::default())?;
        console::note(format_args!("saved after {} steps", simulation.steps_u64()?));
        Ok(())
    }

    /// Writes the files of a run that has ended.
    pub fn finish(&self, simulation: &mut Simulation, derivatives: &Derivatives) -> Outcome {
        last_failure(self.write(simulation, derivatives))
    }

    /// One file that fails does not cost the others.
    fn write(&self, simulation: &mut Simulation, derivatives: &Derivatives) -> Vec<Outcome> {
        let snapshot = self.write_snapshot(simulation);
        let saves = self.save.iter().filter(|_| self.every.is_none()).map(|(place, file)| {
            match derivatives.get(place).map(internal::as_state).transpose()? {
                Some((mut holder, place)) => lusine_files::save(&mut holder, &place, file),
                None => lusine_files::save(simulation, place, file),
            }
        });
        [snapshot].into_iter().chain(saves).map(|written| Ok(written?)).collect()
    }

    fn write_snapshot(&self, simulation: &mut Simulation) -> Result<()> {
        self.snapshot.as_ref().map_or(Ok(()), |file| simulation.snapshot(file))
    }

    /// `--save` is left out, since its files would pass for those of the last step.
    fn stop_early(&self, simulation: &mut Simulation) -> Outcome {
        self.write_snapshot(simulation)?;
        let advice = self.snapshot.as_ref().map(|file| format!("; `--resume {}` goes on from there", file.display()));
        console::note(format_args!(
            "interrupted after {} steps{}",
            simulation.steps_u64()?,
            advice.unwrap_or_default()
        ));
        Err(Failure::Reported(Status::Interrupted))
    }

    fn record_files(&self) -> impl Iterator<Item = &Path> {
        let mut seen = HashSet::new();
        self.record.iter().map(|(_, file)| file.as_path()).filter(move |file| seen.insert(*file))
    }

    fn series(&self, program: &Program) -> Result<Vec<Series>> {
        self.save
            .iter()
            .filter(|_| self.every.is_some())
            .map(|(place, file)| Series::new(program, place, file))
            .collect()
    }

    fn recordings(&self, program: &Program) -> Result<Vec<Recording>> {
        let open = |file: &Path| {
            let places = self.record.iter().filter(|(_, named)| named == file).map(|(place, _)| place.as_str());
            Recording::new(program, &places.collect::<Vec<_>>(), file)
        };
        self.record_files().map(open).collect()
    }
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

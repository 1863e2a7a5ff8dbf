//! `lusine fit`.

mod minimise;
mod unknowns;

use std::path::PathBuf;

use lusine_runtime::internal::{self, Printed, Run};
use lusine_runtime::{Checkpoint, ErrorKind, Result, Simulation};

use self::minimise::{Ending, Objective, Point, minimise};
use self::unknowns::{Unknown, Varied};
use crate::console;
use crate::derivatives::{DerivativeOptions, Derivatives};
use crate::failure::{Failure, Outcome, Status};
use crate::files::{Interrupt, Outputs, place_and_file, progress};
use crate::options::RunOptions;
use crate::printing::Printing;
use crate::run::report_checks;
use crate::trial::counted;

/// About how many plain runs a fit costs, for the choice of a device.
const RUNS: u32 = 100;

/// Changes `host` state to make a loss least at the end of a run
#[derive(clap::Args)]
pub struct Fit {
    /// The program
    file: PathBuf,
    /// The steps of each run
    #[arg(long, value_name = "N")]
    steps: u32,
    /// The float to make least
    #[arg(long, alias = "minimize", value_name = "LOSS")]
    minimise: String,
    /// A `host` global or column to change, from the value that it has: speed, "cells.depth in 0..40 m"
    #[arg(long, value_name = "PLACE [in LOW..HIGH]", required = true, num_args = 1..)]
    vary: Vec<Varied>,
    /// The most rounds of L-BFGS
    #[arg(long, value_name = "N", default_value_t = 1000)]
    rounds: u32,
    /// Prints a place after the fitted run [default: what is varied, and the loss]
    #[arg(long, value_name = "PLACE")]
    print: Vec<String>,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
    /// Writes a table or a column after the fitted run, in any format that `lusine run` does
    #[arg(long, value_name = "PLACE=FILE", value_parser = place_and_file)]
    save: Vec<(String, PathBuf)>,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    derivatives: DerivativeOptions,
}

impl Fit {
    pub fn run(self) -> Outcome {
        let program = self.options.program(&self.file)?;
        internal::require_main(&program)?;
        let mut unknowns = Unknown::all(&program, &self.minimise, &self.vary)?;
        let usual =
            self.vary.iter().map(|varied| &varied.place).chain([&self.minimise]).filter(|_| self.print.is_empty());
        let printed: Vec<_> =
            usual.chain(&self.print).map(|name| Printed::named(&program, name)).collect::<Result<_>>()?;
        let outputs = Outputs::saving(self.save.clone());
        outputs.check(&program, &self.options.inputs)?;
        let names = printed.iter().map(Printed::name).chain(outputs.saved());
        let mut derivatives = Derivatives::among(names, &program, &self.derivatives)?;

        let device = self.options.device.open_for(&program, self.steps.saturating_mul(RUNS))?;
        let code = self.derivatives.apply(self.options.code.options());
        let mut simulation = self.options.simulation(&program, &device, &code)?;
        let first = Unknown::measure(&mut unknowns, &mut simulation)?;
        let (beginning, interrupt) = (simulation.checkpoint()?, Interrupt::watch()?);
        let bar = progress::Delayed::new(progress::ROUNDS, self.rounds.into());
        let mut runs = Runs { fit: &self, simulation, beginning, unknowns: &unknowns, interrupt, bar };
        let (best, ending, rounds) = minimise(&mut runs, &unknowns, first, self.rounds)?;

        runs.begin(&best.values)?;
        let mut simulation = runs.into_simulation();
        match derivatives.is_empty() {
            true => simulation.step(self.steps)?,
            false => _ = derivatives.find(&mut simulation, self.steps.into(), None)?,
        }
        let saved = outputs.finish(&mut simulation, &derivatives);
        let (json, code) = (self.json, &self.options.code);
        Printing { json, digest: false, code, derivatives: &derivatives }.print(&printed, &mut simulation)?;
        saved.and(report(ending, rounds)).and_then(|()| report_checks(&mut simulation))
    }
}

fn report(ending: Ending, rounds: u32) -> Outcome {
    let rounds = counted(rounds as usize, "round");
    let why = match ending {
        Ending::Converged => {
            console::note(format_args!("converged in {rounds}"));
            return Ok(());
        }
        Ending::Interrupted => {
            console::note(format_args!("interrupted after {rounds}, and this is the best so far"));
            return Err(Failure::Reported(Status::Interrupted));
        }
        Ending::OutOfRounds => "the loss was still falling; allow more with `--rounds`".to_owned(),
        Ending::Blocked(why) => {
            format!("the loss falls toward values at which {why}; bound them, as in `--vary \"x in 0..1\"`")
        }
    };
    Err(Failure::new(Status::Failed, format!("the fit did not converge in {rounds}: {why}")))
}

/// Runs a simulation again and again from one beginning.
struct Runs<'f> {
    fit: &'f Fit,
    simulation: Simulation,
    beginning: Checkpoint,
    unknowns: &'f [Unknown],
    interrupt: Interrupt,
    bar: progress::Delayed,
}

impl Runs<'_> {
    fn begin(&mut self, values: &[f64]) -> Result<()> {
        self.simulation.rewind(&self.beginning)?;
        self.unknowns.iter().try_for_each(|it| self.simulation.write(&it.place, &values[it.elements.clone()]))
    }

    /// Clears the bar.
    fn into_simulation(self) -> Simulation {
        self.simulation
    }

    fn differentiate(&mut self, values: Vec<f64>) -> Result<Point> {
        self.begin(&values)?;
        let (Fit { steps, minimise: loss, .. }, interrupt) = (self.fit, &self.interrupt);
        let places = Vec::from_iter(self.unknowns.iter().map(|unknown| unknown.place.as_str()));
        let mut progress = |_, _| if interrupt.has_come() { Err(internal::usage("interrupted")) } else { Ok(()) };
        let run = Run { steps: *steps, loss, places: &places, weights: None, progress: &mut progress };
        let slopes = internal::differentiate(&mut self.simulation, run)?.iter().flat_map(|it| it.values()).collect();
        Ok(Point { values, loss: self.simulation.read(loss)?[0], slopes })
    }
}

impl Objective for Runs<'_> {
    fn evaluate(&mut self, values: Vec<f64>, is_first: bool) -> Outcome<std::result::Result<Point, Ending>> {
        let loss = &self.fit.minimise;
        let why = match self.differentiate(values) {
            Err(_) if self.interrupt.has_come() && is_first => return Err(Failure::Reported(Status::Interrupted)),
            Err(_) if self.interrupt.has_come() => return Ok(Err(Ending::Interrupted)),
            Err(error) => match (error.fault(), error.kind()) {
                (Some(fault), _) if !is_first => format!("the run stops, since {}", fault.message),
                (None, ErrorKind::Usage) if !is_first => error.to_string(),
                _ => return Err(error.into()),
            },
            Ok(point) if !point.loss.is_finite() => format!("`{loss}` is {}", point.loss).replace("NaN", "nan"),
            Ok(point) if !point.slopes.iter().all(|slope| slope.is_finite()) => {
                format!("a derivative of `{loss}` is not finite")
            }
            Ok(point) => return Ok(Ok(point)),
        };
        match is_first {
            true => Err(Failure::new(
                Status::Failed,
                format!("the fit cannot begin, since {why}; `--set` gives other values to begin with"),
            )),
            false => Ok(Err(Ending::Blocked(why))),
        }
    }

    fn show(&mut self, rounds: u32, loss: f64) {
        self.bar.show(&format!("{} {loss:.6e}", self.fit.minimise), rounds.into());
    }
}

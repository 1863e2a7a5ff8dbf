//! `lusine run`.

use std::collections::HashSet;
use std::path::PathBuf;

use lusine_compiler::program::Precision;
use lusine_runtime::internal::{self, Contents, Printed};
use lusine_runtime::{Check, Program, Result, Simulation};

use crate::console;
use crate::failure::{Failure, Outcome, Status};
use crate::files::Extent;
use crate::options::RunOptions;

/// Runs a program: live, serving its panels, or for a number of steps
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("extent").args(["steps", "until"]).multiple(true))]
pub struct Run {
    /// The program
    file: PathBuf,
    /// Runs `start` and N steps with no page, prints, and exits
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// Runs with no page until a bool place is true, or for `--steps` at most
    #[arg(long, value_name = "PLACE")]
    until: Option<String>,
    /// Prints a place after the last step [default: the `output` state and every `lusine.value` widget]
    #[arg(long, value_name = "PLACE", requires = "extent")]
    print: Vec<String>,
    /// Prints one JSON object
    #[arg(long, requires = "extent")]
    json: bool,
    /// Also prints a hash of all state, the same on every back end
    #[arg(long, requires = "extent")]
    digest: bool,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    outputs: crate::files::Outputs,
    #[command(flatten)]
    page: crate::serve::ServeOptions,
}

impl Run {
    pub fn run(self) -> Outcome {
        crate::processes::lead(&self.file, &self.options, || self.outputs.watch().map(drop), || self.lead())
    }

    fn lead(&self) -> Outcome {
        match (self.steps, self.until.as_deref()) {
            (None, None) if internal::World::get().is_shared() => {
                Err(Failure::new(Status::Usage, "a run in several processes has no page; give `--steps` or `--until`"))
            }
            (None, None) => self.page.serve(&self.file, &self.options, &self.outputs),
            (steps, until) => self.run_steps(Extent { steps, until }),
        }
    }

    fn run_steps(&self, extent: Extent) -> Outcome {
        let program = self.options.program(&self.file)?;
        internal::require_main(&program)?;
        let printed = self.printed(&program)?;
        extent.check(&program)?;
        let device = self.options.device.open_for(&program, extent.most_steps().try_into().unwrap_or(u32::MAX))?;
        let mut simulation = self.outputs.run(&program, &device, &self.options, extent)?;
        if self.json {
            self.print_json(&printed, &mut simulation)?;
        } else {
            self.print_text(&printed, &mut simulation)?;
        }
        if let Some(place) = extent.until
            && !extent.is_met(&mut simulation)?
        {
            console::warning(format_args!("`{place}` is still false after {} steps", simulation.steps_u64()?));
        }
        report_checks(&mut simulation)
    }

    fn printed(&self, program: &Program) -> Result<Vec<Printed>> {
        if self.print.is_empty() {
            return Printed::defaults(program);
        }
        self.print.iter().map(|name| Printed::named(program, name)).collect()
    }

    fn print_json(&self, printed: &[Printed], simulation: &mut Simulation) -> Outcome {
        if self.digest && printed.iter().any(|place| place.name() == "digest") {
            return Err(Failure::new(Status::Usage, "the place `digest` and `--digest` need the same key in the JSON"));
        }
        let mut names = HashSet::new();
        let distinct = printed.iter().filter(|place| names.insert(place.name()));
        let values: Vec<_> =
            distinct.map(|place| Ok((place.name(), place.read(simulation)?))).collect::<Result<_>>()?;
        let digest = self.digest.then(|| simulation.digest()).transpose()?;
        console::print_with(|out| {
            let mut separator = "";
            write!(out, "{{")?;
            for (name, value) in &values {
                write!(out, "{}{}:", std::mem::replace(&mut separator, ","), serde_json::Value::from(*name))?;
                value.write_json(simulation, out)?;
            }
            digest.map_or(Ok(()), |digest| write!(out, "{separator}\"digest\":\"{digest}\""))?;
            writeln!(out, "}}")
        })?;
        self.advise_on_lost_numbers(values.iter().map(|(name, value)| (*name, value)), simulation);
        Ok(())
    }

    fn print_text(&self, printed: &[Printed], simulation: &mut Simulation) -> Outcome {
        let values: Vec<_> = printed.iter().map(|place| place.read(simulation)).collect::<Result<_>>()?;
        let digest = self.digest.then(|| simulation.digest()).transpose()?;
        let labels = || printed.iter().map(|place| place.label.as_str()).chain(digest.map(|_| "digest"));
        let Some(width) = labels().map(|label| label.chars().count().min(60)).max() else {
            console::note("nothing to print: name a place with `--print`, or mark a global `output`");
            return Ok(());
        };
        console::print_with(|out| {
            for (label, value) in labels().zip(&values) {
                write!(out, "{label:<width$}  ")?;
                value.write_text(simulation, out)?;
                writeln!(out)?;
            }
            digest.map_or(Ok(()), |digest| writeln!(out, "{:<width$}  {digest}", "digest"))
        })?;
        self.advise_on_lost_numbers(printed.iter().map(Printed::name).zip(&values), simulation);
        Ok(())
    }

    /// Says what to try if `nan` or an infinity has been printed.
    fn advise_on_lost_numbers<'v>(
        &self,
        values: impl Iterator<Item = (&'v str, &'v Contents)>,
        simulation: &Simulation,
    ) {
        let lost = values.filter_map(|(name, value)| Some((name, value.not_finite(simulation)?)));
        let Some((name, precision)) = lost.min_by_key(|lost| lost.1).filter(|_| !self.options.code.trap_nan) else {
            return;
        };
        let wider = match precision {
            Precision::Float => "; if a number outgrew a float's 3.4e38 in SI, `--precision double` has room for it",
            Precision::Double => "",
        };
        console::note(format_args!(
            "`{name}` holds nan or an infinity: `--trap-nan` stops where the first is stored{wider}"
        ));
    }
}

/// Fails if any check has, naming each with the step at which it first did.
pub fn report_checks(simulation: &mut Simulation) -> Outcome {
    let failed = |check: Check| Some(format!("the check `{}` failed at step {}", check.name, check.failed_at_u64?));
    let failures: Vec<_> = simulation.checks()?.into_iter().filter_map(failed).collect();
    if failures.is_empty() { Ok(()) } else { Err(Failure::new(Status::Failed, failures.join("; "))) }
}

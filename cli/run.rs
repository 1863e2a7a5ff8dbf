//! `lusine run`.

use std::path::PathBuf;

use lusine_runtime::internal::{self, Printed};
use lusine_runtime::{Check, Program, Result, Simulation};

use crate::console;
use crate::derivatives::{self, DerivativeOptions, Derivatives};
use crate::failure::{Failure, Outcome, Status};
use crate::files::Extent;
use crate::options::RunOptions;
use crate::printing::Printing;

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
    derivatives: DerivativeOptions,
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
            (None, None) if self.outputs.saved().any(|place| internal::split_derivative(place).is_some()) => {
                Err(Failure::new(Status::Usage, "a derivative is of a run that ends; give `--steps` or `--until`"))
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
        let names = printed.iter().map(Printed::name).chain(self.outputs.saved());
        let mut derivatives = Derivatives::among(names, &program, &self.derivatives)?;
        let steps = extent.most_steps().saturating_mul(if derivatives.is_empty() { 1 } else { derivatives::RUNS });
        let device = self.options.device.open_for(&program, steps.try_into().unwrap_or(u32::MAX))?;
        let mut simulation = self.outputs.run(&program, &device, &self.options, extent, &mut derivatives)?;
        let (json, digest, code) = (self.json, self.digest, &self.options.code);
        Printing { json, digest, code, derivatives: &derivatives }.print(&printed, &mut simulation)?;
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
}

/// Fails if any check has, naming each with the step at which it first did.
pub fn report_checks(simulation: &mut Simulation) -> Outcome {
    let failed = |check: Check| Some(format!("the check `{}` failed at step {}", check.name, check.failed_at_u64?));
    let failures: Vec<_> = simulation.checks()?.into_iter().filter_map(failed).collect();
    if failures.is_empty() { Ok(()) } else { Err(Failure::new(Status::Failed, failures.join("; "))) }
}

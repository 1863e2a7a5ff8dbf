//! `lusine run`.

use std::path::PathBuf;

use lusine_runtime::internal::{self, Printed};
use lusine_runtime::{Check, Program, Result, Simulation};

use crate::console;
use crate::failure::{Failure, Outcome, Status};
use crate::options::RunOptions;

/// Runs a program: live, serving its panels, or for a number of steps
#[derive(clap::Args)]
pub struct Run {
    /// The program
    file: PathBuf,
    /// Runs `start` and N steps with no page, prints, and exits
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
    /// Prints a place after the last step [default: the `output` state and every `lusine.value` widget]
    #[arg(long, value_name = "PLACE", requires = "steps")]
    print: Vec<String>,
    /// Prints one JSON object
    #[arg(long, requires = "steps")]
    json: bool,
    /// Also prints a hash of all state, the same on every back end
    #[arg(long, requires = "steps")]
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
        match self.steps {
            Some(steps) => self.run_steps(steps),
            None => self.page.serve(&self.file, &self.options, &self.outputs),
        }
    }

    fn run_steps(&self, steps: u32) -> Outcome {
        let program = self.options.compile.compile(&self.file)?;
        internal::require_main(&program)?;
        let printed = self.printed(&program)?;
        let device = self.options.device.open_for(&program, steps)?;
        let mut simulation = self.outputs.run(&program, &device, &self.options, steps)?;
        if self.json {
            self.print_json(&printed, &mut simulation)?;
        } else {
            self.print_text(&printed, &mut simulation)?;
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
        let mut object = serde_json::Map::new();
        for place in printed {
            object.insert(place.name().to_owned(), place.json(simulation)?);
        }
        if self.digest && object.insert("digest".to_owned(), simulation.digest()?.to_string().into()).is_some() {
            return Err(Failure::new(Status::Usage, "the place `digest` and `--digest` need the same key in the JSON"));
        }
        console::print_json(&object)
    }

    fn print_text(&self, printed: &[Printed], simulation: &mut Simulation) -> Outcome {
        let mut lines = Vec::new();
        for place in printed {
            lines.push((place.label.as_str(), place.text(simulation)?));
        }
        if self.digest {
            lines.push(("digest", simulation.digest()?.to_string()));
        }
        if lines.is_empty() {
            console::note("nothing to print: name a place with `--print`, or mark a global `output`");
        }
        let width = lines.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0).min(60);
        lines.iter().try_for_each(|(label, value)| console::print(format_args!("{label:<width$}  {value}")))
    }
}

/// Fails if any check has, naming each with the step at which it first did.
pub fn report_checks(simulation: &mut Simulation) -> Outcome {
    let failed = |check: Check| Some(format!("the check `{}` failed at step {}", check.name, check.failed_at?));
    let failures: Vec<_> = simulation.checks()?.into_iter().filter_map(failed).collect();
    if failures.is_empty() { Ok(()) } else { Err(Failure::new(Status::Failed, failures.join("; "))) }
}

//! `lusine test`.

mod inputs;
mod operands;

use std::path::{Path, PathBuf};
use std::slice;

use lusine_runtime::{Device, ErrorKind, Program, internal};

use crate::console::{self, BAD, GOOD};
use crate::failure::{Failure, Outcome, Status};
use crate::options::RunOptions;
use crate::trial::{STEPS, Trial, require_fresh_state};
use crate::{paths, run};
use inputs::Inputs;

/// Runs every `test` block, and some steps of every program that has `checks`
#[derive(clap::Args)]
pub struct Test {
    /// Files, or folders to search for `.lus` files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The number of steps for which each program's checks are watched
    #[arg(long, value_name = "N", default_value_t = STEPS)]
    steps: u32,
    /// Runs only the tests whose names hold TEXT, in any case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

/// A run of the command, and what it has found so far.
struct Session<'a> {
    command: &'a Test,
    device: Device,
    passed: usize,
    filtered_out: usize,
    failures: Vec<Status>,
}

impl Test {
    pub fn run(self) -> Outcome {
        require_fresh_state(&self.options)?;
        let found: Vec<_> = self.paths.iter().map(|path| paths::programs(slice::from_ref(path))).collect();
        let inputs = Inputs::share(&self.options, found.iter().flatten().flatten().map(PathBuf::as_path).collect())?;
        let device = self.options.device.open()?;
        let mut session = Session { command: &self, device, passed: 0, filtered_out: 0, failures: Vec::new() };
        for (path, files) in self.paths.iter().zip(&found) {
            match files {
                Ok(files) => session.test_path(path, files, &inputs)?,
                Err(failure) => session.failures.push(failure.report()),
            }
        }
        session.finish()
    }
}

impl Session<'_> {
    fn test_path(&mut self, path: &Path, files: &[PathBuf], inputs: &Inputs) -> Outcome {
        let seen = self.seen();
        for file in files {
            let options = inputs.options(file);
            match options.inputs.compile(&options.compile, file, false) {
                Ok(program) => self.test_program(file, &program, options)?,
                Err(error) if error.kind() == ErrorKind::Refused => {
                    console::print(format_args!("{BAD}FAIL{BAD:#}  {}: does not compile", file.display()))?;
                    self.failures.push(Failure::from(error).report());
                }
                Err(error) => return Err(Failure::new(Status::Usage, format!("{}: {error}", file.display()))),
            }
        }
        if self.seen() == seen {
            console::error(format_args!(
                "{} has no `test` block and no `checks`, so nothing was tested",
                path.display()
            ));
            self.failures.push(Status::Refused);
        }
        Ok(())
    }

    fn test_program(&mut self, file: &Path, program: &Program, options: &RunOptions) -> Outcome {
        let (checked, Test { steps, filter, .. }) = (internal::checked(program), self.command);
        let watched = (checked.main.is_some() && !checked.checks.is_empty()).then_some(Trial::Steps(*steps));
        for trial in Trial::tests(checked).chain(watched) {
            let name = trial.name(checked);
            if filter.as_ref().is_some_and(|filter| !name.to_lowercase().contains(&filter.to_lowercase())) {
                self.filtered_out += 1;
                continue;
            }
            let problem = self.attempt(trial, program, options)?;
            let (style, verdict) = if problem.is_none() { (GOOD, "ok  ") } else { (BAD, "FAIL") };
            console::print(format_args!("{style}{verdict}{style:#}  {}: {name}", file.display()))?;
            match problem {
                Some(problem) => self.failures.push(report(&problem, trial, program, options)),
                None => self.passed += 1,
            }
        }
        Ok(())
    }

    /// Why a trial failed, if it did. Wrong usage would fail every trial, so it ends the command.
    fn attempt(&self, trial: Trial, program: &Program, options: &RunOptions) -> Outcome<Option<Failure>> {
        let ran = trial.simulation(program, &self.device, options).map_err(Failure::from).and_then(|mut simulation| {
            trial.run(&mut simulation)?;
            run::report_checks(&mut simulation)
        });
        match ran {
            Err(failure) if failure.status() == Status::Usage => Err(failure),
            ran => Ok(ran.err()),
        }
    }

    fn seen(&self) -> usize {
        self.passed + self.filtered_out + self.failures.len()
    }

    fn finish(self) -> Outcome {
        let filtered = match &self.command.filter {
            Some(filter) if self.filtered_out == self.seen() => {
                return Err(Failure::new(Status::Refused, format!("no test's name holds `{filter}`")));
            }
            Some(_) => format!(", {} filtered out", self.filtered_out),
            None => String::new(),
        };
        console::print(format_args!("\n{} passed, {} failed{filtered}", self.passed, self.failures.len()))?;
        let mut by_rank = [Status::Refused, Status::Device, Status::Fault, Status::Failed].into_iter();
        by_rank.find(|status| self.failures.contains(status)).map_or(Ok(()), |status| Err(Failure::Reported(status)))
    }
}

fn report(problem: &Failure, trial: Trial, program: &Program, options: &RunOptions) -> Status {
    let fault = if let Failure::Runtime(error) = problem { error.fault() } else { None };
    match fault.and_then(|fault| operands::explain(fault, trial, program, options)) {
        Some(rendered) => console::diagnostics(&rendered),
        None => _ = problem.report(),
    }
    match (problem.status(), trial) {
        (Status::Fault, Trial::Test(_)) => Status::Failed,
        (status, _) => status,
    }
}

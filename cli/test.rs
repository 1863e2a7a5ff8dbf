//! `lusine test`.

use std::path::{Path, PathBuf};
use std::slice;

use lusine_compiler::fault::{Cause, Fault};
use lusine_compiler::interpret::{self, Operand, Stop};
use lusine_compiler::program::ExpressionKind;
use lusine_runtime::{Device, Error, ErrorKind, Program, internal};
use lusine_syntax::Diagnostic;

use crate::console::{self, BAD, GOOD};
use crate::failure::{Failure, Outcome, Status};
use crate::options::RunOptions;
use crate::trial::{STEPS, Trial};
use crate::{paths, run};

/// The most operations that the reference interpreter spends on finding the operands of a failed `assert`.
const MOST_WORK: u64 = 500_000_000;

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

#[derive(Default)]
struct Tally {
    passed: usize,
    filtered_out: usize,
    failures: Vec<Status>,
}

impl Tally {
    fn seen(&self) -> usize {
        self.passed + self.filtered_out + self.failures.len()
    }
}

impl Test {
    pub fn run(self) -> Outcome {
        let (device, mut tally) = (self.options.device.open()?, Tally::default());
        for path in &self.paths {
            if let Err(failure) = self.test_path(path, &device, &mut tally) {
                match failure.report() {
                    Status::Refused => tally.failures.push(Status::Refused),
                    status => return Err(Failure::Reported(status)),
                }
            }
        }
        if let Some(filter) = self.filter.as_ref().filter(|_| tally.filtered_out == tally.seen()) {
            return Err(Failure::new(Status::Refused, format!("no test's name holds `{filter}`")));
        }
        let filtered =
            if self.filter.is_some() { format!(", {} filtered out", tally.filtered_out) } else { String::new() };
        console::print(format_args!("\n{} passed, {} failed{filtered}", tally.passed, tally.failures.len()))?;
        let mut by_rank = [Status::Refused, Status::Device, Status::Fault, Status::Failed].into_iter();
        by_rank.find(|status| tally.failures.contains(status)).map_or(Ok(()), |status| Err(Failure::Reported(status)))
    }

    fn test_path(&self, path: &PathBuf, device: &Device, tally: &mut Tally) -> Outcome {
        let seen = tally.seen();
        for file in paths::programs(slice::from_ref(path))? {
            match self.options.compile.compile(&file) {
                Ok(program) => self.test_program(&file, &program, device, tally)?,
                Err(error) if error.kind() == ErrorKind::Refused => {
                    console::print(format_args!("{BAD}FAIL{BAD:#}  {}: does not compile", file.display()))?;
                    tally.failures.push(Failure::from(error).report());
                }
                Err(error) => return Err(Failure::new(Status::Usage, format!("{}: {error}", file.display()))),
            }
        }
        if tally.seen() == seen {
            let sentence = format!("{} has no `test` block and no `checks`, so nothing was tested", path.display());
            return Err(Failure::new(Status::Refused, sentence));
        }
        Ok(())
    }

    fn test_program(&self, file: &Path, program: &Program, device: &Device, tally: &mut Tally) -> Outcome {
        let checked = internal::checked(program);
        let watched = (checked.main.is_some() && !checked.checks.is_empty()).then_some(Trial::Steps(self.steps));
        for trial in Trial::tests(checked).chain(watched) {
            let name = trial.name(checked);
            if self.filter.as_ref().is_some_and(|filter| !name.to_lowercase().contains(&filter.to_lowercase())) {
                tally.filtered_out += 1;
                continue;
            }
            let problem = self.attempt(trial, program, device)?;
            let (style, verdict) = if problem.is_none() { (GOOD, "ok  ") } else { (BAD, "FAIL") };
            console::print(format_args!("{style}{verdict}{style:#}  {}: {name}", file.display()))?;
            match problem {
                Some(problem) => tally.failures.push(self.report(problem, trial, program)),
                None => tally.passed += 1,
            }
        }
        Ok(())
    }

    /// Why a trial failed, if it did. Wrong usage would fail every trial, so it ends the command.
    fn attempt(&self, trial: Trial, program: &Program, device: &Device) -> Outcome<Option<Failure>> {
        let ran = trial.simulation(program, device, &self.options).map_err(Failure::from).and_then(|mut simulation| {
            trial.run(&mut simulation)?;
            run::report_checks(&mut simulation)
        });
        match ran {
            Err(failure) if failure.status() == Status::Usage => Err(failure),
            ran => Ok(ran.err()),
        }
    }

    fn report(&self, problem: Failure, trial: Trial, program: &Program) -> Status {
        let explained = if let Failure::Runtime(error) = &problem { self.explain(error, trial, program) } else { None };
        match explained {
            Some(rendered) => console::diagnostics(&rendered),
            None => drop(problem.report()),
        }
        match (problem.status(), trial) {
            (Status::Fault, Trial::Test(_)) => Status::Failed,
            (status, _) => status,
        }
    }

    /// A failed `assert` with its operands, found by running the trial again on the reference interpreter.
    fn explain(&self, error: &Error, trial: Trial, program: &Program) -> Option<String> {
        let (step, checked) = (error.fault()?.step, internal::checked(program));
        let mut simulation = trial.simulation(program, &Device::reference(), &self.options).ok()?;
        let options = interpret::Options { most_work: MOST_WORK, ..self.options.code.interpreted() };
        let (interpreter, stop) = trial.interpret(checked, options, &internal::capture(&mut simulation).ok()?);
        let is_same_assert = |fault: &Fault| fault.step == step && matches!(fault.site.cause, Cause::Assert(_));
        let fault = if let Stop::Fault(fault) = stop? { Some(fault).filter(is_same_assert)? } else { return None };
        let label = |diagnostic: Diagnostic, operand: &Operand| {
            let expression = &checked.expressions[operand.expression];
            let value = internal::show_words(&simulation, expression.ty, &operand.words);
            let source = checked.sources.text(expression.span);
            let is_evident = matches!(expression.kind, ExpressionKind::Constant(_)) && source == value;
            if is_evident { diagnostic } else { diagnostic.label(expression.span, format!("this is {value}")) }
        };
        let diagnostic = interpreter.evidence().iter().fold(internal::fault_diagnostic(&fault, checked), label);
        Some(lusine_syntax::render(&[diagnostic], &checked.sources, console::colour()))
    }
}

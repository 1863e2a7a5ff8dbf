//! Trials: the runs in which a program's own checks and tests can fail.

use std::sync::Arc;

use lusine_compiler::interpret::{self, Interpreter, State, Stop};
use lusine_compiler::program;
use lusine_runtime::{Device, Program, Result, Simulation, internal};

use crate::failure::{Failure, Outcome, Status};
use crate::options::RunOptions;

/// The number of steps for which a program's checks are watched, unless the command line gives another.
pub const STEPS: u32 = 200;

/// One run from a fresh state, after `start`.
#[derive(Clone, Copy, PartialEq)]
pub enum Trial {
    /// The `test` block at this position.
    Test(usize),
    Steps(u32),
}

impl Trial {
    pub fn tests(program: &program::Program) -> impl Iterator<Item = Self> {
        (0..program.tests.len()).map(Self::Test)
    }

    pub fn name(self, program: &program::Program) -> String {
        match self {
            Self::Test(test) => program.tests[test].name.clone(),
            Self::Steps(steps) => format!("the checks hold for {}", counted(steps as usize, "step")),
        }
    }

    /// A simulation that is ready for this trial, and has run nothing.
    pub fn simulation(self, program: &Program, device: &Device, options: &RunOptions) -> Result<Simulation> {
        match self {
            Self::Test(test) => options.simulation(program, device, &internal::for_test(options.code.options(), test)),
            Self::Steps(_) => options.simulation(program, device, &options.code.options()),
        }
    }

    pub fn run(self, simulation: &mut Simulation) -> Result<()> {
        match self {
            Self::Test(_) => internal::run_test(simulation),
            Self::Steps(steps) => simulation.step(steps),
        }
    }

    /// Runs on the interpreter itself, which can limit its work and say why an `assert` failed. Steps end early once a
    /// check has failed.
    pub fn interpret(
        self,
        program: &Arc<program::Program>,
        options: interpret::Options,
        initial: &State,
    ) -> (Interpreter, Option<Stop>) {
        let mut interpreter = Interpreter::new(program.clone(), options, initial.clone());
        let ended = interpreter.start().and_then(|()| match self {
            Self::Test(test) => interpreter.run(program.tests[test].function),
            Self::Steps(steps) => {
                while interpreter.state().steps < steps.into() && first_failed_check(interpreter.state()).is_none() {
                    interpreter.step()?;
                }
                Ok(())
            }
        });
        (interpreter, ended.err())
    }
}

/// Refuses `--resume`, since every trial runs `start`.
pub fn require_fresh_state(options: &RunOptions) -> Outcome {
    let sentence = "tests and proofs run from `start`, so they take no `--resume`; `--load` and `--set` write state";
    options.inputs.resume.as_ref().map_or(Ok(()), |_| Err(Failure::new(Status::Usage, sentence)))
}

/// The position of a check that has failed, and its step.
pub fn first_failed_check(state: &State) -> Option<(usize, u64)> {
    state.failed_checks.iter().enumerate().find_map(|(check, step)| Some((check, (*step)?)))
}

/// A number with its noun: `1 step`, `2 steps`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

//! Whether a program's checks and tests notice a planted fault. All of this runs on the reference interpreter.

use std::sync::Arc;

use lusine_compiler::interpret::{self, Interpreter, State, Stop, describe};
use lusine_compiler::program::Program;
use rayon::prelude::*;

use super::plant::Planted;
use crate::failure::Status;
use crate::trial::{Trial, first_failed_check};

/// A run with a fault is given up after this many times the work of the run without it, and some more.
const PATIENCE: u64 = 20;
const SPARE_WORK: u64 = 1_000_000;

pub struct Judged {
    pub fault: Planted,
    pub verdict: Verdict,
}

pub enum Verdict {
    /// With what caught it.
    Caught(String),
    Survived {
        changes_state: bool,
    },
}

impl Verdict {
    pub fn word(&self) -> &'static str {
        if let Self::Caught(_) = self { "caught" } else { "survived" }
    }

    pub fn reason(&self) -> &str {
        match self {
            Self::Caught(reason) => reason,
            Self::Survived { changes_state: true } => "the state ends differently, and no check or test notices",
            Self::Survived { changes_state: false } => "no check or test notices, and the state ends the same",
        }
    }
}

/// A program's trials, and how they go without a planted fault.
pub struct MutationTester<'a> {
    program: &'a Arc<Program>,
    options: interpret::Options,
    initial: State,
    /// Each trial with its work and its last state, the cheapest first.
    trials: Vec<(Trial, u64, State)>,
}

impl<'a> MutationTester<'a> {
    /// The error says how the program fails as it is written.
    pub fn new(
        program: &'a Arc<Program>,
        trials: &[Trial],
        options: interpret::Options,
        initial: State,
    ) -> Result<Self, (Status, String)> {
        let clean_run = |&trial: &Trial| {
            let (interpreter, stop) = trial.interpret(program, options.clone(), &initial);
            let clean = || (trial, interpreter.work(), interpreter.state().clone());
            failure(program, trial, &interpreter, stop).map_or_else(|| Ok(clean()), Err)
        };
        let mut trials: Vec<_> = trials.iter().map(clean_run).collect::<Result<_, _>>()?;
        trials.sort_by_key(|(_, work, _)| *work);
        Ok(Self { program, options, initial, trials })
    }

    pub fn judge_all(&self, faults: Vec<Planted>) -> Vec<Judged> {
        faults.into_par_iter().with_max_len(1).map(|fault| Judged { verdict: self.judge(&fault), fault }).collect()
    }

    fn judge(&self, fault: &Planted) -> Verdict {
        let (faulty, mut changes_state) = (Arc::new(fault.apply(self.program)), false);
        for (trial, work, last) in &self.trials {
            let options = interpret::Options { most_work: work * PATIENCE + SPARE_WORK, ..self.options.clone() };
            let (interpreter, stop) = trial.interpret(&faulty, options, &self.initial);
            if let Some((_, reason)) = failure(&faulty, *trial, &interpreter, stop) {
                return Verdict::Caught(reason);
            }
            changes_state |= !interpreter.state().holds_the_same(last);
        }
        Verdict::Survived { changes_state }
    }
}

/// How a trial failed, if it did.
fn failure(program: &Program, trial: Trial, interpreter: &Interpreter, stop: Option<Stop>) -> Option<(Status, String)> {
    let (status, reason) = match stop {
        Some(Stop::Fault(fault)) => {
            let (cause, location) = (describe(&fault.site.cause, program), program.sources.location(fault.site.span));
            (Status::Fault, format!("{cause} ({location}, step {})", fault.step))
        }
        Some(Stop::Exhausted(_)) => (Status::Fault, format!("it was stopped after {PATIENCE} times the usual work")),
        None => {
            let (check, step) = first_failed_check(interpreter.state())?;
            (Status::Failed, format!("the check `{}` fails at step {step}", program.checks[check].name))
        }
    };
    Some(match trial {
        Trial::Test(_) => (Status::Failed, format!("the test \"{}\" fails: {reason}", trial.name(program))),
        Trial::Steps(_) => (status, reason),
    })
}

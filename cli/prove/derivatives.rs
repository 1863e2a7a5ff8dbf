//! Holds each `derivative` that a program takes to central differences, in double precision.

use std::collections::BTreeMap;

use lusine_compiler::interpret::{self, Comparison};
use lusine_runtime::{Device, Program, internal};
use lusine_syntax::Span;

use crate::failure::Outcome;
use crate::options::RunOptions;
use crate::trial::{Trial, counted};

/// The most operations of one trial, which then ends with what it has compared.
const MOST_WORK: u64 = 200_000_000;

/// What was found of one expression that takes a derivative.
pub struct Finding {
    pub span: Span,
    comparison: Comparison,
}

/// In the order of the source. A program that cannot be run in doubles has none.
pub fn compare(program: &Program, trials: &[Trial], options: &RunOptions) -> Outcome<Vec<Finding>> {
    let Some(compared) = internal::comparing_derivatives(program) else { return Ok(Vec::new()) };
    let initial = internal::capture(&mut trials[0].simulation(&compared, &Device::reference(), options)?)?;
    let mut found = BTreeMap::<Span, Comparison>::new();
    for trial in trials {
        let limited = interpret::Options { most_work: MOST_WORK, ..interpret::Options::default() };
        for (&span, own) in trial.interpret(internal::checked(&compared), limited, &initial).0.comparisons() {
            let all = found.entry(span).or_default();
            (all.compared, all.mismatch) = (all.compared + own.compared, all.mismatch.or(own.mismatch));
        }
    }
    Ok(found.into_iter().map(|(span, comparison)| Finding { span, comparison }).collect())
}

impl Finding {
    pub fn is_wrong(&self) -> bool {
        self.comparison.mismatch.is_some()
    }

    pub fn matches(&self) -> bool {
        self.comparison.compared > 0 && !self.is_wrong()
    }

    pub fn verdict(&self) -> &'static str {
        match self.comparison {
            Comparison { mismatch: Some(_), .. } => "WRONG",
            Comparison { compared: 0, .. } => "untried",
            _ => "matches",
        }
    }

    pub fn describe(&self) -> String {
        match self.comparison {
            Comparison { mismatch: Some([exact, estimate]), .. } => {
                format!("the derivative is {exact:.6e} in SI, where central differences give {estimate:.6e}")
            }
            Comparison { compared: 0, .. } => "differences say nothing, since it was 0, at a kink or too costly".into(),
            Comparison { compared, .. } => {
                format!("central differences agree at {}", counted(compared as usize, "point"))
            }
        }
    }
}

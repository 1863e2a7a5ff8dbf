//! Shows the operands of a failed `assert`, found by running its trial again on the reference interpreter.

use lusine_compiler::fault::Cause;
use lusine_compiler::interpret::{self, Operand, Stop};
use lusine_compiler::program::walk;
use lusine_runtime::{Device, Fault, Program, Simulation, internal};
use lusine_syntax::{Diagnostic, Span};

use crate::console;
use crate::options::RunOptions;
use crate::trial::Trial;

/// The most operations that the second run may take.
const MOST_WORK: u64 = 500_000_000;
/// An operand that is longer than this is only underlined, not quoted.
const LONGEST_QUOTE: usize = 32;

/// The rendered diagnostic, if `fault` is a failed `assert` that the reference meets too, and soon enough.
pub fn explain(fault: &Fault, trial: Trial, program: &Program, options: &RunOptions) -> Option<String> {
    let checked = internal::checked(program);
    let mut simulation = trial.simulation(program, &Device::reference(), options).ok()?;
    let limited = interpret::Options { most_work: MOST_WORK, ..options.code.interpreted() };
    let (interpreter, stop) = trial.interpret(checked, limited, &internal::capture(&mut simulation).ok()?);
    let Stop::Fault(mut again) = stop? else { return None };
    if again.step != fault.step_u64 || !matches!(again.site.cause, Cause::Assert(_)) {
        return None;
    }
    // Underlining the whole statement would hide the operands. In the library, the site is the program's call.
    if checked.sources.text(again.site.span).starts_with("assert") {
        again.site.span = Span { end: again.site.span.start + "assert".len() as u32, ..again.site.span };
    }
    let diagnostic = internal::fault_diagnostic(&again, checked).label(again.site.span, "this fails");
    let diagnostic = interpreter.evidence().iter().fold(diagnostic, |all, it| label(all, it, program, &simulation));
    Some(lusine_syntax::render(&[diagnostic], &checked.sources, console::colour()))
}

fn label(diagnostic: Diagnostic, operand: &Operand, program: &Program, simulation: &Simulation) -> Diagnostic {
    let checked = internal::checked(program);
    let value = internal::show_words(simulation, checked.expressions[operand.expression].ty, &operand.words);
    let span = walk::extent(checked, operand.expression);
    match checked.sources.text(span) {
        source if source == value => diagnostic,
        source if source.len() > LONGEST_QUOTE || source.contains('\n') => {
            diagnostic.label(span, format!("this is {value}"))
        }
        source => diagnostic.label(span, format!("`{source}` is {value}")),
    }
}

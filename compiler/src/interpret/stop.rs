//! Why code stops early, and how that is put in words.

use lusine_syntax::Span;

use super::{Machine, Outcome};
use crate::fault::{Cause, Fault, Site};
use crate::program::Program;

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Fault(Fault),
    /// The work that was allowed ran out in this loop or call.
    Exhausted(Span),
}

impl Stop {
    /// What went wrong while a constant was evaluated.
    pub fn message(&self, program: &Program) -> String {
        match self {
            Stop::Fault(fault) => describe(&fault.site.cause, program),
            Stop::Exhausted(_) => {
                format!("the constants take more than {} million operations", super::CONSTANT_WORK / 1_000_000)
            }
        }
    }
}

/// A fault's cause, as a message.
pub fn describe(cause: &Cause, program: &Program) -> String {
    match cause {
        Cause::ReadThroughNone => "a field was read through `none`".into(),
        Cause::WriteThroughNone => "a field was written through `none`".into(),
        Cause::PositionOfNone => "`none` has no coordinates or position".into(),
        Cause::DivisionByZero => "an integer was divided by zero".into(),
        Cause::IndexOutOfRange => "an index is out of range".into(),
        Cause::FullTable(table) => {
            let table = &program.tables[*table];
            format!("`{}` is full: its capacity is {}", table.name, table.capacity)
        }
        Cause::RepeatedKey(table) => format!("`{}` already has a row with this key", program.tables[*table].name),
        Cause::BadRadius => "the radius of `within` is not positive and finite".into(),
        Cause::BadPeriod => "a period of `within` must be 0, or finite and at least twice the radius".into(),
        Cause::Assert(None) => "assertion failed".into(),
        Cause::Assert(Some(message)) => format!("assertion failed: {message}"),
        Cause::EndlessLoop => "a loop went round more than 1,048,576 times".into(),
        Cause::StepOverflow => "`lusine.step` was read, and is past 2,147,483,647, the greatest integer".into(),
        Cause::BrokenOff => "the step was broken off, since it showed no sign of ending".into(),
        Cause::NotFinite => "`nan` or an infinity was stored".into(),
    }
}

impl Machine<'_> {
    #[cold]
    pub(super) fn fault(&self, cause: Cause, span: Span) -> Box<Stop> {
        Box::new(Stop::Fault(Fault { site: Site { cause, span }, step: self.state.steps, row: None }))
    }

    /// Gives up if the work that was allowed is spent.
    #[inline]
    pub(super) fn check_work(&self, span: Span) -> Outcome<()> {
        if self.memory.work > self.options.most_work { Err(Box::new(Stop::Exhausted(span))) } else { Ok(()) }
    }

    /// Lets the host hold a loop, or break it off.
    pub(super) fn heed_host(&self, span: Span) -> Outcome<()> {
        let is_broken_off = self.options.host.as_ref().is_some_and(|host| host.breaks_off(self.state.steps));
        if is_broken_off { Err(self.fault(Cause::BrokenOff, span)) } else { Ok(()) }
    }

    /// Moves a stop that is leaving the library to the call at `span`.
    #[cold]
    pub(super) fn blame_call(&self, mut stop: Box<Stop>, span: Span) -> Box<Stop> {
        let (Stop::Fault(Fault { site: Site { span: blamed, .. }, .. }) | Stop::Exhausted(blamed)) = &mut *stop;
        if self.program.sources.files.get(blamed.file.0 as usize).is_some_and(|file| file.library) {
            *blamed = span;
        }
        stop
    }
}

/// Names the row of a fold or row loop that a stop is leaving. The outermost one has the last word.
#[cold]
pub(super) fn blame_row(mut stop: Box<Stop>, row: u32) -> Box<Stop> {
    if let Stop::Fault(fault) = &mut *stop {
        fault.row = Some(row);
    }
    stop
}

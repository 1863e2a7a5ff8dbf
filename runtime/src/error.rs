//! What can go wrong.

use std::fmt;

use lusine_compiler::interpret::describe;
use lusine_compiler::{CompileError, fault, program};
use lusine_syntax::{Diagnostic, Sources};

use crate::engine::DeviceError;

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure. It prints as a message for people, with the source lines at fault if there are any.
#[derive(Clone)]
pub struct Error(Box<Failure>);

#[derive(Clone)]
struct Failure {
    kind: ErrorKind,
    report: Report,
    fault: Option<Fault>,
}

#[derive(Clone)]
enum Report {
    Sentence(String),
    Diagnostics(Vec<Diagnostic>, Sources),
}

/// Whose failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program or its data was refused, or could not be read.
    Refused,
    /// The caller named something that is not there, or gave a value that does not fit. Nothing was changed.
    Usage,
    /// The running program met a fault, and cannot go on.
    Fault,
    /// The device failed, is missing, or cannot hold the program.
    Device,
}

/// What stopped a running program, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The cause, such as "an integer was divided by zero".
    pub message: String,
    /// The file, as it was named to the compiler.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The number of steps completed before it, or `u32::MAX` if that is more.
    pub step: u32,
    /// The same, for runs of any length.
    pub step_u64: u64,
    /// The statement's row, or else the outermost fold's.
    pub row: Option<u32>,
}

impl Error {
    /// Whose failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The details, if the kind is [`ErrorKind::Fault`].
    pub fn fault(&self) -> Option<&Fault> {
        self.0.fault.as_ref()
    }

    pub(crate) fn new(kind: ErrorKind, sentence: impl Into<String>) -> Self {
        Self(Box::new(Failure { kind, report: Report::Sentence(sentence.into()), fault: None }))
    }

    pub(crate) fn refused(sentence: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, sentence)
    }

    pub(crate) fn usage(sentence: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, sentence)
    }

    pub(crate) fn from_diagnostics(diagnostics: Vec<Diagnostic>, sources: Sources) -> Self {
        let report = Report::Diagnostics(diagnostics, sources);
        Self(Box::new(Failure { kind: ErrorKind::Refused, report, fault: None }))
    }

    pub(crate) fn from_fault(fault: &fault::Fault, program: &program::Program) -> Self {
        let report = Report::Diagnostics(vec![fault_diagnostic(fault, program)], program.sources.clone());
        let location = program.sources.location(fault.site.span);
        let fault = Fault {
            message: describe(&fault.site.cause, program),
            file: location.file.to_owned(),
            line: location.line,
            column: location.column,
            step: saturated(fault.step),
            step_u64: fault.step,
            row: fault.row,
        };
        Self(Box::new(Failure { kind: ErrorKind::Fault, report, fault: Some(fault) }))
    }

    /// The diagnostics as a terminal shows them, unless this error is only a sentence.
    pub(crate) fn render(&self, colour: bool) -> Option<String> {
        match &self.0.report {
            Report::Sentence(_) => None,
            Report::Diagnostics(diagnostics, sources) => Some(lusine_syntax::render(diagnostics, sources, colour)),
        }
    }
}

/// A fault in words, with its step and row.
pub fn fault_diagnostic(fault: &fault::Fault, program: &program::Program) -> Diagnostic {
    let row = fault.row.map(|row| format!(", row {row}")).unwrap_or_default();
    let message = format!("{} (step {}{row})", describe(&fault.site.cause, program), fault.step);
    Diagnostic::error(fault.site.span, message)
}

impl From<CompileError> for Error {
    fn from(error: CompileError) -> Self {
        match error {
            CompileError::Refused { sources, diagnostics } => Self::from_diagnostics(diagnostics, sources),
            CompileError::Usage(sentence) => Self::usage(sentence),
        }
    }
}

impl From<DeviceError> for Error {
    fn from(error: DeviceError) -> Self {
        Self::new(ErrorKind::Device, error.0)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.0.report {
            Report::Sentence(sentence) => out.write_str(sentence),
            Report::Diagnostics(..) => out.write_str(self.render(false).unwrap_or_default().trim_end()),
        }
    }
}

/// The same as `Display`, so that `unwrap` and a `main` that returns an error show the source lines.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}

/// A count of steps as the interfaces of 32 bits give it.
pub(crate) fn saturated(steps: u64) -> u32 {
    steps.try_into().unwrap_or(u32::MAX)
}

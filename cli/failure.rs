//! How a command fails, and with which exit status.

use std::process::ExitCode;

use lusine_runtime::{Error, ErrorKind, internal};

use crate::console;

pub type Outcome<T = ()> = Result<T, Failure>;

/// The exit statuses other than success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The program or its data was refused.
    Refused = 1,
    Usage = 2,
    /// A check or a test failed.
    Failed = 3,
    Fault = 4,
    Device = 5,
    /// Ctrl-C stopped a run that had something to save first.
    Interrupted = 130,
}

#[derive(Debug)]
pub enum Failure {
    Runtime(Error),
    Sentence(Status, String),
    /// All has been said already.
    Reported(Status),
}

impl Failure {
    pub fn new(status: Status, sentence: impl Into<String>) -> Self {
        Self::Sentence(status, sentence.into())
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Sentence(status, _) | Self::Reported(status) => *status,
            Self::Runtime(error) => match error.kind() {
                ErrorKind::Usage => Status::Usage,
                ErrorKind::Fault => Status::Fault,
                ErrorKind::Device => Status::Device,
                _ => Status::Refused,
            },
        }
    }

    /// Says what went wrong, on standard error.
    pub fn report(&self) -> Status {
        match self {
            Self::Runtime(error) => match internal::render_error(error, console::colour()) {
                Some(diagnostics) => console::diagnostics(&diagnostics),
                None => console::error(error),
            },
            Self::Sentence(_, sentence) => console::error(sentence),
            Self::Reported(_) => {}
        }
        self.status()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Runtime(error)
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

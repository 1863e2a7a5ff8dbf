//! The standard streams. Results go to standard output and all else to standard error.
//!
//! Styles are removed where a stream is no terminal or `NO_COLOR` is set. A reader that has gone away is no error.

use std::fmt::Display;
use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};

use crate::failure::{Failure, Outcome, Status};

pub const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const STRONG: Style = Style::new().bold();

/// Prints a line of results, which may hold styles.
pub fn print(line: impl Display) -> Outcome {
    written(writeln!(anstream::stdout().lock(), "{line}"))
}

/// Prints one line of JSON.
pub fn print_json(value: &impl serde::Serialize) -> Outcome {
    print_with(|out| serde_json::to_writer(&mut *out, value).map_err(io::Error::from).and_then(|()| writeln!(out)))
}

/// Prints results without styles, as they are made.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    written(write(&mut out).and_then(|()| out.flush()))
}

fn written(result: io::Result<()>) -> Outcome {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(Status::Refused, format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn error(sentence: impl Display) {
    say(format_args!("{BAD}error:{BAD:#} {sentence}"));
}

pub fn warning(sentence: impl Display) {
    say(format_args!("{DOUBTFUL}warning:{DOUBTFUL:#} {sentence}"));
}

pub fn note(sentence: impl Display) {
    say(format_args!("{STRONG}note:{STRONG:#} {sentence}"));
}

/// Shows rendered diagnostics, if there are any.
pub fn diagnostics(rendered: &str) {
    if !rendered.trim().is_empty() {
        say(rendered.trim_end());
    }
}

/// Whether standard error shows colour.
pub fn colour() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

/// Writes a line to standard error. If that fails there is nowhere left to say so.
pub fn say(line: impl Display) {
    let _ = writeln!(anstream::stderr().lock(), "{line}");
}

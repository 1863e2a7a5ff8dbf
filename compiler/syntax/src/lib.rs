//! The syntax of lusine: text in; a tree and diagnostics out.

mod diagnostic;
mod lines;
mod sources;
mod span;
pub mod tree;

pub use diagnostic::{Diagnostic, Label, Severity};
pub use lines::Lines;
pub use sources::{Location, SourceFile, Sources};
pub use span::{FileId, Span};

/// The most bytes of source in a program.
pub const SOURCE_LIMIT: usize = 16 << 20;

/// The most levels of brackets, blocks and prefix operators inside one another.
pub const NESTING_LIMIT: usize = 256;

/// Parses a file, going on after errors.
pub fn parse(file: FileId, text: &str) -> (tree::File, Vec<Diagnostic>) {
    (tree::File::default(), vec![Diagnostic::error(Span::new(file, 0..text.len()), "the parser is not written yet")])
}

/// Parses a text that is one expression, such as `12 km/h` or `components["water"].density`.
pub fn parse_expression(file: FileId, text: &str) -> Result<tree::Expression, Vec<Diagnostic>> {
    Err(parse(file, text).1)
}

/// Parses a text that is one unit, as it would stand in `float<...>`.
pub fn parse_unit(file: FileId, text: &str) -> Result<tree::Unit, Vec<Diagnostic>> {
    Err(parse(file, text).1)
}

/// Draws diagnostics for a terminal or a log.
pub fn render(diagnostics: &[Diagnostic], sources: &Sources, _colour: bool) -> String {
    diagnostics.iter().map(|each| format!("{}: {}\n", sources.location(each.span), each.message)).collect()
}

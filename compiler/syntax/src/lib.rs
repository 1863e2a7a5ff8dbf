//! The syntax of lusine: text in; a tree and diagnostics out.

mod diagnostic;
mod format;
pub mod lexer;
mod lines;
mod parser;
mod render;
mod sources;
mod span;
pub mod tree;

pub use diagnostic::{Diagnostic, Fix, Hint, Label, Severity};
pub use format::format;
pub use lines::Lines;
pub use parser::{parse, parse_expression, parse_unit};
pub use render::render;
pub use sources::{Location, SourceFile, Sources};
pub use span::{FileId, Span};

/// The most bytes of source in a program.
pub const SOURCE_LIMIT: usize = 16 << 20;

/// The most levels of brackets, blocks and prefix operators inside one another.
pub const NESTING_LIMIT: usize = 256;

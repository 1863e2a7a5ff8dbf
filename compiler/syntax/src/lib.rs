//! The syntax of lusine: text in; a tree and diagnostics out.

mod sources;
mod span;

pub use sources::{SourceFile, Sources};
pub use span::{FileId, Span};

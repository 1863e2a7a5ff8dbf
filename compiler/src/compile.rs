//! The compiler's front door: source in; a checked program or diagnostics out.

use lusine_syntax::{Diagnostic, Sources};

use crate::program::Program;

/// A file that the caller has read.
#[derive(Clone, Debug)]
pub struct Source {
    /// The path as messages show it.
    pub name: String,
    /// The same for every path to one file, so that it is imported once: its canonical path, say.
    pub identity: String,
    pub text: String,
}

/// Reads an import, given the [`Source::name`] of the importing file and the path as written. The error says why not.
pub type Loader<'a> = &'a mut dyn FnMut(&str, &str) -> Result<Source, String>;

/// Inputs to the compiler beside the source.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Constants to replace, each with a value as [`read_value`](crate::host::read_value) takes it.
    pub defines: Vec<(String, String)>,
    /// Sizes of lattices that declare none: one number for every axis, or one an axis.
    pub sizes: Vec<(String, Vec<u32>)>,
}

#[derive(Debug)]
pub struct Compiled {
    pub program: Program,
    /// To be rendered with the program's sources.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug)]
pub enum CompileError {
    /// The program breaks the language's rules.
    Refused { sources: Sources, diagnostics: Vec<Diagnostic> },
    /// The [`Options`] do not fit the program. This is a sentence for the user.
    Usage(String),
}

/// Checks a program. A file without `main` is a library, and passes.
pub fn compile(root: Source, loader: Loader, options: &Options) -> Result<Compiled, CompileError> {
    let _ = (root, loader, options);
    Err(CompileError::Usage("the checker is not written yet".to_owned()))
}

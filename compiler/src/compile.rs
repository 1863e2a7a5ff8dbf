//! The compiler's front door: source in; a checked program or diagnostics out.

use lusine_syntax::tree::{DeclarationKind, Text};
use lusine_syntax::{Diagnostic, FileId, SOURCE_LIMIT, SourceFile, Sources};
use rustc_hash::FxHashMap;

use crate::adjoint::{Adjoint, Request};
use crate::check::{Facts, Options, ParsedFile, Purpose, check};
use crate::program::{ExpressionKind, Precision, Program};

/// More than anyone reads.
const MOST_DIAGNOSTICS: usize = 100;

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

#[derive(Debug)]
pub struct Compiled {
    pub program: Program,
    /// To be rendered with the program's sources.
    pub warnings: Vec<Diagnostic>,
    pub parsed: Parsed,
}

/// All that a program was checked from.
#[derive(Default)]
pub struct Parsed {
    sources: Sources,
    files: Vec<ParsedFile>,
    options: Options,
}

impl Parsed {
    /// The program that goes back through a run of this one, which has a `main`.
    pub fn adjoint(&self, request: &Request) -> Result<(Program, Adjoint), CompileError> {
        let outcome = check(self.sources.clone(), &self.files, &self.options, Purpose::Adjoint(request));
        let diagnostics = Vec::from_iter(tidy(outcome.diagnostics).into_iter().filter(Diagnostic::is_error));
        match outcome.adjoint {
            Some(adjoint) if diagnostics.is_empty() => Ok((outcome.program, adjoint)),
            _ => Err(CompileError::Refused { sources: outcome.program.sources, diagnostics }),
        }
    }

    /// The program in doubles, with each derivative [`Compared`](ExpressionKind::Compared), if it takes any.
    pub fn comparing_derivatives(&self) -> Option<Program> {
        let options = Options { precision: Precision::Double, ..self.options.clone() };
        let outcome = check(self.sources.clone(), &self.files, &options, Purpose::Comparing);
        let compares =
            outcome.program.expressions.values().any(|it| matches!(it.kind, ExpressionKind::Compared { .. }));
        (compares && !outcome.diagnostics.iter().any(Diagnostic::is_error)).then_some(outcome.program)
    }
}

impl std::fmt::Debug for Parsed {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Parsed").field("options", &self.options).finish_non_exhaustive()
    }
}

#[derive(Debug)]
pub enum CompileError {
    /// The program breaks the language's rules.
    Refused { sources: Sources, diagnostics: Vec<Diagnostic> },
    /// The [`Options`] do not fit the program. This is a sentence for the user.
    Usage(String),
}

/// What an editor can learn of a program, even one with errors.
#[derive(Debug)]
pub struct Analysis {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    pub facts: Facts,
}

/// Checks a program. A file without `main` is a library, and passes.
pub fn compile(root: Source, loader: Loader, options: &Options) -> Result<Compiled, CompileError> {
    let Loaded { sources, files, diagnostics } = load(root, loader);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(CompileError::Refused { sources, diagnostics: tidy(diagnostics) });
    }
    let outcome = check(sources.clone(), &files, options, Purpose::Run);
    let diagnostics = tidy([diagnostics, outcome.diagnostics].concat());
    match outcome.usage {
        _ if diagnostics.iter().any(Diagnostic::is_error) => {
            let diagnostics = diagnostics.into_iter().filter(Diagnostic::is_error).collect();
            Err(CompileError::Refused { sources: outcome.program.sources, diagnostics })
        }
        Some(usage) => Err(CompileError::Usage(usage)),
        None if let Some(misuse) = outcome.program.misuse_of_vast() => {
            Err(CompileError::Refused { sources: outcome.program.sources, diagnostics: vec![misuse] })
        }
        None => {
            let parsed = Parsed { sources, files, options: options.clone() };
            Ok(Compiled { program: outcome.program, warnings: diagnostics, parsed })
        }
    }
}

/// Checks as much of a program as can be read. Syntax errors, if there are any, are the only diagnostics.
pub fn analyse(root: Source, loader: Loader, options: &Options) -> Analysis {
    let Loaded { sources, files, mut diagnostics } = load(root, loader);
    let outcome = check(sources, &files, options, Purpose::Editor);
    if !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(outcome.diagnostics);
    }
    Analysis {
        sources: outcome.program.sources,
        diagnostics: tidy(diagnostics),
        facts: outcome.facts.unwrap_or_default(),
    }
}

/// The first errors and warnings in the order of the source, each once.
fn tidy(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.sort_by_key(|diagnostic| (!diagnostic.is_error(), diagnostic.span));
    diagnostics.dedup_by(|later, earlier| (later.span, &later.message) == (earlier.span, &earlier.message));
    diagnostics.truncate(MOST_DIAGNOSTICS);
    diagnostics
}

/// A program's own files, parsed.
struct Loaded {
    sources: Sources,
    files: Vec<ParsedFile>,
    diagnostics: Vec<Diagnostic>,
}

fn load(root: Source, loader: Loader) -> Loaded {
    let mut loaded = Loaded { sources: Sources::default(), files: Vec::new(), diagnostics: Vec::new() };
    let mut size = root.text.len();
    let mut known = FxHashMap::from_iter([(root.identity, FileId(0))]);
    loaded.sources.add(SourceFile { name: root.name, text: root.text, library: false });
    while loaded.files.len() < loaded.sources.files.len() {
        let id = FileId(loaded.files.len() as u32);
        let (tree, diagnostics) = lusine_syntax::parse(id, &loaded.sources.file(id).text);
        loaded.diagnostics.extend(diagnostics);
        let mut imports = Vec::new();
        for declaration in &tree.declarations {
            let DeclarationKind::Import(path) = &declaration.kind else { continue };
            let imported = loader(&loaded.sources.file(id).name, &path.value).and_then(|source| {
                if let Some(&file) = known.get(&source.identity) {
                    return Ok(file);
                }
                size += source.text.len();
                if size > SOURCE_LIMIT {
                    return Err(format!("the program would pass the limit of {} MiB of source", SOURCE_LIMIT >> 20));
                }
                let file = loaded.sources.add(SourceFile { name: source.name, text: source.text, library: false });
                known.insert(source.identity, file);
                Ok(file)
            });
            match imported {
                Ok(file) => imports.push(file),
                Err(reason) => loaded.diagnostics.push(failed_import(path, &reason)),
            }
        }
        loaded.files.push(ParsedFile { tree, imports });
    }
    loaded
}

fn failed_import(path: &Text, reason: &str) -> Diagnostic {
    let hint = match path.value.starts_with("lusine") {
        true => "everything under `lusine.` is there without an import",
        false => "the path is relative to the file that holds the `import`",
    };
    Diagnostic::error(path.span, format!("cannot import `{}`: {reason}", path.value)).hint(hint)
}

//! The checker: syntax trees in; a [`Program`] or diagnostics out.
//!
//! Declarations are checked on demand, each in a [`Frame`] of its own, so they may come in any order and the library
//! costs only what is used. A function is checked once, as written, into typed [`Code`] in which lengths and tables may
//! be variables and current rows are implicit. `specialise` then copies that code into the program, once for each set
//! of lengths, tables, `inout` columns, `const` values and functions that it is called with. A function that is given
//! doubles for its floats is checked a second time, as an item of its own.
//!
//! An error ends the statement or declaration that holds it. Whatever depends on that fails without another message.

#![warn(clippy::wildcard_imports)]

mod callee;
mod calls;
mod code;
mod constants;
mod declarations;
mod expressions;
mod facts;
mod frame;
mod lists;
mod names;
mod precision;
mod range;
mod rows;
mod specialise;
mod statements;
mod suggestions;
mod types;
mod unused;

use std::hash::Hash;

use lusine_syntax::tree::Name;
use lusine_syntax::{Diagnostic, FileId, Sources, Span};
use rustc_hash::{FxHashMap, FxHashSet};

pub use calls::{built_in_functions, built_in_parameters};
pub use declarations::WIDGETS;
pub use facts::Facts;
pub(crate) use names::ParsedFile;
pub use names::library_files;

use self::declarations::Declared;
use self::frame::{Frame, Role};
use self::names::Names;
use self::specialise::Specialised;
use self::types::Types;
use crate::adjoint::{Adjoint, Request};
use crate::deep;
use crate::program::{self, Program};

/// The most operations in one statement once its kernels are expanded.
const MOST_OPERATIONS: u64 = 1_000_000;

/// The most words in one value.
const MOST_BULK: usize = 1 << 16;

/// The most declarations that may wait for one another at once.
const MOST_WAITING: u32 = 20_000;

/// The most words of constants and initial state, and the most expressions, in a program.
const MOST_WORDS: usize = 1 << 26;
const MOST_EXPRESSIONS: usize = 1 << 23;

/// Inputs to the compiler beside the source.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Constants to replace, each with a value as [`read_value`](crate::host::read_value) takes it.
    pub defines: Vec<(String, String)>,
    /// Sizes of lattices that declare none: one number for every axis, or one an axis. Also the capacities of
    /// tables with `capacity = loaded`.
    pub sizes: Vec<(String, Vec<u32>)>,
    /// What every `float` is.
    pub precision: program::Precision,
}

/// What the checker found.
pub(crate) struct Outcome {
    /// Complete only if there are no errors.
    pub program: Program,
    pub diagnostics: Vec<Diagnostic>,
    /// What is wrong with the options, if anything.
    pub usage: Option<String>,
    pub facts: Option<Facts>,
    pub adjoint: Option<Adjoint>,
}

/// What a program is checked for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Run,
    /// It gives [`Facts`] too.
    Editor,
    /// The program is then the adjoint of the one that is written.
    Adjoint(&'a Request),
    /// The interpreter is to hold its derivatives to finite differences.
    Comparing,
}

/// Checks a program's files, the first of which is being run.
pub(crate) fn check(sources: Sources, files: &[ParsedFile], options: &Options, purpose: Purpose<'_>) -> Outcome {
    let library = names::library_cells();
    let mut checker = Checker {
        program: Program { sources, ..Program::default() },
        options,
        purpose,
        usage: None,
        diagnostics: Vec::new(),
        facts: matches!(purpose, Purpose::Editor).then(Facts::default),
        names: Names::new(&library),
        frame: Frame::new(FileId(0), Role::Constant),
        waiting: 0,
        types: Types::default(),
        declared: Declared::default(),
        specialised: Specialised::default(),
        texts: FxHashMap::default(),
        fuel: crate::interpret::CONSTANT_WORK,
        words: 0,
        out_of_range: Default::default(),
    };
    checker.plain_quantity_first();
    checker.text("");
    checker.declare_files(files);
    checker.check_program();
    checker.warn_of_range_in_functions();
    let is_sound = checker.usage.is_none()
        && !checker.diagnostics.iter().chain(&checker.frame.diagnostics).any(Diagnostic::is_error);
    // A failure has been reported.
    let adjoint = is_sound.then(|| checker.differentiate().ok()).flatten().flatten();
    let Checker { program, mut diagnostics, frame, usage, facts, .. } = checker;
    diagnostics.extend(frame.diagnostics);
    Outcome { program, diagnostics, usage, facts, adjoint }
}

struct Checker<'a> {
    program: Program,
    options: &'a Options,
    purpose: Purpose<'a>,
    usage: Option<String>,
    /// Those of the frames that are finished.
    diagnostics: Vec<Diagnostic>,
    facts: Option<Facts>,
    names: Names<'a>,
    frame: Box<Frame<'a>>,
    /// How many frames wait for this one.
    waiting: u32,
    types: Types<'a>,
    declared: Declared<'a>,
    specialised: Specialised,
    texts: FxHashMap<String, u32>,
    /// How much more work constants may take.
    fuel: u64,
    /// How many words the program holds so far.
    words: usize,
    /// The arithmetic on constants that has been warned of.
    out_of_range: FxHashSet<Span>,
}

/// Says that an error has been reported, here or in something that this depends on.
#[derive(Clone, Copy, Debug)]
struct Reported;

type Checked<T> = Result<T, Reported>;

/// Results that are worked out once. `None` marks one that is under way.
type Memo<K, V> = FxHashMap<K, Option<Checked<V>>>;

fn error(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(span, message)
}

/// "1 row" or "2 rows".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl<'a> Checker<'a> {
    fn report(&mut self, diagnostic: Diagnostic) -> Reported {
        self.frame.failed = true;
        self.frame.diagnostics.push(diagnostic);
        Reported
    }

    fn refuse<T>(&mut self, diagnostic: Diagnostic) -> Checked<T> {
        Err(self.report(diagnostic))
    }

    fn misuse<T>(&mut self, message: String) -> Checked<T> {
        self.usage.get_or_insert(message);
        Err(Reported)
    }

    /// Checks every item, even after one has failed.
    fn each<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut check: impl FnMut(&mut Self, I) -> Checked<T>,
    ) -> Checked<Vec<T>> {
        let results: Vec<_> = items.into_iter().map(|item| check(self, item)).collect();
        results.into_iter().collect()
    }

    /// Works something out about the declaration `name` in a frame of its own, or recalls it. `asker` is what needs it.
    fn once<K: Copy + Eq + Hash, V: Clone>(
        &mut self,
        memo: for<'m> fn(&'m mut Declared<'a>) -> &'m mut Memo<K, V>,
        key: K,
        (name, asker): (&Name, Span),
        work: impl FnOnce(&mut Self) -> Checked<V>,
    ) -> Checked<V> {
        match memo(&mut self.declared).get(&key).cloned() {
            Some(Some(known)) => return known,
            Some(None) => return self.refuse(defined_by_itself(name, asker)),
            None => {}
        }
        if self.waiting >= MOST_WAITING {
            let message =
                format!("this chain of declarations, each needing the next, passes the limit of {MOST_WAITING}");
            return self.refuse(error(asker, message));
        }
        memo(&mut self.declared).insert(key, None);
        let result = self.in_frame(name.span.file, Role::Constant, work);
        memo(&mut self.declared).insert(key, Some(result.clone()));
        result
    }

    fn in_frame<T>(&mut self, file: FileId, role: Role, work: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        let outer = std::mem::replace(&mut self.frame, Frame::new(file, role));
        self.frame.float = self.float_in(file);
        self.waiting += 1;
        let result = deep(|| work(self));
        self.waiting -= 1;
        let mut inner = std::mem::replace(&mut self.frame, outer);
        self.diagnostics.append(&mut inner.diagnostics);
        if inner.failed { Err(Reported) } else { result }
    }

    /// The word of a text.
    fn text(&mut self, text: &str) -> u32 {
        if let Some(&word) = self.texts.get(text) {
            return word;
        }
        let word = self.program.texts.len() as u32;
        self.program.texts.push(text.to_owned());
        self.texts.insert(text.to_owned(), word);
        word
    }

    /// Counts words that the program will hold.
    fn spend_words(&mut self, count: usize, span: Span) -> Checked<()> {
        let before = self.words;
        self.words += count;
        match (before > MOST_WORDS, self.words > MOST_WORDS) {
            (_, false) => Ok(()),
            (true, true) => Err(Reported),
            (false, true) => self.refuse(
                error(span, format!("the program's constants and written rows pass the limit of {MOST_WORDS} numbers"))
                    .hint("fill large tables in `start`, or load them from a file"),
            ),
        }
    }

    /// The source of a span, shortened to fit in a message.
    fn quote(&self, span: Span) -> String {
        let text = self.program.sources.text(span);
        let shown: String = text.chars().take_while(|letter| *letter != '\n').take(48).collect();
        if shown.len() < text.len() { format!("{} ...", shown.trim_end()) } else { shown }
    }
}

fn defined_by_itself(name: &Name, asker: Span) -> Diagnostic {
    error(asker, format!("`{}` is defined in terms of itself", name.text)).label(name.span, "declared here")
}

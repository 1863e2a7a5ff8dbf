//! The grammar, as chumsky combinators over tokens.
//!
//! A rule fails only at its first token, having taken nothing, so nothing is read twice and time is linear. Past that
//! token a rule always gives a tree: what is missing is reported to the [`Reader`] and stood in for. The reader is then
//! *stuck*, and shows no tokens to any rule until one that can recover moves it on.

mod combinators;
mod declarations;
mod expressions;
mod folds;
mod mistakes;
mod names;
mod operators;
mod parameters;
mod reader;
mod recovery;
mod statements;
mod types;
mod units;

use chumsky::Parser;
use combinators::{Rule, need};
use expressions::Expressions;
pub(crate) use operators::binary_operator;
use reader::Reader;
pub(crate) use reader::Role;

use crate::lexer::{Kind, Token, tokens};
use crate::{Diagnostic, FileId, SOURCE_LIMIT, Span, tree};

/// Parses a file, going on after errors.
pub fn parse(file: FileId, text: &str) -> (tree::File, Vec<Diagnostic>) {
    let (tree, diagnostics, _) = parse_with_roles(file, text);
    (tree, diagnostics)
}

/// Also gives the part that each token, comments aside, plays in the grammar.
pub(crate) fn parse_with_roles(file: FileId, text: &str) -> (tree::File, Vec<Diagnostic>, Vec<Role>) {
    let (tree, diagnostics, roles) = run(file, text, "the end of the file", |_| declarations::file());
    (tree.unwrap_or_default(), diagnostics, roles)
}

/// Parses a text that is one expression, such as `12 km/h` or `components["water"].density`.
pub fn parse_expression(file: FileId, text: &str) -> Result<tree::Expression, Vec<Diagnostic>> {
    whole(file, text, |_| need(Expressions::new().expression, "a value"))
}

/// Parses a text that is one unit, as it would stand in `float<...>`.
pub fn parse_unit(file: FileId, text: &str) -> Result<tree::Unit, Vec<Diagnostic>> {
    whole(file, text, |_| need(units::unit(), "a unit"))
}

fn whole<T: 'static>(
    file: FileId,
    text: &str,
    rule: for<'a> fn(&'a str) -> Rule<'a, Option<T>>,
) -> Result<T, Vec<Diagnostic>> {
    match run(file, text, "nothing more", rule) {
        (Some(Some(tree)), diagnostics, _) if diagnostics.is_empty() => Ok(tree),
        (_, diagnostics, _) => Err(diagnostics),
    }
}

/// Applies a rule to all of a text. `end` is what messages call the place after its last token.
fn run<T: 'static>(
    file: FileId,
    text: &str,
    end: &'static str,
    rule: for<'a> fn(&'a str) -> Rule<'a, T>,
) -> (Option<T>, Vec<Diagnostic>, Vec<Role>) {
    if text.len() > SOURCE_LIMIT {
        let message = format!("this file is past the limit of {} MiB of source", SOURCE_LIMIT >> 20);
        let error = Diagnostic::error(Span::new(file, 0..0), message).hint("load large tables with `--load`");
        return (None, vec![error], Vec::new());
    }
    let (comments, code): (Vec<Token>, Vec<Token>) = tokens(file, text).partition(|token| token.kind == Kind::Comment);
    let mut reader = Reader::new(file, text, &code, &comments, end);
    let finish = combinators::act(Reader::finish);
    let tree = rule(text).then_ignore(finish).parse_with_state(&code, &mut reader).into_output();
    (tree, reader.diagnostics, reader.roles)
}

//! The parser's state: where it is among the tokens, and what it has reported.

use std::ops::Range;

use chumsky::input::{Checkpoint, Cursor};
use chumsky::inspector::Inspector;

use super::mistakes;
use super::recovery::Balance;
use crate::lexer::{Kind, Token};
use crate::{Diagnostic, FileId, NESTING_LIMIT, Span};

/// The errors after which the rest of a file is left unread. This also bounds the time spent in recovery.
const ERROR_LIMIT: usize = 100;

/// What a token does, where its kind does not say. The formatter spaces and indents by it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// An operator before its operand.
    Prefix,
    /// An operator between two operands; the first token, if it has several.
    Infix,
    /// A later token of a unit or of `>>`, which no space may come before.
    Glued,
    /// A type's `<` or `>`.
    Angle,
    /// The `{` of a function or a test.
    Body,
    /// The `{` of any other block, or of a struct's fields.
    Block,
    /// The first token of a statement, a field or a declaration.
    Start,
    /// The first token of the body of an `if`, an `else` or a loop that has no braces.
    Governed,
    /// The word `by` or `within` in a fold.
    Clause,
}

pub struct Reader<'a> {
    file: FileId,
    text: &'a str,
    pub tokens: &'a [Token],
    comments: &'a [Token],
    end: &'static str,
    /// The next token.
    pub at: usize,
    /// Whether an error has been met and not yet recovered from.
    pub stuck: bool,
    /// Whether the brackets after `if`, `while` or `for` are open.
    pub in_head: bool,
    pub depth: usize,
    pub balance: Balance,
    errors: usize,
    pub diagnostics: Vec<Diagnostic>,
    pub roles: Vec<Role>,
}

impl<'a> Reader<'a> {
    pub fn new(file: FileId, text: &'a str, tokens: &'a [Token], comments: &'a [Token], end: &'static str) -> Self {
        Self {
            file,
            text,
            tokens,
            comments,
            end,
            at: 0,
            stuck: false,
            in_head: false,
            depth: 0,
            balance: Balance::of(tokens),
            errors: 0,
            diagnostics: Vec::new(),
            roles: vec![Role::Plain; tokens.len()],
        }
    }

    /// The kind of the token that many ahead, as rules see it.
    pub fn peek(&self, ahead: usize) -> Kind {
        if self.stuck { Kind::End } else { self.kind(self.at + ahead) }
    }

    pub fn peek_word(&self, ahead: usize, word: &str) -> bool {
        self.peek(ahead) == Kind::Name && self.written(self.at + ahead) == word
    }

    pub fn kind(&self, index: usize) -> Kind {
        self.tokens.get(index).map_or(Kind::End, |token| token.kind)
    }

    pub fn written(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| &self.text[token.span.range()])
    }

    pub fn source(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    /// Takes the next token.
    pub fn take(&mut self) -> Span {
        self.at += 1;
        self.tokens[self.at - 1].span
    }

    pub fn take_as(&mut self, role: Role) -> Span {
        self.roles[self.at] = role;
        self.take()
    }

    pub fn take_if(&mut self, kind: Kind) -> Option<Span> {
        (self.peek(0) == kind).then(|| self.take())
    }

    /// The empty span just after the token before this one.
    pub fn gap(&self, index: usize) -> Span {
        let end = index.checked_sub(1).map_or(0, |previous| self.tokens[previous].span.end);
        Span { file: self.file, start: end, end }
    }

    pub fn cover(&self, tokens: Range<usize>) -> Span {
        if tokens.is_empty() {
            return self.gap(tokens.start);
        }
        self.tokens[tokens.start].span.to(self.tokens[tokens.end - 1].span)
    }

    /// The space and comments before a token.
    pub fn before(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("\n", |token| &self.text[self.gap(index).end as usize..token.span.start as usize])
    }

    /// Whether nothing stands between the token that many ahead and the one before it.
    pub fn joined(&self, ahead: usize) -> bool {
        self.before(self.at + ahead).is_empty()
    }

    pub fn starts_line(&self, index: usize) -> bool {
        self.before(index).contains(['\n', '\r'])
    }

    /// The `///` lines before the next token.
    pub fn doc(&self) -> Option<String> {
        let (from, to) = (self.gap(self.at).end, self.tokens.get(self.at)?.span.start);
        let comments = &self.comments[self.comments.partition_point(|comment| comment.span.start < from)..];
        let lines: Vec<&str> = comments
            .iter()
            .take_while(|comment| comment.span.start < to)
            .filter_map(|comment| self.text[comment.span.range()].strip_prefix("///"))
            .filter(|line| !line.starts_with('/'))
            .map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end())
            .collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// Reports an error after which reading can go on.
    pub fn report(&mut self, error: Diagnostic) {
        if self.stuck || self.has_given_up() {
            return;
        }
        self.errors += 1;
        if self.diagnostics.last().is_none_or(|last| last.span.start != error.span.start) {
            self.diagnostics.push(error);
        }
        self.stuck = self.has_given_up();
    }

    /// Reports an error after which tokens must be skipped.
    pub fn fail(&mut self, error: Diagnostic) {
        self.report(error);
        self.stuck = true;
    }

    pub fn expected(&mut self, what: &str) {
        if !self.stuck {
            self.fail(self.expectation(what));
        }
    }

    /// The error for finding the next token in place of something else.
    pub fn expectation(&self, what: &str) -> Diagnostic {
        mistakes::expected(self, what, self.end)
    }

    /// Reports an error after which the rest of the file is left unread.
    pub fn give_up(&mut self, error: Diagnostic) {
        self.fail(error);
        self.errors = ERROR_LIMIT;
    }

    pub fn has_given_up(&self) -> bool {
        self.errors >= ERROR_LIMIT
    }

    /// Goes a level deeper, and gives up on the file if that is too deep.
    pub fn descend(&mut self) {
        self.depth += 1;
        if self.depth > NESTING_LIMIT && !self.stuck {
            let message = format!("this is past the limit of {NESTING_LIMIT} levels of nesting");
            let hint = "move the inner part to a local or a function";
            self.give_up(Diagnostic::error(self.cover(self.at - 1..self.at), message).hint(hint));
        }
    }

    /// Reports and takes whatever is left.
    pub fn finish(&mut self) {
        if self.peek(0) != Kind::End {
            self.expected(self.end);
        }
        self.at = self.tokens.len();
    }
}

/// Keeps `at` equal to chumsky's own cursor.
impl<'a> Inspector<'a, &'a [Token]> for Reader<'a> {
    type Checkpoint = usize;

    fn on_token(&mut self, _: &Token) {
        self.at += 1;
    }

    fn on_save<'parse>(&self, _: &Cursor<'a, 'parse, &'a [Token]>) -> usize {
        self.at
    }

    fn on_rewind<'parse>(&mut self, marker: &Checkpoint<'a, 'parse, &'a [Token], usize>) {
        self.at = *marker.inspector();
    }
}

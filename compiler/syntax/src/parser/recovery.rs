//! Ending brackets, lists and statements, and finding the way on after an error in one.

use super::reader::Reader;
use crate::lexer::{Keyword, Kind, Token};
use crate::{Diagnostic, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bracket {
    Round,
    Square,
    Brace,
}

impl Bracket {
    pub fn open(self) -> Kind {
        [Kind::OpenRound, Kind::OpenSquare, Kind::OpenBrace][self as usize]
    }

    pub fn close(self) -> Kind {
        [Kind::CloseRound, Kind::CloseSquare, Kind::CloseBrace][self as usize]
    }

    pub fn after_item(self) -> &'static str {
        ["`,` or `)`", "`,` or `]`", "`,` or `}`"][self as usize]
    }

    /// What a token adds to the number of these brackets that are open.
    fn change(self, kind: Kind) -> isize {
        isize::from(kind == self.open()) - isize::from(kind == self.close())
    }
}

/// How many brackets of each kind the file leaves open. Where none are, a bracket's partner can be trusted.
pub struct Balance([isize; 3]);

impl Balance {
    pub fn of(tokens: &[Token]) -> Self {
        let open = |bracket: Bracket| tokens.iter().map(|token| bracket.change(token.kind)).sum();
        Self([Bracket::Round, Bracket::Square, Bracket::Brace].map(open))
    }

    fn left_open(&self, bracket: Bracket) -> bool {
        self.0[bracket as usize] > 0
    }
}

impl Reader<'_> {
    /// Takes a `;`. One that is missing at the end of a line costs nothing after it.
    pub fn semicolon(&mut self) {
        if self.take_if(Kind::Semicolon).is_some() || self.stuck {
            return;
        }
        if self.starts_line(self.at) || self.peek(0) == Kind::CloseBrace {
            self.report(self.expectation("`;`"));
        } else {
            self.expected("`;`");
        }
    }

    /// Takes the comma after an item of a list, unless the list ends.
    pub fn comma(&mut self, bracket: Bracket) {
        if self.take_if(Kind::Comma).is_none() && self.peek(0) != bracket.close() {
            self.expected(bracket.after_item());
        }
    }

    /// Takes the partner of the bracket at `open`, skipping to it after an error.
    pub fn close(&mut self, bracket: Bracket, open: usize, what: &str) {
        if self.take_if(bracket.close()).is_some() {
            return;
        }
        self.expected(what);
        if self.has_given_up() {
            return;
        }
        if let Some(partner) = self.partner(bracket, open).filter(|&partner| partner >= self.at) {
            self.at = partner + 1;
            self.stuck = false;
        }
    }

    fn partner(&self, bracket: Bracket, open: usize) -> Option<usize> {
        let mut depth = 0;
        for (index, token) in self.tokens.iter().enumerate().skip(open) {
            depth += bracket.change(token.kind);
            if depth == 0 {
                return Some(index);
            }
            if token.kind == Kind::Semicolon && index >= self.at && self.balance.left_open(bracket) {
                break;
            }
        }
        None
    }

    /// Whether a block has no more items: here is its brace or, if the file lacks one, the next declaration.
    pub fn block_ends(&self) -> bool {
        self.peek(0) == Kind::CloseBrace || (self.balance.left_open(Bracket::Brace) && self.at_margin_declaration())
    }

    fn at_margin_declaration(&self) -> bool {
        let begins = match self.kind(self.at) {
            Kind::Keyword(word) => {
                use Keyword::{Const, Enum, Host, Import, Output, Struct, Unit, Using, Void};
                word.is_type() || matches!(word, Const | Enum | Host | Import | Output | Struct | Unit | Using | Void)
            }
            Kind::Name => self.written(self.at) == "test" && self.kind(self.at + 1) == Kind::Text,
            _ => false,
        };
        begins && self.before(self.at).ends_with(['\n', '\r'])
    }

    pub fn close_block(&mut self, open: Span) {
        if self.take_if(Kind::CloseBrace).is_some() || self.stuck {
            return;
        }
        let error = Diagnostic::error(self.gap(self.at), "a `}` is missing at or before this point");
        self.report(error.label(open, "this `{` is not closed"));
    }

    /// Goes on at a block that follows a broken heading.
    pub fn resume_at_block(&mut self) {
        self.stuck &= self.kind(self.at) != Kind::OpenBrace || self.has_given_up();
    }

    /// After an error, skips what is left of the statement, field or declaration that began at `start`.
    pub fn resume(&mut self, start: usize) {
        if !self.stuck || self.has_given_up() {
            return;
        }
        let mut depth = 0;
        while self.at < self.tokens.len() {
            let kind = self.kind(self.at);
            if self.at > start && depth == 0 && (kind == Kind::CloseBrace || self.at_fresh_line()) {
                break;
            }
            self.at += 1;
            depth += Bracket::Brace.change(kind);
            let goes_on = matches!(self.kind(self.at), Kind::Semicolon | Kind::Keyword(Keyword::Else));
            let ends = matches!(kind, Kind::Semicolon | Kind::CloseBrace) && !goes_on;
            if depth < 0 || (depth == 0 && ends) {
                break;
            }
        }
        self.stuck = self.at == self.tokens.len();
    }

    /// Whether a line begins here with a word that can only begin something new.
    fn at_fresh_line(&self) -> bool {
        let Kind::Keyword(word) = self.kind(self.at) else { return false };
        let begins = matches!(word, Keyword::Auto | Keyword::For | Keyword::If | Keyword::Return | Keyword::While);
        (begins && self.starts_line(self.at)) || self.at_margin_declaration()
    }

    /// Reports an error at the next token, which is left to be skipped.
    pub fn refuse(&mut self, message: &str, hint: &str) {
        self.fail(Diagnostic::error(self.tokens[self.at].span, message).hint(hint));
    }
}

//! Names, paths and quoted text.

use super::combinators::{Rule, act, read};
use super::reader::Reader;
use crate::lexer::literals::{self, TextError};
use crate::lexer::{Keyword, Kind};
use crate::tree::{Name, Path, Text};
use crate::{Diagnostic, Span};

/// The name in a declaration. It cannot fail: a missing name is reported, and is empty.
pub fn name<'a>() -> Rule<'a, Name> {
    act(Reader::name)
}

/// As [`name`], where `host`, `output` and `unit` are names too.
pub fn field_name<'a>() -> Rule<'a, Name> {
    act(Reader::field_name)
}

pub fn path<'a>() -> Rule<'a, Path> {
    read(|reader| (reader.peek(0) == Kind::Name).then(|| reader.path()))
}

pub fn text<'a>() -> Rule<'a, Text> {
    read(|reader| (reader.peek(0) == Kind::Text).then(|| reader.quoted()))
}

impl Reader<'_> {
    /// Takes the next token as a name, whatever it is.
    pub fn word(&mut self) -> Name {
        Name { text: self.written(self.at).to_owned(), span: self.take() }
    }

    pub fn name(&mut self) -> Name {
        match self.peek(0) {
            Kind::Name => self.word(),
            Kind::Keyword(_) if !self.starts_line(self.at) => {
                let name = self.word();
                let error = Diagnostic::error(name.span, format!("`{}` is a reserved word", name.text));
                self.report(error.hint(format!("choose another name, such as `{}_`", name.text)));
                name
            }
            _ => {
                self.expected("a name");
                Name { text: String::new(), span: self.gap(self.at) }
            }
        }
    }

    pub fn field_name(&mut self) -> Name {
        match self.peek(0) {
            Kind::Keyword(word) if word.may_name_a_field() => self.word(),
            _ => self.name(),
        }
    }

    pub fn path(&mut self) -> Path {
        let mut names = vec![self.name()];
        while self.take_if(Kind::Dot).is_some() {
            names.push(self.field_name());
        }
        Path { names }
    }

    /// Whether `word`, which is not reserved, stands here before a type and a name, and so is not itself the type.
    pub fn precedes_type(&self, word: &str) -> bool {
        self.peek_word(0, word)
            && match self.peek(1) {
                Kind::Keyword(word) => word.is_type() || matches!(word, Keyword::Struct | Keyword::Void),
                Kind::Name => matches!(self.peek(2), Kind::Name | Kind::Dot) || self.is_double_with_unit(1),
                _ => false,
            }
    }

    /// Whether `double<` stands that many tokens ahead.
    pub fn is_double_with_unit(&self, ahead: usize) -> bool {
        self.peek_word(ahead, "double") && self.peek(ahead + 1) == Kind::Less
    }

    /// How many tokens the path that begins here has.
    pub fn path_length(&self) -> usize {
        let mut length = 1;
        while self.peek(length) == Kind::Dot && self.peek(length + 1).is_word() {
            length += 2;
        }
        length
    }

    fn quoted(&mut self) -> Text {
        let (written, span) = (self.written(self.at), self.take());
        let value = literals::text(written).unwrap_or_else(|error| {
            match error {
                TextError::Unclosed => self.fail(
                    Diagnostic::error(span, "this text is never closed")
                        .hint("end it with `\"` on the same line; `\\n` stands for a line break"),
                ),
                TextError::Escape(at, escaped) => {
                    let start = span.start as usize + at;
                    let place = Span::new(span.file, start..start + 1 + escaped.len_utf8());
                    let error = Diagnostic::error(place, format!("unknown escape `\\{}`", escaped.escape_debug()));
                    self.report(error.hint("the escapes are `\\n`, `\\t`, `\\\"` and `\\\\`"));
                }
            }
            String::new()
        });
        Text { value, span }
    }
}

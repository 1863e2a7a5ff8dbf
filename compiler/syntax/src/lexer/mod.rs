//! Cuts text into tokens. Nothing fails here: the parser reports a token that is wrong when it meets it.

pub(crate) mod literals;
mod token;

use logos::{Lexer, Logos};
pub use token::{Keyword, Kind, Token};
use unicode_ident::{is_xid_continue, is_xid_start};

use crate::lines::BYTE_ORDER_MARK;
use crate::{FileId, Span};

/// The tokens of a text, comments included. Only white space and a byte-order mark lie between them.
pub fn tokens(file: FileId, text: &str) -> impl Iterator<Item = Token> {
    let mut lexer = Kind::lexer(text);
    if text.starts_with(BYTE_ORDER_MARK) {
        lexer.bump(BYTE_ORDER_MARK.len_utf8());
    }
    lexer.spanned().map(move |(kind, range)| {
        let kind = match kind {
            Ok(Kind::Name) => Keyword::from_word(&text[range.clone()]).map_or(Kind::Name, Kind::Keyword),
            Ok(kind) => kind,
            Err(()) => Kind::Unknown,
        };
        Token { kind, span: Span::new(file, range) }
    })
}

/// Takes the rest of a name, if the character just read can begin one.
fn word(lexer: &mut Lexer<Kind>) -> Result<(), ()> {
    if !lexer.slice().ends_with(|first| first == '_' || is_xid_start(first)) {
        return Err(());
    }
    let rest = lexer.remainder();
    lexer.bump(rest.find(|next| !is_xid_continue(next)).unwrap_or(rest.len()));
    Ok(())
}

/// Takes the rest of a `/* */` comment. One that never ends is an unknown token that takes the rest of the text.
fn block_comment(lexer: &mut Lexer<Kind>) -> Result<(), ()> {
    let rest = lexer.remainder();
    let end = rest.find("*/");
    lexer.bump(end.map_or(rest.len(), |end| end + 2));
    end.map(drop).ok_or(())
}

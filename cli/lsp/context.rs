//! What kind of word belongs at a cursor. It is read from the tokens, since code that is being typed seldom parses.

use lusine_syntax::Span;
use lusine_syntax::lexer::{Keyword, Kind, Token};

use super::view::View;

/// These are names too, wherever the grammar does not want them.
pub const CONTEXTUAL_KEYWORDS: [&str; 6] = ["in", "by", "within", "test", "inout", "column"];

/// In tokens.
const LONGEST_UNIT: usize = 64;

pub enum Context {
    /// After a dot. `path` is the dotted names before it, if that is all there is; `last` is the token before the dot.
    Member {
        path: Option<String>,
        last: Span,
    },
    Unit,
    /// At the start of an argument of a call of `path`.
    Argument {
        path: String,
        given: Vec<String>,
    },
    /// At the start of an option of a table or a lattice.
    Option {
        lattice: bool,
        given: Vec<String>,
    },
    /// At the start of an item in the braces at `open`, which `path` may name the type of.
    Item {
        path: Option<String>,
        open: Span,
        given: Vec<String>,
    },
    Anything,
}

/// Gives `None` in a comment, a text or a number.
pub fn at(view: &View, cursor: u32) -> Option<Context> {
    let begun = &view.tokens[..view.tokens.partition_point(|token| token.span.start < cursor)];
    let typing = begun.last().filter(|token| token.span.end >= cursor);
    if typing.is_some_and(|token| matches!(token.kind, Kind::Comment | Kind::Text | Kind::Number)) {
        return None;
    }
    let done = begun.len() - usize::from(typing.is_some_and(|token| token.kind.is_word()));
    let code: Vec<Token> = begun[..done].iter().filter(|token| token.kind != Kind::Comment).copied().collect();
    let start = begun.get(done).map_or(cursor, |word| word.span.start);
    Some(match &code[..] {
        [before @ .., last, dot] if dot.kind == Kind::Dot => {
            Context::Member { path: path(view, &code[..=before.len()]).map(|(path, _)| path), last: last.span }
        }
        _ if is_unit(view, &code, start) => Context::Unit,
        _ => in_list(view, &code).unwrap_or(Context::Anything),
    })
}

/// The call whose brackets hold a cursor.
pub struct OpenCall {
    pub path: String,
    /// The last name of the path.
    pub name: Span,
    /// The position of the argument at the cursor, and its name if it is given one.
    pub argument: usize,
    pub named: Option<String>,
}

pub fn open_call(view: &View, cursor: u32) -> Option<OpenCall> {
    let begun = view.tokens.iter().take_while(|token| token.span.start < cursor);
    let code = without_type_arguments(begun.filter(|token| token.kind != Kind::Comment).copied());
    let (mut depth, mut argument, mut named) = (0, 0, None);
    for (index, token) in code.iter().enumerate().skip(1).rev() {
        let before = code[index - 1];
        match token.kind {
            Kind::Semicolon => break,
            Kind::CloseRound | Kind::CloseSquare | Kind::CloseBrace => depth += 1,
            Kind::OpenRound | Kind::OpenSquare | Kind::OpenBrace if depth > 0 => depth -= 1,
            Kind::OpenRound if before.kind.is_word() => {
                let path = path(view, &code[..index]).map_or_else(|| view.sources.text(before.span).into(), |it| it.0);
                return Some(OpenCall { path, name: before.span, argument, named });
            }
            // The commas and names so far were those of a part of one argument.
            Kind::OpenRound | Kind::OpenSquare | Kind::OpenBrace => (argument, named) = (0, None),
            Kind::Comma if depth == 0 => argument += 1,
            Kind::Assign if depth == 0 && argument == 0 => named = Some(view.sources.text(before.span).to_owned()),
            _ => {}
        }
    }
    None
}

/// Leaves out the `<float, 3>` of `vector<float, 3>`, and that of a matrix, whose commas part no arguments.
fn without_type_arguments(tokens: impl Iterator<Item = Token>) -> Vec<Token> {
    let (mut code, mut depth) = (Vec::<Token>::new(), 0);
    for token in tokens {
        // Within the brackets too, the last token kept is the type's name.
        let is_type = code.last().is_some_and(|it| matches!(it.kind, Kind::Keyword(Keyword::Vector | Keyword::Matrix)));
        match token.kind {
            Kind::Less if is_type => depth += 1,
            Kind::Greater if depth > 0 => depth -= 1,
            kind if depth > 0 && kind != Kind::Semicolon => {}
            _ => {
                depth = 0;
                code.push(token);
            }
        }
    }
    code
}

/// Whether a word that begins at `start`, after `code`, is part of a unit.
pub fn is_unit(view: &View, code: &[Token], start: u32) -> bool {
    let recent = &code[code.len().saturating_sub(LONGEST_UNIT)..];
    in_type_unit(view, recent) || in_literal_unit(recent, start)
}

/// The dotted names that end `code`, and the code before them.
fn path<'a>(view: &View, code: &'a [Token]) -> Option<(String, &'a [Token])> {
    let mut first = code.len().checked_sub(1)?;
    while first >= 2 && code[first - 1].kind == Kind::Dot {
        first -= 2;
    }
    let is_path = code[first..].iter().step_by(2).all(|token| token.kind == Kind::Name);
    is_path.then(|| (code[first..].iter().map(|token| view.sources.text(token.span)).collect(), &code[..first]))
}

fn can_be_in_unit(kind: Kind) -> bool {
    use Kind::{Caret, CloseRound, Minus, Name, Number, OpenRound, Slash, Star, Variable};
    matches!(kind, Name | Variable | Number | Star | Slash | Caret | Minus | OpenRound | CloseRound)
}

fn in_type_unit(view: &View, code: &[Token]) -> bool {
    let mut before = code.iter().rev().skip_while(|token| can_be_in_unit(token.kind));
    before.next().is_some_and(|token| token.kind == Kind::Less)
        && before.next().is_some_and(|token| matches!(view.sources.text(token.span), "float" | "double"))
}

/// Whether a word that begins at `start` follows a number, or goes on with a number's unit.
fn in_literal_unit(code: &[Token], mut start: u32) -> bool {
    let mut first = code.len();
    while first > 0 && code[first - 1].span.end == start && can_be_in_unit(code[first - 1].kind) {
        first -= 1;
        start = code[first].span.start;
    }
    // The tokens from `first` on have no space between them or after them.
    let kinds: Vec<Kind> = code[first.saturating_sub(1)..].iter().map(|token| token.kind).collect();
    let goes_on = matches!(kinds[..], [.., Kind::Star | Kind::Slash] | [.., Kind::Star | Kind::Slash, Kind::OpenRound]);
    kinds.last() == Some(&Kind::Number) || (goes_on && kinds.windows(2).any(|pair| pair == [Kind::Number, Kind::Name]))
}

/// The context at the start of an item in brackets or braces.
fn in_list(view: &View, code: &[Token]) -> Option<Context> {
    code.last().filter(|token| matches!(token.kind, Kind::Comma | Kind::OpenRound | Kind::OpenBrace))?;
    let (mut depth, mut given) = (0, Vec::new());
    for (index, token) in code.iter().enumerate().rev() {
        match token.kind {
            Kind::Semicolon => break,
            Kind::CloseRound | Kind::CloseSquare | Kind::CloseBrace => depth += 1,
            Kind::OpenRound | Kind::OpenSquare | Kind::OpenBrace if depth > 0 => depth -= 1,
            Kind::OpenRound => return in_brackets(view, &code[..index], given),
            Kind::OpenBrace => {
                let outer = code[..index].last().filter(|before| before.kind == Kind::OpenBrace);
                let path = path(view, &code[..index - usize::from(outer.is_some())]).map(|(path, _)| path);
                return Some(Context::Item { path, open: token.span, given });
            }
            Kind::OpenSquare => break,
            Kind::Assign if depth == 0 && index > 0 => given.push(view.sources.text(code[index - 1].span).to_owned()),
            _ => {}
        }
    }
    None
}

fn in_brackets(view: &View, code: &[Token], given: Vec<String>) -> Option<Context> {
    let (path, before) = path(view, code)?;
    let mut declaration = before.iter().rev().take_while(|token| {
        !matches!(token.kind, Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace | Kind::Assign | Kind::OpenRound)
    });
    Some(match declaration.find(|token| matches!(token.kind, Kind::Keyword(Keyword::Table | Keyword::Lattice))) {
        Some(word) => Context::Option { lattice: word.kind == Keyword::Lattice.into(), given },
        None => Context::Argument { path, given },
    })
}

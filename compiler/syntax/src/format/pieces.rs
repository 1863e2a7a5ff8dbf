//! A file's tokens and comments, with what the formatter needs to know of each.

use crate::FileId;
use crate::lexer::{Kind, tokens};
use crate::parser::Role;

pub struct Piece<'a> {
    pub kind: Kind,
    pub role: Role,
    pub text: &'a str,
    /// Whether it begins a line.
    pub breaks: bool,
    pub blank_before: bool,
    /// The spaces before it as written.
    pub written_space: usize,
    /// Whether its line has a `//!` comment after code, and so must be neither broken nor joined.
    pub pinned: bool,
    /// For a bracket, the position of the other; for anything else, its own.
    pub partner: usize,
}

/// `text` parses, and `roles` is what the parser said of its tokens.
pub fn of<'a>(file: FileId, text: &'a str, roles: &[Role]) -> Vec<Piece<'a>> {
    let mut pieces: Vec<Piece> = Vec::new();
    let (mut roles, mut open) = (roles.iter().copied(), Vec::new());
    let (mut previous_end, mut line_start) = (0, 0);
    for (index, token) in tokens(file, text).enumerate() {
        let gap = &text[previous_end..token.span.start as usize];
        let line_ends = gap.matches(['\n', '\r']).count() - gap.matches("\r\n").count();
        previous_end = token.span.end as usize;
        let role = if token.kind == Kind::Comment { None } else { roles.next() };
        pieces.push(Piece {
            kind: token.kind,
            role: role.unwrap_or_default(),
            text: text[token.span.range()].trim_end_matches([' ', '\t']),
            breaks: line_ends > 0 || index == 0,
            blank_before: line_ends > 1,
            written_space: gap.len(),
            pinned: false,
            partner: index,
        });
        if pieces[index].breaks {
            line_start = index;
        }
        if pieces[index].text.starts_with("//!") {
            pieces[line_start..].iter_mut().for_each(|piece| piece.pinned = true);
        } else if pieces[index].opens() {
            open.push(index);
        } else if let Some(partner) = open.pop_if(|_| pieces[index].closes()) {
            (pieces[partner].partner, pieces[index].partner) = (index, partner);
        }
    }
    pieces
}

impl Piece<'_> {
    pub fn opens(&self) -> bool {
        matches!(self.kind, Kind::OpenRound | Kind::OpenSquare | Kind::OpenBrace)
    }

    pub fn closes(&self) -> bool {
        matches!(self.kind, Kind::CloseRound | Kind::CloseSquare | Kind::CloseBrace)
    }

    /// Whether it is the `{` of statements or fields.
    pub fn opens_block(&self) -> bool {
        matches!(self.role, Role::Block | Role::Body)
    }

    pub fn is_comment(&self) -> bool {
        self.kind == Kind::Comment
    }

    /// Whether it is a comment of several lines.
    pub fn is_tall(&self) -> bool {
        self.is_comment() && self.text.contains(['\n', '\r'])
    }

    pub fn column_after(&self, column: usize) -> usize {
        match self.text.rsplit_once(['\n', '\r']) {
            Some((_, last_line)) => last_line.chars().count(),
            None => column + self.text.chars().count(),
        }
    }

    pub fn begin_line(&mut self) {
        self.breaks |= !self.pinned;
    }
}

/// The first piece from `index` on that is not a comment.
pub fn next_code(pieces: &[Piece], index: usize) -> Option<usize> {
    (index..pieces.len()).find(|&next| !pieces[next].is_comment())
}

/// Whether a statement, a field or a declaration begins here.
pub fn begins_item(pieces: &[Piece], index: usize) -> bool {
    let previous = || pieces[..index].iter().rfind(|piece| !piece.is_comment()).map(|piece| piece.kind);
    match pieces[index].role {
        Role::Start => true,
        Role::Block => matches!(previous(), Some(Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace)),
        _ => false,
    }
}

//! The column at which each line begins.
//!
//! A block's items are two columns in. A line that goes on with a value begins under that value's start: after the
//! `=`, the `return` or the bracket. If nothing follows there on the same line, it is a fixed step in.

use super::pieces::{Piece, begins_item, next_code};
use crate::lexer::{Keyword, Kind};
use crate::parser::Role;

const STEP: usize = 2;
const CONTINUATION: usize = 4;
/// Lines are not aligned further right than this, which would leave them no room.
const FURTHEST: usize = 72;

/// The file, or one pair of open brackets.
#[derive(Default)]
struct Frame {
    is_block: bool,
    /// Where an item begins.
    item: usize,
    /// Where the closing bracket begins a line.
    close: usize,
    /// Where the current statement, or the innermost one that it governs, begins.
    statement: usize,
    /// Where a line that goes on with the current item begins.
    continuation: usize,
    /// Where each `if` of the current statement that has no `else` yet begins.
    choices: Vec<usize>,
}

pub struct Indenter {
    /// Never empty.
    frames: Vec<Frame>,
    /// The indent of the current line.
    line: usize,
    /// The last piece that was not a comment.
    previous: Kind,
    /// The next piece that is not a comment, kept so that a run of comments is searched once.
    ahead: Option<usize>,
}

impl Indenter {
    pub fn new() -> Self {
        Self {
            frames: vec![Frame { is_block: true, ..Frame::default() }],
            line: 0,
            previous: Kind::End,
            ahead: Some(0),
        }
    }

    /// The indent of the line that begins with this piece. Comments are indented as the code after them.
    pub fn begin_line(&mut self, pieces: &[Piece], start: usize) -> usize {
        if self.ahead.is_some_and(|ahead| ahead <= start) {
            self.ahead = next_code(pieces, start);
        }
        let frame = &self.frames[self.frames.len() - 1];
        self.line = match self.ahead.map(|index| (index, &pieces[index])) {
            None => 0,
            Some((index, piece)) if piece.closes() => {
                if index == start {
                    frame.close
                } else {
                    frame.item
                }
            }
            Some((index, piece)) if frame.is_block => match piece.kind {
                _ if self.begins_item(pieces, index) => frame.item,
                _ if piece.opens_block() => frame.statement,
                _ if piece.role == Role::Governed => frame.statement + STEP,
                Kind::Keyword(Keyword::Else) => frame.choices.last().copied().unwrap_or(frame.statement),
                Kind::OpenBrace if self.previous == Kind::Assign && pieces[index + 1].breaks => frame.statement,
                _ => frame.continuation,
            },
            Some(_) if self.after_separator() => frame.item,
            Some(_) => frame.continuation,
        };
        self.line
    }

    fn begins_item(&self, pieces: &[Piece], index: usize) -> bool {
        let follows_item = matches!(self.previous, Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace);
        self.previous == Kind::End || (follows_item && begins_item(pieces, index))
    }

    fn after_separator(&self) -> bool {
        matches!(self.previous, Kind::Comma | Kind::Semicolon | Kind::OpenRound | Kind::OpenSquare | Kind::OpenBrace)
    }

    /// Takes note of a piece that has been put at a column.
    pub fn pass(&mut self, pieces: &[Piece], index: usize, column: usize) {
        let piece = &pieces[index];
        if piece.is_comment() {
            return;
        }
        if piece.closes() {
            self.frames.pop();
        } else {
            self.note(pieces, index, column);
        }
        if piece.opens() {
            self.open(pieces, index, column);
        }
        self.previous = piece.kind;
    }

    fn note(&mut self, pieces: &[Piece], index: usize, column: usize) {
        let (piece, line) = (&pieces[index], self.line);
        let (begins, separated) = (self.begins_item(pieces, index), self.after_separator());
        let Some(frame) = self.frames.last_mut() else { return };
        if !frame.is_block {
            frame.continuation = if separated { frame.item } else { frame.continuation };
        } else if begins {
            frame.choices.clear();
            frame.begin_statement(frame.item);
        } else if piece.role == Role::Governed && column == line {
            frame.begin_statement(line);
        } else if piece.kind == Keyword::Else.into() {
            let choice = frame.choices.pop().unwrap_or(frame.statement);
            frame.begin_statement(choice);
        }
        if piece.kind == Keyword::If.into() {
            frame.choices.push(frame.statement);
        }
        let step = if frame.is_block { frame.statement } else { frame.item } + CONTINUATION;
        if introduces_a_value(piece.kind) {
            frame.continuation = step;
        } else if introduces_a_value(self.previous) && column <= FURTHEST {
            frame.continuation = column;
        }
    }

    fn open(&mut self, pieces: &[Piece], index: usize, column: usize) {
        let piece = &pieces[index];
        let outer = &self.frames[self.frames.len() - 1];
        let is_block = piece.opens_block();
        let close = if is_block && outer.is_block { outer.statement } else { self.line };
        let aligned = column + 1 + usize::from(piece.kind == Kind::OpenBrace);
        let mut rest_of_line = pieces[index + 1..].iter().take_while(|next| !next.breaks);
        let item = if !is_block && aligned <= FURTHEST && rest_of_line.any(|next| !next.is_comment()) {
            aligned
        } else {
            close + STEP
        };
        self.frames.push(Frame { is_block, item, close, statement: item, continuation: item, choices: Vec::new() });
    }
}

impl Frame {
    fn begin_statement(&mut self, column: usize) {
        self.statement = column;
        self.continuation = column + CONTINUATION;
    }
}

fn introduces_a_value(kind: Kind) -> bool {
    use Kind::{Assign, MinusAssign, PercentAssign, PlusAssign, SlashAssign, StarAssign};
    matches!(kind, Assign | PlusAssign | MinusAssign | StarAssign | SlashAssign | PercentAssign)
        || kind == Keyword::Return.into()
}

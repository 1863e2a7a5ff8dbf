//! Where lines break round braces.
//!
//! A block is on one line, or its braces end and begin lines. A function's `{` then has a line of its own, and any other
//! follows its heading. Braces round a value that break after `{` also break before `}`.

use super::pieces::{Piece, begins_item, next_code};
use crate::lexer::{Keyword, Kind};
use crate::parser::Role;

pub fn settle(pieces: &mut [Piece]) {
    for index in 1..pieces.len() {
        if pieces[index].kind == Keyword::If.into() && pieces[index - 1].kind == Keyword::Else.into() {
            join(pieces, index);
        }
    }
    for open in 0..pieces.len() {
        if pieces[open].kind != Kind::OpenBrace {
            continue;
        }
        let inside = &pieces[open + 1..=pieces[open].partner];
        if !pieces[open].opens_block() {
            if inside[0].breaks {
                hang(pieces, open);
            }
        } else if inside.iter().any(|piece| piece.breaks || piece.is_tall()) {
            unfold(pieces, open);
        }
    }
}

/// Puts what braces hold on lines between them.
pub fn hang(pieces: &mut [Piece], open: usize) {
    let close = pieces[open].partner;
    let first = (open + 1..close).find(|&index| pieces[index].breaks || !pieces[index].is_comment()).unwrap_or(close);
    for index in [first, close] {
        pieces[index].begin_line();
        pieces[index].blank_before = false;
    }
}

/// Gives a block the shape of one with several lines.
fn unfold(pieces: &mut [Piece], open: usize) {
    hang(pieces, open);
    pieces[open].blank_before &= begins_item(pieces, open);
    if pieces[open].role == Role::Body || begins_item(pieces, open) {
        pieces[open].begin_line();
    } else {
        join(pieces, open);
    }
    let close = pieces[open].partner;
    match next_code(pieces, close + 1) {
        Some(next) if pieces[next].kind == Keyword::Else.into() => join(pieces, next),
        Some(next) if begins_item(pieces, next) && pieces[next].kind != Kind::Semicolon => pieces[next].begin_line(),
        _ => {}
    }
}

/// Unfolds a block that is on one line, and gives each of its items a line.
pub fn spread(pieces: &mut [Piece], open: usize) {
    let mut index = open + 1;
    while index < pieces[open].partner {
        if begins_item(pieces, index) {
            pieces[index].begin_line();
        }
        index = pieces[index].partner + 1;
    }
    hang(pieces, open);
    if pieces[open].role == Role::Body {
        pieces[open].begin_line();
    }
}

fn join(pieces: &mut [Piece], index: usize) {
    if !pieces[index].pinned && !pieces[index - 1].is_comment() {
        pieces[index].breaks = false;
        pieces[index].blank_before = false;
    }
}

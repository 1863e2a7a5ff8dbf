//! Breaks a line that is too long.

use super::pieces::{Piece, begins_item};
use super::{WIDTH, breaks, spacing};
use crate::lexer::{Keyword, Kind};
use crate::parser::{Role, binary_operator};

/// A break left of this column gains so little that any later one is better.
const NEAREST: usize = 40;

/// The end of the line that begins at `start`, once it has been broken to fit if it can be.
pub fn line_end(pieces: &mut [Piece], start: usize, indent: usize) -> usize {
    if let Some(columns) = overflow(pieces, start, indent).filter(|_| !pieces[start].pinned) {
        let reach = start + columns.len();
        let block = (start..reach).find(|&index| pieces[index].opens_block() && is_folded(pieces, index));
        match (block, best_break(pieces, start, &columns)) {
            (Some(open), _) => {
                breaks::spread(pieces, open);
                return line_end(pieces, start, indent);
            }
            (None, Some(index)) => match initialiser_round(pieces, start, index) {
                Some(open) => breaks::hang(pieces, open),
                None => pieces[index].begin_line(),
            },
            (None, None) => {}
        }
    }
    (start + 1..pieces.len()).find(|&index| pieces[index].breaks).unwrap_or(pieces.len())
}

/// Whether a block holds code, and the line goes on into it.
fn is_folded(pieces: &[Piece], open: usize) -> bool {
    let mut rest_of_line = pieces[open + 1..pieces[open].partner].iter().take_while(|piece| !piece.breaks);
    rest_of_line.any(|piece| !piece.is_comment() && !piece.pinned)
}

/// If code passes the margin, the column of each piece up to it, or up to the first place to break after it.
fn overflow(pieces: &[Piece], start: usize, indent: usize) -> Option<Vec<usize>> {
    let mut columns = vec![indent];
    let mut column = pieces[start].column_after(indent);
    let (mut passed, mut can_break) = (false, false);
    for index in (start + 1..pieces.len()).take_while(|&index| !pieces[index].breaks) {
        column += spacing::before(pieces, index);
        columns.push(column);
        column = pieces[index].column_after(column);
        passed |= column > WIDTH && !pieces[index].is_comment();
        can_break |= cost(pieces, index).is_some();
        if passed && can_break {
            break;
        }
    }
    passed.then_some(columns)
}

/// The last of the breaks that are in the fewest brackets and part what is most loosely joined.
fn best_break(pieces: &[Piece], start: usize, columns: &[usize]) -> Option<usize> {
    let mut depth = 0;
    let ranked = (start + 1..start + columns.len()).filter_map(|index| {
        let previous = &pieces[index - 1];
        depth += i32::from(previous.opens()) - i32::from(previous.closes());
        let cost = cost(pieces, index)?;
        let poor = cost == LAST_RESORT || (columns[index - start] < NEAREST && cost > 0);
        Some(((poor, depth, cost), index))
    });
    ranked.min_by_key(|&(rank, index)| (rank, std::cmp::Reverse(index))).map(|(_, index)| index)
}

const LAST_RESORT: u8 = u8::MAX;

/// How bad a break before a piece is, if one may be made there.
fn cost(pieces: &[Piece], index: usize) -> Option<u8> {
    let (previous, piece) = (&pieces[index - 1], &pieces[index]);
    let in_type = || pieces.get(index + 1).is_some_and(|next| next.role == Role::Angle && next.kind == Kind::Greater);
    match piece.kind {
        _ if piece.is_comment() || piece.closes() || matches!(piece.role, Role::Glued | Role::Angle) => None,
        _ if begins_item(pieces, index) || piece.role == Role::Governed => Some(0),
        Kind::Keyword(Keyword::Else) => Some(0),
        _ if previous.kind == Kind::Comma => (!in_type()).then_some(1),
        _ if previous.kind == Kind::Semicolon => Some(1),
        Kind::Question | Kind::Colon if piece.role == Role::Infix => Some(2),
        _ if piece.role == Role::Clause || piece.kind == Keyword::Where.into() => Some(3),
        kind if piece.role == Role::Infix => binary_operator(kind).map(|operator| 3 + operator.precedence()),
        _ if matches!(previous.kind, Kind::Assign | Kind::OpenRound) && !piece.opens() => Some(LAST_RESORT),
        _ => None,
    }
}

/// The braces after an `=` on this line, if they are the outermost brackets round a break.
fn initialiser_round(pieces: &[Piece], start: usize, index: usize) -> Option<usize> {
    let open = (start + 1..index).find(|&open| pieces[open].partner > index)?;
    let ends_statement = pieces.get(pieces[open].partner + 1).is_some_and(|next| next.kind == Kind::Semicolon);
    (pieces[open].kind == Kind::OpenBrace && pieces[open - 1].kind == Kind::Assign && ends_statement).then_some(open)
}

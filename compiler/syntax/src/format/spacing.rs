//! The space between two pieces on one line.

use super::pieces::Piece;
use crate::lexer::Kind;
use crate::parser::Role;

/// The spaces before a piece. A comment that ends a line keeps its distance, which may align it with others.
pub fn before(pieces: &[Piece], index: usize) -> usize {
    let (left, right) = (&pieces[index - 1], &pieces[index]);
    if right.is_comment() && pieces.get(index + 1).is_none_or(|next| next.breaks) {
        return right.written_space.max(1);
    }
    usize::from(is_spaced(left, right))
}

fn is_spaced(left: &Piece, right: &Piece) -> bool {
    use Kind::{CloseBrace, CloseRound, CloseSquare, Comma, Dot, MinusMinus, Name, OpenBrace, OpenRound, OpenSquare};
    use Kind::{PlusPlus, Semicolon};
    match (left.kind, right.kind) {
        (OpenRound | OpenSquare, _) | (_, CloseRound | CloseSquare | Comma | Semicolon) => false,
        (Kind::Comment, _) | (_, Kind::Comment) => true,
        // Joined, these would be other tokens.
        (Kind::Minus, Kind::Minus) | (Kind::Number, Dot) => true,
        _ if matches!(right.role, Role::Start | Role::Governed) => true,
        _ if matches!(right.role, Role::Glued | Role::Angle) || left.role == Role::Prefix => false,
        (Kind::Less, _) | (Kind::Greater, OpenRound) if left.role == Role::Angle => false,
        (OpenBrace, CloseBrace) | (Dot, _) | (_, Dot | OpenSquare) | (PlusPlus | MinusMinus, _) => false,
        (Semicolon, _) => true,
        (_, PlusPlus | MinusMinus) => false,
        (_, Kind::Colon) => right.role == Role::Infix,
        (Name, OpenRound) => left.role == Role::Clause && left.text == "by",
        (Kind::Keyword(word), OpenRound) => !word.is_type(),
        _ => true,
    }
}

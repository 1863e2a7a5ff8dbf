//! Operators, and how a flat run of them is grouped by precedence.

use std::iter::Peekable;

use super::reader::{Reader, Role};
use crate::Span;
use crate::lexer::Kind;
use crate::tree::{Expression, ExpressionKind, Operation, Operator, UnaryOperator};

pub fn prefix(reader: &mut Reader) -> Option<UnaryOperator> {
    let operator = match reader.peek(0) {
        Kind::Minus => UnaryOperator::Negate,
        Kind::Bang => UnaryOperator::Not,
        Kind::Tilde => UnaryOperator::Complement,
        _ => return None,
    };
    let role = reader.roles[reader.at];
    reader.take_as(if role == Role::Plain { Role::Prefix } else { role });
    Some(operator)
}

/// Takes a binary operator that binds at least as tightly as `loosest`.
pub fn infix(reader: &mut Reader, loosest: Operator) -> Option<(Operator, Span)> {
    let greater = |ahead| reader.peek(ahead) == Kind::Greater && reader.joined(ahead);
    let (operator, length) = match reader.peek(0) {
        Kind::Greater if greater(1) && greater(2) => (Operator::ShiftRightZeros, 3),
        Kind::Greater if greater(1) => (Operator::ShiftRight, 2),
        kind => (binary_operator(kind)?, 1),
    };
    (operator.precedence() >= loosest.precedence()).then(|| {
        let first = reader.take_as(Role::Infix);
        (operator, (1..length).fold(first, |span, _| span.to(reader.take_as(Role::Glued))))
    })
}

/// The operator that one token spells.
pub fn binary_operator(kind: Kind) -> Option<Operator> {
    Some(match kind {
        Kind::Star => Operator::Multiply,
        Kind::Slash => Operator::Divide,
        Kind::Percent => Operator::Remainder,
        Kind::Plus => Operator::Add,
        Kind::Minus => Operator::Subtract,
        Kind::ShiftLeft => Operator::ShiftLeft,
        Kind::Less => Operator::Less,
        Kind::LessOrEqual => Operator::LessOrEqual,
        Kind::Greater => Operator::Greater,
        Kind::GreaterOrEqual => Operator::GreaterOrEqual,
        Kind::Equal => Operator::Equal,
        Kind::NotEqual => Operator::NotEqual,
        Kind::Ampersand => Operator::BitAnd,
        Kind::Caret => Operator::BitXor,
        Kind::Bar => Operator::BitOr,
        Kind::And => Operator::And,
        Kind::Or => Operator::Or,
        _ => return None,
    })
}

/// Takes `=`, or `+=` and the like.
pub fn assignment(reader: &mut Reader) -> Option<(Option<Operator>, Span)> {
    let operator = match reader.peek(0) {
        Kind::Assign => None,
        Kind::PlusAssign => Some(Operator::Add),
        Kind::MinusAssign => Some(Operator::Subtract),
        Kind::StarAssign => Some(Operator::Multiply),
        Kind::SlashAssign => Some(Operator::Divide),
        Kind::PercentAssign => Some(Operator::Remainder),
        _ => return None,
    };
    Some((operator, reader.take()))
}

/// Takes `++` or `--`.
pub fn increment(reader: &mut Reader) -> Option<(Operator, Span)> {
    match reader.peek(0) {
        Kind::PlusPlus => Some((Operator::Add, reader.take())),
        Kind::MinusMinus => Some((Operator::Subtract, reader.take())),
        _ => None,
    }
}

pub fn group(first: Expression, rest: Vec<Operation>) -> Expression {
    group_above(0, first, &mut rest.into_iter().peekable())
}

/// Joins to `left` the operations that bind tighter than `floor`. Recursion goes one level a precedence.
fn group_above(
    floor: u8,
    mut left: Expression,
    operations: &mut Peekable<std::vec::IntoIter<Operation>>,
) -> Expression {
    while let Some(level) = operations.peek().map(|next| next.operator.precedence()).filter(|&level| level > floor) {
        let (mut rest, mut span) = (Vec::with_capacity(1), left.span);
        while let Some(operation) = operations.next_if(|next| next.operator.precedence() == level) {
            let operand = group_above(level, operation.operand, operations);
            span = span.to(operand.span);
            rest.push(Operation { operand, ..operation });
        }
        left = Expression { kind: ExpressionKind::Binary { first: Box::new(left), rest }, span };
    }
    left
}

//! Statements and blocks.

use super::{Expression, Global, Name, Operator, Type};
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub statements: Vec<Statement>,
    /// Includes the braces.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    Local {
        constant: bool,
        ty: Type,
        name: Name,
        value: Option<Expression>,
    },
    /// `column TYPE name = value;`. Without the type it is a `Local`, since `column` may be the name of one.
    Column {
        ty: Type,
        name: Name,
        value: Option<Expression>,
    },
    /// A local lattice, with its options.
    Lattice(Box<Global>),
    /// `=`, or with an operator `+=` and the like. `sign` is where that stands.
    Assign {
        target: Expression,
        operator: Option<Operator>,
        sign: Span,
        value: Expression,
    },
    /// `++` (the operator is `Add`) or `--` (`Subtract`), before or after the target.
    Increment {
        target: Expression,
        operator: Operator,
        sign: Span,
    },
    /// Any expression and a semicolon. `assert`, `insert` and `erase` are calls.
    Expression(Expression),
    /// `if`, each `else if`, and the last `else`.
    If {
        branches: Vec<Branch>,
        otherwise: Option<Box<Statement>>,
    },
    While {
        condition: Expression,
        body: Box<Statement>,
    },
    For {
        first: Option<Box<Statement>>,
        condition: Option<Expression>,
        next: Option<Box<Statement>>,
        body: Box<Statement>,
    },
    /// `for (row in rows)`, where `rows` is meant to be a table or a call of `rows`.
    RowLoop {
        row: Name,
        rows: Expression,
        body: Box<Statement>,
    },
    Break,
    Continue,
    Return(Option<Expression>),
    /// Also a lone `;`, as an empty block.
    Block(Block),
    /// Might have been any statement, a `return` included.
    Error,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub condition: Expression,
    pub body: Statement,
}

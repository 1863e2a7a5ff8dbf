//! Expressions, folds included.

use super::{Name, Path, Type, Unit};
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExpressionKind {
    Number(Number),
    Bool(bool),
    Text(String),
    None,
    /// `x`, `law.wet`, `soil.sand` or `lusine.constants.c`: every `.name` that directly follows a name is here.
    Path(Path),
    /// A length variable: `'n`.
    Variable(Name),
    Bracketed(Box<Expression>),
    /// A call or a fold. `float(i)`, `integer(x)` and `vector(a, b)` are calls of functions with those names.
    Call(Box<Call>),
    /// A type with angle brackets, called: `vector<float, 3>(a)`.
    Construct {
        ty: Box<Type>,
        arguments: Vec<Argument>,
    },
    /// Doubled braces are left as written: one unnamed item that is itself braces.
    Braces {
        ty: Option<Box<Type>>,
        items: Vec<Argument>,
    },
    /// `suffixes` is never empty, and `base` is not itself a `Postfix`.
    Postfix {
        base: Box<Expression>,
        suffixes: Vec<Suffix>,
    },
    /// The sign of `-1 degC` or `-2147483648` is one of these.
    Unary {
        operator: UnaryOperator,
        operand: Box<Expression>,
    },
    /// Operators of one precedence, applied from left to right. `rest` is never empty.
    Binary {
        first: Box<Expression>,
        rest: Vec<Operation>,
    },
    /// `a ? b : c ? d : otherwise`. `arms` is never empty.
    Conditional {
        arms: Vec<Arm>,
        otherwise: Box<Expression>,
    },
    Error,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Number {
    /// Finite, and zero only if written so. Negative only for hexadecimal past `0x7fffffff`. A decimal integer may be
    /// too large for `integer`, since it may stand for a float.
    pub value: f64,
    /// Whether it has no point and no exponent. With a unit it is a float all the same.
    pub integer: bool,
    pub unit: Option<Unit>,
}

/// An argument, an option of a table, or an item in braces. Named and unnamed ones may come in any order.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub name: Option<Name>,
    pub value: Expression,
}

/// The parser takes the parts of a fold on a call of any name.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub function: Path,
    pub row: Option<NamedRow>,
    /// Empty in `count(o in t)`.
    pub arguments: Vec<Argument>,
    pub group: Option<Group>,
    /// What follows `where`. The parser reports an `&&` or `||` here that needs brackets.
    pub condition: Option<Expression>,
}

/// The `a in bodies:` of a fold.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedRow {
    pub name: Name,
    pub table: Expression,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Group {
    By(Expression),
    /// `span` covers the word and its brackets.
    Within {
        points: Expression,
        centre: Expression,
        radius: Expression,
        period: Option<Box<Expression>>,
        span: Span,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Suffix {
    Field(Name),
    /// `span` covers the square brackets.
    Index {
        indices: Vec<Expression>,
        span: Span,
    },
}

impl Suffix {
    pub fn span(&self) -> Span {
        match self {
            Self::Field(name) => name.span,
            Self::Index { span, .. } => *span,
        }
    }
}

/// An operator and its right operand.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    pub operator: Operator,
    /// Where the operator stands.
    pub sign: Span,
    pub operand: Expression,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arm {
    pub condition: Expression,
    pub value: Expression,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Negate,
    Not,
    Complement,
}

impl UnaryOperator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Negate => "-",
            Self::Not => "!",
            Self::Complement => "~",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    /// `>>>`
    ShiftRightZeros,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::ShiftRightZeros => ">>>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::BitAnd => "&",
            Self::BitXor => "^",
            Self::BitOr => "|",
            Self::And => "&&",
            Self::Or => "||",
        }
    }

    /// Higher binds tighter.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Multiply | Self::Divide | Self::Remainder => 10,
            Self::Add | Self::Subtract => 9,
            Self::ShiftLeft | Self::ShiftRight | Self::ShiftRightZeros => 8,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 7,
            Self::Equal | Self::NotEqual => 6,
            Self::BitAnd => 5,
            Self::BitXor => 4,
            Self::BitOr => 3,
            Self::And => 2,
            Self::Or => 1,
        }
    }
}

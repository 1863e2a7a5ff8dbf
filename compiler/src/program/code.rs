//! Functions, statements and expressions.
//!
//! Operands are evaluated left to right. A flat chain such as `a + b + c ...` is a deep tree here, so whatever walks
//! expressions recurses through [`crate::deep`].
//!
//! Precisions never mix: the floating-point operands of an operator, a built-in, an assignment, a `Sample` or a `Within`
//! are all floats or all doubles, and [`BuiltIn::ToFloat`] and [`BuiltIn::ToDouble`] are the only ways between them.

use super::{ColumnId, ExpressionId, FunctionId, GlobalId, LocalId, TableId, Type};
use crate::arena::Arena;
use lusine_syntax::Span;

/// What a loop over a range sends arrives in batches of this many of its integers.
pub const SENDING_BATCH: u32 = 1 << 20;

/// The length of the runs into which a sum is cut.
pub const RUN: u32 = 16;
/// The most cells that `within` cuts a period into. A point this many from the origin is near nothing.
pub const MOST_CELLS: u32 = 1 << 30;

/// One specialisation of a kernel, a procedure or a test.
#[derive(Clone, Debug)]
pub struct Function {
    /// With its namespace.
    pub name: String,
    /// The first `parameters` locals are the parameters passed by value. A bound kernel has one of type
    /// [`Type::Row`] for each table that it, or a kernel that it is given, is bound over.
    pub parameters: u32,
    pub locals: Arena<LocalId, Local>,
    /// `None` for a procedure.
    pub result: Option<Type>,
    pub body: Vec<Statement>,
    pub derivative: Option<Rule>,
    pub span: Span,
}

/// The derivative that a kernel declares, over the same locals. It returns the change of the result, which is linear in
/// the [`ExpressionKind::Change`]s that it holds. A procedure's is instead code for the way back through a run.
#[derive(Clone, Debug)]
pub struct Rule {
    /// Holds what the kernel returned.
    pub result: Option<LocalId>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    /// Gives a local its first value, each time it is reached.
    Declare {
        local: LocalId,
        value: ExpressionId,
    },
    /// Brings a scratch column to life, until the end of the block. Every row is assigned before any is read, and its
    /// table gains and loses no rows meanwhile.
    Column(ColumnId),
    /// The place's relation and indexes are evaluated first, once. With an operator, the place takes
    /// `place operator value`; `++` and `--` are written so too.
    Assign {
        place: Place,
        operator: Option<Binary>,
        value: ExpressionId,
    },
    /// An `if` with its `else if`s. With no branches it is a plain block.
    If {
        branches: Vec<(ExpressionId, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    /// A `while`, or a `for` after its first clause. `next` runs after the body and after `continue`. It is a fault
    /// when the condition holds for the 1,048,577th time.
    Loop {
        condition: ExpressionId,
        body: Vec<Statement>,
        next: Vec<Statement>,
    },
    /// A row loop, or an assignment to a column. `row` is a [`Type::Row`], or an integer over [`Rows::Range`].
    Rows {
        over: Rows,
        row: LocalId,
        body: Vec<Statement>,
    },
    Break,
    /// Goes on with the innermost `Loop`, or ends the row of the innermost `Rows`.
    Continue,
    Return(Option<ExpressionId>),
    Assert {
        condition: ExpressionId,
        message: Option<String>,
    },
    /// Calls a procedure.
    Call(Call),
    /// Evaluates an expression for its faults alone.
    Evaluate(ExpressionId),
    /// `main()` written in a test: runs `main`, then ends the step.
    Step,
    /// `row` is a whole struct.
    Insert {
        table: TableId,
        row: ExpressionId,
    },
    /// Erases the row that a relation names, outside row loops.
    Erase {
        table: TableId,
        relation: ExpressionId,
    },
    /// Erases the row of the enclosing row loop.
    EraseOwn,
}

impl StatementKind {
    /// Whether it sends, if it stands in a row loop.
    pub fn sends(&self) -> bool {
        matches!(self, Self::Assign { place: Place { root: PlaceRoot::Field { .. }, .. }, .. })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Rows {
    Table(TableId),
    Range(ExpressionId),
}

/// What an assignment writes.
#[derive(Clone, Debug)]
pub struct Place {
    pub root: PlaceRoot,
    pub path: Vec<Access>,
    /// The type at the end of the path.
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum PlaceRoot {
    Local(LocalId),
    Global(GlobalId),
    /// The place at this position among the [`Call::places`] of the running procedure.
    Inout(u32),
    /// A column at the enclosing row loop's row.
    Own {
        column: ColumnId,
    },
    /// A column at the row that a relation names. In a row loop the operator is `Add` or `Subtract`, and the value is
    /// sent: it arrives when the loop ends.
    Field {
        relation: ExpressionId,
        column: ColumnId,
    },
}

/// A step into a value.
#[derive(Clone, Copy, Debug)]
pub enum Access {
    /// Moves on by `offset` words.
    Member { offset: u32 },
    /// Moves on by `index * stride` words. It is a fault unless `index` is from 0 up to, not including, `count`.
    Element { index: ExpressionId, count: u32, stride: u32 },
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub ty: Type,
    /// A fault is reported at the start of this.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExpressionKind {
    Constant(Vec<u32>),
    Local(LocalId),
    Global(GlobalId),
    /// What a [`PlaceRoot::Inout`] holds now.
    Inout(u32),
    /// `lusine.step`.
    Step,
    /// The words of the parts, one after another: a vector, a matrix or a struct.
    Compose(Vec<ExpressionId>),
    /// The part of a value that starts where `access` leads and is as wide as this expression's type.
    Part {
        of: ExpressionId,
        access: Access,
    },
    /// A column at a row, as it was before the enclosing row loop. `of` is a relation, for which `none` is a fault,
    /// or a [`Type::Row`], to which the boundary is applied, giving the column's `outside` past a `fixed` edge.
    Field {
        of: ExpressionId,
        column: ColumnId,
    },
    /// A column read through the enclosing row loop's name, which sees the row's own writes.
    Own {
        column: ColumnId,
    },
    /// A [`Type::Row`] as a relation, with the boundary applied.
    Relation(ExpressionId),
    /// `row(table, position)`.
    RowAt {
        table: TableId,
        position: ExpressionId,
    },
    /// `table[key]`.
    Lookup {
        table: TableId,
        key: ExpressionId,
    },
    /// `lattice[coordinates]`, with an integer vector.
    Cell {
        table: TableId,
        coordinates: ExpressionId,
    },
    /// `cell(lattice, point)`, with the spacing at the point's precision.
    CellAt {
        table: TableId,
        point: ExpressionId,
    },
    /// Of a relation, for which `none` is a fault, or of a [`Type::Row`], which may lie outside.
    Coordinates(ExpressionId),
    /// Takes the same operands as `Coordinates`, and the spacing at this expression's precision.
    Position(ExpressionId),
    /// `value`, with `row` set to the row `from` moved by the integer vector `offset`. The addition wraps.
    At {
        from: LocalId,
        offset: ExpressionId,
        row: LocalId,
        value: ExpressionId,
    },
    /// `value`, with `row` set to `place`: a relation, for which `none` is a fault, or a lattice's coordinates, which
    /// may lie outside.
    AtRow {
        place: ExpressionId,
        row: LocalId,
        value: ExpressionId,
    },
    /// `value`, of floats, with `row` set to each cell around `point` in turn, and interpolated.
    Sample {
        point: ExpressionId,
        row: LocalId,
        value: ExpressionId,
    },
    Fold(Box<Fold>),
    /// Calls a kernel.
    Call(Call),
    /// Evaluates whole argument number `parameter` of this function at the row that the local `row` holds.
    Whole {
        parameter: u32,
        row: LocalId,
    },
    Unary(Unary, ExpressionId),
    /// By element, where a scalar on either side stands for every element; but `Multiply` of a matrix and a vector
    /// or matrix, in either order, is their product, and `Equal` and `NotEqual` compare whole values.
    Binary(Binary, ExpressionId, ExpressionId),
    And(ExpressionId, ExpressionId),
    Or(ExpressionId, ExpressionId),
    Choose {
        condition: ExpressionId,
        then: ExpressionId,
        otherwise: ExpressionId,
    },
    BuiltIn(BuiltIn, Vec<ExpressionId>),
    /// How the number `of` changes with the place `by`. The checker ends by replacing all that can be reached.
    Derivative {
        of: ExpressionId,
        by: ExpressionId,
    },
    /// How a value changes, in a [`Rule`].
    Change(ExpressionId),
    /// `found`, which the interpreter alone can hold to the same value as it was `written`, with its derivatives.
    Compared {
        found: ExpressionId,
        written: ExpressionId,
    },
}

#[derive(Clone, Debug)]
pub struct Call {
    pub function: FunctionId,
    pub arguments: Vec<ExpressionId>,
    /// One for each whole parameter, and for a whole parameter of structs one for each field of its type.
    pub wholes: Vec<WholeArgument>,
    /// The locals and globals, or parts of them, that a procedure takes `inout`. Their indexes are evaluated once, after
    /// the arguments. Its `inout` columns are not here: each specialisation names its own.
    pub places: Vec<Place>,
}

/// An expression that the callee evaluates, in the caller's frame, after setting the caller's local `row`.
#[derive(Clone, Copy, Debug)]
pub struct WholeArgument {
    pub row: LocalId,
    pub value: ExpressionId,
}

#[derive(Clone, Debug)]
pub struct Fold {
    pub kind: FoldKind,
    /// A range is evaluated first, and has no `by` or `within`.
    pub over: Rows,
    /// Holds each row or integer in turn, for `value`, `condition`, and the `relation` or `points` of `among`.
    pub row: LocalId,
    /// `None` for `count` alone.
    pub value: Option<ExpressionId>,
    pub among: Among,
    pub condition: Option<ExpressionId>,
}

impl Fold {
    /// The table of a fold that is not over a range.
    pub fn table(&self) -> TableId {
        match self.over {
            Rows::Table(table) => table,
            Rows::Range(_) => unreachable!("a fold over a range has no table"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldKind {
    Sum,
    Mean,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Count,
    Any,
    All,
}

/// Which rows a fold lists. `relation`, `points`, `radius` and `period` use nothing but the fold's row and uniform values.
#[derive(Clone, Copy, Debug)]
pub enum Among {
    All,
    /// The rows whose `relation` names the row that the local `target` holds. Along the relation's spine (the `of` of
    /// each `Field` and `Part`, and the argument of each `Whole`), a read through `none` gives `none`; anywhere else
    /// in it, that is a fault.
    By {
        relation: ExpressionId,
        target: LocalId,
    },
    Within {
        points: ExpressionId,
        centre: ExpressionId,
        radius: ExpressionId,
        period: Option<ExpressionId>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    Not,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    ShiftRightLogical,
    BitAnd,
    BitOr,
    BitXor,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
}

/// Those up to `FromBits` work by element, where a scalar argument stands for every element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BuiltIn {
    Abs,
    Min,
    Max,
    Clamp,
    Sign,
    Floor,
    Ceil,
    Trunc,
    Round,
    Mod,
    Mix,
    Smoothstep,
    NearestImage,
    Sqrt,
    /// `pow` of its one argument to a whole constant from -16 to 16.
    Power(i32),
    Elementary(Elementary),
    /// Of integers, a bool or doubles.
    ToFloat,
    /// Of integers, a bool or floats.
    ToDouble,
    /// Of floats, doubles, a bool, an enum, or a relation, which is `index`.
    ToInteger,
    IsNan,
    IsFinite,
    Bits,
    FromBits,
    /// The two words of one double, low then high, as a vector of integers.
    DoubleBits,
    FromDoubleBits,
    /// A vector with its one argument in every element.
    Repeat,
    Dot,
    Cross,
    Length,
    Distance,
    Normalize,
    Transpose,
    Outer,
    /// Adds left to right.
    Trace,
    /// The first row's elements times their signed cofactors, added left to right.
    Determinant,
    Inverse,
}

/// The functions that the library defines, in `lusine.elementary`, from the exact operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Elementary {
    Cbrt,
    Pow,
    Exp,
    Exp2,
    Expm1,
    Log,
    Log2,
    Log10,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
    Hypot,
}

impl Elementary {
    /// How many arguments it takes.
    pub fn arity(self) -> usize {
        if matches!(self, Self::Pow | Self::Atan2 | Self::Hypot) { 2 } else { 1 }
    }
}

impl Binary {
    /// As it is written in a program.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::ShiftRightLogical => ">>>",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
        }
    }
}

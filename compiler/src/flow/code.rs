//! The statements and operations of `Flow`.
//!
//! A statement is at the *top level* if no pass or fold encloses it. Only there can state be written.

use lusine_syntax::Span;

use super::{ColumnId, Double, FaultRegisterId, SlotId};
use crate::program::{Elementary, TableId};

/// In state, a bool is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Bool,
    Integer,
    Float,
    /// Either word of a [double](super::doubles).
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    Constant(Kind, u32),
    Name(Kind, u32),
}

impl Value {
    pub const TRUE: Value = Value::Constant(Kind::Bool, 1);
    pub const FALSE: Value = Value::Constant(Kind::Bool, 0);
    pub const ZERO: Value = Value::integer(0);
    /// No row.
    pub const NONE: Value = Value::integer(-1);

    pub const fn integer(value: i32) -> Value {
        Value::Constant(Kind::Integer, value as u32)
    }

    pub const fn float(value: f32) -> Value {
        Value::Constant(Kind::Float, value.to_bits())
    }

    pub fn kind(self) -> Kind {
        let (Value::Constant(kind, _) | Value::Name(kind, _)) = self;
        kind
    }

    /// The word of a constant.
    pub fn constant(self) -> Option<u32> {
        match self {
            Value::Constant(_, word) => Some(word),
            Value::Name(..) => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub statements: Vec<Statement>,
    pub results: Vec<Value>,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Let(Value, Op),
    /// Unless `holds`, or the fault register has a fault already, gives it this site (never 0 then), this row (or -1)
    /// and the step. Code may go on after a fault, on values that mean nothing.
    Check {
        holds: Value,
        site: Value,
        row: Value,
        fault_register: FaultRegisterId,
    },
    /// Names a fault register's site (0 if it has no fault) and row, and clears it. Only at the top level.
    Collect {
        fault_register: FaultRegisterId,
        site: Value,
        row: Value,
    },
    /// Names the results of the block that ran.
    If {
        condition: Value,
        then: Block,
        otherwise: Block,
        results: Vec<Value>,
    },
    Loop(Loop),
    /// Folds within one thread. It has no stores, inserts or erasure.
    Fold(Each),
    /// Runs its rows as if at once: every `Load` and `Read` in it sees the state before it. Only at the top level.
    Pass(Each),
    /// Two or more passes over one lattice, in order, that can be run tile by tile: they neither fault nor insert, use
    /// none of one another's fold results, and load the columns that any of them stores only at their own row or at a
    /// `Shift` of it.
    Chain(Vec<Each>),
    Write {
        slot: SlotId,
        value: Value,
    },
    /// Does nothing if the position is out of range.
    Store {
        column: ColumnId,
        position: Value,
        value: Value,
    },
    /// In a pass, adds a row when the pass ends, after its erasures, in the order of the rows that made them and then
    /// as they ran. One that does not fit is left out, and is a fault at `site` unless the table drops.
    Insert {
        table: TableId,
        values: Vec<Value>,
        site: u32,
    },
    /// Exists only until the sends are expanded; no back end sees one.
    Send(Send),
    Sort(Sort),
    /// Only at the top level, and only for a back end whose settings ask for it.
    Scatter(Scatter),
    /// Exists only until the indexes are expanded; no back end sees one.
    Index(Index),
}

/// Runs `body` with `parameters` set first to `initial` and then to its results. `results` name their last values.
#[derive(Clone, Debug)]
pub struct Loop {
    pub rounds: Rounds,
    pub parameters: Vec<Value>,
    pub initial: Vec<Value>,
    pub body: Block,
    pub results: Vec<Value>,
}

#[derive(Clone, Copy, Debug)]
pub enum Rounds {
    /// Once for each `counter` from `from` up to, not including, `to`; perhaps never.
    Counted { counter: Value, from: Value, to: Value },
    /// Once, and again while `again`, which the body names, is true and no fault register that the body checks has a
    /// fault.
    While { again: Value },
}

/// Runs `body` for each `row` from `from` up to, not including, `to`; perhaps never.
#[derive(Clone, Debug)]
pub struct Each {
    /// If there is one, the rows are all of this table's.
    pub table: Option<TableId>,
    /// 0 in a pass.
    pub from: Value,
    pub to: Value,
    /// A bound on the number of rows.
    pub most: u32,
    /// A hint: that there are usually that many, though the bounds do not show it.
    pub dense: bool,
    pub row: Value,
    pub body: Vec<Statement>,
    /// What each of these columns holds at `row` afterwards.
    pub stores: Vec<(ColumnId, Value)>,
    /// Only a pass over no lattice has any, and then it has no folds, inserts or erasure, and loads none of their
    /// columns.
    pub updates: Vec<Update>,
    /// A pass that inserts or erases has none.
    pub folds: Vec<Fold>,
    /// Whether the row is erased. The rest close ranks, in all the table's columns, and its count follows.
    pub erase: Option<Value>,
    /// A hint: a column that lists every row once, in an order that keeps their loads close together.
    pub through: Option<ColumnId>,
    /// The source statements that it does the work of.
    pub origins: Vec<Span>,
    /// Why it is not fused with the pass before it.
    pub apart: Option<String>,
}

/// Combines `value` into a word of one of [`Flow::atomic`](super::Flow::atomic), unless the position is out of range.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    pub atomic: Atomic,
    pub column: ColumnId,
    pub position: Value,
    pub value: Value,
}

/// Of integers read without a sign, so that 0 changes nothing.
#[derive(Clone, Copy, Debug)]
pub enum Atomic {
    Add,
    Max,
}

/// Combines the `values` of every row into `results`, which are named after the `Each`.
#[derive(Clone, Debug)]
pub struct Fold {
    pub kind: FoldKind,
    pub values: Vec<Value>,
    pub results: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldKind {
    /// Of one value, or of the two words of a double. Floats and doubles are added in the language's order: in runs of
    /// 16 counted from `from`, and line by line if the `Each` has a `table` that is a lattice. No other fold depends on
    /// the order.
    Sum,
    /// Of an integer or a float, as `Max` is.
    Min,
    Max,
    /// Of two integers: the least pair, comparing the first and then the second.
    First,
}

impl Fold {
    /// What each result is over no rows.
    pub fn identity(&self) -> Value {
        self.kind.identity(self.values[0].kind())
    }

    /// Whether the result depends on the order of the rows.
    pub fn is_ordered(&self) -> bool {
        self.kind == FoldKind::Sum && matches!(self.values[0].kind(), Kind::Float | Kind::Double)
    }

    /// How many words its terms have, if their order matters, and else 0.
    pub fn ordered_words(&self) -> u32 {
        if self.is_ordered() { self.values.len() as u32 } else { 0 }
    }
}

impl FoldKind {
    /// The operation that combines two values, for every fold but `First`.
    pub fn operation(self) -> Option<Binary> {
        match self {
            FoldKind::Sum => Some(Binary::Add),
            FoldKind::Min => Some(Binary::Min),
            FoldKind::Max => Some(Binary::Max),
            FoldKind::First => None,
        }
    }

    pub fn identity(self, kind: Kind) -> Value {
        match (self, kind) {
            (FoldKind::Sum, _) => Value::Constant(kind, 0),
            (FoldKind::Min, Kind::Float) => Value::float(f32::INFINITY),
            (FoldKind::Max, Kind::Float) => Value::float(f32::NEG_INFINITY),
            (FoldKind::Min | FoldKind::First, _) => Value::integer(i32::MAX),
            (FoldKind::Max, _) => Value::integer(i32::MIN),
        }
    }
}

/// In a pass, adds `values` to a row's columns when the pass ends, before its erasures, in the language's order.
#[derive(Clone, Debug)]
pub struct Send {
    pub table: TableId,
    /// Nothing is sent to one that the table does not have.
    pub row: Value,
    /// A hint: the coordinates that `row` is the cell at, or its position in a table, are `base + offset`. Both are
    /// empty if those are not known.
    pub base: Vec<Value>,
    pub offset: Vec<i32>,
    pub values: Vec<(ColumnId, Value)>,
    /// The site that faults if a finite float or double overflows.
    pub overflow: Option<u32>,
}

/// Sorts the positions below `count` by their `keys`, which run from 0 to `groups` inclusive, keeping ties in order.
/// Afterwards `order` lists the positions, `starts` holds for each key the number of positions with a smaller one, and
/// `keys` holds anything.
#[derive(Clone, Copy, Debug)]
pub struct Sort {
    pub count: Value,
    pub groups: u32,
    pub keys: ColumnId,
    pub order: ColumnId,
    pub starts: ColumnId,
    /// Afterwards the second of each pair holds the words of the first, in that order.
    pub carried: [Option<[ColumnId; 2]>; MOST_CARRIED],
    /// Whether anything reads `order`.
    pub lists: bool,
}

/// Folds each row into the totals of its group, as a [`Statement::Fold`] over the group's rows in their order would.
#[derive(Clone, Debug)]
pub struct Scatter {
    /// The rows, and the code that names the key and the values. It never faults.
    pub each: Each,
    /// From 0 up to `groups`, which stands for no group.
    pub key: Value,
    pub groups: u32,
    pub totals: Vec<Total>,
}

#[derive(Clone, Debug)]
pub struct Total {
    pub kind: FoldKind,
    pub values: Vec<Value>,
    /// Afterwards these hold the results of every group, an empty one too.
    pub columns: Vec<ColumnId>,
    /// A hint: that its one value is nearly always the identity, and does not depend on order.
    pub rare: bool,
}

pub const MOST_CARRIED: usize = 4;

/// A table's rows grouped by a key, for [`Op::Indexed`].
#[derive(Clone, Debug)]
pub struct Index {
    /// The rows, and the code that names `key`.
    pub each: Each,
    /// From 0 up to `groups`, which stands for no group.
    pub key: Value,
    pub groups: u32,
    /// Whether the groups are cells of space, which rows visit several of.
    pub near: bool,
    pub handle: Value,
    /// Name the first fault in any row's key, as `Collect` does.
    pub site: Value,
    pub row: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Read(SlotId),
    /// Gives anything if the position is out of range.
    Load(ColumnId, Value),
    Unary(Unary, Value),
    /// Both operands have one kind.
    Binary(Binary, Value, Value),
    /// Word number `word` of what `op` gives for two doubles.
    Double {
        op: Double,
        word: u8,
        a: [Value; 2],
        b: [Value; 2],
    },
    /// The second operand if the first is true, and else the third.
    Select(Value, Value, Value),
    /// A function of one argument ignores the second.
    Call(Elementary, Value, Value),
    /// The cell at `offset` from the cell `row`, with the boundary applied: -1 past a `fixed` edge.
    Shift {
        table: TableId,
        row: Value,
        offset: [i32; 3],
    },
    Coordinate {
        table: TableId,
        row: Value,
        axis: u32,
    },
    /// The cell at `place` in a plane across the last axis, or -1 if `plane` is. The two name a cell even where no one
    /// integer can. It exists only until a lattice is split.
    Cell {
        table: TableId,
        place: Value,
        plane: Value,
    },
    /// An entry of an [`Index`]. No back end sees one.
    Indexed {
        handle: Value,
        part: IndexPart,
        position: Value,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexPart {
    Order,
    Starts,
}

/// Those from `Abs` to `Sqrt` are of floats. Each does what the language's function does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    /// Of a bool, or of every bit of an integer.
    Not,
    Abs,
    Floor,
    Ceil,
    Trunc,
    Round,
    Sqrt,
    ToFloat,
    ToInteger,
    IsNan,
    /// Cleans -0 and `nan`.
    Bits,
    /// Flushes subnormals.
    FromBits,
    /// The same word, as an integer or as part of a double.
    Cast(Kind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// A float divisor of -0 counts as 0. An integer divisor of 0 gives anything.
    Divide,
    /// Of integers. A divisor of 0 gives anything.
    Remainder,
    /// Gives `nan` if either is `nan`, as `Max` does.
    Min,
    Max,
    /// Counts are taken modulo 32.
    ShiftLeft,
    ShiftRight,
    ShiftRightLogical,
    /// Of bools, integers or the words of doubles, as `Or` and `Xor` are.
    And,
    Or,
    Xor,
    Less,
    LessEqual,
    /// Of bools, integers or floats.
    Equal,
    /// Less, of integers read without a sign.
    Below,
}

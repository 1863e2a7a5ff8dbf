//! The form in which code is differentiated: structured steps over scalars, each of which is given its value once.
//!
//! A *spot* is a list of operands that names a row: a relation, and on a lattice an offset from it for each axis.

use std::cell::Cell;
use std::rc::Rc;

use lusine_syntax::Span;

use crate::arena::handles;
use crate::program::{Binary, BuiltIn, ColumnId, FoldKind, TableId, Type, Unary};

handles!(
    /// Names a block.
    Scope,
    Value,
);

impl Scope {
    /// That of constants and inputs, which is always open.
    pub(super) const EVERYWHERE: Scope = Scope(0);
    /// Two that never are: that of stray values, and that of a block which gives none.
    pub(super) const NOWHERE: Scope = Scope(1);
    pub(super) const EMPTY: Scope = Scope(2);
}

/// What is known of a [`Value`].
pub(super) struct Definition {
    pub ty: Type,
    /// The block that gives it.
    pub scope: Scope,
    pub origin: Origin,
}

#[derive(Clone)]
pub(super) enum Origin {
    Constant([u32; 2]),
    /// Read by the procedure, before any step.
    Input,
    Parameter,
    Step(Rc<Step>),
}

pub(super) struct Step {
    pub kind: Kind,
    pub operands: Vec<Value>,
    pub blocks: Vec<Block>,
    pub results: Vec<Value>,
    /// The values from outside that it uses, in its blocks too.
    pub free: Vec<Value>,
    /// The blocks whose parameters those depend on.
    pub scopes: Vec<Scope>,
    /// Whether it is a [`Kind::Send`] or holds one.
    pub sends: bool,
    /// Whether it must run for its faults, even if nothing uses it.
    pub checks: Cell<bool>,
    pub span: Span,
}

#[derive(Clone)]
pub(super) struct Block {
    pub scope: Scope,
    pub parameters: Vec<Value>,
    pub steps: Vec<Rc<Step>>,
    pub results: Vec<Value>,
}

/// One scalar of a column, by its position among the leaves.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Strand {
    pub column: ColumnId,
    pub leaf: usize,
}

#[derive(Clone)]
pub(super) enum Kind {
    Apply(Op),
    Assert(Option<String>),
    /// Of a condition. Its blocks are the two arms.
    If,
    /// Of the first values of its block's parameters. A round gives their next values, and then whether to go on.
    Loop,
    /// Its blocks take the row, and give the [`KEY`], the [`CONDITION`] and the [`VALUE`]. A sum has no condition.
    Fold(Folding),
    /// A call of a kernel that declares its derivative. The first block is the call. The second takes the results, and
    /// gives their changes, followed by pairs: a zero that stands for a change, and the value whose change that is.
    Declared,
    /// What the declared derivative of a decomposition asks of the sweep that reverses it.
    Ask(Question),
    /// Brings a column of zeros to life, until the end of the block.
    Column(ColumnId),
    /// Adds its first operand at the spot that follows. A column is read only after all that is sent to it.
    Send(Strand),
    /// A row loop: over a table, or over as many integers as its operand says.
    Pass(Option<TableId>),
    /// Assigns in the row of the enclosing [`Kind::Pass`].
    Store(Strand),
    /// The code that stands in a row loop of the procedure. Its block takes what differs by row there.
    Row,
}

/// The kernels of `stdlib/matrices/changes.lus` that [`super::reverse`] answers. That file says what they mean.
#[derive(Clone, Copy)]
pub(super) enum Question {
    Uses,
    AdjointsAt,
    Add,
}

impl Question {
    pub fn named(name: &str) -> Option<Self> {
        match name.strip_prefix("lusine.matrices.")? {
            "_uses" => Some(Self::Uses),
            "_adjoints_at" => Some(Self::AdjointsAt),
            "_add" => Some(Self::Add),
            _ => None,
        }
    }
}

/// The blocks of a [`Kind::Fold`]. The key is the relation of `by`, or the points of `within`.
pub(super) const KEY: usize = 0;
pub(super) const CONDITION: usize = 1;
pub(super) const VALUE: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Folding {
    /// Never `Mean`.
    pub kind: FoldKind,
    /// `None` for a range, whose length is the operand.
    pub table: Option<TableId>,
    pub among: Among,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Among {
    All,
    /// Of the target's spot.
    By,
    /// Of a centre with so many axes, the radius, and any period.
    Within(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Unary(Unary),
    Binary(Binary),
    /// Those that work by element, and `Length` and `FromDoubleBits` of the elements of their vector.
    BuiltIn(BuiltIn),
    /// One of the words of a double.
    Word(u32),
    Select,
    /// Of an index and the values to choose from.
    Pick,
    /// A product that is 0 if its first factor is, or if `either` is, even where the other is infinite.
    Weigh {
        either: bool,
    },
    /// A quotient that is 0 if the dividend is.
    Share,
    /// Its operand, under a name that nothing else has.
    Alias,
    /// Of a spot.
    Load(Strand),
    Coordinate(u32),
    /// The relation to a spot, which may be known to lie inside its lattice.
    Relation {
        inside: bool,
    },
    RowAt,
    Lookup,
    /// Of coordinates.
    Cell,
}

impl Folding {
    pub fn sum(table: Option<TableId>) -> Self {
        Self { kind: FoldKind::Sum, table, among: Among::All }
    }
}

impl Block {
    /// An empty arm, or the key or the condition of a fold that has none.
    pub const ABSENT: Block =
        Block { scope: Scope::EMPTY, parameters: Vec::new(), steps: Vec::new(), results: Vec::new() };
}

impl Step {
    /// Whether `test` holds for this step or for any inside it.
    pub fn contains(&self, test: &mut impl FnMut(&Step) -> bool) -> bool {
        let mut waiting = vec![self];
        while let Some(step) = waiting.pop() {
            if test(step) {
                return true;
            }
            waiting.extend(step.blocks.iter().flat_map(|block| &block.steps).map(Rc::as_ref));
        }
        false
    }

    /// Whether it is a call of `svd` or `eigen`, whose results are the elements of `u`, `sigma` and `v`.
    pub fn is_decomposition(&self) -> bool {
        matches!(self.kind, Kind::Declared) && self.blocks[1].steps.iter().any(|it| matches!(it.kind, Kind::Ask(_)))
    }

    /// Where a [`Kind::Send`] sends.
    pub fn target(&self) -> &[Value] {
        &self.operands[1..]
    }
}

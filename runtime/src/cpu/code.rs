//! The compact form into which `Flow` is compiled for the processor.
//!
//! Code runs on a block of rows at a time, one to a lane. What is the same in every lane is a [`Scalar`], and all else
//! is in a [`Register`]. Outside passes there are only scalars. Bools are 0 or 1 in both.

use lusine_compiler::flow::{Binary, ColumnId, Double, FaultRegisterId, FoldKind, Kind, Unary};
use lusine_compiler::program::TableId;

use super::grid::Grid;
use super::vector::Step;
use crate::profile::Part;

/// One word of a machine. The first of them are the slots of the `Flow`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Scalar(pub u32);

/// A word for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Register(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operand {
    Scalar(Scalar),
    Register(Register),
}

/// A whole program.
pub(super) struct Code {
    pub start: Vec<Instruction>,
    pub prepare: Vec<Instruction>,
    pub step: Vec<Instruction>,
    /// A number of steps, and code that takes them all.
    pub macro_step: Option<(u32, Vec<Instruction>)>,
    pub test: Vec<Instruction>,
    pub segments: std::collections::BTreeMap<lusine_compiler::flow::Entry, Vec<Instruction>>,
    /// How each scalar starts.
    pub scalars: Vec<u32>,
    /// The columns that need a second buffer.
    pub doubled: Vec<ColumnId>,
    /// Every [`RowCode::number`] is below this.
    pub row_codes: usize,
    /// What one run of each piece of shared work does, for people.
    pub parts: Vec<Part>,
    /// The functions of every [`Native`].
    pub machine_code: Vec<u8>,
}

pub(super) enum Instruction {
    Copy {
        to: Scalar,
        from: Scalar,
    },
    Unary {
        to: Scalar,
        op: Unary,
        kind: Kind,
        operand: Scalar,
    },
    Binary {
        to: Scalar,
        op: Binary,
        kind: Kind,
        left: Scalar,
        right: Scalar,
    },
    Double {
        to: [Scalar; 2],
        op: Double,
        operands: [[Scalar; 2]; 2],
    },
    Select {
        to: Scalar,
        condition: Scalar,
        then: Scalar,
        otherwise: Scalar,
    },
    Load {
        to: Scalar,
        column: ColumnId,
        position: Scalar,
    },
    Store {
        column: ColumnId,
        position: Scalar,
        value: Scalar,
    },
    Check {
        holds: Operand,
        site: Operand,
        row: Operand,
        fault_register: FaultRegisterId,
    },
    Collect {
        fault_register: FaultRegisterId,
        site: Scalar,
        row: Scalar,
    },
    Jump {
        when: When,
        to: u32,
    },

    /// Adds 1 to a loop's counter, and jumps unless it has reached its end.
    Next {
        counter: Scalar,
        end: Scalar,
        to: u32,
    },

    /// Arithmetic on whole registers.
    Formula(Vec<Step>),
    /// The greatest integer in any lane.
    Greatest {
        to: Scalar,
        of: Register,
    },
    /// Divides integers, which no processor does in one vector instruction.
    Divide {
        to: Register,
        dividend: Register,
        divisor: Operand,
    },
    /// Makes a register stand for words that follow from the rows, without copying them if they lie in a column.
    View {
        to: Register,
        source: Source,
    },
    /// Loads columns of one length. Only native code has an offset, which it adds to the positions.
    Gather {
        positions: Register,
        offset: Option<Scalar>,
        loads: Vec<(Register, ColumnId)>,
    },
    /// Makes a register stand for the rows' place in a column, or in its second buffer. If `loaded`, it starts with
    /// their words.
    Open {
        register: Register,
        column: ColumnId,
        in_place: bool,
        loaded: bool,
    },
    /// Completes the writing of a register that was opened.
    Close {
        register: Register,
        column: ColumnId,
        in_place: bool,
    },
    Insert(Box<Insert>),
    Spread(Box<Spread>),
    Native(Box<Native>),

    /// Work that a machine hands to its caller, since threads may share it.
    Shared(Box<Shared>),
}

impl Instruction {
    /// Whether it can stand in a loop that takes some of a block's lanes at a time, or else before that loop.
    pub fn runs_by_strips(&self) -> bool {
        use Instruction::*;
        match self {
            Copy { .. } | Binary { .. } | Select { .. } | Load { .. } | Check { .. } | Jump { .. } | Next { .. } => {
                true
            }
            Greatest { .. } | Divide { .. } | Gather { .. } | View { .. } | Open { .. } => true,
            Unary { .. } | Double { .. } | Store { .. } | Collect { .. } | Formula(_) | Close { .. } => false,
            Insert(_) | Spread(_) | Native(_) | Shared(_) => false,
        }
    }
}

/// A function of the machine's scalars, a table of pointers, room to spill in, and the number of lanes.
pub(super) struct Native {
    /// Where it starts in [`Code::machine_code`].
    pub entry: usize,
    pub pointers: Vec<Pointer>,
    /// The fault registers that it uses, each with the site and the row of its fault. A site of 0 stands for none.
    pub fault_registers: Vec<(FaultRegisterId, [Scalar; 2])>,
    pub spilled_words: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pointer {
    Register(Register),
    Column(ColumnId),
}

#[derive(Clone, Copy)]
pub(super) enum When {
    Always,
    /// True in some lane.
    Any(Operand),
    /// False in every lane.
    None(Operand),
    Faulted(FaultRegisterId),
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Rows,
    /// A column at each row plus a constant.
    Column(ColumnId, i32),
    /// Of a lattice's cells, as the next two are.
    Coordinate(u32),
    Neighbours([i32; 3]),
    /// A column at the neighbours, and this word past a fixed edge.
    Shifted(ColumnId, [i32; 3], u32),
}

pub(super) struct Insert {
    pub table: TableId,
    pub site: u32,
    pub active: Option<Register>,
    pub rows: Register,
    pub values: Vec<Register>,
}

/// A fold in each lane, run by giving every row of every fold a lane of its own.
pub(super) struct Spread {
    pub from: Register,
    /// The number of rows in each fold.
    pub counts: Register,
    /// The lattice whose cells are the rows.
    pub grid: Option<Grid>,
    /// Where to list the rows when they are not consecutive.
    pub list: Register,
    /// Each outer register that the body reads, and the register from which it does.
    pub imports: Vec<(Register, Register)>,
    pub body: Vec<Instruction>,
    pub reductions: Vec<Reduction<Register>>,
    /// A guess at the nanoseconds that a row takes.
    pub pace: f64,
}

/// A fold's values, as its body leaves them, and its results. Only a pair or a double uses the second of either.
pub(super) struct Reduction<Result> {
    pub kind: Combination,
    pub values: [Register; 2],
    pub results: [Result; 2],
}

impl<Result> Reduction<Result> {
    /// How many of its values and results it uses.
    pub fn width(&self) -> usize {
        self.kind.width()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Combination(pub FoldKind, pub Kind);

impl Combination {
    /// Whether it depends on the order of the rows.
    pub fn is_ordered(self) -> bool {
        matches!(self, Combination(FoldKind::Sum, Kind::Float | Kind::Double))
    }

    /// The words in each of its values.
    pub fn width(self) -> usize {
        if self.0 == FoldKind::First || self.1 == Kind::Double { 2 } else { 1 }
    }
}

pub(super) struct Shared {
    pub work: Work,
    /// A position in [`Code::parts`].
    pub part: usize,
}

pub(super) enum Work {
    Pass(Pass),
    Chain(Chain),
    Sort(Sort),
}

pub(super) struct Pass {
    pub from: Scalar,
    pub to: Scalar,
    pub table: Option<TableId>,
    pub grid: Option<Grid>,
    /// A column that lists the rows in the order in which to take them.
    pub through: Option<ColumnId>,
    /// The columns that it stores in their second buffers.
    pub swapped: Vec<ColumnId>,
    pub row_code: RowCode,
}

/// What a pass runs for each block of its rows.
pub(super) struct RowCode {
    pub number: usize,
    pub body: Vec<Instruction>,
    pub reductions: Vec<Reduction<Scalar>>,
    pub erase: Option<Register>,
    /// Only a scatter has any.
    pub channels: Vec<Channel>,
    pub layout: Layout,
    /// The most rows that it takes at once.
    pub block: usize,
    /// Whether each row folds many others, so that threads can share even a few.
    pub heavy: bool,
    /// A guess at the nanoseconds that a row takes.
    pub pace: f64,
}

/// Totals of a scatter that go by the same keys, and the columns that they end in.
pub(super) struct Channel {
    /// From 0 up to `groups`, which stands for no group.
    pub keys: Register,
    pub groups: u32,
    pub totals: Vec<Reduction<ColumnId>>,
}

impl Channel {
    pub fn values(&self) -> impl Iterator<Item = Register> {
        self.totals.iter().flat_map(|total| &total.values[..total.width()]).copied()
    }

    /// One for each value.
    pub fn columns(&self) -> impl Iterator<Item = ColumnId> {
        self.totals.iter().flat_map(|total| &total.results[..total.width()]).copied()
    }
}

/// The registers of row code.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    pub registers: usize,
    /// The first so many never outlive a formula, so they need hold only the lanes that it has in hand.
    pub passing: usize,
    /// The length of the others.
    pub lanes: usize,
}

pub(super) struct Chain {
    pub passes: Vec<Pass>,
    /// How to run the passes together, unless that is not possible or not worth while.
    pub tiling: Option<Tiling>,
}

/// Passes that follow one another through a lattice, a few slabs apart. A slab is a line in two dimensions and a plane
/// in three.
pub(super) struct Tiling {
    pub grid: Grid,
    /// The slabs that a stage takes at once.
    pub thickness: i64,
    /// One for each pass.
    pub stages: Vec<Stage>,
    /// The number of slabs in each ring, which holds the latest that a stage stored in a column.
    pub rings: Vec<i64>,
}

pub(super) struct Stage {
    /// How far past a tile later stages need its results, along y and z.
    pub halo: [i64; 2],
    /// How many slabs it runs behind the front.
    pub lag: i64,
    /// The columns that it loads from an earlier stage's ring.
    pub inputs: Vec<(ColumnId, usize)>,
    pub outputs: Vec<Output>,
}

pub(super) struct Output {
    pub column: ColumnId,
    pub ring: usize,
    /// Whether a later stage loads it.
    pub wanted: bool,
    /// Whether no later stage stores the column.
    pub last: bool,
}

pub(super) struct Sort {
    pub count: Scalar,
    pub groups: u32,
    pub keys: ColumnId,
    pub order: ColumnId,
    pub starts: ColumnId,
}

//! What a routine is cut into: pieces of work with no synchronisation between workgroups inside them.

use std::collections::BTreeMap;

use lusine_syntax::Span;

use super::tile::Tiling;
use super::totals::{Level, Totals};
use crate::flow::{ColumnId, Each, FaultRegisterId, Loop, MOST_CARRIED, SlotId, Statement, Value};
use crate::program::TableId;

/// The threads of a workgroup, in every piece but a chain.
pub const LANES: u32 = 256;

/// A scheduled routine is a tree of these.
#[derive(Clone, Debug)]
pub enum Node {
    Piece(Box<Piece>),
    /// The first column takes the second's buffer, and the second the first's.
    Swap(ColumnId, ColumnId),
    When {
        flag: SlotId,
        body: Vec<Node>,
    },
    Repeat {
        count: u32,
        body: Vec<Node>,
    },
    /// The body ends with a piece that sets the flag, inverts `odd`, which starts false, and adds one to `tally`.
    While {
        flag: SlotId,
        odd: SlotId,
        tally: SlotId,
        /// Whether it goes round as often every time, until the host writes something.
        steady: bool,
        body: Vec<Node>,
    },
    /// A loop whose rounds, and the values that its pieces are given in each, come from running `control`.
    Static {
        control: Box<Loop>,
        body: Vec<Node>,
    },
    /// Nodes that one workgroup runs by itself, `times` over.
    Solo {
        times: u32,
        body: Vec<Node>,
    },
}

impl Node {
    /// The nodes directly inside it.
    pub fn body(&self) -> &[Node] {
        match self {
            Node::Piece(_) | Node::Swap(..) => &[],
            Node::When { body, .. }
            | Node::Repeat { body, .. }
            | Node::While { body, .. }
            | Node::Static { body, .. }
            | Node::Solo { body, .. } => body,
        }
    }

    pub fn body_mut(&mut self) -> &mut [Node] {
        match self {
            Node::Piece(_) | Node::Swap(..) => &mut [],
            Node::When { body, .. }
            | Node::Repeat { body, .. }
            | Node::While { body, .. }
            | Node::Static { body, .. }
            | Node::Solo { body, .. } => body,
        }
    }
}

/// Work that could be one dispatch.
#[derive(Clone, Debug)]
pub struct Piece {
    pub task: Task,
    pub workgroups: u32,
    /// The values that it takes from earlier pieces, and where they were left.
    pub inputs: Vec<(Value, SlotId)>,
    /// The values that are known when compiling, each with its word if that is the same in every round.
    pub given: Vec<(Value, Option<u32>)>,
    pub origins: Vec<Span>,
    /// Scalar code that the last of its workgroups to finish goes on to run.
    pub tail: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub enum Task {
    Once(Once),
    Rows(Rows),
    /// Counts what the rows of a pass keep and insert.
    Tally(Resize),
    /// Turns those counts into positions, for a pass that [cannot do so itself](Resize::diverges_deeply).
    Scan(Scan),
    /// Runs the rows, and puts those that are kept or inserted in their places.
    Resize(Resize),
    Chain(Chain),
    Copy {
        from: ColumnId,
        to: ColumnId,
    },
    /// Sorts no more keys than there are lanes, in place.
    Rank {
        count: Value,
        keys: ColumnId,
        order: ColumnId,
    },
    /// Counts each digit in each chunk of the keys.
    Histogram(Digit),
    /// Turns those counts into running totals over the chunks.
    Offsets(Digit),
    Scatter(Digit),
    /// Finds where each group starts among sorted keys.
    Starts {
        count: Value,
        keys: ColumnId,
        starts: ColumnId,
    },
}

/// For each column that a piece cannot write in place, the one that it writes instead. The two are swapped afterwards.
pub type BackBuffers = BTreeMap<ColumnId, ColumnId>;

/// Scalar code, in one thread, after its workgroup has finished some folds.
#[derive(Clone, Debug)]
pub struct Once {
    pub totals: Vec<Totals>,
    pub statements: Vec<Statement>,
    /// A loop's flag, which is cleared afterwards if any of these fault registers has a fault.
    pub stop: Option<(SlotId, Vec<FaultRegisterId>)>,
}

impl Once {
    /// Whether it needs only one thread.
    pub fn is_serial(&self) -> bool {
        self.totals.iter().all(Totals::is_serial)
    }
}

#[derive(Clone, Debug)]
pub struct Rows {
    pub each: Each,
    pub back_buffers: BackBuffers,
    /// How many rows a thread takes, so that their loads overlap.
    pub depth: u32,
    /// Whether each workgroup gathers its updates in its own memory first.
    pub binned: bool,
    pub partials: Option<Partials>,
    /// If so, [no barrier may follow it](super::divergence).
    pub diverges_deeply: bool,
}

/// Where a pass leaves its folds over each block of rows.
#[derive(Clone, Debug)]
pub struct Partials {
    /// For each fold, a column for each of its values.
    pub columns: Vec<Vec<ColumnId>>,
    /// The rows in a block: 16 or 256, or a power of two between them that holds a whole line.
    pub block: u32,
    /// The length of a lattice's lines, if each is padded to whole blocks.
    pub line: Option<u32>,
    pub blocks: u32,
    /// How the blocks' results lie, if not simply in order.
    pub layout: Option<Level>,
}

#[derive(Clone, Debug)]
pub struct Resize {
    pub each: Each,
    pub back_buffers: BackBuffers,
    pub scan: Scan,
    /// If so, [no barrier may follow it](super::divergence). Each thread then keeps tallies of its own, and a piece of
    /// its own scans them.
    pub diverges_deeply: bool,
}

/// The prefix sums that say where the rows go which a pass keeps or inserts.
#[derive(Clone, Debug)]
pub struct Scan {
    /// The table whose rows may be erased.
    pub erased: Option<TableId>,
    /// Each table that is inserted into, with its count before the pass.
    pub targets: Vec<(TableId, Value)>,
    /// For the kept rows and then for each target, a count for each workgroup of the pass, or for each thread.
    pub tallies: ColumnId,
    pub workgroups: u32,
}

#[derive(Clone, Debug)]
pub struct Chain {
    pub passes: Vec<Each>,
    pub back_buffers: BackBuffers,
    pub tiling: Tiling,
    /// As [`Partials::columns`], for all the passes' folds in order: an ordered fold has an entry for each run of 16
    /// along x, and any other for each workgroup.
    pub partials: Vec<Vec<ColumnId>>,
    /// How the entries of an ordered fold lie, if not simply in order.
    pub layout: Option<Level>,
}

/// As many digits' counts as one trip to memory is sure to bring.
pub const DIGITS_AT_ONCE: u32 = 8;

/// How many of `keys` each thread finds the start of, so that their searches overlap.
pub fn searches(keys: u32) -> u32 {
    if keys >= 1 << 19 { 4 } else { 1 }
}

/// One round of a radix sort.
#[derive(Clone, Copy, Debug)]
pub struct Digit {
    pub count: Value,
    pub shift: u32,
    pub mask: u32,
    /// The keys that each thread takes of a tile, which is what one workgroup moves.
    pub turns: u32,
    /// Keys are counted in this many chunks, each of `chunk_tiles` tiles.
    pub chunks: u32,
    pub chunk_tiles: u32,
    /// The keys and their rows, before and after. Before the first round each row is its position.
    pub keys: [ColumnId; 2],
    pub rows: Option<[ColumnId; 2]>,
    pub carried: [Option<[ColumnId; 2]>; MOST_CARRIED],
    /// Rows of a count for each digit: one for each chunk, one of totals and, if a chunk has several tiles, one for
    /// each tile, of the keys before it in its chunk.
    pub counts: ColumnId,
}

impl Digit {
    /// Whether there are too many chunks for each to add up the others' counts itself.
    pub fn has_offsets(&self) -> bool {
        self.chunks > 48
    }
}

impl Task {
    /// Whether it needs only one thread.
    pub fn is_serial(&self) -> bool {
        matches!(self, Task::Once(once) if once.is_serial())
    }

    /// The passes whose rows it runs.
    pub fn passes(&self) -> &[Each] {
        match self {
            Task::Rows(Rows { each, .. }) | Task::Tally(Resize { each, .. }) | Task::Resize(Resize { each, .. }) => {
                std::slice::from_ref(each)
            }
            Task::Chain(chain) => &chain.passes,
            Task::Once(_)
            | Task::Scan(_)
            | Task::Copy { .. }
            | Task::Rank { .. }
            | Task::Histogram(_)
            | Task::Offsets(_)
            | Task::Scatter(_)
            | Task::Starts { .. } => &[],
        }
    }

    /// Whether [no barrier may follow it](super::divergence).
    pub fn diverges_deeply(&self) -> bool {
        matches!(
            self,
            Task::Rows(Rows { diverges_deeply: true, .. })
                | Task::Tally(Resize { diverges_deeply: true, .. })
                | Task::Resize(Resize { diverges_deeply: true, .. })
        )
    }
}

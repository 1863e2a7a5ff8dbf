//! What a run and its back end ask of lowering and optimising.

use std::collections::BTreeMap;

use crate::program::{GlobalWord, TableId};

/// How a program is to be run.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub trap_nan: bool,
    /// Whether the code is for the steps from [`STEP_OVERFLOW`](crate::fault::STEP_OVERFLOW) on. Other code never
    /// checks.
    pub step_overflows: bool,
    /// The words to keep at the end of every step.
    pub recorded: Vec<GlobalWord>,
    /// The position of the test to lower.
    pub test: Option<usize>,
    /// Whether the watches of columns are wanted, which take memory. Those of single values are always lowered.
    pub watch: bool,
    /// The names of the optimisations that are switched off, or `all`.
    pub disabled: Vec<String>,
    /// Whether `Flow` is validated after each pass, as it always is in a debug build.
    pub validate: bool,
    /// How large a chain of passes the back end can run tile by tile, if it can.
    pub tiles: Option<Tiles>,
    /// The most words in a column that is added for speed alone.
    pub longest_column: u32,
    /// Whether the back end takes [lean](crate::flow::Entry::Lean) steps, and runs an epilogue.
    pub lean_steps: bool,
    pub scatters: Scatters,
    /// Whether the back end's sort can [carry](crate::flow::Sort::carried) columns.
    pub sorts_carry: bool,
    /// The part to compile, if the large lattices are split.
    pub part: Option<Part>,
}

impl Settings {
    pub fn allows(&self, optimisation: Optimisation) -> bool {
        !self.disabled.iter().any(|name| name == "all" || name == optimisation.name())
    }
}

/// Something that the compiler does for speed alone. None changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimisation {
    /// Writes out counted loops that are short, or that indexes or offsets depend on.
    Unroll,
    /// Makes one pass, or one loop, of neighbouring ones over the same rows.
    Fuse,
    /// Keeps an index until what it depends on is written.
    Cache,
    /// Copies columns into the order of an index, or interleaves those that it fetches, and visits rows in its order.
    Reorder,
    /// Computes a light column where `by` folds read it, and stores it only at the ends of a run of steps.
    Recompute,
    /// Folds rows straight into their groups' totals, where `by` would need a sort in every step.
    Scatter,
    /// Runs several stencil passes tile by tile.
    Tile,
    /// Compiles several steps or substeps as one.
    MergeSteps,
    /// Gives small work to one workgroup, in one dispatch.
    Solo,
    /// Shares a long fold inside a pass among many threads.
    Spread,
    /// Uses a GPU's own binary64, where it is exact, in place of arithmetic on integers.
    NativeDoubles,
}

impl Optimisation {
    pub const ALL: [Optimisation; 11] = [
        Self::Unroll,
        Self::Fuse,
        Self::Cache,
        Self::Reorder,
        Self::Recompute,
        Self::Scatter,
        Self::Tile,
        Self::MergeSteps,
        Self::Solo,
        Self::Spread,
        Self::NativeDoubles,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unroll => "unroll",
            Self::Fuse => "fuse",
            Self::Cache => "cache",
            Self::Reorder => "reorder",
            Self::Recompute => "recompute",
            Self::Scatter => "scatter",
            Self::Tile => "tile",
            Self::MergeSteps => "stride",
            Self::Solo => "solo",
            Self::Spread => "spread",
            Self::NativeDoubles => "native-doubles",
        }
    }
}

/// How large a chain may be, on lattices of 1, 2 and 3 dimensions.
#[derive(Clone, Copy, Debug)]
pub struct Tiles {
    /// How far along any axis its results may depend on cells before it, as the mean of the two sides. With 0,
    /// nothing is chained.
    pub halo: [u32; 3],
    /// How many values may be read across the march or added in order.
    pub exchanges: [u32; 3],
    /// Whether arithmetic on doubles is so slow that it gains nothing from fewer trips to memory.
    pub slow_doubles: bool,
}

/// Which folds a back end can scatter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scatters {
    #[default]
    None,
    OrderFree,
    All,
}

/// Which part to compile.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub number: u32,
    pub count: u32,
    /// If not 0, each device has this many parts, of which the first and the last are [rims](crate::split::Slabs::rim).
    pub rimmed: u32,
    /// How many parts, other than rims, work side by side on its device. 0 stands for 1.
    pub abreast: u32,
    /// The most cells that a lattice has before it is compiled as a vast one. Tests lower it.
    pub most_numbered: Option<u64>,
    /// The planes to which halos have had to grow.
    pub halos: BTreeMap<TableId, u32>,
}

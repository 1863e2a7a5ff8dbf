//! The road from `Program` to `Flow`, in order.

use crate::flow::{Flow, validate};
use crate::lower::lower;
use crate::optimise::{self, Scatters, Tiles};
use crate::program::{GlobalWord, Program, Table};
use crate::split::{Part, Refusal, split};

type Transformation = fn(&mut Flow, &Settings);

/// Lowers and optimises `program`.
pub fn flow(program: &Program, settings: &Settings) -> Result<Flow, LoweringError> {
    if cfg!(debug_assertions) || settings.validate {
        program.validate().map_err(|error| LoweringError::Internal(format!("after checking, {error}")))?;
    }
    if let Some(Table { name, span, .. }) = program.vast_lattice().filter(|_| settings.part.is_none()) {
        let reason = format!("`{name}` has more than 2³¹ - 1 cells, so it runs only in parts, and never on a page");
        return Err(Refusal { span: Some(*span), reason }.into());
    }
    let mut flow = lower(program, settings)?;
    let before_splitting: [(&str, Transformation); _] = [
        ("lowering", |_, _| ()),
        ("simplifying", optimise::simplify),
        ("expanding sends", optimise::expand_sends),
        ("recomputing", optimise::recompute),
        ("scattering", optimise::scatter),
        ("expanding scatters", optimise::expand_scatters),
        ("expanding indexes", optimise::expand_indexes),
        ("simplifying indexes", optimise::simplify),
    ];
    let after_splitting: [(&str, Transformation); _] = [
        ("splitting", |_, _| ()),
        ("flattening branches", optimise::flatten_branches),
        ("splitting off the epilogue", optimise::split_epilogue),
        ("writing out substeps", optimise::write_out_substeps),
        ("making macro steps", optimise::make_macro_steps),
        ("making the lean step", optimise::make_lean_step),
        ("fusing and chaining", optimise::combine),
        ("gathering ahead", optimise::gather_ahead),
        ("folding groups once", optimise::fold_groups_once),
        ("sharing scratch", optimise::share_scratch),
    ];
    transform(&mut flow, settings, &before_splitting)?;
    if let Some(part) = &settings.part {
        split(&mut flow, program, settings, part)?;
    }
    transform(&mut flow, settings, &after_splitting).map(|()| flow)
}

fn transform(flow: &mut Flow, settings: &Settings, passes: &[(&str, Transformation)]) -> Result<(), LoweringError> {
    for (name, pass) in passes {
        pass(flow, settings);
        if cfg!(debug_assertions) || settings.validate {
            validate(flow).map_err(|error| LoweringError::Internal(format!("after {name}, {error}")))?;
        }
    }
    Ok(())
}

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

#[derive(Clone, Debug, thiserror::Error)]
pub enum LoweringError {
    #[error("the program expands to more than {most} operations a step; share work through columns instead of calls")]
    TooLarge { most: u32 },
    #[error(transparent)]
    Unsplit(#[from] Refusal),
    #[error("the compiler has a bug: {0}")]
    Internal(String),
}

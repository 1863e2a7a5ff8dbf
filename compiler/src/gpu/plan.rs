//! `Plan`: everything that a player needs to run a program on a GPU, as plain data.
//!
//! A player holds no language logic. It makes the buffers and pipelines, writes the initial state, and plays commands.
//! All positions and sizes are in 32-bit words.

use std::collections::{BTreeMap, BTreeSet};

use lusine_syntax::Span;
use serde::Serialize;

use crate::fault::Site;
use crate::flow::{ColumnId, Entry};
use crate::program::Initial;
use crate::split::Schedule;

/// The buffer that holds the globals and every small array.
pub const STATE_BUFFER: u32 = 0;
/// The buffer that starts as zeros and reports trouble, at the `SIGNAL_` positions.
pub const SIGNAL_BUFFER: u32 = 1;
/// Not 0 once the device has cut a loop short, after which no result can be trusted.
pub const SIGNAL_LOOP_CUT: usize = 0;
/// 0, or one more than the position in [`Plan::sites`] of the fault that stopped the run.
pub const SIGNAL_SITE: usize = 1;
/// The fault's row, or all ones.
pub const SIGNAL_ROW: usize = 2;
pub const SIGNAL_STEP: usize = 3;
/// The size of a dispatch's arguments.
pub const ARGUMENTS: usize = 64;
/// The last of them are values that were worked out when compiling.
pub(super) const MOST_GIVEN: usize = 48;
/// A dispatch does the work of workgroups `first`, `first + stride` and so on, below `end`. None waits for another, so
/// a player may change these arguments to run it in parts.
pub const ARGUMENT_FIRST: usize = 3;
pub const ARGUMENT_END: usize = 4;
pub const ARGUMENT_STRIDE: usize = 7;

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    /// Each starts as zeros, and is used for storage and copies.
    pub buffers: Vec<Buffer>,
    pub shaders: Vec<Shader>,
    pub dispatches: Vec<Dispatch>,
    /// The first words of [`STATE_BUFFER`]: every global and count as the program starts.
    pub initial: Vec<u32>,
    pub layout: Layout,
    #[serde(skip)]
    pub sites: Vec<Site>,
    pub start: Vec<Command>,
    /// To be played between `start` and the first step, and before the next one whenever the host has written a word
    /// that [`Layout::prepared_words`] lists or a column marked `prepared`. Playing it more often does no harm.
    pub prepare: Vec<Command>,
    /// Ways to take steps, the longest first; the last takes one. To take `n`, play the first that fits, and so on.
    #[serde(rename = "strides")]
    pub macro_steps: Vec<MacroStep>,
    pub uneven: Option<Uneven>,
    /// The test that was asked for, or else the watches. `prepare` is due again after it.
    pub test: Vec<Command>,
    #[serde(skip)]
    pub part: Option<PartPlan>,
    /// The least that the device must allow.
    pub limits: Limits,
}

impl Plan {
    /// The buffers that preparing or taking steps may swap.
    pub fn swapped_by_steps(&self) -> BTreeSet<u32> {
        let uneven = self.uneven.iter();
        let macro_steps = self.macro_steps.iter().chain(uneven.clone().flat_map(|uneven| &uneven.macro_steps));
        let routines = macro_steps.map(|it| &it.commands).chain(uneven.map(|it| &it.survey)).chain([&self.prepare]);
        routines.flatten().flat_map(Command::swapped).collect()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Buffer {
    /// What it holds, for messages.
    pub label: String,
    pub words: u32,
}

/// A compute shader whose entry point is `main`. In group 0, binding 0 is a uniform buffer of [`ARGUMENTS`] words, and
/// storage buffers follow from binding 1. It declares the overrides of [`super::Arithmetic`].
#[derive(Clone, Debug, Serialize)]
pub struct Shader {
    pub name: String,
    #[serde(skip)]
    pub source: String,
    /// For each storage binding, whether it is `read_write`.
    pub writes: Vec<bool>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Dispatch {
    pub shader: u32,
    /// The buffer for each storage binding.
    pub buffers: Vec<u32>,
    /// The first of its [`ARGUMENTS`]; the rest are 0.
    pub arguments: Vec<u32>,
    pub workgroups: [u32; 3],
    /// It does nothing if any of these words of [`STATE_BUFFER`] is 0.
    pub guards: Vec<u32>,
    #[serde(skip)]
    pub work: Work,
}

/// What a dispatch does, for people.
#[derive(Clone, Debug, Default)]
pub struct Work {
    pub description: String,
    /// The source statements that it serves.
    pub origins: Vec<Span>,
    /// The bytes that it must read and write when its tables are full.
    pub bytes: u64,
    /// Why it is not fused with the pass before it.
    pub apart: Option<String>,
    /// Whether it does nothing unless a condition on the device holds.
    pub guarded: bool,
    /// A rough count of its operations, to which players take the time of its shader to be in proportion.
    pub cost: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// A position in [`Plan::dispatches`].
    Dispatch(u32),
    /// From here on, each of these buffer numbers means what the other meant, to the host as well.
    Swap(u32, u32),
    Repeat {
        count: u32,
        body: Vec<Command>,
    },
    /// Plays `body` until word `flag` of [`STATE_BUFFER`] is 0 or trouble is signalled. Plays past that do nothing,
    /// so a player may play several before it looks. The later word `tally` grows by `rounds` with each play that does
    /// something, or perhaps by less with the last, which tells how many to expect the next time.
    While {
        flag: u32,
        tally: u32,
        rounds: u32,
        /// Whether it needs as many plays every time, until the host writes to [`STATE_BUFFER`] or plays `start` or
        /// `test`.
        steady: bool,
        body: Vec<Command>,
    },
}

/// A shape for at least `count` workgroups that every device allows.
pub fn grid(count: u32) -> [u32; 3] {
    let rows = count.div_ceil(32_768);
    [count.div_ceil(rows), rows, 1]
}

impl Command {
    /// Whether playing it waits for the device.
    pub fn has_while(&self) -> bool {
        match self {
            Command::Dispatch(_) | Command::Swap(..) => false,
            Command::Repeat { body, .. } => body.iter().any(Command::has_while),
            Command::While { .. } => true,
        }
    }

    fn swapped(&self) -> Vec<u32> {
        match self {
            Command::Dispatch(_) => Vec::new(),
            Command::Swap(first, second) => vec![*first, *second],
            Command::Repeat { body, .. } | Command::While { body, .. } => body.iter().flat_map(Self::swapped).collect(),
        }
    }
}

/// Commands that take so many steps as one.
#[derive(Clone, Debug, Serialize)]
pub struct MacroStep {
    pub steps: u32,
    pub commands: Vec<Command>,
}

/// Other ways to take the same steps, which are faster if some group of a `by` is far larger than the rest.
#[derive(Clone, Debug, Serialize)]
pub struct Uneven {
    /// Sets word `flag` of [`STATE_BUFFER`] if that is so now. A player may play it between steps, as seldom as it
    /// likes.
    pub survey: Vec<Command>,
    pub flag: u32,
    #[serde(rename = "strides")]
    pub macro_steps: Vec<MacroStep>,
}

/// What a plan has more if it is for one [part](crate::split) of a run.
#[derive(Clone, Debug)]
pub struct PartPlan {
    pub schedule: Schedule,
    pub segments: BTreeMap<Entry, Vec<Command>>,
    /// Each column that lasts from one segment to the next, with its length.
    pub arrays: BTreeMap<ColumnId, (Array, u32)>,
    /// The number of steps that share a trip to memory.
    pub macro_step: u32,
}

/// Where the host finds state. Floats there may be -0 or any `nan`, so readers clean them.
#[derive(Clone, Debug, Serialize)]
pub struct Layout {
    /// The first word of each global in [`STATE_BUFFER`], where the words below are too.
    pub globals: Vec<u32>,
    /// The number of steps completed.
    pub steps: u32,
    /// For each check, the step at which it first failed, or all ones.
    pub failed_checks: Vec<u32>,
    pub prepared_words: Vec<u32>,
    pub tables: Vec<TableLayout>,
    /// For each recorded word, [`crate::HISTORY`] words: its value after step `n` is at `n % HISTORY`.
    pub history: Vec<Array>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TableLayout {
    /// The word of [`STATE_BUFFER`] that holds the number of rows.
    pub count: u32,
    /// One for each word of a row.
    pub columns: Vec<ColumnLayout>,
    /// One for each word of the table's watches, which [`Plan::test`] fills.
    pub watched: Vec<Array>,
}

impl TableLayout {
    /// Where one word of every row lies. The watches follow a row's own words.
    pub fn array(&self, offset: u32) -> Array {
        let own = self.columns.get(offset as usize).map(|column| column.array);
        own.unwrap_or_else(|| self.watched[offset as usize - self.columns.len()])
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ColumnLayout {
    #[serde(flatten)]
    pub array: Array,
    pub prepared: bool,
    pub initial: Initial,
}

/// Consecutive words of one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Array {
    pub buffer: u32,
    pub offset: u32,
}

/// What a device allows, or a plan needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Limits {
    /// Of one storage binding, and so of one buffer.
    pub binding_bytes: u64,
    pub storage_bindings: u32,
    pub workgroup_threads: u32,
    pub workgroup_bytes: u32,
}

impl Limits {
    /// What every browser with WebGPU allows.
    pub const WEB: Limits =
        Limits { binding_bytes: 128 << 20, storage_bindings: 8, workgroup_threads: 256, workgroup_bytes: 16 << 10 };
}

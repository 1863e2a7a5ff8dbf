//! Writes WGSL. Each piece becomes a function of its workgroup and lane, which a shader of its own calls once, and a
//! shader of small pieces calls for each workgroup in turn.

/// Adds a formatted line to some [`Code`](code::Code).
macro_rules! line {
    ($code:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $code.line(&text)
    }};
}

/// Opens a `for` with a formatted heading. Every loop starts here, so that the shader knows that it has one.
macro_rules! open_for {
    ($code:expr, $($format:tt)*) => {{
        let heading = format!($($format)*);
        $code.module.has_loops = true;
        line!($code, "for ({heading}) {{")
    }};
}

mod chain;
mod code;
mod doubles;
mod folds;
mod march;
mod negations;
mod operations;
mod resize;
mod rows;
mod scalars;
mod serial;
mod shader;
mod sort;
mod updates;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use super::memory::Memory;
use super::{SIGNAL_BUFFER, STATE_BUFFER, Target};
use crate::flow::{ColumnId, Flow, SlotId, Value};
use crate::program::Elementary;

pub use doubles::{ENABLE_BINARY64, exact_with_doubles};

pub const EXACT: &str = include_str!("exact.wgsl");

/// A finished shader, and what a dispatch of it needs.
pub struct Written {
    pub source: String,
    pub buffers: Vec<u32>,
    pub writes: Vec<bool>,
    pub arguments: [u32; 2],
    /// The known values that it takes as further arguments.
    pub given: Vec<Value>,
    pub threads: u32,
    pub workgroup_bytes: u32,
}

/// A shader that is being written.
pub struct Module<'m, 'a> {
    flow: &'a Flow,
    memory: &'m mut Memory<'a>,
    target: &'a Target,
    guards: Vec<SlotId>,
    /// The buffer behind each storage binding, and whether it is written.
    bindings: Vec<(u32, bool)>,
    arguments: Vec<u32>,
    given: Vec<Value>,
    /// The length of each array of words in workgroup memory.
    arrays: BTreeMap<String, u32>,
    /// Those of them whose words are atomic.
    atomic_arrays: BTreeSet<&'static str>,
    helpers: BTreeSet<Helper>,
    called: BTreeSet<Elementary>,
    functions: Vec<String>,
    /// Whether it runs many pieces, which then have no arguments of their own.
    solo: bool,
    threads: u32,
    /// How many of the state buffer's first words are in workgroup memory.
    resident: u32,
    /// Whether a buffer has been written since the last barrier that waited for buffers.
    unsynchronised: bool,
    has_barriers: bool,
    has_loops: bool,
    has_doubles: bool,
    too_deep: bool,
}

/// WGSL that is added to a shader if it is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Helper {
    Agree,
    Counts,
    Scan,
    Report,
    Staged,
}

impl Helper {
    /// Its text, and the words of workgroup memory that it declares.
    fn text(self) -> (&'static str, u32) {
        match self {
            Helper::Agree => (include_str!("agree.wgsl"), 1),
            Helper::Counts => (include_str!("counts.wgsl"), 0),
            Helper::Scan => (include_str!("scan.wgsl"), 288),
            Helper::Report => (include_str!("report.wgsl"), 0),
            Helper::Staged => ("var<workgroup> staged: array<array<vec4<u32>, 8>, 64>;\n", 2048),
        }
    }
}

impl<'m, 'a> Module<'m, 'a> {
    pub fn new(flow: &'a Flow, memory: &'m mut Memory<'a>, target: &'a Target, guards: Vec<SlotId>) -> Self {
        let (bindings, arguments, arrays, helpers, called, functions) = Default::default();
        let (solo, resident, unsynchronised, has_loops, too_deep) = Default::default();
        Module {
            flow,
            memory,
            target,
            guards,
            bindings,
            arguments,
            given: vec![],
            arrays,
            atomic_arrays: BTreeSet::new(),
            helpers,
            called,
            functions,
            solo,
            threads: super::piece::LANES,
            resident,
            unsynchronised,
            has_barriers: false,
            has_loops,
            has_doubles: false,
            too_deep,
        }
    }

    /// The name of `buffer` in this shader.
    fn bind(&mut self, buffer: u32, writes: bool) -> String {
        let position = self.bindings.iter().position(|(bound, _)| *bound == buffer).unwrap_or(self.bindings.len());
        if position == self.bindings.len() {
            self.bindings.push((buffer, false));
        }
        self.bindings[position].1 |= writes || self.memory.is_atomic(buffer);
        self.unsynchronised |= writes && buffer != SIGNAL_BUFFER;
        binding_name(buffer, position)
    }

    fn slot(&mut self, slot: SlotId, writes: bool) -> String {
        let array = if slot.0 < self.resident { "resident".into() } else { self.bind(STATE_BUFFER, writes) };
        format!("{array}[{}]", slot.0)
    }

    /// The word of `column` at `position`, an expression of type `u32`.
    fn word(&mut self, column: ColumnId, position: &str, writes: bool) -> String {
        let array = self.memory.array(column);
        let is_resident = array.buffer == STATE_BUFFER && array.offset < self.resident;
        let name = if is_resident { "resident".into() } else { self.bind(array.buffer, writes) };
        let word = match array.offset {
            0 => format!("{name}[{position}]"),
            offset => format!("{name}[{offset}u + {position}]"),
        };
        if self.memory.is_atomic(array.buffer) && !writes { format!("atomicLoad(&{word})") } else { word }
    }

    fn signals(&mut self) -> String {
        self.bind(SIGNAL_BUFFER, true)
    }

    /// `value` as something that may differ between dispatches of one shader.
    fn argument(&mut self, value: u32) -> String {
        if self.solo {
            return format!("{value}u");
        }
        self.arguments.push(value);
        format!("arguments.{}", ["a", "b"][self.arguments.len() - 1])
    }

    /// The word of a value that is known when compiling.
    fn given(&mut self, name: Value, constant: Option<u32>) -> String {
        if let Some(word) = constant {
            return format!("({word}u | branch_zero)");
        }
        let position = self.given.iter().position(|other| *other == name).unwrap_or(self.given.len());
        self.given.extend((position == self.given.len()).then_some(name));
        format!("(arguments.given[{}][{}] | branch_zero)", position / 4, position % 4)
    }

    /// Makes sure of an array in workgroup memory of at least `words`.
    fn reserve(&mut self, name: &str, words: u32) {
        let length = self.arrays.entry(name.to_owned()).or_default();
        *length = words.max(*length);
    }

    fn reserve_atomic(&mut self, name: &'static str, words: u32) {
        self.reserve(name, words);
        self.atomic_arrays.insert(name);
    }

    /// `word` as all lanes agree that it is.
    fn agree(&mut self, word: &str) -> String {
        self.helpers.insert(Helper::Agree);
        self.has_barriers = true;
        format!("agree(lane, {word})")
    }

    /// The totals of `count` over the lanes before this one, as `x`, and over all of them, as `y`.
    fn scan(&mut self, count: &str) -> String {
        self.helpers.extend([Helper::Counts, Helper::Scan]);
        self.has_barriers = true;
        format!("scan(lane, {count})")
    }
}

fn binding_name(buffer: u32, position: usize) -> String {
    match buffer {
        STATE_BUFFER => "state".into(),
        SIGNAL_BUFFER => "signals".into(),
        _ => format!("buffer{position}"),
    }
}

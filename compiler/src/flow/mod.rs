//! `Flow`: a program as structured scalar code over slots and columns, from which both fast back ends start.
//!
//! No units, structs, vectors, kernels or procedures remain. Every name is given its value once, and is visible from
//! there to the end of its block. Operations are total, so any of them may be computed early or not at all; only
//! [`Statement::Check`] faults. A float may be -0 or any `nan` here, in state too, but never subnormal: the operations
//! that could tell say so, and whoever reads state for the host cleans it.

mod boundary;
mod build;
mod code;
mod constants;
mod copy;
mod dead;
pub mod doubles;
mod effects;
mod print;
mod ranges;
mod rebuild;
mod slice;
mod spare;
mod strides;
mod validate;
mod walk;
mod write;

pub use boundary::{Integers, Known};
pub(crate) use build::{Builder, Frame, Needs};
pub use code::*;
pub use constants::{evaluate_binary, evaluate_unary};
pub(crate) use copy::{rename, silence};
pub use dead::remove_dead;
pub use doubles::Double;
pub use effects::{Effects, Location};
pub(crate) use rebuild::Rebuilder;
pub(crate) use slice::{Slice, outermost_folds, replace_fold};
pub(crate) use spare::SpareColumns;
pub use strides::reads_along_rows;
pub use validate::validate;
pub use walk::{definitions, free_values, remove, size, substitute, visit, visit_mut};
pub(crate) use write::{Writer, int};

use std::collections::{BTreeMap, BTreeSet};

use crate::arena::{Arena, handles};
use crate::fault::Site;
pub use crate::program::RUN;
use crate::program::{Axis, Elementary, GlobalId, GlobalWord, TableId};
use crate::split::{Part, Schedule};

handles!(
    ColumnId,
    SlotId,
    /// A place where faults are kept until they are collected.
    FaultRegisterId,
);

/// The fault register whose first fault stops the run.
pub const MAIN_FAULT_REGISTER: FaultRegisterId = FaultRegisterId(0);

#[derive(Clone, Debug)]
pub struct Flow {
    pub slots: Arena<SlotId, Slot>,
    pub columns: Arena<ColumnId, Column>,
    pub tables: Arena<TableId, Table>,
    /// The first of the consecutive slots that hold each global.
    pub globals: Arena<GlobalId, SlotId>,
    /// The number of steps completed, which a step's code advances, and the host turns back to 0 from 2³¹.
    pub steps: SlotId,
    /// For each of the program's checks, the step at which it first failed, or -1.
    pub failed_checks: Vec<SlotId>,
    /// For each recorded word, its value after step `n` at position `n % HISTORY`.
    pub history: Vec<ColumnId>,
    /// Site `n` of a `Check` is at position `n - 1`.
    pub sites: Vec<Site>,
    pub fault_registers: u32,
    /// The definition of each elementary function that is called. They touch no state and never fault.
    pub functions: Vec<Function>,
    /// The code that the host can run. Every flow has a start, a preparation, a step and a test, which may be empty.
    pub routines: BTreeMap<Entry, Block>,
    /// What [`Entry::Prepare`] depends on.
    pub prepared_from: Vec<Location>,
    /// Columns that a step stores, but computes again wherever it needs them.
    pub recomputed: Vec<ColumnId>,
    /// The columns that passes [update](Update).
    pub atomic: BTreeSet<ColumnId>,
    /// How the host runs the routines, if this is one part of a run.
    pub schedule: Option<Schedule>,
    /// Which part it is then.
    pub part: Part,
    /// Every name is below this.
    pub names: u32,
}

/// One word of state.
#[derive(Clone, Debug)]
pub struct Slot {
    pub label: String,
    pub kind: Kind,
    pub initial: u32,
}

/// An array of words. Those of a table's rows start as the `Program` says; the others start with anything.
#[derive(Clone, Debug)]
pub struct Column {
    pub label: String,
    pub kind: Kind,
    pub length: u32,
    /// The table that the column belongs to or serves.
    pub table: Option<TableId>,
    /// Whether it is a word of a procedure's column local, which holds nothing from one routine to the next.
    pub local: bool,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    pub capacity: u32,
    /// The number of rows. A lattice's is never read, being its capacity.
    pub count: SlotId,
    /// One for each word of a row.
    pub columns: Vec<ColumnId>,
    /// Empty unless this is a lattice.
    pub axes: Vec<Axis>,
    pub drop_when_full: bool,
    /// If there is one, a pass that erases leaves here each old row's new position, or -1.
    pub moved: Option<ColumnId>,
    /// One for each word of the table's watches, if they are wanted.
    pub watched: Vec<ColumnId>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub elementary: Elementary,
    pub parameters: Vec<Value>,
    /// Has one result.
    pub body: Block,
}

/// Which routine: an entry point for the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    Start,
    /// Brings the indexes up to date. It must run before the first step, and again before the next one whenever the
    /// host has written any of [`Flow::prepared_from`].
    Prepare,
    Step,
    /// The test that was asked for, or else the program's watches.
    Test,
    /// This many steps at once, where that is faster than one at a time.
    MacroStep(u32),
    /// The step without the passes that store [`Flow::recomputed`]. It may stand for any step between two whole ones,
    /// unless the host reads or writes in between.
    Lean,
    /// The part of the step that only the last of a run needs. It must follow that one, before the host reads or
    /// writes.
    Epilogue,
    /// A stretch of another routine that one [part](crate::split) can run by itself.
    Segment(u32),
}

impl Entry {
    pub fn name(self) -> &'static str {
        match self {
            Entry::Start => "start",
            Entry::Prepare => "prepare",
            Entry::Step => "step",
            Entry::Test => "test",
            Entry::MacroStep(_) => "macro step",
            Entry::Lean => "lean step",
            Entry::Epilogue => "epilogue",
            Entry::Segment(_) => "segment",
        }
    }
}

impl Flow {
    /// A name that nothing uses yet.
    pub fn name(&mut self, kind: Kind) -> Value {
        self.names += 1;
        Value::Name(kind, self.names - 1)
    }

    /// Adds `op` to `statements`, and gives its name.
    pub(crate) fn compute(&mut self, op: Op, statements: &mut Vec<Statement>) -> Value {
        let name = self.name(op.result(self));
        statements.push(Statement::Let(name, op));
        name
    }

    pub fn slot_of(&self, word: GlobalWord) -> SlotId {
        SlotId(self.globals[word.global].0 + word.offset)
    }

    pub(crate) fn add_slot(&mut self, label: impl Into<String>, kind: Kind, initial: u32) -> SlotId {
        self.slots.push(Slot { label: label.into(), kind, initial })
    }

    pub(crate) fn add_column(&mut self, label: String, kind: Kind, length: u32, table: Option<TableId>) -> ColumnId {
        self.columns.push(Column { label, kind, length, table, local: false })
    }

    pub(crate) fn add_fault_register(&mut self) -> FaultRegisterId {
        self.fault_registers += 1;
        FaultRegisterId(self.fault_registers - 1)
    }

    /// The routine that takes several steps at once, with how many.
    pub fn macro_step(&self) -> Option<(u32, &Block)> {
        self.routines.iter().find_map(|(entry, block)| match entry {
            Entry::MacroStep(steps) => Some((*steps, block)),
            Entry::Start
            | Entry::Prepare
            | Entry::Step
            | Entry::Test
            | Entry::Lean
            | Entry::Epilogue
            | Entry::Segment(_) => None,
        })
    }

    /// Takes a routine out, to be changed and put back.
    pub(crate) fn take(&mut self, entry: Entry) -> Block {
        self.routines.remove(&entry).unwrap_or_default()
    }

    /// Replaces each routine with what `change` makes of it.
    pub(crate) fn transform(&mut self, mut change: impl FnMut(&mut Flow, Block) -> Block) {
        for (entry, block) in std::mem::take(&mut self.routines) {
            let changed = change(self, block);
            self.routines.insert(entry, changed);
        }
    }
}

//! What the interpreter remembers, so that folds cost what the language promises.
//!
//! A result is kept under a [`Key`]: the expression, the values of the locals that it uses, and the time at which the
//! state that it reads was last written. Forgetting any of it changes no result.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::call::Frame;
use super::group::{Member, Placed};
use super::magnitudes::Survey;
use super::{Machine, Operand, walk};
use crate::program::{
    Among, ColumnId, Expression, ExpressionId, ExpressionKind, Fold, FunctionId, GlobalId, LocalId, Program, Rows,
    TableId,
};

#[derive(Default)]
pub(super) struct Memory {
    /// The number of operations done.
    pub work: u64,
    pub evidence: Vec<Operand>,
    pub survey: Option<Box<Survey>>,
    pub differences: super::differences::Differences,
    /// For each function that has run, the offset of each local and then the size of its frame.
    pub offsets: Vec<usize>,
    layouts: FxHashMap<FunctionId, (usize, usize)>,
    uses: FxHashMap<ExpressionId, Arc<Uses>>,
    /// The number of writes to state so far, and the last that touched each input.
    clock: u64,
    written: FxHashMap<Input, u64>,
    pub folds: Cache<Vec<u32>>,
    pub groups: Cache<Arc<Vec<Member>>>,
    pub grids: Cache<Arc<Vec<Placed>>>,
}

/// A piece of state that an expression can read.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Input {
    Step,
    Global(GlobalId),
    Column(ColumnId),
    /// Which rows a table has.
    Rows(TableId),
}

impl Memory {
    /// Where a function's offsets start, and the size of its frame.
    pub fn layout(&mut self, program: &Program, function: FunctionId) -> (usize, usize) {
        *self.layouts.entry(function).or_insert_with(|| {
            let (start, mut size) = (self.offsets.len(), 0);
            for local in program.functions[function].locals.values() {
                self.offsets.push(size);
                size += program.width(local.ty) as usize;
            }
            self.offsets.push(size);
            (start, size)
        })
    }

    pub fn note_write(&mut self, input: Input) {
        self.clock += 1;
        self.written.insert(input, self.clock);
    }

    /// For when any state may have changed.
    pub fn forget(&mut self) {
        (self.folds, self.groups, self.grids) = Default::default();
    }

    fn last_write(&self, input: Input) -> u64 {
        self.written.get(&input).copied().unwrap_or(0)
    }
}

/// All that the value of an expression depends on.
pub(super) struct Key {
    pub words: Vec<u32>,
    written: u64,
}

/// Results, of which each key keeps the latest. It empties itself when it grows large.
#[derive(Default)]
pub(super) struct Cache<T> {
    entries: FxHashMap<Vec<u32>, (u64, T)>,
    /// The rows held by all entries.
    rows: usize,
}

impl<T> Cache<T> {
    const MOST_ENTRIES: usize = 1 << 16;
    const MOST_ROWS: usize = 1 << 22;

    pub fn get(&self, key: &Key) -> Option<&T> {
        self.entries.get(&key.words).filter(|entry| entry.0 == key.written).map(|entry| &entry.1)
    }

    pub fn insert(&mut self, key: Key, value: T, rows: usize) {
        if self.entries.len() >= Self::MOST_ENTRIES || (self.rows > Self::MOST_ROWS && self.entries.len() >= 32) {
            self.entries.clear();
            self.rows = 0;
        }
        if self.entries.insert(key.words, (key.written, value)).is_none() {
            self.rows += rows;
        }
    }
}

impl Machine<'_> {
    /// The key of an expression that is evaluated for every value of the local `row`.
    pub(super) fn key(&mut self, expression: ExpressionId, row: LocalId) -> Key {
        let mut key = Key { words: Vec::with_capacity(16), written: 0 };
        self.extend_key(&mut key, self.frame, expression, row);
        key
    }

    /// The key of a fold's table, sorted by `order`.
    pub(super) fn sort_key(&mut self, fold: &Fold, order: ExpressionId) -> Key {
        let mut key = self.key(order, fold.row);
        key.written = key.written.max(self.memory.last_write(Input::Rows(fold.table())));
        key
    }

    fn extend_key(&mut self, key: &mut Key, frame: Frame, expression: ExpressionId, row: LocalId) {
        let program = self.program;
        let uses = self.memory.uses.entry(expression).or_insert_with(|| Uses::of(program, expression).into()).clone();
        key.words.push(expression.0);
        for &local in uses.locals.iter().filter(|&&local| local != row) {
            key.words.extend_from_slice(&self.stack[self.span_of(frame, local)]);
        }
        for &column in &uses.own_columns {
            let start = self.stack.len();
            self.own_column(column);
            key.words.extend(self.stack.drain(start..));
        }
        for &position in &uses.inouts {
            let start = self.stack.len();
            self.push_inout(frame, position);
            key.words.extend(self.stack.drain(start..));
        }
        key.written = uses.inputs.iter().map(|&input| self.memory.last_write(input)).fold(key.written, u64::max);
        for whole in uses.wholes.iter().map(|&parameter| frame.wholes[parameter as usize]) {
            crate::deep(|| self.extend_key(key, self.callers[frame.caller], whole.value, whole.row));
        }
    }
}

/// What an expression takes from outside itself.
#[derive(Default)]
struct Uses {
    locals: BTreeSet<LocalId>,
    own_columns: BTreeSet<ColumnId>,
    inouts: BTreeSet<u32>,
    wholes: BTreeSet<u32>,
    inputs: BTreeSet<Input>,
}

impl Uses {
    fn of(program: &Program, root: ExpressionId) -> Self {
        let (mut uses, mut bound) = (Self::default(), Vec::new());
        let within = walk::subexpressions(program, [root]);
        for &id in &within {
            uses.note_frame(&program.expressions[id].kind, &mut bound);
        }
        uses.locals.retain(|local| !bound.contains(local));
        let called = walk::reached_functions(program, within.iter().filter_map(|&id| walk::callee(program, id)));
        let bodies = called.into_iter().flat_map(|function| walk::expressions(program, function));
        let reached = within.iter().copied().chain(bodies);
        uses.inputs = reached.filter_map(|id| input(&program.expressions[id])).collect();
        uses
    }

    /// Notes what one operation takes from its frame, and adds the rows that it sets itself to `bound`.
    fn note_frame(&mut self, kind: &ExpressionKind, bound: &mut Vec<LocalId>) {
        match kind {
            ExpressionKind::Local(local) => self.locals.extend([local]),
            ExpressionKind::Own { column } => self.own_columns.extend([column]),
            ExpressionKind::Inout(position) => self.inouts.extend([position]),
            ExpressionKind::Whole { parameter, row } => {
                self.wholes.insert(*parameter);
                self.locals.insert(*row);
            }
            ExpressionKind::At { from, row, .. } => {
                self.locals.insert(*from);
                bound.push(*row);
            }
            ExpressionKind::Sample { row, .. } | ExpressionKind::AtRow { row, .. } => bound.push(*row),
            ExpressionKind::Fold(fold) => {
                bound.push(fold.row);
                if let Among::By { target, .. } = fold.among {
                    self.locals.insert(target);
                }
            }
            ExpressionKind::Call(call) => bound.extend(call.wholes.iter().map(|whole| whole.row)),
            _ => {}
        }
    }
}

/// The state that one operation reads.
fn input(expression: &Expression) -> Option<Input> {
    match expression.kind {
        ExpressionKind::Step => Some(Input::Step),
        ExpressionKind::Global(global) => Some(Input::Global(global)),
        ExpressionKind::Field { column, .. } => Some(Input::Column(column)),
        ExpressionKind::RowAt { table, .. } | ExpressionKind::Lookup { table, .. } => Some(Input::Rows(table)),
        ExpressionKind::Fold(ref fold) => match fold.over {
            Rows::Table(table) => Some(Input::Rows(table)),
            Rows::Range(_) => None,
        },
        _ => None,
    }
}

//! Writes steps, and copies them.
//!
//! A value may be used where its block is no longer open. Its steps are then copied to where it is needed, as far back
//! as values that are at hand or that have been [renamed](Builder::rename). That is how code moves out of rows, into
//! another pass, or to another row.

use std::cell::Cell;
use std::mem::take;
use std::rc::Rc;

use lusine_syntax::{Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::*;
use crate::arena::Arena;
use crate::deep;
use crate::program::{Axis, Column, ColumnId, DefaultWord, FunctionId, Lifetime, Program, TableId, Type};

const MOST_VALUES: usize = 2_000_000;

struct Frame {
    block: Block,
    /// Whether it runs once for each of some rows.
    rows: bool,
    computed: FxHashMap<(Op, Vec<Value>, Type), Value>,
    /// How many renamings there were when it opened.
    renamings: usize,
}

pub(super) struct Builder<'p> {
    pub program: &'p mut Program,
    pub values: Arena<Value, Definition>,
    /// Where new steps stand in the source.
    pub span: Span,
    /// Whether new steps are left out when nothing uses them, whatever faults they could have.
    pub quiet: bool,
    /// Whether an adjoint may be infinite where all values are finite, so that it must not meet a slope of 0 either.
    pub steep: bool,
    /// Whether a decomposition has been reversed whose vectors were used without its values.
    pub has_bare_vectors: bool,
    /// Values that are never copied out of their block, since a derivative is being taken by them.
    pub pinned: FxHashSet<Value>,
    /// The first thing that went wrong. What is built after that is never used.
    pub error: Option<Diagnostic>,
    frames: Vec<Frame>,
    /// How deep each scope is, while it is open.
    depths: Arena<Scope, Option<usize>>,
    constants: FxHashMap<(Type, [u32; 2]), Value>,
    names: FxHashMap<Value, Value>,
    /// Each renaming, with the name that it replaced.
    renamings: Vec<(Value, Option<Value>)>,
    /// Whether steps are being copied for their values alone.
    fetching: bool,
    /// The decompositions since the stretch began. Equal calls share one, so that its parts are reversed together.
    decompositions: FxHashMap<CallKey, Rc<Step>>,
}

/// A kernel and its arguments.
type CallKey = (FunctionId, Vec<Value>);

impl<'p> Builder<'p> {
    pub fn new(program: &'p mut Program, span: Span) -> Self {
        Self {
            program,
            values: Arena::default(),
            span,
            quiet: false,
            steep: false,
            has_bare_vectors: false,
            pinned: FxHashSet::default(),
            error: None,
            frames: Vec::new(),
            depths: [Some(0), None, None].into_iter().collect(),
            constants: FxHashMap::default(),
            names: FxHashMap::default(),
            renamings: Vec::new(),
            fetching: false,
            decompositions: FxHashMap::default(),
        }
    }

    pub fn fail(&mut self, problem: Diagnostic) {
        self.error.get_or_insert(problem);
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    pub fn axes(&self, table: TableId) -> &[Axis] {
        self.program.tables[table].lattice.as_ref().map_or(&[], |lattice| &lattice.axes)
    }

    pub fn table_of(&self, relation: Value) -> TableId {
        match self.ty(relation) {
            Type::Relation(table) => table,
            other => unreachable!("{other:?} names no row"),
        }
    }

    fn define(&mut self, ty: Type, scope: Scope, origin: Origin) -> Value {
        if self.values.len() == MOST_VALUES {
            let problem = format!("this derivative passes the limit of {MOST_VALUES} operations");
            self.fail(Diagnostic::error(self.span, problem).hint("keep inner results in columns"));
        }
        self.values.push(Definition { ty: super::scalars::plain(ty), scope, origin })
    }

    pub fn constant(&mut self, ty: Type, words: &[u32]) -> Value {
        let key = (super::scalars::plain(ty), [words[0], words.get(1).copied().unwrap_or(0)]);
        self.constants.get(&key).copied().unwrap_or_else(|| {
            let value = self.define(ty, Scope::EVERYWHERE, Origin::Constant(key.1));
            self.constants.insert(key, value);
            value
        })
    }

    pub fn words(&self, value: Value) -> Option<[u32; 2]> {
        if let Origin::Constant(words) = self.values[value].origin { Some(words) } else { None }
    }

    pub fn step_of(&self, value: Value) -> Option<Rc<Step>> {
        if let Origin::Step(step) = &self.values[value].origin { Some(step.clone()) } else { None }
    }

    pub fn input(&mut self, ty: Type) -> Value {
        self.define(ty, Scope::EVERYWHERE, Origin::Input)
    }

    /// A parameter of a block, which is yet to be listed there.
    pub fn parameter_of(&mut self, scope: Scope, ty: Type) -> Value {
        self.define(ty, scope, Origin::Parameter)
    }

    pub fn parameter(&mut self, ty: Type) -> Value {
        let value = self.parameter_of(self.scope(), ty);
        self.frame().block.parameters.push(value);
        value
    }

    /// A parameter for each of `values`, of its type.
    pub fn parameters_like(&mut self, values: &[Value]) -> Vec<Value> {
        self.types(values).into_iter().map(|ty| self.parameter(ty)).collect()
    }

    /// A value that no block gives. What uses it is never [uniform](Self::is_uniform).
    pub fn stray(&mut self, ty: Type) -> Value {
        self.parameter_of(Scope::NOWHERE, ty)
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a block is open")
    }

    pub fn scope(&self) -> Scope {
        self.frames.last().expect("a block is open").block.scope
    }

    pub fn open(&mut self, rows: bool) {
        let block = Block { scope: self.depths.push(Some(self.frames.len())), ..Block::ABSENT };
        self.frames.push(Frame { block, rows, computed: FxHashMap::default(), renamings: self.renamings.len() });
    }

    /// Opens a block for the rows of a table or a range, and gives its row.
    pub fn open_rows(&mut self, table: Option<TableId>) -> Value {
        self.open(true);
        self.parameter(table.map_or(Type::Integer, Type::Relation))
    }

    pub fn close(&mut self, results: &[Value]) -> Block {
        let results = self.fetch_all(results);
        let Frame { block, renamings, .. } = self.frames.pop().expect("a block is open");
        self.depths[block.scope] = None;
        self.forget_names(renamings);
        Block { results, ..block }
    }

    /// The depth of the innermost block that runs only once.
    fn top(&self) -> usize {
        self.frames.iter().position(|frame| frame.rows).unwrap_or(self.frames.len()) - 1
    }

    pub fn in_rows(&self) -> bool {
        self.top() + 1 < self.frames.len()
    }

    /// The row of the outermost fold that is open.
    pub fn outermost_row(&self) -> Option<Value> {
        self.frames.get(self.top() + 1)?.block.parameters.first().copied()
    }

    /// Whether the parameters of these blocks are the same for all the rows that are open.
    pub fn is_uniform(&self, scopes: &[Scope]) -> bool {
        let top = self.top();
        scopes.iter().all(|&scope| self.depths[scope].is_some_and(|depth| depth <= top))
    }

    /// The blocks whose parameters some of `values` depend on.
    pub fn scopes(&self, values: &[Value]) -> Vec<Scope> {
        let mut scopes = Vec::new();
        for definition in values.iter().map(|&value| &self.values[value]) {
            match &definition.origin {
                Origin::Constant(_) | Origin::Input => {}
                Origin::Parameter => scopes.push(definition.scope),
                Origin::Step(step) => scopes.extend(&step.scopes),
            }
        }
        scopes.sort_unstable();
        scopes.dedup();
        scopes
    }

    /// Whether a value is given outside all the rows that are open.
    pub fn is_at_top(&self, value: Value) -> bool {
        self.is_uniform(&[self.values[value].scope])
    }

    /// Sets the rows that are open aside, so that new steps go before them, until [`Self::resume`].
    pub fn suspend(&mut self) -> Suspended {
        let frames = self.frames.split_off(self.top() + 1);
        frames.iter().for_each(|frame| self.depths[frame.block.scope] = None);
        Suspended { frames, renamings: self.renamings.len() }
    }

    pub fn resume(&mut self, suspended: Suspended) {
        self.forget_names(suspended.renamings);
        for frame in suspended.frames {
            self.depths[frame.block.scope] = Some(self.frames.len());
            self.frames.push(frame);
        }
    }

    /// Starts a stretch of the open block that shares no step with what came before, and keeps its renamings to itself.
    pub fn begin(&mut self) -> Stretch {
        let (renamings, decompositions) = (self.renamings.len(), take(&mut self.decompositions));
        let frame = self.frame();
        Stretch { first: frame.block.steps.len(), computed: take(&mut frame.computed), decompositions, renamings }
    }

    /// Gives the steps of a stretch, which stay in their block.
    pub fn end(&mut self, stretch: Stretch) -> Vec<Rc<Step>> {
        self.forget_names(stretch.renamings);
        self.decompositions = stretch.decompositions;
        let frame = self.frame();
        frame.computed = stretch.computed;
        frame.block.steps[stretch.first..].to_vec()
    }

    /// Takes back the last steps of the open block.
    pub fn retract(&mut self, count: usize) {
        let steps = &mut self.frame().block.steps;
        steps.truncate(steps.len() - count);
    }

    /// Lets `new` stand for `old` until the block or stretch ends.
    pub fn rename(&mut self, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new).filter(|(old, new)| old != new) {
            self.renamings.push((old, self.names.insert(old, new)));
        }
    }

    fn forget_names(&mut self, kept: usize) {
        for (old, earlier) in self.renamings.drain(kept..).rev() {
            match earlier {
                Some(earlier) => self.names.insert(old, earlier),
                None => self.names.remove(&old),
            };
        }
    }

    /// A value at hand that equals `value`.
    pub fn fetch(&mut self, mut value: Value) -> Value {
        while self.depths[self.values[value].scope].is_none() {
            value = match (self.names.get(&value), self.step_of(value)) {
                (Some(&name), _) => name,
                (None, Some(step)) if !self.pinned.contains(&value) && self.error.is_none() => {
                    let before = (self.fetching, self.quiet);
                    (self.fetching, self.quiet) = (true, true);
                    deep(|| self.copy(&step));
                    (self.fetching, self.quiet) = before;
                    match self.names.get(&value) {
                        Some(&name) => name,
                        None => return self.stray(self.ty(value)),
                    }
                }
                _ if self.values[value].scope == Scope::NOWHERE => break,
                _ => return self.stray(self.ty(value)),
            };
        }
        self.names.get(&value).copied().unwrap_or(value)
    }

    pub fn fetch_all(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.fetch(value)).collect()
    }

    /// The values from outside that a block uses.
    pub fn free_in(&self, blocks: &[Block]) -> Vec<Value> {
        let mut free = Vec::new();
        for block in blocks {
            let used = block.steps.iter().flat_map(|step| &step.free).chain(&block.results).copied();
            free.extend(used.filter(|&value| self.values[value].scope != block.scope && self.words(value).is_none()));
        }
        free.sort_unstable();
        free.dedup();
        free
    }

    /// Makes a step that gives `results`, without placing it.
    pub fn step(&mut self, kind: Kind, operands: Vec<Value>, blocks: Vec<Block>, results: Vec<Value>) -> Rc<Step> {
        let mut free = self.free_in(&blocks);
        free.extend(operands.iter().filter(|&&operand| self.words(operand).is_none()));
        let sends = matches!(kind, Kind::Send(_)) || blocks.iter().flat_map(|it| &it.steps).any(|step| step.sends);
        let (scopes, checks) = (self.scopes(&free), Cell::new(!self.quiet));
        let step = Rc::new(Step { kind, operands, blocks, results, free, scopes, sends, checks, span: self.span });
        step.results.iter().for_each(|&result| self.values[result].origin = Origin::Step(step.clone()));
        step
    }

    /// Adds a step, whose results have these types.
    pub fn push(&mut self, kind: Kind, operands: &[Value], blocks: Vec<Block>, types: &[Type]) -> Vec<Value> {
        let (operands, scope) = (self.fetch_all(operands), self.scope());
        let results: Vec<_> = types.iter().map(|&ty| self.define(ty, scope, Origin::Parameter)).collect();
        let step = self.step(kind, operands, blocks, results.clone());
        self.frame().block.steps.push(step);
        results
    }

    pub fn apply(&mut self, op: Op, operands: &[Value], ty: Type) -> Value {
        let mut operands = self.fetch_all(operands);
        if let Some(value) = self.simplify(op, &mut operands, ty) {
            return value;
        }
        let key = (op, operands, ty);
        if let Some(&known) = self.frame().computed.get(&key).filter(|_| op != Op::Alias) {
            return known;
        }
        let value = self.push(Kind::Apply(op), &key.1, Vec::new(), &[ty])[0];
        self.frame().computed.insert(key, value);
        value
    }

    /// The parts that an equal call of a decomposition gave, if they are at hand.
    pub fn decomposition(&self, call: &CallKey) -> Option<Vec<Value>> {
        let parts = &self.decompositions.get(call)?.results;
        self.depths[self.values[parts[0]].scope].map(|_| parts.clone())
    }

    pub fn note_decomposition(&mut self, call: CallKey, results: &[Value]) {
        let step = results.first().and_then(|&first| self.step_of(first));
        self.decompositions.extend(step.filter(|step| step.is_decomposition()).map(|step| (call, step)));
    }

    /// Adds a column of zeros, before all the rows that are open.
    pub fn column(&mut self, name: &str, table: TableId, ty: Type) -> ColumnId {
        let outside = vec![DefaultWord::Constant(0); self.program.width(ty) as usize];
        let column = Column { name: name.to_owned(), table, ty, outside, lifetime: Lifetime::Scratch };
        let (column, top) = (self.program.columns.push(column), self.top());
        let step = self.step(Kind::Column(column), Vec::new(), Vec::new(), Vec::new());
        self.frames[top].block.steps.push(step);
        column
    }

    /// Adds a copy of a step, and renames its results.
    pub fn copy(&mut self, step: &Step) {
        self.copy_with(step, &mut Self::copy_all);
    }

    pub fn copy_all(&mut self, steps: &[Rc<Step>]) {
        steps.iter().for_each(|step| deep(|| self.copy(step)));
    }

    /// The same, where `inside` copies the steps of each of its blocks.
    pub fn copy_with(&mut self, step: &Step, inside: &mut dyn FnMut(&mut Self, &[Rc<Step>])) {
        if self.error.is_some() || (self.fetching && matches!(step.kind, Kind::Send(_) | Kind::Store(_))) {
            return;
        }
        let before = (self.span, self.quiet);
        (self.span, self.quiet) = (step.span, self.quiet || !step.checks.get());
        self.fetch_all(&step.free);
        let rows = matches!(step.kind, Kind::Fold(_) | Kind::Pass(_) | Kind::Row);
        let blocks = step.blocks.iter().map(|block| self.copy_block(block, rows, inside)).collect();
        let types = self.types(&step.results);
        let results = match step.kind {
            Kind::Apply(op) => vec![self.apply(op, &step.operands, types[0])],
            _ => self.push(step.kind.clone(), &step.operands, blocks, &types),
        };
        self.rename(&step.results, &results);
        (self.span, self.quiet) = before;
    }

    pub fn copy_block(&mut self, block: &Block, rows: bool, inside: &mut dyn FnMut(&mut Self, &[Rc<Step>])) -> Block {
        self.open(rows);
        let parameters = self.parameters_like(&block.parameters);
        self.rename(&block.parameters, &parameters);
        inside(self, &block.steps);
        self.close(&block.results)
    }

    /// Copies the steps of a block to here, with `arguments` for its parameters. Gives them, and its results.
    pub fn replay(&mut self, block: &Block, arguments: &[Value]) -> (Vec<Rc<Step>>, Vec<Value>) {
        let stretch = self.begin();
        self.rename(&block.parameters, arguments);
        self.copy_all(&block.steps);
        let results = self.fetch_all(&block.results);
        (self.end(stretch), results)
    }
}

/// The blocks that [`Builder::suspend`] has set aside.
pub(super) struct Suspended {
    frames: Vec<Frame>,
    renamings: usize,
}

pub(super) struct Stretch {
    first: usize,
    computed: FxHashMap<(Op, Vec<Value>, Type), Value>,
    decompositions: FxHashMap<CallKey, Rc<Step>>,
    renamings: usize,
}

//! Cuts routines into pieces. A value that passes from one piece to another goes through a slot.

mod chain;
mod reduce;
mod regions;
mod resize;
mod sort;

use std::collections::BTreeSet;

use lusine_syntax::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::divergence::diverges_deeply;
use super::memory::Packing;
use super::piece::{BackBuffers, LANES, Node, Once, Partials, Piece, Resize, Rows, Task};
use super::spread::{Spreader, Stage};
use super::static_loops::StaticLoops;
use super::tail::last_piece;
use super::totals::Totals;
use super::{Limits, Target};
use crate::deep;
use crate::flow::{Block, ColumnId, Each, Flow, Kind, Op, SlotId, Statement, Value, free_values, size, visit};

/// The most workgroups that share the rows of a pass between them in chunks.
const MOST_CHUNKS: u32 = 2048;
/// Enough to fill a device, and no more, since each empties its bins once.
const BINNING_WORKGROUPS: u32 = 1024;
/// With this many rows a device is busy enough for each thread to take several.
const FEWEST_DEEP_ROWS: u32 = 1 << 18;

pub struct Scheduler<'a> {
    pub flow: &'a mut Flow,
    target: Target,
    limits: Limits,
    static_loops: &'a StaticLoops,
    packing: Packing,
    slots: FxHashMap<Value, SlotId>,
    /// The partial results that a pass may hand to its tail.
    pub published: BTreeSet<ColumnId>,
    /// The columns that trade buffers.
    pub swapped: BTreeSet<ColumnId>,
    back_buffers: BackBuffers,
    /// Columns that hold nothing from one use to the next, by purpose and length.
    scratch: FxHashMap<(&'static str, u32), ColumnId>,
    /// The source statements behind the last pass.
    origins: Vec<Span>,
    pub spreader: Option<Spreader>,
    /// The conditions of the loops that go round as often every time.
    pub steady: FxHashSet<Value>,
}

/// Nodes, and the ends of folds and the scalar code after them that are not yet a piece.
#[derive(Default)]
struct Sequence {
    nodes: Vec<Node>,
    totals: Vec<Totals>,
    scalars: Vec<Statement>,
}

impl<'a> Scheduler<'a> {
    pub fn new(flow: &'a mut Flow, target: Target, static_loops: &'a StaticLoops, packing: Packing) -> Self {
        let (slots, published, swapped, back_buffers, scratch, origins) = Default::default();
        Scheduler {
            flow,
            target,
            limits: target.limits,
            static_loops,
            packing,
            slots,
            published,
            back_buffers,
            scratch,
            origins,
            swapped,
            spreader: None,
            steady: FxHashSet::default(),
        }
    }

    pub fn routine(&mut self, mut block: Block) -> Vec<Node> {
        reduce::add_line_by_line(self.flow, &mut block.statements);
        let sequence = self.sequence(block.statements);
        let mut nodes = self.finish(sequence);
        self.leave_values(&mut nodes);
        nodes
    }

    fn sequence(&mut self, statements: Vec<Statement>) -> Sequence {
        let mut sequence = Sequence::default();
        statements.into_iter().for_each(|statement| deep(|| self.statement(statement, &mut sequence)));
        sequence
    }

    fn statement(&mut self, statement: Statement, out: &mut Sequence) {
        if !statement.is_parallel() {
            return out.scalars.push(statement);
        }
        match statement {
            Statement::If { condition, then, otherwise, results } => {
                self.branch(condition, [then, otherwise], &results, out);
            }
            Statement::Loop(repeated) => self.repetition(repeated, out),
            Statement::Pass(each) => self.pass(each, out),
            Statement::Chain(passes) => self.chain(passes, out),
            Statement::Sort(sort) => self.sort(sort, out),
            _ => unreachable!("nothing else holds a pass"),
        }
    }

    fn pass(&mut self, each: Each, out: &mut Sequence) {
        let stages = match &mut self.spreader {
            Some(spreader) => spreader.stages(self.flow, each),
            None => vec![Stage::Plain(Statement::Pass(each))],
        };
        for stage in stages {
            match stage {
                Stage::Plain(Statement::Pass(each)) if each.resizes() => self.resize(each, out),
                Stage::Plain(Statement::Pass(each)) => self.rows(each, None, out),
                Stage::Plain(scalar) => out.scalars.push(scalar),
                Stage::Blocks(each, partials) => self.rows(each, Some(partials), out),
            }
        }
    }

    /// With `blocks`, the pass leaves its folds there, unfinished.
    fn rows(&mut self, mut each: Each, blocks: Option<Partials>, out: &mut Sequence) {
        let mut diverges_deeply = diverges_deeply(&each);
        if diverges_deeply && !each.folds.is_empty() {
            (each, diverges_deeply) = (self.leave_folds_for_later(each, out), false);
        }
        let back_buffers = self.back_buffers(overwritten(&each));
        let repeats = each.holds(|inner| matches!(inner, Statement::Loop(_) | Statement::Fold(_)));
        let light =
            !repeats && size(&each.body) <= 100 && each.through.is_none() && !self.target.emulates_doubles_in(&each);
        let depth = if light && each.most >= FEWEST_DEEP_ROWS { 4 } else { 1 };
        let (partials, lengths) = if blocks.is_some() { (blocks, None) } else { self.partials(&each).unzip() };
        let positions = partials
            .as_ref()
            .map_or(each.most.into(), |partials| u64::from(partials.blocks) * u64::from(partials.block));
        let mut workgroups = positions.div_ceil((depth * LANES).into()) as u32;
        if each.to.constant().is_none() && each.table.is_none() {
            workgroups = workgroups.min(MOST_CHUNKS);
        }
        let binned = !diverges_deeply && self.is_worth_binning(&each, workgroups.min(BINNING_WORKGROUPS));
        if binned {
            workgroups = workgroups.min(BINNING_WORKGROUPS);
        }
        let (folds, left) = (each.folds.clone(), partials.clone().zip(lengths));
        let rows = Rows { each, back_buffers: back_buffers.clone(), depth, binned, partials, diverges_deeply };
        self.add(Task::Rows(rows), workgroups, out);
        self.swap_buffers(&back_buffers, out);
        if let Some((partials, lengths)) = left {
            self.conclude(folds, partials.columns, lengths, partials.layout.is_some(), out);
        }
    }

    /// Whether each of `workgroups` has room for all the totals that `each` updates, and more rows than groups.
    fn is_worth_binning(&self, each: &Each, workgroups: u32) -> bool {
        let lengths = each.updates.iter().map(|update| self.flow.columns[update.column].length);
        let words: u64 = lengths.clone().map(u64::from).sum();
        // The rest is for the pieces that may share its shader.
        4 * words <= u64::from(self.limits.workgroup_bytes / 2)
            && lengths.max().is_some_and(|groups| groups <= each.most / workgroups.max(1))
    }

    fn back_buffers(&mut self, columns: impl IntoIterator<Item = ColumnId>) -> BackBuffers {
        let second = |column: ColumnId| {
            let first = self.flow.columns[column].clone();
            let new = || self.flow.add_column(format!("next {}", first.label), first.kind, first.length, first.table);
            (column, *self.back_buffers.entry(column).or_insert_with(new))
        };
        columns.into_iter().map(second).collect()
    }

    /// Makes each column hold what its back buffer was given.
    fn swap_buffers(&mut self, back_buffers: &BackBuffers, out: &mut Sequence) {
        // Small work copies, so that one workgroup can go on from it to more.
        let small = last_piece(&mut out.nodes).is_none_or(|piece| piece.is_small(self.flow));
        for (&first, &second) in back_buffers {
            let swaps = self.packing.allows_swaps(self.flow.columns[first].length, small);
            self.swapped.extend([first, second].into_iter().filter(|_| swaps));
            let node = if swaps { Node::Swap(first, second) } else { copy(self.flow, second, first) };
            self.push(node, out);
        }
    }

    fn scratch(&mut self, purpose: &'static str, length: u32) -> ColumnId {
        let new = || self.flow.add_column(purpose.to_owned(), Kind::Integer, length, None);
        *self.scratch.entry((purpose, length)).or_insert_with(new)
    }

    fn add(&mut self, task: Task, workgroups: u32, out: &mut Sequence) {
        if !task.passes().is_empty() {
            let origins: BTreeSet<Span> = task.passes().iter().flat_map(|pass| pass.origins.iter().copied()).collect();
            self.origins = origins.into_iter().collect();
        }
        let node = self.piece(task, workgroups);
        self.push(node, out);
    }

    fn push(&mut self, node: Node, out: &mut Sequence) {
        out.nodes = self.finish(std::mem::take(out));
        out.nodes.push(node);
    }

    fn finish(&mut self, Sequence { mut nodes, totals, scalars }: Sequence) -> Vec<Node> {
        if !(totals.is_empty() && scalars.is_empty()) {
            nodes.push(self.piece(Task::Once(Once { totals, statements: scalars, stop: None }), 1));
        }
        nodes
    }

    fn piece(&mut self, task: Task, workgroups: u32) -> Node {
        let mut values = match &task {
            Task::Once(once) => free_values(&once.statements),
            Task::Rank { count, .. } | Task::Starts { count, .. } => vec![*count],
            Task::Histogram(digit) | Task::Scatter(digit) => vec![digit.count],
            Task::Copy { .. } | Task::Offsets(_) | Task::Scan(_) => vec![],
            Task::Rows(_) | Task::Tally(_) | Task::Resize(_) | Task::Chain(_) => {
                free_values(&[Statement::Chain(task.passes().to_vec())])
            }
        };
        if let Task::Scan(scan) | Task::Resize(Resize { scan, diverges_deeply: false, .. }) = &task {
            values.extend(scan.targets.iter().map(|(_, count)| *count));
        }
        let mut seen = FxHashSet::default();
        if let Task::Once(once) = &task {
            seen.extend(once.totals.iter().flat_map(Totals::results));
        }
        values.retain(|value| value.constant().is_none() && seen.insert(*value));
        let given = values.extract_if(.., |value| self.static_loops.known.contains(value));
        let given = given.map(|value| (value, self.static_loops.constants.get(&value).copied())).collect();
        let inputs = values.into_iter().map(|value| (value, self.slot(value))).collect();
        let origins = match &task {
            Task::Once(once) if once.is_serial() => vec![],
            Task::Once(once) => once.totals.iter().flat_map(|totals| totals.origins.iter().copied()).collect(),
            _ => self.origins.clone(),
        };
        Node::Piece(Box::new(Piece { task, workgroups, inputs, given, origins, tail: vec![] }))
    }

    fn slot(&mut self, value: Value) -> SlotId {
        *self.slots.entry(value).or_insert_with(|| self.flow.add_slot(value.to_string(), value.kind(), 0))
    }

    /// Has scalar code leave in slots the values that later pieces take.
    fn leave_values(&self, nodes: &mut [Node]) {
        for node in nodes {
            if let Node::Piece(piece) = node
                && let Task::Once(Once { totals, statements, .. }) = &mut piece.task
            {
                self.leave_named(totals.iter().flat_map(Totals::results).collect(), statements);
            }
            deep(|| self.leave_values(node.body_mut()));
        }
    }

    /// The same, for `names` and the names that `statements` give, in their branches too.
    fn leave_named(&self, mut names: Vec<Value>, statements: &mut Vec<Statement>) {
        for statement in statements.iter_mut() {
            names.extend(statement.outputs());
            if let Statement::If { then, .. } = statement {
                deep(|| self.leave_named(vec![], &mut then.statements));
            }
        }
        let left = |value: Value| Some(Statement::Write { slot: *self.slots.get(&value)?, value });
        statements.extend(names.into_iter().filter_map(left));
    }
}

pub fn copy(flow: &Flow, from: ColumnId, to: ColumnId) -> Node {
    let workgroups = flow.columns[to].length.div_ceil(4 * LANES);
    Node::Piece(Box::new(Piece {
        task: Task::Copy { from, to },
        workgroups,
        inputs: vec![],
        given: vec![],
        origins: vec![],
        tail: vec![],
    }))
}

/// The columns that a pass stores and also loads at other rows.
fn overwritten(each: &Each) -> Vec<ColumnId> {
    let mut gathered = FxHashSet::default();
    visit(&each.body, &mut |statement| match statement {
        Statement::Let(_, Op::Load(column, position)) if *position != each.row => _ = gathered.insert(*column),
        _ => {}
    });
    each.stores.iter().map(|(column, _)| *column).filter(|column| gathered.contains(column)).collect()
}

//! Writes `Flow`, simplifying as it goes.
//!
//! An operation is folded if its operands are constants, shared if it was computed already, and hoisted out of every
//! loop that it does not depend on. Whole folds, branches and loops are hoisted out of passes in the same way.
//!
//! The builder keeps a stack of open blocks. A name's *depth* is the position on it of the block that gave the name,
//! and code can go as far out as the deepest name that it uses. [`hoist`] has an example.

mod hoist;
mod lift;
mod reach;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::simplify;
use super::ranges::Ranges;
use super::{
    Binary, Block, Each, Effects, FaultRegisterId, Flow, Kind, Location, MAIN_FAULT_REGISTER, Op, Rounds, Statement,
    Unary, Value,
};

/// The depth of a name whose block has ended.
const CLOSED: usize = usize::MAX;

/// What a block under construction is the body of.
pub(crate) enum Frame {
    Routine,
    Branch {
        condition: Value,
        taken: bool,
    },
    /// A loop that writes these places, or perhaps any.
    Loop {
        writes: Option<BTreeSet<Location>>,
    },
    /// A pass or a fold.
    Rows,
}

/// What a finished block needs of its surroundings.
#[derive(Default)]
pub(crate) struct Needs {
    /// The depths at which the names that it uses were given.
    depths: BTreeSet<usize>,
    faults: bool,
    inserts: bool,
}

impl Needs {
    pub fn and(mut self, other: Needs) -> Needs {
        self.depths.extend(other.depths);
        Needs { depths: self.depths, faults: self.faults || other.faults, inserts: self.inserts || other.inserts }
    }
}

/// An operation, with the time at which what it reads was last written.
type Computation = (Op, u32);

struct Open {
    frame: Frame,
    /// The rows of a pass or a fold, without its body.
    outline: Option<Each>,
    statements: Vec<Statement>,
    needs: Needs,
    /// What it has added to the builder's own lists, and takes away when it closes.
    computed: Vec<Computation>,
    checked: Vec<Value>,
    names: Vec<Value>,
}

pub(crate) struct Builder<'a> {
    pub flow: &'a mut Flow,
    /// The row that a fault here would name.
    pub blamed: Option<Value>,
    open: Vec<Open>,
    /// The depths of the open loops, passes and folds.
    loops: Vec<usize>,
    depths: FxHashMap<Value, usize>,
    definitions: FxHashMap<Value, Op>,
    /// The common subexpressions that are in scope.
    computed: FxHashMap<Computation, Value>,
    /// The conditions that have been checked already.
    checked: FxHashSet<Value>,
    /// The values that are never negative.
    rows: FxHashSet<Value>,
    pub(super) ranges: Ranges,
    /// When each place was last written, by `clock`, and when any may have been. A load is shared only between writes.
    written: FxHashMap<Location, u32>,
    all_written: u32,
    clock: u32,
}

impl<'a> Builder<'a> {
    pub fn new(flow: &'a mut Flow) -> Self {
        let mut builder = Builder {
            flow,
            blamed: None,
            open: Vec::new(),
            loops: Vec::new(),
            depths: FxHashMap::default(),
            definitions: FxHashMap::default(),
            computed: FxHashMap::default(),
            checked: FxHashSet::default(),
            rows: FxHashSet::default(),
            ranges: Ranges::default(),
            written: FxHashMap::default(),
            all_written: 0,
            clock: 0,
        };
        builder.open(Frame::Routine);
        builder
    }

    pub fn finish(mut self, results: Vec<Value>) -> Block {
        let mut block = self.close(results).0;
        super::remove_dead(&mut block);
        block
    }

    pub fn open(&mut self, frame: Frame) {
        match &frame {
            Frame::Loop { writes: Some(writes) } => writes.iter().for_each(|place| self.touch(*place)),
            Frame::Loop { writes: None } => {
                self.clock += 1;
                self.all_written = self.clock;
            }
            Frame::Routine | Frame::Branch { .. } | Frame::Rows => {}
        }
        if matches!(frame, Frame::Loop { .. } | Frame::Rows) {
            self.loops.push(self.open.len());
        }
        let (outline, statements, needs, computed, checked, names) = Default::default();
        self.open.push(Open { frame, outline, statements, needs, computed, checked, names });
    }

    /// Says which rows the innermost block is the body for.
    pub fn outline(&mut self, each: &Each) {
        self.open.last_mut().expect("a block is open").outline = Some(each.outline());
    }

    /// Ends the innermost block, which goes on to use `results`.
    pub fn close(&mut self, results: Vec<Value>) -> (Block, Needs) {
        self.note_uses(self.depth(), &results);
        let mut closed = self.open.pop().expect("a block is open");
        self.loops.pop_if(|depth| *depth == self.open.len());
        closed.computed.iter().for_each(|computation| _ = self.computed.remove(computation));
        closed.checked.iter().for_each(|holds| _ = self.checked.remove(holds));
        closed.needs.depths.split_off(&self.open.len());
        for name in closed.names {
            self.depths.insert(name, CLOSED);
        }
        (Block { statements: closed.statements, results }, closed.needs)
    }

    /// A name that the statement around the innermost block gives to it.
    pub fn binder(&mut self, kind: Kind) -> Value {
        let name = self.flow.name(kind);
        self.give(self.depth(), name);
        name
    }

    /// The operation that gave `value`, if one did.
    pub fn definition(&self, value: Value) -> Option<Op> {
        self.definitions.get(&value).copied()
    }

    /// Whether `value` was given by a block that is still open.
    pub fn is_visible(&self, value: Value) -> bool {
        self.depth_of(value) != CLOSED
    }

    /// The needs of a finished block that also uses `values`.
    pub fn needing(&self, mut needs: Needs, values: &[Value]) -> Needs {
        needs.depths.extend(values.iter().map(|value| self.depth_of(*value)).filter(|depth| *depth != CLOSED));
        needs
    }

    /// Records that `value` is never negative.
    pub fn row(&mut self, value: Value) -> Value {
        self.rows.insert(value);
        value
    }

    pub fn in_rows(&self) -> bool {
        self.top() < self.depth()
    }

    /// Whether `value` can be had at the top level.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.depth_of(value) <= self.top()
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.compute(Op::Unary(op, a), op.result(a.kind()))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        if op == Binary::Less && b == Value::ZERO && self.rows.contains(&a) {
            return Value::FALSE;
        }
        self.compute(Op::Binary(op, a, b), op.result(a.kind()))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.compute(Op::Select(condition, then, otherwise), then.kind())
    }

    pub fn op(&mut self, op: Op) -> Value {
        self.compute(op, op.result(self.flow))
    }

    fn compute(&mut self, op: Op, kind: Kind) -> Value {
        let op = match simplify(op, |value| self.definitions.get(&value).copied()) {
            Ok(value) => return value,
            Err(op) => op,
        };
        if let Some(value) = self.ranges.decide(op) {
            return value;
        }
        let computation = (op, op.source().map_or(0, |place| self.last_written(place)));
        if let Some(known) = self.computed.get(&computation) {
            return *known;
        }
        let operands: Vec<Value> = op.operands().into_iter().copied().collect();
        let needed = operands.iter().map(|operand| self.depth_of(*operand)).max().unwrap_or(0);
        let depth = self.outside_loops(needed, op.source());
        let name = self.flow.name(kind);
        self.append(depth, Statement::Let(name, op));
        self.definitions.insert(name, op);
        self.ranges.learn(name, op, self.flow);
        self.remember(depth, computation, name);
        name
    }

    /// Faults unless `holds`.
    pub fn check(&mut self, holds: Value, site: Value) {
        self.check_in(MAIN_FAULT_REGISTER, holds, site, self.blamed.unwrap_or(Value::NONE));
    }

    pub fn check_in(&mut self, fault_register: FaultRegisterId, holds: Value, site: Value, row: Value) {
        let depth = self.depth();
        if holds == Value::TRUE || (fault_register == MAIN_FAULT_REGISTER && !self.checked.insert(holds)) {
            return;
        }
        // The row is no need of the block's, since it is dropped if the block moves out.
        self.note_uses(depth, &[holds, site]);
        let open = &mut self.open[depth];
        open.checked.extend((fault_register == MAIN_FAULT_REGISTER).then_some(holds));
        open.needs.faults = true;
        open.statements.push(Statement::Check { holds, site, row, fault_register });
    }

    /// Adds a statement where the builder stands.
    pub fn push(&mut self, statement: Statement, needs: Needs) {
        let depth = self.depth();
        let mut effects = Effects::default();
        effects.add(self.flow, &statement);
        // What a pass inserts or sends lands when it ends.
        if let Statement::Pass(each) = &statement {
            effects = Effects::of_each(self.flow, each);
        }
        let inserts = matches!(statement, Statement::Insert { .. } | Statement::Send(_));
        if !inserts {
            effects.writes.into_iter().for_each(|place| self.touch(place));
        }
        if let Statement::Write { slot, value } = statement {
            self.remember(depth, (Op::Read(slot), self.last_written(Location::Slot(slot))), value);
        }
        self.adopt(depth, Needs { inserts: needs.inserts || inserts, ..needs });
        self.append(depth, statement);
    }

    fn depth(&self) -> usize {
        self.open.len() - 1
    }

    /// The depth of the innermost block at the top level.
    fn top(&self) -> usize {
        let rows = self.loops.iter().find(|depth| matches!(self.open[**depth].frame, Frame::Rows));
        rows.map_or(self.depth(), |depth| depth - 1)
    }

    fn depth_of(&self, value: Value) -> usize {
        self.depths.get(&value).copied().unwrap_or(0)
    }

    /// The depth outside every loop that neither gives a value at `needed` nor writes `source`.
    fn outside_loops(&self, needed: usize, source: Option<Location>) -> usize {
        let can_leave = |depth: &&usize| match (&self.open[**depth].frame, source) {
            _ if **depth <= needed => false,
            (Frame::Loop { writes }, Some(place)) => writes.as_ref().is_some_and(|writes| !writes.contains(&place)),
            _ => true,
        };
        self.loops.iter().rev().take_while(can_leave).last().map_or(self.depth(), |depth| depth - 1)
    }

    fn append(&mut self, depth: usize, statement: Statement) {
        self.note_uses(depth, &outer_operands(&statement));
        for output in statement.outputs() {
            self.give(depth, *output);
        }
        self.open[depth].statements.push(statement);
    }

    fn give(&mut self, depth: usize, name: Value) {
        self.depths.insert(name, depth);
        self.open[depth].names.push(name);
    }

    fn adopt(&mut self, depth: usize, needs: Needs) {
        let held = &mut self.open[depth].needs;
        *held = std::mem::take(held).and(needs);
    }

    fn note_uses(&mut self, depth: usize, values: &[Value]) {
        for value in values {
            let given = self.depth_of(*value);
            self.open[depth].needs.depths.insert(given);
        }
    }

    fn remember(&mut self, depth: usize, computation: Computation, value: Value) {
        self.computed.insert(computation, value);
        self.open[depth].computed.push(computation);
    }

    fn touch(&mut self, place: Location) {
        self.clock += 1;
        self.written.insert(place, self.clock);
    }

    fn last_written(&self, place: Location) -> u32 {
        self.written.get(&place).copied().unwrap_or(0).max(self.all_written)
    }
}

/// The operands that are used before any block of `statement` runs.
fn outer_operands(statement: &Statement) -> Vec<Value> {
    match statement {
        Statement::If { condition, .. } => vec![*condition],
        Statement::Loop(repeated) => match repeated.rounds {
            Rounds::Counted { from, to, .. } => repeated.initial.iter().copied().chain([from, to]).collect(),
            Rounds::While { .. } => repeated.initial.clone(),
        },
        Statement::Fold(each) | Statement::Pass(each) => vec![each.from, each.to],
        Statement::Index(index) => vec![index.each.to],
        Statement::Scatter(scatter) => vec![scatter.each.to],
        Statement::Chain(_) => vec![],
        Statement::Let(..)
        | Statement::Check { .. }
        | Statement::Collect { .. }
        | Statement::Write { .. }
        | Statement::Store { .. }
        | Statement::Insert { .. }
        | Statement::Send(_)
        | Statement::Sort(_) => statement.operands().into_iter().copied().collect(),
    }
}

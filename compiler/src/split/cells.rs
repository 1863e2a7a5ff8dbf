//! Turns code about a lattice's rows into code about the positions at which one part holds them.
//!
//! Nothing here folds constants, so that every part gives the same names and spills the same ones.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Lattices, Slabs};
use crate::deep;
use crate::flow::{
    Binary, Block, ColumnId, Each, FaultRegisterId, Flow, Kind, Op, Rounds, Statement, Value, int, visit,
};
use crate::program::TableId;

/// How the rows of a pass or a fold use the split lattices.
#[derive(Default)]
pub(super) struct Use {
    /// The split lattice that the rows are the cells of.
    pub table: Option<TableId>,
    /// The columns read at constant offsets, with the furthest along the last axis.
    pub reads: BTreeMap<ColumnId, u32>,
    /// The columns read at computed cells.
    pub roams: BTreeSet<ColumnId>,
    pub fault_registers: BTreeSet<FaultRegisterId>,
    /// Whether it can run on a stale halo: it cannot fault, and its loops end whatever the cells hold.
    pub wide: bool,
    /// The cell's own row and its neighbours', each with its offset.
    near: FxHashMap<Value, [i32; 3]>,
}

impl Use {
    pub fn of(lattices: &Lattices, each: &Each) -> Use {
        let table = each.table.filter(|table| lattices.slabs.contains_key(table));
        let mut found = Use { table, wide: true, ..Use::default() };
        found.near.extend(table.map(|_| (each.row, [0; 3])));
        let slabs = table.map(|table| (lattices.shapes[&table], &lattices.slabs[&table]));
        visit(&each.body, &mut |statement| match *statement {
            Statement::Let(name, Op::Shift { table, row, offset }) if row == each.row => {
                let is_near = |(shape, slabs): (_, &Slabs)| shape == table && slabs.along(offset) <= slabs.axis.size;
                found.near.extend(slabs.is_some_and(is_near).then_some((name, offset)));
            }
            Statement::Let(_, Op::Load(column, position)) if let Some(&holder) = lattices.columns.get(&column) => {
                match found.near.get(&position).filter(|_| table == Some(holder)) {
                    Some(&offset) => {
                        let planes = found.reads.entry(column).or_default();
                        *planes = lattices.slabs[&holder].along(offset).max(*planes);
                    }
                    None => _ = found.roams.insert(column),
                }
            }
            Statement::Check { fault_register, .. } => _ = found.fault_registers.insert(fault_register),
            Statement::Loop(ref repeated) => match repeated.rounds {
                Rounds::Counted { from, to, .. } => found.wide &= from.constant().and(to.constant()).is_some(),
                Rounds::While { .. } => found.wide = false,
            },
            Statement::Fold(ref fold) => found.wide &= fold.table.is_some() || fold.to.constant().is_some(),
            _ => {}
        });
        found.wide &= found.fault_registers.is_empty() && found.roams.is_empty();
        found
    }

    pub fn is_split(&self) -> bool {
        self.table.is_some() || !self.roams.is_empty()
    }
}

/// A pass over the cells that a part holds.
pub(super) struct Local {
    pub pass: Each,
    /// Whether the cell is the part's own.
    pub owned: Value,
    /// The names that are positions in the part's columns already.
    pub positions: FxHashSet<Value>,
    /// How many statements come before the code of the row.
    prelude: usize,
}

impl Local {
    pub fn new(flow: &mut Flow, lattices: &Lattices, mut pass: Each, used: &Use) -> Local {
        let table = used.table.expect("the pass is over a split lattice");
        let (slabs, part, cell) = (&lattices.slabs[&table], lattices.part, flow.name(Kind::Integer));
        let mut body = Vec::new();
        let mut code = Code { flow, out: &mut body };
        let row = if slabs.is_vast() { Value::NONE } else { code.unwrapped(cell, slabs, part, slabs.plane) };
        let owned = code.within(cell, slabs.own_positions(part));
        body.push(Statement::alias(pass.row, row));
        let mut mover = Mover { flow, lattices, used, table, row: pass.row, local: [(pass.row, cell)].into() };
        mover.statements(&mut pass.body);
        let (prelude, rows) = (body.len(), slabs.held_rows(part));
        body.append(&mut pass.body);
        let pass = Each { row: cell, to: int(rows), most: rows, body, through: None, ..pass };
        Local { pass, owned, positions: mover.local.into_values().collect(), prelude }
    }

    /// Leaves the halo's cells out. They give zeros.
    pub fn narrow(&mut self, flow: &mut Flow) {
        let mut work = Block { statements: self.pass.body.split_off(self.prelude), results: vec![] };
        let mut results = Vec::new();
        for output in self.pass.operands_mut().into_iter().skip(2) {
            let result = flow.name(output.kind());
            work.results.push(std::mem::replace(output, result));
            results.push(result);
        }
        self.pass.body.push(Statement::one_arm(self.owned, true, work, results));
    }
}

/// Gives a cell's neighbours their positions in the part.
struct Mover<'a> {
    flow: &'a mut Flow,
    lattices: &'a Lattices,
    used: &'a Use,
    table: TableId,
    row: Value,
    local: BTreeMap<Value, Value>,
}

impl Mover<'_> {
    fn statements(&mut self, statements: &mut Vec<Statement>) {
        for mut statement in std::mem::take(statements) {
            statement.children_mut().into_iter().for_each(|inner| deep(|| self.statements(inner)));
            if let Statement::Let(name, op) = &mut statement {
                *op = self.op(*name, *op, statements);
            }
            statements.push(statement);
        }
    }

    fn op(&mut self, name: Value, op: Op, out: &mut Vec<Statement>) -> Op {
        let (table, cell, mut code) = (self.table, self.local[&self.row], Code { flow: self.flow, out });
        match op {
            Op::Shift { offset, .. } if self.used.near.contains_key(&name) => {
                self.local.insert(name, code.op(Op::Shift { table, row: cell, offset }));
                op
            }
            Op::Load(column, row) if self.lattices.columns.get(&column) == Some(&table) => {
                Op::Load(column, self.local.get(&row).copied().unwrap_or(row))
            }
            Op::Binary(Binary::Less, row, Value::ZERO) => {
                Op::Binary(Binary::Less, self.local.get(&row).copied().unwrap_or(row), Value::ZERO)
            }
            Op::Coordinate { table: shape, row, axis } if row == self.row && shape == self.lattices.shapes[&table] => {
                let mut along = code.op(Op::Coordinate { table, row: cell, axis });
                if axis as usize + 1 == code.flow.tables[table].axes.len() {
                    along = code.unwrapped(along, &self.lattices.slabs[&table], self.lattices.part, 1);
                }
                Op::Select(Value::TRUE, along, along)
            }
            _ => op,
        }
    }
}

/// Writes operations just as they are given.
pub(super) struct Code<'a> {
    pub flow: &'a mut Flow,
    pub out: &'a mut Vec<Statement>,
}

impl Code<'_> {
    pub fn op(&mut self, op: Op) -> Value {
        self.flow.compute(op, self.out)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.op(Op::Binary(op, a, b))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op(Op::Select(condition, then, otherwise))
    }

    /// Whether `value` is in a range.
    pub fn within(&mut self, value: Value, range: Range<u32>) -> Value {
        let past = self.binary(Binary::Subtract, value, int(range.start));
        self.binary(Binary::Below, past, int(range.len() as u32))
    }

    /// The lattice's row or plane for one that a part holds. A plane counts for `unit`.
    fn unwrapped(&mut self, held: Value, slabs: &Slabs, part: u32, unit: u32) -> Value {
        let (first, period) = (slabs.plane_at(part, 0), slabs.axis.size);
        let mut value = self.binary(Binary::Add, held, int(first * unit));
        for _ in 1..(u64::from(first) + u64::from(slabs.held_planes(part))).div_ceil(period.into()) {
            let inside = self.binary(Binary::Below, value, int(period * unit));
            let round = self.binary(Binary::Subtract, value, int(period * unit));
            value = self.select(inside, value, round);
        }
        value
    }

    /// Where a part holds `row`, and whether that is a cell that it lacks.
    pub fn position(&mut self, row: Value, slabs: &Slabs, part: u32) -> (Value, Value) {
        let first = slabs.plane_at(part, 0) * slabs.plane;
        let mut position = self.binary(Binary::Subtract, row, int(first));
        if slabs.axis.wraps() {
            let before = self.binary(Binary::Less, position, Value::ZERO);
            let round = self.binary(Binary::Add, position, int(slabs.cells() as u32));
            position = self.select(before, round, position);
        }
        let is_cell = self.binary(Binary::Below, row, int(slabs.cells() as u32));
        let is_held = self.binary(Binary::Below, position, int(slabs.held_rows(part)));
        let position = self.select(is_cell, position, Value::NONE);
        (position, self.select(is_held, Value::FALSE, is_cell))
    }

    /// Every position at which a part may hold `row`. Those at which it does not are out of range.
    pub fn copies(&mut self, row: Value, slabs: &Slabs, part: u32) -> Vec<Value> {
        let first = self.position(row, slabs, part).0;
        let is_none = self.binary(Binary::Less, first, Value::ZERO);
        let copy = |copy: u32| {
            let further = self.binary(Binary::Add, first, int(copy.wrapping_mul(slabs.cells() as u32)));
            self.select(is_none, Value::NONE, further)
        };
        (0..slabs.held_planes(part).div_ceil(slabs.axis.size)).map(copy).collect()
    }
}

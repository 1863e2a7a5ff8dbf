//! Turns a pass over a lattice into one over the cells that a part holds.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::positions::Code;
use super::{Lattices, Slabs};
use crate::deep;
use crate::flow::{
    Binary, Block, ColumnId, Each, FaultRegisterId, Flow, Kind, Op, Rounds, Statement, Unary, Value, int, visit,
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
    /// Those of them that it loads from.
    loaded: FxHashSet<Value>,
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
                        found.loaded.insert(position);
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
        let row = code.unwrapped(cell, slabs, part, slabs.plane);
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
            match &mut statement {
                Statement::Let(name, op) => *op = self.op(*name, *op, statements),
                Statement::Check { row, .. } if self.lattices.slabs[&self.table].is_vast => *row = Value::NONE,
                _ => {}
            }
            statements.push(statement);
        }
    }

    fn op(&mut self, name: Value, op: Op, out: &mut Vec<Statement>) -> Op {
        let (table, cell) = (self.table, self.local[&self.row]);
        match op {
            Op::Shift { offset, .. } if self.used.near.contains_key(&name) => {
                self.local.insert(name, self.flow.compute(Op::Shift { table, row: cell, offset }, out));
                op
            }
            Op::Load(column, row) if self.lattices.columns.get(&column) == Some(&table) => {
                Op::Load(column, self.local.get(&row).copied().unwrap_or(row))
            }
            // A part's ends pass for fixed edges. That misleads only cells which the load beside this has made stale.
            Op::Binary(Binary::Less, row, Value::ZERO) if row == self.row || self.used.loaded.contains(&row) => {
                Op::Binary(Binary::Less, self.local[&row], Value::ZERO)
            }
            Op::Binary(Binary::Less, row, Value::ZERO) if let Some(&offset) = self.used.near.get(&row) => {
                let mut inside = Value::TRUE;
                for (number, axis) in self.flow.tables[table].axes.clone().into_iter().enumerate() {
                    let (along, mut code) = (self.coordinate(number, offset, out), Code { flow: self.flow, out });
                    let holds = axis.holds(&mut code, along);
                    inside = code.binary(Binary::And, inside, holds);
                }
                Op::Unary(Unary::Not, inside)
            }
            Op::Coordinate { table: shape, row, axis }
                if let Some(&offset) = self.used.near.get(&row).filter(|_| shape == self.lattices.shapes[&table]) =>
            {
                let along = self.coordinate(axis as usize, offset, out);
                Op::Select(Value::TRUE, along, along)
            }
            _ => op,
        }
    }

    /// A coordinate, in the whole lattice, of the cell at `offset`.
    fn coordinate(&mut self, axis: usize, offset: [i32; 3], out: &mut Vec<Statement>) -> Value {
        let (table, slabs) = (self.table, &self.lattices.slabs[&self.table]);
        let (whole, mut code) = (self.flow.tables[table].axes[axis], Code { flow: self.flow, out });
        let mut along = code.op(Op::Coordinate { table, row: self.local[&self.row], axis: axis as u32 });
        if axis == slabs.across.len() {
            along = code.unwrapped(along, slabs, self.lattices.part, 1);
        }
        if offset[axis] == 0 { along } else { whole.step(&mut code, along, offset[axis]) }
    }
}

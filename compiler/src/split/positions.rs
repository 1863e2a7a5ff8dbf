//! Writes the code that goes between a lattice's cells and the positions at which one part holds them.
//!
//! Nothing here folds constants, so that every part gives the same names and spills the same ones.

use std::ops::Range;

use super::{Cell, Lattices, Slabs};
use crate::flow::{Binary, ColumnId, Flow, Integers, Op, Statement, Value, int};

/// Writes operations just as they are given.
pub(super) struct Code<'a> {
    pub flow: &'a mut Flow,
    pub out: &'a mut Vec<Statement>,
}

impl Integers for Code<'_> {
    type Value = Value;

    fn constant(&mut self, number: i32) -> Value {
        Value::integer(number)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        Code::binary(self, op, a, b)
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        Code::select(self, condition, then, otherwise)
    }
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

    /// The lattice's row or plane for one that a part holds. A plane counts for `unit`. A vast lattice's rows wrap.
    pub fn unwrapped(&mut self, held: Value, slabs: &Slabs, part: u32, unit: u32) -> Value {
        let (first, period) = (slabs.plane_at(part, 0), slabs.axis.size);
        let mut value = self.binary(Binary::Add, held, int(first.wrapping_mul(unit)));
        for start in (period - first..slabs.held_planes(part)).step_by(period as usize) {
            let before = self.binary(Binary::Below, held, int(start * unit));
            let round = self.binary(Binary::Subtract, value, int(period.wrapping_mul(unit)));
            value = self.select(before, value, round);
        }
        value
    }

    /// A row of a split column, by its plane.
    fn cell(&mut self, lattices: &Lattices, slabs: &Slabs, row: Value) -> Cell {
        lattices.cells.get(&row).copied().unwrap_or_else(|| {
            let [place, plane] = [Binary::Remainder, Binary::Divide].map(|op| self.binary(op, row, int(slabs.plane)));
            let is_none = self.binary(Binary::Less, row, Value::ZERO);
            Cell { place, plane: self.select(is_none, Value::NONE, plane) }
        })
    }

    /// The first of the part's planes that stands for one of the lattice's, which may be out of range.
    fn held_plane(&mut self, plane: Value, slabs: &Slabs, part: u32) -> Value {
        let held = self.binary(Binary::Subtract, plane, int(slabs.plane_at(part, 0)));
        if !slabs.axis.wraps() {
            return held;
        }
        let before = self.binary(Binary::Less, held, Value::ZERO);
        let round = self.binary(Binary::Add, held, int(slabs.axis.size));
        self.select(before, round, held)
    }

    /// The position of a cell in the part's plane `held`, or -1, and whether it is a cell that the part lacks there.
    fn position_in(&mut self, held: Value, cell: Cell, slabs: &Slabs, part: u32) -> (Value, Value) {
        let is_cell = self.binary(Binary::Below, cell.plane, int(slabs.axis.size));
        let is_held = self.binary(Binary::Below, held, int(slabs.held_planes(part)));
        let before = self.binary(Binary::Multiply, held, int(slabs.plane));
        let (position, is_here) =
            (self.binary(Binary::Add, before, cell.place), self.binary(Binary::And, is_cell, is_held));
        (self.select(is_here, position, Value::NONE), self.select(is_held, Value::FALSE, is_cell))
    }

    /// Where the part holds a row of a split column, and whether that is a cell that it lacks.
    pub fn position(&mut self, lattices: &Lattices, column: ColumnId, row: Value) -> (Value, Value) {
        let slabs = lattices.slabs_of(column);
        let cell = self.cell(lattices, slabs, row);
        let held = self.held_plane(cell.plane, slabs, lattices.part);
        self.position_in(held, cell, slabs, lattices.part)
    }

    /// Where the part holds a row if it owns it, and whether it does.
    pub fn own_position(&mut self, lattices: &Lattices, column: ColumnId, row: Value) -> (Value, Value) {
        let (slabs, part) = (lattices.slabs_of(column), lattices.part);
        let (cell, own) = (self.cell(lattices, slabs, row), slabs.own(part));
        let held = self.binary(Binary::Add, cell.plane, int(slabs.sides(part)[0].wrapping_sub(own.start)));
        (self.position_in(held, cell, slabs, part).0, self.within(cell.plane, own))
    }

    /// Every position at which the part may hold a row. Those at which it does not are -1.
    pub fn copies(&mut self, lattices: &Lattices, column: ColumnId, row: Value) -> Vec<Value> {
        let (slabs, part) = (lattices.slabs_of(column), lattices.part);
        let cell = self.cell(lattices, slabs, row);
        let first = self.held_plane(cell.plane, slabs, part);
        let copy = |further: u32| {
            let held = self.binary(Binary::Add, first, int(further));
            self.position_in(held, cell, slabs, part).0
        };
        (0..slabs.held_planes(part)).step_by(slabs.axis.size as usize).map(copy).collect()
    }
}

//! Loads and lattice geometry. What follows from a lane's own row is found in place, and the rest is gathered.

use lusine_compiler::deep;
use lusine_compiler::flow::{Binary, ColumnId, Integers, Kind, Value};
use lusine_compiler::program::{Axis, TableId};

use super::Builder;
use super::draft::Draft;
use crate::cpu::code::{Instruction, Operand, Register, Scalar, Source};

/// How a register's value follows from the lane's row, or from another's.
#[derive(Clone, Copy)]
pub(super) enum Known {
    /// The row plus a constant.
    Row(i32),
    Neighbour([i32; 3]),
    /// Whether the neighbour is past a fixed edge.
    Missing([i32; 3]),
    AtNeighbour(ColumnId, [i32; 3]),
    /// This position, or else none. A load at none may give anything, so it can be at this one regardless.
    OrNone(Operand),
}

impl Builder<'_> {
    fn known(&self, operand: Operand) -> Option<Known> {
        self.frame.as_ref()?.known.get(&operand.register()?).copied()
    }

    fn learn(&mut self, operand: Operand, known: Known) -> Operand {
        self.frame().known.extend(operand.register().map(|register| (register, known)));
        operand
    }

    pub(super) fn learn_binary(&mut self, result: Operand, op: Binary, left: Value, right: Value) {
        let Value::Constant(Kind::Integer, word) = right else { return };
        let left = self.operand(left);
        let known = match (op, self.known(left), word as i32) {
            (Binary::Add, Some(Known::Row(by)), more) => Known::Row(by.wrapping_add(more)),
            (Binary::Subtract, Some(Known::Row(by)), less) => Known::Row(by.wrapping_sub(less)),
            (Binary::Less, Some(Known::Neighbour(offset)), 0) | (Binary::Equal, Some(Known::Neighbour(offset)), -1) => {
                Known::Missing(offset)
            }
            _ => return,
        };
        self.learn(result, known);
    }

    pub(super) fn learn_select(&mut self, result: Operand, then: Operand, otherwise: Value) -> Operand {
        let guards = otherwise == Value::NONE && result.register().is_some();
        if guards { self.learn(result, Known::OrNone(then)) } else { result }
    }

    pub(super) fn view(&mut self, source: Source) -> Operand {
        let to = self.new_register();
        self.emit_early(Instruction::View { to, source });
        Operand::Register(to)
    }

    pub(super) fn load(&mut self, column: ColumnId, position: Operand) -> Operand {
        let positions = match position {
            Operand::Scalar(position) => return self.scalar_result(|to| Instruction::Load { to, column, position }),
            Operand::Register(positions) => positions,
        };
        let (columns, known) = (&self.flow.columns, self.known(position));
        let frame = self.frame();
        match known {
            Some(Known::OrNone(position)) => deep(|| self.load(column, position)),
            Some(Known::Row(0)) if frame.opened.contains_key(&column) => Operand::Register(frame.opened[&column]),
            Some(Known::Row(0)) if frame.chained.contains(&column) => self.view(Source::Shifted(column, [0; 3], 0)),
            Some(Known::Row(by)) => self.view(Source::Column(column, by)),
            Some(Known::Neighbour(offset)) if columns[column].length >= frame.most => {
                let loaded = self.view(Source::Shifted(column, offset, 0));
                self.learn(loaded, Known::AtNeighbour(column, offset))
            }
            _ => Operand::Register(self.gather(column, positions)),
        }
    }

    /// Joins the gather before it, if that is at the same positions.
    fn gather(&mut self, column: ColumnId, positions: Register) -> Register {
        let (to, columns) = (self.new_register(), &self.flow.columns);
        let parts = |split: Option<(Register, Scalar)>| split.map_or((positions, None), |(base, by)| (base, Some(by)));
        let last_split = self.sheet.split.filter(|(whole, _)| *whole == positions).map(|(_, split)| split);
        if let Some(Draft::Ready(Instruction::Gather { positions, offset, loads })) = self.sheet.drafts.last_mut()
            && (*positions, *offset) == parts(last_split)
            && !self.sheet.held_results.contains(positions)
            && columns[loads[0].1].length == columns[column].length
        {
            loads.push((to, column));
            return to;
        }
        let split = self.split_offset(positions);
        self.sheet.split = split.map(|split| (positions, split));
        let (positions, offset) = parts(split);
        if self.sheet.held_results.contains(&positions) {
            self.flush();
        }
        self.emit_early(Instruction::Gather { positions, offset, loads: vec![(to, column)] });
        to
    }

    /// Does in one load a selection between a constant past a fixed edge and a column at the neighbour.
    pub(super) fn edged_load(&mut self, condition: Operand, then: Value, otherwise: Operand) -> Option<Operand> {
        match (self.known(condition)?, self.known(otherwise)?) {
            (Known::Missing(missing), Known::AtNeighbour(column, offset)) if missing == offset => {
                Some(self.view(Source::Shifted(column, offset, then.constant()?)))
            }
            _ => None,
        }
    }

    fn is_own_cell(&self, table: TableId, row: Operand) -> bool {
        self.frame.as_ref().is_some_and(|frame| frame.lattice == Some(table) && row == Operand::Register(frame.rows))
    }

    pub(super) fn coordinate(&mut self, table: TableId, row: Operand, axis: u32) -> Operand {
        if self.is_own_cell(table, row) {
            return self.view(Source::Coordinate(axis));
        }
        let (axes, axis) = (&self.flow.tables[table].axes, axis as usize);
        let mut coordinate = row;
        if axis > 0 {
            coordinate = self.with_constant(Binary::Divide, row, stride(axes, axis));
        }
        if axis + 1 < axes.len() {
            coordinate = self.with_constant(Binary::Remainder, coordinate, axes[axis].size);
        }
        coordinate
    }

    pub(super) fn shift(&mut self, table: TableId, row: Operand, offset: [i32; 3]) -> Operand {
        if self.is_own_cell(table, row) {
            let neighbours = self.view(Source::Neighbours(offset));
            return self.learn(neighbours, Known::Neighbour(offset));
        }
        let axes = &self.flow.tables[table].axes;
        let (mut cell, mut insides) = (row, Vec::new());
        for (index, axis) in axes.iter().enumerate().filter(|(index, _)| offset[*index] != 0) {
            let coordinate = self.coordinate(table, row, index as u32);
            let moved = axis.step(self, coordinate, offset[index]);
            if axis.may_leave(offset[index]) {
                insides.push(axis.holds(self, moved));
            }
            let distance = self.integers(Binary::Subtract, moved, coordinate);
            let rows = self.with_constant(Binary::Multiply, distance, stride(axes, index));
            cell = self.integers(Binary::Add, cell, rows);
        }
        let none = self.constant(u32::MAX);
        insides.into_iter().fold(cell, |cell, inside| self.select(inside, cell, none))
    }
}

impl Integers for Builder<'_> {
    type Value = Operand;

    fn constant(&mut self, number: i32) -> Operand {
        Builder::constant(self, number as u32)
    }

    fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        self.integers(op, a, b)
    }

    fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        Builder::select(self, condition, then, otherwise)
    }
}

/// The number of rows between neighbours along `axis`.
fn stride(axes: &[Axis], axis: usize) -> u32 {
    axes[..axis].iter().map(|axis| axis.size).product()
}

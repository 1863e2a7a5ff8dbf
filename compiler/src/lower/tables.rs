//! Rows, relations and fields, in tables and in lattices.
//!
//! A current row is one value in a table. In a lattice it is a cell followed by an offset for each axis, so that `at`
//! with constant offsets becomes a `Shift`.

use std::ops::Range;

use lusine_syntax::Span;

use super::scalars::{Scalar, scalars, words};
use super::state::kind_of;
use super::{Lowerer, int};
use crate::fault::Cause;
use crate::flow::{Binary, ColumnId, Kind, Op, Unary, Value};
use crate::program::{self, Axis, Boundary, DefaultWord, ExpressionId, LocalId, TableId, Type};

/// Below this, no size plus an offset can wrap.
const SMALL: u32 = 1 << 29;

impl<'a> Lowerer<'a> {
    /// The table of an expression that gives a relation or a current row.
    pub(super) fn table_of(&self, expression: ExpressionId) -> TableId {
        match self.program.expressions[expression].ty {
            Type::Relation(table) | Type::Row(table) => table,
            other => unreachable!("{other:?} names no row"),
        }
    }

    pub(super) fn table_of_local(&self, local: LocalId) -> TableId {
        match self.activation().function.locals[local].ty {
            Type::Row(table) => table,
            other => unreachable!("{other:?} is no current row"),
        }
    }

    pub(super) fn axes(&self, table: TableId) -> &'a [Axis] {
        self.program.tables[table].lattice.as_ref().map_or(&[], |lattice| &lattice.axes)
    }

    /// As a float or a double.
    fn spacing(&self, table: TableId, kind: Kind) -> Scalar {
        let lattice = self.program.tables[table].lattice.as_ref().expect("only a lattice has a spacing");
        Scalar::constant(kind, if kind == Kind::Double { lattice.double_spacing } else { lattice.spacing.into() })
    }

    pub(super) fn words_of(&self, table: TableId, field: u32) -> Range<usize> {
        let field = &self.program.structs[self.program.tables[table].row].fields[field as usize];
        field.offset as usize..(field.offset + self.program.width(field.ty)) as usize
    }

    pub(super) fn count(&mut self, table: TableId) -> Value {
        match self.axes(table) {
            [] => self.read(self.build.flow.tables[table].count),
            _ => int(self.program.tables[table].capacity),
        }
    }

    pub(super) fn is_none(&mut self, relation: Value) -> Value {
        let signed = if let Some(Op::Cell { plane, .. }) = self.build.definition(relation) { plane } else { relation };
        self.binary(Binary::Less, signed, Value::ZERO)
    }

    pub(super) fn is_present(&mut self, relation: Value) -> Value {
        let missing = self.is_none(relation);
        self.not(missing)
    }

    pub(super) fn check_present(&mut self, relation: Value, cause: Cause, span: Span) {
        let present = self.is_present(relation);
        self.check(present, cause, span);
    }

    pub(super) fn row_at(&mut self, table: TableId, position: Value) -> Value {
        let count = self.count(table);
        let inside = self.binary(Binary::Below, position, count);
        self.select(inside, position, Value::NONE)
    }

    pub(super) fn current_row(&self, table: TableId, row: Value) -> Vec<Value> {
        std::iter::once(row).chain(self.axes(table).iter().map(|_| Value::ZERO)).collect()
    }

    /// The row that a current row stands for, with the boundary applied.
    pub(super) fn relation(&mut self, table: TableId, current: &[Value]) -> Value {
        let (row, mut offset) = (current[0], [0; 3]);
        // `sample` counts from the first cell, which in a part is no neighbour of any.
        let is_near = row != Value::ZERO || self.settings.part.is_none();
        for (axis, moved) in current[1..].iter().enumerate() {
            match moved.constant().filter(|_| is_near).map(|word| word as i32) {
                Some(known) if known == 0 || known.unsigned_abs().max(self.axes(table)[axis].size) < SMALL => {
                    let along = self.axes(table)[axis];
                    if along.always_leaves(known) {
                        return Value::NONE;
                    }
                    offset[axis] = if along.size == 1 { 0 } else { known };
                }
                _ => {
                    let coordinates = self.coordinates(table, current);
                    return self.cell(table, &coordinates);
                }
            }
        }
        let cell = self.build.op(Op::Shift { table, row, offset });
        let leaves = self.axes(table).iter().zip(offset).any(|(axis, by)| axis.may_leave(by));
        if leaves { cell } else { self.build.row(cell) }
    }

    pub(super) fn coordinates(&mut self, table: TableId, current: &[Value]) -> Vec<Value> {
        let along = |(axis, offset): (u32, &Value)| {
            let row = current[0];
            let base = if row == Value::ZERO { row } else { self.build.op(Op::Coordinate { table, row, axis }) };
            self.binary(Binary::Add, base, *offset)
        };
        (0..).zip(&current[1..]).map(along).collect()
    }

    /// The cell at `coordinates`, with the boundary applied.
    pub(super) fn cell(&mut self, table: TableId, coordinates: &[Value]) -> Value {
        if let Some(neighbour) = self.as_neighbour(table, coordinates) {
            return self.relation(table, &neighbour);
        }
        let (axes, last) = (self.axes(table), coordinates.len() - 1);
        if self.settings.part.is_none() {
            let (cell, inside) = self.number(axes, coordinates, Value::TRUE);
            return self.row_if(inside, cell);
        }
        let (place, inside) = self.number(&axes[..last], &coordinates[..last], Value::TRUE);
        let (plane, inside) = self.number(&axes[last..], &coordinates[last..], inside);
        let plane = self.row_if(inside, plane);
        self.build.op(Op::Cell { table, place, plane })
    }

    /// The position of a cell along some axes, and whether it is `inside` and past no fixed edge of those.
    fn number(&mut self, axes: &[Axis], coordinates: &[Value], mut inside: Value) -> (Value, Value) {
        let mut cell = Value::ZERO;
        for (axis, coordinate) in axes.iter().zip(coordinates).rev() {
            let along = axis.land(&mut self.build, *coordinate);
            if axis.has(Boundary::Fixed) {
                let within = axis.holds(&mut self.build, along);
                inside = self.binary(Binary::And, inside, within);
            }
            let lines = self.binary(Binary::Multiply, cell, int(axis.size));
            cell = self.binary(Binary::Add, lines, along);
        }
        (cell, inside)
    }

    fn row_if(&mut self, exists: Value, row: Value) -> Value {
        if exists == Value::TRUE { self.build.row(row) } else { self.select(exists, row, Value::NONE) }
    }

    /// `coordinates` as a current row, if they are a cell's own plus small constants, as in `cells[p.x + 1, p.y]`.
    fn as_neighbour(&self, table: TableId, coordinates: &[Value]) -> Option<Vec<Value>> {
        let mut current = Vec::new();
        for (along, coordinate) in (0..).zip(coordinates) {
            let (base, by) = match self.build.definition(*coordinate)? {
                Op::Binary(Binary::Add, base, Value::Constant(_, by))
                | Op::Binary(Binary::Add, Value::Constant(_, by), base) => (base, by),
                Op::Binary(Binary::Subtract, base, Value::Constant(_, by)) => (base, by.wrapping_neg()),
                _ => (*coordinate, 0),
            };
            let Op::Coordinate { row, .. } = self.build.definition(base)? else { return None };
            current.extend(current.is_empty().then_some(row));
            let is_own = self.build.definition(base) == Some(Op::Coordinate { table, row: current[0], axis: along });
            let is_small = (by as i32).unsigned_abs().max(self.axes(table)[along as usize].size) < SMALL;
            current.push((is_own && is_small).then_some(Value::integer(by as i32))?);
        }
        Some(current)
    }

    /// A column at a current row, which may lie past a fixed edge.
    pub(super) fn current_field(&mut self, current: &[Value], id: program::ColumnId) -> Vec<Value> {
        let column = &self.program.columns[id];
        let row = self.relation(column.table, current);
        let (outside, words) = (self.is_none(row), self.columns_of(id).into_iter().zip(&column.outside));
        let word = |(word, default): (ColumnId, &DefaultWord)| {
            let held = self.load(word, row);
            let default = match *default {
                DefaultWord::Constant(word) => Value::Constant(held.kind(), word),
                DefaultWord::Row(global) => self.read(self.build.flow.globals[global]),
            };
            self.select(outside, default, held)
        };
        words.map(word).collect()
    }

    /// The coordinates of a relation or of a current row.
    pub(super) fn coordinates_of(&mut self, cell: ExpressionId, span: Span) -> Vec<Value> {
        let (table, mut current) = (self.table_of(cell), self.expression(cell));
        if let Type::Relation(_) = self.program.expressions[cell].ty {
            self.check_present(current[0], Cause::PositionOfNone, span);
            current = self.current_row(table, current[0]);
        }
        self.coordinates(table, &current)
    }

    pub(super) fn position_of(&mut self, cell: ExpressionId, ty: Type, span: Span) -> Vec<Value> {
        let kind = kind_of(self.program.shape_of(ty).0);
        let (spacing, coordinates) = (self.spacing(self.table_of(cell), kind), self.coordinates_of(cell, span));
        let centre = |coordinate: Value| {
            let corner = self.convert(coordinate, kind);
            let middle = self.binary(Binary::Add, corner, corner.like(0.5));
            self.binary(Binary::Multiply, middle, spacing)
        };
        words(&coordinates.into_iter().map(centre).collect::<Vec<_>>())
    }

    pub(super) fn cell_at(&mut self, table: TableId, point: ExpressionId) -> Value {
        let point = self.scalars(point);
        let coordinates = self.grid_coordinates(&point, self.spacing(table, point[0].kind()));
        self.cell(table, &coordinates)
    }

    /// `integer(floor(point / spacing))`.
    pub(super) fn grid_coordinates(&mut self, point: &[Scalar], spacing: Scalar) -> Vec<Value> {
        let along = |x: &Scalar| {
            let cells = self.binary(Binary::Divide, *x, spacing);
            let whole = self.unary(Unary::Floor, cells);
            self.convert(whole, Kind::Integer).word()
        };
        point.iter().map(along).collect()
    }

    pub(super) fn at(&mut self, from: LocalId, offset: ExpressionId, row: LocalId, value: ExpressionId) -> Vec<Value> {
        let (mut current, offset) = (self.local(from), self.expression(offset));
        for (moved, further) in current[1..].iter_mut().zip(offset) {
            self.prefer_constant(further);
            *moved = self.binary(Binary::Add, *moved, further);
        }
        // An offset such as `wind > 0 ? -1 : 1` chooses between two constant ones, and so stays a stencil.
        let choice =
            current.iter().enumerate().skip(1).find_map(|(at, moved)| match self.build.definition(*moved)? {
                Op::Select(condition, a @ Value::Constant(..), b @ Value::Constant(..)) => Some((at, condition, a, b)),
                _ => None,
            });
        let Some((at, condition, a, b)) = choice.filter(|_| self.may_unroll()) else {
            return self.with(row, current, |this| this.expression(value));
        };
        let moved_by = |this: &mut Self, offset| {
            let current = [&current[..at], &[offset], &current[at + 1..]].concat();
            this.with(row, current, |this| this.expression(value))
        };
        let unset = self.constant(self.program.expressions[value].ty, std::iter::repeat(0));
        let opposite = self.not(condition);
        let second = self.values_if(opposite, unset, |this| moved_by(this, b));
        self.values_if(condition, second, |this| moved_by(this, a))
    }

    pub(super) fn at_place(
        &mut self,
        place: ExpressionId,
        row: LocalId,
        value: ExpressionId,
        span: Span,
    ) -> Vec<Value> {
        let mut current = self.expression(place);
        if let Type::Relation(table) = self.program.expressions[place].ty {
            self.check_present(current[0], Cause::ReadThroughNone, span);
            // Code may go on after the fault, and a current row must then still be one of the table's.
            let position = self.binary(Binary::Max, current[0], Value::ZERO);
            let position = self.build.row(position);
            current = self.current_row(table, position);
        } else {
            current.insert(0, Value::ZERO);
        }
        self.with(row, current, |this| this.expression(value))
    }

    pub(super) fn sample(&mut self, point: ExpressionId, row: LocalId, value: ExpressionId) -> Vec<Value> {
        let point = self.scalars(point);
        let spacing = self.spacing(self.table_of_local(row), point[0].kind());
        let (mut lowest, mut shares) = (Vec::new(), Vec::new());
        for x in point {
            let cells = self.binary(Binary::Divide, x, spacing);
            let centres = self.binary(Binary::Subtract, cells, x.like(0.5));
            let below = self.unary(Unary::Floor, centres);
            lowest.push(self.convert(below, Kind::Integer).word());
            shares.push(self.binary(Binary::Subtract, centres, below));
        }
        let corner = |corner: u32| {
            let along = |(axis, low): (usize, &Value)| self.binary(Binary::Add, *low, int(corner >> axis & 1));
            let current = std::iter::once(Value::ZERO).chain(lowest.iter().enumerate().map(along)).collect();
            scalars(&self.with(row, current, |this| this.expression(value)))
        };
        let mut corners: Vec<Vec<Scalar>> = (0..1 << lowest.len()).map(corner).collect();
        for share in shares {
            let between =
                |pair: &[Vec<Scalar>]| pair[0].iter().zip(&pair[1]).map(|(a, b)| self.mix(*a, *b, share)).collect();
            corners = corners.chunks(2).map(between).collect();
        }
        words(&corners[0])
    }
}

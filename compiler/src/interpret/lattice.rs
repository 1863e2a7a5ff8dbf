//! Current rows, cells, boundaries and neighbours.

use lusine_syntax::Span;

use super::numbers::Kind;
use super::{Machine, Outcome};
use crate::fault::Cause;
use crate::program::{Axis, Boundary, Expression, ExpressionId, Lattice, LocalId, NONE, Precision, TableId, Type};

/// The position of a cell after the boundary is applied, or [`NONE`] past a fixed edge.
fn locate(axes: &[Axis], coordinates: &[u32]) -> u32 {
    let mut position = 0;
    for (axis, &coordinate) in axes.iter().zip(coordinates).rev() {
        let (size, signed) = (i64::from(axis.size), i64::from(coordinate as i32));
        let inside = match axis.sides {
            _ if coordinate < axis.size => signed,
            [Boundary::Wrap, _] => signed.rem_euclid(size),
            [Boundary::Wall, Boundary::Wall] => signed.rem_euclid(2 * size).min((-1 - signed).rem_euclid(2 * size)),
            [Boundary::Wall, _] if (-size..0).contains(&signed) => -1 - signed,
            [_, Boundary::Wall] if (size..2 * size).contains(&signed) => 2 * size - 1 - signed,
            _ => return NONE,
        };
        position = position * axis.size + inside as u32;
    }
    position
}

fn write_coordinates(axes: &[Axis], mut position: u32, coordinates: &mut [u32]) {
    for (axis, coordinate) in axes.iter().zip(coordinates) {
        *coordinate = position % axis.size;
        position /= axis.size;
    }
}

impl<'p> Machine<'p> {
    /// Makes the row at `position` the current row that `local` holds.
    #[inline]
    pub(super) fn set_row(&mut self, local: LocalId, table: TableId, position: u32) {
        self.write_row(self.slot(local), table, position);
    }

    pub(super) fn push_row(&mut self, table: TableId, position: u32) {
        let slot = self.stack.len();
        self.stack.resize(slot + self.width(crate::program::Type::Row(table)), 0);
        self.write_row(slot, table, position);
    }

    #[inline]
    fn write_row(&mut self, slot: usize, table: TableId, position: u32) {
        match &self.program.tables[table].lattice {
            Some(lattice) => write_coordinates(&lattice.axes, position, &mut self.stack[slot..]),
            None => self.stack[slot] = position,
        }
    }

    /// Takes a current row or a cell's coordinates off the stack, as a relation.
    pub(super) fn pop_row(&mut self, table: TableId) -> u32 {
        match &self.program.tables[table].lattice {
            Some(lattice) => locate(&lattice.axes, &self.pop_axes(lattice.axes.len())),
            None => self.pop(),
        }
    }

    /// The position whose group the current row `target` has: [`NONE`] past an edge that does not wrap.
    pub(super) fn group_target(&self, target: LocalId) -> u32 {
        let words = &self.stack[self.span_of(self.frame, target)];
        let Type::Row(table) = self.local_type(target) else { unreachable!("a group's target is a current row") };
        let Some(Lattice { axes, .. }) = &self.program.tables[table].lattice else { return words[0] };
        let has_group = |(axis, &coordinate): (&Axis, &u32)| coordinate < axis.size || axis.sides[0] == Boundary::Wrap;
        if axes.iter().zip(words).all(has_group) { locate(axes, words) } else { NONE }
    }

    /// Pushes the relation to a current row, or to the cell at some coordinates.
    pub(super) fn cell(&mut self, table: TableId, row: ExpressionId) -> Outcome<()> {
        self.push(row)?;
        let relation = self.pop_row(table);
        self.stack.push(relation);
        Ok(())
    }

    pub(super) fn cell_at(&mut self, table: TableId, point: ExpressionId) -> Outcome<()> {
        let lattice = self.lattice(table);
        let precision = self.precision_of(point);
        let coordinates = self.point(point)?.map(|x| precision.cell_of(x, lattice.spacing_at(precision)) as u32);
        self.stack.push(locate(&lattice.axes, &coordinates));
        Ok(())
    }

    pub(super) fn coordinates(&mut self, of: ExpressionId, span: Span) -> Outcome<()> {
        self.push(of)?;
        if let Type::Relation(table) = self.program.expressions[of].ty {
            let (position, axes, mut coordinates) = (self.pop(), &self.lattice(table).axes, [0; 3]);
            if position == NONE {
                return Err(self.fault(Cause::PositionOfNone, span));
            }
            write_coordinates(axes, position, &mut coordinates);
            self.stack.extend_from_slice(&coordinates[..axes.len()]);
        }
        Ok(())
    }

    pub(super) fn position(&mut self, of: ExpressionId, position: &Expression) -> Outcome<()> {
        let (lattice, precision) = (self.lattice(self.table_of(of)), position.ty.precision().unwrap_or_default());
        self.coordinates(of, position.span)?;
        for &coordinate in &self.pop_axes(lattice.axes.len())[..lattice.axes.len()] {
            let middle = precision.add(precision.round((coordinate as i32).into()), 0.5);
            self.push_number(Kind(Some(precision)), precision.multiply(middle, lattice.spacing_at(precision)));
        }
        Ok(())
    }

    /// A point in three dimensions. The axes that it lacks are 0, which changes no distance.
    pub(super) fn point(&mut self, point: ExpressionId) -> Outcome<[f64; 3]> {
        let (start, kind, mut axes) = (self.stack.len(), Kind::of(self.program.expressions[point].ty), [0.0; 3]);
        self.push(point)?;
        (0..(self.stack.len() - start) / kind.width()).rev().for_each(|axis| axes[axis] = self.pop_number(kind));
        Ok(axes)
    }

    pub(super) fn precision_of(&self, floats: ExpressionId) -> Precision {
        self.program.expressions[floats].ty.precision().expect("the checker gives floats or doubles")
    }

    pub(super) fn at(&mut self, from: LocalId, offset: ExpressionId, row: LocalId, value: ExpressionId) -> Outcome<()> {
        self.push(offset)?;
        for (from, to) in self.span_of(self.frame, from).zip(self.span_of(self.frame, row)).rev() {
            self.stack[to] = self.pop().wrapping_add(self.stack[from]);
        }
        self.push(value)
    }

    pub(super) fn at_row(&mut self, place: ExpressionId, row: LocalId, value: ExpressionId, span: Span) -> Outcome<()> {
        self.push(place)?;
        if let Type::Relation(table) = self.program.expressions[place].ty {
            match self.pop() {
                NONE => return Err(self.fault(Cause::ReadThroughNone, span)),
                position => self.set_row(row, table, position),
            }
        } else {
            self.span_of(self.frame, row).rev().for_each(|to| self.stack[to] = self.pop());
        }
        self.push(value)
    }

    pub(super) fn sample(&mut self, point: ExpressionId, row: LocalId, value: ExpressionId) -> Outcome<()> {
        let Type::Row(table) = self.local_type(row) else { unreachable!("`sample` sets a current row") };
        let lattice = self.lattice(table);
        let precision = self.precision_of(point);
        let corners = self.point(point)?.map(|x| {
            let scaled = precision.subtract(precision.divide(x, lattice.spacing_at(precision)), 0.5);
            (scaled.floor() as i32 as u32, precision.subtract(scaled, scaled.floor()))
        });
        self.interpolate(&corners[..lattice.axes.len()], row, value)
    }

    /// Pushes `value` interpolated along the axes of `corners`, each a low coordinate and the share of the next cell.
    fn interpolate(&mut self, corners: &[(u32, f64)], row: LocalId, value: ExpressionId) -> Outcome<()> {
        let Some((&(low, share), inner)) = corners.split_last() else { return self.push(value) };
        let (start, slot) = (self.stack.len(), self.slot(row) + inner.len());
        for coordinate in [low, low.wrapping_add(1)] {
            self.stack[slot] = coordinate;
            self.interpolate(inner, row, value)?;
        }
        let precision = self.precision_of(value);
        self.merge(Kind(Some(precision)), (self.stack.len() - start) / 2, |a, b| precision.mix(a, b, share));
        Ok(())
    }

    fn lattice(&self, table: TableId) -> &'p Lattice {
        self.program.tables[table].lattice.as_ref().expect("the checker gives a lattice")
    }
}

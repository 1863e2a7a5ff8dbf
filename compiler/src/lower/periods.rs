//! `within` in a box that repeats, and `nearest_image`.
//!
//! A repeating axis is cut into a whole number of cells, so the cells of a line around a centre need not follow one
//! another in the index. One loop walks all three, and jumps where one ends.

use std::collections::BTreeSet;

use lusine_syntax::Span;

use super::folds::Total;
use super::groups::Ring;
use super::scalars::Scalar;
use super::{Lowerer, int};
use crate::fault::Cause;
use crate::flow::{Binary, Frame, Kind, Unary, Value};
use crate::program::{ExpressionId, Fold, MOST_CELLS};

/// How one axis is cut into cells.
struct Cells {
    repeats: Value,
    /// In a period, or 1 if there is none.
    count: Value,
    width: Scalar,
}

/// The cells of a box, and their buckets in an index.
struct Grid {
    axes: Vec<Cells>,
    strides: Vec<Value>,
    mask: u32,
    /// Whether each cell has a bucket to itself.
    dense: Value,
}

/// One of the three cells around a centre along an axis.
#[derive(Clone, Copy)]
struct Neighbour {
    cell: Value,
    /// False for the third of a period that has only two.
    is_new: Value,
}

impl<'a> Lowerer<'a> {
    pub(super) fn nearest_image(&mut self, apart: Scalar, period: Scalar) -> Scalar {
        let inverse = self.binary(Binary::Divide, period.like(1.0), period);
        let periods = self.binary(Binary::Multiply, apart, inverse);
        let nearest = self.unary(Unary::Round, periods);
        let shift = self.binary(Binary::Multiply, period, nearest);
        let (is_open, moved) = (self.equal(period, period.like(0.0)), self.binary(Binary::Subtract, apart, shift));
        self.select(is_open, apart, moved)
    }

    /// The totals of a `within` fold that has a period.
    pub(super) fn fold_periodic(
        &mut self,
        fold: &'a Fold,
        totals: &[Total],
        [points, centre, radius, period]: [ExpressionId; 4],
        span: Span,
    ) -> Vec<Value> {
        let (centre, radius, period) = (self.scalars(centre), self.scalars(radius)[0], self.scalars(period));
        self.check_radius(radius, span);
        let grid = self.grid(self.program.tables[fold.table()].capacity, radius, &period, span);
        let handle = self.index(fold.table(), grid.mask + 1, true, |this, row| {
            let point = this.at_row(fold, row, |this| this.scalars(points));
            let (cell, is_placed) = this.cell_in(&grid, &point);
            let bucket = this.bucket_in(&grid, &cell);
            this.select(is_placed, bucket, int(grid.mask + 1))
        });
        let ((middle, is_placed), reach) =
            (self.cell_in(&grid, &centre), self.binary(Binary::Multiply, radius, radius));
        let along = [0, 1, 2].map(|step| self.neighbour(&grid.axes[0], middle[0], int(step)));
        self.scope(|this| {
            let held = this.variables.push(Total::identities(totals));
            let (carried, lines) = (Vec::from_iter(held.clone()), int(3u32.pow(centre.len() as u32 - 1)));
            this.repeat(Frame::Rows, Some((Value::ZERO, lines)), &carried, |this, line| {
                let (across, is_new) = this.line_in(&grid, &middle, line);
                let is_visited = this.binary(Binary::And, is_placed, is_new);
                let (ends, shifts) = this.join_cells(&grid, handle, along, (&across, is_visited));
                let frame = Frame::Loop { writes: Some(BTreeSet::new()) };
                this.repeat(frame, Some((Value::ZERO, ends[2])), &carried, |this, place| {
                    let shift = this.of_three(place, ends, shifts);
                    let position = this.binary(Binary::Add, place, shift);
                    let row = this.member(handle, position);
                    this.at_row(fold, row, |this| {
                        let point = this.scalars(points);
                        let apart = this.difference(&point, &centre).into_iter().zip(&period);
                        let apart: Vec<Scalar> =
                            apart.map(|(apart, period)| this.nearest_image(apart, *period)).collect();
                        let square = this.dot(&apart, &apart);
                        let near = this.less(square, reach);
                        this.when(near, |this| {
                            // A bucket that cells share may be visited for another cell than the point's.
                            let is_shared = this.not(grid.dense);
                            let belongs = this.values_if(is_shared, vec![Value::TRUE], |this| {
                                let visited =
                                    [this.of_three(place, ends, along.map(|it| it.cell))].into_iter().chain(across);
                                let own = this.cell_in(&grid, &point).0;
                                let same = own.into_iter().zip(visited).map(|(a, b)| this.equal(a, b)).collect();
                                vec![this.reduce(Binary::And, same)]
                            });
                            this.when(belongs[0], |this| this.add_if_kept(fold, totals, held.clone(), row));
                        });
                    });
                    Value::TRUE
                });
                Value::TRUE
            });
            this.variables.all(held)
        })
    }

    /// Cuts a box into cells, and faults unless each period is 0 or holds two radii.
    fn grid(&mut self, rows: u32, radius: Scalar, period: &[Scalar], span: Span) -> Grid {
        let (ring, diameter) = (Ring::new(rows, period.len()), self.binary(Binary::Add, radius, radius));
        let (mut axes, mut dense, mut cells) = (Vec::new(), Value::TRUE, radius.like(1.0));
        for &period in period {
            let (is_open, is_wide) =
                (self.equal(period, period.like(0.0)), self.binary(Binary::LessEqual, diameter, period).word());
            let is_finite = self.is_finite(period);
            let repeats = self.binary(Binary::And, is_wide, is_finite);
            let usable = self.binary(Binary::Or, is_open, repeats);
            self.check(usable, Cause::BadPeriod, span);
            let radii = self.grid_coordinates(&[period], radius)[0];
            let few = self.binary(Binary::Min, radii, int(MOST_CELLS));
            let count = self.binary(Binary::Max, few, int(1));
            let float = self.convert(count, period.kind());
            let share = self.binary(Binary::Divide, period, float);
            axes.push(Cells { repeats, count, width: self.select(repeats, share, radius) });
            (dense, cells) = (self.binary(Binary::And, dense, repeats), self.binary(Binary::Multiply, cells, float));
        }
        // The product has been rounded, so it must fit with room to spare.
        let fits = self.less(cells, cells.like((0.999 * ring.mask as f32).into()));
        let (dense, mut strides, mut packed) = (self.binary(Binary::And, dense, fits), Vec::new(), int(1));
        for (axis, spread) in axes.iter().zip(ring.strides) {
            strides.push(self.select(dense, packed, int(spread)));
            packed = self.binary(Binary::Multiply, packed, axis.count);
        }
        // With fewer buckets the sort has fewer digits.
        let known = packed.constant().filter(|_| dense == Value::TRUE);
        Grid { axes, strides, mask: known.map_or(ring.mask, |cells| cells.next_power_of_two() - 1), dense }
    }

    /// The cell of a point, and whether it has one.
    fn cell_in(&mut self, grid: &Grid, point: &[Scalar]) -> (Vec<Value>, Value) {
        let mut is_placed = Value::TRUE;
        let along = |(axis, x): (&Cells, &Scalar)| {
            let widths = self.binary(Binary::Divide, *x, axis.width);
            let size = self.unary(Unary::Abs, widths);
            let is_close = self.less(size, size.like(MOST_CELLS.into()));
            is_placed = self.binary(Binary::And, is_placed, is_close);
            let below = self.unary(Unary::Floor, widths);
            let cell = self.convert(below, Kind::Integer).word();
            let wrapped = self.modulo(cell, axis.count);
            self.select(axis.repeats, wrapped, cell)
        };
        (grid.axes.iter().zip(point).map(along).collect(), is_placed)
    }

    fn bucket_in(&mut self, grid: &Grid, cell: &[Value]) -> Value {
        let sum = self.dot(cell, &grid.strides);
        self.binary(Binary::And, sum, int(grid.mask))
    }

    /// The cell `step - 1` from `middle`.
    fn neighbour(&mut self, axis: &Cells, middle: Value, step: Value) -> Neighbour {
        let (before, last) =
            (self.binary(Binary::Subtract, middle, int(1)), self.binary(Binary::Subtract, axis.count, int(1)));
        let moved = self.binary(Binary::Add, before, step);
        let (is_low, is_high) = (self.equal(moved, Value::NONE), self.equal(moved, axis.count));
        let raised = self.select(is_low, last, moved);
        let wrapped = self.select(is_high, Value::ZERO, raised);
        let is_within = self.binary(Binary::Less, step, axis.count);
        let is_new = self.select(axis.repeats, is_within, Value::TRUE);
        Neighbour { cell: self.select(axis.repeats, wrapped, moved), is_new }
    }

    /// The cell on each axis but x of line number `line` around `middle`, and whether no earlier line is the same.
    fn line_in(&mut self, grid: &Grid, middle: &[Value], line: Value) -> (Vec<Value>, Value) {
        let steps = [self.binary(Binary::Remainder, line, int(3)), self.binary(Binary::Divide, line, int(3))];
        let (mut cells, mut is_new) = (Vec::new(), Value::TRUE);
        for ((axis, middle), step) in grid.axes.iter().zip(middle).skip(1).zip(steps) {
            let neighbour = self.neighbour(axis, *middle, step);
            cells.push(neighbour.cell);
            is_new = self.binary(Binary::And, is_new, neighbour.is_new);
        }
        (cells, is_new)
    }

    /// Lays the rows of a line's three cells end to end. Gives where each cell's end, and how far on they are in the
    /// index.
    fn join_cells(
        &mut self,
        grid: &Grid,
        handle: Value,
        along: [Neighbour; 3],
        (across, is_visited): (&[Value], Value),
    ) -> ([Value; 3], [Value; 3]) {
        let (mut ends, mut shifts, mut end) = ([Value::ZERO; 3], [Value::ZERO; 3], Value::ZERO);
        for (position, Neighbour { cell, is_new }) in along.into_iter().enumerate() {
            let bucket = self.bucket_in(grid, &[&[cell], across].concat());
            let (from, to) = self.bounds(handle, bucket);
            let (counts, rows) =
                (self.binary(Binary::And, is_visited, is_new), self.binary(Binary::Subtract, to, from));
            let rows = self.select(counts, rows, Value::ZERO);
            shifts[position] = self.binary(Binary::Subtract, from, end);
            end = self.binary(Binary::Add, end, rows);
            ends[position] = end;
        }
        (ends, shifts)
    }

    /// The one of `values` that goes with the cell in which `place` lies.
    fn of_three(&mut self, place: Value, ends: [Value; 3], values: [Value; 3]) -> Value {
        [1, 0].into_iter().fold(values[2], |later, cell| {
            let is_inside = self.binary(Binary::Less, place, ends[cell]);
            self.select(is_inside, values[cell], later)
        })
    }
}

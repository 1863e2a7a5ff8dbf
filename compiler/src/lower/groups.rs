//! What needs rows sorted into groups: `by`, `within`, and finding a key.

use std::collections::BTreeSet;

use lusine_syntax::Span;

use super::folds::Total;
use super::scalars::Scalar;
use super::{Failure, Lowerer, int};
use crate::fault::Cause;
use crate::flow::{Binary, FoldKind, Frame, Index, IndexPart, Kind, Op, Unary, Value};
use crate::program::{ExpressionId, Fold, LocalId, TableId};

/// A key is compared with each row in turn, without a loop, in a table of up to this many rows.
const MOST_COMPARED_ROWS: u32 = 8;
/// And in a loop, without an index, in one of up to this many.
const MOST_SCANNED_ROWS: u32 = 64;

/// This many radii from the origin, floats are more than a radius apart, so only equal coordinates are near. A hash of
/// the coordinate then stands for the cell, whose own number would have no low bits, or would not fit.
/// Doubles stay close together in every cell that has a number.
const FARTHEST_CELL: u32 = 1 << 26;

/// Spreads the cells of space over a ring of buckets, with the cells of a line along x in consecutive ones.
///
/// Cells up to three apart on each axis never share a bucket. Rounding cannot put a point that is within the radius
/// more than two cells from the centre's, so of the rows in the buckets around a centre, those within the radius are
/// exactly those that the language keeps, and each is met once.
pub(super) struct Ring {
    pub mask: u32,
    pub strides: Vec<u32>,
}

impl Ring {
    pub fn new(rows: u32, axes: usize) -> Ring {
        let buckets = rows.clamp(1 << 10, 1 << 28).next_power_of_two();
        // The inverse powers of the golden and the plastic ratio keep multiples of the strides evenly apart.
        let shares: &[f64] = [&[][..], &[0.618_033_989], &[0.754_877_666, 0.569_840_291]][axes - 1];
        let ring = |nudge: u32| {
            let strides =
                shares.iter().zip(1..).map(|(share, axis)| (f64::from(buckets) * share) as u32 + nudge * axis);
            Ring { mask: buckets - 1, strides: std::iter::once(1).chain(strides).collect() }
        };
        (0..).map(ring).find(Ring::keeps_neighbours_apart).expect("some strides keep 343 cells apart in 1,024 buckets")
    }

    fn keeps_neighbours_apart(&self) -> bool {
        let bucket = |cell: u32| {
            let offsets = (0..).map(|axis| (cell / 7u32.pow(axis) % 7).wrapping_sub(3));
            self.strides.iter().zip(offsets).fold(0u32, |sum, (stride, by)| sum.wrapping_add(stride.wrapping_mul(by)))
        };
        (0..7u32.pow(self.strides.len() as u32)).filter(|cell| bucket(*cell) & self.mask == 0).count() == 1
    }
}

impl<'a> Lowerer<'a> {
    /// The handle of `table`'s rows grouped by `key`.
    pub(super) fn index(
        &mut self,
        table: TableId,
        groups: u32,
        near: bool,
        key: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let mut group = Value::ZERO;
        let (each, needs) = self.each_row(table, |this, each| group = key(this, each.row));
        let [handle, site, row] = [(); 3].map(|()| self.build.flow.name(Kind::Integer));
        let needs = self.build.needing(needs, &[group]);
        if !self.build.place_index(Index { each, key: group, groups, near, handle, site, row }, needs) {
            self.error = Some(Failure::Internal("a `by` or `within` depends on the row around it"));
        }
        handle
    }

    fn start(&mut self, handle: Value, group: Value) -> Value {
        self.build.op(Op::Indexed { handle, part: IndexPart::Starts, position: group })
    }

    pub(super) fn bounds(&mut self, handle: Value, group: Value) -> (Value, Value) {
        let next = self.binary(Binary::Add, group, int(1));
        (self.start(handle, group), self.start(handle, next))
    }

    pub(super) fn member(&mut self, handle: Value, position: Value) -> Value {
        let row = self.build.op(Op::Indexed { handle, part: IndexPart::Order, position });
        self.build.row(row)
    }

    /// The index of a `by` fold, and the positions in it of the group of `target`.
    pub(super) fn group(&mut self, fold: &Fold, relation: ExpressionId, target: LocalId) -> (Value, (Value, Value)) {
        let (targets, current) = (self.table_of_local(target), self.local(target));
        let groups = self.program.tables[targets].capacity;
        let handle = self.index(fold.table(), groups, false, |this, row| {
            let mut missed = Some(Value::FALSE);
            let named = this.at_row(fold, row, |this| this.reach(relation, &mut missed))[0];
            let named = this.select(missed.unwrap_or(Value::FALSE), Value::NONE, named);
            let grouped = this.binary(Binary::Below, named, int(groups));
            this.select(grouped, named, int(groups))
        });
        let mut inside = Value::TRUE;
        for ((axis, coordinate), moved) in
            self.axes(targets).iter().zip(self.coordinates(targets, &current)).zip(&current[1..])
        {
            if !axis.wraps() && *moved != Value::ZERO {
                let within = self.binary(Binary::Below, coordinate, int(axis.size));
                inside = self.binary(Binary::And, inside, within);
            }
        }
        let group = self.relation(targets, &current);
        let group = self.select(inside, group, Value::ZERO);
        let (from, to) = self.bounds(handle, group);
        (handle, (from, self.select(inside, to, from)))
    }

    pub(super) fn check_radius(&mut self, radius: Scalar, span: Span) {
        let (positive, finite) = (self.less(radius.like(0.0), radius), self.is_finite(radius));
        let usable = self.binary(Binary::And, positive, finite);
        self.check(usable, Cause::BadRadius, span);
    }

    /// The totals of a `within` fold: a loop over the lines of three cells around the centre, and one along each.
    pub(super) fn fold_near(
        &mut self,
        fold: &'a Fold,
        totals: &[Total],
        [points, centre, radius]: [ExpressionId; 3],
        span: Span,
    ) -> Vec<Value> {
        let (centre, radius) = (self.scalars(centre), self.scalars(radius)[0]);
        self.check_radius(radius, span);
        let ring = Ring::new(self.program.tables[fold.table()].capacity, centre.len());
        let handle = self.index(fold.table(), ring.mask, true, |this, row| {
            let point = this.at_row(fold, row, |this| this.scalars(points));
            this.bucket(&ring, &point, radius, row)
        });
        let middle = self.bucket(&ring, &centre, radius, Value::ZERO);
        let reach = self.binary(Binary::Multiply, radius, radius);
        let lines = 3u32.pow(centre.len() as u32 - 1);
        self.scope(|this| {
            let held = this.variables.push(Total::identities(totals));
            let carried: Vec<usize> = held.clone().collect();
            let visit = |this: &mut Self, row: Value| {
                let point = this.scalars(points);
                let apart = this.difference(&point, &centre);
                let square = this.dot(&apart, &apart);
                let near = this.less(square, reach);
                this.when(near, |this| this.add_if_kept(fold, totals, held.clone(), row));
            };
            // At most one line goes round the ring's end. It takes two rounds, which makes those after it `wrapped`.
            let wrapped = this.variables.push([Value::FALSE]).start;
            let rounds = Some((Value::ZERO, int(lines + 1)));
            this.repeat(Frame::Rows, rounds, &[&carried[..], &[wrapped]].concat(), |this, round| {
                let had_wrapped = this.variables.get(wrapped);
                let lost = this.select(had_wrapped, int(1), Value::ZERO);
                let line = this.binary(Binary::Subtract, round, lost);
                let (goes_round, (from, to)) = this.line(&ring, handle, middle, line);
                let has_wrapped = this.binary(Binary::Or, had_wrapped, goes_round);
                this.variables.set_all([wrapped], vec![has_wrapped]);
                let count = this.count(fold.table());
                let halves = [this.select(had_wrapped, Value::ZERO, from), this.select(had_wrapped, to, count)];
                let (from, to) = (this.select(goes_round, halves[0], from), this.select(goes_round, halves[1], to));
                let is_real = this.binary(Binary::Less, line, int(lines));
                let bounds = (from, this.select(is_real, to, from));
                this.repeat(Frame::Loop { writes: Some(BTreeSet::new()) }, Some(bounds), &carried, |this, position| {
                    let row = this.member(handle, position);
                    this.at_row(fold, row, |this| visit(this, row));
                    Value::TRUE
                });
                Value::TRUE
            });
            this.variables.all(held)
        })
    }

    /// The bucket of `point`. One that is not finite is near nothing, and its `row` scatters it so that it crowds none.
    fn bucket(&mut self, ring: &Ring, point: &[Scalar], radius: Scalar, row: Value) -> Value {
        let mut cell = self.grid_coordinates(point, radius);
        for (cell, x) in cell.iter_mut().zip(point) {
            let (plain, seed) = if let Scalar::Word(float) = *x {
                let moved = self.binary(Binary::Add, *cell, int(FARTHEST_CELL));
                let (counted, finite) = (self.binary(Binary::Below, moved, int(2 * FARTHEST_CELL)), self.is_finite(*x));
                let (plain, bits) = (self.binary(Binary::And, counted, finite), self.unary(Unary::Bits, float));
                (plain, self.select(finite, bits, row))
            } else {
                (self.is_finite(*x), row)
            };
            let scattered = self.hash(seed, ring.mask.count_ones());
            *cell = self.select(plain, *cell, scattered);
        }
        let sum = self.dot(&cell, &ring.strides.iter().map(|stride| int(*stride)).collect::<Vec<_>>());
        self.binary(Binary::And, sum, int(ring.mask))
    }

    /// Whether line number `line` around the bucket `middle` goes round the ring's end, and where its rows start and
    /// end.
    fn line(&mut self, ring: &Ring, handle: Value, middle: Value, line: Value) -> (Value, (Value, Value)) {
        let steps = [self.binary(Binary::Remainder, line, int(3)), self.binary(Binary::Divide, line, int(3))];
        let back = ring.strides.iter().fold(0u32, |sum, stride| sum.wrapping_sub(*stride));
        let mut terms = vec![middle, int(back)];
        for (stride, steps) in ring.strides[1..].iter().zip(steps) {
            terms.push(self.binary(Binary::Multiply, steps, int(*stride)));
        }
        let first = self.reduce(Binary::Add, terms);
        let past = self.binary(Binary::Add, first, int(3));
        let [first, past] = [first, past].map(|bucket| self.binary(Binary::And, bucket, int(ring.mask)));
        (self.binary(Binary::Less, past, first), (self.start(handle, first), self.start(handle, past)))
    }

    /// The row of `table` whose key is `wanted`, or none.
    pub(super) fn lookup(&mut self, id: TableId, wanted: Value) -> Value {
        let table = &self.program.tables[id];
        let keys = self.columns_of(table.columns[table.key.expect("only a table with a key is looked up") as usize])[0];
        let if_wanted = |this: &mut Self, row: Value, otherwise: Value| {
            let key = this.load(keys, row);
            let matches = this.equal(key, wanted);
            this.select(matches, row, otherwise)
        };
        if table.capacity <= MOST_COMPARED_ROWS {
            // Rows past the count come last, so one of them is found only if no real row is.
            let first = (0..table.capacity).rev().fold(Value::NONE, |later, row| if_wanted(self, int(row), later));
            return self.row_at(id, first);
        }
        let search = |this: &mut Self, each: &mut crate::flow::Each, row: Value| {
            let found = if_wanted(this, row, Value::integer(i32::MAX));
            this.add_folds(each, &[Total::of_integers(FoldKind::Min)], vec![found]);
        };
        let (each, needs) = if table.capacity <= MOST_SCANNED_ROWS || self.build.is_uniform(wanted) {
            self.each_row(id, |this, each| search(this, each, each.row))
        } else {
            let bits = table.capacity.ilog2();
            let handle = self.index(id, 1 << bits, false, |this, row| {
                let key = this.load(keys, row);
                this.hash(key, bits)
            });
            let group = self.hash(wanted, bits);
            let bounds = self.bounds(handle, group);
            self.each(None, bounds, table.capacity, |this, each| {
                let row = this.member(handle, each.row);
                search(this, each, row);
            })
        };
        let least = self.place_fold(each, needs)[0];
        self.found(least)
    }

    fn hash(&mut self, key: Value, bits: u32) -> Value {
        let mixed = self.binary(Binary::Multiply, key, int(0x9e37_79b1));
        self.binary(Binary::ShiftRightLogical, mixed, int(32 - bits))
    }
}

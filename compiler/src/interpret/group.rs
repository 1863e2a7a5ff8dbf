//! Which rows a `by` or `within` fold lists.
//!
//! The table is sorted once, by relation or by cell, and stays so while the sort's inputs are unchanged.

use std::ops::Range;
use std::sync::Arc;

use lusine_syntax::Span;

use super::numbers::Kind;
use super::periods::Periodic;
use super::stop::blame_row;
use super::{Machine, Outcome};
use crate::fault::Cause;
use crate::program::{Among, ExpressionId, ExpressionKind, Fold, NONE, Precision, Type};

/// A relation, and a row that has it.
pub(super) type Member = (u32, u32);

/// A row with its point. A grid lists them in the order of the sum: by cell (z, y, x), then by row.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    cell: [i32; 3],
    row: u32,
    point: [f64; 3],
}

impl<'p> Machine<'p> {
    /// The places of the rows that a fold lists: the positions of all its `rows`, or else places in `listed`.
    pub(super) fn list(&mut self, fold: &Fold, rows: u32, span: Span) -> Outcome<Range<usize>> {
        let first = self.listed.len();
        match fold.among {
            Among::All => return Ok(0..rows as usize),
            Among::By { relation, target } => {
                let (members, target) = (self.members(fold, relation)?, self.group_target(target));
                let from = &members[members.partition_point(|member| member.0 < target)..];
                self.listed.extend(from.iter().take_while(|member| member.0 == target).map(|member| member.1));
            }
            Among::Within { points, centre, radius, period } => {
                let (precision, centre) = (self.precision_of(points), self.point(centre)?);
                self.push(radius)?;
                let radius = self.pop_number(Kind(Some(precision)));
                let period = period.map(|period| self.point(period)).transpose()?;
                if !(radius > 0.0 && radius.is_finite()) {
                    return Err(self.fault(Cause::BadRadius, span));
                }
                let periodic = period
                    .map(|it| Periodic::new(precision, it, radius).ok_or_else(|| self.fault(Cause::BadPeriod, span)));
                let periodic = periodic.transpose()?;
                let grid = self.grid(fold, points, radius, periodic)?;
                match periodic {
                    Some(periodic) => list_images(precision, &grid, centre, radius, &periodic, &mut self.listed),
                    None => list_near(precision, &grid, centre, radius, &mut self.listed),
                }
            }
        }
        Ok(first..self.listed.len())
    }

    /// The rows that are in a group, sorted.
    fn members(&mut self, fold: &Fold, relation: ExpressionId) -> Outcome<Arc<Vec<Member>>> {
        let key = self.sort_key(fold, relation);
        if let Some(members) = self.memory.groups.get(&key) {
            return Ok(members.clone());
        }
        let mut members = Vec::new();
        for row in 0..self.row_count(fold.table()) {
            self.set_row(fold.row, fold.table(), row);
            if self.follow(relation).map_err(|stop| blame_row(stop, row))? {
                members.push((self.pop(), row));
            }
        }
        members.retain(|member| member.0 != NONE);
        members.sort_unstable();
        let members = Arc::new(members);
        self.memory.groups.insert(key, members.clone(), members.len());
        Ok(members)
    }

    /// Evaluates the spine of a `by` relation. If it is read through `none`, pushes nothing and gives false.
    fn follow(&mut self, id: ExpressionId) -> Outcome<bool> {
        let expression = &self.program.expressions[id];
        let start = self.stack.len();
        crate::deep(|| match expression.kind {
            ExpressionKind::Field { of, column } if matches!(self.program.expressions[of].ty, Type::Relation(_)) => {
                let row = if self.follow(of)? { self.pop() } else { NONE };
                if row != NONE {
                    self.push_column(column, row);
                }
                Ok(row != NONE)
            }
            ExpressionKind::Part { of, access } => {
                Ok(self.follow(of)? && self.take_part(start, access, expression).map(|()| true)?)
            }
            ExpressionKind::Whole { parameter, row } => {
                self.in_caller(parameter, row, |machine, whole| machine.follow(whole.value))
            }
            _ => self.push(id).map(|()| true),
        })
    }

    fn grid(
        &mut self,
        fold: &Fold,
        points: ExpressionId,
        radius: f64,
        periodic: Option<Periodic>,
    ) -> Outcome<Arc<Vec<Placed>>> {
        let (mut key, precision) = (self.sort_key(fold, points), self.precision_of(points));
        let periods = periodic.iter().flat_map(|periodic| periodic.period);
        key.words.extend(periods.chain([radius]).flat_map(|length| precision.words(length)));
        if let Some(grid) = self.memory.grids.get(&key) {
            return Ok(grid.clone());
        }
        let mut grid = Vec::new();
        for row in 0..self.row_count(fold.table()) {
            self.set_row(fold.row, fold.table(), row);
            let point = self.point(points).map_err(|stop| blame_row(stop, row))?;
            let cell =
                periodic.map_or_else(|| Some(cell_of(precision, point, radius)), |periodic| periodic.cell_of(point));
            grid.extend(cell.map(|cell| Placed { cell, row, point }));
        }
        grid.sort_unstable_by_key(|placed| (placed.cell, placed.row));
        let grid = Arc::new(grid);
        self.memory.grids.insert(key, grid.clone(), grid.len());
        Ok(grid)
    }
}

fn cell_of(precision: Precision, [x, y, z]: [f64; 3], radius: f64) -> [i32; 3] {
    [z, y, x].map(|coordinate| precision.cell_of(coordinate, radius))
}

fn list_near(precision: Precision, grid: &[Placed], centre: [f64; 3], radius: f64, listed: &mut Vec<u32>) {
    let [z, y, x] = cell_of(precision, centre, radius).map(|cell| cell.saturating_sub(1)..=cell.saturating_add(1));
    let reach = precision.multiply(radius, radius);
    let is_near = |placed: &&Placed| {
        precision.square((0..3).map(|axis| precision.subtract(placed.point[axis], centre[axis]))) < reach
    };
    for (z, y) in z.flat_map(|z| y.clone().map(move |y| (z, y))) {
        let from = &grid[grid.partition_point(|placed| placed.cell < [z, y, *x.start()])..];
        let line = from.iter().take_while(|placed| placed.cell <= [z, y, *x.end()]);
        listed.extend(line.filter(is_near).map(|placed| placed.row));
    }
}

fn list_images(
    precision: Precision,
    grid: &[Placed],
    centre: [f64; 3],
    radius: f64,
    periodic: &Periodic,
    listed: &mut Vec<u32>,
) {
    let reach = precision.multiply(radius, radius);
    let is_near = |placed: &&Placed| {
        let along = |axis: usize| {
            precision.nearest_image(precision.subtract(placed.point[axis], centre[axis]), periodic.period[axis])
        };
        precision.square((0..3).map(along)) < reach
    };
    for cell in periodic.cell_of(centre).map_or(Vec::new(), |middle| periodic.around(middle)) {
        let from = &grid[grid.partition_point(|placed| placed.cell < cell)..];
        listed.extend(from.iter().take_while(|placed| placed.cell == cell).filter(is_near).map(|placed| placed.row));
    }
}

//! The groups of a sort that serves several offsets.
//!
//! Senders are sorted by the high corner of their footprint, the box that holds all their targets. With offsets from 0
//! to 2 on a line of 5 cells, the corner of a sender that reaches any cell is from 0 to 6, so there are 7 groups, and
//! cell `c` finds what was sent with offset `o` in group `c + 2 - o`. On an axis that wraps, the groups wrap too.
//!
//! That holds for every target that is where its offset says. One that a wall has mirrored is *astray*.

use crate::flow::{Binary, Op, Table, Value, Writer, int};
use crate::program::{Axis, Boundary, TableId};

/// The most cells between the ends of a footprint, on any axis.
const MOST_SPAN: u32 = 16;
/// Below this, no number of groups or sum of coordinates wraps.
const MOST_GROUPS: u64 = 1 << 30;

pub struct Footprint {
    sides: Vec<Side>,
    is_lattice: bool,
}

struct Side {
    axis: Axis,
    /// The greatest offset, and how far below it the least is.
    high: i32,
    span: u32,
}

impl Side {
    fn wraps(&self) -> bool {
        self.axis.wraps()
    }

    fn groups(&self) -> u32 {
        if self.wraps() { self.axis.size } else { self.axis.size + self.span }
    }
}

impl Footprint {
    /// That of these offsets, if it is small enough to share a sort. A table that is no lattice is a line of rows.
    pub fn new<'o>(table: &Table, offsets: impl Iterator<Item = &'o [i32]> + Clone) -> Option<Footprint> {
        let is_lattice = !table.axes.is_empty();
        let line = [Axis::new(table.capacity, Boundary::Fixed)];
        let side = |(position, axis): (usize, &Axis)| {
            let along = offsets.clone().map(|offset| offset.get(position).copied());
            let (low, high) = (along.clone().min()??, along.max()??);
            Some(Side { axis: *axis, high, span: high.abs_diff(low) }).filter(|side| side.span <= MOST_SPAN)
        };
        let axes = if is_lattice { &table.axes[..] } else { &line };
        let sides: Vec<Side> = axes.iter().enumerate().map(side).collect::<Option<_>>()?;
        let groups = sides.iter().fold(1, |groups: u64, side| groups.saturating_mul(side.groups().into()));
        (groups < MOST_GROUPS).then_some(Footprint { sides, is_lattice })
    }

    pub fn groups(&self) -> u32 {
        self.sides.iter().map(Side::groups).product()
    }

    /// The group of a sender with this base, or [`Self::groups`] if it reaches no cell or `sends` nothing.
    pub fn key(&self, code: &mut Writer, base: &[Value], sends: Value) -> Value {
        let (mut key, mut grouped) = (Value::ZERO, sends);
        for (side, base) in self.sides.iter().zip(base).rev() {
            let (mut corner, groups) = (code.binary(Binary::Add, *base, Value::integer(side.high)), int(side.groups()));
            if side.wraps() {
                let rest = code.binary(Binary::Remainder, corner, groups);
                let (negative, raised) =
                    (code.binary(Binary::Less, rest, Value::ZERO), code.binary(Binary::Add, rest, groups));
                corner = code.select(negative, raised, rest);
            } else {
                let reaches = code.binary(Binary::Below, corner, groups);
                grouped = code.binary(Binary::And, grouped, reaches);
            }
            let lines = code.binary(Binary::Multiply, key, groups);
            key = code.binary(Binary::Add, lines, corner);
        }
        code.select(grouped, key, int(self.groups()))
    }

    /// The group that sends to the cell at `coordinates` with `offset`.
    pub fn group(&self, code: &mut Writer, coordinates: &[Value], offset: &[i32]) -> Value {
        let mut group = Value::ZERO;
        for ((side, coordinate), offset) in self.sides.iter().zip(coordinates).zip(offset).rev() {
            let (mut corner, groups) =
                (code.binary(Binary::Add, *coordinate, int(side.high.abs_diff(*offset))), int(side.groups()));
            if side.wraps() {
                corner = code.binary(Binary::Remainder, corner, groups);
            }
            let lines = code.binary(Binary::Multiply, group, groups);
            group = code.binary(Binary::Add, lines, corner);
        }
        group
    }

    pub fn coordinates(&self, code: &mut Writer, table: TableId, row: Value) -> Vec<Value> {
        let axes = 0..self.sides.len() as u32;
        axes.map(|axis| if self.is_lattice { code.op(Op::Coordinate { table, row, axis }) } else { row }).collect()
    }

    /// Whether any target can be astray.
    pub fn can_stray(&self) -> bool {
        let is_uneven = |side: &Side| side.wraps() && side.span > 0 && !side.axis.size.is_power_of_two();
        self.sides.iter().any(|side| side.axis.has(Boundary::Wall) || is_uneven(side))
    }

    /// Whether the target at `offset` from `base` is astray, and whether any cell looks for it.
    pub fn judge(&self, code: &mut Writer, base: &[Value], offset: &[i32]) -> (Value, Value) {
        let (mut astray, mut sought) = (Value::FALSE, Value::TRUE);
        for ((side, base), offset) in self.sides.iter().zip(base).zip(offset) {
            let coordinate = code.binary(Binary::Add, *base, Value::integer(*offset));
            let inside = code.binary(Binary::Below, coordinate, int(side.axis.size));
            let strays = match side.axis.sides {
                [Boundary::Wall, _] | [_, Boundary::Wall] => code.not(inside),
                // The integers themselves wrap between here and the corner, which no other size divides evenly.
                [Boundary::Wrap, _] if !side.axis.size.is_power_of_two() => {
                    let corner = code.binary(Binary::Add, *base, Value::integer(side.high));
                    code.binary(Binary::Less, corner, coordinate)
                }
                [Boundary::Wrap | Boundary::Fixed, _] => Value::FALSE,
            };
            astray = code.binary(Binary::Or, astray, strays);
            sought = code.binary(Binary::And, sought, if side.wraps() { Value::TRUE } else { inside });
        }
        (astray, sought)
    }
}

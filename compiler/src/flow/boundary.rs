//! What lies past the edges of a lattice, for everything but the reference interpreter.
//!
//! The rules are written once, over [`Integers`]. With [`Known`] they give numbers; lowering and the back ends each
//! bring integers of their own, and get code.

use super::{Binary, Builder, Kind, Value, evaluate_binary};
use crate::program::{Axis, Boundary};

/// A way to compute with integers and bools, as `Flow` defines them.
pub trait Integers {
    type Value: Clone;

    fn constant(&mut self, number: i32) -> Self::Value;

    /// `op` of two integers. Neither operand of a quotient or a remainder is negative.
    fn binary(&mut self, op: Binary, a: Self::Value, b: Self::Value) -> Self::Value;

    fn select(&mut self, condition: Self::Value, then: Self::Value, otherwise: Self::Value) -> Self::Value;

    fn with(&mut self, op: Binary, a: Self::Value, number: i32) -> Self::Value {
        let b = self.constant(number);
        self.binary(op, a, b)
    }

    /// `number - a`.
    fn taken_from(&mut self, number: i32, a: Self::Value) -> Self::Value {
        let whole = self.constant(number);
        self.binary(Binary::Subtract, whole, a)
    }
}

/// Integers whose values are at hand.
pub struct Known;

impl Integers for Known {
    type Value = i32;

    #[inline]
    fn constant(&mut self, number: i32) -> i32 {
        number
    }

    #[inline]
    fn binary(&mut self, op: Binary, a: i32, b: i32) -> i32 {
        evaluate_binary(op, Kind::Integer, a as u32, b as u32) as i32
    }

    #[inline]
    fn select(&mut self, condition: i32, then: i32, otherwise: i32) -> i32 {
        if condition != 0 { then } else { otherwise }
    }
}

impl Integers for Builder<'_> {
    type Value = Value;

    fn constant(&mut self, number: i32) -> Value {
        Value::integer(number)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        Builder::binary(self, op, a, b)
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        Builder::select(self, condition, then, otherwise)
    }
}

impl Axis {
    /// An axis with the same boundary on both sides.
    pub const fn new(size: u32, boundary: Boundary) -> Axis {
        Axis { size, sides: [boundary; 2] }
    }

    /// Whether either side is of this kind.
    pub fn has(self, boundary: Boundary) -> bool {
        self.sides.contains(&boundary)
    }

    pub fn wraps(self) -> bool {
        self.has(Boundary::Wrap)
    }

    /// The side that a move of `by` cells heads for.
    pub fn side(self, by: i32) -> Boundary {
        self.sides[usize::from(by > 0)]
    }

    /// Whether a move of `by` cells may pass a fixed edge: the one ahead, or the image of the other in a wall.
    pub fn may_leave(self, by: i32) -> bool {
        (by != 0 && self.side(by) == Boundary::Fixed) || (by.unsigned_abs() > self.size && self.has(Boundary::Fixed))
    }

    /// Whether a move of `by` cells passes a fixed edge from every cell.
    pub fn always_leaves(self, by: i32) -> bool {
        self.cell(by).is_none() && self.cell(by + (self.size as i32 - 1)).is_none()
    }

    /// The cell that `coordinate` stands for, unless it is past a fixed edge.
    #[inline]
    pub fn cell(self, coordinate: i32) -> Option<u32> {
        Some(self.land(&mut Known, coordinate) as u32).filter(|cell| *cell < self.size)
    }

    /// Whether a coordinate lies between the edges.
    pub fn holds<I: Integers>(self, code: &mut I, coordinate: I::Value) -> I::Value {
        code.with(Binary::Below, coordinate, self.size as i32)
    }

    /// The coordinate of the cell that `coordinate` stands for. Past a fixed edge it is not one that the axis holds.
    #[inline]
    pub fn land<I: Integers>(self, code: &mut I, coordinate: I::Value) -> I::Value {
        use Boundary::{Fixed, Wall, Wrap};
        let size = self.size as i32;
        let backward = match self.sides {
            [Fixed, Fixed] => return coordinate,
            [Wall, Fixed] => return off_low_wall(code, coordinate),
            [Fixed, Wall] => return self.off_high_wall(code, coordinate),
            [Wrap, _] | [_, Wrap] if self.size.is_power_of_two() => {
                return code.with(Binary::And, coordinate, size - 1);
            }
            [Wrap, _] | [_, Wrap] => code.with(Binary::Less, coordinate.clone(), 0),
            // Every second copy of the lattice runs backward.
            [Wall, Wall] => {
                let distance = off_low_wall(code, coordinate.clone());
                let copy = code.with(Binary::Divide, distance, size);
                let odd = code.with(Binary::And, copy, 1);
                code.with(Binary::Equal, odd, 1)
            }
        };
        let distance = off_low_wall(code, coordinate);
        let along = code.with(Binary::Remainder, distance, size);
        let from_the_end = code.taken_from(size - 1, along.clone());
        code.select(backward, from_the_end, along)
    }

    /// Where a move of `by` from the cell `from` lands. One that passes at most one edge needs no division.
    pub fn step<I: Integers>(self, code: &mut I, from: I::Value, by: i32) -> I::Value {
        let (to, size) = (code.with(Binary::Add, from, by), self.size as i32);
        match self.side(by) {
            _ if by.unsigned_abs() > self.size => self.land(code, to),
            Boundary::Fixed => to,
            Boundary::Wall if by < 0 => off_low_wall(code, to),
            Boundary::Wall => self.off_high_wall(code, to),
            Boundary::Wrap => {
                let inside = self.holds(code, to.clone());
                let around = code.with(Binary::Add, to.clone(), if by < 0 { size } else { -size });
                code.select(inside, to, around)
            }
        }
    }

    /// On an axis with a wall, whether `coordinate` is seen in a mirror: the lattice runs backward there.
    pub fn is_mirrored<I: Integers>(self, code: &mut I, coordinate: I::Value) -> I::Value {
        let (distance, sign) = (off_low_wall(code, coordinate.clone()), code.with(Binary::ShiftRight, coordinate, 31));
        let copies = code.with(Binary::Divide, distance, self.size as i32);
        let copy = code.binary(Binary::Xor, copies, sign);
        let odd = code.with(Binary::And, copy, 1);
        code.with(Binary::Equal, odd, 1)
    }

    /// Cell `size + c` is cell `size - 1 - c`.
    fn off_high_wall<I: Integers>(self, code: &mut I, coordinate: I::Value) -> I::Value {
        let size = self.size as i32;
        let inside = code.with(Binary::Less, coordinate.clone(), size);
        let image = code.taken_from(size.wrapping_add(size - 1), coordinate.clone());
        code.select(inside, coordinate, image)
    }
}

/// Cell `-1 - c` is cell `c`.
fn off_low_wall<I: Integers>(code: &mut I, coordinate: I::Value) -> I::Value {
    let image = code.with(Binary::Xor, coordinate.clone(), -1);
    code.binary(Binary::Max, coordinate, image)
}

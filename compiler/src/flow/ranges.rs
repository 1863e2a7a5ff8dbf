//! The ranges of integers that follow from rows, counters and constants, and the operations that those make needless.
//!
//! In `a[index(j), index(i)]` each coordinate is mirrored in the walls by a quotient and a remainder. If the tables are
//! no longer than the lattice is wide, the quotient is 0 and the remainder is the coordinate itself.

use rustc_hash::FxHashMap;

use super::{Binary, Flow, Kind, Op, Unary, Value};

/// The least and the greatest value, in integers that cannot overflow here.
type Range = (i64, i64);

const ANY: Range = (i32::MIN as i64, i32::MAX as i64);

/// Nothing that is loaded or read has a range, so all of them hold even after a fault.
#[derive(Default)]
pub(super) struct Ranges(FxHashMap<Value, Range>);

impl Ranges {
    fn of(&self, value: Value) -> Range {
        match value {
            Value::Constant(Kind::Integer, word) => (i64::from(word as i32), i64::from(word as i32)),
            _ => self.0.get(&value).copied().unwrap_or(ANY),
        }
    }

    /// Records that `counter` goes from `from` up to, not including, `to`.
    pub fn count(&mut self, counter: Value, from: Value, to: Value) {
        self.set(counter, (self.of(from).0, self.of(to).1 - 1));
    }

    fn set(&mut self, name: Value, (least, most): Range) {
        if ANY.0 <= least && least <= most && most <= ANY.1 && (least, most) != ANY {
            self.0.insert(name, (least, most));
        }
    }

    /// Records the range of what `op` gives.
    pub fn learn(&mut self, name: Value, op: Op, flow: &Flow) {
        let range = match op {
            _ if name.kind() != Kind::Integer => return,
            Op::Coordinate { table, row, axis }
                if self.of(row).0 >= 0 && self.of(row).1 < i64::from(flow.tables[table].capacity) =>
            {
                (0, i64::from(flow.tables[table].axes[axis as usize].size) - 1)
            }
            Op::Unary(Unary::Not, a) | Op::Binary(Binary::Xor, a, Value::NONE) => (!self.of(a).1, !self.of(a).0),
            Op::Select(_, a, b) => (self.of(a).0.min(self.of(b).0), self.of(a).1.max(self.of(b).1)),
            Op::Binary(op, a, b) => binary(op, self.of(a), self.of(b)),
            _ => return,
        };
        self.set(name, range);
    }

    /// What `op` is sure to give.
    pub fn decide(&self, op: Op) -> Option<Value> {
        let Op::Binary(op, left, right) = op else { return None };
        let (a, b) = (self.of(left), self.of(right));
        let inside = 0 <= a.0 && a.1 < b.0;
        match op {
            _ if left.kind() != Kind::Integer => None,
            Binary::Less if a.1 < b.0 => Some(Value::TRUE),
            Binary::Less if b.1 <= a.0 => Some(Value::FALSE),
            Binary::LessEqual if a.1 <= b.0 => Some(Value::TRUE),
            Binary::LessEqual if b.1 < a.0 => Some(Value::FALSE),
            Binary::Below if inside => Some(Value::TRUE),
            Binary::Divide if inside => Some(Value::ZERO),
            Binary::Remainder if inside => Some(left),
            Binary::And if 0 <= a.0 && a.1 <= b.0 && b.0 == b.1 && (b.0 + 1).count_ones() == 1 => Some(left),
            Binary::Min | Binary::Max if a.1 <= b.0 => Some(if op == Binary::Min { left } else { right }),
            Binary::Min | Binary::Max if b.1 <= a.0 => Some(if op == Binary::Min { right } else { left }),
            _ => None,
        }
    }
}

fn binary(op: Binary, a: Range, b: Range) -> Range {
    match op {
        Binary::Add => (a.0 + b.0, a.1 + b.1),
        Binary::Subtract => (a.0 - b.1, a.1 - b.0),
        Binary::Multiply if a.0 >= 0 && b.0 >= 0 => (a.0 * b.0, a.1 * b.1),
        Binary::Divide if a.0 >= 0 && b.0 > 0 => (a.0 / b.1, a.1 / b.0),
        Binary::Remainder if a.0 >= 0 && b.0 > 0 => (0, b.1 - 1),
        Binary::And if b.0 >= 0 => (0, b.1),
        Binary::Min => (a.0.min(b.0), a.1.min(b.1)),
        Binary::Max => (a.0.max(b.0), a.1.max(b.1)),
        _ => ANY,
    }
}

//! What operations give: their kinds, their values on constants, and the identities that hold for every operand.

use super::{Binary, Flow, Kind, Op, Unary, Value, doubles};
use crate::program::NAN;

impl Op {
    /// The kind of value that it gives.
    pub fn result(&self, flow: &Flow) -> Kind {
        match *self {
            Op::Read(slot) => flow.slots[slot].kind,
            Op::Load(column, _) => flow.columns[column].kind,
            Op::Unary(op, a) => op.result(a.kind()),
            Op::Binary(op, a, _) => op.result(a.kind()),
            Op::Double { op, .. } => op.result(),
            Op::Select(_, then, _) => then.kind(),
            Op::Call(..) => Kind::Float,
            Op::Shift { .. } | Op::Coordinate { .. } | Op::Cell { .. } | Op::Indexed { .. } => Kind::Integer,
        }
    }
}

impl Unary {
    pub fn result(self, operand: Kind) -> Kind {
        match self {
            Unary::ToFloat | Unary::FromBits => Kind::Float,
            Unary::ToInteger | Unary::Bits => Kind::Integer,
            Unary::IsNan => Kind::Bool,
            Unary::Cast(kind) => kind,
            Unary::Negate
            | Unary::Not
            | Unary::Abs
            | Unary::Floor
            | Unary::Ceil
            | Unary::Trunc
            | Unary::Round
            | Unary::Sqrt => operand,
        }
    }
}

impl Binary {
    pub fn result(self, operand: Kind) -> Kind {
        match self {
            Binary::Less | Binary::LessEqual | Binary::Equal | Binary::Below => Kind::Bool,
            Binary::Add
            | Binary::Subtract
            | Binary::Multiply
            | Binary::Divide
            | Binary::Remainder
            | Binary::Min
            | Binary::Max
            | Binary::ShiftLeft
            | Binary::ShiftRight
            | Binary::ShiftRightLogical
            | Binary::And
            | Binary::Or
            | Binary::Xor => operand,
        }
    }
}

/// The value that `op` is known to give, or else an operation that gives the same and is no dearer.
pub(super) fn simplify(op: Op, definition: impl Fn(Value) -> Option<Op>) -> Result<Value, Op> {
    match op {
        Op::Unary(unary, Value::Constant(kind, word)) => {
            Ok(Value::Constant(unary.result(kind), evaluate_unary(unary, kind, word)))
        }
        Op::Unary(unary @ (Unary::Not | Unary::Negate), a) => match definition(a) {
            Some(Op::Unary(inner, undone)) if inner == unary => Ok(undone),
            _ => Err(op),
        },
        Op::Unary(Unary::Cast(kind), a) => match definition(a) {
            Some(Op::Unary(Unary::Cast(_), undone)) if undone.kind() == kind => Ok(undone),
            _ => Err(op),
        },
        Op::Double { op, word, a, b } => doubles::simplify(op, word, a, b),
        Op::Binary(binary, Value::Constant(kind, a), Value::Constant(_, b)) => {
            Ok(Value::Constant(binary.result(kind), evaluate_binary(binary, kind, a, b)))
        }
        Op::Binary(Binary::Equal, a, b @ Value::Constant(Kind::Integer, _)) => match definition(a) {
            Some(Op::Select(condition, then @ Value::Constant(..), otherwise @ Value::Constant(..))) => {
                let truth = |value| Value::Constant(Kind::Bool, u32::from(value == b));
                simplify(Op::Select(condition, truth(then), truth(otherwise)), definition)
            }
            _ => Err(op),
        },
        Op::Binary(binary, a, b) => identity(binary, a, b).or_else(|| commuted(binary, a, b)).ok_or(cheaper(op)),
        Op::Select(Value::Constant(_, word), then, otherwise) => Ok(if word != 0 { then } else { otherwise }),
        Op::Select(_, then, otherwise) if then == otherwise => Ok(then),
        Op::Select(condition, Value::TRUE, Value::FALSE) => Ok(condition),
        Op::Select(condition, Value::FALSE, Value::TRUE) => Err(Op::Unary(Unary::Not, condition)),
        Op::Shift { row, offset: [0, 0, 0], .. } => Ok(row),
        _ => Err(op),
    }
}

fn identity(op: Binary, a: Value, b: Value) -> Option<Value> {
    const ONE: Value = Value::float(1.0);
    match (op, b) {
        (Binary::Add | Binary::Subtract | Binary::Or | Binary::Xor, Value::Constant(_, 0)) => Some(a),
        (Binary::Multiply | Binary::Divide, Value::Constant(Kind::Integer, 1) | ONE) => Some(a),
        (Binary::Multiply, Value::ZERO) | (Binary::And, Value::Constant(_, 0)) | (Binary::Or, Value::TRUE) => Some(b),
        (Binary::And, Value::TRUE) => Some(a),
        (Binary::Equal, _) if a == b && a.kind() != Kind::Float => Some(Value::TRUE),
        _ => None,
    }
}

fn commuted(op: Binary, a: Value, b: Value) -> Option<Value> {
    let commutes = matches!(op, Binary::Add | Binary::Multiply | Binary::And | Binary::Or | Binary::Xor);
    identity(op, b, a).filter(|_| commutes)
}

/// Dividing by a power of two is multiplying by its inverse, where that is a normal number too.
fn cheaper(op: Op) -> Op {
    match op {
        Op::Binary(Binary::Divide, a, Value::Constant(Kind::Float, word))
            if word & 0x007f_ffff == 0 && (1.0 / f32::from_bits(word)).is_normal() =>
        {
            Op::Binary(Binary::Multiply, a, Value::float(1.0 / f32::from_bits(word)))
        }
        other => other,
    }
}

#[inline]
pub fn evaluate_unary(op: Unary, kind: Kind, word: u32) -> u32 {
    let x = f64::from(f32::from_bits(word));
    match (op, kind) {
        (Unary::Not, Kind::Bool) => word ^ 1,
        (Unary::Not, _) => !word,
        (Unary::Negate, Kind::Integer) => word.wrapping_neg(),
        (Unary::Negate, _) => rounded(-x),
        (Unary::Abs, _) => rounded(x.abs()),
        (Unary::Floor, _) => rounded(x.floor()),
        (Unary::Ceil, _) => rounded(x.ceil()),
        (Unary::Trunc, _) => rounded(x.trunc()),
        (Unary::Round, _) => rounded(x.round_ties_even()),
        (Unary::Sqrt, _) => rounded(x.sqrt()),
        (Unary::ToFloat, _) => rounded(f64::from(word as i32)),
        (Unary::ToInteger, _) => x as i32 as u32,
        (Unary::IsNan, _) => u32::from(x.is_nan()),
        (Unary::Bits | Unary::FromBits, _) => rounded(x),
        (Unary::Cast(_), _) => word,
    }
}

#[inline]
pub fn evaluate_binary(op: Binary, kind: Kind, a: u32, b: u32) -> u32 {
    if kind == Kind::Float {
        return evaluate_floats(op, f64::from(f32::from_bits(a)), f64::from(f32::from_bits(b)));
    }
    let (x, y) = (a as i32, b as i32);
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Subtract => a.wrapping_sub(b),
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide | Binary::Remainder if y == 0 => 0,
        Binary::Divide => x.wrapping_div(y) as u32,
        Binary::Remainder => x.wrapping_rem(y) as u32,
        Binary::Min => x.min(y) as u32,
        Binary::Max => x.max(y) as u32,
        Binary::ShiftLeft => a.wrapping_shl(b),
        Binary::ShiftRight => x.wrapping_shr(b) as u32,
        Binary::ShiftRightLogical => a.wrapping_shr(b),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Less => u32::from(x < y),
        Binary::LessEqual => u32::from(x <= y),
        Binary::Equal => u32::from(a == b),
        Binary::Below => u32::from(a < b),
    }
}

/// Binary64 is wide enough that rounding twice gives what rounding once would.
#[inline]
fn evaluate_floats(op: Binary, x: f64, y: f64) -> u32 {
    match op {
        Binary::Add => rounded(x + y),
        Binary::Subtract => rounded(x - y),
        Binary::Multiply => rounded(x * y),
        Binary::Divide => rounded(x / (y + 0.0)),
        Binary::Min | Binary::Max if x.is_nan() || y.is_nan() => NAN,
        Binary::Min => rounded(x.min(y)),
        Binary::Max => rounded(x.max(y)),
        Binary::Less => u32::from(x < y),
        Binary::LessEqual => u32::from(x <= y),
        Binary::Equal => u32::from(x == y),
        _ => unreachable!("`{op:?}` is not of floats"),
    }
}

/// Rounds to 24 bits, and then flushes.
#[inline]
fn rounded(x: f64) -> u32 {
    let least = f64::from(f32::MIN_POSITIVE);
    // Anything from here up to the least normal number rounds to it when 24 bits are kept.
    let rounds_up = least * (1.0 - 1.0 / f64::from(1 << 25));
    match x {
        _ if x.is_nan() => NAN,
        _ if x.abs() < rounds_up => 0,
        _ => (x as f32).to_bits(),
    }
}

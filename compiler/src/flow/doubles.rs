//! Arithmetic on doubles. A double is two values of [`Kind::Double`], low word first, so whatever moves, keeps or sorts
//! words needs to know nothing of it. An [`Op::Double`] takes both words of each operand, and gives one word.
//!
//! A double may be -0, and its `nan` may have any sign. But the low word of a `nan` is 0, and its quiet bit is set, so
//! the high word alone tells both.

use super::{Each, Kind, Op, Statement, Value};
use crate::program::{join_words, split_words};

/// The sign of a double, in its high word.
pub const SIGN: u32 = 1 << 31;
/// The high word of infinity.
pub const HIGH_INFINITY: u32 = 0x7ff0_0000;
/// And of the one `nan`.
pub const HIGH_NAN: u32 = 0x7ff8_0000;

/// The operations on doubles that a back end has. Lowering makes the others from these, and from their words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Double {
    Add,
    Subtract,
    Multiply,
    /// A divisor of -0 counts as 0.
    Divide,
    /// Ignores its second operand, as the next two do.
    Sqrt,
    Floor,
    Round,
    /// Gives a bool in place of a low word, as the next two do.
    Less,
    LessEqual,
    Equal,
}

impl Double {
    pub fn result(self) -> Kind {
        if matches!(self, Double::Less | Double::LessEqual | Double::Equal) { Kind::Bool } else { Kind::Double }
    }

    pub fn is_unary(self) -> bool {
        matches!(self, Double::Sqrt | Double::Floor | Double::Round)
    }

    /// Its words, with one zero and one `nan`. They are the same whether or not the processor is flushing.
    #[inline]
    pub fn evaluate(self, a: [u32; 2], b: [u32; 2]) -> [u32; 2] {
        let (x, y) = (join(a), join(b));
        // A subnormal is rounded to fewer than 53 bits, so twice the result decides whether it is too small.
        let unless_tiny = |result: f64, twice: f64| if twice.abs() < 2.0 * f64::MIN_POSITIVE { 0.0 } else { result };
        let result = match self {
            Double::Add => x + y,
            Double::Subtract => x - y,
            Double::Multiply => unless_tiny(x * y, (x + x) * y),
            Double::Divide => unless_tiny(x / (y + 0.0), (x + x) / y),
            Double::Sqrt => x.sqrt(),
            Double::Floor => x.floor(),
            Double::Round => x.round_ties_even(),
            Double::Less => return [u32::from(x < y), 0],
            Double::LessEqual => return [u32::from(x <= y), 0],
            Double::Equal => return [u32::from(x == y), 0],
        };
        match result {
            _ if result.is_nan() => [0, HIGH_NAN],
            _ if result.abs() < f64::MIN_POSITIVE => [0, 0],
            _ => split(result),
        }
    }
}

impl Each {
    /// Whether its body does arithmetic on doubles.
    pub fn computes_doubles(&self) -> bool {
        self.holds(|statement| matches!(statement, Statement::Let(_, Op::Double { .. })))
    }
}

#[inline(always)]
pub fn join(words: [u32; 2]) -> f64 {
    f64::from_bits(join_words(words))
}

#[inline(always)]
pub fn split(double: f64) -> [u32; 2] {
    split_words(double.to_bits())
}

/// A double's high word as the host may see it. The low word needs no cleaning.
pub fn clean_high(word: u32) -> u32 {
    match word & !SIGN {
        0 => 0,
        size if size > HIGH_INFINITY => HIGH_NAN,
        _ => word,
    }
}

pub fn constant(double: f64) -> [Value; 2] {
    split(double).map(|word| Value::Constant(Kind::Double, word))
}

/// The word of a double that `op` is known to give, or else an operation that gives the same and is no dearer.
pub(super) fn simplify(op: Double, word: u8, a: [Value; 2], b: [Value; 2]) -> Result<Value, Op> {
    let known = |[low, high]: [Value; 2]| Some([low.constant()?, high.constant()?]);
    if let (Some(a), Some(b)) = (known(a), known(b)) {
        return Ok(Value::Constant(op.result(), op.evaluate(a, b)[usize::from(word)]));
    }
    match (op, known(a).map(join), known(b).map(join)) {
        (Double::Add | Double::Subtract, _, Some(0.0)) | (Double::Multiply | Double::Divide, _, Some(1.0)) => {
            Ok(a[usize::from(word)])
        }
        (Double::Add, Some(0.0), _) | (Double::Multiply, Some(1.0), _) => Ok(b[usize::from(word)]),
        (Double::Divide, _, Some(power)) if power.to_bits() << 12 == 0 && (1.0 / power).is_normal() => {
            Err(Op::Double { op: Double::Multiply, word, a, b: constant(1.0 / power) })
        }
        _ => Err(Op::Double { op, word, a, b }),
    }
}

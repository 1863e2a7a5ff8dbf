//! The operations on doubles that no back end has, made from those that they do have and from a double's words.

use super::scalars::Scalar;
use super::{Lowerer, int};
use crate::flow::doubles::{self, HIGH_INFINITY, HIGH_NAN, SIGN};
use crate::flow::{Binary, Double, Kind, Op, Unary, Value};
use crate::program::NAN;

/// What the high word of a double exceeds a float's bits by, once those are moved three places to the right.
const WIDER_BIAS: u32 = (1023 - 127) << 20;
const FLOAT_INFINITY: u32 = f32::INFINITY.to_bits();
/// An integer added to this is the low word of the sum.
const WHOLE_BASE: f64 = (3u64 << 51) as f64;

type Words = [Value; 2];

fn word(word: u32) -> Value {
    Value::Constant(Kind::Double, word)
}

impl Lowerer<'_> {
    fn double(&mut self, op: Double, a: Words, b: Words) -> Words {
        [0, 1].map(|word| self.build.op(Op::Double { op, word, a, b }))
    }

    fn compare(&mut self, op: Double, a: Words, b: Words) -> Value {
        self.build.op(Op::Double { op, word: 0, a, b })
    }

    pub(super) fn binary_of_doubles(&mut self, op: Binary, a: Words, b: Words) -> Scalar {
        let op = match op {
            Binary::Add => Double::Add,
            Binary::Subtract => Double::Subtract,
            Binary::Multiply => Double::Multiply,
            Binary::Divide => Double::Divide,
            Binary::Less => return self.compare(Double::Less, a, b).into(),
            Binary::LessEqual => return self.compare(Double::LessEqual, a, b).into(),
            Binary::Equal => return self.compare(Double::Equal, a, b).into(),
            Binary::Min | Binary::Max => {
                let (before, after) = if op == Binary::Min { (b, a) } else { (a, b) };
                let (beaten, undefined) = (self.compare(Double::Less, before, after), self.is_nan(b));
                let second = self.binary(Binary::Or, beaten, undefined);
                return self.select(second, Scalar::Double(b), Scalar::Double(a));
            }
            other => unreachable!("`{other:?}` is not of doubles"),
        };
        Scalar::Double(self.double(op, a, b))
    }

    pub(super) fn unary_of_double(&mut self, op: Unary, x @ [low, high]: Words) -> Scalar {
        let unused = doubles::constant(0.0);
        Scalar::Double(match op {
            Unary::Floor => self.double(Double::Floor, x, unused),
            // Rounding upward or toward zero is rounding down, between two changes of sign.
            Unary::Ceil | Unary::Trunc => {
                let flip = if op == Unary::Ceil { word(SIGN) } else { self.binary(Binary::And, high, word(SIGN)) };
                let flipped = [low, self.binary(Binary::Xor, high, flip)];
                let [low, high] = self.double(Double::Floor, flipped, unused);
                [low, self.binary(Binary::Xor, high, flip)]
            }
            Unary::Negate => [low, self.binary(Binary::Xor, high, word(SIGN))],
            Unary::Abs => [low, self.binary(Binary::And, high, word(!SIGN))],
            Unary::Round => self.double(Double::Round, x, unused),
            Unary::Sqrt => self.double(Double::Sqrt, x, unused),
            Unary::IsNan => return self.is_nan(x).into(),
            other => unreachable!("`{other:?}` is not of doubles"),
        })
    }

    fn integers(&mut self, x: Words) -> Words {
        x.map(|word| self.unary(Unary::Cast(Kind::Integer), word))
    }

    fn of_integers(&mut self, words: Words) -> Scalar {
        Scalar::Double(words.map(|word| self.unary(Unary::Cast(Kind::Double), word)))
    }

    fn with_word(&mut self, op: Binary, a: Value, word: u32) -> Value {
        self.binary(op, a, int(word))
    }

    /// The high word without its sign, as an integer.
    fn size(&mut self, x: Words) -> Value {
        let high = self.integers(x)[1];
        self.with_word(Binary::And, high, !SIGN)
    }

    fn is_nan(&mut self, x: Words) -> Value {
        let size = self.size(x);
        self.binary(Binary::Less, int(HIGH_INFINITY), size)
    }

    pub(super) fn is_finite_double(&mut self, x: Words) -> Value {
        let size = self.size(x);
        self.with_word(Binary::Less, size, HIGH_INFINITY)
    }

    /// The words as integers, with one zero and one `nan`.
    pub(super) fn double_bits(&mut self, x: Words) -> Words {
        let ([low, high], size, undefined) = (self.integers(x), self.size(x), self.is_nan(x));
        let is_zero = self.equal(size, Value::ZERO);
        let unsigned = self.select(is_zero, Value::ZERO, high);
        [low, self.select(undefined, int(HIGH_NAN), unsigned)]
    }

    /// The double that any two integers stand for.
    pub(super) fn double_from_bits(&mut self, [low, high]: Words) -> Scalar {
        let (size, has_low) = (self.with_word(Binary::And, high, !SIGN), self.binary(Binary::Below, Value::ZERO, low));
        let sticky = self.select(has_low, int(1), Value::ZERO);
        let marked = self.binary(Binary::Or, size, sticky);
        let (tiny, undefined) =
            (self.with_word(Binary::Less, size, 1 << 20), self.binary(Binary::Less, int(HIGH_INFINITY), marked));
        let (replaced, other) =
            (self.binary(Binary::Or, tiny, undefined), self.select(tiny, Value::ZERO, int(HIGH_NAN)));
        let words = [self.select(replaced, Value::ZERO, low), self.select(replaced, other, high)];
        self.of_integers(words)
    }

    pub(super) fn widen(&mut self, float: Value) -> Scalar {
        let bits = self.unary(Unary::Bits, float);
        let (sign, size) = (self.with_word(Binary::And, bits, SIGN), self.with_word(Binary::And, bits, !SIGN));
        let (is_finite, is_zero) = (self.with_word(Binary::Less, size, FLOAT_INFINITY), self.equal(size, Value::ZERO));
        let bias = self.select(is_finite, int(WIDER_BIAS), int(2 * WIDER_BIAS));
        let (bias, moved) =
            (self.select(is_zero, Value::ZERO, bias), self.with_word(Binary::ShiftRightLogical, size, 3));
        let size = self.binary(Binary::Add, moved, bias);
        let words = [self.with_word(Binary::ShiftLeft, bits, 29), self.binary(Binary::Or, size, sign)];
        self.of_integers(words)
    }

    /// Rounds to 24 bits, and then flushes.
    pub(super) fn narrow(&mut self, x: Words) -> Value {
        let ([low, high], size, undefined) = (self.integers(x), self.size(x), self.is_nan(x));
        let rebiased = self.with_word(Binary::Subtract, size, WIDER_BIAS);
        let (upper, lower) =
            (self.with_word(Binary::ShiftLeft, rebiased, 3), self.with_word(Binary::ShiftRightLogical, low, 29));
        let (kept, lost) = (self.binary(Binary::Or, upper, lower), self.with_word(Binary::And, low, (1 << 29) - 1));
        let odd = self.with_word(Binary::And, lower, 1);
        let raised = self.reduce(Binary::Add, vec![lost, odd, int((1 << 28) - 1)]);
        let carry = self.with_word(Binary::ShiftRightLogical, raised, 29);
        let rounded = self.binary(Binary::Add, kept, carry);
        let (tiny, fits) =
            (self.with_word(Binary::Less, rebiased, 0), self.with_word(Binary::Less, rebiased, FLOAT_INFINITY >> 3));
        let beyond = self.select(undefined, int(NAN), int(FLOAT_INFINITY));
        let bounded = self.select(fits, rounded, beyond);
        let (size, sign) = (self.select(tiny, Value::ZERO, bounded), self.with_word(Binary::And, high, SIGN));
        let bits = self.binary(Binary::Or, size, sign);
        self.unary(Unary::FromBits, bits)
    }

    /// 2⁵² + 2³¹ + the integer can be written down at once.
    pub(super) fn integer_to_double(&mut self, integer: Value) -> Scalar {
        let (base, low) = ((1u64 << 52 | 1 << 31) as f64, self.with_word(Binary::Xor, integer, SIGN));
        let raised = self.of_integers([low, int(doubles::split(base)[1])]);
        self.binary(Binary::Subtract, raised, raised.like(base))
    }

    /// Rounds toward zero, saturates, and gives 0 for `nan`.
    pub(super) fn double_to_integer(&mut self, x: Words) -> Value {
        let whole_part = self.unary_of_double(Unary::Trunc, x);
        let raised = self.binary(Binary::Add, whole_part, whole_part.like(WHOLE_BASE));
        let (integer, size) = (self.unary(Unary::Cast(Kind::Integer), raised.words()[0]), self.size(x));
        let (high, undefined) = (self.integers(x)[1], self.is_nan(x));
        let signs = self.with_word(Binary::ShiftRight, high, 31);
        let saturated = self.with_word(Binary::Xor, signs, !SIGN);
        let beyond = self.select(undefined, Value::ZERO, saturated);
        let fits = self.with_word(Binary::Less, size, doubles::split(SIGN.into())[1]);
        self.select(fits, integer, beyond)
    }

    /// Two integers that are least for the least double, or with `greatest` for the greatest, and in either case for
    /// `nan`. No double gives the greatest integers, which stand for no rows.
    pub(super) fn double_rank(&mut self, x: Words, greatest: bool) -> Words {
        let falling = [x[0], self.binary(Binary::Xor, x[1], word(if greatest { SIGN } else { 0 }))];
        let ([low, high], undefined) = (self.double_bits(falling), self.is_nan(x));
        let [low, high] = self.flip_negative([low, high]);
        [self.select(undefined, Value::integer(i32::MIN), high), self.with_word(Binary::Xor, low, SIGN)]
    }

    /// The double of a rank, or what the fold gives over no rows.
    pub(super) fn ranked_double(&mut self, [first, second]: Words, greatest: bool) -> Scalar {
        let low = self.with_word(Binary::Xor, second, SIGN);
        let words = self.flip_negative([low, first]);
        let least = self.of_integers(words);
        let (none, undefined) =
            (self.equal(first, Value::integer(i32::MAX)), self.equal(first, Value::integer(i32::MIN)));
        let least = self.select(none, least.like(f64::INFINITY), least);
        let least = self.select(undefined, Scalar::Double([word(0), word(HIGH_NAN)]), least);
        if greatest { self.unary(Unary::Negate, least) } else { least }
    }

    /// Inverts all but the sign of a negative number's bits, which then sort as the numbers do. It is its own inverse.
    fn flip_negative(&mut self, [low, high]: Words) -> Words {
        let signs = self.with_word(Binary::ShiftRight, high, 31);
        let flips = self.with_word(Binary::And, signs, !SIGN);
        [self.binary(Binary::Xor, low, signs), self.binary(Binary::Xor, high, flips)]
    }
}

//! The slope of each operation. An adjoint meets one only through [`Op::Weigh`] or [`Op::Share`], so 0 stays 0.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

use lusine_syntax::Diagnostic;

use super::{Adjoints, Sweep};
use crate::derive::build::Builder;
use crate::derive::graph::*;
use crate::program::{Binary, BuiltIn, Elementary};

impl Sweep<'_, '_> {
    pub(super) fn operation(&mut self, op: Op, step: &Step, seed: Value, adjoints: &mut Adjoints) {
        match op {
            Op::Load(strand) => self.build.send(self.adjoint_of(strand), seed, &step.operands),
            Op::BuiltIn(BuiltIn::FromBits | BuiltIn::FromDoubleBits) => self.build.fail(
                Diagnostic::error(
                    step.span,
                    "this makes a number from the bits of one that changes, which has no derivative",
                )
                .hint("let the kernel declare its derivative, or keep the value in a local to hold it fixed"),
            ),
            _ => {
                for (position, &operand) in step.operands.iter().enumerate() {
                    if self.is_active(operand) && self.build.is_floating(operand) {
                        let adjoint = self.build.pull_back(op, position, (&step.operands, step.results[0]), seed);
                        self.give(adjoints, operand, adjoint);
                    }
                }
            }
        }
    }
}

impl Builder<'_> {
    /// `seed` times the slope of `result` by the operand at `position`.
    fn pull_back(&mut self, op: Op, position: usize, (operands, result): (&[Value], Value), seed: Value) -> Value {
        let (x, last, first) = (operands[position], operands[operands.len() - 1], position == 0);
        match op {
            Op::Alias | Op::Binary(Binary::Add) => seed,
            Op::Binary(Binary::Subtract) | Op::BuiltIn(BuiltIn::Mod | BuiltIn::NearestImage) if first => seed,
            Op::Unary(_) | Op::Binary(Binary::Subtract) => self.negate(seed),
            Op::Binary(Binary::Multiply) | Op::Weigh { .. } => self.weigh(seed, operands[1 - position]),
            Op::Binary(Binary::Divide) | Op::Share if first => self.share(seed, last),
            Op::Binary(Binary::Divide) | Op::Share => {
                let share = self.share(seed, x);
                let falling = self.weigh(share, result);
                self.negate(falling)
            }
            Op::Select => self.only_if(operands[0], position == 1, seed),
            Op::Pick => {
                let chosen = self.binary_with(Binary::Equal, operands[0], (position - 1) as f64);
                self.only_if(chosen, true, seed)
            }
            Op::BuiltIn(extreme @ (BuiltIn::Min | BuiltIn::Max)) => {
                let order = if extreme == BuiltIn::Min { Binary::LessEqual } else { Binary::GreaterEqual };
                let first_counts = self.binary(order, operands[0], last);
                self.only_if(first_counts, first, seed)
            }
            Op::BuiltIn(BuiltIn::Abs) => {
                let sign = self.call(BuiltIn::Sign, &[x]);
                self.weigh(seed, sign)
            }
            Op::BuiltIn(BuiltIn::Mod | BuiltIn::NearestImage) => {
                let moved = self.subtract(result, operands[0]);
                let periods = self.share(moved, x);
                let periods = self.call(BuiltIn::Round, &[periods]);
                self.weigh(seed, periods)
            }
            Op::BuiltIn(BuiltIn::Sqrt) => {
                let twice = self.add(result, result);
                self.share(seed, twice)
            }
            Op::BuiltIn(BuiltIn::Power(exponent)) => {
                let lower = self.power(x, exponent - 1);
                let times = self.number(exponent.into(), x);
                let seed = self.weigh(seed, times);
                self.weigh(seed, lower)
            }
            Op::BuiltIn(BuiltIn::Length | BuiltIn::Elementary(Elementary::Hypot)) => {
                let (share, empty) = (self.share(seed, result), self.binary_with(Binary::Equal, result, 0.0));
                let share = self.only_if(empty, false, share);
                self.weigh(share, x)
            }
            Op::BuiltIn(BuiltIn::Elementary(function)) => self.elementary(function, first, (operands, result), seed),
            Op::BuiltIn(BuiltIn::ToFloat | BuiltIn::ToDouble) => self.convert(seed, self.ty(x)),
            _ => unreachable!("no other operation makes a float that changes from one that does"),
        }
    }

    fn power(&mut self, x: Value, exponent: i32) -> Value {
        match exponent {
            0 => self.number(1.0, x),
            1 => x,
            ..-16 => {
                let higher = self.power(x, exponent + 1);
                self.binary(Binary::Divide, higher, x)
            }
            _ => self.call(BuiltIn::Power(exponent), &[x]),
        }
    }

    fn of(&mut self, function: Elementary, arguments: &[Value]) -> Value {
        self.call(BuiltIn::Elementary(function), arguments)
    }

    /// `1 - x²`, without losing digits near 1.
    fn short_of_one(&mut self, x: Value) -> Value {
        let one = self.number(1.0, x);
        let (below, above) = (self.subtract(one, x), self.add(one, x));
        self.multiply(below, above)
    }

    fn elementary(
        &mut self,
        function: Elementary,
        first: bool,
        (operands, y): (&[Value], Value),
        seed: Value,
    ) -> Value {
        use Binary::{Add, Multiply, Subtract};
        use Elementary::*;
        let (x, other) = (operands[0], operands[operands.len() - 1]);
        let falls = matches!((function, first), (Cos | Acos | Erfc, _) | (Atan2, false));
        let seed = if falls { self.negate(seed) } else { seed };
        let (seed, divisor) = match function {
            Log => (seed, x),
            Log2 => (seed, self.binary_with(Multiply, x, LN_2)),
            Log10 => (seed, self.binary_with(Multiply, x, LN_10)),
            Log1p => (seed, self.binary_with(Add, x, 1.0)),
            Cbrt => {
                let square = self.multiply(y, y);
                (seed, self.binary_with(Multiply, square, 3.0))
            }
            Asin | Acos => {
                let rest = self.short_of_one(x);
                (seed, self.call(BuiltIn::Sqrt, &[rest]))
            }
            Atan => {
                let square = self.multiply(x, x);
                (seed, self.binary_with(Add, square, 1.0))
            }
            Atan2 => {
                let size = self.of(Hypot, operands);
                let part = self.share(if first { other } else { x }, size);
                (self.weigh(seed, part), size)
            }
            Tanh => {
                let cosh = self.of(Cosh, &[x]);
                (self.share(seed, cosh), cosh)
            }
            Asinh => {
                let one = self.number(1.0, x);
                (seed, self.of(Hypot, &[x, one]))
            }
            Acosh => (seed, self.of(Sinh, &[y])),
            Atanh => (seed, self.short_of_one(x)),
            Hypot => unreachable!("this is a length"),
            Pow | Exp | Exp2 | Expm1 | Sin | Cos | Tan | Sinh | Cosh | Erf | Erfc => {
                let slope = match function {
                    Pow if first => {
                        let lower = self.binary_with(Subtract, other, 1.0);
                        let power = self.of(Pow, &[x, lower]);
                        self.weigh(other, power)
                    }
                    Pow => {
                        let logarithm = self.of(Log, &[x]);
                        self.weigh(y, logarithm)
                    }
                    Exp => y,
                    Exp2 => self.binary_with(Multiply, y, LN_2),
                    Expm1 => self.of(Exp, &[x]),
                    Sin => self.of(Cos, &[x]),
                    Cos => self.of(Sin, &[x]),
                    Sinh => self.of(Cosh, &[x]),
                    Cosh => self.of(Sinh, &[x]),
                    Tan => {
                        let square = self.multiply(y, y);
                        self.binary_with(Add, square, 1.0)
                    }
                    _ => {
                        let square = self.multiply(x, x);
                        let exponent = self.negate(square);
                        let bell = self.of(Exp, &[exponent]);
                        self.binary_with(Multiply, bell, FRAC_2_SQRT_PI)
                    }
                };
                return self.weigh(seed, slope);
            }
        };
        self.share(seed, divisor)
    }
}

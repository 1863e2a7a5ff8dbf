//! The built-in functions.

use super::operator::holds_floats;
use super::{Machine, Outcome, float, matrix};
use crate::fault::Cause;
use crate::program::{BuiltIn, Expression, ExpressionId, NAN, Type};

/// The arguments of a built-in function, on the stack.
#[derive(Clone, Copy)]
struct Arguments {
    /// Where each starts, and then where the last ends.
    bounds: [usize; 4],
    count: usize,
    /// The type of the first.
    ty: Type,
}

impl Arguments {
    fn words(self, stack: &[u32], argument: usize) -> &[u32] {
        &stack[self.bounds[argument]..self.bounds[argument + 1]]
    }

    /// One element of each argument, where a scalar stands for every element.
    fn elements(self, stack: &[u32], element: usize) -> [u32; 3] {
        let mut words = [0; 3];
        for (argument, word) in words[..self.count].iter_mut().enumerate() {
            *word = stack[(self.bounds[argument] + element).min(self.bounds[argument + 1] - 1)];
        }
        words
    }
}

impl Machine<'_> {
    pub(super) fn built_in(&mut self, function: BuiltIn, operands: &[ExpressionId], call: &Expression) -> Outcome<()> {
        let start = self.stack.len();
        let ty = self.program.expressions[operands[0]].ty;
        let mut arguments = Arguments { bounds: [start; 4], count: operands.len(), ty };
        for (position, &operand) in operands.iter().enumerate() {
            self.push(operand)?;
            arguments.bounds[position + 1] = self.stack.len();
        }
        let (end, width) = (self.stack.len(), self.width(call.ty));
        for element in 0..width {
            let word = self.element(function, arguments, element, call)?;
            self.stack.push(word);
        }
        self.keep(start, end, width);
        Ok(())
    }

    /// One word of the result.
    fn element(&mut self, function: BuiltIn, arguments: Arguments, element: usize, call: &Expression) -> Outcome<u32> {
        let [a, b, c] = arguments.elements(&self.stack, element);
        let floats = holds_floats(arguments.ty);
        let whole = |argument| arguments.words(&self.stack, argument);
        let pairs = || whole(0).iter().copied().zip(whole(1).iter().copied());
        Ok(match function {
            BuiltIn::Abs if floats => float::clean(float::value(a).abs()),
            BuiltIn::Abs => (a as i32).wrapping_abs() as u32,
            BuiltIn::Min => min(floats, a, b),
            BuiltIn::Max => max(floats, a, b),
            BuiltIn::Clamp => min(floats, max(floats, a, b), c),
            BuiltIn::Sign if floats => float::sign(a),
            BuiltIn::Sign => (a as i32).signum() as u32,
            BuiltIn::Floor => float::floor(a),
            BuiltIn::Ceil => float::clean(float::value(a).ceil()),
            BuiltIn::Trunc => float::clean(float::value(a).trunc()),
            BuiltIn::Round => float::clean(float::value(a).round_ties_even()),
            BuiltIn::Mod if floats => float::modulo(a, b),
            BuiltIn::Mod if b == 0 => return Err(self.fault(Cause::DivisionByZero, call.span)),
            BuiltIn::Mod => modulo(a as i32, b as i32) as u32,
            BuiltIn::Mix => float::mix(a, b, c),
            BuiltIn::Smoothstep => float::smoothstep(a, b, c),
            BuiltIn::NearestImage => float::nearest_image(a, b),
            BuiltIn::Sqrt => float::sqrt(a),
            BuiltIn::Power(exponent) => float::power(a, exponent),
            BuiltIn::Elementary(function) => self.elementary(function, &[a, b][..arguments.count], call.span)?,
            BuiltIn::ToFloat if !floats => float::from_integer(a),
            BuiltIn::ToInteger if floats => float::to_integer(a),
            BuiltIn::ToFloat | BuiltIn::ToInteger | BuiltIn::Bits => a,
            BuiltIn::Repeat => whole(0)[element % whole(0).len()],
            BuiltIn::IsNan => u32::from(a == NAN),
            BuiltIn::IsFinite => u32::from(float::value(a).is_finite()),
            BuiltIn::FromBits => float::clean(float::value(a)),
            BuiltIn::ToDouble | BuiltIn::DoubleBits | BuiltIn::FromDoubleBits => {
                unreachable!("the checker makes no doubles")
            }
            BuiltIn::Dot => float::dot(pairs()),
            BuiltIn::Cross => cross(whole(0), whole(1), element),
            BuiltIn::Length => length(whole(0).iter().copied()),
            BuiltIn::Distance => length(pairs().map(|(a, b)| float::subtract(a, b))),
            BuiltIn::Normalize => match length(whole(0).iter().copied()) {
                float::ZERO => float::ZERO,
                length => float::divide(a, length),
            },
            BuiltIn::Transpose => {
                let (rows, columns) = sides(arguments.ty);
                whole(0)[element % rows * columns + element / rows]
            }
            BuiltIn::Outer => float::multiply(whole(0)[element / whole(1).len()], whole(1)[element % whole(1).len()]),
            BuiltIn::Trace => matrix::trace(whole(0), sides(arguments.ty).0),
            BuiltIn::Determinant => matrix::determinant(whole(0), sides(arguments.ty).0),
            BuiltIn::Inverse => matrix::inverse(whole(0), sides(arguments.ty).0, element),
        })
    }
}

pub fn min(floats: bool, a: u32, b: u32) -> u32 {
    if floats { float::min(a, b) } else { (a as i32).min(b as i32) as u32 }
}

pub fn max(floats: bool, a: u32, b: u32) -> u32 {
    if floats { float::max(a, b) } else { (a as i32).max(b as i32) as u32 }
}

fn modulo(a: i32, b: i32) -> i32 {
    let rest = a.wrapping_rem(b);
    if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }
}

fn length(vector: impl Iterator<Item = u32>) -> u32 {
    float::sqrt(float::dot(vector.map(|element| (element, element))))
}

fn cross(a: &[u32], b: &[u32], element: usize) -> u32 {
    let (next, last) = ((element + 1) % 3, (element + 2) % 3);
    float::subtract(float::multiply(a[next], b[last]), float::multiply(a[last], b[next]))
}

fn sides(matrix: Type) -> (usize, usize) {
    let Type::Matrix { rows, columns, .. } = matrix else { unreachable!("the checker passes a matrix") };
    (rows as usize, columns as usize)
}

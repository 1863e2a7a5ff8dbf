//! The built-in functions.

use lusine_syntax::Span;

use super::matrix::Square;
use super::numbers::{Kind, Numbers};
use super::{Machine, Outcome, float};
use crate::fault::Cause;
use crate::program::{BuiltIn, Expression, ExpressionId, Precision, Type};

/// The arguments of a built-in function, on the stack.
#[derive(Clone, Copy)]
struct Arguments {
    /// Where each starts, and then where the last ends.
    bounds: [usize; 4],
    count: usize,
    /// The type of the first, and the kind of all.
    ty: Type,
    kind: Kind,
}

impl Arguments {
    fn numbers(self, stack: &[u32], argument: usize) -> Numbers<'_> {
        Numbers { kind: self.kind, words: &stack[self.bounds[argument]..self.bounds[argument + 1]] }
    }

    /// One element of each argument.
    fn elements(self, stack: &[u32], element: usize) -> [f64; 3] {
        let mut elements = [0.0; 3];
        for (argument, held) in elements[..self.count].iter_mut().enumerate() {
            *held = self.numbers(stack, argument).get(element);
        }
        elements
    }
}

impl Machine<'_> {
    pub(super) fn built_in(&mut self, function: BuiltIn, operands: &[ExpressionId], call: &Expression) -> Outcome<()> {
        let start = self.stack.len();
        let ty = self.program.expressions[operands[0]].ty;
        let mut arguments = Arguments { bounds: [start; 4], count: operands.len(), ty, kind: self.kind(ty) };
        for (position, &operand) in operands.iter().enumerate() {
            self.push(operand)?;
            arguments.bounds[position + 1] = self.stack.len();
        }
        let (end, width, kind) = (self.stack.len(), self.width(call.ty), self.kind(call.ty));
        match function {
            BuiltIn::Bits | BuiltIn::DoubleBits => {}
            BuiltIn::FromBits | BuiltIn::FromDoubleBits => self.change_numbers(kind, start, |number| number),
            BuiltIn::Repeat => (end..start + width).for_each(|at| self.stack.push(self.stack[at - (end - start)])),
            _ => {
                for element in 0..width / kind.width() {
                    let number = self.element(function, arguments, element, call.span)?;
                    self.push_number(kind, number);
                }
                self.keep(start, end, width);
            }
        }
        Ok(())
    }

    /// The kind of the scalars in a value that is no struct.
    fn kind(&self, ty: Type) -> Kind {
        if let Type::List(element, _) = ty { self.kind(self.program.elements[element]) } else { Kind::of(ty) }
    }

    /// One element of the result.
    fn element(&mut self, function: BuiltIn, arguments: Arguments, element: usize, span: Span) -> Outcome<f64> {
        let (is_integer, precision) = (arguments.kind.0.is_none(), arguments.kind.0.unwrap_or_default());
        if let Some(number) = of_wholes(function, precision, arguments, &self.stack, element) {
            return Ok(number);
        }
        let [a, b, c] = arguments.elements(&self.stack, element);
        Ok(match function {
            BuiltIn::Abs if is_integer => (a as i32).wrapping_abs().into(),
            BuiltIn::Abs => a.abs(),
            BuiltIn::Min => float::min(a, b),
            BuiltIn::Max => float::max(a, b),
            BuiltIn::Clamp => float::min(float::max(a, b), c),
            BuiltIn::Sign => float::sign(a),
            BuiltIn::Floor => a.floor(),
            BuiltIn::Ceil => a.ceil(),
            BuiltIn::Trunc => a.trunc(),
            BuiltIn::Round => a.round_ties_even(),
            BuiltIn::Mod if is_integer && b == 0.0 => return Err(self.fault(Cause::DivisionByZero, span)),
            BuiltIn::Mod if is_integer => modulo(a as i32, b as i32).into(),
            BuiltIn::Mod => precision.modulo(a, b),
            BuiltIn::Mix => precision.mix(a, b, c),
            BuiltIn::Smoothstep => precision.smoothstep(a, b, c),
            BuiltIn::NearestImage => precision.nearest_image(a, b),
            BuiltIn::Sqrt => precision.sqrt(a),
            BuiltIn::Power(exponent) => precision.power(a, exponent),
            BuiltIn::Elementary(function) => self.elementary(function, precision, &[a, b][..arguments.count], span)?,
            BuiltIn::ToFloat => Precision::Float.round(a),
            BuiltIn::ToDouble => a,
            // This rounds toward zero, saturates, and gives 0 for `nan`.
            BuiltIn::ToInteger => (a as i32).into(),
            BuiltIn::IsNan => a.is_nan().into(),
            BuiltIn::IsFinite => a.is_finite().into(),
            other => unreachable!("`{other:?}` does not work by element"),
        })
    }
}

/// One element of the result, if the function is one of whole vectors or matrices.
fn of_wholes(
    function: BuiltIn,
    precision: Precision,
    arguments: Arguments,
    stack: &[u32],
    element: usize,
) -> Option<f64> {
    let (a, b) = (arguments.numbers(stack, 0), arguments.numbers(stack, arguments.count - 1));
    let pairs = || a.iter().zip(b.iter());
    let length = || precision.sqrt(precision.square(a.iter()));
    Some(match function {
        BuiltIn::Dot => precision.dot(pairs()),
        BuiltIn::Cross => {
            let term = |i: usize, j: usize| precision.multiply(a.get((element + i) % 3), b.get((element + j) % 3));
            precision.subtract(term(1, 2), term(2, 1))
        }
        BuiltIn::Length => length(),
        BuiltIn::Distance => precision.sqrt(precision.square(pairs().map(|(a, b)| precision.subtract(a, b)))),
        BuiltIn::Normalize => match length() {
            0.0 => 0.0,
            length => precision.divide(a.get(element), length),
        },
        BuiltIn::Transpose => {
            let Type::Matrix { rows, columns, .. } = arguments.ty else { unreachable!("the checker passes a matrix") };
            a.get(element % rows as usize * columns as usize + element / rows as usize)
        }
        BuiltIn::Outer => precision.multiply(a.get(element / b.count()), b.get(element % b.count())),
        BuiltIn::Trace => Square::new(precision, a).trace(),
        BuiltIn::Determinant => Square::new(precision, a).determinant(),
        BuiltIn::Inverse => Square::new(precision, a).inverse(element),
        _ => return None,
    })
}

fn modulo(a: i32, b: i32) -> i32 {
    let rest = a.wrapping_rem(b);
    if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }
}

//! Operators, and the built-in functions that work by element.

use lusine_syntax::Span;

use super::{Lowerer, whole};
use crate::fault::Cause;
use crate::flow::{Binary, Kind, Op, Unary, Value};
use crate::program::{self, BuiltIn, ExpressionId, Type};

/// An operand's scalars and type.
pub(super) type Operand<'v> = (&'v [Value], Type);

/// Element `position` of a value, where a scalar stands for every element.
fn element(value: &[Value], position: usize) -> Value {
    value[if value.len() == 1 { 0 } else { position }]
}

fn number(kind: Kind, value: i8) -> Value {
    if kind == Kind::Float { Value::float(value.into()) } else { Value::integer(value.into()) }
}

impl Lowerer<'_> {
    pub(super) fn operate(&mut self, operator: program::Binary, a: Operand, b: Operand, span: Span) -> Vec<Value> {
        if let (program::Binary::Equal | program::Binary::NotEqual, (a, _), (b, _)) = (operator, a, b) {
            let mut equal: Vec<Value> = a.iter().zip(b).map(|(a, b)| self.equal(*a, *b)).collect();
            equal.push(Value::TRUE);
            let all = self.reduce(Binary::And, equal);
            return vec![if operator == program::Binary::Equal { all } else { self.not(all) }];
        }
        if operator == program::Binary::Multiply
            && let Some(product) = self.matrix_product(a, b)
        {
            return product;
        }
        let elements = 0..a.0.len().max(b.0.len());
        elements.map(|at| self.operate_on_scalars(operator, element(a.0, at), element(b.0, at), span)).collect()
    }

    fn operate_on_scalars(&mut self, operator: program::Binary, a: Value, b: Value, span: Span) -> Value {
        use program::Binary as Written;
        let (op, a, b) = match operator {
            Written::Add => (Binary::Add, a, b),
            Written::Subtract => (Binary::Subtract, a, b),
            Written::Multiply => (Binary::Multiply, a, b),
            Written::Divide => (Binary::Divide, a, self.divisor(b, span)),
            Written::Remainder => (Binary::Remainder, a, self.divisor(b, span)),
            Written::ShiftLeft => (Binary::ShiftLeft, a, b),
            Written::ShiftRight => (Binary::ShiftRight, a, b),
            Written::ShiftRightLogical => (Binary::ShiftRightLogical, a, b),
            Written::BitAnd => (Binary::And, a, b),
            Written::BitOr => (Binary::Or, a, b),
            Written::BitXor => (Binary::Xor, a, b),
            Written::Less => (Binary::Less, a, b),
            Written::LessEqual => (Binary::LessEqual, a, b),
            Written::Greater => (Binary::Less, b, a),
            Written::GreaterEqual => (Binary::LessEqual, b, a),
            Written::Equal | Written::NotEqual => unreachable!("equality is of whole values"),
        };
        self.binary(op, a, b)
    }

    /// Faults if `value` is an integer zero.
    fn divisor(&mut self, value: Value, span: Span) -> Value {
        if value.kind() == Kind::Integer {
            let zero = self.equal(value, Value::ZERO);
            let usable = self.not(zero);
            self.check(usable, Cause::DivisionByZero, span);
        }
        value
    }

    pub(super) fn built_in(
        &mut self,
        function: BuiltIn,
        arguments: &[ExpressionId],
        ty: Type,
        span: Span,
    ) -> Vec<Value> {
        let values: Vec<Vec<Value>> = arguments.iter().map(|argument| self.expression(*argument)).collect();
        if let Some(result) = self.geometry(function, &values, self.program.expressions[arguments[0]].ty) {
            return result;
        }
        let apply = |at: usize| {
            let argument = |position: usize| element(&values[position.min(values.len() - 1)], at);
            self.by_element(function, [argument(0), argument(1), argument(2)], span)
        };
        let width = values.iter().map(Vec::len).max().unwrap_or(1);
        let results: Vec<Value> = (0..width).map(apply).collect();
        results.into_iter().cycle().take(self.program.width(ty) as usize).collect()
    }

    fn by_element(&mut self, function: BuiltIn, [x, y, z]: [Value; 3], span: Span) -> Value {
        match (function, x.kind()) {
            (BuiltIn::Abs, Kind::Float) => self.unary(Unary::Abs, x),
            (BuiltIn::Abs, _) => {
                let negated = self.unary(Unary::Negate, x);
                self.binary(Binary::Max, x, negated)
            }
            (BuiltIn::Min, _) => self.binary(Binary::Min, x, y),
            (BuiltIn::Max, _) => self.binary(Binary::Max, x, y),
            (BuiltIn::Clamp, _) => self.clamp(x, y, z),
            (BuiltIn::Sign, _) => self.sign(x),
            (BuiltIn::Floor, _) => self.unary(Unary::Floor, x),
            (BuiltIn::Ceil, _) => self.unary(Unary::Ceil, x),
            (BuiltIn::Trunc, _) => self.unary(Unary::Trunc, x),
            (BuiltIn::Round, _) => self.unary(Unary::Round, x),
            (BuiltIn::Mod, Kind::Float) => self.float_modulo(x, y),
            (BuiltIn::Mod, _) => {
                let divisor = self.divisor(y, span);
                self.modulo(x, divisor)
            }
            (BuiltIn::Mix, _) => self.mix(x, y, z),
            (BuiltIn::Smoothstep, _) => self.smoothstep(x, y, z),
            (BuiltIn::NearestImage, _) => self.nearest_image(x, y),
            (BuiltIn::Sqrt, _) => self.unary(Unary::Sqrt, x),
            (BuiltIn::Power(exponent), _) => self.power(x, exponent),
            (BuiltIn::Elementary(elementary), _) => self.build.op(Op::Call(elementary, x, y)),
            (BuiltIn::ToFloat, Kind::Bool) => self.select(x, Value::float(1.0), Value::float(0.0)),
            (BuiltIn::ToFloat, Kind::Integer) => self.unary(Unary::ToFloat, x),
            (BuiltIn::ToInteger, Kind::Bool) => self.select(x, whole(1), Value::ZERO),
            (BuiltIn::ToInteger, Kind::Float) => self.unary(Unary::ToInteger, x),
            (BuiltIn::ToFloat | BuiltIn::ToInteger | BuiltIn::Repeat, _) => x,
            (BuiltIn::IsNan, _) => self.unary(Unary::IsNan, x),
            (BuiltIn::IsFinite, _) => self.is_finite(x),
            (BuiltIn::Bits, _) => self.unary(Unary::Bits, x),
            (BuiltIn::FromBits, _) => self.unary(Unary::FromBits, x),
            (other, _) => unreachable!("`{other:?}` is of whole vectors or matrices"),
        }
    }

    pub(super) fn is_finite(&mut self, x: Value) -> Value {
        let size = self.unary(Unary::Abs, x);
        self.binary(Binary::Less, size, Value::float(f32::INFINITY))
    }

    fn clamp(&mut self, x: Value, low: Value, high: Value) -> Value {
        let raised = self.binary(Binary::Max, x, low);
        self.binary(Binary::Min, raised, high)
    }

    fn sign(&mut self, x: Value) -> Value {
        let zero = number(x.kind(), 0);
        let (negative, positive) = (self.binary(Binary::Less, x, zero), self.binary(Binary::Less, zero, x));
        let not_negative = self.select(positive, number(x.kind(), 1), x);
        self.select(negative, number(x.kind(), -1), not_negative)
    }

    /// The integer remainder with the divisor's sign.
    pub(super) fn modulo(&mut self, a: Value, b: Value) -> Value {
        let rest = self.binary(Binary::Remainder, a, b);
        self.toward_divisor(rest, b)
    }

    /// `rest`, plus `divisor` if that has the other sign.
    fn toward_divisor(&mut self, rest: Value, divisor: Value) -> Value {
        let zero = number(rest.kind(), 0);
        let (below, above) = (self.binary(Binary::Less, rest, zero), self.binary(Binary::Less, zero, rest));
        let (negative, moved) = (self.binary(Binary::Less, divisor, zero), self.binary(Binary::Add, rest, divisor));
        let opposed = self.select(negative, above, below);
        self.select(opposed, moved, rest)
    }

    fn float_modulo(&mut self, a: Value, b: Value) -> Value {
        let zero = Value::float(0.0);
        let quotient = self.binary(Binary::Divide, a, b);
        let times = self.unary(Unary::Floor, quotient);
        let taken = self.binary(Binary::Multiply, b, times);
        let rest = self.binary(Binary::Subtract, a, taken);
        let rest = self.toward_divisor(rest, b);
        let (negative, negated) = (self.binary(Binary::Less, b, zero), self.unary(Unary::Negate, rest));
        let (along, size) = (self.select(negative, negated, rest), self.unary(Unary::Abs, b));
        let (before, beyond) = (self.binary(Binary::Less, along, zero), self.binary(Binary::LessEqual, size, along));
        let (outside, finite) = (self.binary(Binary::Or, before, beyond), self.is_finite(rest));
        let stray = self.binary(Binary::And, outside, finite);
        self.select(stray, zero, rest)
    }

    pub(super) fn mix(&mut self, a: Value, b: Value, share: Value) -> Value {
        let span = self.binary(Binary::Subtract, b, a);
        let part = self.binary(Binary::Multiply, span, share);
        self.binary(Binary::Add, a, part)
    }

    fn smoothstep(&mut self, low: Value, high: Value, x: Value) -> Value {
        let (rise, span) = (self.binary(Binary::Subtract, x, low), self.binary(Binary::Subtract, high, low));
        let share = self.binary(Binary::Divide, rise, span);
        let t = self.clamp(share, Value::float(0.0), Value::float(1.0));
        let twice = self.binary(Binary::Multiply, Value::float(2.0), t);
        let rest = self.binary(Binary::Subtract, Value::float(3.0), twice);
        self.reduce(Binary::Multiply, vec![t, t, rest])
    }

    fn power(&mut self, x: Value, exponent: i32) -> Value {
        let one = number(x.kind(), 1);
        let factors = std::iter::repeat_n(x, exponent.unsigned_abs() as usize);
        let product = self.reduce(Binary::Multiply, std::iter::once(one).chain(factors).collect());
        if exponent < 0 { self.binary(Binary::Divide, one, product) } else { product }
    }
}

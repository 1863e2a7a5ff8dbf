//! Operators, and the built-in functions that work by element.

use lusine_syntax::Span;

use super::Lowerer;
use super::scalars::{Operand, Scalar, scalars, words};
use crate::fault::Cause;
use crate::flow::{Binary, Kind, Op, Unary, Value};
use crate::program::{self, BuiltIn, Elementary, ExpressionId, Precision, Type};

/// An operand's words and type.
type Typed<'v> = (&'v [Value], Type);

/// Element `position` of a value, where a scalar stands for every element.
fn element(value: &[Scalar], position: usize) -> Scalar {
    value[if value.len() == 1 { 0 } else { position }]
}

impl Lowerer<'_> {
    pub(super) fn operate(&mut self, operator: program::Binary, a: Typed, b: Typed, span: Span) -> Vec<Value> {
        let (types, a, b) = ((a.1, b.1), scalars(a.0), scalars(b.0));
        if let program::Binary::Equal | program::Binary::NotEqual = operator {
            let mut equal: Vec<Value> = a.iter().zip(b).map(|(a, b)| self.equal(*a, b)).collect();
            equal.push(Value::TRUE);
            let all = self.reduce(Binary::And, equal);
            return vec![if operator == program::Binary::Equal { all } else { self.not(all) }];
        }
        if operator == program::Binary::Multiply
            && let Some(product) = self.matrix_product(&a, &b, types)
        {
            return words(&product);
        }
        let apply = |at| self.operate_on_scalars(operator, element(&a, at), element(&b, at), span);
        words(&(0..a.len().max(b.len())).map(apply).collect::<Vec<_>>())
    }

    fn operate_on_scalars(&mut self, operator: program::Binary, a: Scalar, b: Scalar, span: Span) -> Scalar {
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
    fn divisor(&mut self, value: Scalar, span: Span) -> Scalar {
        if value.kind() == Kind::Integer {
            let zero = self.equal(value.word(), Value::ZERO);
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
        let argument = |argument: &ExpressionId| match self.program.converted_count(function, *argument) {
            Some(count) if let Some(table) = self.over_vast(count) => vec![self.count_vast(count, table)],
            _ => self.scalars(*argument),
        };
        let values: Vec<Vec<Scalar>> = arguments.iter().map(argument).collect();
        match (function, &values[0][..]) {
            (BuiltIn::DoubleBits, &[Scalar::Double(x)]) => return self.double_bits(x).into(),
            (BuiltIn::FromDoubleBits, &[low, high]) => {
                return self.double_from_bits([low.word(), high.word()]).words().into();
            }
            _ => {}
        }
        if let Some(result) = self.geometry(function, &values, self.program.expressions[arguments[0]].ty) {
            return words(&result);
        }
        let apply = |at: usize| {
            let argument = |position: usize| element(&values[position.min(values.len() - 1)], at);
            self.by_element(function, [argument(0), argument(1), argument(2)], span)
        };
        let width = values.iter().map(Vec::len).max().unwrap_or(1);
        let results = words(&(0..width).map(apply).collect::<Vec<_>>());
        results.into_iter().cycle().take(self.program.width(ty) as usize).collect()
    }

    fn by_element(&mut self, function: BuiltIn, [x, y, z]: [Scalar; 3], span: Span) -> Scalar {
        match (function, x.kind()) {
            (BuiltIn::Abs, Kind::Float | Kind::Double) => self.unary(Unary::Abs, x),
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
            (BuiltIn::Mod, Kind::Float | Kind::Double) => self.float_modulo(x, y),
            (BuiltIn::Mod, _) => {
                let divisor = self.divisor(y, span);
                self.modulo(x, divisor)
            }
            (BuiltIn::Mix, _) => self.mix(x, y, z),
            (BuiltIn::Smoothstep, _) => self.smoothstep(x, y, z),
            (BuiltIn::NearestImage, _) => self.nearest_image(x, y),
            (BuiltIn::Sqrt, _) => self.unary(Unary::Sqrt, x),
            (BuiltIn::Power(exponent), _) => self.power(x, exponent),
            (BuiltIn::Elementary(elementary), _) => self.elementary(elementary, [x, y], span),
            (BuiltIn::ToFloat, _) => self.convert(x, Kind::Float),
            (BuiltIn::ToDouble, _) => self.convert(x, Kind::Double),
            (BuiltIn::ToInteger, _) => self.convert(x, Kind::Integer),
            (BuiltIn::Repeat, _) => x,
            (BuiltIn::IsNan, _) => self.unary(Unary::IsNan, x),
            (BuiltIn::IsFinite, _) => self.is_finite(x).into(),
            (BuiltIn::Bits, _) => self.unary(Unary::Bits, x),
            (BuiltIn::FromBits, _) => self.unary(Unary::FromBits, x),
            (other, _) => unreachable!("`{other:?}` is of whole vectors or matrices"),
        }
    }

    fn elementary(&mut self, function: Elementary, arguments: [Scalar; 2], span: Span) -> Scalar {
        if let [Scalar::Word(x), Scalar::Word(y)] = arguments {
            return self.build.op(Op::Call(function, x, y)).into();
        }
        let arguments = arguments[..function.arity()].iter().map(|argument| argument.words().into()).collect();
        let kernel = self.program.definition(function, Precision::Double);
        scalars(&self.enter(kernel, arguments, (&[], vec![]), self.in_program(span)))[0]
    }

    pub(super) fn is_finite(&mut self, x: Scalar) -> Value {
        if let Scalar::Double(x) = x {
            return self.is_finite_double(x);
        }
        let size = self.unary(Unary::Abs, x);
        self.less(size, x.like(f64::INFINITY))
    }

    fn clamp(&mut self, x: Scalar, low: Scalar, high: Scalar) -> Scalar {
        let raised = self.binary(Binary::Max, x, low);
        self.binary(Binary::Min, raised, high)
    }

    fn sign(&mut self, x: Scalar) -> Scalar {
        let zero = x.like(0.0);
        let (negative, positive) = (self.less(x, zero), self.less(zero, x));
        let not_negative = self.select(positive, x.like(1.0), x);
        self.select(negative, x.like(-1.0), not_negative)
    }

    /// The integer remainder with the divisor's sign.
    pub(super) fn modulo<T: Operand>(&mut self, a: T, b: T) -> T {
        let rest = self.binary(Binary::Remainder, a, b);
        T::of(self.toward_divisor(rest.into(), b.into()))
    }

    /// `rest`, plus `divisor` if that has the other sign.
    fn toward_divisor(&mut self, rest: Scalar, divisor: Scalar) -> Scalar {
        let zero = rest.like(0.0);
        let (below, above) = (self.less(rest, zero), self.less(zero, rest));
        let (negative, moved) = (self.less(divisor, zero), self.binary(Binary::Add, rest, divisor));
        let opposed = self.select(negative, above, below);
        self.select(opposed, moved, rest)
    }

    fn float_modulo(&mut self, a: Scalar, b: Scalar) -> Scalar {
        let zero = a.like(0.0);
        let quotient = self.binary(Binary::Divide, a, b);
        let times = self.unary(Unary::Floor, quotient);
        let taken = self.binary(Binary::Multiply, b, times);
        let rest = self.binary(Binary::Subtract, a, taken);
        let rest = self.toward_divisor(rest, b);
        let (negative, negated) = (self.less(b, zero), self.unary(Unary::Negate, rest));
        let (along, size) = (self.select(negative, negated, rest), self.unary(Unary::Abs, b));
        let (before, beyond) = (self.less(along, zero), self.binary(Binary::LessEqual, size, along).word());
        let (outside, finite) = (self.binary(Binary::Or, before, beyond), self.is_finite(rest));
        let stray = self.binary(Binary::And, outside, finite);
        self.select(stray, zero, rest)
    }

    pub(super) fn mix(&mut self, a: Scalar, b: Scalar, share: Scalar) -> Scalar {
        let span = self.binary(Binary::Subtract, b, a);
        let part = self.binary(Binary::Multiply, span, share);
        self.binary(Binary::Add, a, part)
    }

    fn smoothstep(&mut self, low: Scalar, high: Scalar, x: Scalar) -> Scalar {
        let (rise, span) = (self.binary(Binary::Subtract, x, low), self.binary(Binary::Subtract, high, low));
        let share = self.binary(Binary::Divide, rise, span);
        let t = self.clamp(share, x.like(0.0), x.like(1.0));
        let twice = self.binary(Binary::Multiply, x.like(2.0), t);
        let rest = self.binary(Binary::Subtract, x.like(3.0), twice);
        self.reduce(Binary::Multiply, vec![t, t, rest])
    }

    fn power(&mut self, x: Scalar, exponent: i32) -> Scalar {
        let one = x.like(1.0);
        let factors = std::iter::repeat_n(x, exponent.unsigned_abs() as usize);
        let product = self.reduce(Binary::Multiply, std::iter::once(one).chain(factors).collect());
        if exponent < 0 { self.binary(Binary::Divide, one, product) } else { product }
    }
}

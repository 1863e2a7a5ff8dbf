//! Scalars of one word or of two, so that arithmetic is lowered once for integers, floats and doubles.

use super::Lowerer;
use crate::flow::{Binary, Kind, Unary, Value, doubles};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    Word(Value),
    Double([Value; 2]),
}

/// What the operations of a [`Lowerer`] take and give: any [`Scalar`], or a [`Value`] where there can be no double.
pub(super) trait Operand: Copy + Into<Scalar> {
    fn of(scalar: Scalar) -> Self;
}

impl From<Value> for Scalar {
    fn from(value: Value) -> Scalar {
        Scalar::Word(value)
    }
}

impl Operand for Scalar {
    fn of(scalar: Scalar) -> Scalar {
        scalar
    }
}

impl Operand for Value {
    fn of(scalar: Scalar) -> Value {
        scalar.word()
    }
}

impl Scalar {
    /// `number` as an integer, a float or a double.
    pub fn constant(kind: Kind, number: f64) -> Scalar {
        match kind {
            Kind::Bool | Kind::Integer => Value::Constant(kind, number as i32 as u32).into(),
            Kind::Float => Value::float(number as f32).into(),
            Kind::Double => Scalar::Double(doubles::constant(number)),
        }
    }

    /// `number`, of the same kind as this.
    pub fn like(self, number: f64) -> Scalar {
        Scalar::constant(self.kind(), number)
    }

    pub fn kind(self) -> Kind {
        self.words()[0].kind()
    }

    pub fn word(self) -> Value {
        let Scalar::Word(value) = self else { unreachable!("a double is two words") };
        value
    }

    pub fn words(&self) -> &[Value] {
        match self {
            Scalar::Word(value) => std::slice::from_ref(value),
            Scalar::Double(words) => words,
        }
    }
}

/// The scalars that `words` make up.
pub(super) fn scalars(words: &[Value]) -> Vec<Scalar> {
    let mut words = words.iter().copied();
    let next = || match words.next()? {
        low if low.kind() == Kind::Double => Some(Scalar::Double([low, words.next()?])),
        word => Some(Scalar::Word(word)),
    };
    std::iter::from_fn(next).collect()
}

pub(super) fn words(scalars: &[Scalar]) -> Vec<Value> {
    scalars.iter().flat_map(Scalar::words).copied().collect()
}

impl Lowerer<'_> {
    pub(super) fn binary<T: Operand>(&mut self, op: Binary, a: T, b: T) -> T {
        T::of(match (a.into(), b.into()) {
            (Scalar::Double(a), Scalar::Double(b)) => self.binary_of_doubles(op, a, b),
            (a, b) => self.build.binary(op, a.word(), b.word()).into(),
        })
    }

    pub(super) fn unary<T: Operand>(&mut self, op: Unary, a: T) -> T {
        T::of(match a.into() {
            Scalar::Word(a) => self.build.unary(op, a).into(),
            Scalar::Double(a) => self.unary_of_double(op, a),
        })
    }

    /// The words of `op` of each scalar in `value`.
    pub(super) fn each_scalar(&mut self, op: Unary, value: &[Value]) -> Vec<Value> {
        words(&scalars(value).into_iter().map(|scalar| self.unary(op, scalar)).collect::<Vec<_>>())
    }

    pub(super) fn select<T: Operand>(&mut self, condition: Value, then: T, otherwise: T) -> T {
        T::of(match (then.into(), otherwise.into()) {
            (Scalar::Double(a), Scalar::Double(b)) => {
                Scalar::Double([0, 1].map(|word| self.build.select(condition, a[word], b[word])))
            }
            (a, b) => self.build.select(condition, a.word(), b.word()).into(),
        })
    }

    pub(super) fn not(&mut self, a: Value) -> Value {
        self.unary(Unary::Not, a)
    }

    pub(super) fn equal<T: Operand>(&mut self, a: T, b: T) -> Value {
        self.binary(Binary::Equal, a, b).into().word()
    }

    pub(super) fn less(&mut self, a: Scalar, b: Scalar) -> Value {
        self.binary(Binary::Less, a, b).word()
    }

    /// Combines `values` from left to right. There is at least one.
    pub(super) fn reduce<T: Operand>(&mut self, op: Binary, values: Vec<T>) -> T {
        values.into_iter().reduce(|total, value| self.binary(op, total, value)).expect("there is a value")
    }

    /// A bool, an integer, a float or a double as a number of another kind.
    pub(super) fn convert(&mut self, x: impl Into<Scalar>, to: Kind) -> Scalar {
        match (x.into(), to) {
            (x, _) if x.kind() == to => x,
            (Scalar::Double(x), Kind::Float) => self.narrow(x).into(),
            (Scalar::Double(x), _) => self.double_to_integer(x).into(),
            (Scalar::Word(x), _) if x.kind() == Kind::Bool => {
                self.select(x, Scalar::constant(to, 1.0), Scalar::constant(to, 0.0))
            }
            (Scalar::Word(x), Kind::Double) if x.kind() == Kind::Float => self.widen(x),
            (Scalar::Word(x), Kind::Double) => self.integer_to_double(x),
            (Scalar::Word(x), Kind::Float) => self.unary(Unary::ToFloat, x).into(),
            (Scalar::Word(x), Kind::Bool | Kind::Integer) => self.unary(Unary::ToInteger, x).into(),
        }
    }
}

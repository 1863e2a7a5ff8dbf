//! Operations on single values, and the few simplifications that differentiating relies on.

use super::build::Builder;
use super::graph::*;
use crate::program::{Binary, BuiltIn, NONE, Type, Unary, UnitId};

/// A scalar's type without its unit.
pub(super) fn plain(ty: Type) -> Type {
    ty.precision().map_or(ty, |precision| precision.scalar(UnitId(0)))
}

fn on_integers(operator: Binary, a: i32, b: i32) -> Option<i32> {
    Some(match operator {
        Binary::Add => a.wrapping_add(b),
        Binary::Subtract => a.wrapping_sub(b),
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide => a.checked_div(b)?,
        Binary::Remainder => a.checked_rem(b)?,
        Binary::ShiftLeft => a.wrapping_shl(b as u32),
        Binary::ShiftRight => a.wrapping_shr(b as u32),
        Binary::ShiftRightLogical => (a as u32).wrapping_shr(b as u32) as i32,
        Binary::BitAnd => a & b,
        Binary::BitOr => a | b,
        Binary::BitXor => a ^ b,
        Binary::Less => (a < b).into(),
        Binary::LessEqual => (a <= b).into(),
        Binary::Greater => (a > b).into(),
        Binary::GreaterEqual => (a >= b).into(),
        Binary::Equal => (a == b).into(),
        Binary::NotEqual => (a != b).into(),
    })
}

impl Builder<'_> {
    pub fn integer(&mut self, value: i32) -> Value {
        self.constant(Type::Integer, &[value as u32])
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, &[value.into()])
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        self.constant(ty, &[0])
    }

    /// A constant of the precision of `like`.
    pub fn number(&mut self, value: f64, like: Value) -> Value {
        let precision = self.ty(like).precision().expect("this is a float or a double");
        self.constant(self.ty(like), &precision.words(value).collect::<Vec<_>>())
    }

    /// The value of a constant that takes one word and is no float.
    pub fn known(&self, value: Value) -> Option<i32> {
        self.words(value).filter(|_| !self.is_floating(value)).map(|words| words[0] as i32)
    }

    pub fn known_number(&self, value: Value) -> Option<f64> {
        Some(self.ty(value).precision()?.value(&self.words(value)?))
    }

    pub fn is_floating(&self, value: Value) -> bool {
        self.ty(value).precision().is_some()
    }

    pub fn is_zero(&self, value: Value) -> bool {
        self.words(value) == Some([0, 0])
    }

    pub fn binary(&mut self, operator: Binary, a: Value, b: Value) -> Value {
        use Binary::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
        let compares = matches!(operator, Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual);
        self.apply(Op::Binary(operator), &[a, b], if compares { Type::Bool } else { self.ty(a) })
    }

    /// With a constant, of the type of `a`, as the second operand.
    pub fn binary_with(&mut self, operator: Binary, a: Value, b: f64) -> Value {
        let b = if self.is_floating(a) { self.number(b, a) } else { self.constant(self.ty(a), &[b as i32 as u32]) };
        self.binary(operator, a, b)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    pub fn subtract(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Subtract, a, b)
    }

    pub fn multiply(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Multiply, a, b)
    }

    pub fn negate(&mut self, a: Value) -> Value {
        self.apply(Op::Unary(Unary::Negate), &[a], self.ty(a))
    }

    pub fn weigh(&mut self, a: Value, b: Value) -> Value {
        self.apply(Op::Weigh { either: self.steep }, &[a, b], self.ty(a))
    }

    pub fn share(&mut self, a: Value, b: Value) -> Value {
        self.apply(Op::Share, &[a, b], self.ty(a))
    }

    pub fn alias(&mut self, a: Value) -> Value {
        self.apply(Op::Alias, &[a], self.ty(a))
    }

    /// A built-in function whose result has the type of its arguments.
    pub fn call(&mut self, function: BuiltIn, arguments: &[Value]) -> Value {
        self.apply(Op::BuiltIn(function), arguments, self.ty(arguments[0]))
    }

    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        let function = match ty {
            _ if plain(ty) == self.ty(value) => return value,
            Type::Float(_) => BuiltIn::ToFloat,
            Type::Double(_) => BuiltIn::ToDouble,
            _ => BuiltIn::ToInteger,
        };
        self.apply(Op::BuiltIn(function), &[value], ty)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.apply(Op::Select, &[condition, then, otherwise], self.ty(then))
    }

    /// `value` if the condition is as `taken` says, and else 0.
    pub fn only_if(&mut self, condition: Value, taken: bool, value: Value) -> Value {
        let zero = self.zero(self.ty(value));
        if taken { self.select(condition, value, zero) } else { self.select(condition, zero, value) }
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.only_if(a, true, b)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        let yes = self.boolean(true);
        self.select(a, yes, b)
    }

    /// Whether a relation names a row, or an `argmin` over a range found an integer.
    pub fn is_present(&mut self, row: Value) -> Value {
        let none = self.constant(self.ty(row), &[NONE]);
        self.binary(Binary::NotEqual, row, none)
    }

    /// The spot of the row that a relation names.
    pub fn spot(&mut self, relation: Value) -> Vec<Value> {
        let mut spot = vec![self.integer(0); 1 + self.axes(self.table_of(relation)).len()];
        spot[0] = relation;
        spot
    }

    pub fn is_unmoved(&self, spot: &[Value]) -> bool {
        spot[1..].iter().all(|&offset| self.is_zero(offset))
    }

    pub fn relation(&mut self, spot: &[Value]) -> Value {
        self.apply(Op::Relation { inside: false }, spot, self.ty(spot[0]))
    }

    pub fn load(&mut self, strand: Strand, spot: &[Value], ty: Type) -> Value {
        self.apply(Op::Load(strand), spot, ty)
    }

    pub fn send(&mut self, strand: Strand, value: Value, spot: &[Value]) {
        self.push(Kind::Send(strand), &[&[value], spot].concat(), Vec::new(), &[]);
    }

    /// Whether an operation can fault.
    pub fn may_fault(&self, op: Op, operands: &[Value]) -> bool {
        match op {
            Op::Binary(Binary::Divide | Binary::Remainder) | Op::BuiltIn(BuiltIn::Mod) => {
                !self.is_floating(operands[1]) && self.known(operands[1]).is_none_or(|divisor| divisor == 0)
            }
            Op::Pick => true,
            Op::Load(Strand { leaf: 0, .. }) | Op::Coordinate(_) => self.step_of(operands[0]).is_some(),
            _ => false,
        }
    }

    /// The result, if no step is needed for it. It may put simpler operands in place of these.
    pub(super) fn simplify(&mut self, op: Op, operands: &mut [Value], ty: Type) -> Option<Value> {
        match (op, &*operands) {
            (Op::Binary(operator), &[a, b])
                if let (Some(precision), Some(x), Some(y)) =
                    (ty.precision(), self.known_number(a), self.known_number(b)) =>
            {
                let result = match operator {
                    Binary::Add => precision.add(x, y),
                    Binary::Subtract => precision.subtract(x, y),
                    Binary::Multiply => precision.multiply(x, y),
                    _ => precision.divide(x, y),
                };
                Some(self.number(result, a))
            }
            (Op::Binary(operator), &[a, b]) => match (operator, self.known(a), self.known(b)) {
                (_, Some(a), Some(b)) => on_integers(operator, a, b).map(|word| self.constant(ty, &[word as u32])),
                (Binary::Add, ..) if self.is_zero(a) => Some(b),
                (Binary::Add | Binary::Subtract, ..) if self.is_zero(b) => Some(a),
                (Binary::Multiply, ..) if self.known_number(a) == Some(1.0) => Some(b),
                (Binary::Multiply, ..) if self.known_number(b) == Some(1.0) => Some(a),
                _ => None,
            },
            (Op::Unary(Unary::Negate), &[a]) if let Some(x) = self.known_number(a) => Some(self.number(-x, a)),
            (Op::Unary(Unary::Negate), &[a]) => self.known(a).map(|a| self.integer(a.wrapping_neg())),
            (Op::Unary(Unary::Not), &[a]) => self.known(a).map(|a| self.boolean(a == 0)),
            (Op::BuiltIn(BuiltIn::ToInteger), &[a]) => self.known(a).map(|a| self.integer(a)),
            (Op::Select, &[condition, then, otherwise]) => {
                match [condition, then, otherwise].map(|it| self.known(it)) {
                    [Some(holds), ..] => Some(if holds == 0 { otherwise } else { then }),
                    [_, Some(1), Some(0)] if ty == Type::Bool => Some(condition),
                    _ => (then == otherwise).then_some(then),
                }
            }
            (Op::Pick, [index, values @ ..]) => values.get(self.known(*index)? as usize).copied(),
            (Op::Weigh { .. }, &[a, b]) if self.is_zero(a) || self.is_zero(b) => Some(self.zero(ty)),
            (Op::Weigh { .. }, &[a, b]) => {
                let is_finite = |value| self.known_number(value).is_some_and(f64::is_finite);
                (is_finite(a) || is_finite(b)).then(|| self.multiply(a, b))
            }
            (Op::Share, &[a, _]) if self.is_zero(a) => Some(a),
            (Op::Share, &[a, b]) => {
                let is_plain = |value| self.known_number(value).is_some_and(|number| number.abs() > 0.0);
                (is_plain(a) || is_plain(b)).then(|| self.binary(Binary::Divide, a, b))
            }
            (Op::Relation { .. }, spot) if self.is_unmoved(spot) => Some(spot[0]),
            (Op::Relation { .. } | Op::Load(_), spot) => {
                // Offsets from a cell that lies inside add to that cell's own, so a stencil stays one.
                let from =
                    self.step_of(spot[0]).filter(|it| matches!(it.kind, Kind::Apply(Op::Relation { inside: true })))?;
                operands[0] = from.operands[0];
                for (offset, &earlier) in operands.iter_mut().zip(&from.operands).skip(1) {
                    *offset = self.add(earlier, *offset);
                }
                None
            }
            _ => None,
        }
    }
}

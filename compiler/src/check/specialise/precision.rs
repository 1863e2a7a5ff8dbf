//! State that stays a float while a function that has been given doubles reads and writes it.
//!
//! Such a function is checked as if all its columns and `inout` places held doubles. Only its copy knows which do not.

use super::Specialiser;
use crate::check::*;
use crate::program::{Binary, BuiltIn, ExpressionId, ExpressionKind, PlaceRoot, Precision, StatementKind, Type};

impl Specialiser<'_, '_> {
    /// The type with which a place, or a part of one, is stored.
    pub(super) fn stored_type(&mut self, place: NodeId) -> Checked<Type> {
        let (code, mut root) = (self.code, place);
        let ty = code.nodes[place].ty;
        if !ty.digits().is_double() {
            return Ok(self.ty(ty));
        }
        while let Op::Element | Op::Compose = code.nodes[root].op {
            root = code.nodes[root].operands[0];
        }
        let Node { op, operands, span, .. } = &code.nodes[root];
        let (column, offset) = match *op {
            Op::Field(name) => (self.field(self.target(operands[0]), name, *span)?, 0),
            Op::Own(name) => (self.own_field(name, *span)?, 0),
            Op::Column(ColumnRef::Inout(position)) => {
                (self.instance.columns[position].column, self.instance.columns[position].offset)
            }
            Op::Binding(binding)
                if let BindingKind::Inout(position) = code.bindings[binding].kind
                    && self.instance.float_places.contains(&position) =>
            {
                return Ok(self.ty(ty.with_digits(Digits::Float)));
            }
            _ => return Ok(self.ty(ty)),
        };
        let program = &self.checker.program;
        let is_float = matches!(program.scalars(program.columns[column].ty)[offset as usize], Type::Float(_));
        Ok(self.ty(if is_float { ty.with_digits(Digits::Float) } else { ty }))
    }

    /// `value` as a `ty`, which differs from its own type at most in precision.
    pub(super) fn at_precision(&mut self, value: ExpressionId, ty: Type) -> Checked<ExpressionId> {
        let program::Expression { ty: own, span, .. } = self.checker.program.expressions[value];
        let function = match (self.precision(own), self.precision(ty)) {
            (Some(Precision::Float), Some(Precision::Double)) => BuiltIn::ToDouble,
            (Some(Precision::Double), Some(Precision::Float)) => BuiltIn::ToFloat,
            _ => return Ok(value),
        };
        self.push(ExpressionKind::BuiltIn(function, vec![value]), ty, span)
    }

    pub(super) fn precision(&self, ty: Type) -> Option<Precision> {
        self.checker.program.shape_of(ty).0.precision()
    }

    /// An assignment, which rounds a double that it stores in a float.
    pub(super) fn assign(&mut self, target: NodeId, operator: Option<Binary>, given: NodeId) -> Checked<StatementKind> {
        let (place, value) = (self.place(target)?, self.expression(given)?);
        let Node { ty, span, .. } = self.code.nodes[given];
        if !ty.digits().is_double() || self.precision(place.ty) != Some(Precision::Float) {
            return Ok(StatementKind::Assign { place, operator, value });
        }
        let may_send =
            matches!((place.root, operator), (PlaceRoot::Field { .. }, Some(Binary::Add | Binary::Subtract)));
        let Some(operator) = operator.filter(|_| !may_send) else {
            let rounded = self.ty(ty.with_digits(Digits::Float));
            return Ok(StatementKind::Assign { place, operator, value: self.at_precision(value, rounded)? });
        };
        let wide = self.ty(self.code.nodes[target].ty.with_digits(Digits::Double));
        let held = self.expression(target).and_then(|held| self.at_precision(held, wide))?;
        let result = self.push(ExpressionKind::Binary(operator, held, value), wide, span)?;
        Ok(StatementKind::Assign { value: self.at_precision(result, place.ty)?, place, operator: None })
    }
}

//! State that stays a float while a function that has been given doubles reads and writes it.
//!
//! Such a function is checked as if all its columns and `inout` places held doubles. Only its copy knows which do not.

use std::hash::Hash;

use lusine_syntax::Span;

use super::{Specialiser, Summary};
use crate::arena::Arena;
use crate::check::Checked;
use crate::check::callee::Arguments;
use crate::check::code::{BindingKind, ColumnRef, Node, NodeId, Op};
use crate::check::names::ItemId;
use crate::check::precision::Digits;
use crate::deep;
use crate::program::{
    self, Access, Binary, BuiltIn, ExpressionId, ExpressionKind, Function, FunctionId, Local, PlaceRoot, Precision,
    Statement, StatementKind, StructId, Type,
};

/// An `inout` argument, by its position among those of its kind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Inout {
    Column(usize),
    Place(usize),
}

impl Specialiser<'_, '_> {
    /// The type with which a place, or a part of one, is stored.
    pub(super) fn stored_type(&mut self, place: NodeId) -> Checked<Type> {
        let Node { op, operands, ty: checked, span, .. } = &self.code.nodes[place];
        let ty = self.ty(*checked);
        let given = |inout| self.instance.stored.iter().find(|stored| stored.0 == inout).map_or(ty, |stored| stored.1);
        let stored = match *op {
            Op::Column(ColumnRef::Inout(position)) => given(Inout::Column(position)),
            Op::Binding(binding) if let BindingKind::Inout(position) = self.code.bindings[binding].kind => {
                given(Inout::Place(position))
            }
            Op::Field(name) => {
                self.field(self.target(operands[0]), name, *span).map(|id| self.checker.program.columns[id].ty)?
            }
            Op::Own(name) => self.own_field(name, *span).map(|id| self.checker.program.columns[id].ty)?,
            Op::Member(position) if let Type::Struct(id) = deep(|| self.stored_type(operands[0]))? => {
                self.checker.program.structs[id].fields[position].ty
            }
            Op::Element | Op::Compose => match deep(|| self.stored_type(operands[0])).map(|of| self.precision(of))? {
                Some(Precision::Float) => self.ty(checked.with_digits(Digits::Float)),
                Some(Precision::Double) | None => ty,
            },
            _ => ty,
        };
        Ok(if self.is_alike(stored, ty) { ty } else { stored })
    }

    /// What the copy of the function `item` must know of how its `inout` arguments are stored.
    pub(super) fn stored_arguments(
        &mut self,
        item: ItemId,
        operands: &Arguments<&[NodeId]>,
    ) -> Checked<Vec<(Inout, Type)>> {
        let (code, is_widened) = (self.code, self.checker.names.items[item].widens.is_some());
        let columns = (0..).map(Inout::Column).zip(operands.columns.iter().map(|&whole| code.nodes[whole].operands[0]));
        let mut stored = Vec::new();
        for (inout, node) in columns.chain((0..).map(Inout::Place).zip(operands.places.iter().copied())) {
            let ty = self.stored_type(node)?;
            stored.extend((is_widened || ty != self.ty(code.nodes[node].ty)).then_some((inout, ty)));
        }
        Ok(stored)
    }

    /// Whether two types that differ at most in precision do not differ in that. State is never wider than code takes it.
    fn is_alike(&self, first: Type, second: Type) -> bool {
        self.checker.program.width(first) == self.checker.program.width(second)
    }

    fn precision(&self, ty: Type) -> Option<Precision> {
        self.checker.program.shape_of(ty).0.precision()
    }

    /// `value` as a `ty`, which differs from its own type at most in precision.
    pub(super) fn at_precision(&mut self, value: ExpressionId, ty: Type) -> Checked<ExpressionId> {
        let program::Expression { ty: own, span, .. } = self.checker.program.expressions[value];
        let program = &self.checker.program;
        let kind = match (own, ty, self.precision(own), self.precision(ty)) {
            (.., Some(Precision::Float), Some(Precision::Double)) => {
                ExpressionKind::BuiltIn(BuiltIn::ToDouble, vec![value])
            }
            (.., Some(Precision::Double), Some(Precision::Float)) => {
                ExpressionKind::BuiltIn(BuiltIn::ToFloat, vec![value])
            }
            (Type::Struct(from), Type::Struct(to), ..)
                if from != to
                    && !program
                        .leaves(own)
                        .iter()
                        .map(|it| it.width)
                        .eq(program.leaves(ty).iter().map(|it| it.width)) =>
            {
                let function = self.converter(from, to, span)?;
                ExpressionKind::Call(program::Call {
                    function,
                    arguments: vec![value],
                    wholes: Vec::new(),
                    places: Vec::new(),
                })
            }
            _ => return Ok(value),
        };
        self.push(kind, ty, span)
    }

    /// A kernel that converts a struct field by field, so that its argument is evaluated once.
    fn converter(&mut self, from: StructId, to: StructId, span: Span) -> Checked<FunctionId> {
        let (mut locals, mut parts) = (Arena::default(), Vec::new());
        let local = locals.push(Local { name: "value".to_owned(), ty: Type::Struct(from) });
        let [given, wanted] = [from, to].map(|id| self.checker.program.structs[id].fields.clone());
        for (given, wanted) in given.into_iter().zip(wanted) {
            let of = self.push(ExpressionKind::Local(local), Type::Struct(from), span)?;
            let part = self.push(
                ExpressionKind::Part { of, access: Access::Member { offset: given.offset } },
                given.ty,
                span,
            )?;
            parts.push(deep(|| self.at_precision(part, wanted.ty))?);
        }
        let value = self.push(ExpressionKind::Compose(parts), Type::Struct(to), span)?;
        let (body, result) =
            (vec![Statement { kind: StatementKind::Return(Some(value)), span }], Some(Type::Struct(to)));
        let function =
            Function { name: "converted".to_owned(), parameters: 1, locals, result, body, derivative: None, span };
        let id = self.checker.program.functions.push(function);
        self.checker.specialised.summaries.insert(id, Summary::default());
        Ok(id)
    }

    /// An assignment, which rounds a double that it stores in a float.
    pub(super) fn assign(&mut self, target: NodeId, operator: Option<Binary>, given: NodeId) -> Checked<StatementKind> {
        let (place, value) = (self.place(target)?, self.expression(given)?);
        let Node { ty, span, .. } = self.code.nodes[given];
        let value = match (operator, place.root) {
            (None, _) => self.at_precision(value, place.ty)?,
            _ if !ty.digits().is_double() || self.precision(place.ty) != Some(Precision::Float) => value,
            // This may be sent, so the place cannot be read.
            (Some(Binary::Add | Binary::Subtract), PlaceRoot::Field { .. }) => self.at_precision(value, place.ty)?,
            (Some(operator), _) => {
                let wide = self.ty(self.code.nodes[target].ty.with_digits(Digits::Double));
                let held = self.expression(target).and_then(|held| self.at_precision(held, wide))?;
                let result = self.push(ExpressionKind::Binary(operator, held, value), wide, span)?;
                return Ok(StatementKind::Assign {
                    value: self.at_precision(result, place.ty)?,
                    place,
                    operator: None,
                });
            }
        };
        Ok(StatementKind::Assign { place, operator, value })
    }
}

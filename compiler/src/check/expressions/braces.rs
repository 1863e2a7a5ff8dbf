//! Values put together from parts: braces, and `vector(...)`.

use lusine_syntax::Span;
use lusine_syntax::tree::{self, Expression, ExpressionKind, Name};

use super::Place;
use crate::check::code::{Literal, NodeId, Op};
use crate::check::types::{Length, Record, RecordField, RecordId, Ty};
use crate::check::{Checked, Checker, counted, error};
use crate::program;

/// The fields in a struct's braces, which may be doubled. `None` for anything else.
pub(in crate::check) fn named_items(expression: &Expression) -> Option<Vec<(&Name, &Expression)>> {
    let ExpressionKind::Braces { items, .. } = &expression.kind else { return None };
    let items = match items.as_slice() {
        [tree::Argument { name: None, value: Expression { kind: ExpressionKind::Braces { ty: None, items }, .. } }] => {
            items
        }
        _ => items,
    };
    items.iter().map(|item| Some((item.name.as_ref()?, &item.value))).collect()
}

/// Whether an expression is a struct's braces without a type, or a choice among such.
pub(in crate::check) fn needs_struct(expression: &Expression) -> bool {
    match &expression.kind {
        ExpressionKind::Braces { ty: None, .. } => named_items(expression).is_some(),
        ExpressionKind::Bracketed(inner) => needs_struct(inner),
        ExpressionKind::Conditional { arms, otherwise } => {
            needs_struct(otherwise) || arms.iter().any(|arm| needs_struct(&arm.value))
        }
        _ => false,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn braces(
        &mut self,
        braces: &'a Expression,
        written: Option<&'a tree::Type>,
        items: &'a [tree::Argument],
        place: Place,
    ) -> Checked<NodeId> {
        let span = braces.span;
        match written.map_or(Ok(place), |ty| Ok(Place::Typed(self.written_type(ty, "")?, ty.span)))? {
            Place::Typed(Ty::Struct(record), _) => self.struct_braces(braces, items, record),
            Place::Typed(ty @ (Ty::Vector(..) | Ty::List(..) | Ty::Matrix(..)), origin) => {
                self.list(items, ty, origin, span)
            }
            Place::Typed(ty, _) => self.refuse(
                error(span, format!("expected `{}`, found braces", self.describe(ty)))
                    .hint("braces make a vector, a matrix or a struct"),
            ),
            Place::Argument if named_items(braces).is_none() => {
                let (node, literal) = self.inferred_list(items, true, span)?;
                self[node].literal = literal;
                Ok(node)
            }
            Place::Argument | Place::Unknown => self.refuse(
                error(span, "nothing here says what type these braces make")
                    .hint("write `vector(a, b)` for a vector, or a struct's name in front of its braces"),
            ),
        }
    }

    fn struct_braces(&mut self, braces: &'a Expression, items: &[tree::Argument], id: RecordId) -> Checked<NodeId> {
        let record = self.record(id);
        self.note_members(braces.span, Ty::Struct(id));
        let Some(named) = named_items(braces) else {
            let span = items.iter().find(|item| item.name.is_none()).map_or(braces.span, |item| item.value.span);
            let example = record.names().next().unwrap_or("field");
            let problem = error(span, "each value in a struct's braces needs its field's name");
            return self
                .refuse(problem.hint(format!("write `{{ {example} = ... }}`; the other fields take their defaults")));
        };
        let given = self.each(named, |checker, (name, value)| {
            let field = checker.declared_field(&record, name)?;
            Ok((name, checker.value_as(value, field.ty, field.written.ty.span)?))
        })?;
        self.compose_struct(id, &given, braces.span)
    }

    pub(in crate::check) fn declared_field(&mut self, record: &Record<'a>, name: &Name) -> Checked<RecordField<'a>> {
        let Some(field) = record.field(&name.text) else {
            let owner = if record.name.is_empty() { "this struct".to_owned() } else { format!("`{}`", record.name) };
            let unknown = error(name.span, format!("{owner} has no field `{}`", name.text));
            return self.refuse(self.suggest(unknown, &name.text, record.names()));
        };
        self.note_definition(name.span, field.written.name.span);
        Ok(field)
    }

    /// A struct with the `given` fields, and defaults for the rest.
    pub(in crate::check) fn compose_struct(
        &mut self,
        id: RecordId,
        given: &[(&'a Name, NodeId)],
        span: Span,
    ) -> Checked<NodeId> {
        let record = self.record(id);
        self.require_distinct(given.iter().map(|field| field.0), "given")?;
        let mut values = vec![None; record.fields.len()];
        for &(name, node) in given {
            let field = self.declared_field(&record, name)?;
            values[record.positions[field.name()]] = Some(self.convert(node, field.ty, field.written.ty.span)?);
        }
        let fields = self.each(values.into_iter().enumerate(), |checker, (position, value)| {
            value.map_or_else(|| checker.field_default(id, position, span), Ok)
        })?;
        Ok(self.push(Op::Compose, fields, Ty::Struct(id), span))
    }

    fn unnamed(&mut self, items: &[tree::Argument]) -> Checked<()> {
        match items.iter().find_map(|item| item.name.as_ref()) {
            Some(name) => {
                self.refuse(error(name.span, "the elements of a vector have no names").hint("list them in order"))
            }
            None => Ok(()),
        }
    }

    /// A vector's elements, or a matrix's rows.
    fn list(&mut self, items: &'a [tree::Argument], ty: Ty, origin: Span, span: Span) -> Checked<NodeId> {
        self.unnamed(items)?;
        let (part, count, noun) = match ty {
            Ty::Matrix(quantity, rows, columns) => (Ty::Vector(Some(quantity), columns), rows, "row"),
            Ty::Vector(element, length) => (Ty::number(element), length, "element"),
            Ty::List(quantity, element, length) => (self.list_element(quantity, element), length, "element"),
            _ => return self.refuse(error(span, "only a vector or a matrix is made from a list")),
        };
        if count != Length::Known(items.len() as u32) {
            let message = format!("expected `{}`, found {}", self.describe(ty), counted(items.len(), noun));
            let repeat = format!("`{}(a)` repeats one value", self.describe(ty));
            return self.refuse(error(span, message).hint(if noun == "row" {
                "list each row in braces".to_owned()
            } else {
                repeat
            }));
        }
        let parts = self.each(items, |checker, item| checker.value_as(&item.value, part, origin))?;
        Ok(self.push(Op::Compose, parts, ty, span))
    }

    /// A vector or a matrix whose parts say its type. Vectors `in_braces` are a matrix's rows, if they can be.
    pub(in crate::check) fn inferred_list(
        &mut self,
        items: &'a [tree::Argument],
        in_braces: bool,
        span: Span,
    ) -> Checked<(NodeId, Literal)> {
        self.unnamed(items)?;
        let count = Length::Known(items.len() as u32);
        self.require_length(count, 1..=32, span, "a vector's length")?;
        let mut parts = self.each(items, |checker, item| checker.argument_value(&item.value))?;
        let is_side = |length| matches!(length, Length::Known(2..=4) | Length::Variable(_));
        let are_rows = in_braces && is_side(count) && matches!(self[parts[0]].ty, Ty::Vector(_, side) if is_side(side));
        if are_rows {
            parts.iter().try_for_each(|&row| self.make_float(row))?;
        }
        let (part, mut literal) = self.unite(&mut parts)?;
        let ty = match part {
            Ty::Vector(Some(quantity), columns) if are_rows => {
                self.require_length(columns, 2..=4, span, "a matrix's side")?;
                Ty::Matrix(quantity, count, columns)
            }
            _ => self.vector_of(part, count, span)?,
        };
        if let Ty::List(..) = ty {
            literal.integers = 0;
        }
        Ok((self.push(Op::Compose, parts, ty, span), Literal { on_a_scale: false, ..literal }))
    }

    /// `vector<float, 3>(a, b, c)`, or `vector<float, 3>(a)`.
    pub(super) fn construct(
        &mut self,
        written: &'a tree::Type,
        arguments: &'a [tree::Argument],
        span: Span,
    ) -> Checked<NodeId> {
        match (self.written_type(written, "")?, arguments) {
            (ty @ (Ty::Vector(..) | Ty::List(..)), [only]) => {
                self.unnamed(arguments)?;
                let element = self.element_of(ty).expect("a vector has elements");
                let value = self.value_as(&only.value, element, written.span)?;
                Ok(self.push(Op::BuiltIn(program::BuiltIn::Repeat), vec![value], ty, span))
            }
            (Ty::Float(_), _) => self.refuse(
                error(span, "a conversion cannot give a unit").hint("multiply by one instead: `float(i) * 1 m`"),
            ),
            (ty, _) => self.list(arguments, ty, written.span, span),
        }
    }
}

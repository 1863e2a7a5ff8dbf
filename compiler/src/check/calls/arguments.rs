//! Arguments, checked before it is known which function takes them, and then handed over.

use std::rc::Rc;

use lusine_syntax::tree::{self, Expression, ExpressionKind, Name};
use lusine_syntax::{Diagnostic, Span};

use crate::check::code::{Literal, NodeId, Op, RangingKind};
use crate::check::declarations::{Parameter, Passing, Signature};
use crate::check::expressions::{named_items, needs_struct};
use crate::check::frame::Use;
use crate::check::rows::{Chooser, Ranged};
use crate::check::types::{RecordId, TableRef, Ty};
use crate::check::{Checked, Checker};

pub(super) struct Given<'a> {
    pub span: Span,
    pub form: Form<'a>,
    /// The table that it ranges over as a whole argument, or why there is none. Sought only if it might be one.
    pub tables: Option<Result<Vec<TableRef>, Diagnostic>>,
    pub uses: Vec<Use>,
}

pub(super) enum Form<'a> {
    Value(NodeId),
    /// Braces that may fit a shape, whose fields therefore say their own types.
    Fields(Vec<(&'a Name, NodeId)>),
    /// Braces that wait to be told their struct.
    Waiting(&'a Expression),
    /// The name of these functions.
    Function(Vec<Rc<Signature<'a>>>),
}

/// What one argument offers for a field of a shape.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub ty: Ty,
    pub literal: Literal,
    pub span: Span,
}

impl<'a> Checker<'a> {
    /// Checks an argument that goes to one of these `parameters`.
    pub(super) fn given(&mut self, value: &'a Expression, parameters: &[Parameter]) -> Checked<Given<'a>> {
        let is_function = |parameter: &Parameter| matches!(parameter.passing, Passing::Function(_));
        if parameters.iter().any(is_function)
            && let Some(functions) = self.function_argument(value, parameters.iter().all(is_function))?
        {
            return Ok(Given { span: value.span, form: Form::Function(functions), tables: None, uses: Vec::new() });
        }
        let whole = parameters.iter().any(Parameter::is_whole);
        let shape =
            parameters.iter().any(|parameter| matches!(parameter.ty, Ty::Struct(_)) && !self.is_settled(parameter.ty));
        let is_parameters = |name: &str| {
            parameters
                .iter()
                .any(|parameter| matches!(parameter.ty, Ty::Struct(record) if self.types.records[record].name == name))
        };
        let renames = match &value.kind {
            ExpressionKind::Braces { ty: Some(ty), .. } => {
                matches!(&ty.kind, tree::TypeKind::Named(path) if is_parameters(&path.last().text))
            }
            _ => needs_struct(value),
        };
        let form = |checker: &mut Self| match named_items(value).filter(|_| renames) {
            Some(items) if whole || shape => {
                checker.require_distinct(items.iter().map(|item| item.0), "given")?;
                checker
                    .each(items, |checker, (name, value)| Ok((name, checker.argument_value(value)?)))
                    .map(Form::Fields)
            }
            _ if needs_struct(value) => Ok(Form::Waiting(value)),
            _ => checker.argument_value(value).map(Form::Value),
        };
        let span = value.span;
        if !whole {
            return Ok(Given { span, form: form(self)?, tables: None, uses: Vec::new() });
        }
        let Ranged { inner, tables, uses } = self.choosing(Chooser::WholeArgument, span, form)?;
        Ok(Given { span, form: inner, tables: Some(tables), uses })
    }

    /// What an argument has for the field `name` of a shape.
    pub(super) fn offer(&mut self, given: &Given<'a>, name: &str) -> Checked<Option<Offer>> {
        Ok(match &given.form {
            Form::Fields(fields) => {
                fields.iter().find(|field| field.0.text == name).map(|&(_, node)| self.offered(node))
            }
            Form::Value(node) => {
                let field = self.fields_of(self[*node].ty)?.and_then(|record| record.field(name));
                field.map(|field| Offer { ty: field.ty, literal: Literal::default(), span: given.span })
            }
            Form::Waiting(_) | Form::Function(_) => None,
        })
    }

    pub(super) fn offered(&self, node: NodeId) -> Offer {
        Offer { ty: self[node].ty, literal: self[node].literal, span: self[node].span }
    }

    /// An argument passed by value, as the parameter's type in the caller's terms.
    pub(super) fn pass_value(&mut self, given: &Given<'a>, ty: Ty, origin: Span) -> Checked<NodeId> {
        self.frame.uses.extend(&given.uses);
        match (&given.form, ty) {
            (Form::Waiting(value), _) => self.value_as(value, ty, origin),
            (Form::Fields(fields), Ty::Struct(record)) => self.compose_struct(record, fields, given.span),
            (Form::Value(node), Ty::Struct(record)) if self[*node].ty != ty => {
                let fields = self.pass_fields(given, record)?;
                Ok(self.push(Op::Compose, fields, ty, given.span))
            }
            (Form::Value(node), _) => self.convert(*node, ty, origin),
            (Form::Fields(_), _) => unreachable!("braces with names fit only a struct"),
            (Form::Function(_), _) => unreachable!("a function is no value"),
        }
    }

    /// The whole arguments that one whole parameter takes. Those that are `inout` keep their precision.
    pub(super) fn pass_whole(
        &mut self,
        given: &Given<'a>,
        tables: &[TableRef],
        ty: Ty,
        parameter: &tree::Parameter,
    ) -> Checked<Vec<NodeId>> {
        self.take_uses(tables, &given.uses);
        let (origin, in_place) = (parameter.ty.span, parameter.inout.is_some());
        let values = match (&given.form, ty) {
            (_, Ty::Struct(record)) if in_place => self.columns_for(given, record)?,
            (Form::Value(node), _) if in_place => vec![self.convert(*node, ty.of_any_precision(), origin)?],
            (_, Ty::Struct(record)) => self.pass_fields(given, record)?,
            (Form::Value(node), _) => vec![self.convert(*node, ty, origin)?],
            _ => unreachable!("braces with names fit only a struct"),
        };
        let close = |value: NodeId| {
            self.ranging(
                (RangingKind::WholeArgument, tables.to_vec(), None),
                (&[value], &[]),
                self[value].ty,
                given.span,
            )
        };
        Ok(values.into_iter().map(close).collect())
    }

    /// What an argument has for each field of a shape, as it is.
    fn columns_for(&mut self, given: &Given<'a>, record: RecordId) -> Checked<Vec<NodeId>> {
        self.each(self.record(record).fields.iter().enumerate(), |checker, (position, field)| match &given.form {
            Form::Fields(fields) => match fields.iter().find(|given| given.0.text == field.name()) {
                Some(&(_, node)) => checker.convert(node, field.ty.of_any_precision(), field.written.ty.span),
                None => checker.field_default(record, position, given.span),
            },
            Form::Value(node) => checker.field(*node, field.name(), given.span),
            Form::Waiting(_) | Form::Function(_) => unreachable!("these fit no shape"),
        })
    }

    /// A value for each field of a shape.
    fn pass_fields(&mut self, given: &Given<'a>, record: RecordId) -> Checked<Vec<NodeId>> {
        match &given.form {
            Form::Fields(fields) => {
                self.compose_struct(record, fields, given.span).map(|whole| self[whole].operands.clone())
            }
            Form::Value(node) => self.fields_for(*node, record),
            Form::Waiting(_) | Form::Function(_) => unreachable!("these fit no shape"),
        }
    }
}

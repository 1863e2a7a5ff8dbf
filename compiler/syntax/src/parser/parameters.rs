//! The parameters of functions.

use chumsky::prelude::*;

use super::combinators::{Context, Rule, doc, list, nested, read, span_of, token};
use super::declarations::present;
use super::expressions::Expressions;
use super::names::name;
use super::reader::Reader;
use super::recovery::Bracket;
use super::types::need_type;
use crate::lexer::Keyword;
use crate::tree::{Block, Function, Name, Parameter, Type, TypeKind};
use crate::{Diagnostic, Span};

pub fn parameter<'a>(expressions: &Expressions<'a>, ty: Rule<'a, Type>) -> Rule<'a, Option<Parameter>> {
    recursive(|parameter| {
        let void = token(Keyword::Void).map(|_| None);
        let qualified = read(qualifiers).then(void.clone().or(need_type(ty.clone()).map(Some)));
        let plain = void.or(ty.map(Some)).map(|ty| ([None; 2], ty));
        let heading = list(Bracket::Round, nested(parameter.boxed()), "a parameter").or_not();
        let declared = qualified.or(plain).then(name()).then(heading).map_with(
            |(((qualifiers, ty), name), heading), context: &mut Context| {
                (qualifiers, parameter_type(ty, &name, heading, context), name)
            },
        );
        doc().then(declared).then(expressions.initialiser()).map_with(
            |((doc, ([constant, inout], ty, name)), default), context| {
                Some(Parameter { constant, inout, ty: ty?, name: present(name)?, default, doc, span: span_of(context) })
            },
        )
    })
    .boxed()
}

/// The type as written, or with a list of parameters a function's heading. `result` is `None` for `void`.
fn parameter_type(
    result: Option<Type>,
    name: &Name,
    heading: Option<Vec<Option<Parameter>>>,
    context: &mut Context,
) -> Option<Type> {
    let span = span_of(context);
    let Some(parameters) = heading else {
        if result.is_none() {
            let error = Diagnostic::error(span, "`void` is only the result of a procedure");
            context.state().report(error.hint("a parameter that is a procedure is written `void stage()`"));
        }
        return result;
    };
    let (parameters, body) = (parameters.into_iter().flatten().collect(), Block { statements: Vec::new(), span });
    let function = Function { result, name: name.clone(), parameters, derivative: None, body, signature: span };
    Some(Type { kind: TypeKind::Function(Box::new(function)), span })
}

/// Takes `const` or `inout`, and says where each stands.
fn qualifiers(reader: &mut Reader) -> Option<[Option<Span>; 2]> {
    match reader.take_if(Keyword::Const.into()) {
        Some(constant) => Some([Some(constant), None]),
        None => reader.precedes_type("inout").then(|| [None, Some(reader.take())]),
    }
}

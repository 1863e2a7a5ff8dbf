//! Types, and the fields of structs.

use chumsky::prelude::*;

use super::combinators::{
    Rule, act, braced, doc, expect, missing, need, nested, read, semicolon, span_of, token, token_as,
};
use super::expressions::Expressions;
use super::names::{field_name, path};
use super::reader::{Reader, Role};
use super::units::unit;
use crate::lexer::{Keyword, Kind};
use crate::tree::{Field, Name, Type, TypeKind};

pub fn ty<'a>(expressions: &Expressions<'a>) -> Rule<'a, Type> {
    recursive(|ty| {
        let ty = ty.boxed();
        let element = need_type(ty.clone()).map(Box::new).boxed();
        let size = expect(Kind::Comma, "`,` and a size").ignore_then(expressions.size.clone().map(Box::new)).boxed();
        let vector = angled(
            element.clone().then(size.clone()).map(|(element, length)| TypeKind::Vector { element, length }).boxed(),
        );
        let matrix = element.clone().then(size.clone()).then(size.clone());
        let matrix =
            angled(matrix.map(|((element, rows), columns)| TypeKind::Matrix { element, rows, columns }).boxed());
        let lattice =
            angled(element.clone().then(size).map(|(cell, dimensions)| TypeKind::Lattice { cell, dimensions }).boxed());
        let float = angled(need(unit(), "a unit").map(TypeKind::Float).boxed());
        let double =
            angled(need(unit(), "a unit").map(|unit| unit.map_or(TypeKind::Float(None), TypeKind::Double)).boxed());
        let relation = angled(need(path(), "the name of a table").map(TypeKind::Relation).boxed());
        let unnamed = fields(ty, expressions).map(TypeKind::Struct).boxed();
        choice([
            read(simple),
            token(Keyword::Float).ignore_then(float.or_not().map(|kind| kind.unwrap_or(TypeKind::Float(None)))).boxed(),
            read(|reader| reader.is_double_with_unit(0).then(|| reader.take())).ignore_then(double).boxed(),
            path().map(TypeKind::Named).boxed(),
            after(Keyword::Vector, vector, "`<`, as in `vector<float, 3>`"),
            after(Keyword::Matrix, matrix, "`<`, as in `matrix<float, 3, 3>`"),
            after(Keyword::Table, angled(element.map(TypeKind::Table).boxed()), "`<`, as in `table<particle>`"),
            after(Keyword::Lattice, lattice, "`<`, as in `lattice<cell, 2>`"),
            after(Keyword::Relation, relation, "`<`"),
            after(Keyword::Struct, unnamed, "`{`"),
        ])
        .map_with(|kind, context| Type { kind, span: span_of(context) })
    })
    .boxed()
}

/// A type that must be there. A missing one is named by an empty name.
pub fn need_type(ty: Rule<Type>) -> Rule<Type> {
    ty.or(absent("a type").map_with(|kind, context| Type { kind, span: span_of(context) })).boxed()
}

fn absent<'a>(what: &'static str) -> Rule<'a, TypeKind> {
    missing(what).map(|span| TypeKind::Named(Name { text: String::new(), span }.into())).boxed()
}

/// A type that is one word.
fn simple(reader: &mut Reader) -> Option<TypeKind> {
    let kind = match reader.peek(0) {
        Kind::Keyword(Keyword::Auto) => TypeKind::Auto,
        Kind::Keyword(Keyword::Bool) => TypeKind::Bool,
        Kind::Keyword(Keyword::Integer) => TypeKind::Integer,
        Kind::Keyword(Keyword::Text) => TypeKind::Text,
        Kind::Keyword(Keyword::Relation) if reader.peek(1) != Kind::Less => TypeKind::Relation(None),
        _ => return None,
    };
    reader.take();
    Some(kind)
}

fn after<'a>(word: Keyword, rest: Rule<'a, TypeKind>, what: &'static str) -> Rule<'a, TypeKind> {
    token(word).ignore_then(rest.or(absent(what))).boxed()
}

fn angled(inside: Rule<TypeKind>) -> Rule<TypeKind> {
    let close = act(|reader| {
        if reader.peek(1) == Kind::Greater {
            reader.take_if(Kind::Comma);
        }
        if reader.peek(0) == Kind::Greater {
            reader.take_as(Role::Angle);
        } else {
            reader.expected("`>`");
        }
    });
    token_as(Kind::Less, Role::Angle).ignore_then(nested(inside)).then_ignore(close).boxed()
}

/// The braces of a struct.
pub fn fields<'a>(ty: Rule<'a, Type>, expressions: &Expressions<'a>) -> Rule<'a, Vec<Field>> {
    let field =
        doc().then(need_type(ty)).then(field_name()).then(expressions.initialiser()).then_ignore(semicolon()).map_with(
            |(((doc, ty), name), default), context| {
                (!name.text.is_empty()).then(|| Field { ty, name, default, doc, span: span_of(context) })
            },
        );
    braced(Role::Block, field.boxed())
}

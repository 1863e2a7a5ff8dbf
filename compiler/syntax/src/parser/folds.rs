//! What makes a call a fold: its named row, and the clauses after its brackets.

use chumsky::prelude::*;

use super::combinators::{Context, Rule, list, nested, read, span_of, token};
use super::expressions::need_value;
use super::reader::{Reader, Role};
use super::recovery::Bracket;
use crate::lexer::{Keyword, Kind};
use crate::tree::{Argument, Call, Expression, ExpressionKind, Group, NamedRow, Operator};
use crate::{Diagnostic, Hint, Span};

/// `a in bodies:`, which lacks its colon if no value follows.
pub fn named_row(expression: Rule<Expression>) -> Rule<NamedRow> {
    let colon = read(|reader| {
        if reader.take_if(Kind::Colon).is_none() && reader.peek(0) != Kind::CloseRound {
            reader.expected("`:` and the value to fold");
        }
        Some(())
    });
    read(row_name).then(need_value(expression)).then_ignore(colon).map(|(name, table)| NamedRow { name, table }).boxed()
}

/// Takes `name in`.
pub fn row_name(reader: &mut Reader) -> Option<crate::tree::Name> {
    (reader.peek(0).is_word() && reader.peek_word(1, "in") && reader.peek(2) != Kind::Assign).then(|| {
        let name = reader.name();
        reader.take_if(Kind::Name);
        name
    })
}

/// A postfix expression and, if it is a call, its clauses. `condition` is what may follow `where`.
pub fn with_clauses<'a>(
    postfix: Rule<'a, Expression>,
    argument: Rule<'a, Argument>,
    condition: Rule<'a, Expression>,
) -> Rule<'a, Expression> {
    let by = read(|reader| reader.peek_word(0, "by").then(|| reader.take_as(Role::Clause)))
        .ignore_then(nested(need_value(postfix.clone())))
        .map(|relation| Some(Group::By(relation)));
    let within = read(|reader| {
        (reader.peek_word(0, "within") && reader.peek(1) == Kind::OpenRound).then(|| reader.take_as(Role::Clause))
    })
    .ignore_then(list(Bracket::Round, argument, "a value"))
    .map_with(within);
    let condition = token(Keyword::Where).ignore_then(nested(need_value(condition)));
    let clauses = by.or(within).or_not().map(Option::flatten).then(condition.or_not()).boxed();
    custom(move |input| {
        let mut operand = input.parse(&postfix)?;
        if let ExpressionKind::Call(call) = &mut operand.kind {
            (call.group, call.condition) = input.parse(&clauses)?;
            let reader: &mut Reader = input.state();
            operand.span.end = reader.gap(reader.at).end;
            if gives_a_bool(call) {
                check_condition(reader, call, operand.span);
            }
        }
        Ok(operand)
    })
    .boxed()
}

fn within(mut arguments: Vec<Argument>, context: &mut Context) -> Option<Group> {
    let span = span_of(context);
    let period = arguments.pop_if(|last| last.name.as_ref().is_some_and(|name| name.text == "period"));
    let values: Option<Vec<_>> = arguments.into_iter().map(|it| it.name.is_none().then_some(it.value)).collect();
    let Some([points, centre, radius]) = values.and_then(|values| <[Expression; 3]>::try_from(values).ok()) else {
        let reader = context.state();
        if reader.diagnostics.last().is_none_or(|last| last.span.start < span.start) {
            let error = Diagnostic::error(span, "`within` takes three values: the points, a centre and a radius");
            reader.report(error.hint("as in `within(boids.position, here, 2 m)`; `period = box` may follow them"));
        }
        return None;
    };
    Some(Group::Within { points, centre, radius, period: period.map(|period| Box::new(period.value)), span })
}

fn gives_a_bool(call: &Call) -> bool {
    call.function.single().is_some_and(|name| name.text == "any" || name.text == "all")
}

/// Checks the operand of a binary operator, if it is a fold.
pub fn check_after_operator(reader: &mut Reader, mut operand: &Expression) {
    while let ExpressionKind::Unary { operand: inner, .. } = &operand.kind {
        operand = inner;
    }
    if let ExpressionKind::Call(call) = &operand.kind
        && !gives_a_bool(call)
    {
        check_condition(reader, call, operand.span);
    }
}

/// Refuses an `&&` or `||` that a reader could take to stand outside the fold.
fn check_condition(reader: &mut Reader, call: &Call, whole: Span) {
    if let Some(Expression { kind: ExpressionKind::Binary { first, rest }, span }) = &call.condition
        && matches!(rest[0].operator, Operator::And | Operator::Or)
    {
        let (sign, fold) = (rest[0].operator.symbol(), &call.function);
        let bracketed = |span: Span| Some((span, format!("({})", reader.source(span))));
        let both = Hint::from(format!("to keep rows by both parts, write `{fold}(...) where (a {sign} b)`"));
        let before = Hint::from(format!("to end the fold before it, write `({fold}(...) where a) {sign} b`"));
        let (both, before) =
            (both.fix_if(bracketed(*span)), before.fix_if(bracketed(Span { end: first.span.end, ..whole })));
        reader.report(
            Diagnostic::error(rest[0].sign, format!("this `{sign}` needs brackets, as it is easy to misread"))
                .label(*span, "all of this is the condition of `where`")
                .hint(both)
                .hint(before),
        );
    }
}

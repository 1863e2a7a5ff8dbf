//! Expressions, from literals up to `?:`.

use chumsky::prelude::*;

use super::combinators::{Context, Rule, bracketed, list, missing, nested, read, span_of, token, token_as, when};
use super::reader::{Reader, Role};
use super::recovery::Bracket;
use super::{combinators, folds, names, operators, types, units};
use crate::Diagnostic;
use crate::lexer::{Keyword, Kind, literals};
use crate::tree::{Argument, Arm, Call, Expression, ExpressionKind, Operation, Operator, Path, Suffix, Type, TypeKind};

/// With their operands, more operators than this are past the limit on a statement. The checker would refuse them, but
/// only once their tree had taken seconds and gigabytes.
const LONGEST_CHAIN: usize = 500_000;

/// The rules for expressions that other rules need.
pub struct Expressions<'a> {
    pub expression: Rule<'a, Expression>,
    /// As `expression`, but a missing one is reported.
    pub value: Rule<'a, Expression>,
    /// A value in angle brackets, which has no comparison or shift.
    pub size: Rule<'a, Expression>,
    /// `value` or `name = value`.
    pub argument: Rule<'a, Argument>,
    /// Binary operators down to `||`.
    binary: Rule<'a, Expression>,
}

impl<'a> Expressions<'a> {
    pub fn new() -> Self {
        Self::over(recursive(|operand| unary(operand.boxed())).boxed())
    }

    fn over(operand: Rule<'a, Expression>) -> Self {
        let binary = chain(operand.clone(), Operator::Or);
        let expression = recursive(|expression| conditional(binary.clone(), expression.boxed())).boxed();
        let value = need_value(expression.clone());
        let named = read(argument_name).then(read(key_field).or(value.clone()));
        let named = named.map(|(name, value)| Argument { name: Some(name), value });
        let argument = named.or(expression.clone().map(|value| Argument { name: None, value })).boxed();
        Self { expression, value, size: need_value(chain(operand, Operator::Add)), argument, binary }
    }

    /// `= value`, if it is there.
    pub fn initialiser(&self) -> Rule<'a, Option<Expression>> {
        token(Kind::Assign).ignore_then(self.value.clone()).or_not().boxed()
    }
}

pub fn need_value(expression: Rule<Expression>) -> Rule<Expression> {
    expression.or(missing("a value").map(|span| Expression { kind: ExpressionKind::Error, span })).boxed()
}

fn node(kind: ExpressionKind, context: &mut Context) -> Expression {
    Expression { kind, span: span_of(context) }
}

fn conditional<'a>(binary: Rule<'a, Expression>, expression: Rule<'a, Expression>) -> Rule<'a, Expression> {
    let colon = token_as(Kind::Colon, Role::Infix).or(missing("`:` and the other value"));
    let arm = token_as(Kind::Question, Role::Infix)
        .ignore_then(nested(need_value(expression)))
        .then_ignore(colon)
        .then(need_value(binary.clone()))
        .boxed();
    binary
        .then(arm.repeated().collect::<Vec<_>>())
        .map_with(|(mut last, tail), context| {
            if tail.is_empty() {
                return last;
            }
            let arms =
                tail.into_iter().map(|(value, next)| Arm { condition: std::mem::replace(&mut last, next), value });
            let arms = arms.collect();
            node(ExpressionKind::Conditional { arms, otherwise: Box::new(last) }, context)
        })
        .boxed()
}

fn chain(operand: Rule<Expression>, loosest: Operator) -> Rule<Expression> {
    let operation = read(move |reader| operators::infix(reader, loosest)).then(need_value(operand.clone())).map_with(
        |((operator, sign), operand), context| {
            folds::check_after_operator(context.state(), &operand);
            Operation { operator, sign, operand }
        },
    );
    operand
        .then(operation.repeated().at_most(LONGEST_CHAIN + 1).collect::<Vec<_>>())
        .map_with(|(first, rest), context| {
            if rest.len() <= LONGEST_CHAIN {
                return operators::group(first, rest);
            }
            let error = Diagnostic::error(first.span, "this passes the limit of a million operations in one statement");
            context.state().give_up(error.hint("put the terms in a table and fold it, or split the statement"));
            node(ExpressionKind::Error, context)
        })
        .boxed()
}

fn unary(operand: Rule<Expression>) -> Rule<Expression> {
    let expressions = Expressions::over(operand.clone());
    let prefixed = read(operators::prefix)
        .then(nested(need_value(operand)))
        .map(|(operator, operand)| ExpressionKind::Unary { operator, operand: Box::new(operand) })
        .map_with(node);
    folds::with_clauses(postfix(&expressions), expressions.argument, expressions.binary).or(prefixed).boxed()
}

fn postfix<'a>(expressions: &Expressions<'a>) -> Rule<'a, Expression> {
    let field = token(Kind::Dot).ignore_then(names::field_name()).map(Suffix::Field);
    let index = list(Bracket::Square, expressions.expression.clone(), "a value").map_with(index);
    primary(expressions)
        .then(field.or(index).repeated().collect::<Vec<_>>())
        .map_with(|(base, suffixes), context| {
            if suffixes.is_empty() {
                base
            } else {
                node(ExpressionKind::Postfix { base: Box::new(base), suffixes }, context)
            }
        })
        .boxed()
}

fn index(indices: Vec<Expression>, context: &mut Context) -> Suffix {
    let span = span_of(context);
    if context.span().into_range().len() == 2 {
        context.state().report(Diagnostic::error(span, "expected an index or a key between `[` and `]`"));
    }
    Suffix::Index { indices, span }
}

fn primary<'a>(expressions: &Expressions<'a>) -> Rule<'a, Expression> {
    let items = list(Bracket::Brace, expressions.argument.clone(), "a value");
    let number = read(number).then(units::literal_unit().or_not()).map(|(mut kind, unit)| {
        if let ExpressionKind::Number(number) = &mut kind {
            number.unit = unit;
        }
        kind
    });
    let brackets = bracketed(Bracket::Round, expressions.value.clone(), "`)`");
    choice([
        named(expressions, items.clone()),
        number.boxed(),
        read(cast),
        brackets.map(|inner| ExpressionKind::Bracketed(Box::new(inner))).boxed(),
        items.clone().map(|items| ExpressionKind::Braces { ty: None, items }).boxed(),
        names::text().map(|text| ExpressionKind::Text(text.value)).boxed(),
        read(word),
        typed(expressions, items),
    ])
    .map_with(node)
    .boxed()
}

/// A path, and the call or the braces that it may begin.
fn named<'a>(expressions: &Expressions<'a>, items: Rule<'a, Vec<Argument>>) -> Rule<'a, ExpressionKind> {
    let head = names::path().or(read(conversion));
    let row = folds::named_row(expressions.expression.clone()).or_not();
    let arguments = row.then(combinators::items(Bracket::Round, expressions.argument.clone(), "a value"));
    let call = bracketed(Bracket::Round, arguments.boxed(), Bracket::Round.after_item());
    head.then(call.or_not())
        .then(when(braces_follow).ignore_then(items).or_not())
        .map(|((path, call), items)| match (call, items) {
            (Some((row, arguments)), _) => {
                ExpressionKind::Call(Box::new(Call { function: path, row, arguments, group: None, condition: None }))
            }
            (None, Some(items)) => {
                let ty = Type { span: path.span(), kind: TypeKind::Named(path) };
                ExpressionKind::Braces { ty: Some(Box::new(ty)), items }
            }
            (None, None) => ExpressionKind::Path(path),
        })
        .boxed()
}

/// Whether braces follow a name. In `if (a > b { c = 1; }` they are the block, and a bracket is missing.
fn braces_follow(reader: &Reader) -> bool {
    let is_block = || {
        let mut inside = (1..).map(|ahead| reader.peek(ahead));
        inside.find(|kind| matches!(kind, Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace | Kind::End))
            == Some(Kind::Semicolon)
    };
    reader.peek(0) == Kind::OpenBrace && reader.kind(reader.at - 1).is_word() && !(reader.in_head && is_block())
}

/// A type that begins with a reserved word, and its brackets or braces.
fn typed<'a>(expressions: &Expressions<'a>, items: Rule<'a, Vec<Argument>>) -> Rule<'a, ExpressionKind> {
    let begins = when(|reader| {
        matches!(reader.peek(0), Kind::Keyword(Keyword::Vector | Keyword::Matrix | Keyword::Float | Keyword::Integer))
            && reader.peek(1) == Kind::Less
    });
    let arguments = list(Bracket::Round, expressions.argument.clone(), "a value").map(|arguments| (false, arguments));
    let rest = combinators::need(arguments.or(items.map(|items| (true, items))).boxed(), "`(`");
    begins
        .ignore_then(types::ty(expressions).map(Box::new))
        .then(rest)
        .map(|(ty, rest)| match rest {
            Some((true, items)) => ExpressionKind::Braces { ty: Some(ty), items },
            Some((false, arguments)) => ExpressionKind::Construct { ty, arguments },
            None => ExpressionKind::Error,
        })
        .boxed()
}

fn cast(reader: &mut Reader) -> Option<ExpressionKind> {
    let names_a_type = matches!(reader.peek(1), Kind::Keyword(word) if word.is_type());
    (reader.peek(0) == Kind::OpenRound && names_a_type && reader.peek(2) == Kind::CloseRound).then(|| {
        reader.refuse("a type in brackets is not a conversion", "convert with `float(i)` or `integer(x)`");
        ExpressionKind::Error
    })
}

/// A reserved word that names a function.
fn conversion(reader: &mut Reader) -> Option<Path> {
    use Keyword::{Bool, Float, Integer, Matrix, Vector};
    let converts = matches!(reader.peek(0), Kind::Keyword(Bool | Float | Integer | Matrix | Vector));
    (converts && reader.peek(1) == Kind::OpenRound).then(|| reader.word().into())
}

fn number(reader: &mut Reader) -> Option<ExpressionKind> {
    let span = reader.take_if(Kind::Number)?;
    Some(literals::number(reader.written(reader.at - 1), span).map(ExpressionKind::Number).unwrap_or_else(|error| {
        reader.report(error);
        ExpressionKind::Error
    }))
}

fn word(reader: &mut Reader) -> Option<ExpressionKind> {
    let kind = match reader.peek(0) {
        Kind::Keyword(Keyword::True) => ExpressionKind::Bool(true),
        Kind::Keyword(Keyword::False) => ExpressionKind::Bool(false),
        Kind::Keyword(Keyword::None) => ExpressionKind::None,
        Kind::Variable => return Some(ExpressionKind::Variable(reader.word())),
        _ => return None,
    };
    reader.take();
    Some(kind)
}

/// Takes `name =`.
fn argument_name(reader: &mut Reader) -> Option<crate::tree::Name> {
    (reader.peek(0).is_word() && reader.peek(1) == Kind::Assign).then(|| {
        let name = reader.field_name();
        reader.take_if(Kind::Assign);
        name
    })
}

/// The value of `key = unit`, where a reserved word names a field.
fn key_field(reader: &mut Reader) -> Option<Expression> {
    let names_a_field = matches!(reader.peek(0), Kind::Keyword(word) if word.may_name_a_field());
    (names_a_field && reader.written(reader.at - 2) == "key").then(|| {
        let name = reader.word();
        Expression { span: name.span, kind: ExpressionKind::Path(name.into()) }
    })
}

//! Statements and blocks.

use chumsky::prelude::*;

use super::combinators::{
    Context, Rule, act, braced, bracketed, expect, list, mark, missing, need, nested, read, semicolon, span_of, token,
    when,
};
use super::expressions::Expressions;
use super::reader::{Reader, Role};
use super::recovery::Bracket;
use super::types::need_type;
use super::{folds, names, operators};
use crate::lexer::{Keyword, Kind};
use crate::tree::{Block, Branch, Expression, ExpressionKind, Global, Name, Statement, StatementKind, Type};

/// The block of a function or a test.
pub fn body<'a>(expressions: &Expressions<'a>, ty: Rule<'a, Type>) -> Rule<'a, Block> {
    let statement = recursive(|statement| any_statement(statement.boxed(), expressions, ty)).boxed();
    let absent =
        missing("`{`").map(|span| Block { statements: vec![Statement { kind: StatementKind::Error, span }], span });
    act(Reader::resume_at_block).ignore_then(block(Role::Body, statement).or(absent)).boxed()
}

fn block(role: Role, statement: Rule<Statement>) -> Rule<Block> {
    braced(role, statement.map(Some).boxed())
        .map_with(|statements, context| Block { statements, span: span_of(context) })
        .boxed()
}

fn node(kind: StatementKind, context: &mut Context) -> Statement {
    Statement { kind, span: span_of(context) }
}

/// Cannot fail.
fn any_statement<'a>(
    statement: Rule<'a, Statement>,
    expressions: &Expressions<'a>,
    ty: Rule<'a, Type>,
) -> Rule<'a, Statement> {
    let block = block(Role::Block, statement.clone()).map(StatementKind::Block).boxed();
    let governed = mark(Role::Governed).or_not().ignore_then(nested(statement));
    let body = block.clone().map_with(node).or(governed).boxed();
    let scratch = scratch(expressions, ty.clone());
    let simple = simple(expressions, ty);
    let condition = head(expressions.value.clone()).map_with(|condition, context| {
        condition.unwrap_or_else(|| Expression { kind: ExpressionKind::Error, span: span_of(context) })
    });
    let branch = condition.then(body.clone()).map(|(condition, body)| Branch { condition, body }).boxed();
    let returned = token(Keyword::Return).ignore_then(expressions.expression.clone().or_not());
    let ended = choice([
        returned.map(StatementKind::Return).boxed(),
        token(Keyword::Break).map(|_| StatementKind::Break).boxed(),
        token(Keyword::Continue).map(|_| StatementKind::Continue).boxed(),
        scratch,
        simple.clone(),
    ]);
    let repeated = token(Keyword::While).ignore_then(branch.clone());
    choice([
        block,
        read(misplaced_declaration),
        read(switch),
        ended.then_ignore(semicolon()).boxed(),
        choosing(branch, body.clone()),
        counting(expressions, simple, body),
        repeated.map(|Branch { condition, body }| StatementKind::While { condition, body: Box::new(body) }).boxed(),
        token(Kind::Semicolon).map(|span| StatementKind::Block(Block { statements: Vec::new(), span })).boxed(),
        missing("a statement").map(|_| StatementKind::Error).boxed(),
    ])
    .map_with(node)
    .boxed()
}

/// The brackets after `if`, `while` or `for`.
fn head<'a, T: 'a>(inside: Rule<'a, T>) -> Rule<'a, Option<T>> {
    let leave = act(|reader| {
        reader.in_head = false;
        reader.resume_at_block();
    });
    let brackets = need(bracketed(Bracket::Round, inside, "`)`"), "`(`");
    act(|reader| reader.in_head = true).ignore_then(brackets).then_ignore(leave).boxed()
}

fn choosing<'a>(branch: Rule<'a, Branch>, body: Rule<'a, Statement>) -> Rule<'a, StatementKind> {
    let branch = token(Keyword::If).ignore_then(branch).boxed();
    let chained = when(|reader| reader.peek(1) == Keyword::If.into()).then(token(Keyword::Else));
    let later = chained.ignore_then(branch.clone()).repeated().collect::<Vec<_>>();
    branch
        .then(later)
        .then(token(Keyword::Else).ignore_then(body.map(Box::new)).or_not())
        .map(|((first, mut branches), otherwise)| {
            branches.insert(0, first);
            StatementKind::If { branches, otherwise }
        })
        .boxed()
}

/// What stands in the brackets of a `for`.
enum Rounds {
    Rows(Name, Expression),
    Counted(Option<Box<Statement>>, Option<Expression>, Option<Box<Statement>>),
}

fn counting<'a>(
    expressions: &Expressions<'a>,
    simple: Rule<'a, StatementKind>,
    body: Rule<'a, Statement>,
) -> Rule<'a, StatementKind> {
    let rows = read(folds::row_name).then(expressions.value.clone()).map(|(row, rows)| Rounds::Rows(row, rows));
    let step = simple.map_with(node).map(Box::new).or_not().boxed();
    let counted = step
        .clone()
        .then_ignore(expect(Kind::Semicolon, "`;`"))
        .then(expressions.expression.clone().or_not())
        .then_ignore(expect(Kind::Semicolon, "`;`"))
        .then(step)
        .map(|((first, condition), next)| Rounds::Counted(first, condition, next));
    token(Keyword::For)
        .ignore_then(head(rows.or(counted).boxed()))
        .then(body.map(Box::new))
        .map(|(rounds, body)| match rounds {
            Some(Rounds::Rows(row, rows)) => StatementKind::RowLoop { row, rows, body },
            Some(Rounds::Counted(first, condition, next)) => StatementKind::For { first, condition, next, body },
            None => StatementKind::Error,
        })
        .boxed()
}

/// A statement that can stand in the brackets of a `for`, without its semicolon.
fn simple<'a>(expressions: &Expressions<'a>, ty: Rule<'a, Type>) -> Rule<'a, StatementKind> {
    let local = when(local_follows)
        .ignore_then(token(Keyword::Const).or_not())
        .then(need_type(ty))
        .then(names::name())
        .then(expressions.initialiser())
        .map(|(((constant, ty), name), value)| {
            if name.text.is_empty() {
                return StatementKind::Error;
            }
            StatementKind::Local { constant: constant.is_some(), ty, name, value }
        });
    let prefixed = read(operators::increment)
        .then(expressions.value.clone())
        .map(|((operator, sign), target)| StatementKind::Increment { target, operator, sign });
    let assigned = read(operators::assignment).then(expressions.value.clone()).map(|(sign, value)| (sign, Some(value)));
    let incremented = read(operators::increment).map(|(operator, sign)| ((Some(operator), sign), None));
    let other =
        expressions.expression.clone().then(assigned.or(incremented).or_not()).map(|(target, rest)| match rest {
            Some(((operator, sign), Some(value))) => StatementKind::Assign { target, operator, sign, value },
            Some(((Some(operator), sign), None)) => StatementKind::Increment { target, operator, sign },
            _ => StatementKind::Expression(target),
        });
    choice([local.boxed(), other.boxed(), prefixed.boxed()]).boxed()
}

/// A column local with its type, or a local lattice.
fn scratch<'a>(expressions: &Expressions<'a>, ty: Rule<'a, Type>) -> Rule<'a, StatementKind> {
    let column = read(|reader| reader.precedes_type("column").then(|| reader.take()))
        .ignore_then(need_type(ty.clone()))
        .then(names::name())
        .then(expressions.initialiser())
        .map(|((ty, name), value)| StatementKind::Column { ty, name, value });
    let lattice = when(|reader| matches!(reader.peek(0), Kind::Keyword(Keyword::Lattice | Keyword::Table)))
        .ignore_then(ty)
        .then(names::name())
        .then(list(Bracket::Round, expressions.argument.clone(), "an option").or_not())
        .then(expressions.initialiser())
        .map(|(((ty, name), options), value)| {
            let (constant, host, output, options) = (None, None, None, options.unwrap_or_default());
            StatementKind::Lattice(Box::new(Global { constant, host, output, ty, name, options, value }))
        });
    choice([column.boxed(), lattice.boxed()]).boxed()
}

/// Refuses `switch (...) {`, which would otherwise be read as a call that lacks its semicolon.
fn switch(reader: &mut Reader) -> Option<StatementKind> {
    if !reader.peek_word(0, "switch") || reader.peek(1) != Kind::OpenRound {
        return None;
    }
    let ends = |ahead: &usize| matches!(reader.peek(*ahead), Kind::Semicolon | Kind::End);
    let opens = |ahead: usize| (reader.peek(ahead), reader.peek(ahead + 1)) == (Kind::CloseRound, Kind::OpenBrace);
    (2..).take_while(|ahead| !ends(ahead)).any(opens).then(|| {
        reader.refuse(
            "there is no `switch` statement",
            "write `if (x == a) { ... } else if (x == b) { ... } else { ... }`",
        );
        StatementKind::Error
    })
}

fn local_follows(reader: &Reader) -> bool {
    match reader.peek(0) {
        Kind::Keyword(Keyword::Const | Keyword::Struct) => true,
        Kind::Keyword(word) => word.is_type() && reader.peek(1) != Kind::OpenRound,
        Kind::Name if reader.is_double_with_unit(0) => true,
        Kind::Name => {
            let after = reader.path_length();
            reader.peek(after) == Kind::Name || (reader.peek(after).is_word() && !reader.starts_line(reader.at + after))
        }
        _ => false,
    }
}

fn misplaced_declaration(reader: &mut Reader) -> Option<StatementKind> {
    use Keyword::{Enum, Import, Namespace, Struct, Unit, Using, Void};
    let declares = match reader.peek(0) {
        Kind::Keyword(Enum | Struct | Unit | Using | Void | Namespace) => reader.peek(1) == Kind::Name,
        Kind::Keyword(Import) => true,
        _ => reader.peek_word(0, "test") && reader.peek(1) == Kind::Text,
    };
    declares.then(|| {
        reader.refuse("this declaration cannot stand inside a function", "move it to the top level of the file");
        StatementKind::Error
    })
}

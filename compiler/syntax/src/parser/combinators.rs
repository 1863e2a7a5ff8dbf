//! The pieces that rules are made of. Each keeps the promise that a rule fails only at its first token.

use chumsky::error::EmptyErr;
use chumsky::input::{InputRef, MapExtra};
use chumsky::prelude::*;

use super::reader::{Reader, Role};
use super::recovery::Bracket;
use crate::Span;
use crate::lexer::{Kind, Token};

/// Errors go to the reader, so chumsky's own carry nothing and cost nothing.
pub type Extra<'a> = extra::Full<EmptyErr, Reader<'a>, ()>;

/// Every rule is boxed, which keeps its type, and the time to compile it, small.
pub type Rule<'a, T> = Boxed<'a, 'a, &'a [Token], T, Extra<'a>>;

pub type Context<'a, 'b> = MapExtra<'a, 'b, &'a [Token], Extra<'a>>;

type Input<'a, 'b> = InputRef<'a, 'b, &'a [Token], Extra<'a>>;

/// Lets `step` move the reader, and moves the input with it.
fn advance<'a, T>(input: &mut Input<'a, '_>, step: impl FnOnce(&mut Reader<'a>) -> T) -> T {
    let reader = input.state();
    let start = reader.at;
    let result = step(reader);
    let end = std::mem::replace(&mut reader.at, start);
    (start..end).for_each(|_| input.skip());
    result
}

/// A rule that works on the reader directly. `step` takes no token if it gives `None`.
pub fn read<'a, T: 'a>(step: impl Fn(&mut Reader<'a>) -> Option<T> + 'a) -> Rule<'a, T> {
    custom(move |input| advance(input, &step).ok_or(EmptyErr::default())).boxed()
}

/// As [`read`], for a step that cannot fail.
pub fn act<'a, T: 'a>(step: impl Fn(&mut Reader<'a>) -> T + 'a) -> Rule<'a, T> {
    read(move |reader| Some(step(reader)))
}

/// Takes nothing, and fails unless the tokens ahead pass a test.
pub fn when<'a>(test: fn(&Reader) -> bool) -> Rule<'a, ()> {
    read(move |reader| test(reader).then_some(()))
}

pub fn token<'a>(kind: impl Into<Kind>) -> Rule<'a, Span> {
    token_of(kind.into())
}

fn token_of<'a>(kind: Kind) -> Rule<'a, Span> {
    read(move |reader| reader.take_if(kind))
}

pub fn token_as<'a>(kind: Kind, role: Role) -> Rule<'a, Span> {
    read(move |reader| (reader.peek(0) == kind).then(|| reader.take_as(role)))
}

/// Gives the next token a role, unless it has one. Fails at the end.
pub fn mark<'a>(role: Role) -> Rule<'a, ()> {
    read(move |reader| {
        (reader.peek(0) != Kind::End).then(|| {
            if reader.roles[reader.at] == Role::Plain {
                reader.roles[reader.at] = role;
            }
        })
    })
}

/// Reports that `what` was expected, and gives the place where it is missing.
pub fn missing<'a>(what: &'static str) -> Rule<'a, Span> {
    act(move |reader| {
        reader.expected(what);
        reader.gap(reader.at)
    })
}

pub fn need<'a, T: 'a>(rule: Rule<'a, T>, what: &'static str) -> Rule<'a, Option<T>> {
    rule.map(Some).or(missing(what).map(|_| None)).boxed()
}

pub fn expect<'a>(kind: Kind, what: &'static str) -> Rule<'a, Span> {
    token(kind).or(missing(what)).boxed()
}

pub fn semicolon<'a>() -> Rule<'a, ()> {
    act(Reader::semicolon)
}

pub fn doc<'a>() -> Rule<'a, Option<String>> {
    act(|reader| reader.doc())
}

/// The source that a rule has just read.
pub fn span_of(context: &mut Context) -> Span {
    let tokens = context.span().into_range();
    context.state().cover(tokens)
}

/// A rule one level deeper than the token before it.
pub fn nested<'a, T: 'a>(rule: Rule<'a, T>) -> Rule<'a, T> {
    custom(move |input| descend(input, &rule)).boxed()
}

fn descend<'a, T>(input: &mut Input<'a, '_>, rule: &Rule<'a, T>) -> Result<T, EmptyErr> {
    input.state().descend();
    let result = stacker::maybe_grow(256 << 10, 4 << 20, || input.parse(rule));
    input.state().depth -= 1;
    result
}

/// `inside`, which cannot fail, in brackets. An error there skips to the closing one. `what` may follow `inside`.
pub fn bracketed<'a, T: 'a>(bracket: Bracket, inside: Rule<'a, T>, what: &'static str) -> Rule<'a, T> {
    custom(move |input| {
        let open = advance(input, |reader| reader.take_if(bracket.open()).map(|_| reader.at - 1));
        let open = open.ok_or(EmptyErr::default())?;
        let result = descend(input, &inside);
        advance(input, |reader| reader.close(bracket, open, what));
        result
    })
    .boxed()
}

/// Items between brackets, with commas between them and perhaps after them.
pub fn list<'a, T: 'a>(bracket: Bracket, item: Rule<'a, T>, what: &'static str) -> Rule<'a, Vec<T>> {
    bracketed(bracket, items(bracket, item, what), bracket.after_item())
}

/// The inside of a [`list`].
pub fn items<'a, T: 'a>(bracket: Bracket, item: Rule<'a, T>, what: &'static str) -> Rule<'a, Vec<T>> {
    let more = read(move |reader| (![bracket.close(), Kind::End].contains(&reader.peek(0))).then_some(()));
    let absent = read(move |reader| {
        reader.expected(what);
        None
    });
    let item = more.ignore_then(item.or(absent)).then_ignore(act(move |reader| reader.comma(bracket)));
    // An item that is in error at its first token takes none, and ends the list.
    item.try_map(|item, tokens| if tokens.into_range().is_empty() { Err(EmptyErr::default()) } else { Ok(item) })
        .repeated()
        .collect()
        .boxed()
}

/// Items for as long as `more` says so, each with a way on after an error. `item` cannot fail.
pub fn sequence<'a, T: 'a>(more: fn(&Reader) -> bool, item: Rule<'a, Option<T>>) -> Rule<'a, Vec<T>> {
    custom(move |input: &mut Input<'a, '_>| {
        let mut items = Vec::new();
        while input.state().peek(0) != Kind::End && more(input.state()) {
            let reader = input.state();
            let start = reader.at;
            reader.roles[start] = Role::Start;
            items.extend(input.parse(&item)?);
            advance(input, |reader| reader.resume(start));
        }
        Ok(items)
    })
    .boxed()
}

/// A sequence of statements or fields in braces.
pub fn braced<'a, T: 'a>(role: Role, item: Rule<'a, Option<T>>) -> Rule<'a, Vec<T>> {
    let items = nested(sequence(|reader| !reader.block_ends(), item));
    let block = token_as(Kind::OpenBrace, role).then(items).boxed();
    custom(move |input| {
        let (open, items) = input.parse(&block)?;
        advance(input, |reader| reader.close_block(open));
        Ok(items)
    })
    .boxed()
}

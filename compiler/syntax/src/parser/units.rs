//! Units, in types and after numbers.

use chumsky::prelude::*;

use super::combinators::{Rule, bracketed, need, read, span_of, when};
use super::reader::{Reader, Role};
use super::recovery::Bracket;
use crate::lexer::Kind;
use crate::tree::{Factor, FactorBase, Power, Unit};
use crate::{Diagnostic, Hint};

/// A unit as it stands in a type, where it may hold spaces.
pub fn unit<'a>() -> Rule<'a, Unit> {
    recursive(|unit| product(unit.boxed(), |_| true, |_| true)).boxed()
}

/// The unit after a number, which ends at the first space.
pub fn literal_unit<'a>() -> Rule<'a, Unit> {
    let has_power = |reader: &Reader| reader.joined(0) && reader.joined(1);
    when(unit_follows).ignore_then(product(unit(), literal_goes_on, has_power)).boxed()
}

/// Factors joined by each `*` or `/` that `goes_on` accepts, with each `^` that `has_power` accepts.
fn product<'a>(
    inner: Rule<'a, Unit>,
    goes_on: fn(&mut Reader) -> bool,
    has_power: fn(&Reader) -> bool,
) -> Rule<'a, Unit> {
    let group = bracketed(Bracket::Round, need(inner, "a unit"), "`*`, `/` or `)`");
    let base = read(simple_base).or(group.map(|unit| unit.map_or(FactorBase::One, FactorBase::Bracketed)));
    let power = read(move |reader| (reader.peek(0) == Kind::Caret && has_power(reader)).then(|| reader.power()));
    let factor = base
        .then(power.or_not())
        .map_with(|(base, power), context| Factor { divides: false, base, power, span: span_of(context) })
        .boxed();
    let divides = read(move |reader| {
        let sign = reader.peek(0);
        (matches!(sign, Kind::Star | Kind::Slash) && goes_on(reader)).then(|| {
            reader.take();
            sign == Kind::Slash
        })
    });
    let later = divides.then(need(factor.clone(), "a unit")).repeated().collect::<Vec<_>>();
    factor
        .then(later)
        .map_with(|(first, later), context| {
            let tokens = context.span();
            context.state().roles[tokens.start + 1..tokens.end].fill(Role::Glued);
            let later = later.into_iter().filter_map(|(divides, factor)| Some(Factor { divides, ..factor? }));
            Unit { factors: std::iter::once(first).chain(later).collect(), span: span_of(context) }
        })
        .boxed()
}

fn simple_base(reader: &mut Reader) -> Option<FactorBase> {
    match reader.peek(0) {
        Kind::Name => Some(FactorBase::Name(reader.word())),
        Kind::Variable => Some(FactorBase::Variable(reader.word())),
        Kind::Number if reader.written(reader.at) == "1" => reader.take_if(Kind::Number).map(|_| FactorBase::One),
        _ => None,
    }
}

/// A name on the next line is no unit if it begins a statement: there, a semicolon is missing.
fn unit_follows(reader: &Reader) -> bool {
    use Kind::{Assign, Dot, MinusAssign, MinusMinus, Name, OpenRound, OpenSquare, PlusAssign, PlusPlus};
    use Kind::{PercentAssign, SlashAssign, StarAssign};
    let assigns =
        matches!(reader.peek(1), Assign | PlusAssign | MinusAssign | StarAssign | SlashAssign | PercentAssign);
    let begins_statement =
        assigns || matches!(reader.peek(1), Dot | Name | OpenRound | OpenSquare | PlusPlus | MinusMinus);
    matches!(reader.peek(0), Name | Kind::Variable) && !(begins_statement && reader.starts_line(reader.at))
}

/// Whether the `*` or `/` ahead belongs to a literal's unit. Reports one that does, if what follows cannot be a unit.
fn literal_goes_on(reader: &mut Reader) -> bool {
    let is_unit = match (reader.peek(1), reader.peek(2)) {
        _ if !reader.joined(0) || !reader.joined(1) => return false,
        (Kind::Name | Kind::Variable, next) => !matches!(next, Kind::OpenRound | Kind::OpenSquare | Kind::Dot),
        (Kind::OpenRound, Kind::Name | Kind::Variable) if reader.joined(2) => group_is_unit(reader),
        _ => return false,
    };
    if !is_unit {
        let sign = reader.written(reader.at);
        let message = format!("with no space, `{sign}` continues the number's unit, but what follows is not a unit");
        let hint = format!("to compute with a value, put spaces round the `{sign}`; a unit itself holds no spaces");
        let hint = Hint::from(hint).fix(reader.tokens[reader.at].span, format!(" {sign} "));
        reader.report(Diagnostic::error(reader.cover(reader.at..reader.at + 2), message).hint(hint));
    }
    is_unit
}

/// Whether the brackets after the next token hold only what a unit can, with no spaces.
fn group_is_unit(reader: &Reader) -> bool {
    let (mut depth, mut ahead) = (0, 1);
    while reader.joined(ahead) {
        match reader.peek(ahead) {
            Kind::OpenRound => depth += 1,
            Kind::CloseRound if depth == 1 => return true,
            Kind::CloseRound => depth -= 1,
            Kind::Minus if matches!(reader.peek(ahead - 1), Kind::Caret | Kind::OpenRound) => {}
            Kind::Name | Kind::Variable | Kind::Number | Kind::Star | Kind::Slash | Kind::Caret => {}
            _ => break,
        }
        ahead += 1;
    }
    false
}

impl Reader<'_> {
    /// Reads `^2`, `^-1` or `^(1/2)`.
    fn power(&mut self) -> Power {
        let start = self.at;
        self.take();
        let bracketed = self.take_if(Kind::OpenRound).is_some();
        let sign = if self.take_if(Kind::Minus).is_some() { -1 } else { 1 };
        let numerator = sign * self.whole_number();
        let denominator = if bracketed && self.take_if(Kind::Slash).is_some() { self.whole_number() } else { 1 };
        if bracketed && self.take_if(Kind::CloseRound).is_none() {
            self.expected("`)`");
        }
        let span = self.cover(start..self.at);
        if denominator == 0 {
            self.report(Diagnostic::error(span, "this power divides by zero"));
        }
        Power { numerator, denominator: denominator.max(1), span }
    }

    fn whole_number(&mut self) -> i32 {
        let digits = self.written(self.at).replace('_', "");
        if self.peek(0) == Kind::Number && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            self.take();
            return digits.parse().unwrap_or(i32::MAX);
        }
        if !self.stuck {
            self.fail(self.expectation("a whole number").hint("a unit's power is written `m^2`, `s^-1` or `m^(1/2)`"));
        }
        1
    }
}

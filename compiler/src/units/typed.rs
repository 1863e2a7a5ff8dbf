//! Units as people type them outside a program, where the dimension that is wanted decides what is meant.
//!
//! `W/m2K` for a `W/(m2*K)` is first [tidied](tidy) to `W/m2*K`, whose terms are `W`, `m^-2` and `K`. That has the
//! wrong dimension, so all that follows the `/` is made to divide, which fits. Had it not, each word would have been
//! read more and more [loosely](Looseness). The first looseness at which anything fits gives the answer, or shows a
//! doubt.

use lusine_syntax::FileId;
use lusine_syntax::tree::{self, FactorBase};

use super::reading::{is_core, read_unit, respell, times};
use super::spellings::Spelt;
use super::{Fraction, catalogue};
use crate::program::{Program, Unit};

/// The most letters in a unit, and the most ways of reading it that are tried.
const LONGEST: usize = 80;
const MOST_READINGS: usize = 4096;

/// Whether a unit's letters are in the case that was meant. A file's header may have been put all in one.
#[derive(Clone, Copy, PartialEq)]
pub enum Case {
    Kept,
    Any,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Looseness {
    /// A name that a program could use, or else a word for one: `hr`.
    Plain,
    /// Also a word that has another meaning first: `C` for `degC`, `mb`.
    Doubled,
    /// Also a word in any case, if that is allowed: `KM`.
    Cased,
    /// Also two names run together: `mK` for `m*K`.
    Joined,
}

/// A word, to its `own` power and then that of the brackets and the `/` around it.
struct Term {
    word: String,
    own: Fraction,
    outer: Fraction,
}

/// Reads a unit that is to measure the same as `declared`. If it cannot, the result has another dimension or is an
/// error.
pub fn read_typed_unit(program: &Program, text: &str, declared: &Unit, case: Case) -> Result<Unit, String> {
    let (text, strict) = (text.trim(), read_unit(program, text));
    let is_sure = case == Case::Kept || text == declared.name || is_core(program, text);
    if is_sure && strict.as_ref().is_ok_and(|unit| unit.dimension == declared.dimension) {
        return strict;
    }
    let reader = Reader { program, declared, case };
    let groupings = groupings(program, text);
    for looseness in [Looseness::Plain, Looseness::Doubled, Looseness::Cased, Looseness::Joined] {
        if looseness == Looseness::Cased && case == Case::Any && text.to_lowercase() == declared.name.to_lowercase() {
            return Ok(declared.clone());
        }
        for terms in &groupings {
            let mut fitting =
                reader.readings(terms, looseness).into_iter().filter(|it| it.dimension == declared.dimension);
            let Some(first) = fitting.next() else { continue };
            return match fitting
                .find(|other| (other.scale / first.scale - 1.0).abs() > 1e-9 || other.offset != first.offset)
            {
                Some(other) => Err(format!("`{text}` is ambiguous: write `{}` or `{}`", first.name, other.name)),
                None => Ok(Unit { name: text.to_owned(), ..first }),
            };
        }
    }
    strict.or_else(|problem| plain_unit(program, text).ok_or(problem))
}

/// A typed unit in its first meaning, where no dimension is wanted.
pub fn plain_unit(program: &Program, text: &str) -> Option<Unit> {
    let reader = Reader { program, declared: &Unit::plain(), case: Case::Kept };
    let unit = reader.readings(groupings(program, text).first()?, Looseness::Plain).pop()?;
    Some(Unit { name: text.trim().to_owned(), ..unit })
}

struct Reader<'a> {
    program: &'a Program,
    declared: &'a Unit,
    case: Case,
}

impl Reader<'_> {
    fn readings(&self, terms: &[Term], looseness: Looseness) -> Vec<Unit> {
        let is_alone = matches!(terms, [Term { own: Fraction::ONE, outer: Fraction::ONE, .. }]);
        terms.iter().fold(vec![Unit::plain()], |products, term| {
            let mut meanings: Vec<_> =
                self.meanings(&term.word, looseness).into_iter().map(|unit| (Unit::plain(), unit)).collect();
            if looseness == Looseness::Joined {
                meanings.extend(self.halves(&term.word));
            }
            let extend = |product: &Unit, (before, last): &(Unit, Unit)| {
                let word = times(before, last, term.own)?;
                // In a compound, a degree Celsius is a difference.
                Some(Unit {
                    offset: if is_alone && before.name.is_empty() { last.offset } else { 0.0 },
                    ..times(product, &word, term.outer)?
                })
            };
            let pairs = products.iter().flat_map(|product| meanings.iter().map(move |meaning| (product, meaning)));
            pairs
                .filter_map(|(product, meaning)| extend(product, meaning))
                .filter(|unit| unit.scale.is_normal())
                .take(MOST_READINGS)
                .collect()
        })
    }

    fn meanings(&self, word: &str, looseness: Looseness) -> Vec<Unit> {
        let spelt = |word: &str| Spelt::find(word)?.unit(word);
        let mut meanings = Vec::from_iter(self.named(word).or_else(|| spelt(word)));
        if looseness >= Looseness::Doubled {
            meanings.extend(self.degrees(word));
        }
        if looseness >= Looseness::Cased && self.case == Case::Any {
            let own = self.program.declared_units.iter().map(|unit| unit.name.clone());
            let names = own.filter(|name| name.eq_ignore_ascii_case(word)).chain(catalogue::in_any_case(word));
            meanings.extend(names.filter_map(|name| self.named(&name)));
            meanings.extend(self.degrees(&word.to_uppercase()));
            // These are the usual signs of the nautical mile and of the food calorie.
            meanings.extend(match word {
                "NM" => spelt("nmi"),
                "Cal" => catalogue::built_in("kcal"),
                _ if word.len() == 2 && !word.ends_with('M') && meanings.is_empty() => spelt(&word.to_lowercase()),
                _ => None,
            });
        }
        meanings
    }

    fn degrees(&self, letter: &str) -> Option<Unit> {
        ["C", "F"].contains(&letter).then(|| catalogue::built_in(&format!("deg{letter}")))?
    }

    /// In a file, the program's own unit in another case comes before any but a core one.
    fn named(&self, word: &str) -> Option<Unit> {
        let own =
            |fits: &dyn Fn(&str) -> bool| self.program.declared_units.iter().find(|unit| fits(&unit.name)).cloned();
        let is_loose = self.case == Case::Any && !catalogue::is_core(word);
        let own = own(&|name| name == word).or_else(|| own(&|name| is_loose && name.eq_ignore_ascii_case(word)));
        own.or_else(|| catalogue::built_in(word).filter(|_| !(is_loose && self.is_pico_in_capitals(word))))
    }

    /// `PF` and `PS` are picofarads and picoseconds. Only a few units are ever used with the prefix peta, and then for
    /// large fields.
    fn is_pico_in_capitals(&self, word: &str) -> bool {
        let is_peta = word == "PeV" || (["PJ", "PW", "PWh", "Pg"].contains(&word) && self.declared.scale >= 1e3);
        word.starts_with('P') && !is_peta
    }

    /// Each way to cut a word into two units that have dimensions.
    fn halves(&self, word: &str) -> Vec<(Unit, Unit)> {
        let is_symbol = |unit: &Unit| !unit.dimension.is_empty() && self.named(&unit.name).is_some();
        let side = |text: &str| self.meanings(text, Looseness::Cased).into_iter().filter(is_symbol).collect::<Vec<_>>();
        let mut halves = Vec::new();
        for (at, _) in word.char_indices().skip(1) {
            let lasts = side(&word[at..]);
            halves.extend(
                side(&word[..at]).iter().flat_map(|first| lasts.iter().map(|last| (first.clone(), last.clone()))),
            );
        }
        // Letters that are units as they stand need no other case.
        let is_as_written = |(first, last): &(Unit, Unit)| format!("{}{}", first.name, last.name) == word;
        if halves.iter().any(is_as_written) {
            halves.retain(is_as_written);
        }
        halves
    }
}

/// A unit's terms as a program would read them, and then with all that follows a `/` dividing.
fn groupings(program: &Program, text: &str) -> Vec<Vec<Term>> {
    let parsed = (text.len() <= LONGEST).then(|| lusine_syntax::parse_unit(FileId(0), &tidy(text)).ok()).flatten();
    let grouping = |is_greedy| {
        let mut terms = Vec::new();
        add_terms(program, parsed.as_ref()?, Fraction::ONE, is_greedy, &mut terms).map(|()| terms)
    };
    [false, true].into_iter().filter_map(grouping).collect()
}

fn add_terms(
    program: &Program,
    unit: &tree::Unit,
    around: Fraction,
    is_greedy: bool,
    terms: &mut Vec<Term>,
) -> Option<()> {
    let within_limit = |power: Fraction| power.within_limit().then_some(power);
    let mut divides = false;
    for factor in &unit.factors {
        divides = factor.divides || (divides && is_greedy);
        let outer = around.times(Fraction::integer(if divides { -1 } else { 1 }));
        let power = within_limit(
            factor.power.map_or(Fraction::ONE, |it| Fraction::new(it.numerator.into(), it.denominator.into())),
        )?;
        match &factor.base {
            FactorBase::One => {}
            FactorBase::Variable(_) => return None,
            FactorBase::Bracketed(inner) => {
                add_terms(program, inner, within_limit(outer.times(power))?, is_greedy, terms)?
            }
            FactorBase::Name(name) => {
                let is_whole = program.declared_units.iter().any(|unit| unit.name == name.text);
                let word = name.text.trim_end_matches(|letter: char| letter.is_ascii_digit() && !is_whole);
                let digits = Some(&name.text[word.len()..]).filter(|digits| !digits.is_empty());
                let own = power.times(Fraction::integer(digits.map_or(Ok(1), str::parse::<u8>).ok()?.into()));
                terms.push(Term { word: word.to_owned(), own: within_limit(own)?, outer });
            }
        }
    }
    Some(())
}

/// A typed unit in the language's own grammar: `kg m-3` is `kg*m^-3`, and `degrees Celsius` is `degC`.
fn tidy(text: &str) -> String {
    let signs = text
        .replace(['\u{ba}', '˚'], "°")
        .replace('°', " °")
        .replace(['_', '\u{a0}'], " ")
        .replace(['$', '{', '}'], "");
    let spaced = respell(&signs).replace('/', " / ").replace(')', " ) ").replace('(', " ( ").replace("^ ( ", "^(");
    let mut words: Vec<String> = Vec::new();
    for word in spaced.split_whitespace().map(|word| word.trim_end_matches('.')) {
        let follows_degrees =
            words.last().is_some_and(|last| ["deg", "degs", "degree", "degrees"].contains(&&*last.to_lowercase()));
        match (&*word.to_lowercase(), words.last_mut().filter(|_| follows_degrees)) {
            ("c" | "celsius" | "centigrade", Some(degrees)) => *degrees = "degC".to_owned(),
            ("f" | "fahrenheit", Some(degrees)) => *degrees = "degF".to_owned(),
            ("k" | "kelvin", Some(degrees)) => *degrees = "K".to_owned(),
            ("n" | "north" | "e" | "east", Some(_)) => {}
            ("oc", _) => words.push("degC".to_owned()),
            ("degk", _) => words.push("K".to_owned()),
            ("per", _) => words.push("/".to_owned()),
            ("#", _) => words.push("1".to_owned()),
            // This one is a reserved word.
            ("in", _) => words.push("inch".to_owned()),
            _ if let Some(power) = word.strip_prefix("in").filter(|rest| rest.starts_with('^')) => {
                words.push(format!("inch{power}"))
            }
            _ => words.push(word.to_owned()),
        }
    }
    mark_products(&words.join(" ").chars().collect::<Vec<_>>())
}

/// Writes the `*` and `^` that spaces, points, hyphens and digits stand for.
fn mark_products(letters: &[char]) -> String {
    let mut text = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let (before, after) = (text.chars().next_back().unwrap_or('('), letters.get(at + 1).copied().unwrap_or(')'));
        let (ends_factor, starts_factor) =
            (before.is_alphanumeric() || before == ')', after.is_alphabetic() || after == '(');
        match letter {
            ' ' | '.' | '-' if ends_factor && starts_factor => text.push('*'),
            ' ' if !(ends_factor && after.is_ascii_digit()) => {}
            '-' if before.is_alphabetic() && after.is_ascii_digit() => text.push_str("^-"),
            '+' if before.is_alphabetic() && after.is_ascii_digit() => text.push('^'),
            '/' if text.is_empty() && letters.iter().any(|letter| letter.is_alphabetic()) => text.push_str("1/"),
            _ if before.is_ascii_digit() && letter.is_alphabetic() => text.extend(['*', letter]),
            _ => text.push(letter),
        }
    }
    text
}

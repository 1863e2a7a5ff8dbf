//! From a unit as written to its scale and dimension.

use lusine_syntax::tree::{self, FactorBase, Name};
use lusine_syntax::{Diagnostic, FileId, Hint, Span};

use super::spellings::Spelt;
use super::{Dimension, Fraction, MOST_POWER, catalogue};
use crate::nearest::nearest;
use crate::program::{Program, Unit};

/// What the names in a unit mean, beyond the built-in ones.
pub(crate) trait UnitNames {
    /// The program's own unit of this name.
    fn declared(&mut self, name: &str, span: Span) -> Option<Unit>;
    fn declared_names(&self) -> Vec<String>;
    fn variable(&mut self, name: &Name) -> Result<(), Diagnostic>;
}

impl UnitNames for &Program {
    fn declared(&mut self, name: &str, _: Span) -> Option<Unit> {
        self.declared_units.iter().find(|unit| unit.name == name).cloned()
    }

    fn declared_names(&self) -> Vec<String> {
        self.declared_units.iter().map(|unit| unit.name.clone()).collect()
    }

    fn variable(&mut self, name: &Name) -> Result<(), Diagnostic> {
        Err(unknown(self, &name.text, name.span))
    }
}

/// Reads a unit as people write it outside a program: `g/cm3`, `kg/m³`, `°C`, `N·m`, `%`. The program's own units
/// count, and an empty text or `-` is no unit.
pub fn read_unit(mut program: &Program, text: &str) -> Result<Unit, String> {
    let text = text.trim();
    if text.is_empty() || text == "-" {
        return Ok(Unit::plain());
    }
    let written =
        lusine_syntax::parse_unit(FileId(0), &respell(text)).map_err(|_| format!("`{text}` is not a unit"))?;
    match resolve(&written, &mut program) {
        Ok(unit) => Ok(Unit { name: text.to_owned(), ..unit }),
        Err(error) => Err(error.hints.iter().fold(error.message, |said, hint| format!("{said}; {}", hint.text))),
    }
}

/// Whether each name in a unit is the program's own, or one that [every release has had](catalogue::is_core).
pub fn is_core(program: &Program, text: &str) -> bool {
    let is_known = |name: &str| catalogue::is_core(name) || program.declared_units.iter().any(|unit| unit.name == name);
    let is_word_known = |word: &str| {
        let stem = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
        stem.is_empty() || is_known(word) || is_known(stem)
    };
    respell(text).split(|letter: char| !letter.is_alphanumeric() && letter != '_').all(is_word_known)
}

/// Replaces typographic signs with the language's own.
pub(super) fn respell(text: &str) -> String {
    const SIGNS: [(&str, &str); 13] = [
        ("°C", "degC"),
        ("℃", "degC"),
        ("°F", "degF"),
        ("℉", "degF"),
        ("°", "deg"),
        ("%", "percent"),
        ("\u{3a9}", "ohm"),
        ("\u{2126}", "ohm"),
        ("·", "*"),
        ("⋅", "*"),
        ("×", "*"),
        ("**", "^"),
        ("−", "-"),
    ];
    let text = SIGNS.iter().fold(text.to_owned(), |text, (sign, word)| text.replace(sign, word));
    let mut plain = String::new();
    let mut raised = false;
    for letter in text.chars() {
        let lowered = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".chars().zip("0123456789-".chars()).find(|(high, _)| *high == letter);
        if lowered.is_some() && !raised {
            plain.push('^');
        }
        raised = lowered.is_some();
        plain.push(lowered.map_or(letter, |(_, low)| low));
    }
    plain
}

/// The scale and dimension of a unit. Its name is left for the caller to give.
pub(crate) fn resolve(written: &tree::Unit, names: &mut dyn UnitNames) -> Result<Unit, Diagnostic> {
    let mut product = Unit::plain();
    for factor in &written.factors {
        let (base, digits) = match &factor.base {
            FactorBase::One => (Unit::plain(), 1),
            FactorBase::Name(name) => named(name, names)?,
            FactorBase::Variable(name) => {
                names.variable(name)?;
                (Unit::new("", 1.0, Dimension::base(&name.text)), 1)
            }
            FactorBase::Bracketed(inner) => (resolve(inner, names)?, 1),
        };
        let (above, below) = factor.power.map_or((1, 1), |power| (power.numerator.into(), power.denominator.into()));
        let power = Fraction::new(digits * above * if factor.divides { -1 } else { 1 }, below);
        if base.offset != 0.0 {
            let alone = written.factors.len() == 1 && power == Fraction::ONE;
            return if alone { Ok(base) } else { Err(scale_in_compound(&base, factor)) };
        }
        let dimension = power.within_limit().then(|| product.powers().times(&base.powers(), power)).flatten();
        product.dimension = dimension.ok_or_else(|| past_power_limit(factor.span))?.0;
        product.scale = scaled(product.scale, base.scale, power);
    }
    if product.scale.is_normal() {
        Ok(product)
    } else {
        Err(Diagnostic::error(written.span, "this unit is too large or too small to measure anything in"))
    }
}

/// `product * base^power`, named as a program could write it, or `None` if a power would pass the limit.
pub(super) fn times(product: &Unit, base: &Unit, power: Fraction) -> Option<Unit> {
    let factor = match power {
        Fraction::ONE => base.name.clone(),
        _ if base.name.contains(['*', '^']) => format!("({})^{}", base.name, power.numerator),
        _ => format!("{}^{}", base.name, power.numerator),
    };
    let name = if product.name.is_empty() { factor } else { format!("{}*{factor}", product.name) };
    Some(Unit::new(name, scaled(product.scale, base.scale, power), product.powers().times(&base.powers(), power)?))
}

/// `scale * base^power`, with the same bits on every platform.
fn scaled(scale: f64, base: f64, power: Fraction) -> f64 {
    let root = match power.denominator {
        1 => base,
        2 => base.sqrt(),
        denominator => libm::pow(base, 1.0 / denominator as f64),
    };
    let raised = (0..power.numerator.abs()).fold(1.0, |product, _| product * root);
    if power.numerator < 0 { scale / raised } else { scale * raised }
}

/// The unit that a name starts with, and the power that its last digits give.
fn named(name: &Name, names: &mut dyn UnitNames) -> Result<(Unit, i64), Diagnostic> {
    if let Some(unit) = names.declared(&name.text, name.span) {
        return Ok((unit, 1));
    }
    let stem = name.text.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let digits = &name.text[stem.len()..];
    let power = if digits.is_empty() { 1 } else { digits.parse().unwrap_or(i32::MAX) };
    let declared = if digits.is_empty() { None } else { names.declared(stem, name.span) };
    let unit = declared.or_else(|| catalogue::built_in(stem)).ok_or_else(|| unknown(names, stem, name.span))?;
    Ok((unit, power.into()))
}

fn unknown(names: &dyn UnitNames, name: &str, span: Span) -> Diagnostic {
    let error = Diagnostic::error(span, format!("unknown unit `{name}`"));
    // The rest of the span is the unit's power.
    let stem = Span { end: span.start + name.len() as u32, ..span };
    match Spelt::find(name) {
        // A single letter is more often a value's name than a unit's.
        _ if name.len() == 1 && name != "l" => {}
        Some(Spelt { factor: 1.0, symbol }) => return error.hint(Hint::naming("write", stem, &symbol)),
        Some(Spelt { factor, symbol }) => {
            return error.hint(Hint::declaring("declare it:", format!("unit {name} = {factor:?} {symbol};")));
        }
        None => {}
    }
    let cased = catalogue::in_any_case(name);
    if !cased.is_empty() {
        let hint = format!("case counts in a unit; did you mean `{}`?", cased.join("` or `"));
        return error.hint(cased.into_iter().fold(hint.into(), |hint: Hint, name| hint.fix(stem, name)));
    }
    if let Some(unit) = catalogue::wrongly_prefixed(name).filter(|unit| unit.len() > 1) {
        return error.hint(format!("`{unit}` takes no prefix: put the factor in the number"));
    }
    // Any short symbol is within a letter of some other, which measures something else.
    let built_in = catalogue::named(&Program::default()).into_iter().map(|(unit, _)| unit.name);
    let known: Vec<_> = names.declared_names().into_iter().chain(built_in.filter(|known| known.len() > 4)).collect();
    match nearest(name, known.iter().map(String::as_str)) {
        Some(near) => error.hint(Hint::did_you_mean(stem, near)),
        None => error.hint(format!(
            "a program declares a unit of its own as `unit {name} = ` and its value, or a new dimension as `unit {name};`"
        )),
    }
}

fn scale_in_compound(unit: &Unit, factor: &tree::Factor) -> Diagnostic {
    // Only a degree Celsius is as large as a kelvin.
    let fix = match &factor.base {
        FactorBase::Name(name) if name.text == "degC" => Some((name.span, "K")),
        _ => None,
    };
    Diagnostic::error(factor.span, format!("`{}` cannot be part of a compound unit", unit.name))
        .hint(Hint::from("it is a point on a scale; write `K` for a difference of temperature").fix_if(fix))
}

pub(crate) fn past_power_limit(span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("a unit's power here passes the limit of {MOST_POWER}"))
        .hint("divide by a reference value first, so that the base has no unit")
}

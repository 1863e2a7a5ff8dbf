//! Numbers as written.

use lusine_syntax::tree::FactorBase;

use crate::check::declarations::Storage;
use crate::check::*;
use crate::interpret::float::clean;
use crate::program::Unit;
use crate::units::read_unit;

/// Lists each name in a unit that follows `*` or `/`.
fn later_names<'u>(unit: &'u tree::Unit, first: bool, names: &mut Vec<&'u Name>) {
    for (position, factor) in unit.factors.iter().enumerate() {
        match &factor.base {
            FactorBase::Name(name) if !(first && position == 0) => names.push(name),
            FactorBase::Bracketed(inner) => later_names(inner, first && position == 0, names),
            _ => {}
        }
    }
}

impl Checker<'_> {
    pub(super) fn number(&mut self, number: &tree::Number, negative: bool, span: Span) -> Checked<NodeId> {
        let value = if negative { -number.value } else { number.value };
        let (node, literal) = match &number.unit {
            None if number.integer => {
                // Negating the least integer, written in hexadecimal, wraps.
                let value = if number.value == f64::from(i32::MIN) { number.value } else { value };
                let literal = Literal { integers: 1, any_unit: value == 0.0, on_a_scale: false };
                (self.push(Op::Integer(value), Vec::new(), Ty::Integer, span), literal)
            }
            None => {
                let word = self.float_literal(value, span)?;
                (
                    self.constant([word], Ty::Float(PLAIN), span),
                    Literal { any_unit: value == 0.0, ..Literal::default() },
                )
            }
            Some(written) => {
                let unit = self.literal_unit(written, span)?;
                let literal = Literal { on_a_scale: unit.offset != 0.0, ..Literal::default() };
                let scaled = unit.to_si(value);
                // A product that vanishes even in binary64 is still not zero.
                let scaled =
                    if scaled == 0.0 && value != 0.0 && !literal.on_a_scale { f64::MIN_POSITIVE } else { scaled };
                let (word, quantity) = (self.float_literal(scaled, span)?, self.shown_in(unit));
                (self.constant([word], Ty::Float(quantity), span), literal)
            }
        };
        self[node].literal = literal;
        Ok(node)
    }

    /// The word of a literal, given in coherent SI.
    pub(super) fn float_literal(&mut self, value: f64, span: Span) -> Checked<u32> {
        let word = clean(value as f32);
        let (problem, hint) = match () {
            () if (value as f32).is_infinite() => {
                ("large", "the largest is about 3.4e38 in SI; for no bound at all, write `infinity`")
            }
            () if word == 0 && value != 0.0 => ("small", "the smallest is about 1.2e-38 in SI; below that, write 0"),
            () => return Ok(word),
        };
        self.refuse(error(span, format!("`{}` is too {problem} for a float", self.quote(span))).hint(hint))
    }

    /// The unit of a literal, which must not run into the name of a value.
    fn literal_unit(&mut self, written: &tree::Unit, literal: Span) -> Checked<Unit> {
        let mut names = Vec::new();
        later_names(written, true, &mut names);
        for name in names {
            let Some(numeric) = self.names_a_number(&name.text) else { continue };
            let is_unit =
                !self.find(Space::Unit, "", &name.text).is_empty() || read_unit(&self.program, &name.text).is_ok();
            let text = &name.text;
            let before = self.program.sources.text(Span { end: name.span.start, ..literal });
            let spaced = match before.rfind(['*', '/']) {
                Some(sign) => format!("{} {} {}{text}", &before[..sign], &before[sign..=sign], &before[sign + 1..]),
                None => continue,
            };
            let use_value = format!("for the value, add spaces: `{spaced}`");
            if !is_unit {
                return self.refuse(
                    error(name.span, format!("`{text}` is no unit, but is read as part of one")).hint(use_value),
                );
            }
            if numeric {
                let problem = error(name.span, format!("`{text}` could be the unit or the value of that name"));
                return self.refuse(problem.hint(use_value).hint("for the unit, give the value another name"));
            }
        }
        self.unit(written)
    }

    /// Whether the value of this name, if there is one, is a number, a vector or a matrix.
    fn names_a_number(&mut self, name: &str) -> Option<bool> {
        if let Some(&binding) = self.frame.scope.get(name) {
            return Some(self.frame.code.bindings[binding].ty.is_ok_and(Ty::is_numeric));
        }
        let Some(&item) = self.find(Space::Value, "", name).first() else { return (name == "pi").then_some(true) };
        Some(match self.storage(item) {
            Storage::Table(_) | Storage::Widgets => false,
            Storage::Constant | Storage::Global(_) | Storage::Step => {
                self.value_type(item, self.global(item).name.span).is_ok_and(Ty::is_numeric)
            }
        })
    }
}

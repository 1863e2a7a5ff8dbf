//! Numbers as written.

use lusine_syntax::tree::{self, FactorBase, Name};
use lusine_syntax::{Diagnostic, Hint, Span};

use crate::check::code::{Flexible, Literal, NodeId, Op};
use crate::check::declarations::Storage;
use crate::check::names::Space;
use crate::check::types::{PLAIN, Quantity, Ty};
use crate::check::{Checked, Checker, error};
use crate::program::{Precision, Unit};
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
                let node = self.float_literal(value, value, PLAIN, span);
                (node, Literal { any_unit: value == 0.0, ..Literal::default() })
            }
            Some(written) => {
                let unit = self.literal_unit(written, span)?;
                let literal = Literal { on_a_scale: unit.offset != 0.0, ..Literal::default() };
                let [float, double] = [Precision::Float, Precision::Double].map(|to| unit.to_si(value, to));
                if double.is_infinite() || (double == 0.0 && value != 0.0 && !literal.on_a_scale) {
                    return self.refuse(self.out_of_range(double.abs() > 1.0, Precision::Double, span));
                }
                let quantity = self.shown_in(unit);
                (self.float_literal(float, double, quantity, span), literal)
            }
        };
        self[node].literal = literal;
        Ok(node)
    }

    /// A literal with its values in coherent SI, as [`Flexible::Literal`] has them.
    pub(in crate::check) fn float_literal(&mut self, float: f64, double: f64, unit: Quantity, span: Span) -> NodeId {
        self.push(Op::Flexible(Flexible::Literal(float, double)), Vec::new(), Ty::Float(unit), span)
    }

    /// The words of a constant that has ended up as a `ty`.
    pub(in crate::check) fn flexible_words(&mut self, flexible: Flexible, ty: Ty, span: Span) -> Checked<Vec<u32>> {
        let value = match (flexible, ty.precision()) {
            (Flexible::Literal(value, _), Precision::Float) | (Flexible::Literal(_, value), Precision::Double) => value,
            (Flexible::Constant(item), _) => {
                let item = if self.has_floats(ty) { item } else { self.widened_item(item) };
                return Ok(self.initial_value(item, span)?.1.to_vec());
            }
        };
        let words: Vec<_> = ty.precision().words(value).collect();
        match ty.precision().value(&words) {
            rounded if rounded.is_finite() != value.is_finite() || (rounded == 0.0) != (value == 0.0) => {
                self.refuse(self.out_of_range(rounded != 0.0, ty.precision(), span))
            }
            _ => Ok(words),
        }
    }

    /// Checks the literals of an expression that is complete, so that each has its precision.
    pub(in crate::check) fn require_literals_in_range(&mut self, root: NodeId) -> Checked<()> {
        let mut literals = Vec::new();
        self.visit(root, |node, _| {
            if let Op::Flexible(literal @ Flexible::Literal(..)) = node.op {
                literals.push((literal, node.ty, node.span));
            }
        });
        self.each(literals, |checker, (literal, ty, span)| checker.flexible_words(literal, ty, span)).map(drop)
    }

    fn out_of_range(&self, is_large: bool, precision: Precision, span: Span) -> Diagnostic {
        let (size, hint) = match (is_large, precision) {
            (true, Precision::Float) => {
                ("large", "the largest is about 3.4e38 in SI; for no bound at all, write `infinity`")
            }
            (false, Precision::Float) => ("small", "the smallest is about 1.2e-38 in SI; below that, write 0"),
            (true, Precision::Double) => ("large", "the largest is about 1.8e308 in SI"),
            (false, Precision::Double) => ("small", "the smallest is about 2.2e-308 in SI"),
        };
        let problem =
            error(span, format!("`{}` is too {size} for a {}", self.quote(span), precision.name())).hint(hint);
        match precision {
            Precision::Float => {
                problem.hint("a `double` reaches further, and `--precision double` makes every float one")
            }
            Precision::Double => problem,
        }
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
            let use_value = Hint::naming("for the value, add spaces:", Span { end: name.span.end, ..literal }, &spaced);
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

//! Units as a program writes and declares them.

use lusine_syntax::tree::{self, DeclarationKind, Expression, ExpressionKind, Name, Operator};
use lusine_syntax::{Diagnostic, Span};

use crate::check::frame::Role;
use crate::check::names::{ItemId, Space};
use crate::check::types::Ty;
use crate::check::{Checked, Checker, Reported, error};
use crate::program::{Precision, Program, Unit};
use crate::units::{self, Dimension, UnitNames};

/// The names of the current frame, for reading one unit.
struct FrameUnits<'c, 'a> {
    checker: &'c mut Checker<'a>,
    failed: bool,
}

impl UnitNames for FrameUnits<'_, '_> {
    fn declared(&mut self, name: &str, span: Span) -> Option<Unit> {
        let found = self.checker.find(Space::Unit, "", name);
        let item = self.checker.only(&found, span).transpose()?;
        let unit = item.and_then(|item| self.checker.declared_unit(item, span));
        self.failed |= unit.is_err();
        Some(unit.unwrap_or_else(|Reported| Unit::plain()))
    }

    fn declared_names(&self) -> Vec<String> {
        self.checker.program.declared_units.iter().map(|unit| unit.name.clone()).collect()
    }

    fn variable(&mut self, name: &Name) -> Result<(), Diagnostic> {
        let frame = &mut self.checker.frame;
        if frame.variables.lengths.iter().any(|known| known.text == name.text) {
            return Err(error(name.span, format!("`{}` is a length, so it cannot be a unit too", name.text)));
        }
        match frame.variables.units.iter().any(|known| known.text == name.text) {
            true => Ok(()),
            false if frame.role == Role::Signature => {
                frame.variables.units.push(name.clone());
                Ok(())
            }
            false => Err(unsolvable(name)),
        }
    }
}

pub(super) fn unsolvable(variable: &Name) -> Diagnostic {
    error(variable.span, format!("nothing says what `{}` is", variable.text))
        .hint("a variable gets its meaning from the type of a function's parameter")
}

impl<'a> Checker<'a> {
    /// The unit that is written here, named as it is written.
    pub(in crate::check) fn unit(&mut self, written: &tree::Unit) -> Checked<Unit> {
        let mut names = FrameUnits { checker: self, failed: false };
        let (unit, failed) = (units::resolve(written, &mut names), names.failed);
        match unit {
            _ if failed => Err(Reported),
            Ok(unit) => Ok(Unit { name: self.program.sources.text(written.span).split_whitespace().collect(), ..unit }),
            Err(diagnostic) => self.refuse(diagnostic),
        }
    }

    /// Lists the units that the file being run can name, for reading the host's values.
    pub(super) fn list_units(&mut self, items: &[ItemId]) {
        for &item in items {
            let name = self.names.items[item].name;
            if self.names.items[item].space == Space::Unit
                && self.find(Space::Unit, "", &name.text) == [item]
                && let Ok(unit) = self.declared_unit(item, name.span)
            {
                self.program.declared_units.push(unit);
            }
        }
    }

    pub(super) fn declared_unit(&mut self, item: ItemId, asker: Span) -> Checked<Unit> {
        let DeclarationKind::Unit { name, value } = &self.names.items[item].declaration.kind else {
            unreachable!("only units are declared in their name space")
        };
        self.once(
            |declared| &mut declared.units,
            item,
            (name, asker),
            |checker| match value {
                Some(value) => checker.multiple(name, value),
                None => {
                    // A new dimension must not be taken for the built-in one whose name it hides.
                    let none = Program::default();
                    let hides = units::read_unit(&none, &name.text).is_ok() && units::is_core(&none, &name.text);
                    let base = if hides {
                        format!("{}'", checker.names.qualified(item))
                    } else {
                        checker.names.qualified(item)
                    };
                    Ok(Unit::new(&name.text, 1.0, Dimension::base(&base)))
                }
            },
        )
    }

    fn multiple(&mut self, name: &Name, value: &'a Expression) -> Checked<Unit> {
        let node = self.value(value)?;
        self.make_float(node)?;
        let (Ty::Float(quantity), false) = (self[node].ty, self[node].literal.on_a_scale) else {
            let problem = error(value.span, "a unit is a multiple of another, and not a point on a scale");
            return self.refuse(problem.hint("write a number with a unit, as in `unit foot = 0.3048 m;`"));
        };
        let scale = self.unrounded(value).map_or_else(|| self.evaluate_float(node), Ok)?;
        if scale <= 0.0 || !scale.is_normal() {
            return self.refuse(error(value.span, "a unit must be positive and finite"));
        }
        Ok(Unit::new(&name.text, scale, self.dimension(quantity).clone()))
    }

    /// A product of literals in binary64, so that a literal in the new unit is still rounded only once.
    fn unrounded(&mut self, value: &Expression) -> Option<f64> {
        match &value.kind {
            ExpressionKind::Number(tree::Number { value, unit: None, .. }) => Some(*value),
            ExpressionKind::Number(tree::Number { value, unit: Some(unit), .. }) => {
                Some(self.unit(unit).ok()?.to_si(*value, Precision::Float))
            }
            ExpressionKind::Bracketed(inner) => self.unrounded(inner),
            ExpressionKind::Path(path) if path.to_string() == "pi" && self.find(Space::Value, "", "pi").is_empty() => {
                Some(std::f64::consts::PI)
            }
            ExpressionKind::Binary { first, rest } => {
                let first = self.unrounded(first)?;
                rest.iter().try_fold(first, |product, step| match step.operator {
                    Operator::Multiply => Some(product * self.unrounded(&step.operand)?),
                    Operator::Divide => Some(product / self.unrounded(&step.operand)?),
                    _ => None,
                })
            }
            _ => None,
        }
    }
}

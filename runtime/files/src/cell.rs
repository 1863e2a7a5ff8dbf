//! One value in a file, whatever the format, and the bits that it makes.

use std::fmt;

use lusine_compiler::host::read_float;
use lusine_compiler::nearest::nearest;
use lusine_compiler::program::{Enum, Precision, Program, Type, Unit};
use lusine_runtime::internal::Transfer;

use crate::digits::Long;

#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    /// Left out, so that the field takes its default.
    Missing,
    /// `none` for a relation and `nan` for a float, since pandas writes `nan` so; otherwise the same as missing.
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Long(Long),
    Text(&'a str),
}

/// The error is the cause, for the user.
pub(crate) type Converted<T> = Result<T, String>;

/// Gives the word of a text, which it adds if it is new.
pub(crate) type TextWord<'t> = &'t mut dyn FnMut(&str) -> u32;

impl<'a> Cell<'a> {
    /// The bits of a scalar that is no relation. A bare number is in `unit`.
    pub fn bits(self, scalar: Type, unit: &Unit, program: &Program, text_word: TextWord) -> Converted<u64> {
        let word = match (scalar, self) {
            _ if let Some(precision) = scalar.precision() => return self.float(unit, precision, program),
            (Type::Text, Cell::Text(text)) => Ok(text_word(text)),
            (Type::Text, _) => Ok(text_word(&self.to_string())),
            (Type::Bool, _) => self.truth().map(u32::from).ok_or_else(|| self.expected("`true` or `false`")),
            (Type::Enum(id), _) => self.member(&program.enums[id]),
            _ => self.integer().map(|integer| integer as u32),
        };
        word.map(u64::from)
    }

    pub fn integer(self) -> Converted<i32> {
        let number = self.number().filter(|number| number.fract() == 0.0).ok_or_else(|| self.expected("an integer"))?;
        i32::try_from(number as i64)
            .map_err(|_| self.expected(&format!("an integer from {} to {}", i32::MIN, i32::MAX)))
    }

    pub fn text(self) -> Option<&'a str> {
        if let Cell::Text(text) = self { Some(text) } else { None }
    }

    pub fn number(self) -> Option<f64> {
        match self {
            Cell::Integer(integer) => Some(integer as f64),
            Cell::Float(number) => Some(number),
            Cell::Long(number) => Some(number.near),
            Cell::Text(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
            Cell::Missing | Cell::Null | Cell::Bool(_) => None,
        }
    }

    fn float(self, unit: &Unit, precision: Precision, program: &Program) -> Converted<u64> {
        match (self.number(), self) {
            (Some(near), Cell::Long(number)) if unit.offset == 0.0 && unit.to_si(near, precision).is_normal() => {
                Ok(precision.bits(number.nearest(unit.to_si(near, precision), unit)))
            }
            (Some(number), _) => {
                unit.bits(number, precision).ok_or_else(|| format!("`{self}` is too large for a {}", precision.name()))
            }
            // A minus after a number would be taken for the dash that stands for no unit.
            (None, Cell::Text(text)) if !text.ends_with('-') => read_float(program, unit, precision, text),
            (None, _) => Err(self.expected("a number")),
        }
    }

    fn truth(self) -> Option<bool> {
        const TRUE: [&str; 8] = ["true", "t", "yes", "y", "on", "wahr", "vrai", "verdadero"];
        const FALSE: [&str; 8] = ["false", "f", "no", "n", "off", "falsch", "faux", "falso"];
        let is_among = |text: &str, words: [&str; 8]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
        match self {
            Cell::Bool(truth) => Some(truth),
            Cell::Text(text) if is_among(text, TRUE) => Some(true),
            Cell::Text(text) if is_among(text, FALSE) => Some(false),
            _ => self.number().filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0),
        }
    }

    /// By name, in any case if that leaves no doubt, or by position.
    pub fn member(self, declared: &Enum) -> Converted<u32> {
        let names = || declared.members.iter().map(String::as_str);
        let by_name = |text: &str| {
            let name = text.strip_prefix(&declared.name).and_then(|rest| rest.strip_prefix('.')).unwrap_or(text);
            names().position(|member| member == name).or_else(|| {
                let mut alike = names().enumerate().filter(|(_, member)| member.to_lowercase() == name.to_lowercase());
                alike.next().filter(|_| alike.next().is_none()).map(|(position, _)| position)
            })
        };
        let by_position = || self.integer().ok().map(|at| at as usize).filter(|&at| at < declared.members.len());
        self.text().and_then(by_name).or_else(by_position).map(|position| position as u32).ok_or_else(|| {
            let problem = format!("`{self}` is not a member of `{}`", declared.name);
            match nearest(&self.to_string(), names()) {
                Some(near) => format!("{problem}; did you mean `{near}`?"),
                None => format!("{problem}, which has `{}`", declared.members.join("`, `")),
            }
        })
    }

    fn expected(self, wanted: &str) -> String {
        format!("expected {wanted}, found `{self}`")
    }
}

/// As CSV holds it.
impl fmt::Display for Cell<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cell::Missing => Ok(()),
            Cell::Null => out.write_str("null"),
            Cell::Bool(truth) => truth.fmt(out),
            Cell::Integer(integer) => integer.fmt(out),
            Cell::Float(number) if number.is_nan() => out.write_str("nan"),
            Cell::Float(number) => write!(out, "{number:?}"),
            Cell::Long(number) => number.fmt(out),
            Cell::Text(text) => out.write_str(text),
        }
    }
}

/// The cell that shows a word of any scalar but a float or a double. A relation is its position, or -1.
pub(crate) fn cell_of<'a>(word: u32, scalar: Type, program: &'a Program, state: &'a Transfer) -> Cell<'a> {
    match scalar {
        Type::Bool => Cell::Bool(word != 0),
        Type::Text => Cell::Text(state.text(word)),
        Type::Enum(id) => Cell::Text(&program.enums[id].members[word as usize]),
        _ => Cell::Integer((word as i32).into()),
    }
}

//! The values of number and text tokens.

use crate::tree::Number;
use crate::{Diagnostic, Span};

pub fn number(written: &str, span: Span) -> Result<Number, Diagnostic> {
    let digits = written.replace('_', "");
    if let Some(digits) = digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        let bits = u32::from_str_radix(digits, 16).map_err(|_| {
            Diagnostic::error(span, "this number has more than 32 bits").hint("the most is `0xffff_ffff`, which is -1")
        })?;
        return Ok(Number { value: bits.cast_signed().into(), integer: true, unit: None });
    }
    let Some(value) = digits.parse().ok().filter(|value: &f64| value.is_finite()) else {
        return Err(Diagnostic::error(span, "this number is too large even for a double")
            .hint("the largest double is about 1.8e308; past it there is `infinity`"));
    };
    let mut mantissa = digits.bytes().take_while(|byte| !matches!(byte, b'e' | b'E'));
    if value == 0.0 && mantissa.any(|byte| matches!(byte, b'1'..=b'9')) {
        return Err(Diagnostic::error(span, "this number is so small that it would become zero")
            .hint("the smallest double above zero is about 2.2e-308"));
    }
    Ok(Number { value, integer: digits.bytes().all(|byte| byte.is_ascii_digit()), unit: None })
}

pub enum TextError {
    Unclosed,
    /// The byte of the token at which the backslash stands, and the character after it.
    Escape(usize, char),
}

pub fn text(written: &str) -> Result<String, TextError> {
    let mut value = String::with_capacity(written.len());
    let mut characters = written.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        value.push(match character {
            '"' => return Ok(value),
            '\\' => match characters.next().ok_or(TextError::Unclosed)?.1 {
                'n' => '\n',
                't' => '\t',
                escaped @ ('"' | '\\') => escaped,
                other => return Err(TextError::Escape(at, other)),
            },
            plain => plain,
        });
    }
    Err(TextError::Unclosed)
}

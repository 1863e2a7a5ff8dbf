//! Values and types as WGSL writes them.

use crate::flow::{Kind, Value};
use crate::program::Elementary;

pub fn type_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Bool => "bool",
        Kind::Integer | Kind::Double => "i32",
        Kind::Float => "f32",
    }
}

pub fn value(value: Value) -> String {
    match value {
        Value::Name(_, name) => format!("v{name}"),
        Value::Constant(Kind::Bool, word) => (word != 0).to_string(),
        Value::Constant(Kind::Integer | Kind::Double, word) if (word as i32) < 0 => format!("i32({})", word as i32),
        Value::Constant(Kind::Integer | Kind::Double, word) => format!("{word}i"),
        Value::Constant(Kind::Float, word) => match f32::from_bits(word) {
            // A driver that saw a zero, an infinity or `nan` would simplify around it.
            special if !special.is_normal() || special.abs() == 1.0 => format!("opaque_to_branch({word:#x}u)"),
            negative if negative < 0.0 => format!("({:e}f)", f64::from(negative)),
            positive => format!("{:e}f", f64::from(positive)),
        },
    }
}

/// An integer's bits as a `u32`.
pub fn unsigned(integer: Value) -> String {
    integer.constant().map_or_else(|| format!("bitcast<u32>({})", value(integer)), |word| format!("{word}u"))
}

pub fn to_word(kind: Kind, typed: &str) -> String {
    if kind == Kind::Bool { format!("u32({typed})") } else { format!("bitcast<u32>({typed})") }
}

pub fn from_word(kind: Kind, word: &str) -> String {
    if kind == Kind::Bool { format!("({word} != 0u)") } else { format!("bitcast<{}>({word})", type_of(kind)) }
}

pub fn function_name(function: Elementary) -> String {
    format!("exact_{function:?}").to_lowercase()
}

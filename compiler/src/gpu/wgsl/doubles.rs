//! Operations on doubles, as calls of functions over pairs of words.

use super::EXACT;
use super::code::Code;
use super::values::unsigned;
use crate::flow::doubles::join;
use crate::flow::{Double, Kind, Value};

/// The first line of a shader that uses the device's own binary64.
pub const ENABLE_BINARY64: &str = "enable wgpu_f64;\n";

/// [`EXACT`], and the functions of doubles: over the device's own binary64, or else over integers.
pub fn exact_with_doubles(native: bool) -> String {
    let (directive, own) = match native {
        true => (ENABLE_BINARY64, include_str!("doubles_native.wgsl")),
        false => ("", include_str!("doubles_integer.wgsl")),
    };
    format!("{directive}{EXACT}\n{}\n{own}\n", include_str!("doubles.wgsl"))
}

/// A driver that saw a zero, a one, an infinity or `nan` would simplify around it. None has a low word.
fn operand([low, high]: [Value; 2]) -> String {
    let hidden = if low.constant() == Some(0) { " | branch_zero" } else { "" };
    format!("Double({}, {}{hidden})", unsigned(low), unsigned(high))
}

impl Code<'_, '_, '_> {
    /// Works out `op` once, for both of its words.
    pub fn word_of_double(&mut self, op: Double, word: u8, operands: [[Value; 2]; 2]) -> String {
        self.module.has_doubles = true;
        let factors = operands.map(|[low, high]| Some(join([low.constant()?, high.constant()?])));
        // A constant factor goes first, where doubling it costs nothing.
        let swapped = op == Double::Multiply && factors[1].is_some();
        let [a, b] = if swapped { [operands[1], operands[0]] } else { operands }.map(operand);
        let enlarges = factors.iter().flatten().any(|factor| factor.abs() >= 1.0);
        let call = match op {
            Double::Add => format!("add_doubles({a}, {b})"),
            Double::Subtract => format!("subtract_doubles({a}, {b})"),
            Double::Multiply if enlarges => format!("enlarge_double({a}, {b})"),
            Double::Multiply => format!("multiply_doubles({a}, {b})"),
            Double::Divide if self.guessing => format!("guess_double_quotient({a}, {b}, &sure)"),
            Double::Divide => format!("divide_doubles({a}, {b})"),
            Double::Sqrt if self.guessing => format!("guess_double_root({a}, &sure)"),
            Double::Sqrt => format!("double_root({a})"),
            Double::Floor => format!("floor_double({a})"),
            Double::Round => format!("round_double({a})"),
            Double::Less => format!("double_is_less({a}, {b})"),
            Double::LessEqual => format!("double_is_at_most({a}, {b})"),
            Double::Equal => format!("double_is_equal({a}, {b})"),
        };
        if op.result() == Kind::Bool {
            return call;
        }
        if !self.doubles.contains_key(&(op, operands)) {
            let name = self.temporary("double");
            line!(self, "let {name} = bitcast<vec2<i32>>({call});");
            self.doubles.insert((op, operands), name);
        }
        format!("{}[{word}]", self.doubles[&(op, operands)])
    }

    /// Adds a double to the one in the variables `total`.
    pub fn add_double(&mut self, total: &[String], term: &[String]) {
        self.module.has_doubles = true;
        let [before, term] = [total, term].map(|words| format!("bitcast<Double>(vec2({}, {}))", words[0], words[1]));
        let sum = self.temporary("double");
        line!(self, "let {sum} = bitcast<vec2<i32>>(add_doubles({before}, {term}));");
        line!(self, "{} = {sum}.x; {} = {sum}.y;", total[0], total[1]);
    }
}

//! Operations as WGSL expressions.

use super::code::Code;
use super::values::{from_word, function_name, unsigned, value};
use crate::flow::{Binary, Integers, Kind, Op, Unary, Value};
use crate::program::{Elementary, TableId};

/// How far a divisor is taken apart in search of a root.
const MOST_FACTORS: usize = 6;

/// Integers as expressions of type `i32`.
pub struct Expressions;

impl Integers for Expressions {
    type Value = String;

    fn constant(&mut self, number: i32) -> String {
        value(Value::integer(number))
    }

    fn binary(&mut self, op: Binary, a: String, b: String) -> String {
        match op {
            Binary::Below => format!("(u32({a}) < u32({b}))"),
            Binary::Divide => format!("i32(u32({a}) / u32({b}))"),
            Binary::Remainder => format!("i32(u32({a}) % u32({b}))"),
            Binary::ShiftRight => format!("({a} >> u32({b}))"),
            _ => plain(op, Kind::Integer, &a, &b),
        }
    }

    fn select(&mut self, condition: String, then: String, otherwise: String) -> String {
        format!("select({otherwise}, {then}, {condition})")
    }
}

impl Code<'_, '_, '_> {
    pub fn operation(&mut self, op: &Op) -> String {
        let flow = self.module.flow;
        match *op {
            Op::Read(slot) => from_word(flow.slots[slot].kind, &self.module.slot(slot, false)),
            Op::Load(column, position) => {
                let outside = position.constant().is_some_and(|known| known >= flow.columns[column].length);
                let position = unsigned(if outside { Value::ZERO } else { position });
                from_word(flow.columns[column].kind, &self.module.word(column, &position, false))
            }
            Op::Unary(op, a) => self.unary(op, a.kind(), &value(a)),
            Op::Binary(Binary::Below, a, b) => format!("({} < {})", unsigned(a), unsigned(b)),
            Op::Binary(op @ (Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightLogical), a, b) => {
                shift(op, a, b)
            }
            Op::Binary(Binary::Divide, a, b) if let Some(inverse) = self.inverse_by_root(b) => {
                format!("({} * {inverse})", value(a))
            }
            Op::Binary(op @ (Binary::Min | Binary::Max), a, b) => {
                self.binary(op, a.kind(), &self.extreme_operand(a), &self.extreme_operand(b))
            }
            Op::Binary(op, a, b) => self.binary(op, a.kind(), &value(a), &value(b)),
            Op::Double { op, word, a, b } => self.word_of_double(op, word, [a, b]),
            Op::Select(condition, a, b) => format!("select({}, {}, {})", value(b), value(a), value(condition)),
            Op::Call(function, a, b) => self.call(function, a, b),
            Op::Shift { table, row, offset } => self.shifted(table, row, offset),
            Op::Coordinate { table, row, axis } => self.coordinate(table, row, axis as usize),
            Op::Cell { .. } | Op::Indexed { .. } => unreachable!("no back end sees these"),
        }
    }

    /// One over `divisor`, if it is a product of a number and its root, which a device inverts in one operation.
    fn inverse_by_root(&self, divisor: Value) -> Option<String> {
        let mut factors = vec![divisor];
        for _ in 1..MOST_FACTORS {
            let product = |(at, factor)| match self.definitions.get(factor)? {
                Op::Binary(Binary::Multiply, a, b) => Some((at, [*a, *b])),
                _ => None,
            };
            let Some((at, operands)) = factors.iter().enumerate().find_map(product) else { break };
            factors.splice(at..=at, operands);
        }
        let square_of = |factor: &Value| match self.definitions.get(factor)? {
            Op::Unary(Unary::Sqrt, square) => Some(*square),
            _ => None,
        };
        let square = factors.iter().find_map(square_of)?;
        let halves =
            |factor: &Value| if *factor == square { Some(2) } else { (square_of(factor)? == square).then_some(1) };
        let power: usize = factors.iter().map(halves).sum::<Option<_>>()?;
        Some(format!("({})", vec![format!("inverseSqrt({})", value(square)); power].join(" * ")))
    }

    fn unary(&self, op: Unary, kind: Kind, a: &str) -> String {
        let pinned = |text: String| if self.exact { format!("pin({text})") } else { text };
        match (op, kind) {
            (Unary::Not, Kind::Bool) => format!("!{a}"),
            (Unary::Not, _) => format!("~{a}"),
            (Unary::Negate, Kind::Float) if self.exact => format!("pin(-apart({a}))"),
            (Unary::Negate, Kind::Float) => format!("-{a}"),
            (Unary::Negate, _) => format!("0i - {a}"),
            (Unary::Abs, _) => pinned(format!("abs({a})")),
            (Unary::Floor, _) => pinned(format!("floor({a})")),
            (Unary::Ceil, _) => pinned(format!("ceil({a})")),
            (Unary::Trunc, _) => pinned(format!("trunc({a})")),
            (Unary::Round, _) => pinned(format!("round({a})")),
            (Unary::Sqrt, _) if self.exact && self.guessing => format!("guess_root({a}, &sure)"),
            (Unary::Sqrt, _) => format!("{}({a})", if self.exact { "root" } else { "sqrt" }),
            (Unary::ToFloat, _) => pinned(format!("f32({a})")),
            (Unary::ToInteger, _) => format!("to_integer({a})"),
            (Unary::Cast(_), _) => a.to_owned(),
            (Unary::IsNan, _) => format!("is_nan({a})"),
            (Unary::Bits, _) if self.elementary => format!("bitcast<i32>({a})"),
            (Unary::FromBits, _) if self.elementary => format!("settle(bitcast<f32>({a}))"),
            (Unary::Bits, _) => format!("to_bits({a})"),
            (Unary::FromBits, _) => format!("from_bits(bitcast<u32>({a}))"),
        }
    }

    pub fn binary(&self, op: Binary, kind: Kind, a: &str, b: &str) -> String {
        let call = |name: &str| format!("{name}({a}, {b})");
        let exact = self.exact && kind == Kind::Float;
        match op {
            Binary::Add if exact => call("add"),
            Binary::Subtract if exact => call("subtract"),
            Binary::Multiply if exact => call("multiply"),
            Binary::Divide if exact && self.guessing => format!("guess_quotient({a}, {b}, &sure)"),
            Binary::Divide if exact => call("divide"),
            Binary::Min if exact => call("least"),
            Binary::Max if exact => call("greatest"),
            Binary::Less if exact => call("less"),
            Binary::LessEqual if exact => call("at_most"),
            Binary::Equal if exact => call("equal"),
            _ => plain(op, kind, a, b),
        }
    }

    fn call(&mut self, function: Elementary, a: Value, b: Value) -> String {
        use Elementary::{Cos, Exp, Exp2, Log, Log2, Sin};
        let arguments = if function.arity() == 2 { format!("{}, {}", value(a), value(b)) } else { value(a) };
        if !self.exact && a.constant().is_none() && matches!(function, Exp | Exp2 | Log | Log2 | Sin | Cos) {
            return format!("{function:?}({arguments})").to_lowercase();
        }
        self.module.called.insert(function);
        format!("{}({arguments})", function_name(function))
    }

    fn coordinate(&self, table: TableId, row: Value, axis: usize) -> String {
        let axes = &self.module.flow.tables[table].axes;
        let stride: u32 = axes[..axis].iter().map(|axis| axis.size).product();
        match self.cells.get(&row) {
            Some(known) => known[axis].clone(),
            None => format!("i32({} / {stride}u % {}u)", hidden(row), axes[axis].size),
        }
    }

    fn shifted(&mut self, table: TableId, row: Value, offset: [i32; 3]) -> String {
        let (mut cell, mut inside, mut stride) = (value(row), vec![], 1);
        for (position, (axis, by)) in self.module.flow.tables[table].axes.iter().zip(offset).enumerate() {
            if by != 0 {
                let (from, to) = (self.temporary("from"), self.temporary("to"));
                line!(self, "let {from} = {};", self.coordinate(table, row, position));
                line!(self, "let {to} = {};", axis.step(&mut Expressions, from.clone(), by));
                inside.extend(axis.may_leave(by).then(|| axis.holds(&mut Expressions, to.clone())));
                cell += &format!(" + ({to} - {from}) * {stride}i");
            }
            stride *= axis.size;
        }
        if inside.is_empty() { cell } else { format!("select(-1i, {cell}, {})", inside.join(" & ")) }
    }
}

/// `op`, with no care for exactness.
fn plain(op: Binary, kind: Kind, a: &str, b: &str) -> String {
    let (call, infix) = (|name: &str| format!("{name}({a}, {b})"), |symbol: &str| format!("({a} {symbol} {b})"));
    match op {
        Binary::Add => infix("+"),
        Binary::Subtract => infix("-"),
        Binary::Multiply => infix("*"),
        Binary::Divide if kind == Kind::Float => infix("/"),
        Binary::Divide => call("quotient_of"),
        Binary::Remainder => call("remainder_of"),
        Binary::Min => call("min"),
        Binary::Max => call("max"),
        Binary::And => infix("&"),
        Binary::Or => infix("|"),
        Binary::Xor => infix(if kind == Kind::Bool { "!=" } else { "^" }),
        Binary::Less => infix("<"),
        Binary::LessEqual => infix("<="),
        Binary::Equal => infix("=="),
        Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightLogical | Binary::Below => {
            unreachable!("these take operands without a sign")
        }
    }
}

/// An integer's bits, in a form that WGSL does not evaluate early and refuse for overflowing.
fn hidden(integer: Value) -> String {
    if integer.constant().is_some() { format!("({} | branch_zero)", unsigned(integer)) } else { unsigned(integer) }
}

fn shift(op: Binary, a: Value, count: Value) -> String {
    let count =
        count.constant().map_or_else(|| format!("({} & 31u)", unsigned(count)), |known| format!("{}u", known & 31));
    match op {
        Binary::ShiftLeft => format!("bitcast<i32>({} << {count})", unsigned(a)),
        Binary::ShiftRight => format!("({} >> {count})", value(a)),
        _ => format!("bitcast<i32>({} >> {count})", unsigned(a)),
    }
}

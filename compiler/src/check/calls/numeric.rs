//! The built-in functions of numbers, most of which also work by element.

use lusine_syntax::tree::Call;
use lusine_syntax::{Diagnostic, Hint, Span};

use crate::check::code::{Known, NodeId, Op};
use crate::check::precision::Digits;
use crate::check::types::{Length, PLAIN, Quantity, Ty};
use crate::check::{Checked, Checker, error, names};
use crate::program::{BuiltIn, Elementary};
use crate::units::{Fraction, past_power_limit};

/// How a function treats kinds and units.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// Integers, or floats of one unit, which the result has.
    Keeps,
    /// Floats of one unit, which the result has.
    KeepsFloats,
    Sign,
    /// Floats without a unit.
    Plain,
    /// Floats of one unit, giving none.
    Ratio,
    Mix,
    Root(i64),
    Pow,
    /// One float of any unit, giving this.
    Inspects(Ty),
    /// A value of this type, giving a plain number of this precision.
    FromBits(Ty, Digits),
    Converts,
}

const fn elementary(name: &'static str, function: Elementary) -> Function {
    (name, &["x"], Rule::Plain, BuiltIn::Elementary(function))
}

type Function = (&'static str, &'static [&'static str], Rule, BuiltIn);

const TWO_WORDS: Ty = Ty::Vector(None, Length::Known(2));

const FUNCTIONS: &[Function] = &[
    ("abs", &["x"], Rule::Keeps, BuiltIn::Abs),
    ("min", &["a", "b"], Rule::Keeps, BuiltIn::Min),
    ("max", &["a", "b"], Rule::Keeps, BuiltIn::Max),
    ("clamp", &["x", "low", "high"], Rule::Keeps, BuiltIn::Clamp),
    ("mod", &["a", "b"], Rule::Keeps, BuiltIn::Mod),
    ("nearest_image", &["d", "period"], Rule::KeepsFloats, BuiltIn::NearestImage),
    ("sign", &["x"], Rule::Sign, BuiltIn::Sign),
    ("floor", &["x"], Rule::Plain, BuiltIn::Floor),
    ("ceil", &["x"], Rule::Plain, BuiltIn::Ceil),
    ("trunc", &["x"], Rule::Plain, BuiltIn::Trunc),
    ("round", &["x"], Rule::Plain, BuiltIn::Round),
    ("mix", &["a", "b", "t"], Rule::Mix, BuiltIn::Mix),
    ("smoothstep", &["low", "high", "x"], Rule::Ratio, BuiltIn::Smoothstep),
    ("sqrt", &["x"], Rule::Root(2), BuiltIn::Sqrt),
    ("cbrt", &["x"], Rule::Root(3), BuiltIn::Elementary(Elementary::Cbrt)),
    ("pow", &["x", "y"], Rule::Pow, BuiltIn::Elementary(Elementary::Pow)),
    ("atan2", &["y", "x"], Rule::Ratio, BuiltIn::Elementary(Elementary::Atan2)),
    ("hypot", &["x", "y"], Rule::KeepsFloats, BuiltIn::Elementary(Elementary::Hypot)),
    elementary("exp", Elementary::Exp),
    elementary("exp2", Elementary::Exp2),
    elementary("expm1", Elementary::Expm1),
    elementary("log", Elementary::Log),
    elementary("log2", Elementary::Log2),
    elementary("log10", Elementary::Log10),
    elementary("log1p", Elementary::Log1p),
    elementary("sin", Elementary::Sin),
    elementary("cos", Elementary::Cos),
    elementary("tan", Elementary::Tan),
    elementary("asin", Elementary::Asin),
    elementary("acos", Elementary::Acos),
    elementary("atan", Elementary::Atan),
    elementary("sinh", Elementary::Sinh),
    elementary("cosh", Elementary::Cosh),
    elementary("tanh", Elementary::Tanh),
    elementary("asinh", Elementary::Asinh),
    elementary("acosh", Elementary::Acosh),
    elementary("atanh", Elementary::Atanh),
    elementary("erf", Elementary::Erf),
    elementary("erfc", Elementary::Erfc),
    ("is_nan", &["x"], Rule::Inspects(Ty::Bool), BuiltIn::IsNan),
    ("is_finite", &["x"], Rule::Inspects(Ty::Bool), BuiltIn::IsFinite),
    ("bits", &["x"], Rule::Inspects(Ty::Integer), BuiltIn::Bits),
    ("from_bits", &["i"], Rule::FromBits(Ty::Integer, Digits::Float), BuiltIn::FromBits),
    ("double_bits", &["x"], Rule::Inspects(TWO_WORDS), BuiltIn::DoubleBits),
    ("from_double_bits", &["words"], Rule::FromBits(TWO_WORDS, Digits::Double), BuiltIn::FromDoubleBits),
    ("float", &["i"], Rule::Converts, BuiltIn::ToFloat),
    ("double", &["x"], Rule::Converts, BuiltIn::ToDouble),
    ("integer", &["x"], Rule::Converts, BuiltIn::ToInteger),
];

/// The largest denominator of a power of something that has a unit.
const MOST_ROOT: i64 = 12;

/// The built-in function that a kernel of the library defines, given the kernel's name with its namespace.
pub(in crate::check) fn defined_by(kernel: &str) -> Option<Elementary> {
    let name = kernel.strip_prefix(names::ELEMENTARY)?.strip_prefix('.')?;
    FUNCTIONS.iter().find_map(|function| match function.3 {
        BuiltIn::Elementary(elementary) if function.0 == name => Some(elementary),
        _ => None,
    })
}

/// Each function's name, and those of its parameters.
pub(super) fn signatures() -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    FUNCTIONS.iter().map(|function| (function.0, function.1))
}

impl<'a> Checker<'a> {
    pub(super) fn numeric_function(&mut self, name: &str, call: &'a Call, span: Span) -> Checked<NodeId> {
        let &(_, parameters, rule, function) =
            FUNCTIONS.iter().find(|known| known.0 == name).expect("the name was listed");
        let arguments = self.built_in_arguments(call, parameters, span)?;
        let mut nodes = self.each(arguments, Self::argument_value)?;
        let ty = match rule {
            Rule::Converts => return self.conversion(name, function, nodes[0], span),
            Rule::FromBits(words, digits) => {
                self.convert(nodes[0], words, self[nodes[0]].span)?;
                let node = self.push(Op::BuiltIn(function), nodes, Ty::Float(PLAIN).with_digits(digits), span);
                return Ok(self.as_float_here(node));
            }
            Rule::Inspects(result) => {
                let like = Ty::Float(self.unit_of(nodes[0])).with_digits(match function {
                    BuiltIn::Bits => Digits::Float,
                    BuiltIn::DoubleBits => Digits::Double,
                    _ => Digits::Any,
                });
                nodes[0] = self.convert(nodes[0], like, self[nodes[0]].span)?;
                result
            }
            _ => self.by_element(name, rule, &nodes, span)?,
        };
        Ok(self.push(if rule == Rule::Pow { Op::Pow } else { Op::BuiltIn(function) }, nodes, ty, span))
    }

    fn by_element(&mut self, name: &str, rule: Rule, nodes: &[NodeId], span: Span) -> Checked<Ty> {
        let floats =
            !matches!(rule, Rule::Keeps | Rule::Sign) || nodes.iter().any(|&node| self[node].ty.quantity().is_some());
        let mut layout = Ty::Integer;
        for &node in nodes {
            if floats {
                self.make_float(node)?;
            }
            let (ty, span) = (self[node].ty, self[node].span);
            let takes = match (ty, layout) {
                (Ty::Vector(_, own), Ty::Vector(_, earlier)) if own != earlier => "vectors of one length",
                (Ty::Integer | Ty::Vector(None, _), _) if floats => "floats here",
                (Ty::Integer | Ty::Float(_), _) => continue,
                (Ty::Vector(..), _) => {
                    layout = ty;
                    continue;
                }
                _ => "numbers or vectors",
            };
            return self.refuse(self.wrong_argument(name, takes, node, self.repair(ty, span, ty.with(PLAIN))));
        }
        if !floats {
            return Ok(layout);
        }
        Ok(layout.with(match rule {
            Rule::Keeps | Rule::KeepsFloats => self.common_unit(nodes)?,
            Rule::Mix => self.require_plain(name, nodes[2]).and_then(|_| self.common_unit(&nodes[..2]))?,
            Rule::Ratio => self.common_unit(nodes).map(|_| PLAIN)?,
            Rule::Plain => self.require_plain(name, nodes[0])?,
            Rule::Root(degree) => self.combine(PLAIN, self.unit_of(nodes[0]), Fraction::new(1, degree), span)?,
            Rule::Pow => self.require_plain(name, nodes[1]).and_then(|_| self.raised(nodes[0], nodes[1], span))?,
            _ => PLAIN,
        }))
    }

    pub(super) fn wrong_argument(&self, function: &str, takes: &str, node: NodeId, hint: Option<Hint>) -> Diagnostic {
        let message = format!("`{function}` takes {takes}, but this is `{}`", self.describe(self[node].ty));
        hint.into_iter().fold(error(self[node].span, message), Diagnostic::hint)
    }

    pub(super) fn unit_of(&self, node: NodeId) -> Quantity {
        self[node].ty.quantity().unwrap_or(PLAIN)
    }

    /// The one unit of some floats or vectors of floats.
    pub(super) fn common_unit(&mut self, nodes: &[NodeId]) -> Checked<Quantity> {
        let mut firm = nodes
            .iter()
            .filter(|&&node| !self[node].literal.any_unit)
            .map(|&node| (self.unit_of(node), self[node].span));
        let Some(first) = firm.next() else { return Ok(PLAIN) };
        match firm.find(|other| other.0 != first.0) {
            Some(other) => self.refuse(self.unit_mismatch(other, first)),
            None => Ok(first.0),
        }
    }

    fn require_plain(&mut self, function: &str, node: NodeId) -> Checked<Quantity> {
        let (quantity, span) = (self.unit_of(node), self[node].span);
        if quantity == PLAIN {
            return Ok(PLAIN);
        }
        let unit = self.unit_name(quantity);

        self.refuse(
            error(span, format!("`{function}` takes a number without a unit here, but this is in `{unit}`"))
                .hint(format!("divide it by a value in `{unit}`, which says what scale is meant")),
        )
    }

    /// The unit of a power.
    fn raised(&mut self, base: NodeId, exponent: NodeId, span: Span) -> Checked<Quantity> {
        let quantity = self.unit_of(base);
        if quantity == PLAIN {
            return Ok(PLAIN);
        }
        let needs = |checker: &Self, need: &str| {
            error(checker[exponent].span, format!("the base has a unit, so the exponent must be {need}"))
                .label(checker[base].span, checker.unit_label(quantity))
                .hint(format!("divide the base by a value in `{}` first", checker.unit_name(quantity)))
        };
        if self[exponent].known != Known::Now || !self[exponent].ty.is_scalar() {
            return self.refuse(needs(self, "a constant"));
        }
        let power = self.evaluate_float(exponent)? as f32;
        if power.abs() > f32::from(u16::MAX) {
            return self.refuse(past_power_limit(span));
        }
        let nearest = |below: i64| ((f64::from(power) * below as f64).round(), below);
        match (1..=MOST_ROOT).map(nearest).find(|&(above, below)| (above / below as f64) as f32 == power) {
            Some((above, below)) => self.combine(PLAIN, quantity, Fraction::new(above as i64, below), span),
            None => {
                self.refuse(needs(self, &format!("a fraction with a denominator up to {MOST_ROOT}, such as `1.0 / 3`")))
            }
        }
    }

    /// `float(x)`, `double(x)` or `integer(x)`.
    fn conversion(&mut self, name: &str, function: BuiltIn, node: NodeId, span: Span) -> Checked<NodeId> {
        let element = match function {
            BuiltIn::ToFloat => Some(Quantity { digits: self.frame.float, ..PLAIN }),
            BuiltIn::ToDouble => Some(Quantity { digits: Digits::Double, ..PLAIN }),
            _ => None,
        };
        if element.is_some() {
            self.make_float(node)?;
        }
        let ty = self[node].ty;
        let result = match (ty, element) {
            (_, Some(Quantity { digits, .. })) if ty.quantity().is_some() => {
                let node = if digits.is_double() { self.widen(node, digits) } else { self.narrow(node) };
                let converted = self.push(Op::Compose, vec![node], self[node].ty, span);
                self[converted].flexible = false;
                return Ok(converted);
            }
            (Ty::Bool | Ty::Integer | Ty::Float(_), _) | (Ty::Enum(_), None) => Ty::number(element),
            (Ty::Vector(_, length), _) => Ty::Vector(element, length),
            _ => {
                let hint = self.repair(ty, self[node].span, Ty::Integer);
                return self.refuse(self.wrong_argument(name, "a number, a vector or a bool", node, hint));
            }
        };
        self.require_plain(name, node)?;
        let function = if result.digits().is_double() { BuiltIn::ToDouble } else { function };
        Ok(self.push(if ty == result { Op::Compose } else { Op::BuiltIn(function) }, vec![node], result, span))
    }
}

//! Programs that give every arithmetic operation its hardest operands.
//!
//! A driver treats a value differently when it comes from a column, is the same for all rows, or is a constant that it
//! can see, so each operation is tried in all three ways.

use std::fmt::Debug;
use std::num::FpCategory;

use crate::Trial;

/// Operations on `$a` and `$b` that share one program.
struct Family {
    name: &'static str,
    operand: &'static str,
    result: &'static str,
    operations: &'static [&'static str],
}

const fn floats(name: &'static str, result: &'static str, operations: &'static [&'static str]) -> Family {
    Family { name, operand: "float", result, operations }
}

const fn integers(name: &'static str, result: &'static str, operations: &'static [&'static str]) -> Family {
    Family { name, operand: "integer", result, operations }
}

const FAMILIES: &[Family] = &[
    floats("sums", "float", &["$a + $b", "$a - $b", "$a * $b", "($a + $b) - $a", "($a * $b) + $a", "($a * $b) * $b"]),
    floats(
        "chains",
        "float",
        &[
            "(($a + $b) + $a) + $b",
            "($a + 0.1) + 0.7",
            "($a * 0.1) * 0.7",
            "$a + (($b - $a) * 0.3)",
            "($a * $b) + ($a * 0.3)",
        ],
    ),
    // Inside a branch a driver knows its condition, and may learn from it what hides the arithmetic.
    floats(
        "guarded",
        "float",
        &[
            "(0.0 < 2.0) ? (($a * 0.3) + $b) : 1.0",
            "(($a * $b) == 0.0) ? (($a * 0.3) + $b) : 1.0",
            "(bits(floor($a)) == 0) ? (($a * 0.3) + $b) : 1.0",
            "(!($a < $b)) ? (($a * 0.3) + $b) : 1.0",
        ],
    ),
    floats("quotients", "float", &["$a / $b", "sqrt($a)", "($a / $b) * $b", "$a / sqrt($b)"]),
    floats("selves", "float", &["$a - $a", "$a / $a", "$a + $a", "-$a", "1.0 / (-$a)", "sqrt($a * $a)", "$a + (-$a)"]),
    floats("rounding", "float", &["floor($a)", "ceil($a)", "trunc($a)", "round($a)", "abs($a)", "sign($a)"]),
    floats("extremes", "float", &["min($a, $b)", "max($a, $b)", "clamp($a, $b, 1.0)", "($a < $b) ? $a : $b"]),
    floats("blends", "float", &["mod($a, $b)", "mix($a, $b, 0.3)", "smoothstep($a, $b, 0.5)"]),
    floats("order", "bool", &["$a < $b", "$a <= $b", "$a == $b", "$a != $b", "!($a > $b)", "!($a >= $b)"]),
    floats("kinds", "bool", &["is_nan($a)", "is_finite($a)", "$a == $a", "($a - $b) == 0.0", "($a * $b) > 0.0"]),
    floats("to-integers", "integer", &["integer($a)", "bits($a)", "bits(-$a)", "bits($a * $b)", "bits(ceil($a))"]),
    floats("lengths", "float", &["length(vector($a, $b))", "normalize(vector($a, $b)).x"]),
    floats("whole-powers", "float", &["pow($a, 0)", "pow($a, 2)", "pow($a, 5)", "pow($a, -3)"]),
    floats("exponentials", "float", &["exp($a)", "exp2($a)", "expm1($a)", "cbrt($a)"]),
    floats("logarithms", "float", &["log($a)", "log2($a)", "log10($a)", "log1p($a)"]),
    floats("circular", "float", &["sin($a)", "cos($a)", "tan($a)"]),
    floats("inverse-circular", "float", &["asin($a)", "acos($a)", "atan($a)"]),
    floats("hyperbolic", "float", &["sinh($a)", "cosh($a)", "tanh($a)"]),
    floats("inverse-hyperbolic", "float", &["asinh($a)", "acosh($a)", "atanh($a)"]),
    floats("error-functions", "float", &["erf($a)", "erfc($a)"]),
    floats("hypotenuses", "float", &["hypot($a, $b)"]),
    floats("powers", "float", &["pow($a, $b)"]),
    floats("angles", "float", &["atan2($a, $b)"]),
    integers("integer-sums", "integer", &["$a + $b", "$a - $b", "$a * $b", "-$a", "abs($a)", "sign($a)"]),
    integers(
        "integer-quotients",
        "integer",
        &["($b == 0) ? 0 : (($a | 0) / $b)", "($b == 0) ? 0 : ($a % $b)", "($b == 0) ? 0 : mod($a, $b)"],
    ),
    integers("shifts", "integer", &["$a << $b", "$a >> $b", "$a >>> $b", "($a << $b) >> $b"]),
    integers("masks", "integer", &["$a & $b", "$a | $b", "$a ^ $b", "~$a", "min($a, $b)", "max($a, $b)"]),
    integers(
        "integer-extremes",
        "integer",
        &[
            "max(abs($a), abs($b))",
            "min(min($a, -$b), $a * 3)",
            "max(max($a, $b * -1), $a >> 1)",
            "max(max($a >> 2, ($a - $b) - $a), $a)",
            "clamp($a, -$b, 7)",
        ],
    ),
    integers("integer-order", "bool", &["$a < $b", "$a >= $b", "$a == $b", "($a + 1) > $a", "($a - $b) < 0"]),
    integers(
        "to-floats",
        "float",
        &["float($a)", "from_bits($a)", "from_bits($a) * 16777216.0", "float(integer(float($a)))"],
    ),
];

/// Sizes, each taken with both signs: zero, one, the ends of the range, both sides of the flush boundary and of its
/// root, ties, and the limits of integers.
const FLOAT_WORDS: [u32; 32] = [
    0x00000000, 0x3f800000, 0x7f800000, 0x00800000, 0x3f7fffff, 0x7f7fffff, 0x40400000, 0x3f000000, 0x40000000,
    0x3dcccccd, 0x00800001, 0x00ffffff, 0x01000000, 0x1fffffff, 0x20000000, 0x3f800001, 0x33800000, 0x33800001,
    0x3effffff, 0x3fc00000, 0x40200000, 0x4affffff, 0x4b000001, 0x4b800000, 0x4effffff, 0x4f000000, 0x5f800000,
    0x7e800001, 0x7f000000, 0x3fc90fdb, 0x42b17218, 0x47800000,
];
/// The same for doubles, with those at the edges of the floats.
const DOUBLE_SIZES: [f64; 32] = [
    0.0,
    1.0,
    f64::INFINITY,
    f64::MIN_POSITIVE,
    1f64.next_down(),
    f64::MAX,
    3.0,
    0.5,
    2.0,
    0.1,
    f64::MIN_POSITIVE.next_up(),
    (2.0 * f64::MIN_POSITIVE).next_down(),
    2.0 * f64::MIN_POSITIVE,
    1.4916681462400412e-154,
    1.4916681462400413e-154,
    1f64.next_up(),
    f64::EPSILON / 2.0,
    (f64::EPSILON / 2.0).next_up(),
    0.5f64.next_down(),
    1.5,
    2.5,
    4503599627370495.5,
    4503599627370497.0,
    2147483647.5,
    2147483648.5,
    1.3407807929942597e154,
    4.494232837155791e307,
    std::f64::consts::FRAC_PI_2,
    709.782712893384,
    1.1754943157898259e-38,
    3.4028235677973366e38,
    1.0000000596046448,
];
const INTEGER_SIZES: [i32; 20] = [
    0, 1, 0x7fffffff, 2, 3, 7, 32, 31, 33, 10, 255, 65536, 0x7fffff, 0x800000, 0x1000001, 0x1000003, 0x2000002,
    0x7fffffc0, 0x7f800001, 0x40000000,
];
/// The operands that are written as constants are the first so many, which keeps shaders small.
const CONSTANTS: usize = 16;
const RANDOM_PAIRS: usize = 600;

/// Every family of operations in each of the three ways, and those with floats again with `--precision double`.
pub fn hard_operands() -> Vec<Trial> {
    let (floats, doubles, integers) = (Operands::floats(), Operands::doubles(), Operands::integers());
    let of_doubles = FAMILIES.iter().filter(|family| family.operand == "float" || family.result == "float");
    let families = FAMILIES.iter().map(|family| (family, "")).chain(of_doubles.map(|family| (family, "double-")));
    let trials = families.flat_map(|(family, prefix)| {
        let operands = match (family.operand, prefix) {
            ("float", "") => &floats,
            ("float", _) => &doubles,
            _ => &integers,
        };
        let ways = [
            ("columns", family.as_columns(operands), 1),
            ("globals", family.as_globals(operands), operands.singles.len() as u32),
            ("constants", family.as_constants(operands), 1),
        ];
        ways.map(|(way, source, steps)| Trial {
            doubles: !prefix.is_empty(),
            ..Trial::new(format!("{prefix}{}-as-{way}", family.name), source, steps)
        })
    });
    trials.collect()
}

/// As lusine writes them.
struct Operands {
    /// Each is paired with every other.
    singles: Vec<String>,
    pairs: Vec<[String; 2]>,
}

impl Operands {
    fn floats() -> Self {
        let signed = FLOAT_WORDS.iter().flat_map(|&word| [word, word | 1 << 31]).map(f32::from_bits);
        let mut random = fastrand::Rng::with_seed(0);
        let mut pairs =
            Vec::from_iter((0..RANDOM_PAIRS).map(|_| hard_quotient(&mut random, 24).map(|whole| whole as f32)));
        pairs.extend(hard_roots().flat_map(|square| [[square, square], [2.0 * square, 2.0 * square]]));
        for _ in 0..RANDOM_PAIRS {
            let (any, factor) = (f32::from_bits(random.u32(..)), 1.0 + random.f32());
            // Their product or quotient lies within a few places of the flush boundary.
            let least = f32::from_bits((f32::MIN_POSITIVE * 4.0 * factor).to_bits() + random.u32(..5) - 2);
            pairs.push([any, f32::from_bits(random.u32(..))]);
            pairs.push([least, if random.bool() { 4.0 * factor } else { 0.25 / factor }]);
            pairs.push([(random.f32() - 0.5) * 200.0, (random.f32() - 0.5) * 8.0]);
        }
        let float = |value: f32| literal(value.classify(), value);
        let singles = [f32::NAN].into_iter().chain(signed).map(float).collect();
        Self { singles, pairs: pairs.into_iter().map(|pair| pair.map(float)).collect() }
    }

    fn doubles() -> Self {
        let mut random = fastrand::Rng::with_seed(0);
        let mut pairs = Vec::new();
        for _ in 0..RANDOM_PAIRS {
            let (any, factor, halfway) =
                (f64::from_bits(random.u64(..)), 1.0 + random.f64(), random.u128(1 << 53..1 << 54) | 1);
            let least = f64::from_bits((f64::MIN_POSITIVE * 4.0 * factor).to_bits() + random.u64(..5) - 2);
            pairs.push(hard_quotient(&mut random, 53).map(|whole| whole as f64));
            pairs.push([(halfway * halfway) as f64, factor]);
            pairs.push([any, f64::from_bits(random.u64(..))]);
            pairs.push([least, if random.bool() { 4.0 * factor } else { 0.25 / factor }]);
            pairs.push([(random.f64() - 0.5) * 200.0, (random.f64() - 0.5) * 8.0]);
        }
        let written = |value: f64| literal(value.classify(), value);
        let singles = [f64::NAN].into_iter().chain(DOUBLE_SIZES.iter().flat_map(|&size| [size, -size]));
        Self {
            singles: singles.map(written).collect(),
            pairs: pairs.into_iter().map(|pair| pair.map(written)).collect(),
        }
    }

    fn integers() -> Self {
        let written = |integer: i32| format!("({integer})");
        let signed = INTEGER_SIZES.iter().flat_map(|&size| [size, -size]).skip(1);
        let mut random = fastrand::Rng::with_seed(0);
        let mut any = || written(random.i32(..) >> random.u32(..32));
        Self {
            singles: [i32::MIN].into_iter().chain(signed).map(written).collect(),
            pairs: (0..RANDOM_PAIRS).map(|_| [any(), any()]).collect(),
        }
    }
}

fn literal(category: FpCategory, value: impl Debug) -> String {
    match category {
        FpCategory::Nan => "nan".to_owned(),
        FpCategory::Subnormal => "0.0".to_owned(),
        _ => format!("({})", format!("{value:?}").replace("inf", "infinity")),
    }
}

/// A pair whose quotient is as near as it can be to halfway between two numbers of so many bits:
/// `halfway * divisor ≡ ±1` in the bits up to the next.
fn hard_quotient(random: &mut fastrand::Rng, bits: u32) -> [u128; 2] {
    let (divisor, modulus) = (u128::from(random.u64(1 << (bits - 1)..1 << bits) | 1), 2 << bits);
    let newton = |inverse: u128, _| inverse.wrapping_mul(2u128.wrapping_sub(divisor.wrapping_mul(inverse)));
    let inverse = (0..5).fold(divisor, newton) % modulus;
    [(inverse.max(modulus - inverse) * divisor + 1) / modulus, divisor]
}

/// Floats that are very nearly the square, or half the square, of a number halfway between two floats.
fn hard_roots() -> impl Iterator<Item = f32> {
    let squares = (1u64 << 24 | 1..1 << 25).step_by(2).map(|halfway| halfway * halfway + 256);
    squares.filter(|square| square % (1 << 25) < 512).map(|square| (square >> 25) as f32)
}

impl Family {
    fn as_columns(&self, operands: &Operands) -> String {
        let crossed = operands.singles.iter().flat_map(|a| operands.singles.iter().map(move |b| (a, b)));
        let pairs = crossed.chain(operands.pairs.iter().map(|[a, b]| (a, b)));
        let rows: String = pairs.map(|(a, b)| format!("{{ a = {a}, b = {b} }}, ")).collect();
        let assign = |(number, operation)| format!("  cases.r{number} = {operation};\n");
        let body: String = self.applied("cases.a", "cases.b").enumerate().map(assign).collect();
        format!("{}table<case> cases = {{ {rows}}};\nvoid main() {{\n{body}}}\n", self.case())
    }

    /// Each step takes another operand as a global, and keeps its results as new rows.
    fn as_globals(&self, operands: &Operands) -> String {
        let (operand, count) = (self.operand, operands.singles.len());
        format!(
            "{}{}table<case> cases(capacity = {});\n{operand} first;\n{operand} second;\nvoid main() {{\n  \
             first = row(singles, lusine.step).a;\n  second = row(singles, ((lusine.step * 7) + 3) % {count}).a;\n  {}  \
             for (each in singles) {{\n    {}    {}  }}\n}}\n",
            self.case(),
            singles(operands),
            count * (2 * count + 1),
            self.insertion("first", "second"),
            self.insertion("each.a", "first"),
            self.insertion("first", "each.a"),
        )
    }

    fn as_constants(&self, operands: &Operands) -> String {
        let constants = &operands.singles[..CONSTANTS];
        let is_binary = self.operations.iter().any(|operation| operation.contains("$b"));
        let mut body = String::new();
        for (constant, other) in constants.iter().zip(constants.iter().cycle().step_by(3).skip(2)) {
            body += &format!("    {}", self.insertion(constant, other));
            if is_binary {
                body +=
                    &format!("    {}    {}", self.insertion("each.a", constant), self.insertion(constant, "each.a"));
            }
        }
        let cases = format!("table<case> cases(capacity = {});", 3 * CONSTANTS * operands.singles.len());
        format!(
            "{}{}{cases}\nvoid main() {{\n  for (each in singles) {{\n{body}  }}\n}}\n",
            self.case(),
            singles(operands)
        )
    }

    fn case(&self) -> String {
        let results: String =
            (0..self.operations.len()).map(|number| format!("  {} r{number};\n", self.result)).collect();
        format!("struct case {{\n  {0} a;\n  {0} b;\n{results}}};\n", self.operand)
    }

    fn applied(&self, a: &str, b: &str) -> impl Iterator<Item = String> {
        self.operations.iter().map(move |operation| format!("({})", operation.replace("$a", a).replace("$b", b)))
    }

    fn insertion(&self, a: &str, b: &str) -> String {
        let results: String =
            self.applied(a, b).enumerate().map(|(number, value)| format!(", r{number} = {value}")).collect();
        format!("insert(cases, {{ a = {a}, b = {b}{results} }});\n")
    }
}

fn singles(operands: &Operands) -> String {
    let rows: String = operands.singles.iter().map(|a| format!("{{ a = {a} }}, ")).collect();
    format!("table<case> singles = {{ {rows}}};\n")
}

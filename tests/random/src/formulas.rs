//! Writes programs of many short formulas over a few operands, to try a driver's rules for joining instructions.
//!
//! Each program takes only some of the operations, so that it holds most ways of nesting those.

use fastrand::Rng;

use crate::Trial;

const FORMULAS: usize = 60;
const OPERATIONS_OF_A_TYPE: usize = 6;

/// In a pattern, `I` stands for an integer, `F` for a float and `B` for a bool.
struct Grammar {
    mark: char,
    name: &'static str,
    /// The patterns are parted by `; `.
    operands: &'static str,
    operations: &'static str,
}

const GRAMMARS: [Grammar; 3] = [
    Grammar {
        mark: 'I',
        name: "integer",
        operands: "r.a; r.a; r.a; r.b; r.b; r.b; r.c; r.c; g; index(r); 0; 1; (-1); 2; 7; 31; 255; 65536; 2147483647",
        operations: "(I + I); (I - I); (I * I); (-I); (~I); abs(I); sign(I); min(I, I); max(I, I); clamp(I, I, I); \
            (I & I); (I | I); (I ^ I); (I << I); (I >> I); (I >>> I); (I << 8); (I >> 16); (I >> 31); (I >>> 24); \
            (I & 255); (I & 65535); (I / (I | 1)); (I % (I | 1)); ((I | 0) / 4); (I % 3); (I % 8); mod(I, 5); \
            (B ? I : I); integer(B); integer(F); bits(F)",
    },
    Grammar {
        mark: 'F',
        name: "float",
        operands: "r.x; r.x; r.x; r.y; r.y; r.y; h; 0.0; 1.0; (-1.0); 0.5; 2.0; 0.3",
        operations: "(F + F); (F - F); (F * F); (F / F); (-F); abs(F); sign(F); min(F, F); max(F, F); \
            clamp(F, 0.0, 1.0); floor(F); ceil(F); trunc(F); round(F); sqrt(F); (B ? F : F); float(I); float(B); \
            from_bits(I)",
    },
    Grammar {
        mark: 'B',
        name: "bool",
        operands: "r.p; (r.a < r.b); (r.c == 0); (r.x < r.y); (g > 2); (h < 0.0)",
        operations: "(I < I); (I <= I); (I == I); (I != I); (F < F); (F >= F); (F == F); (F != F); is_nan(F); \
            is_finite(F); (!B); (B && B); (B || B); (B == B); (B != B)",
    },
];

/// The operands: small numbers, ordinary ones, any bits, and the ends of the ranges.
const START: &str = "integer hash(integer n) { n = n * 0x9e3779b1; n = (n ^ (n >>> 15)) * 0x2c1b3c6d; return n ^ (n >>> 12); }
integer whole(integer n) {
  return n % 7 < 3 ? hash(n) % 4 : n % 7 < 5 ? hash(n) % 40 : n % 7 < 6 ? hash(n) : (1 << 31) + hash(n) % 2;
}
float real(integer n) {
  return n % 7 < 2 ? float(hash(n) % 5) * 0.5 : n % 7 < 5 ? float(hash(n)) * 3e-9 : n % 7 < 6 ? from_bits(hash(n)) : float(hash(n) % 2) / 0.0;
}
integer g = -3;
float h = 0.7;
void start() {
  for (r in t) {
    auto n = hash(index(r)) >>> 8;
    r.a = whole(n); r.b = whole(n / 7); r.c = whole(n / 49); r.x = real(n / 3); r.y = real(n / 21); r.p = n % 2 == 0;
  }
}
";

/// The program of a seed.
pub fn formula_program(seed: u64) -> Trial {
    let mut random = Rng::with_seed(seed);
    let operations =
        GRAMMARS.map(|grammar| random.choose_multiple(grammar.operations.split("; "), OPERATIONS_OF_A_TYPE));
    let mut writer = Writer { random, operations };
    let (mut fields, mut body) = (String::new(), String::new());
    for number in 0..FORMULAS {
        let (ty, depth) = ([0, 0, 0, 1, 1, 2][number % 6], writer.random.usize(2..=3));
        fields += &format!("  {} f{number};\n", GRAMMARS[ty].name);
        body += &format!("    r.f{number} = {};\n", writer.formula(ty, depth));
    }
    let source = format!(
        "struct s {{\n  integer a; integer b; integer c; float x; float y; bool p;\n{fields}}};\n\
         table<s> t(rows = 200);\n{START}void main() {{\n  for (r in t) {{\n{body}  }}\n  g += 5;\n  h -= 1.3;\n}}\n"
    );
    Trial::new(format!("formulas-{seed}"), source, 2)
}

struct Writer {
    random: Rng,
    /// For each grammar, the operations that this program takes.
    operations: [Vec<&'static str>; 3],
}

impl Writer {
    fn formula(&mut self, ty: usize, depth: usize) -> String {
        let patterns =
            if depth == 0 { &Vec::from_iter(GRAMMARS[ty].operands.split("; ")) } else { &self.operations[ty] };
        let pattern = patterns[self.random.usize(..patterns.len())];
        let fill = |letter: char| match GRAMMARS.iter().position(|grammar| grammar.mark == letter) {
            Some(inner) => {
                let depth = if self.random.usize(..4) == 0 { 0 } else { depth - 1 };
                self.formula(inner, depth)
            }
            None => letter.to_string(),
        };
        pattern.chars().map(fill).collect()
    }
}

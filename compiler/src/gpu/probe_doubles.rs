//! The probe of doubles, which a device's own binary64 must pass before a program uses it.

use super::probe::{CASES, THREADS};
use super::wgsl::exact_with_doubles;
use super::{Arithmetic, Probe};
use crate::flow::Double;
use crate::flow::doubles::split;
use crate::program::Precision;

/// What each of a case's results is of.
const TRIALS: [&str; 16] = [
    "(a + b) - a",
    "a - b",
    "a * b",
    "b * 0.1 + a",
    "a / b",
    "sqrt(a)",
    "(a - a) + b * 0",
    "comparing a with b",
    "round(a)",
    "floor(b)",
    "-(sqrt(2) * a - b)",
    "a - (b * b - a * 0.1)",
    "-(sqrt(2) * b) + 0.1 + third",
    "b * third * 0.1",
    "sqrt(a) * sqrt(a)",
    "a / b * b",
];

/// The probe of the device's own binary64, or else of arithmetic in integers, with the helps that its floats need. It
/// tries `more` pairs of doubles after its own, which must be normal or 0, and a multiple of 64.
pub fn probe_doubles(native: bool, arithmetic: Arithmetic, more: &[[f64; 2]]) -> Probe {
    let least = f64::MIN_POSITIVE;
    #[rustfmt::skip]
    let corners = [
        0.0, -0.0, 1.0, -2.5, 0.5, 1f64.next_down(), 1f64.next_down().next_down(), -4.5e15, f64::MAX, 1e-160,
        least, least.next_up(), (2.0 * least).next_down(), f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
    ];
    let directed = corners.into_iter().flat_map(|a| corners.map(|b| [a, b]));
    // Normal numbers of both signs, near enough in size for their sums to round.
    let number = |seed: u64| seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_pow(3) & !(0x7f8 << 52) | 0x3f8 << 52;
    let scattered = (1..).map(|seed| [2 * seed, 2 * seed + 1].map(number).map(f64::from_bits));
    let pairs: Vec<[f64; 2]> = directed.chain(scattered).take(CASES as usize).chain(more.iter().copied()).collect();
    Probe {
        source: exact_with_doubles(native) + include_str!("wgsl/probe_doubles.wgsl"),
        workgroups: pairs.len() as u32 / THREADS,
        inputs: pairs.iter().flatten().flat_map(|double| split(*double)).collect(),
        expected: pairs.iter().flat_map(|[a, b]| expected(split(*a), split(*b))).flatten().collect(),
        trials: &TRIALS,
        precision: Precision::Double,
        candidates: vec![arithmetic],
    }
}

/// What `probe_doubles.wgsl` should give for two doubles.
fn expected(a: [u32; 2], b: [u32; 2]) -> [[u32; 2]; 16] {
    use Double::{Add, Divide, Equal, Floor, Less, LessEqual, Multiply, Round, Sqrt, Subtract};
    let (of, [zero, tenth, third, root]) = (Double::evaluate, [0.0, 0.1, 1.0 / 3.0, 2f64.sqrt()].map(split));
    let fails = |op, x, y| 1 - of(op, x, y)[0];
    [
        of(Subtract, of(Add, a, b), a),
        of(Subtract, a, b),
        of(Multiply, a, b),
        of(Add, of(Multiply, b, tenth), a),
        of(Divide, a, b),
        of(Sqrt, a, zero),
        of(Add, of(Subtract, a, a), of(Multiply, b, zero)),
        [fails(Less, a, b) + 2 * fails(LessEqual, a, b) + 4 * fails(Equal, a, b), fails(Equal, a, a)],
        of(Round, a, zero),
        of(Floor, b, zero),
        of(Subtract, zero, of(Subtract, of(Multiply, root, a), b)),
        of(Subtract, a, of(Subtract, of(Multiply, b, b), of(Multiply, a, tenth))),
        of(Add, of(Subtract, tenth, of(Multiply, root, b)), third),
        of(Multiply, of(Multiply, b, third), tenth),
        of(Multiply, of(Sqrt, a, zero), of(Sqrt, a, zero)),
        of(Multiply, of(Divide, a, b), b),
    ]
}

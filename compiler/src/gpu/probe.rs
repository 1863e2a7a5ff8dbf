//! The start-up probe, which finds how a device can be made to do the language's arithmetic, if it can.

use serde::Serialize;

use super::wgsl::EXACT;
use crate::flow::{Binary, Kind, Unary, evaluate_binary, evaluate_unary};
use crate::program::Precision;

pub(super) const CASES: u32 = 384;
pub(super) const THREADS: u32 = 64;
/// What each of a case's results is of.
const TRIALS: [&str; 16] = [
    "(a + b) - a",
    "a - b",
    "a * b",
    "a * b * 0.1 + a",
    "a / b",
    "sqrt(a)",
    "a - a, or b * 0",
    "comparing a with b",
    "min(a, b) or max(a, b)",
    "round(a), floor(b) or integer(a)",
    "float(bits(a)), or fma",
    "dividing integers",
    "a * b + a * 0.3",
    "b + 0.1 + 0.7, or b * 0.1 * 0.7",
    "sqrt(a) * sqrt(a)",
    "a / b * b",
];

/// The values of the overrides that every shader declares, by their names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Arithmetic {
    pub flush_by_hand: bool,
    pub fused: bool,
    pub capped: bool,
    /// True only of a shader that is compiled by [`marked_spirv`](super::marked_spirv).
    pub marked: bool,
    pub nan_by_bits: bool,
}

impl Arithmetic {
    pub fn overrides(self) -> [(&'static str, f64); 5] {
        let Self { flush_by_hand, fused, capped, marked, nan_by_bits } = self;
        [
            ("flush_by_hand", flush_by_hand),
            ("fused", fused),
            ("capped", capped),
            ("marked", marked),
            ("nan_by_bits", nan_by_bits),
        ]
        .map(|(name, set)| (name, f64::from(set)))
    }

    /// What is done in place of the device, which costs time, in words.
    pub fn helps(self) -> Vec<&'static str> {
        let helps = [
            (self.flush_by_hand, "flushing"),
            (!self.fused, "quotients and roots"),
            (self.nan_by_bits, "comparisons with nan"),
        ];
        helps.into_iter().filter_map(|(needed, help)| needed.then_some(help)).collect()
    }
}

/// A shader whose binding 0 is a uniform buffer of zeros, 1 the `inputs`, and 2 one word more than `expected`.
///
/// A player takes the first of the `candidates` with which the shader writes what is expected. The last word is then
/// 1 if the device cuts long loops short, and gives `capped`.
#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    pub source: String,
    pub workgroups: u32,
    pub inputs: Vec<u32>,
    pub expected: Vec<u32>,
    /// Each pair of inputs, `a` and `b`, has a result for each of these.
    pub trials: &'static [&'static str],
    /// That of the inputs, and of the results.
    #[serde(skip)]
    pub precision: Precision,
    /// The fastest first.
    pub candidates: Vec<Arithmetic>,
}

impl Probe {
    /// Says what the first of the wrong `results` is of.
    pub fn first_mistake(&self, results: &[u32]) -> Option<String> {
        let wrong = self.expected.iter().zip(results).position(|(expected, result)| expected != result)?;
        let width = self.precision.width() as usize;
        let (case, trial) = (wrong / width / self.trials.len(), self.trials[wrong / width % self.trials.len()]);
        let [a, b] = [0, 1].map(|side| {
            let number = self.precision.value(&self.inputs[(2 * case + side) * width..]);
            if width == 1 { format!("{:?}", number as f32) } else { format!("{number:?}") }.to_lowercase()
        });
        Some(format!("{trial} is wrong for a = {a} and b = {b}"))
    }
}

pub fn probe() -> Probe {
    let least = f32::MIN_POSITIVE;
    #[rustfmt::skip]
    let corners = [
        0.0, -0.0, 1.0, -2.5, 0.5, 1.0f32.next_down(), 1.0f32.next_down().next_down(), 3e9, f32::MAX, 1e-20,
        least, least.next_up(), (2.0 * least).next_down(), f32::INFINITY, f32::NEG_INFINITY, f32::NAN,
    ];
    let directed = corners.iter().flat_map(|a| corners.iter().flat_map(move |b| [a.to_bits(), b.to_bits()]));
    // Normal numbers of both signs, near enough in size for their sums to round.
    let scattered = (1u32..).map(|seed| (seed.wrapping_mul(0x9e37_79b1).wrapping_pow(3) & 0x83ff_ffff) | 0x3c00_0000);
    let inputs: Vec<u32> = directed.chain(scattered).take(2 * CASES as usize).collect();
    let candidates = |nan_by_bits| {
        [(false, true), (true, true), (false, false), (true, false)].map(|(flush_by_hand, fused)| Arithmetic {
            flush_by_hand,
            fused,
            nan_by_bits,
            ..Arithmetic::default()
        })
    };
    Probe {
        source: format!("{EXACT}\n{}", include_str!("wgsl/probe.wgsl")),
        workgroups: CASES / THREADS,
        expected: inputs.chunks(2).flat_map(|pair| expected(pair[0], pair[1])).collect(),
        inputs,
        trials: &TRIALS,
        precision: Precision::Float,
        candidates: [false, true].map(candidates).concat(),
    }
}

/// What `probe.wgsl` should give for two floats.
fn expected(a: u32, b: u32) -> [u32; 16] {
    use Binary::{Add, Divide, Equal, Less, LessEqual, Max, Min, Multiply, Remainder, Subtract};
    let (of, to) = (|op, x, y| evaluate_binary(op, Kind::Float, x, y), |op, x| evaluate_unary(op, Kind::Float, x));
    let divided = |op| evaluate_binary(op, Kind::Integer, a, (b as i32 >> 12) as u32 | 1);
    let mixed = |words: &[u32]| {
        words.iter().zip([1u32, 3, 5]).fold(0u32, |sum, (word, weight)| sum.wrapping_add(word.wrapping_mul(weight)))
    };
    [
        of(Subtract, of(Add, a, b), a),
        of(Subtract, a, b),
        of(Multiply, a, b),
        of(Add, of(Multiply, of(Multiply, a, b), 0.1f32.to_bits()), a),
        of(Divide, a, b),
        to(Unary::Sqrt, a),
        of(Subtract, a, a) ^ (of(Multiply, b, 0) >> 1),
        7 - of(Less, a, b) - 2 * of(LessEqual, a, b) - 4 * of(Equal, a, a),
        mixed(&[of(Min, a, b), of(Max, a, b)]),
        mixed(&[to(Unary::Round, a), to(Unary::Floor, b), to(Unary::ToInteger, a)]),
        evaluate_unary(Unary::ToFloat, Kind::Integer, a),
        mixed(&[divided(Divide), divided(Remainder)]),
        of(Add, of(Multiply, a, b), of(Multiply, a, 0.3f32.to_bits())),
        mixed(&[Add, Multiply].map(|op| of(op, of(op, b, 0.1f32.to_bits()), 0.7f32.to_bits()))),
        of(Multiply, to(Unary::Sqrt, a), to(Unary::Sqrt, a)),
        of(Multiply, of(Divide, a, b), b),
    ]
}

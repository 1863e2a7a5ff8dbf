//! The start-up probe, which finds how a device can be made to do the language's arithmetic, if it can.

use serde::Serialize;

use super::wgsl::EXACT;
use crate::flow::{Binary, Kind, Unary, evaluate_binary, evaluate_unary};

const CASES: u32 = 384;
const THREADS: u32 = 64;

/// The values of the overrides that every shader declares, by their names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Arithmetic {
    pub flush_by_hand: bool,
    pub fused: bool,
    pub capped: bool,
    /// True only of a shader that is compiled by [`marked_spirv`](super::marked_spirv).
    pub marked: bool,
}

impl Arithmetic {
    pub fn overrides(self) -> [(&'static str, f64); 4] {
        let Self { flush_by_hand, fused, capped, marked } = self;
        [("flush_by_hand", flush_by_hand), ("fused", fused), ("capped", capped), ("marked", marked)]
            .map(|(name, set)| (name, f64::from(set)))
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
    /// The fastest first.
    pub candidates: Vec<Arithmetic>,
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
    let candidate = |(flush_by_hand, fused)| Arithmetic { flush_by_hand, fused, ..Arithmetic::default() };
    Probe {
        source: format!("{EXACT}\n{}", include_str!("wgsl/probe.wgsl")),
        workgroups: CASES / THREADS,
        expected: inputs.chunks(2).flat_map(|pair| expected(pair[0], pair[1])).collect(),
        inputs,
        candidates: [(false, true), (true, true), (false, false), (true, false)].map(candidate).into(),
    }
}

/// What `probe.wgsl` should give for two floats.
fn expected(a: u32, b: u32) -> [u32; 14] {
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
    ]
}

//! The elementary functions stay within 4 units in the last place of their binary64 values, over their whole range.
//!
//! `LUSINE_SWEEP=100` tries a hundred times as many arguments.

use std::f64::consts::{FRAC_PI_2, LN_2};

use lusine_runtime::{Device, Program, Simulation};

const BOUND: f64 = 4.0;
/// The circular functions are accurate up to here, and only in range beyond.
const LARGEST_ANGLE: f32 = 65536.0;

type Exact = fn(f64) -> f64;

#[test]
fn functions_of_one_argument_keep_their_bound() {
    let functions: [(&str, Exact); 19] = [
        ("cbrt", f64::cbrt),
        ("exp", f64::exp),
        ("exp2", f64::exp2),
        ("expm1", f64::exp_m1),
        ("log", f64::ln),
        ("log2", f64::log2),
        ("log10", f64::log10),
        ("log1p", f64::ln_1p),
        ("asin", f64::asin),
        ("acos", f64::acos),
        ("atan", f64::atan),
        ("sinh", f64::sinh),
        ("cosh", f64::cosh),
        ("tanh", f64::tanh),
        ("asinh", libm::asinh),
        ("acosh", |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        ("atanh", libm::atanh),
        ("erf", libm::erf),
        ("erfc", libm::erfc),
    ];
    let arguments: Vec<_> = whole_range().map(|x| (x, 0.0)).collect();
    for (name, exact) in functions {
        assert_accurate(&format!("{name}(t.x)"), &arguments, |x, _| exact(x));
    }
}

#[test]
fn circular_functions_keep_their_bound_and_then_their_range() {
    // Next to a multiple of a quarter turn, nearly all of the angle cancels.
    let quarters = (1..41722).map(|k| f64::from(k) * FRAC_PI_2);
    let hardest = quarters.filter(|&angle| (f64::from(angle as f32) - angle).abs() < 1e-5).map(|angle| angle as f32);
    let angles = whole_range().chain(hardest).map(|x| (x, 0.0));
    let (huge, ordinary): (Vec<_>, Vec<_>) = angles.partition(|(x, _)| x.is_finite() && x.abs() > LARGEST_ANGLE);
    let functions: [(&str, Exact, f32); 3] =
        [("sin", f64::sin, 1.0), ("cos", f64::cos, 1.0), ("tan", f64::tan, f32::MAX)];
    for (name, exact, largest) in functions {
        let call = format!("{name}(t.x)");
        assert_accurate(&call, &ordinary, |x, _| exact(x));
        assert!(evaluate(&call, &huge).iter().all(|result| result.abs() <= largest), "{call} leaves its range");
    }
}

#[test]
fn pow_keeps_its_bound() {
    let bases = patterns(3000).chain(spread(3000, 0.6, 1.5)).chain((0..200).map(|i| nudged(1.0, i - 100)));
    let mut arguments = special_pairs();
    for (x, logarithm) in bases.zip(spread(usize::MAX, -91.0, 91.0)) {
        let y = logarithm / x.abs().ln();
        arguments.extend([(x.abs(), y), (x, y.round()), (x, logarithm / 30.0)]);
    }
    assert_accurate("pow(t.x, t.y)", &arguments, f64::powf);
}

#[test]
fn pow_is_exact_for_the_first_power_and_for_powers_of_two() {
    let first = patterns(500).filter(|x| !x.is_nan()).map(|x| (clean(x), 1.0));
    let arguments: Vec<_> = first.chain((-126..128).map(|n| (2.0, n as f32))).collect();
    let exact: Vec<_> = arguments.iter().map(|&(x, y)| f64::from(x).powi(y as i32) as f32).collect();
    assert_eq!(evaluate("pow(t.x, t.y)", &arguments), exact);
}

#[test]
fn atan2_and_hypot_keep_their_bound() {
    let mut arguments = special_pairs();
    arguments.extend(patterns(8000).zip(spread(8000, -3.0, 3.0)).map(|(x, slope)| (x, x * slope)));
    arguments.extend(patterns(2000).zip(patterns(4000).step_by(2)));
    assert_accurate("atan2(t.y, t.x)", &arguments, |x, y| y.atan2(x));
    assert_accurate("hypot(t.x, t.y)", &arguments, f64::hypot);
}

fn assert_accurate(call: &str, arguments: &[(f32, f32)], exact: impl Fn(f64, f64) -> f64) {
    for (&(x, y), got) in arguments.iter().zip(evaluate(call, arguments)) {
        let expected = exact(clean(x).into(), clean(y).into());
        let error = error_in_ulps(got, expected);
        assert!(error <= BOUND, "{call} at x = {x:e}, y = {y:e} is {got:e}, {error:.2} ulp from {expected:e}");
    }
}

/// The value of an expression in `t.x` and `t.y` for each pair, from the reference interpreter.
fn evaluate(call: &str, arguments: &[(f32, f32)]) -> Vec<f32> {
    let source = format!(
        "struct trial {{ float x; float y; float result; }};
         table<trial> trials(rows = {});
         void main() {{ for (t in trials) t.result = {call}; }}",
        arguments.len()
    );
    let mut simulation = Simulation::new(&Program::from_text(&source).unwrap(), &Device::reference()).unwrap();
    let (x, y): (Vec<f32>, Vec<f32>) = arguments.iter().copied().unzip();
    simulation.write("trials.x", &x).unwrap();
    simulation.write("trials.y", &y).unwrap();
    simulation.step(1).unwrap();
    simulation.read("trials.result").unwrap()
}

/// Infinity stands for everything from 2¹²⁸ up, and 0 for everything below 2⁻¹²⁶.
fn error_in_ulps(got: f32, expected: f64) -> f64 {
    if got.is_nan() || expected.is_nan() {
        return if got.is_nan() == expected.is_nan() { 0.0 } else { f64::INFINITY };
    }
    let (least, most) = (2f64.powi(-126), 2f64.powi(128));
    let expected = expected.clamp(-most, most);
    let got = if got == 0.0 { expected.clamp(-least, least) } else { f64::from(got).clamp(-most, most) };
    let exponent = expected.abs().log2().floor().clamp(-126.0, 127.0);
    (got - expected).abs() / (exponent - 23.0).exp2()
}

/// The value that the language sees: it has one zero and no subnormals.
fn clean(x: f32) -> f32 {
    if x.abs() < f32::MIN_POSITIVE { 0.0 } else { x }
}

/// Bit patterns of every size, more of the sizes at which the functions change most, and the edges.
fn whole_range() -> impl Iterator<Item = f32> {
    let seams =
        [0.5, 0.625, 1.0, 0.5 * LN_2 as f32, 0.5f32.sqrt(), 2f32.sqrt(), 2f32.sqrt() - 1.0, 20.0, LARGEST_ANGLE];
    let limits = [126.0, 128.0, 126.0 * LN_2 as f32, 128.0 * LN_2 as f32, 129.0 * LN_2 as f32];
    let edges = seams.into_iter().chain(limits).flat_map(|edge| (-4..=4).map(move |steps| nudged(edge, steps)));
    let inner = spread(3000, -2.0, 2.0).chain(spread(1000, -10.0, 10.0)).chain(spread(3000, -130.0, 130.0));
    patterns(6000).chain(inner).chain(edges.flat_map(|x| [x, -x])).chain(specials())
}

fn specials() -> impl Iterator<Item = f32> {
    let ordinary = [0.5, nudged(1.0, -1), 1.0, nudged(1.0, 1), 2.0, 3.0, 16_777_215.0, 16_777_216.0];
    let sizes = ordinary.into_iter().chain([f32::MIN_POSITIVE, f32::MAX, f32::INFINITY]);
    sizes.flat_map(|x| [x, -x]).chain([0.0, f32::NAN])
}

fn special_pairs() -> Vec<(f32, f32)> {
    specials().flat_map(|x| specials().map(move |y| (x, y))).collect()
}

fn nudged(x: f32, steps: i32) -> f32 {
    f32::from_bits(x.to_bits().wrapping_add_signed(steps))
}

/// Words that cover all 32 bits evenly, by steps of the golden ratio.
fn words(count: usize) -> impl Iterator<Item = u32> {
    let sweep = std::env::var("LUSINE_SWEEP").map_or(1, |times| times.parse().unwrap());
    (0..count.saturating_mul(sweep)).map(|i| (i as u32).wrapping_mul(0x9e37_79b9))
}

fn patterns(count: usize) -> impl Iterator<Item = f32> {
    words(count).map(f32::from_bits)
}

/// Numbers between two bounds, in an order unrelated to that of [`patterns`].
fn spread(count: usize, low: f64, high: f64) -> impl Iterator<Item = f32> {
    words(count).map(move |word| (low + (high - low) * f64::from(word.swap_bytes()) / 2f64.powi(32)) as f32)
}

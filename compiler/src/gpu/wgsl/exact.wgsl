// The language's arithmetic, from operations that a driver may not fuse, regroup or approximate.

// Whether the device keeps subnormals, or flushes them otherwise than after rounding.
override flush_by_hand: bool = true;
// Whether `fma` rounds once.
override fused: bool = false;
// Whether the device silently leaves loops after some number of rounds.
override capped: bool = false;
// Whether the driver has been told not to fuse or regroup sums and products, which then need not be hidden from it.
override marked: bool = false;
// Whether the driver takes it that no float is `nan`, as Metal's does, so that a comparison must look at the bits.
override nan_by_bits: bool = false;

struct Arguments { zero: u32, other_zero: u32, branch_zero: u32, first: u32, end: u32, a: u32, b: u32, stride: u32,
                   @align(64) given: array<vec4<u32>, 12> }
@group(0) @binding(0) var<uniform> arguments: Arguments;

// All are 0, but the driver cannot know it, nor that they are equal. Whatever may decide a branch by itself is hidden
// by `branch_zero`: inside that branch the driver may learn its value, and must not learn that of `zero`.
var<private> zero: u32;
var<private> other_zero: u32;
var<private> branch_zero: u32;
// 0 too, and the driver cannot know that it is the same in every lane.
var<private> varying_zero: u32;

// `layer` is the workgroup's z, always 0. Without it Mesa would try to specialise the shader to its uniform values.
fn begin(layer: u32) {
  zero = arguments.zero | layer;
  other_zero = arguments.other_zero | layer;
  branch_zero = arguments.branch_zero | layer;
}

const SIGN = 0x80000000u;
const SIZE = 0x7fffffffu;
const INFINITE = 0x7f800000u;
const NAN = 0x7fc00000u;

fn opaque(word: u32) -> f32 { return bitcast<f32>(word | zero); }
fn opaque_to_branch(word: u32) -> f32 { return bitcast<f32>(word | branch_zero); }
fn pin(x: f32) -> f32 { return opaque(bitcast<u32>(x)); }
// Keeps `x - x` and `x == x` from being simplified.
fn apart(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) | other_zero); }
// Keeps a comparison from being turned around, which is wrong for `nan`.
fn truth(holds: bool) -> bool { return (select(0u, 1u, holds) | branch_zero) != 0u; }
fn by_lane(holds: bool) -> bool { return (select(0u, 1u, holds) | varying_zero) != 0u; }

fn is_nan(x: f32) -> bool { return (bitcast<u32>(x) & SIZE) > INFINITE; }
fn ordered(a: f32, b: f32) -> bool {
  if (nan_by_bits) { return (max(bitcast<u32>(apart(a)) & SIZE, bitcast<u32>(apart(b)) & SIZE) | branch_zero) <= INFINITE; }
  return true;
}
fn less(a: f32, b: f32) -> bool { return truth(a < b) & ordered(a, b); }
fn at_most(a: f32, b: f32) -> bool { return truth(a <= apart(b)) & ordered(a, b); }
fn equal(a: f32, b: f32) -> bool { return truth(a == apart(b)) & ordered(a, b); }

fn from_bits(word: u32) -> f32 { return opaque(select(word, 0u, (word & INFINITE) == 0u)); }

fn to_bits(x: f32) -> i32 {
  let word = bitcast<u32>(x);
  return bitcast<i32>(select(select(word, 0u, (word & INFINITE) == 0u), NAN, is_nan(x)));
}

fn hide(x: f32) -> f32 {
  if (marked) { return x; }
  return pin(x);
}

fn settle(x: f32) -> f32 {
  if (flush_by_hand) { return from_bits(bitcast<u32>(x)); }
  return hide(x);
}

fn add(a: f32, b: f32) -> f32 { return settle(a + b); }
// NVIDIA's driver moves a minus sign into the sums behind `b`. The sums that it writes have no mark, and get fused.
fn subtract(a: f32, b: f32) -> f32 { return settle(a - apart(b)); }

fn multiply(a: f32, b: f32) -> f32 {
  if (!flush_by_hand) { return settle(a * b); }
  let product = bitcast<u32>(a * b) | zero;
  // Near the least normal number, only a product four times as large is rounded to 24 bits.
  let larger = (bitcast<u32>(pin(a * 4.0) * b) | zero) & SIZE;
  let tiny = select(0u, (product & SIGN) | 0x00800000u, larger == 0x01800000u);
  return opaque(select(product, tiny, (product & SIZE) <= 0x00800000u));
}

// `less`, for a choice that no branch depends on. It need only keep the choice from becoming the device's own `min`.
fn precedes(a: f32, b: f32) -> bool {
  if (marked && !nan_by_bits) { return (a < b) & ((other_zero | branch_zero) == 0u); }
  return less(a, b);
}

fn least(a: f32, b: f32) -> f32 { return select(a, b, precedes(b, a) | is_nan(b)); }
fn greatest(a: f32, b: f32) -> f32 { return select(a, b, precedes(a, b) | is_nan(b)); }

fn to_integer(x: f32) -> i32 {
  let word = bitcast<u32>(x);
  let saturated = select(bitcast<i32>(SIZE + (word >> 31u)), 0i, is_nan(x));
  return select(i32(x), saturated, (word & SIZE) >= 0x4f000000u);
}

// `first + rest * scale`, where `rest` is right to one part in 2^21. Rounding keeps order, so it stays `sure` if a little
// less and a little more round alike, and `size` shows that no remainder that matters was small enough to be flushed.
// The program never sees `first`, so a driver cannot share the remainder's product with one such as `sqrt(x) * sqrt(x)`.
fn corrected(first: f32, rest: f32, scale: f32, size: f32, sure: ptr<function, bool>) -> f32 {
  let low = hide(fma(rest, scale * 0.99999905, first));
  let high = hide(fma(rest, scale * 1.00000095, first));
  *sure &= (low == high) & ordered(low, high) & (size > 1e-28);
  return pin(low);
}

// A quotient that is nearly always right: the device's own, corrected by its remainder.
fn guess_quotient(a: f32, b: f32, sure: ptr<function, bool>) -> f32 {
  if (!fused) { return opaque(divide_words(bitcast<u32>(a), bitcast<u32>(b))); }
  let inverse = hide(1.0 / b);
  let first = hide(a * inverse);
  // A subnormal inverse has too few bits.
  if (flush_by_hand) { *sure &= abs(b) < 1e37; }
  return corrected(first, hide(fma(-b, first, a)) * inverse, 1.0, min(abs(a), abs(first)), sure);
}

fn divide(a: f32, b: f32) -> f32 {
  var sure = fused;
  if (fused) {
    let guess = guess_quotient(a, b, &sure);
    if (sure) { return guess; }
  }
  return opaque(divide_words(bitcast<u32>(a), bitcast<u32>(b)));
}

fn divide_words(a: u32, b: u32) -> u32 {
  let top = a & SIZE;
  let bottom = b & SIZE;
  let sign = (a ^ select(b, 0u, bottom == 0u)) & SIGN;
  if (max(top, bottom) > INFINITE || (top == bottom && (top == 0u || top == INFINITE))) { return NAN; }
  if (top == INFINITE || bottom == 0u) { return sign | INFINITE; }
  if (top == 0u || bottom == INFINITE) { return 0u; }
  let divisor = (b & 0x7fffffu) | 0x800000u;
  let short = u32((a & 0x7fffffu) < (b & 0x7fffffu));
  let dividend = ((a & 0x7fffffu) | 0x800000u) << short;
  let exponent = i32(top >> 23u) - i32(bottom >> 23u) + 127 - i32(short);
  // An estimate, corrected twice by its exact remainder. A quotient is never a tie.
  let inverse = 1.0 / f32(divisor);
  var quotient = u32(f32(dividend) * inverse * 8388608.0);
  quotient += bitcast<u32>(i32(round(f32(bitcast<i32>((dividend << 23u) - quotient * divisor)) * inverse)));
  let twice = 2 * bitcast<i32>((dividend << 23u) - quotient * divisor);
  quotient += u32(twice > i32(divisor)) - u32(twice < -i32(divisor));
  if (exponent <= 0) { return 0u; }
  return sign | select((u32(exponent - 1) << 23u) + quotient, INFINITE, exponent >= 255);
}

fn guess_root(x: f32, sure: ptr<function, bool>) -> f32 {
  if (!fused) { return opaque(root_word(bitcast<u32>(x))); }
  let inverse = hide(inverseSqrt(x));
  let first = hide(x * inverse);
  return corrected(first, hide(fma(-first, first, x)) * inverse, 0.5, x, sure);
}

fn root(x: f32) -> f32 {
  var sure = fused;
  if (fused) {
    let guess = guess_root(x, &sure);
    if (sure) { return guess; }
  }
  return opaque(root_word(bitcast<u32>(x)));
}

fn root_word(x: u32) -> u32 {
  if ((x & SIZE) == 0u || x == INFINITE) { return x & SIZE; }
  if (x > INFINITE) { return NAN; }
  let odd = 1u - ((x >> 23u) & 1u);
  let square = ((x & 0x7fffffu) | 0x800000u) << odd;
  var side = u32(sqrt(f32(square)) * 2896.3093);
  side += bitcast<u32>(i32(round(f32(bitcast<i32>((square << 23u) - side * side)) * 0.5 / f32(side))));
  let rest = bitcast<i32>((square << 23u) - side * side);
  side += u32(rest > i32(side)) - u32(rest <= -i32(side));
  return ((((x >> 23u) - odd + 125u) >> 1u) << 23u) + side;
}

// Drivers disagree about negative operands of `/` and `%`, so these use sizes alone.
fn magnitude(a: i32) -> u32 { return select(bitcast<u32>(a), 0u - bitcast<u32>(a), a < 0); }
fn with_sign(size: u32, negative: bool) -> i32 { return bitcast<i32>(select(size, 0u - size, negative)); }
fn quotient_of(a: i32, b: i32) -> i32 { return with_sign(magnitude(a) / magnitude(b), (a ^ b) < 0); }
fn remainder_of(a: i32, b: i32) -> i32 { return with_sign(magnitude(a) % magnitude(b), a < 0); }

// On a device that caps loops, once the rounds are spent every later loop ends after its first.
fn loops_are_cut() -> bool {
  var trail = 0u;
  for (var round = branch_zero; round < 8u + (arguments.end >> 31u); round++) { trail = trail * 3u + 1u; }
  return trail != 3280u;
}

// What doubles need on every device. Sums, products and comparisons follow, in its own binary64 or in integers.

// The low word, then the high one. The same pair stands for an integer of 64 bits, whose arithmetic wraps.
alias Double = vec2<u32>;
alias Long = vec2<u32>;

const EXPONENT = 0x7ff00000u;
const SIGN_AND_EXPONENT = 0xfff00000u;
const DOUBLE_NAN = Double(0u, 0x7ff80000u);

fn long_sum(a: Long, b: Long) -> Long {
  let low = a.x + b.x;
  return Long(low, a.y + b.y + u32(low < a.x));
}
fn long_difference(a: Long, b: Long) -> Long { return Long(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }
fn is_below(a: Long, b: Long) -> bool { return select((a.y < b.y), (a.x < b.x), a.y == b.y); }
fn is_negative(a: Long) -> bool { return a.y >= SIGN; }
// By fewer than 32 places.
fn raised(a: Long, places: u32) -> Long {
  return Long(a.x << places, (a.y << places) | ((a.x >> 1u) >> (31u - places)));
}
fn extended(a: i32) -> Long { return bitcast<Long>(vec2(a, a >> 31u)); }
fn roughly(a: Long) -> f32 { return f32(bitcast<i32>(a.y)) * 4294967296.0 + f32(a.x); }

// Of a float below 2^22 in size.
fn nearest_integer(x: f32) -> i32 { return bitcast<i32>(x + 12582912.0) - 0x4b400000; }

fn long_product(digit: i32, b: Long) -> Long {
  let a = bitcast<u32>(digit);
  let middle = (a >> 16u) * (b.x & 0xffffu) + (((a & 0xffffu) * (b.x & 0xffffu)) >> 16u);
  let carried = (middle >> 16u) + (((a & 0xffffu) * (b.x >> 16u) + (middle & 0xffffu)) >> 16u);
  return Long(a * b.x, a * b.y + (a >> 16u) * (b.x >> 16u) + carried - select(0u, b.x, digit < 0));
}

fn size_of(x: Double) -> u32 { return x.y & SIZE; }
fn exponent_of(x: Double) -> i32 { return i32(size_of(x) >> 20u); }
// Of a normal number, with its leading 1.
fn significand(x: Double) -> Long { return Long(x.x, (x.y & 0xfffffu) | 0x100000u); }

// From 2^-400 to 2^400, where nothing that is worked out from two such numbers overflows or is subnormal.
fn is_moderate(high: u32) -> bool { return high - 0x26f00000u < 0x32000000u; }

// Mends a `result` whose biased `exponent` may be out of range, and whose rounding may have raised that by 1.
fn bounded_double(result: Double, sign: u32, exponent: i32) -> Double {
  let rises = select(0u, result.y, result.y == (sign | 0x100000u));
  let beyond = select(select(0u, rises, exponent == 0), sign | EXPONENT, exponent > 0);
  return select(Double(0u, beyond), result, bitcast<u32>(exponent - 1) < 2046u);
}

// A quotient or a root so far, and what it leaves over. Either may be a little too large.
struct Digits { found: Long, rest: Long }

// Each further digit is estimated in floats, and its error is left to the next by the exact remainder.
fn divide_further(so_far: Digits, places: u32, divisor: Long, inverse: f32) -> Digits {
  let digit = nearest_integer(roughly(so_far.rest) * (inverse * f32(1u << places)));
  let rest = long_difference(raised(so_far.rest, places), long_product(digit, divisor));
  return Digits(long_sum(raised(so_far.found, places), extended(digit)), rest);
}

fn divide_in_integers(a: Double, b: Double) -> Double {
  let top = size_of(a) | varying_zero;
  let bottom = size_of(b) | varying_zero;
  let divisor = significand(b);
  let short = u32(is_below(significand(a), divisor));
  let inverse = 1.0 / roughly(divisor);
  var digits = divide_further(Digits(Long(), raised(significand(a), short)), 17u, divisor, inverse);
  digits = divide_further(digits, 17u, divisor, inverse);
  digits = divide_further(digits, 18u, divisor, inverse);
  // A quotient is never a tie.
  let twice = raised(digits.rest, 1u);
  let last = i32(is_negative(long_difference(divisor, twice))) - i32(is_negative(long_sum(divisor, twice)));
  let bits = long_sum(digits.found, extended(last));
  // The leading 1 of a significand adds to the exponent, here and wherever a double is put together.
  let scale = (a.y & SIGN_AND_EXPONENT) - (b.y & SIGN_AND_EXPONENT);
  var quotient = Double(bits.x, scale + (1022u - short) * 0x100000u + bits.y);
  if (!is_moderate(top) | !is_moderate(bottom)) {
    let sign = (a.y ^ select(b.y, 0u, bottom == 0u)) & SIGN;
    quotient = bounded_double(quotient, sign, exponent_of(a) - exponent_of(b) + 1023 - i32(short));
    // These must not seem the same in every lane, which `varying_zero` sees to.
    let vanishes = (top == 0u) | (bottom == EXPONENT);
    let grows = (top == EXPONENT) | (bottom == 0u);
    quotient = select(quotient, Double(0u, select(0u, sign | EXPONENT, grows)), vanishes | grows);
    quotient = select(quotient, DOUBLE_NAN, (max(top, bottom) > EXPONENT) | (vanishes & grows));
  }
  return quotient;
}

// 13 more places. `inverse` is 2^13 over twice the root so far.
fn root_further(so_far: Digits, inverse: f32) -> Digits {
  let digit = nearest_integer(roughly(so_far.rest) * inverse);
  let before = raised(so_far.found, 13u);
  let after = long_sum(before, extended(digit));
  return Digits(after, long_difference(raised(so_far.rest, 26u), long_product(digit, long_sum(before, after))));
}

fn root_in_integers(x: Double) -> Double {
  let odd = 1u - ((x.y >> 20u) & 1u);
  let square = raised(significand(x), odd);
  let side = sqrt(roughly(square));
  let first = extended(i32(side));
  let inverse = 4096.0 / side;
  var digits = root_further(Digits(first, long_difference(square, long_product(i32(side), first))), inverse);
  digits = root_further(digits, inverse / 8192.0);
  let is_short = is_negative(long_difference(digits.found, digits.rest));
  let is_long = is_negative(long_difference(long_sum(digits.found, digits.rest), Long(1u, 0u)));
  let rounded = long_sum(digits.found, extended(i32(is_short) - i32(is_long)));
  let root = Double(rounded.x, (((x.y + 0x3fd00000u) >> 1u) & EXPONENT) + rounded.y);
  let is_its_own = (size_of(x) == 0u) | (x.y == EXPONENT);
  return select(select(root, DOUBLE_NAN, x.y > EXPONENT), Double(0u, size_of(x)), is_its_own);
}

// Keeps `x - x` from being simplified.
fn subtract_doubles(a: Double, b: Double) -> Double { return add_doubles(a, Double(b.x, b.y ^ (SIGN | other_zero))); }

// From 2^52 on, every double is whole.
fn round_double(x: Double) -> Double {
  let large = Double(0u, (x.y & SIGN) | 0x43300000u | zero);
  return select(x, subtract_doubles(add_doubles(x, large), large), size_of(x) < 0x43300000u);
}

fn floor_double(x: Double) -> Double {
  let nearest = round_double(x);
  return add_doubles(nearest, Double(0u, select(0u, 0xbff00000u, double_is_less(x, nearest)) | zero));
}

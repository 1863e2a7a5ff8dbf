// Doubles in integers, for a device that has no binary64 or an inexact one. Nothing here branches.

// `bits` has its top bit set, and its last one too if any below that were lost.
fn rounded_double(sign: u32, exponent: i32, bits: Long) -> Double {
  let kept = Long((bits.x >> 11u) | (bits.y << 21u), bits.y >> 11u);
  let up = ((bits.x & 0x7ffu) + (kept.x & 1u) + 0x3ffu) >> 11u;
  return packed_double(sign, exponent, long_sum(kept, Long(up, 0u)));
}

// `a` moved down, with its last bit set if any that was set is lost.
fn lowered(a: Long, places: u32) -> Long {
  let near = select(a, Long(a.y | u32(a.x != 0u), 0u), places >= 32u);
  let rest = min(places, 63u) & 31u;
  let lost = (near.x << 1u) << (31u - rest);
  return Long((near.x >> rest) | ((near.y << 1u) << (31u - rest)) | u32(lost != 0u), near.y >> rest);
}

fn add_doubles(a: Double, b: Double) -> Double {
  let swapped = is_below(Long(a.x, size_of(a)), Long(b.x, size_of(b)));
  let large = select(a, b, swapped);
  let small = select(b, a, swapped);
  let first = raised(significand(large), 10u);
  let second = lowered(raised(significand(small), 10u), u32(exponent_of(large) - exponent_of(small)));
  let opposed = (a.y ^ b.y) >= SIGN;
  let total = select(long_sum(first, second), long_difference(first, second), opposed);
  let is_short = total.y == 0u;
  let upper = select(total, Long(0u, total.x), is_short);
  let places = countLeadingZeros(upper.y | 1u);
  let exponent = select(exponent_of(large) + 1 - i32(places) - select(0, 32, is_short), -1, upper.y == 0u);
  var sum = rounded_double(large.y & SIGN, exponent, raised(upper, places));
  sum = select(sum, large, (size_of(small) == 0u) | (size_of(large) >= EXPONENT));
  return select(sum, DOUBLE_NAN, (size_of(small) == EXPONENT) & opposed);
}

// In digits of 14 bits, so that four products of digits and a carry add up within a word.
fn digits_of(x: Double) -> vec4<u32> {
  let whole = significand(x);
  return vec4(whole.x & 0x3fffu, (whole.x >> 14u) & 0x3fffu, ((whole.x >> 28u) | (whole.y << 4u)) & 0x3fffu, whole.y >> 10u);
}

fn multiply_doubles(a: Double, b: Double) -> Double {
  let x = digits_of(a);
  let y = digits_of(b);
  let c0 = x.x * y.x;
  let c1 = (c0 >> 14u) + x.x * y.y + x.y * y.x;
  let c2 = (c1 >> 14u) + x.x * y.z + x.y * y.y + x.z * y.x;
  let c3 = (c2 >> 14u) + x.x * y.w + x.y * y.z + x.z * y.y + x.w * y.x;
  let c4 = (c3 >> 14u) + x.y * y.w + x.z * y.z + x.w * y.y;
  let c5 = (c4 >> 14u) + x.z * y.w + x.w * y.z;
  let c6 = (c5 >> 14u) + x.w * y.w;
  let lost = u32(((c0 | c1 | c2) & 0x3fffu) != 0u);
  let top = Long((c3 & 0x3fffu) | ((c4 & 0x3fffu) << 14u) | (c5 << 28u) | lost, ((c5 & 0x3fffu) >> 4u) | (c6 << 10u));
  let short = 1u - (top.y >> 31u);
  let sign = (a.y ^ b.y) & SIGN;
  var product = rounded_double(sign, exponent_of(a) + exponent_of(b) - 1022 - i32(short), raised(top, short));
  let least = min(size_of(a), size_of(b));
  let most = max(size_of(a), size_of(b));
  product = select(product, Double(), least == 0u);
  let beyond = select(Double(0u, sign | EXPONENT), DOUBLE_NAN, (least == 0u) | (most > EXPONENT));
  return select(product, beyond, most >= EXPONENT);
}

fn divide_doubles(a: Double, b: Double) -> Double { return divide_in_integers(a, b); }
fn double_root(x: Double) -> Double { return root_in_integers(x); }
fn guess_double_quotient(a: Double, b: Double, sure: ptr<function, bool>) -> Double { return divide_in_integers(a, b); }
fn guess_double_root(x: Double, sure: ptr<function, bool>) -> Double { return root_in_integers(x); }

// An integer that sorts as `x` does, the same for both zeros.
fn rank_of(x: Double) -> Long {
  return select(Long(x.x, x.y | SIGN), long_difference(Long(0u, SIGN), Long(x.x, size_of(x))), is_negative(x));
}
fn are_numbers(a: Double, b: Double) -> bool { return (max(size_of(a), size_of(b)) | veil) <= EXPONENT; }

fn double_is_less(a: Double, b: Double) -> bool { return is_below(rank_of(a), rank_of(b)) & are_numbers(a, b); }
fn double_is_at_most(a: Double, b: Double) -> bool { return !is_below(rank_of(b), rank_of(a)) & are_numbers(a, b); }
fn double_is_equal(a: Double, b: Double) -> bool { return all(rank_of(a) == rank_of(b)) & are_numbers(a, b); }

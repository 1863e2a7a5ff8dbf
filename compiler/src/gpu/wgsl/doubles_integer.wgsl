// Doubles in integers, for a device that has no binary64 or an inexact one. Shifts are written as products where they can
// be, since a device multiplies and adds in one operation, beside its other work.

// The 53 bits nearest to `bits`, which has its top bit set, and its last one too if any below that were lost.
fn rounded_long(bits: Long) -> Long {
  let kept = Long((bits.x >> 11u) | (bits.y << 21u), bits.y >> 11u);
  return long_sum(kept, Long(((bits.x & 0x7ffu) + (kept.x & 1u) + 0x3ffu) >> 11u, 0u));
}

// Whether a result of this biased exponent is normal, even if rounding raises it.
fn is_usual(exponent: i32) -> bool { return bitcast<u32>(exponent - 1) < 2046u; }
fn usual_double(sign: u32, exponent: i32, bits: Long) -> Double {
  return Double(bits.x, sign | (bitcast<u32>(exponent - 1) * 0x100000u + bits.y));
}

// `a` moved down, with its last bit set if any that was set is lost.
fn lowered(a: Long, places: u32) -> Long {
  let near = select(a, Long(a.y | min(a.x, 1u), 0u), places >= 32u);
  let rest = min(places, 63u) & 31u;
  let factor = 2u << (rest ^ 31u);
  return Long((near.y * factor + (near.x >> rest)) | min(near.x * factor, 1u), near.y >> rest);
}

fn add_doubles(a: Double, b: Double) -> Double {
  let swapped = size_of(a) < size_of(b) + u32(a.x < b.x);
  let large = select(a, b, swapped);
  let top = max(size_of(a), size_of(b));
  let bottom = min(size_of(a), size_of(b));
  let small = Long(select(b.x, a.x, swapped), min(bottom, (bottom & 0xfffffu) | 0x100000u));
  let first = raised(significand(large), 10u);
  // All ones if the signs differ. The 1 that completes the negation fits below the bits of `first`.
  let opposed = bitcast<u32>(bitcast<i32>(a.y ^ b.y) >> 31u);
  let second = lowered(raised(small, 10u), (top >> 20u) - (bottom >> 20u)) ^ Long(opposed);
  let total = long_sum(Long(first.x - opposed, first.y), second);
  let upper = select(total, Long(0u, total.x), total.y == 0u);
  let leading = firstLeadingBit(upper.y) & 31u;
  let factor = SIGN >> leading;
  let bits = rounded_long(Long(upper.x * factor, upper.y * factor + ((upper.x >> 1u) >> leading)));
  let exponent = i32((top >> 20u) + leading) - select(30, 62, total.y == 0u);
  var sum = usual_double(large.y & SIGN, exponent, bits);
  if (!is_usual(exponent) | (upper.y == 0u) | (top >= EXPONENT)) {
    // A sum that small is exact, so rounding cannot make it normal.
    let beyond = select(0u, (large.y & SIGN) | EXPONENT, (exponent > 2046) | (top == EXPONENT));
    sum = Double(0u, select(beyond, DOUBLE_NAN.y, (top > EXPONENT) | ((bottom & opposed) == EXPONENT)));
  }
  return sum;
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
  let sum4 = x.y * y.w + x.z * y.z + x.w * y.y;
  let sum5 = x.z * y.w + x.w * y.z;
  let c5 = (((c3 >> 14u) + sum4) >> 14u) + sum5;
  // The product's bits from the 42nd on.
  let lost = min((c0 | c1 | c2) & 0x3fffu, 1u);
  let top = Long((c3 + sum4 * 0x4000u + sum5 * 0x10000000u) | lost, (c5 >> 4u) + x.w * y.w * 0x400u);
  let is_long = top.y >= SIGN;
  let bits = rounded_long(select(raised(top, 1u), top, is_long));
  let sign = (a.y ^ b.y) & SIGN;
  let exponent = exponent_of(a) + exponent_of(b) - select(1023, 1022, is_long);
  let least = min(size_of(a), size_of(b));
  let most = max(size_of(a), size_of(b));
  var product = usual_double(sign, exponent, bits);
  if (!is_usual(exponent) | (least == 0u) | (most >= EXPONENT)) {
    let rises = (exponent == 0) & (least != 0u) & (bits.y == 0x200000u);
    let beyond = select(select(0u, product.y, rises), sign | EXPONENT, (exponent > 2046) | (most == EXPONENT));
    product = Double(0u, select(beyond, DOUBLE_NAN.y, most + u32(least == 0u) > EXPONENT));
  }
  return product;
}

fn enlarge_double(a: Double, b: Double) -> Double { return multiply_doubles(a, b); }
fn divide_doubles(a: Double, b: Double) -> Double { return divide_in_integers(a, b); }
fn double_root(x: Double) -> Double { return root_in_integers(x); }

// An integer that sorts as `x` does, the same for both zeros.
fn rank_of(x: Double) -> Long {
  return select(Long(x.x, x.y | SIGN), long_difference(Long(0u, SIGN), Long(x.x, size_of(x))), is_negative(x));
}
fn are_numbers(a: Double, b: Double) -> bool { return (max(size_of(a), size_of(b)) | veil) <= EXPONENT; }

fn double_is_less(a: Double, b: Double) -> bool { return is_below(rank_of(a), rank_of(b)) & are_numbers(a, b); }
fn double_is_at_most(a: Double, b: Double) -> bool { return !is_below(rank_of(b), rank_of(a)) & are_numbers(a, b); }
fn double_is_equal(a: Double, b: Double) -> bool { return all(rank_of(a) == rank_of(b)) & are_numbers(a, b); }

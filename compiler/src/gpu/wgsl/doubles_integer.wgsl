// Doubles in integers, for a device that has no binary64 or an inexact one. Shifts are written as products where they
// can be, since a device multiplies and adds in one operation, beside its other work.

// The 53 bits nearest to `bits`, which has its top bit set, and its last one too if any below that were lost.
fn rounded_long(bits: Long) -> Long {
  let kept = Long((bits.x >> 11u) | (bits.y << 21u), bits.y >> 11u);
  return long_sum(kept, Long(((bits.x & 0x7ffu) + (kept.x & 1u) + 0x3ffu) >> 11u, 0u));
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
  let leading = firstLeadingBit(total.y);
  let factor = SIGN >> leading;
  let bits = rounded_long(Long(total.x * factor, total.y * factor + ((total.x >> 1u) >> leading)));
  var sum = Double(bits.x, (large.y & SIGN_AND_EXPONENT) + (leading - 31u) * 0x100000u + bits.y);
  if (!is_moderate(top) | (total.y == 0u)) {
    // Where a whole word has cancelled, what is left needs no rounding.
    let last = firstLeadingBit(total.x) & 31u;
    let left = total.x << (last ^ 31u);
    let short = Double(left << 21u, (large.y & SIGN_AND_EXPONENT) + (last - 63u) * 0x100000u + (left >> 11u));
    let exponent = i32((top >> 20u) + select(leading + 32u, last, total.y == 0u)) - 62;
    sum = bounded_double(select(sum, short, total.y == 0u), large.y & SIGN, select(exponent, -1, all(total == Long())));
    sum = select(sum, Double(0u, select(large.y, DOUBLE_NAN.y, (bottom & opposed) == EXPONENT)), top >= EXPONENT);
  }
  return sum;
}

// In digits of 14 bits, so that four products of digits and a carry add up within a word.
fn digits_of(x: Double) -> vec4<u32> {
  let whole = significand(x);
  let third = (whole.x >> 28u) | (whole.y << 4u);
  return vec4(whole.x & 0x3fffu, (whole.x >> 14u) & 0x3fffu, third & 0x3fffu, whole.y >> 10u);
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
  let bias = select(0x40000000u, 0x3ff00000u, is_long);
  var product = Double(bits.x, (a.y & SIGN_AND_EXPONENT) + (b.y & SIGN_AND_EXPONENT) - bias + bits.y);
  if (!is_moderate(size_of(a)) | !is_moderate(size_of(b))) {
    let sign = (a.y ^ b.y) & SIGN;
    let most = max(size_of(a), size_of(b));
    let has_zero = min(size_of(a), size_of(b)) == 0u;
    let exponent = exponent_of(a) + exponent_of(b) - 1023 + i32(is_long);
    product = bounded_double(product, sign, select(exponent, -1, has_zero));
    let beyond = select(sign | EXPONENT, DOUBLE_NAN.y, most + u32(has_zero) > EXPONENT);
    product = select(product, Double(0u, beyond), most >= EXPONENT);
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
fn are_numbers(a: Double, b: Double) -> bool { return (max(size_of(a), size_of(b)) | branch_zero) <= EXPONENT; }

fn double_is_less(a: Double, b: Double) -> bool { return is_below(rank_of(a), rank_of(b)) & are_numbers(a, b); }
fn double_is_at_most(a: Double, b: Double) -> bool { return !is_below(rank_of(b), rank_of(a)) & are_numbers(a, b); }
fn double_is_equal(a: Double, b: Double) -> bool { return all(rank_of(a) == rank_of(b)) & are_numbers(a, b); }

// Doubles in the device's own binary64. That keeps subnormals, so each result is flushed by hand, which also keeps the
// driver from fusing it with the next operation.

fn joined(x: Double) -> f64 { return bitcast<f64>(u64(x.x) | (u64(x.y) << 32u)); }

fn words_of(x: f64) -> Double {
  let bits = bitcast<u64>(x);
  return Double(u32(bits & 0xfffffffflu), u32(bits >> 32u));
}

fn add_doubles(a: Double, b: Double) -> Double {
  let sum = words_of(joined(a) + joined(b));
  return select(sum, Double(zero), (sum.y & EXPONENT) == 0u);
}

// Near the least normal number, only a product twice as large is rounded to 53 bits.
fn multiply_doubles(a: Double, b: Double) -> Double {
  let twice = words_of(hidden_double(joined(a) + joined(a)) * joined(b));
  return select(words_of(joined(a) * joined(b)), Double(zero), (twice.y & 0x7fe00000u) == 0u);
}

// A product needs no flushing if one factor is at least 1 in size.
fn enlarge_double(a: Double, b: Double) -> Double { return words_of(hidden_double(joined(a) * joined(b))); }

fn hidden_double(x: f64) -> f64 {
  if (marked) { return x; }
  return joined(words_of(x) | Double(0u, zero));
}

// As `corrected` is for floats. `rest` is right to one part in 2^40.
fn corrected_double(first: f64, rest: f64, scale: f64, sure: ptr<function, bool>) -> Double {
  let low = words_of(fma(rest, scale * 0.999999999985lf, first));
  let high = words_of(fma(rest, scale * 1.000000000015lf, first));
  *sure &= low.x == high.x;
  return low | Double(0u, zero);
}

// A float near the significand of `x`, from 1 to 2, or with `odd` from 2 to 4.
fn leading(x: Double, odd: u32) -> f32 {
  return bitcast<f32>((((x.y << 3u) | (x.x >> 29u)) & 0x7fffffu) | (0x3f800000u + (odd << 23u)));
}

// A positive float, with `change` added to the high word that it has as a double.
fn rescaled(x: f32, change: u32) -> f64 {
  let word = bitcast<u32>(x);
  return joined(Double(word << 29u, (word >> 3u) + 0x38000000u + change));
}

// A device whose `fma` rounds twice is a processor, whose own quotients and roots are exact. The probe bears that out.
fn own_quotient(a: Double, b: Double) -> Double {
  let divisor = joined(Double(b.x, select(b.y, 0u, b.y == SIGN) | other_zero));
  let twice = words_of(hidden_double(joined(a) + joined(a)) / divisor);
  return select(words_of(joined(a) / divisor), Double(zero), (twice.y & 0x7fe00000u) == 0u);
}

// The device's quotient of floats has 21 bits, and one step of Newton's method doubles them.
fn guess_double_quotient(a: Double, b: Double, sure: ptr<function, bool>) -> Double {
  if (!fused) { return own_quotient(a, b); }
  let rough = rescaled(1.0 / leading(b, 0u), 0x3ff00000u - (b.y & 0xfff00000u));
  let inverse = fma(fma(-joined(b), rough, 1.0lf), rough, rough);
  let first = hidden_double(joined(a) * inverse);
  *sure &= is_moderate(size_of(b)) & (is_moderate(size_of(a)) | (size_of(a) == 0u));
  return corrected_double(first, hidden_double(fma(-joined(b), first, joined(a)) * inverse), 1.0lf, sure);
}

fn divide_doubles(a: Double, b: Double) -> Double {
  var sure = true;
  let guess = guess_double_quotient(a, b, &sure);
  if (!fused || sure) { return guess; }
  return divide_in_integers(a, b) | Double(0u, zero);
}

fn guess_double_root(x: Double, sure: ptr<function, bool>) -> Double {
  if (!fused) { return words_of(sqrt(joined(x))) | Double(0u, zero); }
  let odd = 1u - ((x.y >> 20u) & 1u);
  let rough = rescaled(inverseSqrt(leading(x, odd)), 0x20000000u - (((x.y + 0x100000u) >> 1u) & EXPONENT));
  let error = fma(-hidden_double(joined(x) * rough), rough, 1.0lf);
  let inverse = fma(hidden_double(0.5lf * rough), error, rough);
  let first = hidden_double(joined(x) * inverse);
  *sure &= is_moderate(x.y) | (x.y == 0u);
  return corrected_double(first, hidden_double(fma(-first, first, joined(x)) * inverse), 0.5lf, sure);
}

fn double_root(x: Double) -> Double {
  var sure = true;
  let guess = guess_double_root(x, &sure);
  if (!fused || sure) { return guess; }
  return root_in_integers(x) | Double(0u, zero);
}

fn double_is_less(a: Double, b: Double) -> bool { return truth(joined(a) < joined(b)); }
fn double_is_at_most(a: Double, b: Double) -> bool { return truth(joined(a) <= joined(b | Double(0u, other_zero))); }
fn double_is_equal(a: Double, b: Double) -> bool { return truth(joined(a) == joined(b | Double(0u, other_zero))); }

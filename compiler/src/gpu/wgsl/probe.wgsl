@group(0) @binding(1) var<storage, read> inputs: array<u32>;
@group(0) @binding(2) var<storage, read_write> outputs: array<u32>;

// The bits of `x` with one zero and one `nan`, but any subnormal as it is.
fn raw(x: f32) -> u32 {
  let word = bitcast<u32>(x);
  return select(select(word, 0u, word == SIGN), NAN, is_nan(x));
}

fn fuses() -> bool {
  let x = opaque(0x3f800001u);
  return fma(x, x, opaque(0xbf800002u)) > 0.0;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(workgroup_id) group: vec3<u32>) {
  begin(group.z);
  let a = bitcast<f32>(inputs[2u * id.x]);
  let b = bitcast<f32>(inputs[2u * id.x + 1u]);
  let i = bitcast<i32>(a);
  let j = (bitcast<i32>(b) >> 12u) | 1;
  let at = 16u * id.x;
  outputs[at] = raw(subtract(add(a, b), a));
  outputs[at + 1u] = raw(subtract(a, b));
  outputs[at + 2u] = raw(multiply(a, b));
  outputs[at + 3u] = raw(add(multiply(multiply(a, b), 0.1), a));
  outputs[at + 4u] = raw(divide(a, b));
  outputs[at + 5u] = raw(root(a));
  outputs[at + 6u] = raw(subtract(a, a)) ^ (raw(multiply(b, opaque_to_branch(0u))) >> 1u);
  outputs[at + 7u] = u32(!less(a, b)) + 2u * u32(!at_most(a, b)) + 4u * u32(!equal(a, a));
  outputs[at + 8u] = raw(least(a, b)) + 3u * raw(greatest(a, b));
  outputs[at + 9u] = raw(pin(round(a))) + 3u * raw(pin(floor(b))) + 5u * bitcast<u32>(to_integer(a));
  outputs[at + 10u] = raw(pin(f32(i))) + u32(fused && !fuses());
  outputs[at + 11u] = bitcast<u32>(quotient_of(i, j) + 3 * remainder_of(i, j));
  outputs[at + 12u] = 0u;
  if (!less(a, a)) { outputs[at + 12u] = raw(add(multiply(a, b), multiply(a, 0.3))); }
  outputs[at + 13u] = raw(add(add(b, 0.1), 0.7)) + 3u * raw(multiply(multiply(b, 0.1), 0.7));
  outputs[at + 14u] = raw(multiply(root(a), root(a)));
  outputs[at + 15u] = raw(multiply(divide(a, b), b));
  if (id.x == 0u) {
    var trail = 1u;
    for (var round = zero; round < 70000u + other_zero; round++) { trail = (trail * 3u) | 1u; }
    outputs[arrayLength(&outputs) - 1u] = u32(loops_are_cut() || trail == 0u);
  }
}

@group(0) @binding(1) var<storage, read> inputs: array<Double>;
@group(0) @binding(2) var<storage, read_write> outputs: array<u32>;

const TENTH = Double(0x9999999au, 0x3fb99999u);
const ROOT = Double(0x667f3bcdu, 0x3ff6a09eu);
const THIRD = Double(0x55555555u, 0x3fd55555u);

// Cleans the high word alone, as the host does, so that a subnormal shows, and so does a `nan` with a low word.
fn put(result: u32, x: Double) {
  outputs[2u * result] = x.x;
  outputs[2u * result + 1u] = select(select(x.y, 0u, size_of(x) == 0u), DOUBLE_NAN.y, size_of(x) > EXPONENT);
}

fn negated(x: Double) -> Double { return Double(x.x, x.y ^ SIGN); }

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(workgroup_id) group: vec3<u32>) {
  begin(group.z);
  let a = inputs[2u * id.x];
  let b = inputs[2u * id.x + 1u];
  let at = 16u * id.x;
  put(at, subtract_doubles(add_doubles(a, b), a));
  put(at + 1u, subtract_doubles(a, b));
  put(at + 2u, multiply_doubles(a, b));
  put(at + 3u, add_doubles(multiply_doubles(b, TENTH), a));
  put(at + 4u, divide_doubles(a, b));
  put(at + 5u, double_root(a));
  put(at + 6u, add_doubles(subtract_doubles(a, a), multiply_doubles(b, Double(0u, branch_zero))));
  let order = u32(!double_is_less(a, b)) + 2u * u32(!double_is_at_most(a, b)) + 4u * u32(!double_is_equal(a, b));
  put(at + 7u, Double(order, u32(!double_is_equal(a, a))));
  put(at + 8u, round_double(a));
  put(at + 9u, floor_double(b));
  put(at + 10u, negated(subtract_doubles(enlarge_double(ROOT, a), b)));
  put(at + 11u, subtract_doubles(a, subtract_doubles(multiply_doubles(b, b), multiply_doubles(a, TENTH))));
  put(at + 12u, add_doubles(add_doubles(negated(enlarge_double(ROOT, b)), TENTH), THIRD));
  put(at + 13u, multiply_doubles(multiply_doubles(b, THIRD), TENTH));
  put(at + 14u, multiply_doubles(double_root(a), double_root(a)));
  put(at + 15u, multiply_doubles(divide_doubles(a, b), b));
}

// Lays up to four columns side by side, a row of the table at a time.

struct Arguments {
  // The first word of each column in its buffer.
  starts: vec4<u32>,
  columns: u32,
  // Where the table's number of rows lies in `state`. Rows past it are written as zeros.
  count: u32,
  capacity: u32,
  // The words of a row in `rows`, and the first of them that this dispatch writes.
  width: u32,
  first: u32,
  // Each `line` rows start at a multiple of `pitch` words.
  line: u32,
  pitch: u32,
  // Whether the four floats are packed into a word of bytes.
  packed: u32,
}

@group(0) @binding(0) var<uniform> given: Arguments;
@group(0) @binding(1) var<storage, read_write> rows: array<u32>;
@group(0) @binding(2) var<storage, read> state: array<u32>;
@group(0) @binding(3) var<storage, read> a: array<u32>;
@group(0) @binding(4) var<storage, read> b: array<u32>;
@group(0) @binding(5) var<storage, read> c: array<u32>;
@group(0) @binding(6) var<storage, read> d: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
  let row = id.y * groups.x * 64u + id.x;
  if row >= given.capacity { return; }
  var words = vec4<u32>();
  if row < state[given.count] {
    let at = given.starts + row;
    // A colour of three channels is opaque.
    words = vec4(a[at.x], b[at.y], c[at.z], select(bitcast<u32>(1.0f), d[at.w], given.columns == 4u));
  }
  let place = row / given.line * given.pitch + row % given.line * given.width + given.first;
  if given.packed != 0u {
    rows[place] = pack4x8unorm(bitcast<vec4<f32>>(words));
  } else {
    for (var word = 0u; word < min(4u, given.width - given.first); word++) { rows[place + word] = words[word]; }
  }
}

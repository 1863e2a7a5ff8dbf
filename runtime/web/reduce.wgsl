// Reduces one column to what a page shows. Both players run this; `panels/reduce.rs` does the same on the host.

struct Arguments {
  // Where each relation that leads to the column starts in its buffer, and how many there are.
  links: vec4<u32>,
  depth: u32,
  // Where the column starts, the word of `state` that counts the first table's rows, and where the result starts.
  column: u32,
  row_count: u32,
  output: u32,
  // For `rows`, `origin.x` is the first row and `size.x` the count. For `histogram`, `size.x` is the number of bins.
  // For `voxels`, `origin` is the number of them along each axis.
  origin: vec3<u32>,
  stride: u32,
  size: vec2<u32>,
  lattice: vec2<u32>,
  low: f32,
  high: f32,
  is_float: u32,
  // The rows from one cell to the next along each axis. For `cells`, the axis that is sliced comes last.
  steps: vec3<u32>,
}

@group(0) @binding(0) var<uniform> given: Arguments;
@group(0) @binding(1) var<storage, read_write> output: array<atomic<u32>>;
@group(0) @binding(2) var<storage> state: array<u32>;
@group(0) @binding(3) var<storage> column: array<u32>;
@group(0) @binding(4) var<storage> link_0: array<u32>;
@group(0) @binding(5) var<storage> link_1: array<u32>;
@group(0) @binding(6) var<storage> link_2: array<u32>;
@group(0) @binding(7) var<storage> link_3: array<u32>;

const NONE = 0xffffffffu;
const NAN = 0x7fc00000u;
const INFINITY = 0x7f800000u;
const SIGN = 0x80000000u;
const THREADS = 256u;

// The row whose word stands for `first`, or `NONE`.
fn follow(first: u32) -> u32 {
  var row = first;
  if given.depth > 0u { row = link_0[given.links.x + row]; }
  if given.depth > 1u && row != NONE { row = link_1[given.links.y + row]; }
  if given.depth > 2u && row != NONE { row = link_2[given.links.z + row]; }
  if given.depth > 3u && row != NONE { row = link_3[given.links.w + row]; }
  return row;
}

// A row that is past the end, or reached through `none`, gives `nan`.
fn word_of(row: u32) -> u32 {
  if row >= state[given.row_count] { return NAN; }
  let reached = follow(row);
  if reached == NONE { return NAN; }
  return column[given.column + reached];
}

// One word for each block of `stride` by `stride` cells, x fastest. Floats give their mean, or a `nan` or an infinity
// if the block holds one; anything else gives its first cell.
@compute @workgroup_size(THREADS)
fn cells(@builtin(global_invocation_id) id: vec3<u32>) {
  if id.x >= given.size.x * given.size.y { return; }
  let first = given.origin.xy + vec2(id.x % given.size.x, id.x / given.size.x) * given.stride;
  let sides = min(vec2(given.stride), given.lattice - first);
  let corner = dot(vec3(first, given.origin.z), given.steps);
  var result = word_of(corner);
  if given.is_float != 0u && given.stride > 1u {
    let weight = 1.0 / f32(sides.x * sides.y);
    var mean = 0.0;
    var special = 0u;
    for (var at = 0u; at < sides.x * sides.y; at++) {
      let word = word_of(corner + dot(vec2(at % sides.x, at / sides.x), given.steps.xy));
      if (word & INFINITY) == INFINITY { special |= word; } else { mean += bitcast<f32>(word) * weight; }
    }
    result = select(bitcast<u32>(mean), special, special != 0u);
  }
  atomicStore(&output[given.output + id.x], result);
}

// The bits of a binary16, cut toward zero, with nothing subnormal or infinite: how far from `low` to `high` a word is.
fn half_share(word: u32) -> u32 {
  var share = f32(bitcast<i32>(word));
  if given.is_float != 0u {
    if (word & ~SIGN) > INFINITY { return 0x7e00u; }
    if (word & ~SIGN) == INFINITY { return ((word & SIGN) >> 16u) | 0x7bffu; }
    share = bitcast<f32>(word);
  }
  share = (share - given.low) / (given.high - given.low);
  if abs(share) < 6.104e-5 { return 0u; }
  return ((bitcast<u32>(share) & SIGN) >> 16u) | ((bitcast<u32>(min(abs(share), 65504.0)) - (112u << 23u)) >> 13u);
}

// Half a word, the low one first, for every `stride`th cell along each axis, x fastest.
@compute @workgroup_size(THREADS)
fn voxels(@builtin(global_invocation_id) id: vec3<u32>) {
  let size = given.origin;
  let count = size.x * size.y * size.z;
  if 2u * id.x >= count { return; }
  var result = 0u;
  for (var at = 2u * id.x; at < min(2u * id.x + 2u, count); at++) {
    let cell = vec3(at % size.x, at / size.x % size.y, at / (size.x * size.y));
    result |= half_share(word_of(dot(cell * given.stride, given.steps))) << (16u * (at & 1u));
  }
  atomicStore(&output[given.output + id.x], result);
}

// One word for each run of `stride` rows, from a row scattered within it so that patterns in a table do not alias.
@compute @workgroup_size(THREADS)
fn rows(@builtin(global_invocation_id) id: vec3<u32>) {
  if id.x >= given.size.x { return; }
  let spread = id.x * 0x9e3779b9u;
  let scatter = (((spread ^ (spread >> 15u)) * 0x85ebca77u) >> 12u) % given.stride;
  atomicStore(&output[given.output + id.x], word_of(given.origin.x + id.x * given.stride + scatter));
}

// Floats' words as integers in the floats' order.
fn ordered(word: u32) -> u32 {
  return select(word | SIGN, ~word, word >= SIGN);
}

const LEAST = 0u;
const GREATEST = 1u;
const BELOW = 2u;
const ABOVE = 3u;
const NANS = 4u;
const FIRST_BIN = 5u;
const NEAR_SLOTS = 2048u;
var<workgroup> near: array<atomic<u32>, NEAR_SLOTS>;

fn slot_of(word: u32) -> u32 {
  if (word & ~SIGN) > INFINITY { return NANS; }
  if (word & ~SIGN) == INFINITY { return select(ABOVE, BELOW, word >= SIGN); }
  let value = bitcast<f32>(word);
  if value < given.low { return BELOW; }
  if value > given.high { return ABOVE; }
  let share = (value - given.low) / (given.high - given.low);
  return FIRST_BIN + min(u32(share * f32(given.size.x)), given.size.x - 1u);
}

// Over every row: the least finite value (`ordered`, inverted), the greatest (`ordered`), the rows below `low`, above
// `high` and `nan`, and then the rows in each bin. The output starts as zeros.
@compute @workgroup_size(THREADS)
fn histogram(
  @builtin(global_invocation_id) id: vec3<u32>,
  @builtin(local_invocation_index) thread: u32,
  @builtin(num_workgroups) groups: vec3<u32>,
) {
  var ends = vec2(0u);
  for (var row = id.x; row < state[given.row_count]; row += groups.x * THREADS) {
    let reached = follow(row);
    if reached == NONE { continue; }
    var word = column[given.column + reached];
    if given.is_float == 0u { word = bitcast<u32>(f32(bitcast<i32>(word))); }
    if (word & INFINITY) != INFINITY { ends = max(ends, vec2(~ordered(word), ordered(word))); }
    let slot = slot_of(word);
    if slot < NEAR_SLOTS { atomicAdd(&near[slot], 1u); } else { atomicAdd(&output[given.output + slot], 1u); }
  }
  atomicMax(&near[LEAST], ends.x);
  atomicMax(&near[GREATEST], ends.y);
  workgroupBarrier();
  for (var slot = thread; slot < min(FIRST_BIN + given.size.x, NEAR_SLOTS); slot += THREADS) {
    let word = atomicLoad(&near[slot]);
    if slot <= GREATEST { atomicMax(&output[given.output + slot], word); } else { atomicAdd(&output[given.output + slot], word); }
  }
}

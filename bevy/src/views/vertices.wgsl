// Makes vertices as Bevy lays them out: a position, a normal, texture coordinates, and for instances a colour.

struct Given {
  rows: u32,
  words: array<u32>,
}

@group(0) @binding(0) var<storage, read> given: Given;
@group(0) @binding(1) var<storage, read> rows: array<f32>;
@group(0) @binding(2) var<storage, read_write> vertices: array<vec4<f32>>;

fn write(first: u32, position: vec3<f32>, normal: vec3<f32>, uv: vec2<f32>) {
  vertices[first] = vec4(position, normal.x);
  vertices[first + 1u] = vec4(normal.yz, uv);
}

fn height(x: u32, y: u32) -> f32 {
  return rows[y * given.words[0] + x];
}

// The words are the lattice's size and spacing.
@compute @workgroup_size(64)
fn ground(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
  let vertex = id.y * groups.x * 64u + id.x;
  if vertex >= given.rows { return; }
  let size = vec2(given.words[0], given.words[1]);
  let spacing = bitcast<f32>(given.words[2]);
  let cell = vec2(vertex % size.x, vertex / size.x);
  let low = max(cell, vec2(1u)) - 1u;
  let high = min(cell + 1u, size - 1u);
  let rise = vec2(height(high.x, cell.y) - height(low.x, cell.y), height(cell.x, high.y) - height(cell.x, low.y));
  let slope = rise / (vec2<f32>(high - low) * spacing);
  let centre = vec2<f32>(cell) + 0.5;
  let position = vec3(centre.x * spacing, rows[vertex], centre.y * spacing);
  write(2u * vertex, position, normalize(vec3(-slope.x, 1.0, -slope.y)), centre / vec2<f32>(size));
}

// `length` floats of the rows, and `otherwise` for the rest.
fn part(first: u32, length: u32, otherwise: vec4<f32>) -> vec4<f32> {
  var value = otherwise;
  for (var at = 0u; at < length; at++) { value[at] = rows[first + at]; }
  return value;
}

fn shape(first: u32) -> vec4<f32> {
  return bitcast<vec4<f32>>(vec4(given.words[first], given.words[first + 1u], given.words[first + 2u], given.words[first + 3u]));
}

fn from_srgb(colour: vec3<f32>) -> vec3<f32> {
  return select(pow((colour + 0.055) / 1.055, vec3(2.4)), colour / 12.92, colour <= vec3(0.04045));
}

// The words are the lengths of a row's position, scale and colour, then the number of the shape's vertices, and then
// eight for each of those.
@compute @workgroup_size(64)
fn instances(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
  let vertex = id.y * groups.x * 64u + id.x;
  if 3u * vertex >= arrayLength(&vertices) { return; }
  let lengths = vec3(given.words[0], given.words[1], given.words[2]);
  let row = vertex / given.words[3];
  let first = row * (lengths.x + lengths.y + lengths.z);
  let place = part(first, lengths.x, vec4(0.0)).xyz;
  // A row that the table lacks shrinks to a point, which draws nothing.
  let scale = select(0.0, part(first + lengths.x, lengths.y, vec4(1.0)).x, row < given.rows);
  let colour = part(first + lengths.x + lengths.y, lengths.z, vec4(1.0));
  let corner = 4u + 8u * (vertex % given.words[3]);
  let low = shape(corner);
  let high = shape(corner + 4u);
  write(3u * vertex, place + scale * low.xyz, vec3(low.w, high.xy), high.zw);
  vertices[3u * vertex + 2u] = vec4(from_srgb(colour.rgb), colour.a);
}

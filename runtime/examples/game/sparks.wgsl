// Draws each spark as a small square. The picture reaches one metre from its centre to each edge.

struct Corner {
  @builtin(position) position: vec4<f32>,
  @location(0) heat: f32,
}

@vertex
fn corner(@builtin(vertex_index) index: u32, @location(0) x: f32, @location(1) y: f32, @location(2) heat: f32) -> Corner {
  let side = vec2(f32(index & 1u), f32(index >> 1u)) - 0.5;
  return Corner(vec4(vec2(x, y) + 0.016 * side, 0.0, 1.0), heat);
}

@fragment
fn colour(corner: Corner) -> @location(0) vec4<f32> {
  return vec4(1.0, corner.heat, corner.heat * corner.heat * corner.heat, 1.0);
}

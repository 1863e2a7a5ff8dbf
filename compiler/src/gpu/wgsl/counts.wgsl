// Adds counts, stopping at the greatest integer.
fn more(a: u32, b: u32) -> u32 { return min(a + b, 0x7fffffffu); }

// The rows that one of `groups` workgroups takes of `count`: whole tiles of 256, in order.
fn chunk_of(group: u32, groups: u32, count: u32) -> vec2<u32> {
  let size = ((count + groups - 1u) / groups + 255u) & ~255u;
  return min(vec2<u32>(group, group + 1u) * size, vec2<u32>(count));
}

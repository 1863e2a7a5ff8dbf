var<workgroup> agreed: u32;

// The first lane's `word`, in a way that lets barriers depend on it. Every lane must call it.
fn agree(lane: u32, word: u32) -> u32 {
  if (lane == 0u) { agreed = word; }
  return workgroupUniformLoad(&agreed);
}

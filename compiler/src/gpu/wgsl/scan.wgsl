var<workgroup> scanned: array<u32, 288>;

// The total of `count` over the lanes before this one, and over all 256. Every lane must call it.
fn scan(lane: u32, count: u32) -> vec2<u32> {
  let run = lane >> 4u;
  scanned[lane + run] = count;
  workgroupBarrier();
  if (lane < 16u) {
    var total = 0u;
    for (var at = 0u; at < 16u; at++) {
      let next = more(total, scanned[lane * 17u + at]);
      scanned[lane * 17u + at] = total;
      total = next;
    }
    scanned[272u + lane] = total;
  }
  workgroupBarrier();
  var totals = vec2<u32>(scanned[lane + run], 0u);
  for (var at = 0u; at < 16u; at++) {
    let total = scanned[272u + at];
    totals = vec2<u32>(more(totals.x, select(0u, total, at < run)), more(totals.y, total));
  }
  workgroupBarrier();
  return totals;
}

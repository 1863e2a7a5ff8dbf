// Gives the fault register at `at` a fault, unless it has one.
fn report(at: u32, site: i32, row: i32, step: u32) {
  if (atomicLoad(&signals[at + 3u]) == 0u && atomicExchange(&signals[at + 3u], 1u) == 0u) {
    atomicStore(&signals[at], bitcast<u32>(site));
    atomicStore(&signals[at + 1u], bitcast<u32>(row));
    atomicStore(&signals[at + 2u], step);
  }
}

//! Where the time of a step goes, and how fast the CPU moves memory.

use std::num::NonZeroUsize;
use std::time::Instant;

use lusine_syntax::Span;

/// The bytes that are copied: more than the caches hold.
const COPIED_BYTES: usize = 256 << 20;

/// Statements that run together, and what they cost in an average step.
#[derive(Clone, Debug, Default)]
pub struct Part {
    /// None for the bookkeeping that ends a step.
    pub statements: Vec<Span>,
    /// Timed by themselves, which adds a little.
    pub seconds: f64,
    /// On the CPU, passes over the rows.
    pub dispatches: f64,
    /// Those that must be read and written.
    pub bytes: f64,
}

/// The bytes that a plain copy reads and writes in a second, as the median of five after one to warm up.
pub(crate) fn cpu_copy_rate(threads: NonZeroUsize) -> f64 {
    let (from, mut to) = (vec![1u8; COPIED_BYTES], vec![0u8; COPIED_BYTES]);
    let share = COPIED_BYTES.div_ceil(threads.get());
    let mut copy = || {
        let start = Instant::now();
        std::thread::scope(|scope| {
            for (to, from) in to.chunks_mut(share).zip(from.chunks(share)) {
                scope.spawn(|| std::hint::black_box(to).copy_from_slice(from));
            }
        });
        start.elapsed().as_secs_f64()
    };
    copy();
    let mut seconds = [(); 5].map(|()| copy());
    seconds.sort_by(f64::total_cmp);
    2.0 * COPIED_BYTES as f64 / seconds[2]
}

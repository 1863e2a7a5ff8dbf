//! Lets another thread hold a step that does not end, or break it off.
//!
//! A step that is broken off leaves no state to save, so the brake first waits far longer than any step has yet taken.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lusine_compiler::interpret::Host;

const LEAST_PATIENCE: Duration = Duration::from_secs(2);
/// The patience is at least this many times the longest step so far.
const PATIENCE_IN_STEPS: u32 = 10;
const LOOK_WHILE_HELD: Duration = Duration::from_millis(20);

/// A handle to one brake, which every back end heeds within a step.
#[derive(Clone, Debug, Default)]
pub struct Brake(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    hold: AtomicBool,
    stop: AtomicBool,
    broke_off: AtomicBool,
    watch: Mutex<Watch>,
}

#[derive(Debug, Default)]
struct Watch {
    /// The runs of code so far. The first two, `start` and a step, include compiling.
    runs: u64,
    longest_step: Duration,
    /// The step in which the brake was last found applied, and when it first was.
    noticed: Option<(u64, Instant)>,
}

impl Brake {
    /// Has a step that outlasts the patience wait, or go on again.
    pub fn hold(&self, held: bool) {
        self.0.hold.store(held, Relaxed);
    }

    /// Has a step that outlasts the patience end in a fault.
    pub fn stop(&self) {
        self.0.stop.store(true, Relaxed);
    }

    pub(crate) fn release(&self) {
        [&self.0.hold, &self.0.stop].iter().for_each(|order| order.store(false, Relaxed));
    }

    /// Forgets how long steps took, for another simulation.
    pub(crate) fn afresh(self) -> Self {
        *self.lock() = Watch::default();
        self
    }

    /// Runs code of `steps` steps, and notes how long they took.
    pub(crate) fn watch<T>(&self, steps: u32, run: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        self.0.broke_off.store(false, Relaxed);
        let result = run();
        let mut watch = self.lock();
        if watch.noticed.take().is_none_or(|(_, since)| since.elapsed() < watch.patience()) && watch.runs >= 2 {
            watch.longest_step = watch.longest_step.max(began.elapsed() / steps.max(1));
        }
        watch.runs += 1;
        result
    }

    /// Whether the code that is being watched, or was last, has been broken off.
    pub fn broke_off(&self) -> bool {
        self.0.broke_off.load(Relaxed)
    }

    #[cold]
    fn heed(&self, step: u64) -> bool {
        let mut watch = self.lock();
        watch.noticed.take_if(|(noticed, _)| *noticed != step);
        let since = watch.noticed.get_or_insert_with(|| (step, Instant::now())).1;
        if since.elapsed() < watch.patience() {
            return false;
        }
        drop(watch);
        while self.0.hold.load(Relaxed) && !self.0.stop.load(Relaxed) {
            std::thread::sleep(LOOK_WHILE_HELD);
        }
        let stops = self.0.stop.load(Relaxed);
        self.0.broke_off.fetch_or(stops, Relaxed);
        stops
    }

    fn lock(&self) -> MutexGuard<'_, Watch> {
        self.0.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch {
    fn patience(&self) -> Duration {
        LEAST_PATIENCE.max(self.longest_step * PATIENCE_IN_STEPS)
    }
}

impl Host for Brake {
    /// `step` need only be a number that changes when a step ends.
    #[inline]
    fn breaks_off(&self, step: u64) -> bool {
        (self.0.hold.load(Relaxed) || self.0.stop.load(Relaxed)) && self.heed(step)
    }
}

//! Decides how many steps to take next: as many as the pace has made due, in batches short enough to keep a page
//! responsive. `web/player/pace.js` does the same in a browser.

use std::time::{Duration, Instant};

/// A batch doubles while it takes less than the first of these, and halves when it takes more than the second.
const BATCH_TIMES: [Duration; 2] = [Duration::from_millis(8), Duration::from_millis(24)];
/// Steps that have been due for longer than this are not made up.
const MOST_LATE_SECONDS: f64 = 0.25;

pub(super) struct Pacer {
    pub paused: bool,
    /// Steps a second, or `None` for as fast as possible.
    pub pace: Option<f64>,
    /// Single steps that have been asked for.
    singles: u32,
    /// The steps, with a fraction of the next, that were due at `counted`.
    owed: f64,
    counted: Instant,
    /// A power of two, which suits the macro steps of a plan.
    batch: u32,
}

impl Pacer {
    pub fn new(pace: f64) -> Self {
        Self { paused: false, pace: Some(pace), singles: 0, owed: 0.0, counted: Instant::now(), batch: 1 }
    }

    /// Pauses, and asks for one step.
    pub fn step_once(&mut self) {
        self.paused = true;
        self.singles = self.singles.saturating_add(1);
    }

    /// Forgets how fast steps were, for a program that may be slower.
    pub fn start_afresh(&mut self) {
        (self.batch, self.singles, self.owed) = (1, 0, 0.0);
    }

    /// How long until a step is due, if one ever will be.
    pub fn wait(&mut self) -> Option<Duration> {
        let elapsed = std::mem::replace(&mut self.counted, Instant::now()).elapsed().as_secs_f64();
        match self.pace {
            _ if self.paused => (self.singles > 0).then_some(Duration::ZERO),
            None => Some(Duration::ZERO),
            Some(pace) => {
                self.owed = (self.owed + elapsed * pace).min(1.0 + MOST_LATE_SECONDS * pace);
                Duration::try_from_secs_f64((1.0 - self.owed).max(0.0) / pace).ok()
            }
        }
    }

    /// Takes up to `most` of the steps that are due.
    pub fn take(&mut self, most: u32) -> u32 {
        self.wait();
        let most = most.min(self.batch);
        if self.paused {
            let steps = most.min(self.singles);
            self.singles -= steps;
            return steps;
        }
        let steps = if self.pace.is_some() { most.min(self.owed as u32) } else { most };
        self.owed = (self.owed - f64::from(steps)).max(0.0);
        steps
    }

    pub fn took(&mut self, steps: u32, time: Duration) {
        if time > BATCH_TIMES[1] && steps > 0 {
            self.batch = (self.batch / 2).max(1);
        } else if time < BATCH_TIMES[0] && steps == self.batch {
            self.batch = (self.batch * 2).min(1 << 20);
        }
    }
}

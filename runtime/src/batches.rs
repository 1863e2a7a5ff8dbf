//! Cuts a long run into batches, between which its caller can show progress or stop.

use std::time::{Duration, Instant};

use crate::{Result, Simulation};

/// Long enough to hide the cost of waiting for a GPU, and short enough for Ctrl-C to feel prompt.
const BATCH: Duration = Duration::from_millis(100);

/// The steps that a run has left.
pub struct Batches {
    left: u64,
    next: u32,
    most: u32,
}

impl Batches {
    /// A run of `steps`, of which no batch takes more than `most`.
    pub fn new(steps: u64, most: u32) -> Self {
        Self { left: steps, next: 1, most }
    }

    /// The number of steps still to take.
    pub fn left(&self) -> u64 {
        self.left
    }

    /// Runs the next batch, and gives its number of steps.
    pub fn run(&mut self, simulation: &mut Simulation) -> Result<u32> {
        self.run_at_most(simulation, u64::MAX)
    }

    /// The same as [`run`](Self::run), for a caller that must stop after `limit` steps.
    pub fn run_at_most(&mut self, simulation: &mut Simulation, limit: u64) -> Result<u32> {
        let (steps, started) = (self.left.min(limit).min(self.next.min(self.most).into()) as u32, Instant::now());
        simulation.step(steps)?;
        let growth = BATCH.div_duration_f64(started.elapsed()).min(8.0);
        self.next = ((f64::from(steps) * growth) as u32).max(1);
        self.left -= u64::from(steps);
        Ok(steps)
    }
}

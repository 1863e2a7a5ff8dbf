//! How a simulation runs.

use crate::brake::Brake;
use crate::engine::EngineOptions;

/// How a [`Simulation`](crate::Simulation) runs. By default it is exact, traps nothing and records nothing.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) engine: EngineOptions,
    /// Places, whose words go after any that `engine` records.
    pub(crate) recorded: Vec<String>,
    /// Without this, each simulation has a brake of its own.
    pub(crate) brake: Option<Brake>,
    pub(crate) memory: Option<u64>,
}

impl Options {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets the device use its own operations and any order, so that the bits may differ from device to device.
    #[must_use]
    pub fn fast_math(mut self, fast: bool) -> Self {
        self.engine.fast_math = fast;
        self
    }

    /// Makes it a fault for the program to store `nan` or an infinity.
    #[must_use]
    pub fn trap_nan(mut self, trap: bool) -> Self {
        self.engine.trap_nan = trap;
        self
    }

    /// The most bytes that [`differentiate`](crate::Simulation::differentiate) may take for checkpoints. Fewer cost time,
    /// and change no result. It is 2 GiB unless a long run of a large state needs more.
    #[must_use]
    pub fn checkpoint_memory(mut self, bytes: u64) -> Self {
        self.memory = Some(bytes);
        self
    }

    /// Keeps a global, or a part of one, at the end of every step, for [`history`](crate::Simulation::history).
    #[must_use]
    pub fn record(mut self, place: &str) -> Self {
        self.recorded.push(place.to_owned());
        self
    }
}

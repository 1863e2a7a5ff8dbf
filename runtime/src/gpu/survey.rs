//! When to ask whether a plan's [uneven](lusine_compiler::gpu::Uneven) macro steps would be faster.

/// The gaps between surveys grow fourfold up to this many steps.
pub(super) const LONGEST_GAP: u32 = 1024;

#[derive(Default)]
pub(super) struct Survey {
    /// The last answer that was read.
    pub uneven: bool,
    /// The steps to take before the next survey.
    pub due_in: u32,
    steps: u32,
}

impl Survey {
    /// Notes that a survey was played.
    pub fn played(&mut self) {
        self.due_in = (3 * self.steps).clamp(1, LONGEST_GAP);
        self.steps = (self.steps + self.due_in).min(LONGEST_GAP);
    }
}

//! Progress bars, which appear only on a terminal and only once the work has proved long.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub const ROUNDS: &str = "{msg} after {pos} rounds {wide_bar}";
pub const SHARE: &str = "{msg} {wide_bar} {percent}%, {eta} left";
pub const LOAD: &str = "{msg} {wide_bar} {percent}%";
pub const STEPS: &str = "{msg} {human_pos} of {human_len} {wide_bar} {eta} left";
pub const OPEN_STEPS: &str = "{msg} {human_pos}";

const DELAY: Duration = Duration::from_millis(500);

/// A bar that is cleared when it is dropped.
pub struct Delayed {
    template: &'static str,
    length: u64,
    started: Instant,
    bar: Option<ProgressBar>,
}

pub fn is_visible() -> bool {
    io::stderr().is_terminal()
}

impl Delayed {
    pub fn new(template: &'static str, length: u64) -> Self {
        Self { template, length, started: Instant::now(), bar: None }
    }

    pub fn show(&mut self, message: &str, done: u64) {
        if self.bar.is_none() && self.started.elapsed() >= DELAY && is_visible() {
            let style = ProgressStyle::with_template(self.template).expect("the templates above are valid");
            let bar = ProgressBar::new(self.length).with_style(style).with_position(done);
            bar.reset_eta();
            self.bar = Some(bar.with_finish(ProgressFinish::AndClear));
        }
        if let Some(bar) = &self.bar {
            bar.set_position(done);
            bar.set_message(message.to_owned());
        }
    }

    /// Prints without tearing the bar.
    pub fn suspend(&self, print: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

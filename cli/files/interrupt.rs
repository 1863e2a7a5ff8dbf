//! Ctrl-C, for a run that has something to save before it ends.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::failure::{Failure, Outcome, Status};

/// How long after the first Ctrl-C another ends the process at once. Programs such as `timeout` send two together.
const PATIENCE: Duration = Duration::from_secs(1);

/// Whether Ctrl-C, a request to terminate or a hang-up has come.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn watch() -> Outcome<Self> {
        let (interrupt, is_impatient) = (Self::default(), Arc::<AtomicBool>::default());
        flag::register_conditional_shutdown(SIGINT, Status::Interrupted as i32, is_impatient.clone())
            .and_then(|_| flag::register(SIGINT, interrupt.0.clone()))
            .and_then(|_| flag::register(SIGTERM, interrupt.0.clone()))
            .and_then(|_| watch_hang_up(&interrupt))
            .map_err(|error| Failure::new(Status::Refused, format!("cannot watch for Ctrl-C: {error}")))?;
        interrupt.clone().when_it_comes(move || {
            thread::sleep(PATIENCE);
            is_impatient.store(true, Ordering::Relaxed);
        });
        Ok(interrupt)
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// A signal handler may only set a flag, so a thread looks at it.
    pub fn when_it_comes(self, act: impl FnOnce() + Send + 'static) {
        thread::spawn(move || {
            while !self.has_come() {
                thread::sleep(Duration::from_millis(50));
            }
            act();
        });
    }
}

/// Under `nohup` a hang-up is ignored, and must stay so.
#[cfg(unix)]
fn watch_hang_up(interrupt: &Interrupt) -> io::Result<()> {
    // SAFETY: with no new action, `sigaction` only fills in the old one, for which zeros are valid.
    let is_ignored = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    };
    if is_ignored { Ok(()) } else { flag::register(libc::SIGHUP, interrupt.0.clone()).map(drop) }
}

#[cfg(not(unix))]
fn watch_hang_up(_: &Interrupt) -> io::Result<()> {
    Ok(())
}

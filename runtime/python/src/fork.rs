//! A forked process has a copy of its parent's GPU driver, but none of the driver's threads, and would wait for them
//! for ever.

use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use lusine_runtime::{Backend, Device};
use pyo3::PyResult;

use crate::errors::DeviceError;

/// The process that has opened a GPU, or 0.
static OPENER: AtomicU32 = AtomicU32::new(0);

/// Notes a device that has been opened.
pub fn claim(device: &Device) {
    if device.backend() == Backend::Gpu {
        OPENER.store(std::process::id(), Relaxed);
    }
}

/// Fails in a process that was forked after a GPU was opened.
pub fn require_own_driver() -> PyResult<()> {
    if [0, std::process::id()].contains(&OPENER.load(Relaxed)) {
        return Ok(());
    }
    Err(DeviceError::new_err(
        "a GPU cannot be used in a process that was forked after one was opened; start workers with \
         `multiprocessing.get_context(\"spawn\")`, or give them the device \"cpu\"",
    ))
}

/// Something on a device. If that is a GPU, a forked process neither uses it nor drops it.
pub struct Guarded<T> {
    value: ManuallyDrop<T>,
    is_on_gpu: bool,
}

impl<T> Guarded<T> {
    pub fn new(value: T, backend: Backend) -> Self {
        Self { value: ManuallyDrop::new(value), is_on_gpu: backend == Backend::Gpu }
    }

    pub fn get(&self) -> PyResult<&T> {
        if self.is_on_gpu { require_own_driver().map(|()| &*self.value) } else { Ok(&self.value) }
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        if self.get().is_ok() {
            // SAFETY: the value is dropped only here.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}

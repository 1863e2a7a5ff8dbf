//! Memory on the device for copies of state.

use super::Gpu;
use crate::GpuSlice;
use crate::engine::{DeviceError, DeviceResult};

/// Small copies share a buffer of up to this many bytes.
const MOST_SHARED: u64 = 1 << 20;
/// A copy of this many has a buffer to itself, which an engine can borrow.
const LEAST_ALONE: u64 = 1 << 15;

/// Hands out parts of buffers, each of which lasts as long as any of its parts.
#[derive(Default)]
pub(crate) struct BumpAllocator {
    /// What is left of the latest buffer.
    free: Option<GpuSlice>,
    taken: u64,
}

impl BumpAllocator {
    pub fn take(&mut self, gpu: &Gpu, size: u64) -> DeviceResult<GpuSlice> {
        let is_small = size < LEAST_ALONE;
        let free = match self.free.take_if(|free| is_small && free.size >= size) {
            Some(free) => free,
            None => {
                let size = if is_small { size.max(self.taken.min(MOST_SHARED)) } else { size };
                let buffer = gpu.attempt(|| gpu.storage((size / 4) as u32)).map_err(|_| {
                    let (name, taken) = (&gpu.info.name, self.taken);
                    DeviceError(format!(
                        "`{name}` is out of memory after {taken} bytes of checkpoints; lower `--memory`"
                    ))
                })?;
                GpuSlice { buffer, offset: 0, size }
            }
        };
        self.taken += size;
        if free.size > size {
            self.free = Some(GpuSlice { offset: free.offset + size, size: free.size - size, ..free.clone() });
        }
        Ok(GpuSlice { size, ..free })
    }
}

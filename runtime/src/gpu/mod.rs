//! Plays a `Plan` through wgpu.

mod bump;
mod cache;
mod copier;
mod device;
mod engine;
mod fence;
mod forecast;
mod interleave;
mod known_rows;
mod pipelines;
mod player;
mod probe;
mod profile;
mod readback;
mod short_columns;
mod survey;
mod timing;
mod transfer;
mod versions;

pub(crate) use bump::BumpAllocator;
pub(crate) use device::Gpu;
pub use device::{Adapter, adapters};
pub(crate) use engine::GpuEngine;
pub(crate) use fence::FENCE;
pub(crate) use interleave::{Interleaver, Interleaving};
pub(crate) use readback::{Arrived, Readback};
pub(crate) use versions::mapped_range;

/// The bytes in `words`.
fn bytes(words: u32) -> u64 {
    4 * u64::from(words)
}

//! Plays a `Plan` through wgpu.

mod cache;
mod device;
mod engine;
mod forecast;
mod pipelines;
mod player;
mod probe;
mod profile;
mod seal;
mod short_columns;
mod survey;
mod timing;
mod transfer;

pub(crate) use device::Gpu;
pub use device::{Adapter, adapters};
pub(crate) use engine::{GpuEngine, clean};
pub(crate) use seal::SEAL;

/// The bytes in `words`.
fn bytes(words: u32) -> u64 {
    4 * u64::from(words)
}

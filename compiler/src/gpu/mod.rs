//! From `Flow` to a [`Plan`] for a GPU.

mod plan;

pub use plan::*;

//! Runs lusine simulations on a GPU or a CPU, with the same bits on both.
//!
//! Compile a [`Program`], open a [`Device`], and put the two together in a [`Simulation`]:
//!
//! ```
//! use lusine_runtime::{Device, Program, Simulation};
//!
//! let program = Program::from_text(
//!     "host float<m/s> speed = 1 m/s;
//!      struct walker { float<m> place; };
//!      table<walker> walkers(rows = 3);
//!      void main() { walkers.place += speed * 1 s * float(index(walkers)); }",
//! )?;
//! let mut simulation = Simulation::new(&program, &Device::auto())?;
//! simulation.set("speed", "36 km/h")?;
//! simulation.step(2)?;
//! assert_eq!(simulation.read::<f32>("walkers.place")?, [0.0, 20.0, 40.0]);
//! # Ok::<(), lusine_runtime::Error>(())
//! ```

#![warn(missing_docs)]

mod batches;
mod brake;
mod cache_folder;
mod checkpoint;
mod cleaning;
mod cpu;
mod derivatives;
mod device;
mod digest;
mod engine;
mod error;
mod gpu;
#[doc(hidden)]
pub mod internal;
mod json;
mod long_run;
mod options;
mod panels;
mod parts;
mod place;
mod printed;
mod profile;
mod program;
mod reference;
mod replacement;
mod show;
mod simulation;
mod snapshot;
mod texts;
mod transfer;

pub use checkpoint::Checkpoint;
pub use derivatives::Derivative;
pub use device::{Backend, Device};
pub use digest::Digest;
pub use error::{Error, ErrorKind, Fault, Result};
pub use options::Options;
pub use program::{Compiler, Precision, Program};
pub use serde_json::{Value, json};
pub use simulation::{Check, Description, Element, GpuSlice, Reading, Scalar, Simulation};

/// The version of wgpu that the crate's features have chosen.
#[cfg(not(any(feature = "wgpu-29", feature = "wgpu-30")))]
pub extern crate wgpu;
/// The version of wgpu that the crate's features have chosen.
#[cfg(feature = "wgpu-29")]
pub extern crate wgpu29 as wgpu;
/// The version of wgpu that the crate's features have chosen.
#[cfg(all(feature = "wgpu-30", not(feature = "wgpu-29")))]
pub extern crate wgpu30 as wgpu;

/// Runs the manual's Rust examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;

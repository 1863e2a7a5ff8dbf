//! The compiler of lusine: text in; `Program`, `Flow`, `Plan` and diagnostics out.
//!
//! It knows nothing of files, clocks or devices. Its items are public for `lusine-runtime` and the `lusine` command
//! alone, and change from release to release; programs embed lusine through `lusine-runtime`.

pub mod adjoint;
pub mod arena;
mod check;
mod compile;
mod derive;
pub mod fault;
pub mod flow;
pub mod gpu;
pub mod host;
pub mod interpret;
mod lower;
pub mod nearest;
pub mod optimise;
mod pipeline;
pub mod program;
mod settings;
pub mod split;
pub mod units;

pub use check::{Facts, Options, WIDGETS, built_in_functions, built_in_parameters, library_files};
pub use compile::{Analysis, CompileError, Compiled, Loader, Parsed, Source, analyse, compile};
pub use pipeline::{LoweringError, flow};
pub use settings::{Optimisation, Scatters, Settings, Tiles};

/// Runs one level of a recursion whose depth the program decides, growing the stack if it is nearly spent.
pub fn deep<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 16 << 20, level)
}

/// The number of steps for which a back end keeps the words that it was asked to record.
pub const HISTORY: u32 = 1024;

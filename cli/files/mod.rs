//! The options that move state in from files and out to them.

mod capacities;
mod clashes;
mod inputs;
mod interrupt;
mod outputs;
pub mod progress;
mod stepping;

use std::path::PathBuf;

pub use inputs::{Inputs, Loads};
pub use interrupt::Interrupt;
pub use outputs::Outputs;
pub use stepping::Extent;

/// Splits `PLACE=FILE`.
pub fn place_and_file(text: &str) -> Result<(String, PathBuf), String> {
    let expected = || "expected a place, `=` and a file: bodies=bodies.csv".to_owned();
    let (place, file) = crate::options::assignment(text).map_err(|_| expected())?;
    // A shell leaves `~` alone in the middle of a word.
    let in_home = file.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    if file.is_empty() { Err(expected()) } else { Ok((place, in_home.unwrap_or_else(|| file.into()))) }
}

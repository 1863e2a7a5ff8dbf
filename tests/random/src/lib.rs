//! Tests the promise of the same bits everywhere.
//!
//! A [`Trial`] is a program that is [generated](generate) from a seed, built around [hard operands](hard_operands), or
//! [very long](long_programs). Each [`Rival`], a device with some optimisations off, must end it as the reference
//! interpreter does. A trial that fails is [shrunk](shrink) to a few lines.

mod compare;
mod formulas;
mod generate;
mod halos;
mod long;
mod operands;
mod runs;
mod shrink;
mod trial;

pub use compare::{Failure, Rival, Verdict, judge};
pub use formulas::formula_program;
pub use generate::{DIFFERENCES, generate, generate_derivatives};
pub use halos::halo_program;
pub use long::long_programs;
pub use operands::hard_operands;
pub use shrink::shrink;
pub use trial::Trial;

/// A global of this name has its history recorded and compared.
const RECORDED: &str = "watched";

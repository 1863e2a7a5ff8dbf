//! Runs lusine simulations.

mod engine;

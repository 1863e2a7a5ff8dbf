//! Every test that needs the whole product, as one binary so that it is linked once.

mod api;
mod checking;
mod command;
mod derivatives;
mod docs;
mod elementary;
mod files;
mod fitting;
mod frames;
mod game;
mod host_values;
mod library;
mod limits;
mod long_runs;
mod lsp;
mod parts;
mod plans;
mod programs;
mod proving;
mod scratch;
mod serve;
mod support;
mod testing;
mod tools;

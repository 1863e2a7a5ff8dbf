//! Every test that needs the whole product, as one binary so that it is linked once.

mod api;
mod command;
mod docs;
mod lsp;
mod programs;
mod proving;
mod support;
mod testing;
mod tools;

//! Any bytes as delimited text, into a table and into a lattice's column.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lusine_fuzz::load;

fuzz_target!(|bytes: &[u8]| {
    load(&["log"], "csv", bytes);
    load(&["cells.height"], "csv", bytes);
});

//! Any bytes as a mesh of each format.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lusine_fuzz::load;

fuzz_target!(|bytes: &[u8]| {
    let cells = if bytes.len().is_multiple_of(2) { "faces" } else { "edges" };
    for extension in ["obj", "ply", "stl", "msh", "vtu"] {
        load(&["nodes", cells], extension, bytes);
    }
});

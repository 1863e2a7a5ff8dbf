//! Any bytes as Parquet, Arrow, NumPy or PNG, which are known by their first bytes, or else as JSON; and as a snapshot.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lusine_fuzz::{check_reading, load};

fuzz_target!(|bytes: &[u8]| {
    for place in ["log", "cells.kind", "cells.colour"] {
        load(&[place], "json", bytes);
    }
    check_reading(|simulation| simulation.resume_from(bytes).map(drop));
});

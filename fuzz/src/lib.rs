//! What the targets that read files share.

use std::fs;
use std::sync::LazyLock;

use lusine_files::Source;
use lusine_runtime::{Device, Program, Result, Simulation};

static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::from_text(include_str!("../state.lus")).unwrap());

/// Loads `bytes` into all these places at once, as a file with this extension.
pub fn load(places: &[&str], extension: &str, bytes: &[u8]) {
    let file = tempfile::Builder::new().suffix(&format!(".{extension}")).tempfile().unwrap();
    fs::write(&file, bytes).unwrap();
    let sources = places.iter().map(|&place| (place.to_owned(), Source::File(file.path().to_owned()))).collect();
    check_reading(|simulation| lusine_files::load(simulation, sources, &[], &mut Vec::new()));
}

/// What `read` refuses must change nothing, and what it accepts must leave state that can be printed.
pub fn check_reading(read: impl FnOnce(&mut Simulation) -> Result<()>) {
    static UNTOUCHED: LazyLock<String> = LazyLock::new(|| fresh().digest().unwrap().to_string());
    let mut simulation = fresh();
    match read(&mut simulation) {
        Err(error) => assert_eq!(simulation.digest().unwrap().to_string(), *UNTOUCHED, "after: {error}"),
        Ok(()) => {
            for table in ["log", "nodes", "faces", "edges", "cells"] {
                simulation.get(table).unwrap();
            }
        }
    }
}

fn fresh() -> Simulation {
    Simulation::new(&PROGRAM, &Device::reference()).unwrap()
}

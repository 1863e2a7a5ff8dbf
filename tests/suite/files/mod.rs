//! `--load`, `--save`, `--record`, `--snapshot` and `--resume`. The Python package's tests set these files against
//! pandas and NumPy.

mod doubles;
mod keeping;
mod loading;
mod logs;
mod meshes;
mod saving;
mod snapshots;
mod spreadsheets;

use std::fs;

use lusine_files::Source;
use lusine_runtime::{Device, Program, Result, Simulation};
use tempfile::TempDir;

use crate::support::{Ran, folder_with, lusine};

const STORE: &str = include_str!("../../data/store.lus");

fn simulation(source: &str) -> Simulation {
    Simulation::new(&Program::from_text(source).unwrap(), &Device::reference()).unwrap()
}

/// Loads each place from a file with a name and contents, and gives the warnings. A failure must change nothing.
fn load(simulation: &mut Simulation, files: &[(&str, &str, &[u8])]) -> Result<Vec<String>> {
    let (folder, before, mut warnings) = (folder_with(&[]), simulation.digest().unwrap(), Vec::new());
    let source = |&(place, name, bytes): &(&str, &str, &[u8])| {
        fs::write(folder.path().join(name), bytes).unwrap();
        (place.to_owned(), Source::File(folder.path().join(name)))
    };
    let loaded = lusine_files::load(simulation, files.iter().map(source).collect(), &[], &mut warnings);
    loaded.inspect_err(|_| assert_eq!(simulation.digest().unwrap(), before)).map(|()| warnings)
}

/// The contents of the file `name`, once a place has been saved to it.
fn saved(simulation: &mut Simulation, place: &str, name: &str) -> Vec<u8> {
    let folder = folder_with(&[]);
    lusine_files::save(simulation, place, &folder.path().join(name)).unwrap();
    fs::read(folder.path().join(name)).unwrap()
}

#[track_caller]
fn assert_says(message: impl ToString, words: &str) {
    assert!(message.to_string().contains(words), "expected {words:?} in {:?}", message.to_string());
}

fn store_folder() -> TempDir {
    folder_with(&[("store.lus", STORE)])
}

/// Runs the store with arguments that hold no spaces.
fn run(folder: &TempDir, arguments: &str) -> Ran {
    lusine(folder.path(), &Vec::from_iter(["run", "store.lus"].into_iter().chain(arguments.split(' '))))
}

fn names_in(folder: &TempDir) -> Vec<String> {
    let entries = folder.path().read_dir().unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

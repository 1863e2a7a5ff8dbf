//! `lusine build`.

use std::fs;
use std::path::{Path, PathBuf};

use lusine_runtime::{Device, Program, Simulation, internal};
use serde_json::Value;

use crate::failure::Outcome;
use crate::files::{Inputs, Loads};
use crate::options::{CompileOptions, assignment};
use crate::{console, paths};

/// Writes a page that runs a program on its reader's GPU, with its plan and shaders; needs no device
#[derive(clap::Args)]
pub struct Build {
    /// The program
    file: PathBuf,
    /// The folder to write [default: build/NAME]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Writes state before `start`; a bare number is in the declared unit: "wind.speed=12 km/h"
    #[arg(long, value_name = "PLACE=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    loads: Loads,
    #[command(flatten)]
    compile: CompileOptions,
}

impl Build {
    pub fn run(self) -> Outcome {
        let files = internal::build(&self.program()?)?;
        let folder = self.output.unwrap_or_else(|| Path::new("build").join(self.file.file_stem().unwrap_or_default()));
        fs::create_dir_all(&folder).map_err(|error| paths::cannot("write", &folder, error))?;
        remove_old_shaders(&folder);
        for (name, text) in files {
            let path = folder.join(name);
            fs::write(&path, text).map_err(|error| paths::cannot("write", &path, error))?;
        }
        console::print(folder.join("index.html").display())
    }

    /// What is loaded and set becomes the state that the page starts and restarts from.
    fn program(&self) -> Outcome<Program> {
        let inputs = Inputs { loads: self.loads.clone(), resume: None };
        let program = inputs.compile(&self.compile, &self.file, true)?;
        if self.set.is_empty() && self.loads.load.is_empty() {
            return Ok(program);
        }
        let mut simulation = Simulation::new(&program, &Device::reference())?;
        inputs.apply(&mut simulation)?;
        self.set.iter().try_for_each(|(place, value)| internal::set_written(&mut simulation, place, value))?;
        Ok(internal::starting_from(&program, &mut simulation)?)
    }
}

/// Removes the shaders that an earlier build listed, and nothing else that the folder holds.
fn remove_old_shaders(folder: &Path) {
    let plan: Value =
        serde_json::from_slice(&fs::read(folder.join("plan.json")).unwrap_or_default()).unwrap_or_default();
    let listed = plan["shaders"].as_array().into_iter().flatten().filter_map(|shader| shader["file"].as_str());
    for name in
        listed.filter(|name| name.ends_with(".wgsl") && Path::new(name).file_name().is_some_and(|own| own == *name))
    {
        // One that cannot be removed does no harm.
        let _ = fs::remove_file(folder.join(name));
    }
}

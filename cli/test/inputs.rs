//! Shares `--define`, `--size` and `--set` out among several files, each of which takes those that name something in it.

use std::collections::HashMap;
use std::path::Path;

use lusine_runtime::Program;
use lusine_runtime::internal::{self, Printed};

use crate::failure::{Failure, Outcome, Status};
use crate::options::RunOptions;

pub struct Inputs<'a> {
    all: &'a RunOptions,
    /// A file that is not here takes them all.
    taken: HashMap<&'a Path, RunOptions>,
}

impl<'a> Inputs<'a> {
    /// An input that no file takes is wrong usage.
    pub fn share(all: &'a RunOptions, files: Vec<&'a Path>) -> Outcome<Self> {
        if files.len() < 2 || names(all).next().is_none() {
            return Ok(Self { all, taken: HashMap::new() });
        }
        let take =
            |&file: &&'a Path| Some((file, fitting(all, &all.compile.precision.compiler().compile_path(file).ok()?)));
        let inputs = Self { all, taken: files.iter().filter_map(take).collect() };
        let is_taken = |input: &_| files.iter().any(|file| names(inputs.options(file)).any(|taken| taken == *input));
        match names(all).find(|input| !is_taken(input)) {
            Some((option, name)) => {
                Err(Failure::new(Status::Usage, format!("none of the files has `{name}`, which `{option}` names")))
            }
            None => Ok(inputs),
        }
    }

    pub fn options(&self, file: &Path) -> &RunOptions {
        self.taken.get(file).unwrap_or(self.all)
    }
}

fn fitting(all: &RunOptions, program: &Program) -> RunOptions {
    let (mut options, checked) = (all.clone(), internal::checked(program));
    let unsized_lattices =
        || checked.tables.values().filter(|it| it.is_loaded || it.lattice.as_ref().is_some_and(|it| !it.sized));
    options.compile.define.retain(|(name, _)| checked.constants.values().any(|constant| constant.name == *name));
    options.compile.size.retain(|(name, _)| unsized_lattices().any(|table| table.name == *name));
    options.set.retain(|(place, _)| Printed::named(program, place).is_ok());
    options
}

/// Each input's option and name.
fn names(options: &RunOptions) -> impl Iterator<Item = (&'static str, &str)> {
    let defines = options.compile.define.iter().map(|(name, _)| ("--define", name.as_str()));
    let sizes = options.compile.size.iter().map(|(name, _)| ("--size", name.as_str()));
    defines.chain(sizes).chain(options.set.iter().map(|(place, _)| ("--set", place.as_str())))
}

//! Compiling: the one place where the compiler meets the file system.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use lusine_compiler::{Compiled, Parsed, Source, program};
use lusine_syntax::{Diagnostic, SOURCE_LIMIT};

use crate::{Error, Result};

/// A compiled program. It is cheap to clone, and any number of simulations can run it.
#[derive(Clone)]
pub struct Program {
    pub(crate) checked: Arc<program::Program>,
    pub(crate) warnings: Arc<[Diagnostic]>,
    /// The file's name, as messages show it.
    pub(crate) name: Arc<str>,
    /// What it was compiled from, of which its adjoints are too.
    pub(crate) source: Arc<Parsed>,
}

impl Program {
    /// Compiles a file. [`Compiler`] takes more inputs.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        Compiler::new().compile_path(path)
    }

    /// Compiles source text, whose imports are read relative to the current directory.
    pub fn from_text(text: &str) -> Result<Self> {
        Compiler::new().compile_text("program.lus", text)
    }

    /// Each warning, as a message with its source lines.
    pub fn warnings(&self) -> Vec<String> {
        let render = |warning| lusine_syntax::render(std::slice::from_ref(warning), &self.checked.sources, false);
        self.warnings.iter().map(render).collect()
    }

    /// The names of the globals, which are places.
    pub fn globals(&self) -> impl Iterator<Item = &str> {
        self.checked.globals.values().filter(|global| !global.hidden).map(|global| global.name.as_str())
    }

    /// The names of the tables and lattices, which are places.
    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.checked.tables.values().map(|table| table.name.as_str())
    }

    pub(crate) fn require_main(&self) -> Result<()> {
        let missing =
            || Error::refused(format!("{} has no `void main()`, so it is a library and cannot run", self.name));
        self.checked.main.map(drop).ok_or_else(missing)
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_tuple("Program").field(&self.name).finish()
    }
}

/// What the type `float` is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// IEEE 754 binary32, as the program says.
    #[default]
    Float,
    /// IEEE 754 binary64: every `float` is a `double`.
    Double,
}

/// The compiler's inputs beside the source.
#[derive(Clone, Debug, Default)]
pub struct Compiler {
    options: lusine_compiler::Options,
}

impl Compiler {
    /// A compiler that changes nothing in the source.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces a `const` with a value such as `4096` or `"50 cm"`. A bare number is in the declared unit.
    #[must_use]
    pub fn define(mut self, constant: &str, value: impl ToString) -> Self {
        self.options.defines.push((constant.to_owned(), value.to_string()));
        self
    }

    /// Sizes a lattice that declares no size: one number for every axis, or one an axis, x first. This also gives the
    /// capacity of a table with `capacity = loaded`.
    #[must_use]
    pub fn size(mut self, lattice: &str, size: &[u32]) -> Self {
        self.options.sizes.push((lattice.to_owned(), size.to_vec()));
        self
    }

    /// Chooses what every `float` is, as `--precision` does.
    #[must_use]
    pub fn precision(mut self, precision: Precision) -> Self {
        self.options.precision = match precision {
            Precision::Float => program::Precision::Float,
            Precision::Double => program::Precision::Double,
        };
        self
    }

    /// Compiles a file.
    pub fn compile_path(&self, path: impl AsRef<Path>) -> Result<Program> {
        let path = path.as_ref();
        self.compile(read_source(path).map_err(|why| Error::refused(format!("cannot read {}: {why}", path.display())))?)
    }

    /// Compiles source text as if it were the file `name`, which messages show and to which imports are relative.
    pub fn compile_text(&self, name: &str, text: &str) -> Result<Program> {
        self.compile(Source { name: name.to_owned(), identity: identity(Path::new(name)), text: text.to_owned() })
    }

    /// Compiles the file `name` without the file system: `read` gives its text, and that of each file that it imports.
    ///
    /// An import is asked for by its path from where `name` starts, with `/` between the parts and no `.` among them.
    /// `..` comes only first, where a path leaves that folder.
    pub fn compile_from(&self, name: &str, mut read: impl FnMut(&str) -> io::Result<String>) -> Result<Program> {
        let mut source = |name: String| match read(&name) {
            Ok(text) => Ok(Source { identity: tidy(Path::new(&name)), name, text }),
            Err(error) => Err(error.to_string()),
        };
        let root = source(name.to_owned()).map_err(|why| Error::refused(format!("cannot read {name}: {why}")))?;
        self.compile_reading(root, |path| source(tidy(path)))
    }

    fn compile(&self, root: Source) -> Result<Program> {
        self.compile_reading(root, read_source)
    }

    fn compile_reading(
        &self,
        root: Source,
        mut read: impl FnMut(&Path) -> std::result::Result<Source, String>,
    ) -> Result<Program> {
        let name = root.name.as_str().into();
        let mut loader = |importer: &str, path: &str| read(&Path::new(importer).with_file_name("").join(path));
        let Compiled { program, warnings, parsed } = lusine_compiler::compile(root, &mut loader, &self.options)?;
        Ok(Program { checked: program.into(), warnings: warnings.into(), name, source: parsed.into() })
    }
}

/// Reads a source file, but never much more of it than a program may hold. The error says why not.
pub fn read_source(path: &Path) -> std::result::Result<Source, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(SOURCE_LIMIT as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| error.to_string())?;
    if bytes.len() > SOURCE_LIMIT {
        return Err(format!("it is larger than the limit of {} MiB of source", SOURCE_LIMIT >> 20));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        format!("line {} is not UTF-8; save the file in that encoding", valid.split(|&byte| byte == b'\n').count())
    })?;
    Ok(Source { name: path.display().to_string(), identity: identity(path), text })
}

/// The shortest spelling of a path, were there no links.
pub fn tidy(path: &Path) -> String {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => _ = tidied.pop(),
            _ => tidied.push(part),
        }
    }
    tidied.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

fn identity(path: &Path) -> String {
    path.canonicalize().as_deref().unwrap_or(path).display().to_string()
}

//! `lusine._native`, which the typed Python modules beside it wrap. Values cross as JSON, arrays as bytes, and tables
//! as Arrow streams.

mod arrays;
mod errors;
mod fork;
mod simulation;
mod tables;

use std::collections::HashMap;
use std::io::ErrorKind::NotFound;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use errors::raise;
use fork::{Guarded, claim, require_own_driver};
use lusine_runtime::{self as runtime, internal};
use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(live_page, module)?)?;
    module.add_class::<Program>()?;
    module.add_class::<Device>()?;
    module.add_class::<simulation::Simulation>()?;
    module.add_class::<simulation::Checkpoint>()?;
    module.add_class::<tables::Table>()
}

#[pyfunction]
fn live_page() -> String {
    internal::live_page()
}

#[pyclass(frozen, module = "lusine._native")]
struct Program(runtime::Program);

#[pymethods]
impl Program {
    /// Compiles `text` as if it were the file at `path`, or else that file, from among `files` if they are given.
    #[new]
    fn new(
        py: Python,
        path: PathBuf,
        text: Option<String>,
        files: Option<HashMap<String, String>>,
        defines: Vec<(String, String)>,
        sizes: Vec<(String, Vec<u32>)>,
        double: bool,
    ) -> PyResult<Self> {
        let precision = if double { runtime::Precision::Double } else { runtime::Precision::Float };
        let compiler = runtime::Compiler::new().precision(precision);
        let compiler = defines.iter().fold(compiler, |so_far, (name, value)| so_far.define(name, value));
        let compiler = sizes.iter().fold(compiler, |so_far, (name, size)| so_far.size(name, size));
        let compiled = py.detach(|| match (text, files) {
            (Some(text), _) => compiler.compile_text(&path.to_string_lossy(), &text),
            (None, Some(files)) => compiler.compile_from(&path.to_string_lossy(), |name| {
                Ok(files.get(&internal::tidy(Path::new(name))).ok_or(NotFound)?.clone())
            }),
            (None, None) => compiler.compile_path(&path),
        });
        compiled.map(Self).map_err(raise)
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn require_host(&self, place: &str) -> PyResult<()> {
        runtime::internal::require_host(&self.0, place).map_err(raise)
    }

    fn globals(&self) -> Vec<&str> {
        self.0.globals().collect()
    }

    fn tables(&self) -> Vec<&str> {
        self.0.tables().collect()
    }

    /// The names of the units that the program declares.
    fn units(&self) -> Vec<&str> {
        internal::checked(&self.0).declared_units.iter().map(|unit| unit.name.as_str()).collect()
    }

    /// The text of the program's file, and of each that it imports.
    fn files(&self) -> HashMap<String, &str> {
        let own = internal::checked(&self.0).sources.files.iter().filter(|file| !file.library);
        own.map(|file| (internal::tidy(Path::new(&file.name)), file.text.as_str())).collect()
    }

    /// The place and the unit of each scalar of a place, unless that is a table or a column.
    fn leaves(&self, place: &str) -> PyResult<Option<Vec<(String, String)>>> {
        internal::leaves(&self.0, place).map_err(raise)
    }
}

#[pyclass(frozen, module = "lusine._native")]
struct Device(Guarded<runtime::Device>);

#[pymethods]
impl Device {
    #[staticmethod]
    fn auto(py: Python) -> PyResult<Self> {
        require_own_driver()?;
        Ok(py.detach(runtime::Device::auto).into())
    }

    #[staticmethod]
    fn gpu(py: Python, name: Option<String>) -> PyResult<Self> {
        require_own_driver()?;
        py.detach(|| name.as_deref().map_or_else(runtime::Device::gpu, runtime::Device::gpu_named))
            .map(Self::from)
            .map_err(raise)
    }

    #[staticmethod]
    fn cpu(threads: Option<NonZeroUsize>) -> Self {
        threads.map_or_else(runtime::Device::cpu, runtime::Device::cpu_with_threads).into()
    }

    #[staticmethod]
    fn reference() -> Self {
        runtime::Device::reference().into()
    }

    fn backend(&self) -> PyResult<String> {
        Ok(self.0.get()?.backend().to_string())
    }

    fn name(&self) -> PyResult<String> {
        Ok(self.0.get()?.name())
    }
}

impl From<runtime::Device> for Device {
    fn from(device: runtime::Device) -> Self {
        claim(&device);
        let backend = device.backend();
        Self(Guarded::new(device, backend))
    }
}

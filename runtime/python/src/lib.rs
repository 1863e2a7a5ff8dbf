//! `lusine._native`, which the typed Python modules beside it wrap. Values cross as JSON, arrays as bytes, and tables
//! as Arrow streams.

mod arrays;
mod errors;
mod simulation;
mod tables;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use errors::raise;
use lusine_runtime as runtime;
use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Program>()?;
    module.add_class::<Device>()?;
    module.add_class::<simulation::Simulation>()?;
    module.add_class::<simulation::Checkpoint>()?;
    module.add_class::<tables::Table>()
}

#[pyclass(frozen, module = "lusine._native")]
struct Program(runtime::Program);

#[pymethods]
impl Program {
    /// Compiles `text` as if it were the file at `path`, or else that file.
    #[new]
    fn new(
        py: Python,
        path: PathBuf,
        text: Option<String>,
        defines: Vec<(String, String)>,
        sizes: Vec<(String, Vec<u32>)>,
        double: bool,
    ) -> PyResult<Self> {
        let precision = if double { runtime::Precision::Double } else { runtime::Precision::Float };
        let compiler = runtime::Compiler::new().precision(precision);
        let compiler = defines.iter().fold(compiler, |so_far, (name, value)| so_far.define(name, value));
        let compiler = sizes.iter().fold(compiler, |so_far, (name, size)| so_far.size(name, size));
        let compiled = py.detach(|| match text {
            Some(text) => compiler.compile_text(&path.to_string_lossy(), &text),
            None => compiler.compile_path(&path),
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
}

#[pyclass(frozen, module = "lusine._native")]
struct Device(runtime::Device);

#[pymethods]
impl Device {
    #[staticmethod]
    fn auto(py: Python) -> Self {
        Self(py.detach(runtime::Device::auto))
    }

    #[staticmethod]
    fn gpu(py: Python, name: Option<String>) -> PyResult<Self> {
        py.detach(|| name.as_deref().map_or_else(runtime::Device::gpu, runtime::Device::gpu_named))
            .map(Self)
            .map_err(raise)
    }

    #[staticmethod]
    fn cpu(threads: Option<NonZeroUsize>) -> Self {
        Self(threads.map_or_else(runtime::Device::cpu, runtime::Device::cpu_with_threads))
    }

    #[staticmethod]
    fn reference() -> Self {
        Self(runtime::Device::reference())
    }

    fn backend(&self) -> String {
        self.0.backend().to_string()
    }

    fn name(&self) -> String {
        self.0.name()
    }
}

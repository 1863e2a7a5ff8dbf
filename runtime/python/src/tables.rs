//! Tables in and out through Arrow's PyCapsule interface, which pandas, Polars, pyarrow and DuckDB all speak.

use std::ffi::CStr;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchIterator};
use lusine_files::Source;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::RefusedError;

const STREAM: &CStr = c"arrow_array_stream";

/// A copy of some rows, for another library to read.
#[pyclass(frozen, module = "lusine._native")]
pub struct Table(pub RecordBatch);

#[pymethods]
impl Table {
    /// The interface lets a producer ignore the schema that is asked for.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), STREAM)
    }
}

/// A capsule that holds a stream, or else a path.
pub fn source(object: &Bound<PyAny>) -> PyResult<Source> {
    let Ok(capsule) = object.cast::<PyCapsule>() else { return Ok(Source::File(object.extract()?)) };
    let stream = capsule.pointer_checked(Some(STREAM))?.cast().as_ptr();
    // SAFETY: a capsule of this name holds a valid `ArrowArrayStream`, and this moves it out, leaving it released.
    let batches = unsafe { RecordBatchStreamReader::from_raw(stream) };
    Ok(Source::Arrow(Box::new(batches.map_err(|error| RefusedError::new_err(error.to_string()))?)))
}

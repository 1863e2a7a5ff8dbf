//! The runtime's errors as the exceptions of `lusine._errors`.

use lusine_runtime::{Error, ErrorKind};
use pyo3::{PyErr, import_exception};

import_exception!(lusine._errors, RefusedError);
import_exception!(lusine._errors, UsageError);
import_exception!(lusine._errors, FaultError);
import_exception!(lusine._errors, DeviceError);

pub fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match (error.kind(), error.fault().cloned()) {
        (_, Some(it)) => FaultError::new_err((message, it.message, it.file, it.line, it.column, it.step_u64, it.row)),
        (ErrorKind::Usage, _) => UsageError::new_err(message),
        (ErrorKind::Device, _) => DeviceError::new_err(message),
        _ => RefusedError::new_err(message),
    }
}

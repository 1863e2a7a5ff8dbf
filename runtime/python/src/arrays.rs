//! Arrays as the bytes that NumPy holds, in the machine's own order. A type goes by its NumPy name.

use lusine_runtime::internal::usage;
use lusine_runtime::{Element, Result, Simulation};
use pyo3::prelude::*;

use crate::errors::raise;

/// A place's elements, in `unit` or else the declared one.
pub fn read(simulation: &mut Simulation, place: &str, unit: Option<&str>, dtype: &str) -> Result<Vec<u8>> {
    match dtype {
        "float32" => read_as(simulation, place, unit, f32::to_ne_bytes),
        "float64" => read_as(simulation, place, unit, f64::to_ne_bytes),
        "int32" => read_as(simulation, place, unit, i32::to_ne_bytes),
        "bool" => read_as(simulation, place, unit, |truth: bool| [u8::from(truth)]),
        other => Err(usage(format!("an array is float32, float64, int32 or bool, not {other}"))),
    }
}

fn read_as<T: Element, const N: usize>(
    from: &mut Simulation,
    place: &str,
    unit: Option<&str>,
    bytes: impl Fn(T) -> [u8; N],
) -> Result<Vec<u8>> {
    let elements = match unit {
        Some(unit) => from.read_in(place, unit)?,
        None => from.read(place)?,
    };
    Ok(elements.into_iter().map(bytes).collect::<Vec<_>>().into_flattened())
}

/// The elements of a NumPy array, where they lie.
pub enum Elements<'a> {
    Float32(&'a [f32]),
    Float64(&'a [f64]),
    Int32(&'a [i32]),
    /// NumPy takes any byte but 0 for true.
    Bool(&'a [u8]),
}

impl<'a> Elements<'a> {
    /// Python's stable ABI has no buffer protocol before 3.11, so this asks NumPy's array interface.
    pub fn of(array: &'a Bound<PyAny>) -> PyResult<Self> {
        let interface = array.getattr("__array_interface__")?;
        let (address, _): (usize, bool) = interface.get_item("data")?.extract()?;
        let (is_contiguous, length) = (interface.get_item("strides")?.is_none(), array.getattr("nbytes")?.extract()?);
        // SAFETY: a contiguous array has its bytes at that address for as long as it lives, and it is borrowed.
        let bytes = is_contiguous.then(|| unsafe { std::slice::from_raw_parts(address as *const u8, length) });
        let dtype = array.getattr("dtype")?.str()?.to_string();
        let elements = bytes.and_then(|bytes| match dtype.as_str() {
            "float32" => cast(bytes).map(Self::Float32),
            "float64" => cast(bytes).map(Self::Float64),
            "int32" => cast(bytes).map(Self::Int32),
            "bool" => Some(Self::Bool(bytes)),
            _ => None,
        });
        elements.ok_or_else(|| raise(usage("an array is contiguous, aligned, and float32, float64, int32 or bool")))
    }

    /// They are in `unit`, or else the declared one.
    pub fn write(&self, to: &mut Simulation, place: &str, unit: Option<&str>) -> Result<()> {
        match *self {
            Self::Float32(elements) => write_as(to, place, unit, elements),
            Self::Float64(elements) => write_as(to, place, unit, elements),
            Self::Int32(elements) => write_as(to, place, unit, elements),
            Self::Bool(bytes) => write_as(to, place, unit, &Vec::from_iter(bytes.iter().map(|byte| *byte != 0))),
        }
    }
}

/// An empty array need not be aligned.
fn cast<T: bytemuck::Pod>(bytes: &[u8]) -> Option<&[T]> {
    if bytes.is_empty() { Some(&[]) } else { bytemuck::try_cast_slice(bytes).ok() }
}

fn write_as<T: Element>(to: &mut Simulation, place: &str, unit: Option<&str>, elements: &[T]) -> Result<()> {
    match unit {
        Some(unit) => to.write_in(place, unit, elements),
        None => to.write(place, elements),
    }
}

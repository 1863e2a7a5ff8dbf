//! Arrays as the bytes that NumPy holds, in the machine's own order. A type goes by its NumPy name.

use std::borrow::Cow;

use lusine_runtime::internal::usage;
use lusine_runtime::{Element, Result, Simulation};

/// A place, and the unit of its numbers unless that is the declared one.
pub struct Array<'a> {
    pub place: &'a str,
    pub unit: Option<&'a str>,
    pub dtype: &'a str,
}

impl Array<'_> {
    pub fn read(&self, simulation: &mut Simulation) -> Result<Vec<u8>> {
        match self.dtype {
            "float32" => self.read_as(simulation, f32::to_ne_bytes),
            "float64" => self.read_as(simulation, f64::to_ne_bytes),
            "int32" => self.read_as(simulation, i32::to_ne_bytes),
            "bool" => self.read_as(simulation, |truth: bool| [u8::from(truth)]),
            other => Err(usage(format!("an array is float32, float64, int32 or bool, not {other}"))),
        }
    }

    pub fn write(&self, simulation: &mut Simulation, bytes: &[u8]) -> Result<()> {
        match self.dtype {
            "float32" => self.write_as::<f32>(simulation, &numbers(bytes)),
            "int32" => self.write_as::<i32>(simulation, &numbers(bytes)),
            "bool" => self.write_as(simulation, &Vec::from_iter(bytes.iter().map(|byte| *byte != 0))),
            _ => self.write_as::<f64>(simulation, &numbers(bytes)),
        }
    }

    fn read_as<T: Element, const N: usize>(
        &self,
        from: &mut Simulation,
        bytes: impl Fn(T) -> [u8; N],
    ) -> Result<Vec<u8>> {
        let elements = match self.unit {
            Some(unit) => from.read_in(self.place, unit)?,
            None => from.read(self.place)?,
        };
        Ok(elements.into_iter().map(bytes).collect::<Vec<_>>().into_flattened())
    }

    fn write_as<T: Element>(&self, to: &mut Simulation, elements: &[T]) -> Result<()> {
        match self.unit {
            Some(unit) => to.write_in(self.place, unit, elements),
            None => to.write(self.place, elements),
        }
    }
}

/// The bytes themselves, unless the interpreter has not aligned them.
fn numbers<T: bytemuck::Pod>(bytes: &[u8]) -> Cow<'_, [T]> {
    let unaligned = |_| bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect();
    bytemuck::try_cast_slice(bytes).map_or_else(unaligned, Cow::Borrowed)
}

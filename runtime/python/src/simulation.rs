//! A simulation that any Python thread may use. Every call releases the interpreter lock, and only then waits its turn.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use lusine_runtime::internal::{Answer, Batches, Embedded, Run, differentiate, usage};
use lusine_runtime::{self as runtime, Options, Value};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyString};

use crate::arrays::{self, Elements};
use crate::errors::raise;
use crate::fork::Guarded;
use crate::tables::{Table, source};
use crate::{Device, Program};

#[pyclass(frozen, module = "lusine._native")]
pub struct Simulation(Guarded<Mutex<Held>>);

/// Panels take a simulation over once they have been shown.
enum Held {
    Plain(Box<runtime::Simulation>),
    Shown(Box<Embedded>),
}

#[pyclass(frozen, module = "lusine._native")]
pub struct Checkpoint(runtime::Checkpoint);

/// How long a derivative goes on before Python's signal handlers may run.
const BETWEEN_SIGNALS: Duration = Duration::from_millis(100);

#[pymethods]
impl Simulation {
    #[new]
    fn new(
        py: Python,
        program: &Program,
        device: &Device,
        fast_math: bool,
        trap_nan: bool,
        record: Vec<String>,
        checkpoint_memory: Option<u64>,
    ) -> PyResult<Self> {
        let options = Options::new().fast_math(fast_math).trap_nan(trap_nan);
        let options = record.iter().fold(options, |options, place| options.record(place));
        let options = checkpoint_memory.into_iter().fold(options, Options::checkpoint_memory);
        let device = device.0.get()?;
        let simulation = py.detach(|| runtime::Simulation::with_options(&program.0, device, &options));
        Ok(Self(Guarded::new(Mutex::new(Held::Plain(simulation.map_err(raise)?.into())), device.backend())))
    }

    /// Python's signal handlers run between batches, so Ctrl-C leaves the simulation at the end of a step.
    /// `progress` is called with each batch's number of steps.
    #[pyo3(signature = (steps, progress = None))]
    fn step(&self, py: Python, steps: u32, progress: Option<Bound<PyAny>>) -> PyResult<()> {
        let mut batches = Batches::new(steps.into(), u32::MAX);
        self.with(py, runtime::Simulation::start)?;
        while batches.left() > 0 {
            py.check_signals()?;
            let taken = self.with(py, |simulation| batches.run(simulation))?;
            if let Some(progress) = &progress {
                progress.call1((taken,))?;
            }
        }
        Ok(())
    }

    /// Each derivative's elements as float64, and its shape. `weights` are float64 too.
    fn differentiate<'py>(
        &self,
        py: Python<'py>,
        steps: u32,
        loss: &str,
        places: Vec<String>,
        weights: Option<&[u8]>,
    ) -> PyResult<Vec<(Bound<'py, PyByteArray>, Vec<usize>)>> {
        let places = Vec::from_iter(places.iter().map(String::as_str));
        let weights = weights.map(|bytes| Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes)));
        let (mut signalled, mut looked) = (Ok(()), Instant::now());
        let mut progress = |_, _| {
            if looked.elapsed() >= BETWEEN_SIGNALS {
                (signalled, looked) = (Python::attach(|py| py.check_signals()), Instant::now());
            }
            signalled.as_ref().map_err(|_| usage("interrupted")).copied()
        };
        let found = self.with(py, |simulation| {
            differentiate(
                simulation,
                Run { steps, loss, places: &places, weights: weights.as_deref(), progress: &mut progress },
            )
        });
        let array = |it: &runtime::Derivative| {
            (
                PyByteArray::new(py, Vec::from_iter(it.values().into_iter().map(f64::to_ne_bytes)).as_flattened()),
                it.shape(),
            )
        };
        Ok(signalled.and(found)?.iter().map(array).collect())
    }

    fn checkpoint(&self, py: Python) -> PyResult<Checkpoint> {
        self.with(py, runtime::Simulation::checkpoint).map(Checkpoint)
    }

    fn rewind(&self, py: Python, checkpoint: &Checkpoint) -> PyResult<()> {
        self.with(py, |simulation| simulation.rewind(&checkpoint.0))
    }

    fn steps(&self, py: Python) -> PyResult<u64> {
        self.with(py, runtime::Simulation::steps_u64)
    }

    fn checks(&self, py: Python) -> PyResult<Vec<(String, Option<u64>)>> {
        Ok(self
            .with(py, runtime::Simulation::checks)?
            .into_iter()
            .map(|check| (check.name, check.failed_at_u64))
            .collect())
    }

    fn digest(&self, py: Python) -> PyResult<String> {
        Ok(self.with(py, runtime::Simulation::digest)?.to_string())
    }

    fn get(&self, py: Python, place: &str) -> PyResult<String> {
        self.with(py, |simulation| Ok(simulation.get(place)?.to_string()))
    }

    fn set(&self, py: Python, place: &str, value: &str) -> PyResult<()> {
        self.with(py, |simulation| simulation.set(place, parse(value)?))
    }

    fn history(&self, py: Python, place: &str, steps: u32) -> PyResult<String> {
        self.with(py, |simulation| Ok(Value::from(simulation.history(place, steps)?).to_string()))
    }

    /// The element, the unit, the shape and the names.
    fn describe(&self, py: Python, place: &str) -> PyResult<(String, String, Vec<usize>, Vec<String>)> {
        let it = self.with(py, |simulation| simulation.describe(place))?;
        Ok((format!("{:?}", it.element).to_lowercase(), it.unit, it.shape, it.names))
    }

    /// The elements and their shape, which another thread's steps could change between two calls.
    fn read<'py>(
        &self,
        py: Python<'py>,
        place: &str,
        unit: Option<&str>,
        dtype: &str,
    ) -> PyResult<(Bound<'py, PyByteArray>, Vec<usize>)> {
        let (bytes, shape) =
            self.with(py, |it| Ok((arrays::read(it, place, unit, dtype)?, it.describe(place)?.shape)))?;
        Ok((PyByteArray::new(py, &bytes), shape))
    }

    fn write(&self, py: Python, place: &str, unit: Option<&str>, array: &Bound<PyAny>) -> PyResult<()> {
        let elements = Elements::of(array)?;
        self.with(py, |simulation| elements.write(simulation, place, unit))
    }

    fn count(&self, py: Python, table: &str) -> PyResult<u32> {
        self.with(py, |simulation| simulation.count(table))
    }

    fn index(&self, py: Python, row: &str) -> PyResult<u32> {
        self.with(py, |simulation| simulation.index(row))
    }

    fn insert(&self, py: Python, table: &str, rows: Vec<String>) -> PyResult<(u32, u32)> {
        let rows: Vec<_> = rows.iter().map(|row| parse(row)).collect::<Result<_, _>>().map_err(raise)?;
        self.with(py, |simulation| simulation.insert(table, &rows)).map(|rows| (rows.start, rows.end))
    }

    fn erase(&self, py: Python, table: &str, positions: Vec<u32>) -> PyResult<()> {
        self.with(py, |simulation| simulation.erase(table, &positions))
    }

    /// Gives the warnings.
    fn load(
        &self,
        py: Python,
        sources: Vec<(String, Bound<PyAny>)>,
        units: Vec<(String, String)>,
    ) -> PyResult<Vec<String>> {
        let sources = sources.into_iter().map(|(place, it)| Ok((place, source(&it)?))).collect::<PyResult<_>>()?;
        let mut warnings = Vec::new();
        self.with(py, |simulation| lusine_files::load(simulation, sources, &units, &mut warnings))?;
        Ok(warnings)
    }

    fn save(&self, py: Python, place: &str, path: PathBuf) -> PyResult<()> {
        self.with(py, |simulation| lusine_files::save(simulation, place, &path))
    }

    fn table(&self, py: Python, place: &str) -> PyResult<Table> {
        self.with(py, |simulation| lusine_files::to_arrow(simulation, place)).map(Table)
    }

    fn snapshot(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.with(py, |simulation| simulation.snapshot(path))
    }

    fn resume(&self, py: Python, path: PathBuf) -> PyResult<Vec<String>> {
        self.with(py, |simulation| simulation.resume(path))
    }

    fn snapshot_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let mut snapshot = Vec::new();
        self.with(py, |simulation| simulation.snapshot_to(&mut snapshot))?;
        Ok(PyBytes::new(py, &snapshot))
    }

    fn resume_bytes(&self, py: Python, snapshot: &[u8]) -> PyResult<()> {
        self.with(py, |simulation| simulation.resume_from(snapshot).map(drop))
    }

    /// Makes the simulation of `program` ready for [`ask`](Self::ask).
    fn show(&self, py: Python, program: &Program, paused: bool) -> PyResult<()> {
        self.hold(py, |held| {
            match held {
                Held::Plain(simulation) => *held = Held::Shown(Embedded::new(&program.0, simulation, paused)?.into()),
                Held::Shown(panels) => panels.pause(paused),
            }
            Ok(())
        })
    }

    /// Answers a page's message. Without one, the page has gone.
    fn ask<'py>(&self, py: Python<'py>, page: u32, message: Option<&str>) -> PyResult<Bound<'py, PyAny>> {
        let answer = self.hold(py, |held| match held {
            Held::Plain(_) => Err(usage("the simulation has not been shown")),
            Held::Shown(panels) => Ok(panels.ask(page, message)),
        })?;
        Ok(match answer {
            Answer::Text(text) => PyString::new(py, &text).into_any(),
            Answer::Binary(bytes) => PyBytes::new(py, &bytes).into_any(),
        })
    }
}

impl Simulation {
    fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut runtime::Simulation) -> runtime::Result<T> + Send,
    ) -> PyResult<T> {
        self.hold(py, |held| match held {
            Held::Plain(simulation) => work(simulation),
            Held::Shown(panels) => work(panels.simulation()),
        })
    }

    fn hold<T: Send>(&self, py: Python, work: impl FnOnce(&mut Held) -> runtime::Result<T> + Send) -> PyResult<T> {
        let held = self.0.get()?;
        py.detach(|| work(&mut held.lock().unwrap_or_else(PoisonError::into_inner))).map_err(raise)
    }
}

fn parse(json: &str) -> runtime::Result<Value> {
    serde_json::from_str(json).map_err(|error| usage(format!("this is no value that a place can hold: {error}")))
}

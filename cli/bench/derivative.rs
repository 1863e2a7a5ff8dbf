//! `lusine bench --derivative`.

use lusine_runtime::internal::loss_and_place;
use lusine_runtime::{Result, Simulation};
use serde::Serialize;

use super::{Bench, timed};
use crate::console;
use crate::failure::Outcome;

const RUNS: usize = 3;

/// The field names are those of the JSON.
#[derive(Serialize)]
struct Report {
    backend: String,
    device: String,
    /// From source to the end of the first derivative, on a device that is already open.
    first_seconds: f64,
    /// The fastest of a few, each with `start`.
    run_seconds: f64,
    derivative_seconds: f64,
    loss: f64,
    /// The root of the sum of the squares of the derivative's elements.
    length: f64,
}

impl Bench {
    pub(super) fn time_derivative(&self, places: &str, steps: u32) -> Outcome {
        let (loss, place) = loss_and_place(places);
        let device = self.options.device.open()?;
        let ((mut simulation, beginning, found), first_seconds) = timed(|| {
            let (program, code) =
                (self.options.program(&self.file)?, self.derivatives.apply(self.options.code.options()));
            let mut simulation = self.options.simulation(&program, &device, &code)?;
            let (beginning, found) = (simulation.checkpoint()?, simulation.differentiate(steps, loss, &[place])?);
            Ok((simulation, beginning, found))
        })?;
        let mut fastest = |run: &dyn Fn(&mut Simulation) -> Result<()>| {
            (0..RUNS).try_fold(f64::INFINITY, |least, _| {
                simulation.rewind(&beginning).and_then(|()| simulation.wait())?;
                timed(|| run(&mut simulation)).map(|((), seconds)| least.min(seconds))
            })
        };
        let report = Report {
            backend: device.backend().to_string(),
            device: device.name(),
            first_seconds,
            run_seconds: fastest(&|simulation| simulation.step(steps))?,
            derivative_seconds: fastest(&|simulation| simulation.differentiate(steps, loss, &[place]).map(drop))?,
            loss: simulation.read(loss)?[0],
            length: found[0].values().into_iter().fold(0.0, f64::hypot),
        };
        if self.json {
            return console::print_json(&report);
        }
        let Report { device, run_seconds, derivative_seconds, .. } = report;
        console::print(format_args!(
            "On {device}, a run takes {run_seconds:.3} s, and with its derivative {derivative_seconds:.3} s, or {:.1} runs.\n\
             From source to the first derivative takes {first_seconds:.3} s.",
            derivative_seconds / run_seconds
        ))
    }
}

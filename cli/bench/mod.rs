//! `lusine bench`.

mod derivative;

use std::path::PathBuf;
use std::time::Instant;

use lusine_runtime::internal::{self, Part};
use lusine_runtime::{Program, Result, Simulation};
use serde::Serialize;

use crate::console::{self, STRONG};
use crate::derivatives::DerivativeOptions;
use crate::failure::Outcome;
use crate::options::RunOptions;
use crate::run::report_checks;
use crate::trial::counted;

const BATCHES: usize = 5;
/// A batch grows until it takes this long, so that waiting for its end is a small part of it.
const BATCH_SECONDS: f64 = 0.1;
const LARGEST_BATCH: u32 = 1 << 24;
const MOST_SINGLE_STEPS: u32 = 64;

/// Times a step, by statement, beside the device's measured copy rate
#[derive(clap::Args)]
pub struct Bench {
    /// The program
    file: PathBuf,
    /// The number of steps in each timed batch [default: enough for a tenth of a second]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    steps: Option<u32>,
    /// Times a run of `--steps` with and without a derivative, instead of a step
    #[arg(long, value_name = "LOSS,PLACE", requires = "steps")]
    derivative: Option<String>,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    derivatives: DerivativeOptions,
}

/// The field names are those of the JSON.
#[derive(Serialize)]
struct Report {
    backend: String,
    device: String,
    /// From source to the end of the first step, on a device that is already open.
    compile_seconds: f64,
    /// The median of the batches.
    step_seconds: f64,
    fastest_step_seconds: f64,
    slowest_step_seconds: f64,
    steps_per_batch: u32,
    /// The median of steps that are taken and waited for one at a time, and so share no work.
    single_step_seconds: f64,
    dispatches_per_step: f64,
    /// Bytes read plus bytes written.
    copy_bytes_per_second: f64,
    statements: Vec<Timed>,
}

/// Statements that run together, and what they cost in a step.
#[derive(Serialize)]
struct Timed {
    locations: Vec<String>,
    #[serde(skip)]
    sources: Vec<String>,
    seconds: f64,
    dispatches: f64,
    bytes: f64,
}

impl Bench {
    pub fn run(self) -> Outcome {
        crate::processes::lead(&self.file, &self.options, || Ok(()), || self.lead())
    }

    fn lead(&self) -> Outcome {
        if let Some((places, steps)) = self.derivative.as_ref().zip(self.steps) {
            return self.time_derivative(places, steps);
        }
        let (program, checking) = timed(|| self.options.program(&self.file))?;
        internal::require_main(&program)?;
        let device = self.options.device.open()?;
        let (mut simulation, first_step) = timed(|| {
            let mut simulation = self.options.simulation(&program, &device, &self.options.code.options())?;
            simulation.step(1).map(|()| simulation)
        })?;
        let steps = self.warm_up(&mut simulation)?;
        let batch = |_| timed(|| simulation.step(steps)).map(|((), seconds)| seconds / f64::from(steps));
        let mut seconds: Vec<f64> = (0..BATCHES).map(batch).collect::<Result<_>>()?;
        seconds.sort_by(f64::total_cmp);
        let single = |_| timed(|| simulation.step(1)).map(|((), seconds)| seconds);
        let mut singles: Vec<f64> = (0..steps.min(MOST_SINGLE_STEPS)).map(single).collect::<Result<_>>()?;
        singles.sort_by(f64::total_cmp);
        let profile = internal::profile(&mut simulation, steps)?;
        let checks = report_checks(&mut simulation);
        drop(simulation);
        let report = Report {
            backend: device.backend().to_string(),
            device: device.name(),
            compile_seconds: checking + first_step,
            step_seconds: seconds[BATCHES / 2],
            fastest_step_seconds: seconds[0],
            slowest_step_seconds: seconds[BATCHES - 1],
            steps_per_batch: steps,
            single_step_seconds: singles[singles.len() / 2],
            dispatches_per_step: profile.iter().fold(0.0, |total, part| total + part.dispatches),
            copy_bytes_per_second: internal::copy_rate(&device)?,
            statements: profile.iter().map(|part| Timed::new(part, &program)).collect(),
        };
        if self.json {
            console::print_json(&report)?
        } else {
            report.print()?
        }
        checks
    }

    /// Runs at least one batch, and gives its number of steps.
    fn warm_up(&self, simulation: &mut Simulation) -> Result<u32> {
        if let Some(steps) = self.steps {
            return simulation.step(steps).map(|()| steps);
        }
        let mut is_short = |steps| timed(|| simulation.step(steps)).map(|((), seconds)| seconds < BATCH_SECONDS);
        let mut steps = 1;
        // A batch that is long gets a second try, since its first may have had code to compile.
        while steps < LARGEST_BATCH && (is_short(steps)? || is_short(steps)?) {
            steps *= 2;
        }
        Ok(steps)
    }
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

impl Timed {
    fn new(part: &Part, program: &Program) -> Self {
        let sources = &internal::checked(program).sources;
        let first_line = |&span| sources.text(span).lines().next().unwrap_or_default().trim().to_owned();
        Self {
            locations: part.statements.iter().map(|&span| sources.location(span).to_string()).collect(),
            sources: part.statements.iter().map(first_line).collect(),
            seconds: part.seconds,
            dispatches: part.dispatches,
            bytes: part.bytes,
        }
    }
}

impl Report {
    fn print(&self) -> Outcome {
        let (fastest, slowest) = (duration(self.fastest_step_seconds), duration(self.slowest_step_seconds));
        let batches = format!("{BATCHES} batches of {}", counted(self.steps_per_batch as usize, "step"));
        let lines = [
            ("device", format!("{} ({})", self.backend, self.device)),
            ("to first step", duration(self.compile_seconds)),
            (
                "step",
                format!("{STRONG}{}{STRONG:#} ({fastest} to {slowest} in {batches})", duration(self.step_seconds)),
            ),
            (
                "single step",
                format!("{} (waiting for each, so that steps share no work)", duration(self.single_step_seconds)),
            ),
            ("dispatches", format!("{} a step", significant(self.dispatches_per_step))),
            ("copy rate", rate(self.copy_bytes_per_second)),
        ];
        lines.iter().try_for_each(|(label, value)| console::print(format_args!("{label:<14} {value}")))?;
        if !self.statements.is_empty() {
            console::print(format_args!(
                "\n{STRONG}{}{STRONG:#}",
                columns(["time", "dispatches", "moving", "of copy"], "statements")
            ))?;
        }
        self.statements.iter().try_for_each(|timed| self.print_statements(timed))
    }

    fn print_statements(&self, timed: &Timed) -> Outcome {
        let moved = Some(timed.bytes / timed.seconds).filter(|moved| *moved > 0.0 && moved.is_finite());
        let share = moved.map(|moved| format!("{:.0}%", 100.0 * moved / self.copy_bytes_per_second));
        let (time, dispatches) = (duration(timed.seconds), significant(timed.dispatches));
        let (moving, share) = (moved.map(rate).unwrap_or_default(), share.unwrap_or_default());
        let mut statements = timed.locations.iter().zip(&timed.sources).map(|(at, source)| format!("{at}  {source}"));
        let first = statements.next().unwrap_or_else(|| "the end of the step".to_owned());
        console::print(columns([&time, &dispatches, &moving, &share], &first))?;
        statements.try_for_each(|statement| console::print(columns([""; 4], &statement)))
    }
}

fn columns([time, dispatches, moving, share]: [&str; 4], statement: &str) -> String {
    format!("{time:>9}  {dispatches:>10}  {moving:>10}  {share:>7}  {statement}")
}

fn duration(seconds: f64) -> String {
    scaled(seconds * 1e9, &["ns", "µs", "ms", "s"])
}

fn rate(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"])
}

/// A number of the first of `units`, each a thousand of the one before, in the largest that it fills.
fn scaled(number: f64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if number >= 999.5 && !larger.is_empty() => scaled(number / 1000.0, larger),
        _ => format!("{} {}", significant(number), units[0]),
    }
}

/// Three significant digits, without zeros after the point.
fn significant(number: f64) -> String {
    format!("{number:.2e}").parse().unwrap_or(number).to_string()
}

//! Takes a look at a simulation: its progress, globals and history, and the columns that a page has asked for.

use std::ops::Range;

use lusine_compiler::HISTORY;

use super::reads::Checked;
use super::reduce::reduce;
use super::results::Results;
use super::staging::{Stage, Staged};
use crate::Simulation;
use crate::engine::{DeviceResult, Progress};
use crate::long_run::Era;

#[derive(Default)]
pub(super) struct Observation {
    pub progress: Progress,
    /// The words of all globals, and the number of rows in each table.
    pub globals: Vec<u32>,
    pub rows: Vec<u32>,
    /// The recorded words of the steps that lead up to `progress.steps`.
    pub history: Vec<u32>,
    pub results: Results,
}

/// Which steps' history a look brings: those from `since` on, but only the last `most`.
#[derive(Clone, Copy)]
pub(super) struct Recent {
    pub since: u64,
    pub most: u32,
}

impl Recent {
    pub fn up_to(self, steps: u64) -> Range<u64> {
        self.since.max(steps.saturating_sub(self.most.min(HISTORY).into())).min(steps)..steps
    }
}

/// A look at the state as it is when the look begins.
pub(super) enum Look {
    /// The state is on the host, and has been read.
    Taken(Observation),
    /// A GPU is still to reach the copies, and more steps can be queued behind them.
    Staged(Box<Staged>, Recent, Era),
}

impl Look {
    pub fn begin(
        simulation: &mut Simulation,
        stage: &mut Stage,
        recent: Recent,
        reads: &[Checked],
    ) -> DeviceResult<Self> {
        let era = simulation.engine.era();
        Ok(match simulation.engine.as_gpu() {
            Some(engine) => Self::Staged(Box::new(stage.begin(engine, &simulation.program, reads)?), recent, era),
            None => Self::Taken(observe(simulation, recent, reads)?),
        })
    }

    pub fn finish(self, simulation: &mut Simulation) -> DeviceResult<Observation> {
        match (self, simulation.engine.as_gpu()) {
            (Self::Taken(observation), _) => Ok(observation),
            (Self::Staged(staged, recent, era), Some(engine)) => {
                staged.finish(engine, &simulation.program, recent, &era)
            }
            (Self::Staged(..), None) => unreachable!("only a GPU stages a look"),
        }
    }
}

fn observe(simulation: &mut Simulation, recent: Recent, reads: &[Checked]) -> DeviceResult<Observation> {
    let (program, engine) = (&simulation.program, &mut *simulation.engine);
    let progress = engine.progress()?;
    let steps = recent.up_to(progress.steps);
    let globals: DeviceResult<Vec<_>> = program.globals.handles().map(|global| engine.read_global(global)).collect();
    Ok(Observation {
        progress,
        globals: globals?.concat(),
        rows: program.tables.handles().map(|table| engine.row_count(table)).collect::<DeviceResult<_>>()?,
        history: if steps.is_empty() { Vec::new() } else { engine.history(steps)? },
        results: Results::Held(reads.iter().map(|read| reduce(engine, read)).collect::<DeviceResult<_>>()?),
    })
}

//! `--resume` and `--load`.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use lusine_files::{Observer, Source};
use lusine_runtime::{Result, Simulation};

use super::{place_and_file, progress};
use crate::console;

/// The state that a run starts from.
#[derive(clap::Args, Clone)]
pub struct Inputs {
    #[command(flatten)]
    pub loads: Loads,
    /// Continues from a snapshot, instead of running `start`
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
}

#[derive(clap::Args, Clone)]
pub struct Loads {
    /// Replaces a table's rows or one column before `start`, from CSV, TSV, JSON, Parquet, Arrow, .npy, PNG or a mesh
    #[arg(long, value_name = "PLACE=FILE", value_parser = place_and_file)]
    pub load: Vec<(String, PathBuf)>,
    /// The unit of a loaded column's numbers, whatever its file says: legs.distance=nmi
    #[arg(long, value_name = "PLACE=UNIT", value_parser = crate::options::assignment, requires = "load")]
    pub(super) unit: Vec<(String, String)>,
}

impl Inputs {
    /// Some commands open many simulations from the same files; only the first says anything.
    pub fn apply(&self, simulation: &mut Simulation) -> Result<()> {
        static HAS_SPOKEN: AtomicBool = AtomicBool::new(false);
        let speaks = !HAS_SPOKEN.swap(true, Ordering::Relaxed);
        if let Some(snapshot) = &self.resume {
            let gained = simulation.resume(snapshot)?;
            if speaks && !gained.is_empty() {
                let (file, places) = (snapshot.display(), gained.join("`, `"));
                console::note(format_args!("{file} lacks `{places}`, so that state starts as it is declared"));
            }
        }
        if self.loads.load.is_empty() {
            return Ok(());
        }
        let sources = self.loads.load.iter().map(|(place, file)| (place.clone(), Source::File(file.clone()))).collect();
        lusine_files::load(
            simulation,
            sources,
            &self.loads.unit,
            &mut Terminal(speaks.then(|| progress::Delayed::new(progress::LOAD, 100))),
        )
    }
}

struct Terminal(Option<progress::Delayed>);

impl Observer for Terminal {
    fn warn(&mut self, sentence: String) {
        if let Some(bar) = &self.0 {
            bar.suspend(|| console::warning(sentence));
        }
    }

    fn note(&mut self, sentence: String) {
        if let Some(bar) = &self.0 {
            bar.suspend(|| console::note(sentence));
        }
    }

    fn progress(&mut self, source: &str, share: f64) {
        if let Some(bar) = &mut self.0 {
            bar.show(source, (share * 100.0) as u64);
        }
    }
}

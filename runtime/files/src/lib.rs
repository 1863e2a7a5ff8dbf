//! Loads and saves the state of lusine simulations: CSV, JSON, Parquet, Arrow, NumPy, PNG and VTK.
//!
//! It is a crate apart so that a game need not compile these formats. Its items are public for the `lusine` command
//! and the Python package alone, and change from release to release.
//!
//! Every reader turns its format into [cells](cell::Cell) and hands them to an [`Intake`](intake::Intake), which makes
//! words of them. Nothing is written to the simulation until [`commit`](commit::commit) has checked all that was read.

mod arrow;
mod cell;
mod commit;
mod csv;
mod ecsv;
mod encoding;
mod export;
mod format;
mod heading;
mod intake;
mod json;
mod names;
mod npy;
mod picture;
mod piece;
mod record;
mod target;
mod unit;
mod vti;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use arrow_array::{RecordBatch, RecordBatchReader};
use format::Format;
use intake::Intake;
use lusine_runtime::internal::{Replacement, Transfer, checked, refused, usage};
use lusine_runtime::{Program, Result, Simulation};
use piece::Piece;
pub use record::Recording;
use target::Target;

/// Where rows come from.
pub enum Source {
    /// A file of any format.
    File(PathBuf),
    Arrow(Box<dyn RecordBatchReader + Send>),
}

/// Hears how a load is going.
pub trait Observer {
    fn warn(&mut self, sentence: String);

    /// Tells how a file was understood.
    fn note(&mut self, sentence: String) {
        self.warn(sentence);
    }

    /// `share` of the source that messages call `source` has been read.
    fn progress(&mut self, _source: &str, _share: f64) {}
}

/// Keeps the warnings.
impl Observer for Vec<String> {
    fn warn(&mut self, sentence: String) {
        self.push(sentence);
    }
}

/// Replaces tables and columns, all at once, so that each may name the others' new rows. If this fails, nothing has
/// changed. Each of `units` is a column and the unit of its numbers, which overrules its source.
pub fn load(
    simulation: &mut Simulation,
    sources: Vec<(String, Source)>,
    units: &[(String, String)],
    observer: &mut dyn Observer,
) -> Result<()> {
    let mut state = Transfer::new(simulation)?;
    let program = state.program();
    let mut targets: Vec<_> = sources.iter().map(|(place, _)| Target::new(&program, place)).collect::<Result<_>>()?;
    units.iter().try_for_each(|(place, unit)| unit::overrule(&mut targets, &program, place, unit))?;
    let read = |(target, (_, source))| read(&mut state, target, source, observer);
    let pieces = targets.iter().zip(sources).map(read).collect::<Result<_>>()?;
    commit::commit(&mut state, pieces)
}

fn read(state: &mut Transfer, target: &Target, source: Source, observer: &mut dyn Observer) -> Result<Piece> {
    let name = match &source {
        Source::File(path) => path.display().to_string(),
        Source::Arrow(_) => format!("the data for `{}`", target.place.name),
    };
    let intake = Intake::new(state, target, &name, observer)?;
    let path = match source {
        Source::Arrow(mut batches) => return arrow::read_batches(intake, &mut *batches),
        Source::File(path) => path,
    };
    let cannot_read = |error| refused(format!("cannot read {name}: {error}"));
    let (file, bytes) = (|| File::open(&path).map_err(cannot_read), || std::fs::read(&path).map_err(cannot_read));
    match Format::for_loading(&path, target)? {
        Format::Delimited(_) => csv::read(intake, &bytes()?),
        Format::Json => json::read(intake, &bytes()?),
        Format::Parquet => arrow::read_parquet(intake, file()?),
        Format::Arrow => arrow::read_ipc(intake, &bytes()?),
        Format::Npy => npy::read(intake, &bytes()?),
        Format::Png => picture::read(intake, &bytes()?),
        Format::Vti => Err(usage(format!("cannot load {name}: `.vti` is only for saving"))),
    }
}

/// Fails if [`save`] would for a reason that is known before the program runs.
pub fn check_save(program: &Program, place: &str, path: &Path) -> Result<()> {
    Format::for_saving(path, &Target::new(checked(program), place)?)?;
    Replacement::probe(path)
}

/// Writes a table or a column to a file, whole or not at all.
pub fn save(simulation: &mut Simulation, place: &str, path: &Path) -> Result<()> {
    let state = &mut Transfer::new(simulation)?;
    let target = &Target::new(&state.program(), place)?;
    let format = Format::for_saving(path, target)?;
    Replacement::write_with(path, |out| {
        let out: &mut (dyn Write + Send) = out;
        match format {
            Format::Delimited(delimiter) => csv::write(state, target, delimiter, out),
            Format::Json => json::write(state, target, out),
            Format::Parquet => arrow::write_parquet(state, target, out),
            Format::Arrow => arrow::write_ipc(state, target, out),
            Format::Npy => npy::write(state, target, out),
            Format::Png => picture::write(state, target, out),
            Format::Vti => vti::write(state, target, out),
        }
    })
}

/// A table or a column, as it would be saved in an Arrow file.
pub fn to_arrow(simulation: &mut Simulation, place: &str) -> Result<RecordBatch> {
    let state = &mut Transfer::new(simulation)?;
    arrow::batch(state, &Target::new(&state.program(), place)?)
}

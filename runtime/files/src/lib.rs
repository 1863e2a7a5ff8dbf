//! Loads and saves the state of lusine simulations: CSV, JSON, Parquet, Arrow, NumPy, PNG, VTK and meshes.
//!
//! It is a crate apart so that a game need not compile these formats. Its items are public for the `lusine` command
//! and the Python package alone, and change from release to release.
//!
//! Every reader turns its format into [cells](cell::Cell) and hands them to an [`Intake`](intake::Intake), which makes
//! words of them. Nothing is written to the simulation until [`commit`](commit::commit) has checked all that was read.
//! A lattice that is in parts is never held whole: its files are [read twice](stream), and written in [runs](words).

mod arrow;
mod cell;
mod commit;
mod csv;
mod digits;
mod ecsv;
mod encoding;
mod export;
mod format;
mod heading;
mod intake;
mod json;
mod mesh;
mod names;
mod npy;
mod picture;
mod piece;
mod record;
mod series;
mod stream;
mod target;
mod unit;
mod vtk;
mod words;

use std::fs::File;
use std::io::{self, BufReader, Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use cell::TextWord;
use format::Format;
use intake::Intake;
use lusine_runtime::internal::{Replacement, Transfer, cannot_write, checked, is_stream, refused, usage};
use lusine_runtime::{Error, Program, Result, Simulation};
use mesh::MeshFormat;
use mesh::saved::SavedMesh;
use piece::Piece;
pub use record::Recording;
pub use series::Series;
use target::Target;
use words::Words;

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
    let (streamed, held) = stream::set_apart(&state, targets.iter().zip(sources.into_iter().map(|it| it.1)).collect())?;
    let read = |(target, source)| read(&mut |text| state.text_word(text), target, source, observer);
    let pieces = held.into_iter().map(read).collect::<Result<_>>()?;
    commit::commit(&mut state, pieces, &streamed, observer)
}

/// The number of rows that [`load`] would give a table from these files, whatever its capacity, if any is for it.
pub fn count_rows(
    program: &Program,
    table: &str,
    files: &[(String, PathBuf)],
    units: &[(String, String)],
) -> Result<Option<u32>> {
    let program = checked(program);
    let mut targets: Vec<_> = files.iter().map(|(place, _)| Target::new(program, place)).collect::<Result<_>>()?;
    units.iter().try_for_each(|(place, unit)| unit::overrule(&mut targets, program, place, unit))?;
    let own = targets.into_iter().zip(files).filter(|(target, _)| target.declared().name == table);
    let Some((target, (_, file))) = own.min_by_key(|(target, _)| !target.is_table()) else { return Ok(None) };
    if is_stream(file) {
        let advice = format!("give their number with `--size {table}=N`");
        return Err(usage(format!(
            "{} can be read only once, so its rows cannot be counted first; {advice}",
            file.display()
        )));
    }
    let target = Target { room: i32::MAX as u64, ..target };
    read(&mut |_| 0, &target, Source::File(file.clone()), &mut Vec::new()).map(|piece| Some(piece.rows as u32))
}

fn read(text_word: TextWord, target: &Target, source: Source, observer: &mut dyn Observer) -> Result<Piece> {
    let name = match &source {
        Source::File(path) => path.display().to_string(),
        Source::Arrow(_) => format!("the data for `{}`", target.place.name),
    };
    let intake = Intake::new(text_word, target, &name, observer)?;
    match source {
        Source::Arrow(mut batches) => arrow::read_batches(intake, &mut *batches),
        Source::File(path) => {
            let format = Format::for_loading(&path, target)?;
            read_file(intake, format, File::open(&path).map_err(|error| cannot_read(&name, error))?)
        }
    }
}

fn cannot_read(name: &str, error: io::Error) -> Error {
    refused(format!("cannot read {name}: {error}"))
}

fn read_file(intake: Intake, format: Format, file: File) -> Result<Piece> {
    let (name, is_drained) = (intake.origin.source.clone(), intake.drain.is_some());
    let bytes = || stream::bytes(&file, is_drained).map_err(|error| cannot_read(&name, error));
    match format {
        Format::Delimited(_) => csv::read(intake, &bytes()?),
        Format::Json => json::read(intake, &bytes()?),
        Format::Parquet => arrow::read_parquet(intake, file),
        Format::Arrow => arrow::read_ipc(intake, &bytes()?),
        Format::Npy if is_drained && !npy::is_in_order(&bytes()?[..]) => npy::read(intake, Cursor::new(&bytes()?[..])),
        Format::Npy => npy::read(intake, BufReader::new(file)),
        Format::Png => picture::read(intake, &bytes()?),
        Format::Mesh(format) => mesh::read(intake, format, &bytes()?),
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
    let target = &Arc::new(Target::new(&state.program(), place)?);
    match Format::for_saving(path, target)? {
        format @ (Format::Delimited(_) | Format::Json | Format::Parquet | Format::Arrow) => {
            Replacement::write_with(path, |out| write_table(state, target, format, out))
        }
        format @ (Format::Npy | Format::Png | Format::Vti) if state.is_in_parts(&target.place) => {
            let words = Words::of_simulation(target, state)?;
            Replacement::write_with(path, |out| write_array(words, format, out))
        }
        format => encoder(state, target, format).and_then(|encode| Replacement::write_with(path, |out| encode(out))),
    }
}

/// Writes a file from what it has read of a simulation, which is free to go on meanwhile.
type Encoder = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + Send>;

fn encoder(state: &mut Transfer, target: &Arc<Target>, format: Format) -> Result<Encoder> {
    match format {
        Format::Npy | Format::Png | Format::Vti => {
            let (target, words, rows) = (target.clone(), state.read(&target.place)?, state.count(&target.place)?);
            Ok(Box::new(move |out| write_array(Words::of_copy(&target, &words, rows), format, out)))
        }
        Format::Mesh(format) => {
            let write = if format == MeshFormat::Ply { mesh::ply::write } else { vtk::write_grid };
            let mesh = SavedMesh::read(state, target)?;
            Ok(Box::new(move |out| write(&mesh, out)))
        }
        // These need the simulation's texts and keys.
        Format::Delimited(_) | Format::Json | Format::Parquet | Format::Arrow => {
            let mut bytes = Vec::new();
            write_table(state, target, format, &mut bytes)
                .map_err(|error| cannot_write(Path::new(&target.place.name), error))?;
            Ok(Box::new(move |out| out.write_all(&bytes)))
        }
    }
}

fn write_array(words: Words, format: Format, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Npy => npy::write(words, out),
        Format::Png => picture::write(words, out),
        _ => vtk::write_image(words, out),
    }
}

fn write_table(state: &mut Transfer, target: &Target, format: Format, out: &mut (dyn Write + Send)) -> io::Result<()> {
    match format {
        Format::Delimited(delimiter) => csv::write(state, target, delimiter, out),
        Format::Parquet => arrow::write_parquet(state, target, out),
        Format::Arrow => arrow::write_ipc(state, target, out),
        _ => json::write(state, target, out),
    }
}

/// A table or a column, as it would be saved in an Arrow file.
pub fn to_arrow(simulation: &mut Simulation, place: &str) -> Result<RecordBatch> {
    let state = &mut Transfer::new(simulation)?;
    arrow::batch(state, &Target::new(&state.program(), place)?)
}

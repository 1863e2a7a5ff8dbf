//! Moves the cells of a lattice that is in parts a piece at a time, in the formats that allow it.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use lusine_compiler::program::Type;
use lusine_runtime::Result;
use lusine_runtime::internal::{Transfer, pieces, refused};

use crate::format::Format;
use crate::intake::{Drain, Intake};
use crate::mesh::saved::Field;
use crate::target::Target;
use crate::{Observer, Source, npy, vtk};

type Loads<'t, S> = Vec<(&'t Target, S)>;

fn is_in_parts(state: &Transfer, target: &Target) -> bool {
    state.is_split() && target.declared().lattice.is_some() && target.place.offset.is_some()
}

/// The files that are loaded in pieces, and the other sources. The former are written last, so the columns of one
/// lattice are all of one kind.
pub(crate) fn set_apart<'t>(state: &Transfer, all: Loads<'t, Source>) -> (Loads<'t, PathBuf>, Loads<'t, Source>) {
    let can_stream = |(target, source): &(&Target, Source)| {
        let Source::File(path) = source else { return false };
        is_in_parts(state, target)
            && target.leaves.iter().all(|leaf| !matches!(leaf.scalar, Type::Relation(_)))
            && path.is_file()
            && matches!(Format::for_loading(path, target), Ok(Format::Npy))
            && File::open(path).is_ok_and(npy::is_in_order)
    };
    let whole: Vec<_> =
        all.iter().filter(|load| !load.0.is_table() && !can_stream(load)).map(|it| it.0.table).collect();
    let (mut streamed, mut held) = (Vec::new(), Vec::new());
    for (target, source) in all {
        match source {
            Source::File(path) if !target.is_table() && !whole.contains(&target.table) => streamed.push((target, path)),
            source => held.push((target, source)),
        }
    }
    (streamed, held)
}

/// Reads a file through and keeps nothing, so that a mistake in it changes no state.
pub(crate) fn check(target: &Target, path: &Path, observer: &mut dyn Observer) -> Result<()> {
    read(target, path, observer, &mut |_, _, _| Ok(()))
}

pub(crate) fn load(state: &mut Transfer, target: &Target, path: &Path) -> Result<()> {
    read(target, path, &mut Vec::new(), &mut |offset, first, words| {
        state.write_piece(target.table, offset, first, words)
    })
}

fn read(target: &Target, path: &Path, observer: &mut dyn Observer, drain: Drain) -> Result<()> {
    let (name, mut no_texts) = (path.display().to_string(), |_: &str| 0);
    let file = File::open(path).map_err(|error| refused(format!("cannot read {name}: {error}")))?;
    let mut intake = Intake::new(&mut no_texts, target, &name, observer)?;
    intake.drain = Some(drain);
    npy::read(intake, BufReader::new(file)).map(drop)
}

pub(crate) fn saves(state: &Transfer, target: &Target, format: Format) -> bool {
    matches!(format, Format::Npy | Format::Vti) && is_in_parts(state, target)
}

pub(crate) fn save(state: &mut Transfer, target: &Target, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let (rows, start) = (target.declared().cells_or(0), target.place.offset.unwrap_or(0));
    let mut each_piece = |first: u32, width: usize, take: &mut dyn FnMut(Vec<u32>) -> io::Result<()>| {
        let offsets = start + first..start + first + width as u32;
        let mut read = |piece| state.read_piece(target.table, offsets.clone(), piece).map_err(io::Error::other);
        pieces(rows, width).try_for_each(|piece| take(read(piece)?))
    };
    if matches!(format, Format::Npy) {
        npy::write_header(target, rows, out)?;
        return each_piece(0, target.width(), &mut |words| npy::write_words(target, &words, out));
    }
    vtk::write_image_with(target, &Field::all(&target.leaves, &[]), out, &mut |field, out| {
        each_piece(field.leaves[0].offset, field.width * field.leaves[0].width(), &mut |words| {
            vtk::write_rows(&Field { leaves: field.leaves.clone(), width: field.width, words }, out)
        })
    })
}

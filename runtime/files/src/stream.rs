//! Loads a lattice that is in parts without holding it.
//!
//! Each file is read twice by its usual reader, whose rows are [drained](crate::intake::Drain) as they come: first to
//! nowhere, so that a mistake changes no state, and then into the simulation.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::{Deref, DerefMut};

use lusine_runtime::Result;
use lusine_runtime::internal::{Transfer, rereadable};
use memmap2::{Mmap, MmapMut};

use crate::cell::TextWord;
use crate::format::Format;
use crate::intake::{Drain, Intake};
use crate::piece::Piece;
use crate::target::Target;
use crate::{Observer, Source, cannot_read, read_file};

type Loads<'t> = Vec<(&'t Target, Source)>;

pub(crate) struct Streamed<'t> {
    pub target: &'t Target,
    name: String,
    format: Format,
    file: File,
}

/// The files that are streamed, whole tables first, and the other sources. The former are written last, so the sources
/// of one lattice are all of one kind.
pub(crate) fn set_apart<'t>(state: &Transfer, all: Loads<'t>) -> Result<(Vec<Streamed<'t>>, Loads<'t>)> {
    let is_held =
        |(target, source): &&(&Target, Source)| !state.is_in_parts(&target.place) || matches!(source, Source::Arrow(_));
    let whole: Vec<_> = all.iter().filter(is_held).map(|(target, _)| target.table).collect();
    let (mut streamed, mut held) = (Vec::new(), Vec::new());
    for (target, source) in all {
        match source {
            Source::File(path) if !whole.contains(&target.table) => {
                let (name, format) = (path.display().to_string(), Format::for_loading(&path, target)?);
                let file = File::open(path).and_then(rereadable).map_err(|error| cannot_read(&name, error))?;
                streamed.push(Streamed { target, name, format, file });
            }
            source => held.push((target, source)),
        }
    }
    streamed.sort_by_key(|streamed| !streamed.target.is_table());
    Ok((streamed, held))
}

impl Streamed<'_> {
    /// The piece that this gives has no values left.
    pub fn read(&self, text_word: TextWord, observer: &mut dyn Observer, drain: Drain) -> Result<Piece> {
        let file = (&self.file).rewind().and_then(|()| self.file.try_clone());
        let mut intake = Intake::new(text_word, self.target, &self.name, observer)?;
        intake.drain = Some(drain);
        read_file(intake, self.format, file.map_err(|error| cannot_read(&self.name, error))?)
    }
}

/// All of a file. If it is `mapped`, the system reads what is looked at, and keeps that only while it has room.
pub(crate) fn bytes(mut file: &File, mapped: bool) -> io::Result<Box<dyn Deref<Target = [u8]>>> {
    if mapped {
        // SAFETY: the docs ask that a file is not changed while it is being loaded.
        return Ok(Box::new(unsafe { Mmap::map(file) }?));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Box::new(bytes))
}

pub(crate) type Scratch = Box<dyn DerefMut<Target = [u8]>>;

/// So many zeros for a reader to work in, which lie in a temporary file if its rows are drained.
pub(crate) fn scratch(intake: &Intake, length: usize) -> io::Result<Scratch> {
    if intake.drain.is_none() {
        return Ok(Box::new(vec![0; length]));
    }
    // Writing them shows a full disk now, as an error.
    let mut file = tempfile::tempfile()?;
    io::copy(&mut io::repeat(0).take(length as u64), &mut file)?;
    // SAFETY: the file has no name, so nothing else can change it.
    Ok(Box::new(unsafe { MmapMut::map_mut(&file) }?))
}

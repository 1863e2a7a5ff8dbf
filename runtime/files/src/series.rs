//! `--every`: a place saved again and again, to files numbered by their steps.
//!
//! A thread encodes and writes each file while the next steps run. The run waits for it only if it is a whole file behind.
//! That takes a copy, so a lattice in parts is written while the run waits.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use lusine_runtime::internal::{Replacement, Transfer, checked};
use lusine_runtime::{Program, Result, Simulation};

use crate::format::Format;
use crate::mesh::MeshFormat;
use crate::target::Target;

pub struct Series {
    target: Arc<Target>,
    format: Format,
    /// As it was given, without a number.
    path: PathBuf,
    /// The steps whose files are written.
    steps: BTreeSet<u64>,
    writing: Option<(u64, JoinHandle<Result<()>>)>,
}

impl Series {
    pub fn new(program: &Program, place: &str, path: &Path) -> Result<Self> {
        let target = Arc::new(Target::new(checked(program), place)?);
        let format = Format::for_saving(path, &target)?;
        Ok(Self { target, format, path: path.to_owned(), steps: BTreeSet::new(), writing: None })
    }

    /// The file that lists a series for ParaView, if it is of VTK files.
    pub fn list_of(path: &Path) -> Option<PathBuf> {
        matches!(Format::of(path)?, Format::Vti | Format::Mesh(MeshFormat::Vtu)).then(|| path.with_extension("pvd"))
    }

    /// Counts the files that the old list has before `step`, for a run that goes on from there.
    pub fn keep_before(&mut self, step: u64) {
        let old = Self::list_of(&self.path).and_then(|list| std::fs::read_to_string(list).ok()).unwrap_or_default();
        let Ok(list) = roxmltree::Document::parse(&old) else { return };
        let steps = list.descendants().filter_map(|entry| entry.attribute("timestep")?.parse().ok());
        self.steps = steps.filter(|&earlier| earlier < step && self.file(earlier).exists()).collect();
    }

    /// Starts to write the file of the present step, unless it has one.
    pub fn save(&mut self, simulation: &mut Simulation) -> Result<()> {
        let step = simulation.steps_u64()?;
        if self.writing.as_ref().is_some_and(|(last, _)| *last == step) {
            return Ok(());
        }
        if Transfer::new(simulation)?.is_in_parts(&self.target.place) {
            let is_new = !self.steps.contains(&step);
            is_new.then(|| crate::save(simulation, &self.target.place.name, &self.file(step))).transpose()?;
            self.steps.insert(step);
            return Ok(());
        }
        let (encode, file) =
            (crate::encoder(&mut Transfer::new(simulation)?, &self.target, self.format)?, self.file(step));
        self.wait()?;
        self.writing = Some((step, thread::spawn(move || Replacement::write_with(&file, |out| encode(out)))));
        Ok(())
    }

    /// Waits for the last file, and lists those that were written.
    pub fn finish(mut self) -> Result<()> {
        let written = self.wait();
        let list = Self::list_of(&self.path).filter(|_| !self.steps.is_empty());
        written.and(list.map_or(Ok(()), |list| Replacement::write_with(&list, |out| self.write_list(out))))
    }

    fn wait(&mut self) -> Result<()> {
        let Some((step, thread)) = self.writing.take() else { return Ok(()) };
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        self.steps.insert(step);
        Ok(())
    }

    /// `pond.vti` at step 20 is `pond_000020.vti`.
    fn file(&self, step: u64) -> PathBuf {
        let mut name = self.path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("_{step:06}."));
        name.push(self.path.extension().unwrap_or_default());
        self.path.with_file_name(name)
    }

    fn write_list(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n  <Collection>")?;
        for &step in &self.steps {
            let name = self.file(step).file_name().unwrap_or_default().to_string_lossy().into_owned();
            let name = name.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
            writeln!(out, r#"    <DataSet timestep="{step}" file="{name}"/>"#)?;
        }
        writeln!(out, "  </Collection>\n</VTKFile>")
    }
}

//! Copies of state that stay on the device.

use std::sync::Arc;

use lusine_compiler::program::{GlobalId, GlobalWord, Program, TableId};

use crate::engine::{DeviceResult, Engine, Progress};
use crate::gpu::{BumpAllocator, GpuEngine};
use crate::{Error, GpuSlice, Result, Simulation};

/// All the state that a simulation had, kept on its device for [`Simulation::rewind`].
pub struct Checkpoint {
    pieces: Vec<Piece>,
    saved: Saved,
    progress: Progress,
    started: bool,
    /// Says whose it is.
    owner: Arc<()>,
}

impl std::fmt::Debug for Checkpoint {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Checkpoint").field("steps", &self.progress.steps).finish_non_exhaustive()
    }
}

impl Simulation {
    /// A copy of all state, and of whether `start` has run. It takes as much of the device's memory as the state does.
    pub fn checkpoint(&mut self) -> Result<Checkpoint> {
        self.wait()?;
        let (pieces, mut saved) = (Piece::all(&self.program), Saved::default());
        saved.save(&mut *self.engine, &pieces, &mut BumpAllocator::default())?;
        flush(&mut *self.engine)?;
        let (progress, owner) = (self.settle()?.clone(), self.differentiation.identity.clone());
        Ok(Checkpoint { pieces, saved, progress, started: self.started, owner })
    }

    /// Goes back to one of this simulation's checkpoints, even after a fault.
    pub fn rewind(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        if !Arc::ptr_eq(&checkpoint.owner, &self.differentiation.identity) {
            return Err(Error::usage("this checkpoint is of another simulation, or of the program that it ran before"));
        }
        self.load_checkpoint(checkpoint)
    }

    /// The same for a checkpoint of any simulation with this device, these texts and this program. The program may
    /// since have been given more globals, as live panels do, and those take their initial values.
    pub(crate) fn load_checkpoint(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let Progress { steps, failed_checks, .. } = &checkpoint.progress;
        self.engine.resume(*steps, failed_checks)?;
        (self.started, self.progress) = (checkpoint.started, None);
        self.recorded.begin_at(*steps);
        let saved = checkpoint.pieces.iter().filter(|piece| matches!(piece, Piece::Global(_))).count();
        for (global, declared) in self.program.globals.iter().skip(saved) {
            self.engine.write_global(GlobalWord { global, offset: 0 }, &declared.initial)?;
        }
        checkpoint.saved.load(&mut *self.engine, &checkpoint.pieces)?;
        Ok(flush(&mut *self.engine)?)
    }
}

/// Some state that an engine keeps in one place. A list has each table's count before its columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Piece {
    Global(GlobalId),
    Count(TableId),
    /// The word at this offset in every row.
    Column(TableId, u32),
}

impl Piece {
    pub fn all(program: &Program) -> Vec<Self> {
        let globals = program.globals.handles().map(Self::Global);
        let columns = program
            .tables
            .iter()
            .flat_map(|(id, table)| (0..table.defaults.len() as u32).map(move |offset| Self::Column(id, offset)));
        globals.chain(program.tables.handles().map(Self::Count)).chain(columns).collect()
    }

    /// The most words that it may hold.
    pub fn words(self, program: &Program) -> u32 {
        match self {
            Self::Global(global) => program.globals[global].initial.len() as u32,
            Self::Count(_) => 1,
            Self::Column(table, _) => program.tables[table].capacity,
        }
    }
}

/// A copy of each of some pieces. Saving again uses the same memory.
#[derive(Default)]
pub(crate) struct Saved(Vec<Held>);

enum Held {
    Host(Vec<u32>),
    Device(GpuSlice),
}

impl Saved {
    /// On a GPU this is only queued, until the engine next submits or is [flushed](flush).
    pub fn save(
        &mut self,
        engine: &mut dyn Engine,
        pieces: &[Piece],
        allocator: &mut BumpAllocator,
    ) -> DeviceResult<()> {
        self.0.resize_with(pieces.len(), || Held::Host(Vec::new()));
        for (&piece, held) in pieces.iter().zip(&mut self.0) {
            match (engine.as_gpu().and_then(|gpu| Some((gpu.find(piece)?, gpu))), &mut *held) {
                (Some((from, gpu)), Held::Device(to)) => gpu.copy(from, to.clone())?,
                (Some((from, gpu)), Held::Host(_)) => {
                    let to = allocator.take(gpu.gpu(), from.size)?;
                    *held = Held::Device(to.clone());
                    gpu.copy(from, to)?;
                }
                (None, Held::Host(words)) => read(engine, piece, words)?,
                (None, Held::Device(_)) => unreachable!("a piece is always found in the same way"),
            }
        }
        Ok(())
    }

    /// Gives the pieces to an engine of the same device, whose program has them.
    pub fn load(&self, engine: &mut dyn Engine, pieces: &[Piece]) -> DeviceResult<()> {
        pieces.iter().zip(&self.0).try_for_each(|(&piece, held)| write(engine, piece, held))
    }

    /// Has such an engine take one step from the pieces. Afterwards neither this nor the engine holds them.
    pub fn lend_for_step(&mut self, engine: &mut dyn Engine, pieces: &[Piece]) -> DeviceResult<()> {
        let lent = pieces.iter().zip(&self.0).try_for_each(|(&piece, held)| match (held, engine.as_gpu()) {
            (Held::Device(from), Some(gpu)) => gpu.borrow(piece, from.clone()),
            _ => write(engine, piece, held),
        });
        let stepped = lent.and_then(|()| engine.step(1));
        engine.as_gpu().into_iter().for_each(GpuEngine::give_back);
        stepped
    }
}

/// Gives one engine some of the state of another, which has been [flushed](flush).
pub(crate) fn hand_over(from: &mut dyn Engine, to: &mut dyn Engine, pieces: &[Piece]) -> DeviceResult<()> {
    for &piece in pieces {
        let mut held = from.as_gpu().and_then(|gpu| gpu.find(piece)).map_or(Held::Host(Vec::new()), Held::Device);
        if let Held::Host(words) = &mut held {
            read(from, piece, words)?;
        }
        write(to, piece, &held)?;
    }
    flush(to)
}

/// Submits what a GPU has queued, so that another engine's work comes after it.
pub(crate) fn flush(engine: &mut dyn Engine) -> DeviceResult<()> {
    engine.as_gpu().map_or(Ok(()), |gpu| gpu.hold(false))
}

fn read(engine: &mut dyn Engine, piece: Piece, words: &mut Vec<u32>) -> DeviceResult<()> {
    match piece {
        Piece::Global(global) => *words = engine.read_global(global)?,
        Piece::Count(table) => *words = vec![engine.row_count(table)?],
        Piece::Column(table, offset) => engine.copy_column(table, offset, words)?,
    }
    Ok(())
}

fn write(engine: &mut dyn Engine, piece: Piece, held: &Held) -> DeviceResult<()> {
    match (held, piece) {
        (Held::Device(from), _) => engine.as_gpu().expect("the engine is of the same device").load(piece, from.clone()),
        (Held::Host(words), _) if words.is_empty() => Ok(()),
        (Held::Host(words), Piece::Global(global)) => engine.write_global(GlobalWord { global, offset: 0 }, words),
        (Held::Host(words), Piece::Count(table)) => engine.set_row_count(table, words[0]),
        (Held::Host(words), Piece::Column(table, offset)) => engine.write_column(table, offset, 0, words),
    }
}

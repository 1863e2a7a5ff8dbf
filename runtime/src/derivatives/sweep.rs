//! Takes a simulation forward, and its adjoint back.

use std::ops::Range;
use std::sync::Arc;

use lusine_compiler::adjoint::{Adjoint, Phase, Request, Variable, Variables};
use lusine_compiler::fault::{Fault, STEP_OVERFLOW};
use lusine_compiler::program::{GlobalId, GlobalWord, Lifetime, Program};

use super::schedule::{Action, Schedule};
use super::{Derivative, Run, Shown, Word, float_words};
use crate::checkpoint::{Piece, Saved, flush, hand_over};
use crate::engine::Engine;
use crate::gpu::BumpAllocator;
use crate::place::{Place, Root};
use crate::simulation::interleave;
use crate::{Error, Result, Simulation};

/// The bytes that checkpoints may take if the host does not say, unless that is too few for a long run.
const USUAL_MEMORY: u64 = 2 << 30;
/// A stretch of steps is cut into about this many parts, between which progress is told.
const REPORTS: u32 = 200;

/// An adjoint program on an engine, with the memory for checkpoints.
pub(super) struct Backward {
    pub request: Request,
    adjoint: Adjoint,
    program: Arc<Program>,
    engine: Box<dyn Engine>,
    memory: Option<u64>,
    /// What going back through a step reads, and what else taking it again does.
    pieces: [Vec<Piece>; 2],
    /// For runs of so many steps.
    slots: (u32, Vec<[Saved; 2]>),
    /// The states before `start` and after the last step.
    ends: [Saved; 2],
    allocator: BumpAllocator,
}

/// How far a sweep has come.
struct Cursor<'r> {
    run: Run<'r>,
    /// The simulation's count of steps when it began.
    first: u64,
    done: u64,
    total: u64,
    /// Whether the simulation has been taken back from its last state.
    is_rewound: bool,
}

impl Cursor<'_> {
    /// Cuts steps into parts, and tells of the progress after each.
    fn take(&mut self, mut steps: u32, mut take: impl FnMut(u32) -> Result<()>) -> Result<()> {
        while steps > 0 {
            let part = steps.min((self.run.steps / REPORTS + 1).next_multiple_of(64));
            take(part)?;
            (steps, self.done) = (steps - part, self.done + u64::from(part));
            (self.run.progress)(self.done, self.total)?;
        }
        Ok(())
    }
}

impl Backward {
    pub fn new(
        request: Request,
        adjoint: Adjoint,
        program: Arc<Program>,
        engine: Box<dyn Engine>,
        memory: Option<u64>,
    ) -> Self {
        let pieces = [&adjoint.read_by_step, &adjoint.carried].map(|variables| pieces(&program, variables));
        let (slots, ends, allocator) = Default::default();
        Self { request, adjoint, program, engine, memory, pieces, slots, ends, allocator }
    }

    pub fn sweep(
        &mut self,
        forward: &mut Simulation,
        run: Run,
        loss: &Place,
        places: Vec<Shown>,
    ) -> Result<Vec<Derivative>> {
        let (first, steps, runs_start) = (forward.steps_u64()?, run.steps, !forward.started);
        if first + u64::from(steps) >= STEP_OVERFLOW {
            return Err(Error::usage(format!("a run that is differentiated must end before step {STEP_OVERFLOW}")));
        }
        let schedule = self.schedule(steps)?;
        if self.slots.0 != steps {
            self.slots = (steps, Vec::new());
        }
        let read_by_start = pieces(&self.program, &self.adjoint.read_by_start);
        self.ends[0].save(&mut *forward.engine, &read_by_start, &mut self.allocator)?;
        flush(&mut *forward.engine)?;
        forward.start()?;
        let rows: Vec<_> = places.iter().map(|shown| rows_of(forward, &shown.place)).collect::<Result<_>>()?;

        let work = |action| if let Action::Advance(steps) = action { u64::from(steps) } else { 0 };
        let again: u64 = schedule.clone().map_or(steps.saturating_sub(1).into(), |actions| actions.map(work).sum());
        let mut cursor = Cursor { run, first, done: 0, total: again + u64::from(steps), is_rewound: false };
        let followed = self.follow(forward, schedule, &mut cursor, loss);
        self.return_to_end(forward, &cursor)?;
        followed?;
        if steps > 0 {
            let last = first + u64::from(steps - 1);
            self.check(last.saturating_sub(self.adjoint.last_step_differs.into()))?;
            self.enter(Phase::Settle)?;
        }

        // Going back through `start` leaves only the adjoints of `host` state.
        let mut words = vec![Vec::new(); places.len()];
        for is_host in [false, true] {
            if is_host && runs_start {
                self.ends[0].load(&mut *self.engine, &read_by_start)?;
                self.enter(Phase::Start)?;
                self.check(0)?;
            }
            for (position, shown) in
                places.iter().enumerate().filter(|(_, shown)| shown.place.is_host(&forward.program) == is_host)
            {
                words[position] = self.read(&forward.program, &shown.place, rows[position].clone())?;
            }
        }
        let found = places.into_iter().zip(rows).zip(words);
        Ok(found.map(|((shown, rows), words)| Derivative { shown, rows: rows.len() as u32, words }).collect())
    }

    /// `None` if no state need be kept, as for a linear step.
    fn schedule(&self, steps: u32) -> Result<Option<Schedule>> {
        let bytes = |pieces: &Vec<Piece>| pieces.iter().map(|piece| 4 * u64::from(piece.words(&self.program))).sum();
        let [read, carried]: [u64; 2] = self.pieces.each_ref().map(bytes);
        if read == 0 || steps < 2 {
            return Ok(None);
        }
        let logarithmic = read + u64::from(steps.ilog2() + 1) * (read + carried);
        let (memory, all) = (self.memory.unwrap_or(USUAL_MEMORY.max(logarithmic)), u64::from(steps - 1) * read);
        match if memory >= all { steps.into() } else { memory.saturating_sub(read) / (read + carried) } {
            0 => Err(Error::usage(format!(
                "the checkpoints of this run need at least {} bytes, and `--memory` allows {memory}",
                all.min(2 * read + carried)
            ))),
            checkpoints => Ok(Some(Schedule::new(steps, checkpoints as u32))),
        }
    }

    fn follow(
        &mut self,
        forward: &mut Simulation,
        schedule: Option<Schedule>,
        cursor: &mut Cursor,
        loss: &Place,
    ) -> Result<()> {
        let Some(schedule) = schedule else {
            let before_last = cursor.run.steps.saturating_sub(1);
            cursor.take(before_last, |steps| forward.submit(steps))?;
            self.turn(forward, cursor, loss)?;
            return cursor.take(before_last, |steps| Ok(self.engine.step(steps)?));
        };
        let mut was_back = None;
        for action in schedule {
            let is_back = matches!(action, Action::Reverse { .. });
            if was_back.replace(is_back) != Some(is_back) {
                hold(&mut *forward.engine, !is_back)?;
                hold(&mut *self.engine, is_back)?;
            }
            match action {
                Action::Advance(steps) => cursor.take(steps, |steps| forward.submit(steps))?,
                Action::Save { slot, restarts } => {
                    self.slots.1.resize_with(self.slots.1.len().max(slot + 1), Default::default);
                    for (saved, pieces) in
                        self.slots.1[slot].iter_mut().zip(&self.pieces).take(1 + usize::from(restarts))
                    {
                        saved.save(&mut *forward.engine, pieces, &mut self.allocator)?;
                    }
                }
                Action::Restore { slot, step } => self.restore(forward, slot, step, cursor)?,
                Action::Turn => {
                    flush(&mut *forward.engine)?;
                    self.turn(forward, cursor, loss)?;
                    was_back = None;
                }
                Action::Reverse { slot } => {
                    cursor.take(1, |_| Ok(self.slots.1[slot][0].lend_for_step(&mut *self.engine, &self.pieces[0])?))?;
                }
            }
        }
        Ok(())
    }

    fn restore(&mut self, forward: &mut Simulation, slot: usize, step: u32, cursor: &mut Cursor) -> Result<()> {
        if !std::mem::replace(&mut cursor.is_rewound, true) {
            let changed = pieces(&self.program, &self.adjoint.changed);
            self.ends[1].save(&mut *forward.engine, &changed, &mut self.allocator)?;
        }
        forward.engine.set_steps(cursor.first + u64::from(step))?;
        // A table's count, which comes before its columns, is among those that are read if any of them is.
        let mut parts = self.slots.1[slot].iter().zip(&self.pieces);
        Ok(parts.try_for_each(|(saved, pieces)| saved.load(&mut *forward.engine, pieces))?)
    }

    /// Takes the last step, if there is one, and goes back through it.
    fn turn(&mut self, forward: &mut Simulation, cursor: &mut Cursor, loss: &Place) -> Result<()> {
        forward.wait()?;
        self.engine.resume(0, &[])?;
        hand_over(&mut *forward.engine, &mut *self.engine, &Piece::all(&forward.program))?;
        let last = forward.steps_u64()?;
        forward.step(cursor.run.steps.min(1))?;
        self.enter(Phase::Clear)?;
        self.seed(forward, loss, cursor.run.weights)?;
        self.write(self.adjoint.step, last as u32)?;
        cursor.take(cursor.run.steps.min(1), |_| {
            if self.adjoint.last_step_differs {
                self.enter(Phase::LastStep)?
            } else {
                self.engine.step(1)?
            }
            self.check(last)
        })
    }

    /// Leaves the simulation as the run's last step did, however the sweep has ended.
    fn return_to_end(&mut self, forward: &mut Simulation, cursor: &Cursor) -> Result<()> {
        flush(&mut *self.engine)?;
        flush(&mut *forward.engine)?;
        let end = cursor.first + u64::from(cursor.run.steps);
        if cursor.is_rewound {
            forward.engine.set_steps(end)?;
            self.ends[1].load(&mut *forward.engine, &pieces(&self.program, &self.adjoint.changed))?;
            flush(&mut *forward.engine)?;
            forward.progress = None;
            forward.recorded.begin_at(end);
        }
        Ok(())
    }

    fn enter(&mut self, phase: Phase) -> Result<()> {
        self.write(self.adjoint.phase, phase as u32)?;
        Ok(self.engine.start()?)
    }

    fn write(&mut self, global: GlobalId, word: u32) -> Result<()> {
        Ok(self.engine.write_global(GlobalWord { global, offset: 0 }, &[word])?)
    }

    /// Fails if the adjoint has met a fault. Its own first step went back through step `first`.
    fn check(&mut self, first: u64) -> Result<()> {
        let Some(fault) = self.engine.progress()?.fault else { return Ok(()) };
        Err(Error::from_fault(&Fault { step: first.saturating_sub(fault.step), ..fault }, &self.program))
    }

    /// Gives the loss its adjoint.
    fn seed(&mut self, forward: &mut Simulation, loss: &Place, weights: Option<&[f64]>) -> Result<()> {
        let (rows, words) = (rows_of(forward, loss)?, float_words(&forward.program, loss));
        let precision = self.program.shape_of(loss.ty).0.precision().expect("a loss holds floats");
        let seeds: Vec<u32> = weights.unwrap_or(&[1.0]).iter().flat_map(|&weight| precision.words(weight)).collect();
        if seeds.len() != rows.len() * words.len() {
            let [has, given] = [rows.len() * words.len(), seeds.len()].map(|words| words / precision.width() as usize);
            return Err(Error::usage(format!("`{}` has {has} elements, but {given} weights were given", loss.name)));
        }
        for (position, word) in words.iter().enumerate().filter(|_| !seeds.is_empty()) {
            let column: Vec<u32> = seeds.iter().skip(position).step_by(words.len()).copied().collect();
            match self.adjoint_of(word) {
                (Piece::Global(global), offset) => self.engine.write_global(GlobalWord { global, offset }, &column)?,
                (Piece::Column(table, first), offset) => {
                    self.engine.write_column(table, first + offset, rows.start, &column)?
                }
                (Piece::Count(_), _) => unreachable!("a count has no adjoint"),
            }
        }
        Ok(())
    }

    /// The adjoints of a place's floats, value after value.
    fn read(&mut self, program: &Program, place: &Place, rows: Range<u32>) -> Result<Vec<u32>> {
        let words = float_words(program, place);
        interleave(0..words.len() as u32, |position| match self.adjoint_of(&words[position as usize]) {
            (Piece::Global(global), offset) => Ok(vec![self.engine.read_global(global)?[offset as usize]]),
            (Piece::Column(table, first), offset) => {
                Ok(self.engine.read_column(table, first + offset, rows.clone())?)
            }
            (Piece::Count(_), _) => unreachable!("a count has no adjoint"),
        })
    }

    /// The first piece of the adjoint of a word's variable, and how many words on from there its own is.
    fn adjoint_of(&self, word: &Word) -> (Piece, u32) {
        (pieces(&self.program, &[self.adjoint.adjoints[&word.variable]].into())[0], word.offset)
    }
}

fn hold(engine: &mut dyn Engine, holds: bool) -> Result<()> {
    Ok(engine.as_gpu().map_or(Ok(()), |gpu| gpu.hold(holds))?)
}

/// The rows that a place has now. A global counts as one.
fn rows_of(simulation: &mut Simulation, place: &Place) -> Result<Range<u32>> {
    match &place.root {
        Root::Table(table) => Ok(0..simulation.engine.row_count(*table)?),
        Root::Row(table, name) => simulation.find_row(*table, name).map(|row| row..row + 1),
        Root::Global(_) | Root::Constant(_) | Root::Step => Ok(0..1),
    }
}

fn pieces(program: &Program, variables: &Variables) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for &variable in variables {
        match variable {
            Variable::Global(global) => pieces.push(Piece::Global(global)),
            Variable::Rows(table) => pieces.push(Piece::Count(table)),
            Variable::Column(column) => {
                let column = &program.columns[column];
                let Lifetime::State { offset } = column.lifetime else { unreachable!("only state is kept") };
                pieces
                    .extend((offset..offset + program.width(column.ty)).map(|word| Piece::Column(column.table, word)));
            }
            Variable::Local(_) => unreachable!("only state is kept"),
        }
    }
    pieces.sort();
    pieces
}

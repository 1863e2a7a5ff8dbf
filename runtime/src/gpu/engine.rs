//! A program on a GPU.

mod part;
mod pieces;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use lusine_compiler::HISTORY;
use lusine_compiler::fault::Fault;
use lusine_compiler::gpu::{
    Arithmetic, Array, Command, MacroStep, Plan, SIGNAL_BUFFER, SIGNAL_LOOP_CUT, SIGNAL_ROW, SIGNAL_SITE, SIGNAL_STEP,
    STATE_BUFFER, Target, plan,
};
use lusine_compiler::program::{GlobalId, GlobalWord, Initial, NONE, Precision, Program, TableId};

use super::Gpu;
use super::fence::Fence;
use super::known_rows::KnownRows;
use super::player::{Player, SIGNALS};
use super::profile::Stopwatch;
use super::short_columns::ShortColumns;
use super::survey::{LONGEST_GAP, Survey};
use crate::cleaning::{Cleaning, cleaned};
use crate::engine::{DeviceError, DeviceResult, Engine, EngineOptions, Progress};
use crate::profile::Part;

pub(crate) struct GpuEngine {
    program: Arc<Program>,
    recorded: Vec<Cleaning>,
    player: Player,
    /// Whether the indexes are up to date with what `start` and the host have written.
    prepared: bool,
    /// The signals and the slots, if nothing has changed them since they were read.
    known: Option<Vec<u32>>,
    short: ShortColumns,
    survey: Survey,
    known_rows: KnownRows,
    /// The buffers that steps may swap.
    swapped: BTreeSet<u32>,
    /// Where a part's planes last left for the host. It stays mapped until the next ones do.
    outbox: Option<wgpu::Buffer>,
    /// The count of steps once all that have been queued have run.
    pub steps_given: u64,
}

impl GpuEngine {
    pub fn new(gpu: &Gpu, program: Arc<Program>, options: &EngineOptions) -> DeviceResult<GpuEngine> {
        let loose = Arithmetic { flush_by_hand: true, capped: gpu.capped, ..Arithmetic::default() };
        let arithmetic = gpu.exact().or_else(|why| {
            options
                .fast_math
                .then_some(loose)
                .ok_or(DeviceError(format!("{why}; use `--backend cpu`, or `--math fast`")))
        })?;
        let arithmetic = Arithmetic { marked: arithmetic.marked && !options.fast_math, ..arithmetic };
        let has_doubles = program.expressions.values().any(|it| it.ty.precision() == Some(Precision::Double));
        let target = Target { native_doubles: has_doubles && gpu.doubles().is_ok(), ..gpu.target(options.fast_math) };
        let plan = plan(&program, &options.settings(), &target);
        let mut player =
            Player::new(gpu, plan.map_err(|error| DeviceError(error.to_string()))?, arithmetic, options.brake.clone())?;
        let plan = player.plan.clone();
        player.compile(&[
            &plan.start,
            &plan.prepare,
            plan.macro_steps.last().map_or(&[], |single| &single.commands),
        ])?;
        player.compile(&Vec::from_iter(plan.part.iter().flat_map(|part| part.segments.values().map(Vec::as_slice))))?;
        write_initial_state(&player)?;
        Ok(GpuEngine {
            recorded: options.recorded.iter().map(|word| Cleaning::of_global(&program, *word)).collect(),
            known_rows: KnownRows::new(&program, options.test.is_some()),
            swapped: plan.swapped_by_steps(),
            outbox: None,
            steps_given: 0,
            program,
            player,
            prepared: false,
            known: None,
            short: ShortColumns::default(),
            survey: Survey::default(),
        })
    }

    pub fn gpu(&self) -> &Gpu {
        &self.player.gpu
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.player.plan
    }

    /// The buffer that one of the plan's numbers means once all that has been submitted has run.
    pub fn buffer(&self, number: u32) -> &wgpu::Buffer {
        self.player.buffer(number)
    }

    /// Has steps be submitted however far behind the device is, or else keep pace with it.
    pub fn run_ahead(&mut self, ahead: bool) {
        self.player.runs_ahead = ahead;
    }

    /// Whether a table's count and keys can be had without waiting.
    pub fn knows_rows(&self, table: TableId) -> bool {
        self.known_rows.count(table).is_some()
    }

    /// Keeps only some runs of a table's rows, without waiting. They are in order, and none is empty.
    pub fn keep_rows(&mut self, table: TableId, kept: &[Range<u32>]) -> DeviceResult<()> {
        let columns = self.plan().layout.tables[table.0 as usize].columns.iter();
        self.gpu().compact(&Vec::from_iter(columns.map(|column| self.player.words(column.array, 0, 0))), kept)?;
        self.short = ShortColumns::default();
        self.known_rows.close_ranks(table, kept);
        self.set_row_count(table, kept.iter().map(|run| run.len() as u32).sum())
    }

    /// Writes one word to a column, for as many rows as its table can hold. It is not a key.
    pub fn fill_column(&mut self, table: TableId, offset: u32, word: u32) -> DeviceResult<()> {
        self.prepared &= !self.column(table, offset).prepared;
        self.short = ShortColumns::default();
        self.gpu()
            .fill(self.player.words(self.column(table, offset).array, 0, self.program.tables[table].capacity), word)
    }

    /// The buffer whose one word counts the submissions that have ended, and the number that have been made.
    pub fn fence(&self) -> (&wgpu::Buffer, u64) {
        (&self.player.fence.ended, self.player.fence.made)
    }

    /// Hears of a wait, from `asked` until now, for a copy of that word that followed `made` submissions.
    pub fn check_fence(&mut self, made: u64, ended: u32, asked: Instant) -> DeviceResult<()> {
        self.player.note_ended(made, asked);
        Fence::check(made, ended)
    }

    /// The progress that the first words of the signal buffer and of the state buffer show.
    pub fn progress_from(plan: &Plan, signals: &[u32], state: &[u32]) -> DeviceResult<Progress> {
        if signals[SIGNAL_LOOP_CUT] != 0 {
            return Err(DeviceError(
                "this device stops a shader's loops after 65,535 rounds, and the program needs more; \
                 use a hardware GPU, or `--backend cpu`"
                    .into(),
            ));
        }
        let unless_none = |word: u32| (word != NONE).then_some(word);
        let fault = signals[SIGNAL_SITE].checked_sub(1).map(|site| Fault {
            site: plan.sites[site as usize].clone(),
            step: signals[SIGNAL_STEP].into(),
            row: unless_none(signals[SIGNAL_ROW]),
        });
        // Steps that were queued behind a fault have run on nonsense, and count for nothing.
        let steps = fault.as_ref().map_or(state[plan.layout.steps as usize].into(), |fault| fault.step);
        let failure = |word: &u32| {
            unless_none(state[*word as usize]).map(u64::from).filter(|step| fault.is_none() || *step < steps)
        };
        Ok(Progress { steps, failed_checks: plan.layout.failed_checks.iter().map(failure).collect(), fault })
    }

    /// The first words of the signal buffer and of the state buffer.
    fn state(&mut self) -> DeviceResult<(&[u32], &[u32])> {
        let words = match self.known.take() {
            Some(words) => words,
            None => self.player.read_state(0, self.player.plan.initial.len() as u32)?,
        };
        self.survey.uneven =
            self.plan().uneven.as_ref().is_some_and(|uneven| words[(SIGNALS + uneven.flag) as usize] != 0);
        Ok(self.known.insert(words).split_at(SIGNALS as usize))
    }

    fn write_state(&mut self, first: u32, words: &[u32]) -> DeviceResult<()> {
        let written = first..first + words.len() as u32;
        self.prepared &= !self.plan().layout.prepared_words.iter().any(|word| written.contains(word));
        self.player.unsettle();
        if let Some(known) = &mut self.known {
            known[(SIGNALS + first) as usize..][..words.len()].copy_from_slice(words);
        }
        self.gpu().write(self.buffer(STATE_BUFFER), first, words)
    }

    /// Plays a routine that leaves the indexes to be prepared again.
    fn run(&mut self, routine: fn(&Plan) -> &[Command]) -> DeviceResult<()> {
        (self.known, self.short, self.prepared) = (None, ShortColumns::default(), false);
        self.player.unsettle();
        self.player.play(routine(&self.player.plan.clone()), 1)?;
        self.player.finish()
    }

    fn take_macro_steps(&mut self, macro_steps: &[MacroStep], mut steps: u32) -> DeviceResult<()> {
        while steps > 0 && !self.player.stopped {
            let suits = |macro_step: &&MacroStep| {
                macro_step.steps == 1 || (macro_step.steps <= steps && !self.player.should_avoid(&macro_step.commands))
            };
            let macro_step = macro_steps.iter().find(suits).expect("the last macro step takes one step");
            self.player.play(&macro_step.commands, 1)?;
            steps -= macro_step.steps;
        }
        Ok(())
    }

    fn column(&self, table: TableId, offset: u32) -> &lusine_compiler::gpu::ColumnLayout {
        &self.plan().layout.tables[table.0 as usize].columns[offset as usize]
    }
}

fn write_initial_state(player: &Player) -> DeviceResult<()> {
    player.gpu.write(player.buffer(STATE_BUFFER), 0, &player.plan.initial)?;
    for column in player.plan.layout.tables.iter().flat_map(|table| &table.columns) {
        match column.initial {
            Initial::Rows(ref words) => {
                player.gpu.write(player.buffer(column.array.buffer), column.array.offset, words)?
            }
            Initial::Fill { word: 0, .. } => {}
            Initial::Fill { word, rows } => player.gpu.fill(player.words(column.array, 0, rows), word)?,
        }
    }
    Ok(())
}

impl Engine for GpuEngine {
    fn start(&mut self) -> DeviceResult<()> {
        self.run(|plan| &plan.start)
    }

    fn step(&mut self, mut steps: u32) -> DeviceResult<()> {
        let plan = self.player.plan.clone();
        (self.known, self.short) = (None, ShortColumns::default());
        self.steps_given += u64::from(steps);
        if steps > 0 && !std::mem::replace(&mut self.prepared, true) {
            self.player.play(&plan.prepare, 1)?;
        }
        let Some(uneven) = &plan.uneven else {
            self.take_macro_steps(&plan.macro_steps, steps)?;
            return self.player.end_steps();
        };
        while steps > 0 && !self.player.stopped {
            let run = steps.min(self.survey.due_in);
            self.take_macro_steps(if self.survey.uneven { &uneven.macro_steps } else { &plan.macro_steps }, run)?;
            (steps, self.survey.due_in) = (steps - run, self.survey.due_in - run);
            if self.survey.due_in == 0 {
                self.player.play(&uneven.survey, 1)?;
                self.survey.played();
                // With few steps left to take, the answer can wait for the next read.
                if steps > if self.player.runs_ahead { LONGEST_GAP } else { 0 } {
                    self.player.finish()?;
                    self.state()?;
                    self.known = None;
                }
            }
        }
        self.player.end_steps()
    }

    fn test(&mut self) -> DeviceResult<()> {
        self.run(|plan| &plan.test)
    }

    fn progress(&mut self) -> DeviceResult<Progress> {
        let plan = self.player.plan.clone();
        let (signals, state) = self.state()?;
        Self::progress_from(&plan, signals, state)
    }

    fn resume(&mut self, steps: u64, failed_checks: &[Option<u64>]) -> DeviceResult<()> {
        let plan = self.player.plan.clone();
        let signals = vec![0; plan.buffers[SIGNAL_BUFFER as usize].words as usize];
        (self.known, self.prepared, self.player.stopped) = (None, false, false);
        self.steps_given = steps;
        self.gpu().write(self.buffer(SIGNAL_BUFFER), 0, &signals)?;
        for (word, failure) in plan.layout.failed_checks.iter().zip(failed_checks) {
            self.write_state(*word, &[failure.map_or(NONE, |step| step as u32)])?;
        }
        self.write_state(plan.layout.steps, &[steps as u32])
    }

    fn set_steps(&mut self, steps: u64) -> DeviceResult<()> {
        self.steps_given = steps;
        self.write_state(self.plan().layout.steps, &[steps as u32])
    }

    fn read_global(&mut self, global: GlobalId) -> DeviceResult<Vec<u32>> {
        let (first, program) = (self.plan().layout.globals[global.0 as usize] as usize, self.program.clone());
        let global = &program.globals[global];
        Ok(cleaned(&program, global.ty, &self.state()?.1[first..][..global.initial.len()]))
    }

    fn write_global(&mut self, first: GlobalWord, words: &[u32]) -> DeviceResult<()> {
        self.write_state(self.plan().layout.globals[first.global.0 as usize] + first.offset, words)
    }

    fn row_count(&mut self, table: TableId) -> DeviceResult<u32> {
        let word = self.plan().layout.tables[table.0 as usize].count;
        self.known_rows.count(table).map_or_else(|| Ok(self.state()?.1[word as usize]), Ok)
    }

    fn set_row_count(&mut self, table: TableId, rows: u32) -> DeviceResult<()> {
        self.prepared = false;
        self.known_rows.set_count(table, rows);
        self.write_state(self.plan().layout.tables[table.0 as usize].count, &[rows])
    }

    fn read_column(&mut self, table: TableId, offset: u32, rows: Range<u32>) -> DeviceResult<Vec<u32>> {
        if let Some(keys) = self.known_rows.read((table, offset), rows.clone()) {
            return Ok(keys);
        }
        let cleaning = Cleaning::of_column(&self.program, table, offset);
        let array = self.plan().layout.tables[table.0 as usize].array(offset);
        let mut words = match self.short.read(&mut self.player, &self.program, (table, offset), rows.clone())? {
            Some(words) => words,
            None => self.player.read(&[(Array { offset: array.offset + rows.start, ..array }, rows.len() as u32)])?,
        };
        words.iter_mut().for_each(|word| *word = cleaning.apply(*word));
        Ok(words)
    }

    fn write_column(&mut self, table: TableId, offset: u32, first_row: u32, words: &[u32]) -> DeviceResult<()> {
        self.prepared &= !self.column(table, offset).prepared;
        self.known_rows.write((table, offset), first_row, words);
        self.short.write((table, offset), first_row, words);
        let array = self.column(table, offset).array;
        self.gpu().write(self.buffer(array.buffer), array.offset + first_row, words)
    }

    fn history(&mut self, steps: Range<u64>) -> DeviceResult<Vec<u32>> {
        let rings: Vec<_> = self.plan().layout.history.iter().map(|ring| (*ring, HISTORY)).collect();
        let words = self.player.read(&rings)?;
        let after = |step: u64| {
            let rings = words.chunks(HISTORY as usize).zip(&self.recorded);
            rings.map(move |(ring, cleaning)| cleaning.apply(ring[(step as u32 % HISTORY) as usize]))
        };
        Ok(steps.flat_map(after).collect())
    }

    fn profile(&mut self, steps: u32) -> DeviceResult<Vec<Part>> {
        self.player.stopwatch = Stopwatch::new(self.gpu());
        let stepped = self.step(steps);
        let totals = self.player.stopwatch.take().map(|stopwatch| stopwatch.totals).unwrap_or_default();
        // The rounds of a loop may be many dispatches of one shader.
        let (mut parts, mut positions) = (Vec::<Part>::new(), std::collections::HashMap::new());
        for (dispatch, (runs, seconds)) in totals {
            let (dispatch, runs) = (&self.plan().dispatches[dispatch as usize], runs / f64::from(steps));
            let position = *positions.entry((dispatch.shader, &dispatch.work.origins)).or_insert_with(|| {
                parts.push(Part { statements: dispatch.work.origins.clone(), ..Part::default() });
                parts.len() - 1
            });
            parts[position].seconds += seconds / f64::from(steps);
            parts[position].dispatches += runs;
            parts[position].bytes += dispatch.work.bytes as f64 * runs;
        }
        stepped.map(|()| parts)
    }

    fn as_gpu(&mut self) -> Option<&mut GpuEngine> {
        Some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submission_that_did_not_reach_its_end_fails_every_later_read() {
        let Some(gpu) = Gpu::for_tests() else { return };
        let source = "struct s { integer n; }; table<s> t(rows = 9000); void main() { t.n += 1; }";
        let program = crate::Program::from_text(source).unwrap().checked;
        let mut engine = GpuEngine::new(&gpu, program, &EngineOptions::default()).unwrap();
        engine.step(3).unwrap();
        assert_eq!(engine.read_column(TableId(0), 0, 0..9000).unwrap(), [3; 9000]);

        // The pass is dropped unsubmitted, which is all that the host could see of its being killed.
        engine.player.fence.signal(&mut gpu.encoder().begin_compute_pass(&Default::default()));
        let stepped = engine.step(1).and_then(|()| engine.progress().map(drop));
        for failure in [stepped.unwrap_err(), engine.read_column(TableId(0), 0, 0..1).unwrap_err()] {
            assert!(failure.0.contains("in the middle of a step"), "{failure}");
        }
    }
}

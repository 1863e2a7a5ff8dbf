//! Turns scheduled routines into shaders, dispatches and commands.

mod commands;
mod dispatch;
mod steps;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::memory::{Memory, Packing};
use super::piece::{LANES, Node};
use super::rotate::rotate_loops;
use super::schedule::Scheduler;
use super::solo::Grouper;
use super::spread::Spreader;
use super::static_loops::{Evaluator, StaticLoops};
use super::steady::steady_loops;
use super::{
    ColumnLayout, Command, Dispatch, Layout, Limits, PartPlan, Plan, PlanError, Shader, TableLayout, Target, Uneven,
};
use crate::flow::{ColumnId, Entry, Flow, Location, SlotId, Value};
use crate::program::Program;
use crate::settings::{Optimisation, Settings};
use crate::split::Schedule;

pub fn assemble(
    program: &Program,
    mut flow: Flow,
    settings: &Settings,
    target: &Target,
    packing: Packing,
) -> Result<Plan, PlanError> {
    if settings.allows(Optimisation::Solo) {
        rotate_loops(&mut flow);
    }
    let static_loops =
        if settings.allows(Optimisation::Unroll) { StaticLoops::of(&mut flow) } else { StaticLoops::default() };
    let steady = steady_loops(&flow);
    let spreader = settings.allows(Optimisation::Spread).then(|| Spreader::new(&flow));
    let [start, prepare, test] = [Entry::Start, Entry::Prepare, Entry::Test].map(|entry| flow.take(entry));
    let macro_step = flow.macro_step().map_or(1, |(steps, _)| steps);
    let segments = flow.routines.split_off(&Entry::Segment(0));
    let ways = std::mem::take(&mut flow.routines);
    let mut scheduler = Scheduler::new(&mut flow, *target, &static_loops, packing);
    (scheduler.spreader, scheduler.steady) = (spreader, steady);
    let schedule = |scheduler: &mut Scheduler| -> Ways {
        ways.iter().map(|(entry, block)| (*entry, scheduler.routine(block.clone()))).collect()
    };
    let even = schedule(&mut scheduler);
    let survey = scheduler.spreader.as_mut().and_then(|spreader| spreader.provide_for_uneven(scheduler.flow));
    let uneven = survey.map(|(flag, survey)| (flag, scheduler.routine(survey), schedule(&mut scheduler)));
    let [start, prepare, test] = [start, prepare, test].map(|block| scheduler.routine(block));
    let segments: Ways = segments.into_iter().map(|(entry, block)| (entry, scheduler.routine(block))).collect();
    let placed = [scheduler.swapped, scheduler.published];
    let memory = Memory::new(&flow, packing, placed, target.limits.binding_bytes);
    let mut assembler = Assembler::new(&flow, settings, target, &static_loops, memory);
    let layout = assembler.layout(program);
    let macro_steps = assembler.macro_steps(even)?;
    let uneven = match uneven {
        Some((SlotId(flag), survey, ways)) => {
            Some(Uneven { survey: assembler.routine(survey)?, flag, macro_steps: assembler.macro_steps(ways)? })
        }
        None => None,
    };
    let (start, prepare, test) = (assembler.routine(start)?, assembler.routine(prepare)?, assembler.routine(test)?);
    let part = flow.schedule.clone().map(|schedule| assembler.part(schedule, segments, macro_step)).transpose()?;
    let Assembler { memory, shaders, dispatches, needs, .. } = assembler;
    let buffers = memory.finish()?;
    let binding_bytes = buffers.iter().map(|buffer| 4 * u64::from(buffer.words)).max().unwrap_or(0);
    let (initial, limits) = (flow.slots.values().map(|slot| slot.initial).collect(), Limits { binding_bytes, ..needs });
    Ok(Plan {
        buffers,
        shaders,
        dispatches,
        initial,
        layout,
        sites: flow.sites.clone(),
        start,
        prepare,
        macro_steps,
        uneven,
        test,
        part,
        limits,
    })
}

struct Assembler<'a> {
    flow: &'a Flow,
    settings: &'a Settings,
    target: &'a Target,
    memory: Memory<'a>,
    shaders: Vec<Shader>,
    /// The position of each shader, by its source.
    sources: FxHashMap<String, u32>,
    dispatches: Vec<Dispatch>,
    needs: Limits,
    /// The flags of the regions around the nodes that are being assembled.
    guards: Vec<SlotId>,
    /// The known values, in the round that is being assembled.
    known: Evaluator<'a>,
    /// While a static loop is being assembled, the commands that each piece in it gave the first time.
    first_rounds: Option<FxHashMap<*const Node, Vec<Command>>>,
    /// The known values that each of those dispatches takes, and its copies for other words of them.
    variants: FxHashMap<u32, (Vec<Value>, Copies)>,
}

/// A dispatch for each list of words that its known values may have.
type Copies = FxHashMap<Vec<u32>, u32>;

/// The routines that take steps.
type Ways = BTreeMap<Entry, Vec<Node>>;

impl<'a> Assembler<'a> {
    fn new(
        flow: &'a Flow,
        settings: &'a Settings,
        target: &'a Target,
        static_loops: &StaticLoops,
        memory: Memory<'a>,
    ) -> Self {
        let needs = Limits { binding_bytes: 0, storage_bindings: 0, workgroup_threads: LANES, workgroup_bytes: 0 };
        let (shaders, sources, dispatches, guards, first_rounds, variants) = Default::default();
        let known = Evaluator::new(flow, static_loops);
        Assembler {
            flow,
            settings,
            target,
            memory,
            shaders,
            sources,
            dispatches,
            needs,
            guards,
            known,
            first_rounds,
            variants,
        }
    }

    fn layout(&mut self, program: &Program) -> Layout {
        let flow = self.flow;
        let tables = program.tables.values().zip(flow.tables.values()).map(|(declared, table)| {
            let columns = table.columns.iter().enumerate().map(|(offset, column)| ColumnLayout {
                array: self.memory.array(*column),
                prepared: flow.prepared_from.contains(&Location::Column(*column)),
                initial: table.holding(program.initial(declared, offset)),
            });
            let columns = columns.collect();
            let watched = table.watched.iter().map(|column| self.memory.array(*column)).collect();
            TableLayout { count: table.count.0, columns, watched }
        });
        let word = |place: &Location| if let Location::Slot(slot) = place { Some(slot.0) } else { None };
        Layout {
            tables: tables.collect(),
            globals: flow.globals.values().map(|slot| slot.0).collect(),
            steps: flow.steps.0,
            failed_checks: flow.failed_checks.iter().map(|slot| slot.0).collect(),
            prepared_words: flow.prepared_from.iter().filter_map(word).collect(),
            history: flow.history.iter().map(|column| self.memory.array(*column)).collect(),
        }
    }

    fn part(&mut self, schedule: Schedule, segments: Ways, macro_step: u32) -> Result<PartPlan, PlanError> {
        let segments = segments.into_iter().map(|(entry, nodes)| Ok((entry, self.routine(nodes)?)));
        let segments = segments.collect::<Result<_, PlanError>>()?;
        let lengths = (0..schedule.lasting_columns).map(ColumnId).map(|id| (id, self.flow.columns[id].length));
        let arrays =
            lengths.filter(|(_, length)| *length > 0).map(|(id, length)| (id, (self.memory.array(id), length)));
        Ok(PartPlan { arrays: arrays.collect(), schedule, segments, macro_step })
    }

    fn grouper(&self) -> Option<Grouper<'a>> {
        self.settings.allows(Optimisation::Solo).then_some(Grouper { flow: self.flow, target: self.target })
    }
}

//! Turns scheduled routines into shaders, dispatches and commands.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::memory::{Memory, Packing};
use super::piece::{LANES, Node, Piece, Task};
use super::rotate::rotate_loops;
use super::schedule::{Scheduler, copy};
use super::solo::Grouper;
use super::spread::Spreader;
use super::static_loops::{Evaluator, StaticLoops};
use super::steady::steady_loops;
use super::wgsl::{Module, Written};
use super::{
    ARGUMENTS, ColumnLayout, Command, Dispatch, Layout, Limits, MOST_GIVEN, MacroStep, PartPlan, Plan, PlanError,
    Shader, TableLayout, Target, Uneven, Work,
};
use crate::deep;
use crate::flow::{ColumnId, Entry, Flow, Location, Loop, SlotId, Value};
use crate::pipeline::{Optimisation, Settings};
use crate::program::Program;
use crate::split::Schedule;

/// Fewer workgroups than this leave most of a device idle, and cost as much time.
const FEWEST_WORKGROUPS: u64 = 512;
const OVERLAPPED_STEPS: u32 = 16;
/// The lengths of the macro steps that have lean steps between two full ones.
const LEAN_MACRO_STEPS: [u32; 3] = [64, 16, 4];
const STEPS_BETWEEN_EPILOGUES: u32 = 64;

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

/// Ends each of `macro_steps` with `epilogue`, and adds longer ones so that a long run seldom pays for it.
fn with_epilogue(mut macro_steps: Vec<MacroStep>, epilogue: &[Command]) -> Vec<MacroStep> {
    while macro_steps[0].steps < STEPS_BETWEEN_EPILOGUES {
        let MacroStep { steps, commands } = &macro_steps[0];
        let longer =
            MacroStep { steps: 4 * steps, commands: vec![Command::Repeat { count: 4, body: commands.clone() }] };
        macro_steps.insert(0, longer);
    }
    macro_steps.iter_mut().for_each(|macro_step| macro_step.commands.extend_from_slice(epilogue));
    macro_steps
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

/// The pairs of columns that have traded buffers an odd number of times.
type Swaps = BTreeSet<(ColumnId, ColumnId)>;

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

    fn macro_steps(&mut self, mut ways: Ways) -> Result<Vec<MacroStep>, PlanError> {
        let (step, lean) = (ways.remove(&Entry::Step).unwrap_or_default(), ways.remove(&Entry::Lean));
        let epilogue = ways.remove(&Entry::Epilogue);
        let mut macro_steps = Vec::new();
        if let Some((Entry::MacroStep(steps), macro_step)) = ways.pop_first() {
            macro_steps.push(MacroStep { steps, commands: self.routine(macro_step)? });
        }
        let longest = macro_steps.first().map_or(u32::MAX, |macro_step| macro_step.steps);
        match lean {
            Some(lean) => macro_steps.extend(self.lean_steps(step, lean)?),
            None => macro_steps.extend(self.steps(step)?.into_iter().filter(|other| other.steps < longest)),
        }
        if let Some(epilogue) = epilogue {
            macro_steps = with_epilogue(macro_steps, &self.routine(epilogue)?);
        }
        Ok(macro_steps)
    }

    /// The ways to take steps: if one workgroup can take a full step, it takes many in one dispatch.
    fn steps(&mut self, step: Vec<Node>) -> Result<Vec<MacroStep>, PlanError> {
        let grouper = self.grouper().filter(|_| self.settings.allows(Optimisation::MergeSteps));
        let Some(most) = grouper.and_then(|grouper| grouper.most_times(&step)) else {
            let mut macro_steps = Vec::from_iter(self.overlapped(&step)?);
            macro_steps.push(MacroStep { steps: 1, commands: self.routine(step)? });
            return Ok(macro_steps);
        };
        let lengths = std::iter::successors(Some(most), |steps| (*steps > 1).then(|| steps.div_ceil(4)));
        let mut macro_steps = Vec::new();
        for steps in lengths {
            let solo = Node::Solo { times: steps, body: step.clone() };
            macro_steps.push(MacroStep { steps, commands: self.nodes(&[solo], &mut Swaps::new())? });
        }
        Ok(macro_steps)
    }

    fn lean_steps(&mut self, full: Vec<Node>, lean: Vec<Node>) -> Result<Vec<MacroStep>, PlanError> {
        let (full, lean) = (self.routine(full)?, self.routine(lean)?);
        let between = |steps| [Command::Repeat { count: steps - 2, body: lean.clone() }];
        let macro_step = |steps| MacroStep { steps, commands: [&full[..], &between(steps), &full].concat() };
        Ok([Vec::from(LEAN_MACRO_STEPS.map(macro_step)), vec![MacroStep { steps: 1, commands: full }]].concat())
    }

    /// Several steps, if each begins and ends with small work, so that one dispatch can end a step and begin the next.
    fn overlapped(&mut self, step: &[Node]) -> Result<Option<MacroStep>, PlanError> {
        let grouper = self.grouper().filter(|_| self.settings.allows(Optimisation::MergeSteps));
        let is_small = |node: &&Node| {
            grouper.as_ref().and_then(|grouper| grouper.most_times(std::slice::from_ref(node))).is_some()
        };
        let (head, tail) = (step.iter().take_while(is_small).count(), step.iter().rev().take_while(is_small).count());
        if head == 0 || tail == 0 || head + tail >= step.len() {
            return Ok(None);
        }
        let between = self.routine([&step[head..], &step[..head]].concat())?;
        let mut commands = self.routine(step[..head].to_vec())?;
        commands.push(Command::Repeat { count: OVERLAPPED_STEPS - 1, body: between });
        commands.extend(self.routine(step[head..].to_vec())?);
        Ok(Some(MacroStep { steps: OVERLAPPED_STEPS, commands }))
    }

    fn routine(&mut self, mut nodes: Vec<Node>) -> Result<Vec<Command>, PlanError> {
        if let Some(grouper) = self.grouper() {
            nodes = grouper.group(nodes);
        }
        self.nodes(&nodes, &mut Swaps::new())
    }

    fn nodes(&mut self, nodes: &[Node], swaps: &mut Swaps) -> Result<Vec<Command>, PlanError> {
        let mut commands = Vec::new();
        for node in nodes {
            match node {
                // A copy may be made afresh in each round, so its address says nothing.
                Node::Piece(piece) if matches!(piece.task, Task::Copy { .. }) => commands.extend(self.piece(piece)?),
                Node::Piece(piece) => commands.extend(self.remembered(node, |this| this.piece(piece))?),
                Node::Solo { times, body } => commands.extend(self.remembered(node, |this| this.solo(*times, body))?),
                Node::Static { control, body } => commands.extend(self.static_loop(control, body, swaps)?),
                Node::Swap(first, second) => {
                    *swaps = &*swaps ^ &Swaps::from([(*first, *second)]);
                    commands.push(Command::Swap(self.memory.array(*first).buffer, self.memory.array(*second).buffer));
                }
                Node::When { flag, body } => commands.extend(self.branch(*flag, body)?),
                Node::Repeat { count, body } => {
                    let mut each_round = Swaps::new();
                    commands.push(Command::Repeat { count: *count, body: deep(|| self.nodes(body, &mut each_round))? });
                    if count % 2 == 1 {
                        *swaps = &*swaps ^ &each_round;
                    }
                }
                &Node::While { flag, odd, tally, steady, ref body } => {
                    commands.extend(self.repetition([flag, odd, tally], steady, body)?)
                }
            }
        }
        Ok(commands)
    }

    /// A `Repeat` for each run of rounds that are alike.
    fn static_loop(&mut self, control: &Loop, body: &[Node], swaps: &mut Swaps) -> Result<Vec<Command>, PlanError> {
        let (is_outermost, mut commands, mut done) = (self.first_rounds.is_none(), Vec::new(), 0);
        self.first_rounds.get_or_insert_default();
        while self.known.round(control, done).expect("the control has been run before") {
            let round = deep(|| self.nodes(body, swaps))?;
            match commands.last_mut() {
                Some(Command::Repeat { count, body }) if *body == round => *count += 1,
                _ => commands.push(Command::Repeat { count: 1, body: round }),
            }
            done += 1;
        }
        self.first_rounds.take_if(|_| is_outermost);
        Ok(commands)
    }

    /// What `make` gives for `node`. In a static loop it is made once, and only its arguments change.
    fn remembered(
        &mut self,
        node: &Node,
        make: impl FnOnce(&mut Self) -> Result<Vec<Command>, PlanError>,
    ) -> Result<Vec<Command>, PlanError> {
        let address = std::ptr::from_ref(node);
        if let Some(first) = self.first_rounds.as_ref().and_then(|made| made.get(&address)).cloned() {
            return Ok(self.in_this_round(first));
        }
        let commands = make(self)?;
        self.first_rounds.iter_mut().for_each(|made| _ = made.insert(address, commands.clone()));
        Ok(commands)
    }

    fn in_this_round(&mut self, mut commands: Vec<Command>) -> Vec<Command> {
        for command in &mut commands {
            match command {
                Command::Dispatch(number) => {
                    let Some((given, variants)) = self.variants.get_mut(number) else { continue };
                    let words: Vec<u32> = given.iter().map(|name| self.known.word(*name)).collect();
                    *number = *variants.entry(words).or_insert_with_key(|words| {
                        let mut dispatch = self.dispatches[*number as usize].clone();
                        dispatch.arguments[ARGUMENTS - MOST_GIVEN..].copy_from_slice(words);
                        self.dispatches.push(dispatch);
                        self.dispatches.len() as u32 - 1
                    });
                }
                Command::Repeat { body, .. } | Command::While { body, .. } => {
                    *body = self.in_this_round(std::mem::take(body))
                }
                Command::Swap(..) => {}
            }
        }
        commands
    }

    /// Commands that do nothing unless `flag` is set.
    fn guarded(&mut self, flag: SlotId, body: &[Node], swaps: &mut Swaps) -> Result<Vec<Command>, PlanError> {
        self.guards.push(flag);
        let commands = deep(|| self.nodes(body, swaps));
        self.guards.pop();
        commands
    }

    /// The host cannot know whether `body` ran, so every column is brought back to the buffer that it began in.
    fn branch(&mut self, flag: SlotId, body: &[Node]) -> Result<Vec<Command>, PlanError> {
        let mut swaps = Swaps::new();
        let commands = self.guarded(flag, body, &mut swaps)?;
        Ok([commands, self.evened(flag, swaps)?].concat())
    }

    /// Copies each pair's first column to its second, if `flag` is set, and swaps them once more.
    fn evened(&mut self, flag: SlotId, swaps: Swaps) -> Result<Vec<Command>, PlanError> {
        let across = |(first, second)| [copy(self.flow, first, second), Node::Swap(first, second)];
        let nodes: Vec<Node> = swaps.into_iter().flat_map(across).collect();
        self.guarded(flag, &nodes, &mut Swaps::new())
    }

    /// If a round leaves columns in their second buffers, rounds are played in pairs, and the columns are brought
    /// back only if the loop ends between two.
    fn repetition(
        &mut self,
        [flag, odd, tally]: [SlotId; 3],
        steady: bool,
        body: &[Node],
    ) -> Result<Vec<Command>, PlanError> {
        let mut swaps = Swaps::new();
        let round = self.guarded(flag, body, &mut swaps)?;
        // A round that waits for a loop of its own costs more when idle than a copy does.
        if round.iter().any(Command::has_while) {
            let body = [self.evened(flag, swaps)?, round].concat();
            return Ok(vec![Command::While { flag: flag.0, tally: tally.0, rounds: 1, steady: false, body }]);
        }
        let (rounds, body) =
            if swaps.is_empty() { (1, round) } else { (2, vec![Command::Repeat { count: 2, body: round }]) };
        let back: Vec<Node> = swaps.iter().map(|(first, second)| copy(self.flow, *second, *first)).collect();
        let repeated = Command::While { flag: flag.0, tally: tally.0, rounds, steady, body };
        Ok([vec![repeated], self.guarded(odd, &back, &mut swaps)?].concat())
    }

    fn module(&mut self) -> Module<'_, 'a> {
        Module::new(self.flow, &mut self.memory, self.target, self.guards.clone())
    }

    fn piece(&mut self, piece: &Piece) -> Result<Vec<Command>, PlanError> {
        let written = self.module().piece_shader(piece)?;
        let limits = &self.target.limits;
        let fits = written.workgroup_bytes <= limits.workgroup_bytes
            && written.buffers.len() as u32 <= limits.storage_bindings;
        if !fits && !piece.tail.is_empty() {
            let apart = [&[Piece { tail: vec![], ..piece.clone() }], &piece.tail[..]].concat();
            return Ok(apart.iter().map(|piece| self.piece(piece)).collect::<Result<Vec<_>, _>>()?.concat());
        }
        let threads = written.threads;
        let operations = piece.cost(self.flow).operations.saturating_mul(threads.into()).max(1);
        let work = Work {
            description: piece.description(self.flow),
            origins: piece.origins.clone(),
            bytes: piece.bytes(self.flow),
            apart: piece.task.passes().first().and_then(|pass| pass.apart.clone()),
            guarded: !self.guards.is_empty(),
            cost: operations.saturating_mul(FEWEST_WORKGROUPS.max(piece.workgroups.into())),
        };
        (piece.workgroups > 0).then(|| self.dispatch(&written, 0..piece.workgroups, work)).into_iter().collect()
    }

    /// One dispatch for `body`, unless its pieces together need more workgroup memory than there is.
    fn solo(&mut self, times: u32, body: &[Node]) -> Result<Vec<Command>, PlanError> {
        let written = self.module().solo_shader(times, body)?;
        if written.workgroup_bytes > self.target.limits.workgroup_bytes {
            return Ok(vec![Command::Repeat { count: times, body: self.nodes(body, &mut Swaps::new())? }]);
        }
        let mut pieces = Vec::new();
        collect_pieces(body, &mut pieces);
        let origins: BTreeSet<_> = pieces.iter().flat_map(|piece| piece.origins.iter().copied()).collect();
        let total =
            |measure: &dyn Fn(&Piece) -> u64| pieces.iter().map(|piece| measure(piece)).sum::<u64>() * u64::from(times);
        let work = Work {
            description: format!("{} small pieces, in one workgroup", pieces.len()),
            origins: origins.into_iter().collect(),
            bytes: total(&|piece| piece.bytes(self.flow)),
            apart: None,
            guarded: !self.guards.is_empty(),
            cost: total(&|piece| piece.cost(self.flow).operations).saturating_mul(FEWEST_WORKGROUPS * u64::from(LANES)),
        };
        Ok(vec![self.dispatch(&written, 0..1, work)?])
    }

    fn dispatch(
        &mut self,
        written: &Written,
        workgroups: std::ops::Range<u32>,
        work: Work,
    ) -> Result<Command, PlanError> {
        let (bindings, limits) = (written.buffers.len() as u32, &self.target.limits);
        if bindings > limits.storage_bindings {
            return Err(PlanError::TooManyBindings { bindings: limits.storage_bindings, bytes: limits.binding_bytes });
        }
        self.needs.storage_bindings = self.needs.storage_bindings.max(bindings);
        self.needs.workgroup_threads = self.needs.workgroup_threads.max(written.threads);
        self.needs.workgroup_bytes = self.needs.workgroup_bytes.max(written.workgroup_bytes);
        let shader = *self.sources.entry(written.source.clone()).or_insert_with(|| {
            let name = format!("shader_{}", self.shaders.len());
            self.shaders.push(Shader { name, source: written.source.clone(), writes: written.writes.clone() });
            self.shaders.len() as u32 - 1
        });
        let ([a, b], count) = (written.arguments, workgroups.len() as u32);
        let (number, mut arguments) =
            (self.dispatches.len() as u32, vec![0, 0, 0, workgroups.start, workgroups.end, a, b, 1]);
        if !written.given.is_empty() {
            let words: Vec<u32> = written.given.iter().map(|name| self.known.word(*name)).collect();
            arguments.resize(ARGUMENTS - MOST_GIVEN, 0);
            arguments.extend(&words);
            self.variants.insert(number, (written.given.clone(), FxHashMap::from_iter([(words, number)])));
        }
        self.dispatches.push(Dispatch {
            shader,
            buffers: written.buffers.clone(),
            arguments,
            workgroups: super::grid(count),
            guards: self.guards.iter().map(|flag| flag.0).collect(),
            work,
        });
        Ok(Command::Dispatch(number))
    }
}

fn collect_pieces<'n>(nodes: &'n [Node], pieces: &mut Vec<&'n Piece>) {
    for node in nodes {
        match node {
            Node::Piece(piece) => pieces.push(piece),
            Node::Swap(..) => {}
            Node::When { body, .. }
            | Node::Repeat { body, .. }
            | Node::While { body, .. }
            | Node::Static { body, .. }
            | Node::Solo { body, .. } => {
                collect_pieces(body, pieces);
            }
        }
    }
}

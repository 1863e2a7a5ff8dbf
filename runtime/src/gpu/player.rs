//! Holds a plan's buffers and pipelines, and plays its commands.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use lusine_compiler::gpu::{
    ARGUMENTS, Arithmetic, Array, Command, Plan, SIGNAL_BUFFER, SIGNAL_LOOP_CUT, SIGNAL_SITE, SIGNAL_STEP, STATE_BUFFER,
};
use rayon::prelude::*;

use super::cache::Cache;
use super::forecast::Forecast;
use super::pipelines::Pipeline;
use super::profile::Stopwatch;
use super::transfer::Words;
use super::{Gpu, bytes};
use crate::engine::{DeviceError, DeviceResult};

/// A submission ends at this many dispatches, or this many operations.
pub(super) const MOST_DISPATCHES: usize = 96;
const MOST_COST: u64 = 1 << 38;
/// A long run waits whenever it is this many submissions ahead of the device.
const MOST_AHEAD: usize = 4;
/// And looks for a fault after this many.
const SUBMISSIONS_BETWEEN_LOOKS: u32 = 64;
/// Arguments are this many words apart, which suits every device's alignment.
const ARGUMENT_STRIDE: usize = ARGUMENTS.next_multiple_of(64);
pub(super) const SIGNALS: u32 = SIGNAL_STEP as u32 + 1;

pub(super) struct Player {
    pub gpu: Gpu,
    pub plan: Arc<Plan>,
    /// Set once trouble has been signalled, after which nothing more is played.
    pub stopped: bool,
    pub stopwatch: Option<Stopwatch>,
    arithmetic: Arithmetic,
    buffers: Vec<wgpu::Buffer>,
    /// The position in `buffers` of what each of the plan's numbers now means.
    current: Vec<u32>,
    arguments: wgpu::Buffer,
    pipelines: Vec<Option<Pipeline>>,
    cache: Option<Cache>,
    /// By the flag of each `while`.
    forecasts: HashMap<u32, Forecast>,
    /// By the dispatch, followed by its buffers' positions.
    bind_groups: HashMap<Vec<u32>, wgpu::BindGroup>,
    queued: Vec<(u32, wgpu::BindGroup)>,
    queued_cost: u64,
    /// The submissions of the present run that may not have ended, and how many it has made.
    ahead: VecDeque<wgpu::SubmissionIndex>,
    submissions: u32,
}

impl Player {
    pub fn new(gpu: &Gpu, plan: Plan, arithmetic: Arithmetic) -> DeviceResult<Player> {
        let buffers = allocate(gpu, &plan)?;
        let mut words = vec![0; plan.dispatches.len() * ARGUMENT_STRIDE];
        for (place, dispatch) in words.chunks_mut(ARGUMENT_STRIDE).zip(&plan.dispatches) {
            place[..dispatch.arguments.len()].copy_from_slice(&dispatch.arguments);
        }
        let arguments = gpu.buffer(words.len() as u32, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST);
        gpu.write(&arguments, 0, &words)?;
        Ok(Player {
            gpu: gpu.clone(),
            stopped: false,
            stopwatch: None,
            arithmetic,
            current: (0..buffers.len() as u32).collect(),
            buffers,
            arguments,
            pipelines: plan.shaders.iter().map(|_| None).collect(),
            cache: Cache::open(gpu, &plan),
            forecasts: HashMap::new(),
            bind_groups: HashMap::new(),
            queued: Vec::new(),
            queued_cost: 0,
            ahead: VecDeque::new(),
            submissions: 0,
            plan: Arc::new(plan),
        })
    }

    /// The buffer that the plan's `number` now means.
    pub fn buffer(&self, number: u32) -> &wgpu::Buffer {
        &self.buffers[self.current[number as usize] as usize]
    }

    pub fn words(&self, array: Array, first: u32, count: u32) -> Words<'_> {
        Words { buffer: self.buffer(array.buffer), offset: array.offset + first, count }
    }

    /// The signals, followed by `count` words of the state buffer from `first`.
    pub fn read_state(&mut self, first: u32, count: u32) -> DeviceResult<Vec<u32>> {
        let [signals, state] = [SIGNAL_BUFFER, STATE_BUFFER].map(|buffer| Array { buffer, offset: 0 });
        let words = self.gpu.read(&[self.words(signals, 0, SIGNALS), self.words(state, first, count)])?;
        self.stopped = words[SIGNAL_SITE] != 0 || words[SIGNAL_LOOP_CUT] != 0;
        Ok(words)
    }

    /// Compiles, side by side, the shaders of `routines` that have not been yet.
    pub fn compile(&mut self, routines: &[&[Command]]) -> DeviceResult<()> {
        let mut wanted = BTreeSet::new();
        routines.iter().for_each(|commands| self.find_missing(commands, &mut wanted));
        if wanted.is_empty() {
            return Ok(());
        }
        let (gpu, plan, arithmetic) = (&self.gpu, &self.plan, self.arithmetic);
        let cache = self.cache.as_ref().map(|cache| &cache.pipelines);
        let compile = |shader: usize| Ok((shader, Pipeline::new(gpu, &plan.shaders[shader], arithmetic, cache)?));
        for (shader, pipeline) in wanted.into_par_iter().map(compile).collect::<DeviceResult<Vec<_>>>()? {
            self.pipelines[shader] = Some(pipeline);
        }
        self.cache.iter_mut().for_each(Cache::save);
        Ok(())
    }

    fn find_missing(&self, commands: &[Command], wanted: &mut BTreeSet<usize>) {
        for command in commands {
            match command {
                Command::Dispatch(dispatch) => {
                    let shader = self.plan.dispatches[*dispatch as usize].shader as usize;
                    wanted.extend(self.pipelines[shader].is_none().then_some(shader));
                }
                Command::Swap(..) => {}
                Command::Repeat { body, .. } | Command::While { body, .. } => self.find_missing(body, wanted),
            }
        }
    }

    /// Plays `commands`, `times` over. Some of it may be left for `finish` to submit.
    pub fn play(&mut self, commands: &[Command], times: u32) -> DeviceResult<()> {
        if times > 0 {
            self.compile(&[commands])?;
        }
        self.repeat(commands, times)
    }

    /// Submits what is left, and does not wait.
    pub fn finish(&mut self) -> DeviceResult<()> {
        self.submit()?;
        self.ahead.clear();
        self.submissions = 0;
        Ok(())
    }

    fn repeat(&mut self, commands: &[Command], times: u32) -> DeviceResult<()> {
        for command in (0..times).flat_map(|_| commands) {
            match command {
                _ if self.stopped => break,
                Command::Dispatch(dispatch) => self.dispatch(*dispatch)?,
                Command::Swap(first, second) => self.current.swap(*first as usize, *second as usize),
                Command::Repeat { count, body } => self.repeat(body, *count)?,
                Command::While { flag, tally, rounds, body } => self.repeat_while(*flag, *tally, *rounds, body)?,
            }
        }
        Ok(())
    }

    fn repeat_while(&mut self, flag: u32, tally: u32, rounds: u32, body: &[Command]) -> DeviceResult<()> {
        let (nested, mut played) = (body.iter().any(Command::has_while), 0);
        loop {
            let plays = self.forecasts.entry(flag).or_default().next(played, nested);
            self.repeat(body, plays)?;
            self.finish()?;
            played += plays;
            let words = self.read_state(flag, tally + 1 - flag)?;
            if words[SIGNALS as usize] == 0 || self.stopped {
                self.forecasts.entry(flag).or_default().learn(words[words.len() - 1], rounds, played);
                return Ok(());
            }
        }
    }

    fn pipeline(&self, dispatch: u32) -> &Pipeline {
        let shader = self.plan.dispatches[dispatch as usize].shader;
        self.pipelines[shader as usize].as_ref().expect("commands are compiled before they are played")
    }

    fn dispatch(&mut self, number: u32) -> DeviceResult<()> {
        let dispatch = &self.plan.dispatches[number as usize];
        let positions = dispatch.buffers.iter().map(|buffer| self.current[*buffer as usize]);
        let key: Vec<u32> = std::iter::once(number).chain(positions).collect();
        let bind_group = self.bind_groups.get(&key).cloned().unwrap_or_else(|| {
            let arguments = (&self.arguments, bytes(number) * ARGUMENT_STRIDE as u64);
            self.pipeline(number).bind(&self.gpu, arguments, dispatch.buffers.iter().map(|buffer| self.buffer(*buffer)))
        });
        self.bind_groups.entry(key).or_insert_with(|| bind_group.clone());
        self.queued_cost = self.queued_cost.saturating_add(dispatch.work.cost);
        self.queued.push((number, bind_group));
        if self.queued.len() >= MOST_DISPATCHES || self.queued_cost >= MOST_COST {
            self.submit()?;
            self.keep_pace()?;
        }
        Ok(())
    }

    fn keep_pace(&mut self) -> DeviceResult<()> {
        self.submissions += 1;
        if self.submissions.is_multiple_of(SUBMISSIONS_BETWEEN_LOOKS) {
            self.read_state(0, 0)?;
        }
        if self.ahead.len() > MOST_AHEAD { self.gpu.wait(self.ahead.pop_front()) } else { Ok(()) }
    }

    fn submit(&mut self) -> DeviceResult<()> {
        if self.queued.is_empty() {
            return Ok(());
        }
        let (queued, mut encoder) = (std::mem::take(&mut self.queued), self.gpu.encoder());
        self.queued_cost = 0;
        for (batch, position) in queued.chunks(if self.stopwatch.is_some() { 1 } else { queued.len() }).zip(0..) {
            let timestamp_writes = self.stopwatch.as_ref().map(|stopwatch| stopwatch.around(position));
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
            for (number, bind_group) in batch {
                let [x, y, z] = self.plan.dispatches[*number as usize].workgroups;
                pass.set_pipeline(&self.pipeline(*number).pipeline);
                pass.set_bind_group(0, bind_group, &[]);
                pass.dispatch_workgroups(x, y, z);
            }
        }
        self.ahead.push_back(self.gpu.submit(encoder)?);
        let numbers: Vec<u32> = queued.iter().map(|(number, _)| *number).collect();
        self.stopwatch.as_mut().map_or(Ok(()), |stopwatch| stopwatch.collect(&self.gpu, &numbers))
    }
}

fn allocate(gpu: &Gpu, plan: &Plan) -> DeviceResult<Vec<wgpu::Buffer>> {
    let allocate = |wanted: &lusine_compiler::gpu::Buffer| {
        gpu.attempt(|| gpu.storage(wanted.words)).map_err(|_| {
            let sizes = || plan.buffers.iter().map(|buffer| (&buffer.label, bytes(buffer.words)));
            let of = |label: &String| sizes().filter(|(other, _)| *other == label).map(|(_, size)| size).sum::<u64>();
            let largest = sizes().map(|(label, _)| label).max_by_key(|label| of(label)).unwrap_or(&wanted.label);
            let all: u64 = sizes().map(|(_, size)| size).sum();
            let name = &gpu.info.name;
            DeviceError(format!(
                "`{name}` is out of memory: {largest} needs {} bytes, and the program {all}",
                of(largest)
            ))
        })
    };
    plan.buffers.iter().map(allocate).collect()
}

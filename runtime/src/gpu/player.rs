//! Holds a plan's buffers and pipelines, and plays its commands.

mod abreast;
mod buffers;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lusine_compiler::gpu::{
    ARGUMENT_FIRST, ARGUMENT_STRIDE, ARGUMENTS, Arithmetic, Array, Command, Dispatch, Plan, SIGNAL_BUFFER,
    SIGNAL_LOOP_CUT, SIGNAL_SITE, SIGNAL_STEP, STATE_BUFFER, grid,
};
use lusine_compiler::interpret::Host;
use rayon::prelude::*;

use self::buffers::Buffers;
use super::cache::Cache;
use super::copier::Copier;
use super::fence::Fence;
use super::forecast::Forecast;
use super::pipelines::Pipeline;
use super::profile::Stopwatch;
use super::timing::{BUDGET, Part, Share, Timing};
use super::transfer::Words;
use super::{Gpu, bytes};
use crate::GpuSlice;
use crate::brake::Brake;
use crate::engine::DeviceResult;

/// A submission ends at this many dispatches, if its time has not ended it.
pub(super) const MOST_DISPATCHES: usize = 96;
/// The first after a read ends at this many and each next at twice as many, so that an idle device soon has work.
const FIRST_DISPATCHES: usize = 12;
/// A dispatch of this cost is not played if a guard is off, since its time would then mislead.
const LEAST_COST_TO_ASK: u64 = 1 << 35;
/// A wait that is shorter may have begun after the work had ended.
const LEAST_TELLING_WAIT: Duration = Duration::from_millis(1);
/// A long run waits whenever it is this many submissions ahead of the device.
const MOST_AHEAD: usize = 4;
/// And looks for a fault after this many.
const SUBMISSIONS_BETWEEN_LOOKS: u32 = 64;
/// A run that is not to wait does both only at this many, which bounds the memory that its commands take.
const MOST_QUEUED: usize = 1024;
/// Arguments are this many words apart, which suits every device's alignment.
const ARGUMENT_SPACING: usize = ARGUMENTS.next_multiple_of(64);
const COMPILED: &str = "commands are compiled before they are played";
pub(super) const SIGNALS: u32 = SIGNAL_STEP as u32 + 1;

pub(super) struct Player {
    pub gpu: Gpu,
    pub plan: Arc<Plan>,
    /// Set once trouble has been signalled or the brake has stopped it, after which nothing more is played.
    pub stopped: bool,
    pub stopwatch: Option<Stopwatch>,
    /// Whether it waits only to time a shader, and not to keep pace with the device.
    pub runs_ahead: bool,
    /// Whether what is left at the end of some steps waits for more.
    pub holds: bool,
    arithmetic: Arithmetic,
    pub buffers: Buffers,
    arguments: wgpu::Buffer,
    pipelines: Vec<Option<Pipeline>>,
    cache: Option<Cache>,
    /// By the flag of each `while`.
    forecasts: HashMap<u32, Forecast>,
    queued: Vec<Queued>,
    copier: Option<Copier>,
    queued_seconds: f64,
    most_queued: usize,
    /// The submissions that may not have ended.
    ahead: VecDeque<Submitted>,
    /// How many the present run has made.
    submissions: u32,
    /// The last moment at which one was seen to end.
    last_ended: Instant,
    timing: Timing,
    pub fence: Fence,
    brake: Brake,
    /// Counts the routines begun and the shaders first run, which a driver may be long in compiling. By this the brake
    /// tells that the run is getting on.
    begun: u64,
    has_run: Vec<bool>,
}

struct Queued {
    share: Share,
    bind_group: wgpu::BindGroup,
    workgroups: [u32; 3],
}

struct Submitted {
    index: wgpu::SubmissionIndex,
    /// Counted from 1.
    number: u64,
    shares: Vec<Share>,
    at: Instant,
}

impl Player {
    pub fn new(gpu: &Gpu, plan: Plan, arithmetic: Arithmetic, brake: Brake) -> DeviceResult<Player> {
        let buffers = Buffers::new(gpu, &plan)?;
        // The last place is for a part of a dispatch.
        let mut words = vec![0; (plan.dispatches.len() + 1) * ARGUMENT_SPACING];
        for (place, dispatch) in words.chunks_mut(ARGUMENT_SPACING).zip(&plan.dispatches) {
            place[..dispatch.arguments.len()].copy_from_slice(&dispatch.arguments);
        }
        let arguments = gpu.buffer(words.len() as u32, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST);
        gpu.write(&arguments, 0, &words)?;
        Ok(Player {
            gpu: gpu.clone(),
            stopped: false,
            stopwatch: None,
            runs_ahead: false,
            holds: false,
            arithmetic,
            buffers,
            arguments,
            pipelines: plan.shaders.iter().map(|_| None).collect(),
            cache: Cache::open(gpu, &plan),
            forecasts: HashMap::new(),
            queued: Vec::new(),
            copier: None,
            queued_seconds: 0.0,
            most_queued: FIRST_DISPATCHES,
            ahead: VecDeque::new(),
            submissions: 0,
            last_ended: Instant::now(),
            timing: Timing::new(&plan.dispatches),
            fence: Fence::new(gpu)?,
            brake,
            begun: 0,
            has_run: vec![false; plan.shaders.len()],
            plan: Arc::new(plan),
        })
    }

    /// The buffer that the plan's `number` now means.
    pub fn buffer(&self, number: u32) -> &wgpu::Buffer {
        self.buffers.get(number)
    }

    pub fn words(&self, array: Array, first: u32, count: u32) -> Words<'_> {
        Words { buffer: self.buffer(array.buffer), offset: array.offset + first, count }
    }

    /// Waits for all that has been submitted, and gives the first `count` words from each array, one after another.
    pub fn read(&mut self, sources: &[(Array, u32)]) -> DeviceResult<Vec<u32>> {
        let (asked, fence) = (Instant::now(), Words { buffer: &self.fence.ended, offset: 0, count: 1 });
        let sources = sources.iter().map(|(array, count)| self.words(*array, 0, *count));
        let mut words = self.gpu.read(&Vec::from_iter(sources.chain([fence])))?;
        Fence::check(self.fence.made, words.pop().expect("the fence was read"))?;
        self.note_ended(self.fence.made, asked);
        self.most_queued = FIRST_DISPATCHES;
        Ok(words)
    }

    /// The signals, followed by `count` words of the state buffer from `first`.
    pub fn read_state(&mut self, first: u32, count: u32) -> DeviceResult<Vec<u32>> {
        let (signals, state) =
            (Array { buffer: SIGNAL_BUFFER, offset: 0 }, Array { buffer: STATE_BUFFER, offset: first });
        let words = self.read(&[(signals, SIGNALS), (state, count)])?;
        self.stopped |= words[SIGNAL_SITE] != 0 || words[SIGNAL_LOOP_CUT] != 0;
        Ok(words)
    }

    /// Learns from a wait that began at `asked`, and has just seen the first `made` submissions end.
    pub fn note_ended(&mut self, made: u64, asked: Instant) {
        let ended = self.ahead.iter().take_while(|submitted| submitted.number <= made).count();
        let Some(first) = self.ahead.front().filter(|_| ended > 0) else { return };
        let (began, now) = (first.at.max(self.last_ended), Instant::now());
        let shares: Vec<Share> = self.ahead.drain(..ended).flat_map(|submitted| submitted.shares).collect();
        let exact = now - asked >= LEAST_TELLING_WAIT;
        self.timing.learn(&shares, (now - began).as_secs_f64(), exact);
        if exact {
            self.last_ended = now;
        }
    }

    /// Whether a macro step holds a dispatch that would take too long, and that a shorter macro step cuts down.
    pub fn should_avoid(&self, commands: &[Command]) -> bool {
        matches!(commands, [Command::Dispatch(only)] if self.timing.should_avoid(*only))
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
        let compile = |shader: usize| Ok((shader, Pipeline::new(gpu, &plan.shaders[shader], Some(arithmetic), cache)?));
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
        self.begun += 1;
        self.repeat(commands, times)
    }

    /// Submits what is left, and waits only if the device is far behind.
    pub fn finish(&mut self) -> DeviceResult<()> {
        self.submit()?;
        self.submissions = 0;
        Ok(())
    }

    pub fn end_steps(&mut self) -> DeviceResult<()> {
        if self.holds { Ok(()) } else { self.finish() }
    }

    /// Queues a copy between two buffers, in turn with the dispatches.
    pub fn copy(&mut self, from: GpuSlice, to: GpuSlice) -> DeviceResult<()> {
        let copier = self.copier.take().map_or_else(|| Copier::new(&self.gpu), Ok)?;
        if self.copier.insert(copier).queue(self.queued.len(), from, to) { Ok(()) } else { self.submit() }
    }

    fn repeat(&mut self, commands: &[Command], times: u32) -> DeviceResult<()> {
        for command in (0..times).flat_map(|_| commands) {
            match command {
                _ if self.stopped => break,
                Command::Dispatch(dispatch) => self.dispatch(*dispatch)?,
                Command::Swap(first, second) => self.buffers.swap(*first, *second),
                Command::Repeat { count, body } => self.repeat(body, *count)?,
                &Command::While { flag, tally, rounds, steady, ref body } => {
                    self.repeat_while([flag, tally], rounds, steady, body)?
                }
            }
        }
        Ok(())
    }

    /// Hears that a steady loop may now go round more or less often.
    pub fn unsettle(&mut self) {
        self.forecasts.values_mut().for_each(|forecast| forecast.steady = None);
    }

    fn repeat_while(
        &mut self,
        [flag, tally]: [u32; 2],
        rounds: u32,
        steady: bool,
        body: &[Command],
    ) -> DeviceResult<()> {
        if let Some(plays) = self.forecasts.entry(flag).or_default().sure_plays() {
            return self.repeat(body, plays);
        }
        let mut played = 0;
        loop {
            let plays = self.forecasts.entry(flag).or_default().next(played, body);
            self.repeat(body, plays)?;
            self.finish()?;
            played += plays;
            let words = self.read_state(flag, tally + 1 - flag)?;
            if words[SIGNALS as usize] == 0 || self.stopped {
                self.forecasts.entry(flag).or_default().learn(
                    words[words.len() - 1],
                    rounds,
                    played,
                    steady && !self.stopped,
                );
                return Ok(());
            }
        }
    }

    fn pipeline(&self, dispatch: u32) -> &Pipeline {
        let shader = self.plan.dispatches[dispatch as usize].shader;
        self.pipelines[shader as usize].as_ref().expect(COMPILED)
    }

    fn dispatch(&mut self, number: u32) -> DeviceResult<()> {
        let (whole, plan) = (Share { dispatch: number, fraction: 1.0 }, self.plan.clone());
        let dispatch = &plan.dispatches[number as usize];
        if dispatch.work.cost >= LEAST_COST_TO_ASK && !self.all_set(&dispatch.guards)? {
            return Ok(());
        }
        if self.queued.len() >= self.most_queued || self.queued_seconds + self.timing.seconds(whole) > BUDGET {
            self.submit()?;
        }
        if self.timing.parts(number) == 1 {
            self.queue(whole, number, dispatch.workgroups);
            return Ok(());
        }
        self.submit()?;
        let (mut done, place) = (0, plan.dispatches.len());
        while let Some(part @ Part { first, stride, workgroups }) = self.timing.next_part(number, &mut done)
            && !self.stopped
        {
            let mut arguments = dispatch.arguments.clone();
            (arguments[ARGUMENT_FIRST], arguments[ARGUMENT_STRIDE]) = (arguments[ARGUMENT_FIRST] + first, stride);
            self.gpu.write(&self.arguments, (place * ARGUMENT_SPACING) as u32, &arguments)?;
            self.queue(self.timing.share(number, part), place as u32, grid(workgroups));
            self.submit()?;
        }
        Ok(())
    }

    /// Whether none of these words of the state buffer is 0, once all that has been played has run.
    fn all_set(&mut self, flags: &[u32]) -> DeviceResult<bool> {
        if flags.is_empty() {
            return Ok(true);
        }
        self.submit()?;
        let flags = flags.iter().map(|flag| (Array { buffer: STATE_BUFFER, offset: *flag }, 1));
        Ok(!self.read(&Vec::from_iter(flags))?.contains(&0))
    }

    /// Adds to the next submission, with the arguments at position `place`.
    fn queue(&mut self, share: Share, place: u32, workgroups: [u32; 3]) {
        let plan = self.plan.clone();
        let Dispatch { shader, buffers, .. } = &plan.dispatches[share.dispatch as usize];
        self.begun += u64::from(!std::mem::replace(&mut self.has_run[*shader as usize], true));
        let pipeline = self.pipelines[*shader as usize].as_ref().expect(COMPILED);
        let bind_group = self.buffers.bind_group([share.dispatch, place], buffers, |all| {
            let arguments = (&self.arguments, bytes(place) * ARGUMENT_SPACING as u64);
            pipeline.bind(&self.gpu, arguments, buffers.iter().map(|buffer| all.get(*buffer)))
        });
        self.queued_seconds += self.timing.seconds(share);
        self.queued.push(Queued { share, bind_group, workgroups });
    }

    fn submit(&mut self) -> DeviceResult<()> {
        let copies = self.copier.as_mut().map_or(Ok(Vec::new()), |copier| copier.bind(&self.gpu))?;
        if self.queued.is_empty() && copies.is_empty() {
            return Ok(());
        }
        let (queued, mut encoder) = (self.take_queued(), self.gpu.encoder());
        let batches = if self.stopwatch.is_some() { queued.chunks(1).collect() } else { vec![&queued[..]] };
        let mut copies = copies.iter().peekable();
        for (batch, position) in batches.into_iter().zip(0..) {
            let timestamp_writes = self.stopwatch.as_ref().map(|stopwatch| stopwatch.around(position));
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
            for (done, queued) in batch.iter().enumerate() {
                std::iter::from_fn(|| copies.next_if(|copy| copy.after == done))
                    .for_each(|copy| copy.dispatch(&mut pass));
                self.record(queued, &mut pass);
            }
            copies.by_ref().for_each(|copy| copy.dispatch(&mut pass));
            if self.stopwatch.is_none() {
                self.fence.signal(&mut pass);
            }
        }
        if self.stopwatch.is_some() {
            self.fence.signal(&mut encoder.begin_compute_pass(&Default::default()));
        }
        let at = Instant::now();
        let index = self.gpu.submit(encoder)?;
        self.note_submitted(&queued, index, at)
    }

    fn take_queued(&mut self) -> Vec<Queued> {
        (self.queued_seconds, self.most_queued) = (0.0, MOST_DISPATCHES.min(2 * self.most_queued));
        std::mem::take(&mut self.queued)
    }

    fn record(&self, Queued { share, bind_group, workgroups: [x, y, z] }: &Queued, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(&self.pipeline(share.dispatch).pipeline);
        pass.set_bind_group(0, bind_group, &[]);
        pass.dispatch_workgroups(*x, *y, *z);
    }

    fn note_submitted(&mut self, queued: &[Queued], index: wgpu::SubmissionIndex, at: Instant) -> DeviceResult<()> {
        let shares = Vec::from_iter(queued.iter().map(|queued| queued.share));
        self.ahead.push_back(Submitted { index, number: self.fence.made, shares: shares.clone(), at });
        if let Some(stopwatch) = &mut self.stopwatch {
            stopwatch.collect(&self.gpu, &shares)?;
            self.note_ended(self.fence.made, at);
        }
        self.keep_pace()
    }

    /// Waits until less than a submission's time is ahead of the device.
    fn keep_pace(&mut self) -> DeviceResult<()> {
        self.submissions += 1;
        let (between_looks, most_ahead) =
            if self.runs_ahead { (MOST_QUEUED as u32, MOST_QUEUED) } else { (SUBMISSIONS_BETWEEN_LOOKS, MOST_AHEAD) };
        if self.submissions.is_multiple_of(between_looks) {
            self.read_state(0, 0)?;
        }
        while let Some(oldest) = self.ahead.front() {
            let is_worth_a_wait = if self.runs_ahead {
                // A host that never reads would otherwise be left with first guesses, and a submission a dispatch.
                let latest = self.ahead.back().into_iter().flat_map(|submitted| &submitted.shares);
                latest.copied().any(|share| self.timing.may_overrate(share, MOST_DISPATCHES))
            } else {
                let shares = self.ahead.iter().flat_map(|submitted| &submitted.shares);
                shares.map(|share| self.timing.seconds(*share)).sum::<f64>() >= BUDGET
            };
            if self.ahead.len() <= most_ahead && !is_worth_a_wait {
                break;
            }
            let (number, asked) = (oldest.number, Instant::now());
            self.gpu.wait(Some(oldest.index.clone()))?;
            self.note_ended(number, asked);
        }
        self.stopped |= self.brake.breaks_off(self.begun);
        Ok(())
    }
}

//! Steps a simulation at its pace, and between batches answers the pages that watch it.
//!
//! A page asks for one frame at a time, so a slow page gets fewer, and nothing here ever waits for one.

mod embedded;

use std::collections::VecDeque;
use std::mem::replace;
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

pub use embedded::Embedded;

use super::carry::{Carried, take_over};
use super::description::Description;
use super::observe::Look;
use super::pace::Pacer;
use super::pins::with_pins;
use super::problem::Problem;
use super::protocol::{Answer, FrameRequest, PageId, Request, RequestKind, Status};
use super::reads::{self, Checked};
use super::remote::{Message, Remote};
use super::running::Running;
use super::steering::Steering;
use crate::brake::Brake;
use crate::place::Place;
use crate::simulation::global_words;
use crate::{Error, ErrorKind, Options, Program, Result, Simulation};

/// While steps are waiting, they get this many times as long as a frame took from them before another is made.
const STEPPING_TO_WATCHING: u32 = 15;
/// A frame that took longer counts as this, so that no page seems to hang.
const LONGEST_COUNTED: Duration = Duration::from_millis(100);

/// A GPU's steps wait while it copies a frame to the host, at no less than about this many words a second.
const COPIED_WORDS: f64 = 2e9;

/// A simulation that pages watch and steer.
pub struct Live<Open> {
    /// Opens a simulation whose `start` has not run.
    open: Open,
    options: Options,
    program: Program,
    running: Running,
    pacer: Pacer,
    messages: Receiver<Message>,
    viewers: VecDeque<Viewer>,
    /// Counts the changes to anything that a frame shows, and is `observed` when the last look saw them all.
    version: u64,
    observed: u64,
    /// Counts the simulations that have been opened, each of which has a history of its own.
    run: u32,
    refused: Option<Problem>,
    opened: Instant,
    next_frame: Instant,
}

/// Something that the person at the terminal should hear of.
pub enum Event<'a> {
    /// A check's name, and the step at which it first failed.
    CheckFailed(&'a str, u64),
    /// A fault, or a program that could not take the place of the running one.
    Error(Error),
    /// An edited program has taken over, with the state of all but these places.
    Reloaded(&'a [String]),
}

/// A page that waits for a frame.
struct Viewer {
    request: FrameRequest,
    reads: Vec<Checked>,
    answer: Sender<Answer>,
}

impl<Open: Fn(&Program, &Options) -> Result<Simulation>> Live<Open> {
    /// Opens a program and runs its `start`.
    pub fn new(program: Program, options: Options, open: Open) -> Result<(Self, Remote)> {
        let brake = Brake::default();
        let options = Options { brake: Some(brake.clone()), ..options };
        let (mut simulation, description) = prepare(&program, &options, &open)?;
        simulation.queue(0)?;
        let (remote, messages) = Remote::new(brake);
        let live = Self {
            open,
            options,
            program,
            pacer: Pacer::new(description.pace),
            running: Running::new(simulation, description)?,
            messages,
            viewers: VecDeque::new(),
            version: 1,
            observed: 0,
            run: 1,
            refused: None,
            opened: Instant::now(),
            next_frame: Instant::now(),
        };
        Ok((live, remote))
    }

    /// Runs until [`Remote::stop`] is called, and gives the simulation as it then is.
    pub fn run(mut self, report: &mut dyn FnMut(Event)) -> Result<Simulation> {
        while self.receive(report)?.is_continue() {
            self.advance(report)?;
        }
        self.running.steer(Steering::release)?;
        Ok(self.running.simulation)
    }

    fn has_stopped(&self) -> bool {
        self.running.seen.progress.fault.is_some()
    }

    /// Takes the messages that have come, waiting for one if there is nothing else to do.
    fn receive(&mut self, report: &mut dyn FnMut(Event)) -> Result<ControlFlow<()>> {
        let is_idle = self.version == self.observed && self.viewers.is_empty();
        let wait = if self.has_stopped() { None } else { self.pacer.wait() };
        let first = self.messages.recv_timeout(if is_idle { wait.unwrap_or(Duration::MAX) } else { Duration::ZERO });
        self.running.simulation.brake.release();
        for message in first.into_iter().chain(self.messages.try_iter()).collect::<Vec<_>>() {
            match message {
                Message::Ask(page, request, answer) => self.answer(page, request, answer)?,
                Message::Leave(page) => {
                    self.running.steer(|steering| steering.leave(page))?;
                    self.version += 1;
                }
                Message::Reload(compiled) => {
                    let outcome = compiled.and_then(|program| self.replace(program, Carried::Everything));
                    self.refused = outcome.as_ref().err().map(Problem::of_refusal);
                    self.version += 1;
                    report(outcome.map_or_else(Event::Error, |()| Event::Reloaded(&self.running.description.dropped)));
                }
                Message::Stop => return Ok(ControlFlow::Break(())),
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn answer(&mut self, page: PageId, Request { edition, kind }: Request, answer: Sender<Answer>) -> Result<()> {
        let is_stale = edition != Some(self.running.description.edition);
        let reply = match kind {
            RequestKind::Describe => Answer::json(&self.running.description),
            RequestKind::Frame(_)
            | RequestKind::Write(_)
            | RequestKind::Pin { .. }
            | RequestKind::Key { .. }
            | RequestKind::Point { .. }
                if is_stale =>
            {
                Answer::json("stale")
            }
            RequestKind::Frame(request) if request.unless == Some(self.version) || self.is_too_soon() => {
                Answer::json(())
            }
            RequestKind::Frame(request) => match reads::check(&self.running.simulation.program, &request.reads) {
                Ok(reads) => {
                    self.viewers.push_back(Viewer { request, reads, answer });
                    return Ok(());
                }
                Err(why) => Answer::error(why),
            },
            command => match self.obey(page, command) {
                Ok(()) => Answer::json(()),
                Err(error) if error.kind() == ErrorKind::Device => return Err(error),
                Err(error) => Answer::error(error),
            },
        };
        let _ = answer.send(reply);
        Ok(())
    }

    fn is_too_soon(&mut self) -> bool {
        Instant::now() < self.next_frame && !self.has_stopped() && self.pacer.wait() == Some(Duration::ZERO)
    }

    fn obey(&mut self, page: PageId, command: RequestKind) -> Result<()> {
        self.version += 1;
        self.pacer.wait();
        match command {
            RequestKind::Pause { paused } => self.pacer.paused = paused,
            RequestKind::Pace { pace } if pace.is_none_or(|pace| pace > 0.0) => self.pacer.pace = pace,
            RequestKind::Pace { .. } => return Err(Error::usage("a pace is a positive number of steps a second")),
            RequestKind::Step => self.pacer.step_once(),
            RequestKind::Restart => {
                if let Err(error) = self.replace(self.program.clone(), Carried::Settings) {
                    self.refused = Some(Problem::of_refusal(&error));
                }
            }
            RequestKind::Write(write) => self.running.write(page, &write)?,
            RequestKind::Pin { table, row } => self.running.pin(page, table, row)?,
            RequestKind::Key { offset, change } => self.running.key(page, offset, change)?,
            RequestKind::Point { offset, position, buttons } => self.running.point(page, offset, &position, buttons)?,
            RequestKind::Describe | RequestKind::Frame(_) => {}
        }
        Ok(())
    }

    /// Puts a new simulation of `program` in the place of the running one, which goes on if that fails.
    fn replace(&mut self, program: Program, carried: Carried) -> Result<()> {
        let (mut simulation, mut description) = prepare(&program, &self.options, &self.open)?;
        self.running.steer(Steering::release)?;
        let dropped = take_over(&mut self.running.simulation, &mut simulation, carried)?;
        let before = &self.running.description;
        description.edition = before.edition + u32::from(carried == Carried::Everything);
        if description.pace != before.pace {
            self.pacer.pace = Some(description.pace);
        }
        let mut running = Running::new(simulation, description)?;
        if let Some(dropped) = dropped {
            running.description.dropped = dropped;
            running.inherit_history(&mut self.running)?;
        }
        self.running = running;
        self.program = program;
        self.run += 1;
        self.pacer.start_afresh();
        for viewer in self.viewers.drain(..) {
            let _ = viewer.answer.send(Answer::json(()));
        }
        Ok(())
    }

    /// Looks at what the last batch left, and takes the next. A GPU is given that before the look is waited for.
    fn advance(&mut self, report: &mut dyn FnMut(Event)) -> Result<()> {
        let mut viewer = self.viewers.pop_front();
        // Some drivers wait for the last batch as the look is submitted, so on a GPU that is part of a batch's time.
        let mut started = Instant::now();
        let mut look = self.look(viewer.as_ref())?;
        if let Some(taken) = look.take_if(|look| matches!(look, Look::Taken(_))) {
            self.publish(taken, viewer.take(), report)?;
            started = Instant::now();
        }
        let steps = if self.has_stopped() { 0 } else { self.pacer.take(self.running.most_steps()) };
        if steps > 0 {
            self.running.step(steps)?;
            self.version += 1;
        }
        look.map_or(Ok(()), |look| self.publish(look, viewer, report))?;
        self.pacer.took(steps, started.elapsed());
        Ok(())
    }

    fn look(&mut self, viewer: Option<&Viewer>) -> Result<Option<Look>> {
        if replace(&mut self.observed, self.version) == self.version && viewer.is_none() {
            return Ok(None);
        }
        let started = Instant::now();
        if viewer.is_some() && !self.running.simulation.program.watches.is_empty() {
            self.running.simulation.engine.watch()?;
        }
        let look = self.running.look(viewer.map_or(&[], |viewer| &viewer.reads))?;
        if let Some(viewer) = viewer {
            let cost = match look {
                Look::Taken(_) => started.elapsed(),
                Look::Staged(..) => Duration::from_secs_f64(reads::total_words(&viewer.reads) as f64 / COPIED_WORDS),
            };
            self.next_frame = Instant::now() + cost.min(LONGEST_COUNTED) * STEPPING_TO_WATCHING;
        }
        Ok(Some(look))
    }

    fn publish(&mut self, look: Look, viewer: Option<Viewer>, report: &mut dyn FnMut(Event)) -> Result<()> {
        let seen = look.finish(&mut self.running.simulation)?;
        let (program, before) = (&self.running.simulation.program, &self.running.seen.progress);
        for (index, check) in program.checks.iter().enumerate() {
            if let (Some(step), None | Some(None)) =
                (seen.progress.failed_checks[index], before.failed_checks.get(index))
            {
                report(Event::CheckFailed(&check.name, step));
            }
        }
        if let (Some(fault), None) = (&seen.progress.fault, &before.fault) {
            report(Event::Error(Error::from_fault(fault, program)));
        }
        let results = self.running.note(seen);
        if let Some(viewer) = viewer {
            let (status, globals, history) = self.frame(&viewer.request);
            // A frame may hold a hundred megabytes, and the steps do not wait for them to be copied.
            std::thread::spawn(move || {
                let frame = Answer::frame(status, &[vec![&globals[..], &history], results.parts()].concat());
                drop(results);
                let _ = viewer.answer.send(frame);
            });
        }
        Ok(())
    }

    /// The status as JSON, the globals and the history.
    fn frame(&self, request: &FrameRequest) -> (Vec<u8>, Vec<u32>, Vec<u32>) {
        let Running { simulation, description, seen, .. } = &self.running;
        let stopped = seen.progress.fault.as_ref().map(|fault| Problem::of_fault(fault, &simulation.program));
        let is_same_run = request.run == self.run;
        let status = Status {
            edition: description.edition,
            version: self.observed,
            run: self.run,
            steps: seen.progress.steps,
            seconds: self.opened.elapsed().as_secs_f64(),
            paused: self.pacer.paused,
            pace: self.pacer.pace,
            failed: &seen.progress.failed_checks,
            stopped: stopped.as_ref(),
            refused: self.refused.as_ref(),
            rows: &seen.rows,
            texts: simulation.texts.list().get(if is_same_run { request.texts } else { 0 }..).unwrap_or_default(),
        };
        let history = self.running.history_since(if is_same_run { request.steps } else { 0 });
        (serde_json::to_vec(&status).expect("a status has only text for keys"), seen.globals.clone(), history)
    }
}

fn prepare(
    program: &Program,
    options: &Options,
    open: impl Fn(&Program, &Options) -> Result<Simulation>,
) -> Result<(Simulation, Description)> {
    program.require_main()?;
    let program = &with_pins(program);
    let mut description = Description::of(&program.checked);
    let mut options = options.clone();
    for place in std::mem::take(&mut options.recorded) {
        description.recorded.extend(global_words(&program.checked, &Place::parse(&program.checked, &place)?)?);
    }
    description.recorded_from.resize(description.recorded.len(), 0);
    options.engine.recorded.clone_from(&description.recorded);
    options.engine.watch = true;
    let simulation = open(program, &options)?;
    description.engine = simulation.device.name();
    Ok((simulation, description))
}

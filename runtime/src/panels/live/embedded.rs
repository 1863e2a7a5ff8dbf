//! Live panels inside a host that goes on using the simulation, as a notebook does.
//!
//! There is no thread: the steps that are due run when a page asks for a frame. So the host always finds the state
//! between two steps, and nothing runs once the last page has gone.

use std::cell::Cell;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use lusine_compiler::HISTORY;

use super::Live;
use crate::engine::Progress;
use crate::panels::protocol::{Answer, PageId, Request, RequestKind};
use crate::texts::Texts;
use crate::{Options, Program, Result, Simulation};

/// A frame waits for no more batches once they have taken this long.
const LONGEST_STEPPING: Duration = Duration::from_millis(30);

type Open = Box<dyn Fn(&Program, &Options) -> Result<Simulation> + Send>;

/// A simulation that pages watch and steer, on their host's own thread.
pub struct Embedded {
    live: Live<Open>,
    /// Whether the host has had the simulation since a page last asked.
    was_lent: bool,
}

impl Embedded {
    /// Takes the place of a simulation of `program`, with its state, its history and its checkpoints. If it has not
    /// started, a restart begins from that state too.
    pub fn new(program: &Program, simulation: &mut Simulation, paused: bool) -> Result<Self> {
        let beginning = Cell::new(Some((simulation.checkpoint()?, simulation.texts.list().to_vec())));
        let (device, has_started) = (simulation.device.clone(), simulation.started);
        let open: Open = Box::new(move |program, options| {
            let mut opened = Simulation::with_options(program, &device, options)?;
            if let Some((checkpoint, texts)) = beginning.take() {
                opened.texts = Texts::new(&texts);
                let loaded = opened.load_checkpoint(&checkpoint);
                beginning.set((!has_started).then_some((checkpoint, texts)));
                loaded?;
            }
            Ok(opened)
        });
        let (mut live, _) = Live::new(program.clone(), simulation.options.clone(), open)?;
        live.running.simulation.inherit_history(simulation)?;
        live.running.simulation.differentiation.identity = simulation.differentiation.identity.clone();
        let mut embedded = Self { live, was_lent: false };
        embedded.pause(paused);
        Ok(embedded)
    }

    /// Pauses, or goes on.
    pub fn pause(&mut self, paused: bool) {
        self.live.pacer.wait();
        (self.live.pacer.paused, self.live.version) = (paused, self.live.version + 1);
    }

    /// The simulation, for the host to read, write or step.
    pub fn simulation(&mut self) -> &mut Simulation {
        (self.was_lent, self.live.version) = (true, self.live.version + 1);
        &mut self.live.running.simulation
    }

    /// Answers a page's message, whatever it holds. Without one, the page has gone.
    pub fn ask(&mut self, page: u32, message: Option<&str>) -> Answer {
        let page = PageId(page.into());
        let answer = match message.map(serde_json::from_str) {
            None => self.live.running.steer(|steering| steering.leave(page)).map(|()| Answer::json(())),
            Some(Err(error)) => return Answer::error(format_args!("the message is malformed: {error}")),
            Some(Ok(request)) => self.answer(page, request),
        };
        answer.unwrap_or_else(Answer::error)
    }

    fn answer(&mut self, page: PageId, request: Request) -> Result<Answer> {
        if std::mem::take(&mut self.was_lent) {
            self.catch_up()?;
        }
        let (live, began, (sender, answer)) = (&mut self.live, Instant::now(), channel());
        while matches!(request.kind, RequestKind::Frame(_))
            && began.elapsed() < LONGEST_STEPPING
            && !live.has_stopped()
            && live.pacer.wait() == Some(Duration::ZERO)
        {
            live.advance(&mut |_| ())?;
        }
        // Frames need no rationing, since steps have had their time.
        live.next_frame = began;
        live.answer(page, request, sender)?;
        if !live.viewers.is_empty() {
            live.advance(&mut |_| ())?;
        }
        Ok(answer.recv().unwrap_or_else(|_| Answer::json(())))
    }

    /// Charts begin again if the host has resumed, or has taken more steps than a device's history holds.
    fn catch_up(&mut self) -> Result<()> {
        let running = &mut self.live.running;
        let Progress { steps, fault, .. } = running.simulation.settle()?.clone();
        let kept = steps.saturating_sub(HISTORY.into()).max(running.simulation.recorded.since)..=steps;
        let has_recovered = running.seen.progress.fault.is_some() && fault.is_none();
        if has_recovered || !kept.contains(&running.seen.progress.steps) {
            running.begin_history_at(*kept.start());
            self.live.run += 1;
        }
        Ok(())
    }
}

//! Runs [`Code`](super::code::Code): the top level on one machine, and its passes on as many as they are worth.
//!
//! Nothing depends on how work is split. Blocks are the same whatever the threads, a task is consecutive blocks, and
//! what tasks give is put together in their order.

mod chain;
mod crew;
mod machine;
mod pass;
mod registers;
mod reshape;
mod sort;
mod spread;
mod tally;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use lusine_compiler::flow::{Flow, MAIN_LEDGER};
use rayon::ThreadPool;

use self::crew::Crew;
use self::machine::{Found, Machine, Stopped, World};
use super::Processor;
use super::code::{Code, Instruction, Work};
use super::memory::Memory;

pub(super) struct Runner {
    flow: Arc<Flow>,
    pub memory: Memory,
    main: Machine,
    /// Machines for other threads, each with the round of shared work whose scalars it has.
    idle: Mutex<Vec<(Machine, u64)>>,
    round: u64,
    /// Whether the last routine had work for other threads.
    shared_lately: bool,
    crew: Crew,
    /// For each kernel, the nanoseconds that a row took when last timed.
    paces: Vec<Option<f64>>,
    /// While profiling, how often each part has run and for how long.
    pub timings: Option<BTreeMap<usize, (u64, Duration)>>,
}

impl Runner {
    pub fn new(flow: Arc<Flow>, code: &Code, memory: Memory, processor: Processor) -> Runner {
        let main = Machine::new(&flow, processor.vectors, code.scalars.clone());
        let (idle, crew, paces) = (Mutex::default(), Crew::new(processor), vec![None; code.kernels]);
        Runner { flow, memory, main, idle, round: 0, shared_lately: false, crew, paces, timings: None }
    }

    pub fn scalars(&mut self) -> &mut [u32] {
        &mut self.main.scalars
    }

    /// The fault that stopped the run.
    pub fn fault(&self) -> Option<Found> {
        self.main.ledgers[MAIN_LEDGER]
    }

    pub fn clear_faults(&mut self) {
        self.main.ledgers.values_mut().for_each(|ledger| *ledger = None);
    }

    /// The threads, if any work has been worth starting them for.
    pub fn pool(&self) -> Option<Arc<ThreadPool>> {
        self.crew.started()
    }

    /// Runs a routine so many times, or until there is a fault.
    pub fn run(&mut self, routine: &[Instruction], times: u32) {
        let mut left = times;
        while left > 0 && self.main.going().is_ok() {
            let mut go_on = |this: &mut Self, while_shared: bool| {
                while left > 0 && this.shared_lately == while_shared && this.main.going().is_ok() {
                    let round = this.round;
                    // A fault stays in the main ledger.
                    this.routine(routine).ok();
                    (this.shared_lately, left) = (this.round > round, left - 1);
                }
            };
            // One of the pool's threads shares out work sooner than an outsider, which must sleep while it waits.
            let shared = self.shared_lately;
            match self.pool().filter(|_| shared) {
                Some(pool) => pool.install(|| go_on(self, shared)),
                None => go_on(self, shared),
            }
        }
    }

    fn routine(&mut self, routine: &[Instruction]) -> Result<(), Stopped> {
        let mut next = 0;
        while let Some(shared) = self.main.run(routine, &mut next, World { flow: &self.flow, memory: &self.memory })? {
            let started = self.timings.as_ref().map(|_| Instant::now());
            match &shared.work {
                Work::Pass(pass) => self.pass(pass)?,
                Work::Chain(chain) => self.chain(chain)?,
                Work::Sort(sort) => self.sort(sort),
            }
            if let (Some(timings), Some(started)) = (&mut self.timings, started) {
                let (runs, time) = timings.entry(shared.part).or_default();
                (*runs, *time) = (*runs + 1, *time + started.elapsed());
            }
        }
        Ok(())
    }

    /// Does `work` on each task with a machine that knows what the main one does. The earliest task's faults count.
    fn share<T: Send, R: Send>(
        &mut self,
        mut tasks: Vec<T>,
        work: impl Fn(&mut Machine, World, T) -> Result<R, Stopped> + Sync,
    ) -> Result<Vec<R>, Stopped> {
        let (world, vectors) = (World { flow: &self.flow, memory: &self.memory }, self.main.vectors);
        if tasks.len() == 1 {
            return vectors.flushing(|| Ok(vec![work(&mut self.main, world, tasks.remove(0))?]));
        }
        self.round += 1;
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let done = self.crew.map(tasks, |task| {
            let spare = idle().pop();
            let (mut machine, round) = spare.unwrap_or_else(|| (Machine::new(world.flow, vectors, Vec::new()), 0));
            if round != self.round {
                machine.scalars.clone_from(&self.main.scalars);
            }
            machine.ledgers.clone_from(&self.main.ledgers);
            let result = vectors.flushing(|| work(&mut machine, world, task));
            let ledgers = std::mem::take(&mut machine.ledgers);
            idle().push((machine, self.round));
            (result, ledgers)
        });
        let mut results = Vec::with_capacity(done.len());
        for (result, ledgers) in done {
            for (held, found) in self.main.ledgers.values_mut().zip(ledgers.values()) {
                *held = held.or(*found);
            }
            results.push(result?);
        }
        Ok(results)
    }
}

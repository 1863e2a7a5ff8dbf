//! Runs [`Code`](super::code::Code): the top level on one machine, and its passes on as many as they are worth.
//!
//! Nothing depends on how work is split. Blocks are the same whatever the threads, a task is consecutive blocks, and
//! what tasks give is put together in their order.

mod chain;
mod machine;
mod native;
mod pass;
mod registers;
mod resize;
mod scatter;
mod share;
mod sort;
mod spread;
mod tally;
mod totals;
mod workers;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lusine_compiler::flow::{Flow, MAIN_FAULT_REGISTER};
use lusine_compiler::interpret::Host;
use rayon::ThreadPool;

use self::machine::{Found, Machine, Stopped, World};
pub(super) use self::native::Executable;
use self::scatter::Partition;
use self::share::Idle;
use self::workers::Workers;
use super::Processor;
use super::code::{Code, Instruction, Work};
use super::memory::Memory;
use crate::brake::Brake;

pub(super) struct Runner {
    flow: Arc<Flow>,
    pub memory: Memory,
    main: Machine,
    executable: Executable,
    idle: Idle,
    /// Those that no scatter is using.
    partitions: Vec<Partition>,
    /// Whether the last routine had work for other threads.
    shared_lately: bool,
    workers: Workers,
    brake: Brake,
    /// For each pass, the nanoseconds that a row took when last timed.
    paces: Vec<Option<f64>>,
    /// While profiling, how often each part has run and for how long.
    pub timings: Option<BTreeMap<usize, (u64, Duration)>>,
}

impl Runner {
    pub fn new(
        flow: Arc<Flow>,
        code: &Code,
        executable: Executable,
        memory: Memory,
        processor: Processor,
        brake: Brake,
    ) -> Runner {
        let main = Machine::new(&flow, processor.vectors, code.scalars.clone());
        let (idle, workers, paces) = (Idle::default(), Workers::new(processor), vec![None; code.row_codes]);
        Runner {
            flow,
            memory,
            main,
            executable,
            idle,
            partitions: vec![],
            shared_lately: false,
            workers,
            brake,
            paces,
            timings: None,
        }
    }

    pub fn scalars(&mut self) -> &mut [u32] {
        &mut self.main.scalars
    }

    /// The fault that stopped the run.
    pub fn fault(&self) -> Option<Found> {
        self.main.fault_registers[MAIN_FAULT_REGISTER]
    }

    pub fn clear_faults(&mut self) {
        self.main.fault_registers.values_mut().for_each(|fault_register| *fault_register = None);
    }

    /// The threads, if any work has been worth starting them for.
    pub fn pool(&self) -> Option<Arc<ThreadPool>> {
        self.workers.started()
    }

    /// Runs a routine so many times, or until there is a fault.
    pub fn run(&mut self, routine: &[Instruction], times: u32) {
        let mut left = times;
        while left > 0 && self.goes_on() {
            let mut go_on = |this: &mut Self, while_shared: bool| {
                while left > 0 && this.shared_lately == while_shared && this.goes_on() {
                    let round = this.idle.rounds();
                    // A fault stays in the main fault register.
                    this.routine(routine).ok();
                    (this.shared_lately, left) = (this.idle.rounds() > round, left - 1);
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

    fn goes_on(&self) -> bool {
        self.main.going().is_ok() && !self.brake.broke_off()
    }

    fn routine(&mut self, routine: &[Instruction]) -> Result<(), Stopped> {
        let mut next = 0;
        loop {
            let (main, world) = self.main_and_world();
            let Some(shared) = main.run(routine, &mut next, world)? else { return Ok(()) };
            if self.brake.breaks_off(self.main.scalars[self.flow.steps.0 as usize].into()) {
                return Err(Stopped);
            }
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
    }

    fn main_and_world(&mut self) -> (&mut Machine, World<'_>) {
        let Runner { main, flow, memory, executable, workers, idle, .. } = self;
        (main, World { flow, memory, executable, workers, idle })
    }

    /// Does `work` on each task with a machine that knows what the main one does.
    fn share<T: Send, R: Send>(
        &mut self,
        mut tasks: Vec<T>,
        work: impl Fn(&mut Machine, World, T) -> Result<R, Stopped> + Sync,
    ) -> Result<Vec<R>, Stopped> {
        let (main, world) = self.main_and_world();
        if tasks.len() == 1 {
            return main.vectors.flushing(|| Ok(vec![work(main, world, tasks.remove(0))?]));
        }
        main.share(world, tasks, |machine, _, task| work(machine, world, task))
    }
}

//! Hands a machine's work to others, on other threads. They may hand some of it on in turn.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::machine::{Machine, Stopped, World};

/// The machines that no thread is using.
#[derive(Default)]
pub(super) struct Idle {
    /// Each with the round of shared work whose scalars it has.
    machines: Mutex<Vec<(Box<Machine>, u64)>>,
    rounds: AtomicU64,
}

impl Idle {
    /// How often work has been shared.
    pub fn rounds(&self) -> u64 {
        self.rounds.load(Ordering::Relaxed)
    }

    fn machines(&self) -> MutexGuard<'_, Vec<(Box<Machine>, u64)>> {
        self.machines.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Machine {
    /// Does `work` on each task with a machine that has this one's scalars. The earliest task's faults count.
    pub fn share<T: Send, R: Send>(
        &mut self,
        world: World,
        tasks: Vec<T>,
        work: impl Fn(&mut Machine, &Machine, T) -> Result<R, Stopped> + Sync,
    ) -> Result<Vec<R>, Stopped> {
        let round = world.idle.rounds.fetch_add(1, Ordering::Relaxed) + 1;
        let done = world.workers.map(tasks, |task| {
            let spare = world.idle.machines().pop();
            let new = || (Box::new(Machine::new(world.flow, self.vectors, Vec::new())), 0);
            let (mut machine, last_round) = spare.unwrap_or_else(new);
            if last_round != round {
                machine.scalars.clone_from(&self.scalars);
            }
            machine.fault_registers.clone_from(&self.fault_registers);
            let result = self.vectors.flushing(|| work(&mut machine, self, task));
            let fault_registers = std::mem::take(&mut machine.fault_registers);
            world.idle.machines().push((machine, round));
            (result, fault_registers)
        });
        let mut results = Vec::with_capacity(done.len());
        for (result, fault_registers) in done {
            for (held, found) in self.fault_registers.values_mut().zip(fault_registers.values()) {
                *held = held.or(*found);
            }
            results.push(result?);
        }
        Ok(results)
    }
}

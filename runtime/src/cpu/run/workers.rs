//! The threads. They are the engine's own, and are not started until some work is worth waking them for.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::cpu::Processor;

/// More tasks than threads even out rows, and cores, of different speeds.
pub(super) const TASKS_PER_THREAD: usize = 4;

/// Whatever is asked for, more than this would only be in one another's way.
const MOST_THREADS: usize = 1024;

pub(super) struct Workers {
    threads: usize,
    least_task: f64,
    /// None if the system would not start them, and then the caller does all the work.
    pool: OnceLock<Option<Pool>>,
}

struct Pool {
    threads: Arc<ThreadPool>,
    /// A process that is forked from this one has none of the threads, so there too the caller does all the work.
    process: u32,
}

impl Workers {
    pub fn new(processor: Processor) -> Workers {
        Workers {
            threads: processor.threads.get().min(MOST_THREADS),
            least_task: processor.least_task,
            pool: OnceLock::new(),
        }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Into how many tasks to split work that has so many parts and takes one thread so many nanoseconds.
    pub fn tasks(&self, parts: usize, nanoseconds: f64) -> usize {
        match (nanoseconds / self.least_task) as usize {
            worthwhile if self.threads == 1 || worthwhile < 4 => 1,
            worthwhile => worthwhile.min(parts).clamp(1, TASKS_PER_THREAD * self.threads),
        }
    }

    pub fn started(&self) -> Option<Arc<ThreadPool>> {
        let pool = self.pool.get()?.as_ref()?;
        (pool.process == std::process::id()).then(|| pool.threads.clone())
    }

    /// Does `work` on each task, and gives the results in order.
    pub fn map<T: Send, R: Send>(&self, tasks: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
        let start =
            || ThreadPoolBuilder::new().num_threads(self.threads).thread_name(|n| format!("lusine-{n}")).build();
        let start = || start().ok().map(|threads| Pool { threads: Arc::new(threads), process: std::process::id() });
        match (tasks.len() > 1).then(|| self.pool.get_or_init(start)).and_then(|_| self.started()) {
            Some(pool) => pool.install(|| tasks.into_par_iter().with_max_len(1).map(&work).collect()),
            _ => tasks.into_iter().map(work).collect(),
        }
    }
}

/// `0..length` in so many even parts.
pub(super) fn split(length: usize, parts: usize) -> Vec<Range<usize>> {
    let bound = |part: usize| (length as u64 * part as u64 / parts as u64) as usize;
    (0..parts).map(|part| bound(part)..bound(part + 1)).collect()
}

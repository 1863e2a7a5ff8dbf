//! The processes of a run, and the ways in which they trade words. A lone process trades with itself.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::mpi::Mpi;
use super::orders;
use crate::engine::{DeviceError, DeviceResult};
use crate::{Error, Result};

/// The variables in which launchers give the number of processes and this one's rank.
const LAUNCHERS: [[&str; 2]; 3] = [
    ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"],
    ["PMI_SIZE", "PMI_RANK"],
    ["SLURM_STEP_NUM_TASKS", "SLURM_PROCID"],
];

pub(super) static ALONE: World =
    World { mpi: None, rank: 0, size: 1, local_rank: 0, on_this_machine: 1, out_of_step: AtomicBool::new(false) };
static JOINED: OnceLock<World> = OnceLock::new();

/// The processes that a launcher has started together. Only the thread that joined may use it.
pub struct World {
    mpi: Option<Mpi>,
    pub(super) rank: u32,
    pub(super) size: u32,
    pub(super) local_rank: usize,
    pub(super) on_this_machine: usize,
    /// Whether this process has failed where the others cannot know it, and would wait for ever.
    out_of_step: AtomicBool,
}

/// The launcher's variable for the number of processes, that number, and this one's rank.
fn launch() -> Option<(&'static str, u32, u32)> {
    let number = |name| std::env::var(name).ok()?.parse::<u32>().ok();
    LAUNCHERS.into_iter().find_map(|[size, rank]| Some((size, number(size)?, number(rank)?)))
}

impl World {
    /// Joins the other processes, if a launcher has started any. Call it once.
    pub fn join() -> Result<&'static World> {
        let Some((variable, launched @ 2.., _)) = launch() else { return Ok(&ALONE) };
        let refuse = |why| {
            Error::from(DeviceError(format!("{variable} says that this is one of {launched} processes, but {why}")))
        };
        let mpi = Mpi::start(variable == LAUNCHERS[0][0]).map_err(refuse)?;
        let (rank, size) = mpi.rank_and_size();
        if size != launched {
            mpi.finish();
            return Err(refuse(format!(
                "`{}` finds {size}; use the launcher of that MPI, or set LUSINE_MPI to the library of this launcher",
                mpi.name
            )));
        }
        let machine = mpi.machine();
        let machines = mpi.all_gather(&machine, size);
        let is_here = |other: &&[u32]| **other == machine;
        let [local_rank, on_this_machine] =
            [rank, size].map(|before| machines.chunks(machine.len()).take(before as usize).filter(is_here).count());
        let out_of_step = AtomicBool::new(false);
        Ok(JOINED.get_or_init(|| World { mpi: Some(mpi), rank, size, local_rank, on_this_machine, out_of_step }))
    }

    /// What [`join`](Self::join) gave, or else this process alone.
    pub fn get() -> &'static World {
        JOINED.get().unwrap_or(&ALONE)
    }

    /// Whether this is the process to say why none could join.
    pub fn speaks() -> bool {
        launch().is_none_or(|(_, _, rank)| rank == 0)
    }

    /// Whether there are several processes.
    pub fn is_shared(&self) -> bool {
        self.mpi.is_some()
    }

    /// Whether this process gives the orders.
    pub fn is_leader(&self) -> bool {
        self.rank == 0
    }

    /// Ends this process's share in the run. If it has failed alone, this ends every process with `status`.
    pub fn leave(&self, status: i32) {
        let Some(mpi) = &self.mpi else { return };
        if self.out_of_step.load(Relaxed) || (!self.is_leader() && status != 0) {
            mpi.abort(status);
        }
        orders::dismiss(self);
        mpi.finish();
    }

    pub(super) fn fall_out_of_step(&self) {
        self.out_of_step.store(self.is_shared(), Relaxed);
    }

    pub(super) fn is_in_step(&self) -> bool {
        !self.out_of_step.load(Relaxed)
    }

    /// Every process's words, if each has at most `longest`. Each list is padded to that length.
    pub(super) fn gather(&self, mut own: Vec<u32>, longest: usize) -> Vec<Vec<u32>> {
        let Some(mpi) = self.mpi.as_ref().filter(|_| longest > 0) else { return vec![own] };
        own.resize(longest, 0);
        mpi.all_gather(&own, self.size).chunks(longest).map(<[u32]>::to_vec).collect()
    }

    /// Every process's words, however many.
    pub(super) fn gather_any(&self, own: Vec<u32>) -> Vec<Vec<u32>> {
        let lengths = self.gather(vec![own.len() as u32], 1).concat();
        let mut all = self.gather(own, lengths.iter().copied().max().unwrap_or(0) as usize);
        all.iter_mut().zip(lengths).for_each(|(words, length)| words.truncate(length as usize));
        all
    }

    /// Fails in every process if `outcome` is a failure in any, with the first one's message.
    pub(super) fn agree<T>(&self, outcome: DeviceResult<T>) -> DeviceResult<T> {
        let message = outcome.as_ref().err().map_or(vec![], |error| text_words(&error.0));
        match self.gather_any(message).iter().enumerate().find(|(_, message)| !message.is_empty()) {
            Some((rank @ 1.., message)) => Err(DeviceError(format!("in process {rank}, {}", words_text(message)))),
            Some((0, message)) => Err(DeviceError(words_text(message))),
            None => outcome,
        }
    }

    /// The leader's words. The others wait for them without keeping a core busy.
    pub(super) fn broadcast(&self, mut words: Vec<u32>) -> Vec<u32> {
        let Some(mpi) = &self.mpi else { return words };
        let mut length = [words.len() as u32];
        mpi.broadcast(&mut length, true);
        words.resize(length[0] as usize, 0);
        mpi.broadcast(&mut words, false);
        words
    }

    /// Sends words to some other processes, and fills lists from some, each named by its rank.
    pub(super) fn trade(&self, sent: &[(u32, &[u32])], received: &mut [(u32, &mut [u32])]) {
        self.mpi.iter().for_each(|mpi| mpi.trade(sent, received));
    }
}

pub(super) fn text_words(text: &str) -> Vec<u32> {
    text.chars().map(u32::from).collect()
}

pub(super) fn words_text(words: &[u32]) -> String {
    words.iter().copied().filter_map(char::from_u32).collect()
}

//! Shares trials among worker processes, and counts how they end.
//!
//! Workers are processes because a driver compiles the shaders of one process in turn, and may crash or hang.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use crate::worker::{FAILED, Order, Reply};
use crate::{Arguments, Trials};

const BETWEEN_REPORTS: Duration = Duration::from_secs(10);

/// Runs the trials, prints the counts, and says whether none failed.
pub fn supervise(arguments: &Arguments, trials: &Trials) -> io::Result<bool> {
    std::fs::create_dir_all(&arguments.out)?;
    let (began, next, devices, tally) = (Instant::now(), AtomicUsize::new(0), Mutex::default(), Mutex::default());
    let deadline = began + Duration::from_secs(arguments.seconds);
    let run = Run { arguments, trials, deadline, next, devices, tally };
    let outcome = thread::scope(|scope| {
        let jobs: Vec<_> = (0..arguments.jobs).map(|_| scope.spawn(|| run.job())).collect();
        let mut reported = began;
        while !jobs.iter().all(|job| job.is_finished()) {
            thread::sleep(Duration::from_millis(50));
            if reported.elapsed() >= BETWEEN_REPORTS {
                reported = Instant::now();
                eprintln!("{} s: {} programs, {} failed", began.elapsed().as_secs(), run.count(""), run.count(FAILED));
            }
        }
        jobs.into_iter().try_for_each(|job| job.join().expect("a job does not panic"))
    });
    let (devices, seconds) = (run.devices.lock().unwrap().clone(), began.elapsed().as_secs());
    println!("{} of {} programs on {devices}, in {seconds} s", run.count(""), trials.count());
    run.tally.lock().unwrap().iter().for_each(|(ending, count)| println!("{count:>8} {ending}"));
    outcome.map(|()| run.count(FAILED) == 0)
}

struct Run<'a> {
    arguments: &'a Arguments,
    trials: &'a Trials,
    deadline: Instant,
    /// The first turn that no job has taken.
    next: AtomicUsize,
    devices: Mutex<String>,
    /// How many trials ended in each way.
    tally: Mutex<BTreeMap<String, usize>>,
}

impl Run<'_> {
    /// The number of trials whose ending starts with `prefix`.
    fn count(&self, prefix: &str) -> usize {
        self.tally.lock().unwrap().iter().filter(|(ending, _)| ending.starts_with(prefix)).map(|(_, count)| count).sum()
    }

    /// Takes turns until there are none or time is up, with a new worker whenever one is lost.
    fn job(&self) -> io::Result<()> {
        let mut idle = None;
        loop {
            let turn = self.next.fetch_add(1, Ordering::Relaxed);
            if turn >= self.trials.count() || self.time_left().is_zero() {
                return Ok(());
            }
            let worker = if idle.is_some() { idle } else { self.hire()? };
            idle = worker.and_then(|worker| self.attempt(worker, turn));
        }
    }

    /// A worker whose devices have opened, unless time ran out first.
    fn hire(&self) -> io::Result<Option<Worker>> {
        let worker = Worker::spawn()?;
        match worker.replies.recv_timeout(self.time_left()) {
            Ok(reply) => *self.devices.lock().unwrap() = reply.message,
            Err(_) if self.time_left().is_zero() => return Ok(None),
            Err(_) => return Err(io::Error::other("a worker could not open its devices")),
        }
        Ok(Some(worker))
    }

    /// Gives the worker back, unless it was lost.
    fn attempt(&self, mut worker: Worker, turn: usize) -> Option<Worker> {
        let (began, patience) = (Instant::now(), Duration::from_secs(self.arguments.trial_seconds));
        let Some(reply) = worker.ask(&Order::Try(turn), patience.min(self.time_left())) else {
            let name = self.trials.get(turn).name;
            if self.time_left().is_zero() {
                eprintln!("{name} was cut off after {:.1?}", began.elapsed());
            } else {
                let cause = if began.elapsed() >= patience { "it did not end" } else { "its process died" };
                self.note(&Reply { name, ending: format!("{FAILED}: {cause}"), message: cause.to_owned() }, began);
            }
            return None;
        };
        if self.note(&reply, began) <= self.arguments.keep && reply.ending.starts_with(FAILED) {
            // Half of what is left, since the last attempts and the writing come after it.
            let time = Duration::from_secs(self.arguments.shrink_seconds).min(self.time_left() / 2);
            let Some(kept) = worker.ask(&Order::Keep(time), (2 * time + 4 * began.elapsed()).min(self.time_left()))
            else {
                println!("{}: shrinking did not end; see {}", reply.name, self.arguments.out.display());
                return None;
            };
            println!("{}", kept.message);
        }
        Some(worker)
    }

    /// Counts and prints an ending, and says how many trials have had it.
    fn note(&self, Reply { name, ending, message }: &Reply, began: Instant) -> usize {
        if self.arguments.verbose {
            eprintln!("{name} {ending} in {:.2?}", began.elapsed());
        }
        let count = *self.tally.lock().unwrap().entry(ending.clone()).and_modify(|count| *count += 1).or_insert(1);
        if !message.is_empty() && (ending.starts_with(FAILED) || count <= self.arguments.keep) {
            println!("{name}: {message}");
        }
        count
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

/// A process that is ended when this is dropped.
struct Worker {
    process: Child,
    replies: Receiver<Reply>,
}

impl Worker {
    fn spawn() -> io::Result<Worker> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--worker").args(std::env::args_os().skip(1));
        // No shader comes twice, so NVIDIA's cache on disk would only be fought over.
        command.env("__GL_SHADER_DISK_CACHE", "0");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (lines, (sender, replies)) =
            (BufReader::new(process.stdout.take().expect("it is piped")).lines(), channel());
        let mut parsed = lines.map_while(Result::ok).filter_map(|line| serde_json::from_str(&line).ok());
        thread::spawn(move || parsed.try_for_each(|reply| sender.send(reply)));
        Ok(Worker { process, replies })
    }

    /// Gives nothing if the process has died, or takes longer than `time`.
    fn ask(&mut self, order: &Order, time: Duration) -> Option<Reply> {
        writeln!(self.process.stdin.as_ref()?, "{}", serde_json::to_string(order).ok()?).ok()?;
        self.replies.recv_timeout(time).ok()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

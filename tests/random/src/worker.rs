//! A process that runs the trials that its supervisor orders, one at a time. Each order and each reply is a line of JSON.

use std::error::Error;
use std::time::{Duration, Instant};

use lusine_runtime::{Device, internal};
use lusine_trials::{Failure, Rival, Trial, Verdict, judge, shrink};
use serde::{Deserialize, Serialize};

use crate::{Arguments, Backend, Settings, Trials};

/// How the name of every ending that fails a run begins.
pub const FAILED: &str = "failed";

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Runs the trial of this turn.
    Try(usize),
    /// Shrinks the trial that has just failed, for at most this long, and writes it.
    Keep(Duration),
}

/// Answers an order. The first reply comes unasked, and its message names the devices.
#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    pub name: String,
    pub ending: String,
    /// What a person should hear of it, if anything.
    pub message: String,
}

pub fn serve(arguments: &Arguments, trials: &Trials) -> Result<(), Box<dyn Error>> {
    let open = |backend: &Backend| match backend {
        Backend::Cpu if arguments.parts > 1 => Ok(internal::cpu_in_parts(None, arguments.parts)),
        Backend::Gpu if arguments.parts > 1 => internal::gpus_in_parts(None, false, arguments.parts),
        Backend::Cpu => Ok(Device::cpu()),
        Backend::Gpu => Device::gpu(),
    };
    let devices: Vec<Device> = arguments.backends.iter().map(open).collect::<Result<_, _>>()?;
    // A panic is reported with the program that caused it, and shrinking would repeat it many times.
    if !arguments.verbose {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let send = |reply: Reply| serde_json::to_string(&reply).map(|line| println!("{line}"));
    send(Reply { message: Vec::from_iter(devices.iter().map(Device::name)).join("; "), ..Reply::default() })?;
    let mut failed = None;
    for line in std::io::stdin().lines() {
        match serde_json::from_str(&line?)? {
            Order::Try(turn) => {
                let trial = trials.get(turn);
                let verdict = judge(&trial, &rivals(arguments.settings, &devices, turn));
                send(reply(&trial, &verdict))?;
                failed = if let Verdict::Failed(failure) = verdict { Some((trial, failure)) } else { None };
            }
            Order::Keep(time) => {
                let (trial, failure) = failed.take().ok_or("no trial has just failed")?;
                send(Reply { message: keep(arguments, trial, &failure, time), ..Reply::default() })?;
            }
        }
    }
    Ok(())
}

fn rivals(settings: Settings, devices: &[Device], turn: usize) -> Vec<Rival> {
    let on = |device: &Device| match settings {
        Settings::One => vec![Rival { device: device.clone(), without: Vec::new() }],
        Settings::Two => Rival::two_on(device, turn),
        Settings::All => Rival::all_on(device),
    };
    devices.iter().flat_map(on).collect()
}

fn reply(trial: &Trial, verdict: &Verdict) -> Reply {
    let (ending, message) = match verdict {
        Verdict::Agreed => ("agreed".to_owned(), String::new()),
        Verdict::Matched => ("agreed, and matched central differences".to_owned(), String::new()),
        Verdict::Undifferentiable => ("had no derivatives".to_owned(), String::new()),
        Verdict::Faulted => ("faulted at the same step".to_owned(), String::new()),
        Verdict::Capped => ("met the driver's limit on loops".to_owned(), String::new()),
        Verdict::Unsplit => ("could not be split".to_owned(), String::new()),
        Verdict::Refused(message) => ("refused by the compiler".to_owned(), message.clone()),
        Verdict::Failed(failure @ Failure { rival, kind, .. }) => {
            let backend = rival.as_ref().map_or(lusine_runtime::Backend::Reference, |rival| rival.device.backend());
            (format!("{FAILED} on {backend}: {kind}"), first_line(&failure.to_string()).to_owned())
        }
    };
    Reply { name: trial.name.clone(), ending, message }
}

/// Says where the shrunk trial was written. Each smaller one is written when it is found, since the next may not end.
fn keep(arguments: &Arguments, trial: Trial, failure: &Failure, time: Duration) -> String {
    let again = |trial: &Trial| match judge(trial, failure.rival.as_slice()) {
        Verdict::Failed(found) if found.kind == failure.kind => Some(found),
        _ => None,
    };
    let write = |trial: &Trial, what: &str| {
        let comment: String = what.lines().take(12).map(|line| format!("// {line}\n")).collect();
        let path = arguments.out.join(format!("{}.lus", trial.name));
        match std::fs::write(&path, comment + &trial.to_file()) {
            Ok(()) => format!("{}: {}", path.display(), first_line(what)),
            Err(error) => format!("{}: {what}\n{} cannot be written: {error}", trial.name, path.display()),
        }
    };
    write(&trial, &failure.to_string());
    let fails = |trial: &Trial| again(trial).map(|found| write(trial, &found.to_string())).is_some();
    let small = shrink(trial, Instant::now() + time, fails);
    write(&small, &again(&small).map_or_else(|| format!("not every time: {failure}"), |found| found.to_string()))
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

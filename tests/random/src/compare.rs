//! Runs a trial on the reference and on its rivals, and finds the first difference.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lusine_compiler::Optimisation;
use lusine_runtime::{Backend, Check, Device, Digest, Error, Options, Program, Simulation, internal};
use serde_json::Value;

use crate::{RECORDED, Trial};

/// The words by which a device says that its driver cut a loop short.
pub(crate) const LOOP_CAP: &str = "65,535";
/// And those by which it says that a program cannot be split.
const UNSPLIT: [&str; 2] = ["cannot be split", "no lattice to split"];

/// A device, with some optimisations off.
#[derive(Clone, Debug)]
pub struct Rival {
    pub device: Device,
    pub without: Vec<String>,
}

/// How a trial ended.
#[derive(Debug)]
pub enum Verdict {
    /// All ran to the end with the same bits.
    Agreed,
    /// The derivatives of the run had the same bits, and matched central differences.
    Matched,
    /// The run has no derivatives to compare.
    Undifferentiable,
    /// All met a fault, at the same step.
    Faulted,
    /// A driver that limits loops could not finish, and the others agreed.
    Capped,
    /// A device that runs in parts refused the program, and the others agreed.
    Unsplit,
    /// The compiler refused the program, with this message.
    Refused(String),
    Failed(Failure),
}

#[derive(Debug)]
pub struct Failure {
    /// The one that differed, or none if the compiler or the reference broke down.
    pub rival: Option<Rival>,
    /// What went wrong, without numbers, so that it stays the same while the program shrinks.
    pub kind: String,
    pub detail: String,
}

impl Rival {
    /// A device with every optimisation; with none; without each; and with each alone.
    pub fn all_on(device: &Device) -> Vec<Self> {
        let names = Optimisation::ALL.map(Optimisation::name);
        let each = names.iter().map(|&name| vec![name]);
        let others = names.iter().map(|kept| names.iter().filter(|&name| name != kept).copied().collect());
        let rival = |without: Vec<&str>| Self {
            device: device.clone(),
            without: without.into_iter().map(Into::into).collect(),
        };
        [vec![], vec!["all"]].into_iter().chain(each).chain(others).map(rival).collect()
    }

    /// A device with every optimisation, and one other setting, which changes with `turn`.
    pub fn two_on(device: &Device, turn: usize) -> Vec<Self> {
        let all = Self::all_on(device);
        let other = if turn.is_multiple_of(3) { 1 } else { 2 + turn % (all.len() - 2) };
        vec![all[0].clone(), all[other].clone()]
    }

    fn simulation(&self, trial: &Trial, program: &Program) -> Result<Simulation, Error> {
        trial.simulation(program, &self.device, internal::without(Options::new(), &self.without))
    }
}

impl fmt::Display for Rival {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "--backend {}", self.device.backend())?;
        self.without.iter().try_for_each(|name| write!(out, " --without {name}"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.rival {
            Some(rival) => write!(out, "{rival}: {}", self.detail),
            None => write!(out, "the compiler or the reference: {}", self.detail),
        }
    }
}

/// What is compared at each pause of a run.
#[derive(Debug, PartialEq)]
enum Sight {
    State { digest: Digest, checks: Vec<Check>, history: Option<Vec<Value>> },
    Fault { step: u64 },
}

/// Holds each rival to the reference.
pub fn judge(trial: &Trial, rivals: &[Rival]) -> Verdict {
    if trial.differentiates {
        return crate::runs::judge(trial, rivals);
    }
    let reference = Rival { device: Device::reference(), without: Vec::new() };
    let program = match guarded(|| Ok(trial.program())) {
        Ok(Ok(program)) => program,
        Ok(Err(refusal)) => return Verdict::Refused(refusal.to_string()),
        Err(message) => return broke_down(None, message),
    };
    let expected = match guarded(|| watch(trial, &program, &reference)) {
        Ok(expected) => expected,
        Err(message) => return broke_down(None, message),
    };
    let mut verdict =
        if matches!(expected.last(), Some(Sight::Fault { .. })) { Verdict::Faulted } else { Verdict::Agreed };
    for rival in rivals {
        let seen = match guarded(|| watch(trial, &program, rival)) {
            Ok(seen) => seen,
            Err(message) if message.contains(LOOP_CAP) => {
                verdict = Verdict::Capped;
                continue;
            }
            Err(message) if UNSPLIT.iter().any(|words| message.contains(words)) => {
                verdict = Verdict::Unsplit;
                continue;
            }
            Err(message) => return broke_down(Some(rival), message),
        };
        if let Some(pause) = expected.iter().zip(&seen).position(|(expected, seen)| expected != seen) {
            let place = guarded(|| first_difference(trial, &program, [&reference, rival], pause)).ok().flatten();
            let detail = place.unwrap_or_else(|| format!("{:?}, not {:?}", seen[pause], expected[pause]));
            let detail = format!("after {} steps, {detail}", pauses(trial)[pause]);
            return Verdict::Failed(Failure { rival: Some(rival.clone()), kind: "a difference".to_owned(), detail });
        }
    }
    verdict
}

/// The steps after which state is compared. Most of a run is one batch, which a back end may take in macro steps.
fn pauses(trial: &Trial) -> Vec<u32> {
    let after_writes = trial.host_writes.then_some(trial.steps + 2);
    [0, trial.steps.saturating_sub(1), trial.steps].into_iter().chain(after_writes).collect()
}

fn watch(trial: &Trial, program: &Program, rival: &Rival) -> Result<Vec<Sight>, Error> {
    let mut simulation = rival.simulation(trial, program)?;
    let mut sights = Vec::new();
    for pause in pauses(trial) {
        if let Err(error) = advance(trial, program, rival, &mut simulation, pause) {
            sights.push(Sight::Fault { step: error.fault().map(|fault| fault.step_u64).ok_or(error)? });
            break;
        }
        let records = program.globals().any(|global| global == RECORDED);
        let kept = pause.saturating_sub(if trial.resumes { trial.steps / 2 } else { 0 });
        let history = records.then(|| simulation.history(RECORDED, kept)).transpose()?;
        sights.push(Sight::State { digest: simulation.digest()?, checks: simulation.checks()?, history });
    }
    Ok(sights)
}

fn advance(
    trial: &Trial,
    program: &Program,
    rival: &Rival,
    simulation: &mut Simulation,
    until: u32,
) -> Result<(), Error> {
    if until > trial.steps {
        program.tables().try_for_each(|table| reverse_columns(simulation, table))?;
    }
    let (mut done, half) = (simulation.steps()?, trial.steps / 2);
    if trial.resumes && rival.device.backend() != Backend::Reference && (done + 1..=until).contains(&half) {
        simulation.step(half - done)?;
        resume(trial, program, rival, simulation)?;
        done = half;
    }
    simulation.step(until.saturating_sub(done))
}

/// Goes on from a snapshot: in a new simulation, where `start` has not run, or else in this one after it has run on,
/// where every index is of the wrong state.
fn resume(trial: &Trial, program: &Program, rival: &Rival, simulation: &mut Simulation) -> Result<(), Error> {
    let mut snapshot = Vec::new();
    simulation.snapshot_to(&mut snapshot)?;
    if trial.steps.is_multiple_of(2) {
        *simulation = rival.simulation(trial, program)?;
    } else {
        simulation.step(2).or_else(|error| if error.fault().is_some() { Ok(()) } else { Err(error) })?;
    }
    simulation.resume_from(&snapshot[..]).map(drop)
}

fn reverse_columns(simulation: &mut Simulation, table: &str) -> Result<(), Error> {
    let Value::Array(rows) = simulation.get(table)? else { return Ok(()) };
    let fields = rows.first().and_then(Value::as_object).into_iter().flat_map(|row| row.keys());
    for field in fields.filter(|&field| field != "key") {
        let column: Vec<_> = rows.iter().rev().map(|row| row[field].clone()).collect();
        simulation.set(&format!("{table}.{field}"), column)?;
    }
    Ok(())
}

/// Runs two rivals again up to a pause, and names the first value in which the second differs.
fn first_difference(
    trial: &Trial,
    program: &Program,
    pair: [&Rival; 2],
    pause: usize,
) -> Result<Option<String>, Error> {
    let (mut expected, mut seen) = (pair[0].simulation(trial, program)?, pair[1].simulation(trial, program)?);
    for &until in &pauses(trial)[..=pause] {
        advance(trial, program, pair[0], &mut expected, until)?;
        advance(trial, program, pair[1], &mut seen, until)?;
    }
    for place in program.globals().chain(program.tables()) {
        if let Some(difference) = difference(place, &expected.get(place)?, &seen.get(place)?) {
            return Ok(Some(difference));
        }
    }
    Ok(None)
}

fn difference(place: &str, expected: &Value, seen: &Value) -> Option<String> {
    match (expected, seen) {
        (Value::Array(expected), Value::Array(seen)) if expected.len() != seen.len() => {
            Some(format!("`{place}` has {} rows, not {}", seen.len(), expected.len()))
        }
        (Value::Array(expected), Value::Array(seen)) => {
            let mut wrong = (0..expected.len()).filter(|&row| expected[row] != seen[row]);
            let row = wrong.next()?;
            let first = difference(&format!("{place}[{row}]"), &expected[row], &seen[row])?;
            Some(format!("{first} ({} of {} differ)", wrong.count() + 1, expected.len()))
        }
        _ => (expected != seen).then(|| format!("`{place}` is {seen}, not {expected}")),
    }
}

/// Gives an error or a panic as its message.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
            Err(format!("panic: {}", text.unwrap_or_default()))
        }
    }
}

pub(crate) fn broke_down(rival: Option<&Rival>, message: String) -> Verdict {
    let first_line = message.lines().next().unwrap_or_default();
    let kind = first_line.chars().filter(|letter| !letter.is_ascii_digit()).take(80).collect();
    Verdict::Failed(Failure { rival: rival.cloned(), kind, detail: message })
}

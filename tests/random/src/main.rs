//! Runs many trials, shrinks those that fail, and counts how they ended.

use std::collections::BTreeMap;
use std::error::Error;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use lusine_runtime::Device;
use lusine_trials::{Failure, Rival, Trial, Verdict, generate, hard_operands, judge, long_programs, shrink};

/// Compares the back ends with the reference interpreter, bit for bit. The exit status is 1 if any differed.
#[derive(Parser)]
struct Arguments {
    /// Programs to try, and to shrink if they fail
    files: Vec<PathBuf>,
    /// Tries the random programs of these seeds
    #[arg(long, value_name = "A..B", value_parser = seeds, default_value = "0..0")]
    seeds: Range<u64>,
    /// Tries the hard operands and the long programs, or only those whose names hold NAME
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    directed: Option<String>,
    /// The back ends to compare
    #[arg(long, value_delimiter = ',', default_value = "cpu,gpu")]
    backends: Vec<Backend>,
    /// The settings of the optimisations under which each program runs
    #[arg(long, default_value = "two")]
    settings: Settings,
    /// Trials at once
    #[arg(long, value_name = "N", default_value_t = 1)]
    jobs: usize,
    /// Stops after this long
    #[arg(long, value_name = "S", default_value_t = 86_400)]
    seconds: u64,
    /// The time given to shrinking each failure
    #[arg(long, value_name = "S", default_value_t = 30)]
    shrink_seconds: u64,
    /// How many failures of one kind on one back end are shrunk and written
    #[arg(long, value_name = "N", default_value_t = 4)]
    keep: usize,
    /// The folder for failing programs
    #[arg(long, value_name = "DIR", default_value = "target/trials")]
    out: PathBuf,
    /// Prints the programs instead of running them
    #[arg(long)]
    print: bool,
    /// Names each trial as it ends, with its time
    #[arg(long)]
    verbose: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Backend {
    Cpu,
    Gpu,
}

#[derive(Clone, Copy, ValueEnum)]
enum Settings {
    /// All optimisations on
    One,
    /// All on, and another setting that changes from program to program
    Two,
    /// All on, all off, each off, and each alone
    All,
}

fn seeds(text: &str) -> Result<Range<u64>, String> {
    let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.ok_or_else(|| "write two whole numbers, as in 0..1000".to_owned())
}

fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn run(arguments: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    let mut trials = given(&arguments)?.into_iter().chain(arguments.seeds.clone().map(generate)).enumerate();
    if arguments.print {
        trials.for_each(|(_, trial)| println!("// {}\n{}", trial.name, trial.to_file()));
        return Ok(ExitCode::SUCCESS);
    }
    let open = |backend: &Backend| match backend {
        Backend::Cpu => Ok(Device::cpu()),
        Backend::Gpu => Device::gpu(),
    };
    let devices = arguments.backends.iter().map(open).collect::<Result<_, _>>()?;
    std::fs::create_dir_all(&arguments.out)?;
    // A panic is reported with the program that caused it, and shrinking would repeat it many times.
    if !arguments.verbose {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let deadline = Instant::now() + Duration::from_secs(arguments.seconds);
    let session = Session { arguments, devices, deadline, tally: Mutex::default() };
    let trials = Mutex::new(&mut trials);
    let next = || trials.lock().unwrap().next().filter(|_| Instant::now() < deadline);
    std::thread::scope(|scope| {
        for _ in 0..session.arguments.jobs {
            scope.spawn(|| std::iter::from_fn(next).for_each(|(turn, trial)| session.attempt(turn, trial)));
        }
    });
    Ok(session.summarise())
}

/// The trials that come before the random ones.
fn given(arguments: &Arguments) -> Result<Vec<Trial>, String> {
    let mut trials = Vec::new();
    for path in &arguments.files {
        let text = std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
        trials.push(Trial::from_file(&path.file_stem().unwrap_or_default().to_string_lossy(), &text));
    }
    if let Some(wanted) = &arguments.directed {
        trials.extend(hard_operands().into_iter().chain(long_programs()).filter(|trial| trial.name.contains(wanted)));
    }
    if trials.is_empty() && arguments.seeds.is_empty() {
        return Err("there is nothing to try: give `--seeds`, `--directed` or files".to_owned());
    }
    Ok(trials)
}

struct Session {
    arguments: Arguments,
    devices: Vec<Device>,
    deadline: Instant,
    /// How many trials ended in each way.
    tally: Mutex<BTreeMap<String, usize>>,
}

const FAILED: &str = "failed";

impl Session {
    fn attempt(&self, turn: usize, trial: Trial) {
        let rivals = self.devices.iter().flat_map(|device| match self.arguments.settings {
            Settings::One => vec![Rival { device: device.clone(), without: Vec::new() }],
            Settings::Two => Rival::two_on(device, turn),
            Settings::All => Rival::all_on(device),
        });
        let began = Instant::now();
        let verdict = judge(&trial, &rivals.collect::<Vec<_>>());
        let ending = ending(&verdict);
        if self.arguments.verbose {
            eprintln!("{} {ending} in {:.2?}", trial.name, began.elapsed());
        }
        let count = *self.tally.lock().unwrap().entry(ending).and_modify(|count| *count += 1).or_insert(1);
        match verdict {
            Verdict::Failed(failure) if count <= self.arguments.keep => self.keep(trial, &failure),
            Verdict::Failed(failure) => {
                println!("{}: {}", trial.name, failure.to_string().lines().next().unwrap_or(""))
            }
            Verdict::Refused(message) if count <= self.arguments.keep => println!("{}: {message}", trial.name),
            _ => {}
        }
    }

    fn keep(&self, trial: Trial, failure: &Failure) {
        let again = |trial: &Trial| match judge(trial, failure.rival.as_slice()) {
            Verdict::Failed(found) if found.kind == failure.kind => Some(found),
            _ => None,
        };
        let deadline = self.deadline.min(Instant::now() + Duration::from_secs(self.arguments.shrink_seconds));
        let small = shrink(trial, deadline, |trial| again(trial).is_some());
        let what = again(&small).map_or_else(|| format!("not every time: {failure}"), |found| found.to_string());
        let comment: String = what.lines().take(12).map(|line| format!("// {line}\n")).collect();
        let path = self.arguments.out.join(format!("{}.lus", small.name));
        match std::fs::write(&path, comment + &small.to_file()) {
            Ok(()) => println!("{}: {}", path.display(), what.lines().next().unwrap_or("")),
            Err(error) => println!("{}: {what}\n{} cannot be written: {error}", small.name, path.display()),
        }
    }

    fn summarise(self) -> ExitCode {
        let tally = self.tally.into_inner().unwrap();
        let devices: Vec<_> = self.devices.iter().map(Device::name).collect();
        println!("{} programs on {}", tally.values().sum::<usize>(), devices.join("; "));
        tally.iter().for_each(|(ending, count)| println!("{count:>8} {ending}"));
        ExitCode::from(u8::from(tally.keys().any(|ending| ending.starts_with(FAILED))))
    }
}

fn ending(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Agreed => "agreed".to_owned(),
        Verdict::Faulted => "faulted at the same step".to_owned(),
        Verdict::Capped => "met the driver's limit on loops".to_owned(),
        Verdict::Refused(_) => "refused by the compiler".to_owned(),
        Verdict::Failed(Failure { rival, kind, .. }) => {
            let backend = rival.as_ref().map_or(lusine_runtime::Backend::Reference, |rival| rival.device.backend());
            format!("{FAILED} on {backend}: {kind}")
        }
    }
}

//! Runs many trials, shrinks those that fail, and counts how they ended.

mod supervisor;
mod worker;

use std::error::Error;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use lusine_trials::{
    Trial, formula_program, generate, generate_derivatives, halo_program, hard_operands, long_programs,
};

/// Compares the back ends with the reference interpreter, bit for bit. The exit status is 1 if any differed.
#[derive(Parser)]
struct Arguments {
    /// Programs to try, and to shrink if they fail
    files: Vec<PathBuf>,
    /// Tries the random programs of these seeds
    #[arg(long, value_name = "A..B", value_parser = seeds, default_value = "0..0")]
    seeds: Range<u64>,
    /// Makes those the short programs that are written to try halos
    #[arg(long)]
    halos: bool,
    /// Makes those the programs of many short formulas, which try how a driver joins instructions
    #[arg(long, conflicts_with = "halos")]
    formulas: bool,
    /// Tries the hard operands and the long programs, or only those whose names hold NAME
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    directed: Option<String>,
    /// Compares the derivatives of each whole run, instead of its state
    #[arg(long)]
    runs: bool,
    /// The back ends to compare
    #[arg(long, value_delimiter = ',', default_value = "cpu,gpu")]
    backends: Vec<Backend>,
    /// The settings of the optimisations under which each program runs
    #[arg(long, default_value = "two")]
    settings: Settings,
    /// Splits each program's large lattices into this many parts
    #[arg(long, value_name = "N", default_value_t = 1)]
    parts: u32,
    /// Trials at once, each in a process of its own
    #[arg(long, value_name = "N", default_value_t = 1)]
    jobs: usize,
    /// Stops after this long
    #[arg(long, value_name = "S", default_value_t = 86_400)]
    seconds: u64,
    /// A trial that takes longer counts as failed
    #[arg(long, value_name = "S", default_value_t = 600)]
    trial_seconds: u64,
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
    /// Runs the trials that standard input names
    #[arg(long, hide = true)]
    worker: bool,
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
    let trials = Trials {
        given: given(&arguments)?,
        seeds: arguments.seeds.clone(),
        differentiates: arguments.runs,
        program: match (arguments.halos, arguments.formulas) {
            (true, _) => halo_program,
            (_, true) => formula_program,
            _ => any_program,
        },
    };
    if arguments.print {
        for trial in (0..trials.count()).map(|turn| trials.get(turn)) {
            println!("// {}\n{}", trial.name, trial.to_file());
        }
    } else if arguments.worker {
        worker::serve(&arguments, &trials)?;
    } else if !supervisor::supervise(&arguments, &trials)? {
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// The trials of a run, which every process numbers alike.
struct Trials {
    given: Vec<Trial>,
    seeds: Range<u64>,
    differentiates: bool,
    program: fn(u64) -> Trial,
}

impl Trials {
    fn count(&self) -> usize {
        self.given.len() + self.seeds.end.saturating_sub(self.seeds.start) as usize
    }

    fn get(&self, turn: usize) -> Trial {
        let random = || (self.program)(self.seeds.start + (turn - self.given.len()) as u64);
        Trial { differentiates: self.differentiates, ..self.given.get(turn).cloned().unwrap_or_else(random) }
    }
}

fn any_program(seed: u64) -> Trial {
    if seed % 10 == 9 { generate_derivatives(seed, seed % 20 == 19) } else { generate(seed) }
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

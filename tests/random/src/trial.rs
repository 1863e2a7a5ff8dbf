//! A program to try, and its form as a file of the test suite.

use lusine_runtime::{Compiler, Device, Options, Precision, Program, Result, Simulation, internal};

use crate::RECORDED;
use crate::compare::guarded;

/// Values longer than this are left out of a file's notes; the suite compares digests as well.
const LONGEST_NOTE: usize = 600;
const HOST_WRITES: &str = "// The host then reverses every column, and runs on.\n";
const RESUMES: &str = "// Half way, the run goes on from a snapshot.\n";

/// A program and how to run it.
#[derive(Clone, Debug)]
pub struct Trial {
    pub name: String,
    pub source: String,
    pub steps: u32,
    pub trap_nan: bool,
    /// Whether every `float` is a double.
    pub doubles: bool,
    /// Whether the host then reverses every column and runs on, which must outdate any index that a back end keeps.
    pub host_writes: bool,
    /// Whether each rival goes on from a snapshot half way, which the reference does not.
    pub resumes: bool,
    /// Whether the derivatives of the run are compared, instead of its state.
    pub differentiates: bool,
}

impl Trial {
    /// A program that runs for some steps, with nothing else done to it.
    pub fn new(name: String, source: String, steps: u32) -> Self {
        Self {
            name,
            source,
            steps,
            trap_nan: false,
            doubles: false,
            host_writes: false,
            resumes: false,
            differentiates: false,
        }
    }

    /// Reads a program, and its first `//! run` note if it has one.
    pub fn from_file(name: &str, text: &str) -> Self {
        let run = text.lines().find_map(|line| line.strip_prefix("//! run ")).unwrap_or_default();
        let steps = run.split_whitespace().skip_while(|&word| word != "--steps").nth(1);
        Self {
            name: name.to_owned(),
            source: text.lines().filter(|line| !line.starts_with("//")).flat_map(|line| [line, "\n"]).collect(),
            steps: steps.and_then(|steps| steps.parse().ok()).unwrap_or(1),
            trap_nan: run.contains("--trap-nan"),
            doubles: run.contains("--precision double"),
            host_writes: text.contains(HOST_WRITES),
            resumes: text.contains(RESUMES),
            differentiates: false,
        }
    }

    /// The program, with notes that expect what the reference gives.
    pub fn to_file(&self) -> String {
        let trap = if self.trap_nan { " --trap-nan" } else { "" };
        let precision = if self.doubles { " --precision double" } else { "" };
        let notes = guarded(|| self.notes()).unwrap_or_default();
        let host = if self.host_writes { HOST_WRITES } else { "" };
        let resumes = if self.resumes { RESUMES } else { "" };
        format!("{}\n{resumes}{host}//! run --steps {}{trap}{precision}\n{notes}", self.source, self.steps)
    }

    pub fn program(&self) -> Result<Program> {
        let precision = if self.doubles { Precision::Double } else { Precision::Float };
        Compiler::new().precision(precision).compile_text("program.lus", &self.source)
    }

    fn notes(&self) -> Result<String> {
        let program = self.program()?;
        let mut simulation = self.simulation(&program, &Device::reference(), Options::new())?;
        if let Err(error) = simulation.step(self.steps) {
            return error.fault().map(|fault| format!("//! exit 4 says step {}\n", fault.step)).ok_or(error);
        }
        let failed = simulation.checks()?.iter().any(|check| check.failed_at.is_some());
        let mut notes = if failed { "//! exit 3\n".to_owned() } else { String::new() };
        for place in program.globals().chain(program.tables()) {
            let note = format!("//! {place} = {}\n", simulation.get(place)?);
            notes += if note.len() <= LONGEST_NOTE { &note } else { "" };
        }
        Ok(notes)
    }

    pub(crate) fn simulation(&self, program: &Program, device: &Device, options: Options) -> Result<Simulation> {
        let options = internal::validated(options.trap_nan(self.trap_nan));
        let records = program.globals().any(|global| global == RECORDED);
        Simulation::with_options(program, device, &if records { options.record(RECORDED) } else { options })
    }
}

//! The options that several subcommands share.

use std::num::NonZeroUsize;
use std::path::Path;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use lusine_compiler::{Optimisation, interpret};
use lusine_runtime::{Compiler, Device, Options, Precision, Program, Result, Simulation, internal};

use crate::console;
use crate::failure::{Failure, Outcome, Status};

/// The compiler's inputs beside the source.
#[derive(Args, Clone)]
#[command(next_help_heading = "Compiling")]
pub struct CompileOptions {
    /// Replaces a constant before compiling: n=4096, "gap=50 cm"
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub define: Vec<(String, String)>,
    /// Sizes a lattice that declares no size, or a table with `capacity = loaded`: cells=64x32
    #[arg(long, value_name = "LATTICE=SIZE", value_parser = size)]
    pub size: Vec<(String, Vec<u32>)>,
    /// What every `float` is
    #[arg(long, value_enum, default_value_t = PrecisionChoice::Float)]
    pub precision: PrecisionChoice,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PrecisionChoice {
    /// Binary32: 7 digits, up to 3.4e38
    #[value(alias = "single")]
    Float,
    /// Binary64: 16 digits, up to 1.8e308
    Double,
}

impl CompileOptions {
    /// Compiles a file and shows its warnings.
    pub fn compile(&self, file: &Path) -> Result<Program> {
        let program = self.compiler().compile_path(file)?;
        console::diagnostics(&internal::render_warnings(&program, console::colour()));
        Ok(program)
    }

    pub fn compiler(&self) -> Compiler {
        let compiler =
            self.define.iter().fold(self.precision.compiler(), |compiler, (name, value)| compiler.define(name, value));
        self.size.iter().fold(compiler, |compiler, (name, size)| compiler.size(name, size))
    }
}

impl PrecisionChoice {
    pub fn compiler(self) -> Compiler {
        Compiler::new().precision(match self {
            Self::Float => Precision::Float,
            Self::Double => Precision::Double,
        })
    }
}

/// Which device runs a program.
#[derive(Args, Clone)]
#[command(next_help_heading = "Device")]
pub struct DeviceOptions {
    /// What runs the program
    #[arg(long, value_enum, default_value_t = BackendChoice::Auto)]
    pub backend: BackendChoice,
    /// Chooses the GPU adapter whose name holds NAME; `lusine devices` lists them
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
    /// The number of threads of the CPU back end [default: one a core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Splits the large lattices into N parts, over all GPUs that are alike; under MPI, in each process
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(internal::MOST_PARTS)))]
    parts: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum BackendChoice {
    /// A hardware GPU if there is one and the run is long enough to gain from it, and the CPU otherwise
    Auto,
    /// Any wgpu adapter, a software one too
    Gpu,
    /// Vector instructions on all cores
    Cpu,
    /// The plain interpreter that defines the language
    Reference,
}

impl DeviceOptions {
    /// Opens the device, and says so if `auto` found no GPU.
    pub fn open(&self) -> Outcome<Device> {
        if self.threads.is_some() && matches!(self.backend, BackendChoice::Gpu | BackendChoice::Reference) {
            console::note("`--threads` is for `--backend cpu`, and does nothing here");
        }
        match (self.backend, &self.device) {
            (BackendChoice::Gpu, _) | (BackendChoice::Auto, Some(_)) => Ok(self.gpu()?),
            (_, Some(_)) => Err(Failure::new(Status::Usage, "`--device` chooses a GPU, so it needs `--backend gpu`")),
            (BackendChoice::Cpu, None) => Ok(self.cpu()),
            (BackendChoice::Reference, None) if self.is_split() => {
                Err(Failure::new(Status::Usage, "the reference interpreter does not run in parts; use `--backend cpu`"))
            }
            (BackendChoice::Reference, None) => Ok(Device::reference()),
            (BackendChoice::Auto, None) => Ok(self.exact_hardware().unwrap_or_else(|why| {
                console::note(format_args!("{why}, so it runs on the CPU"));
                self.cpu()
            })),
        }
    }

    /// As [`Self::open`], except that `auto` opens no GPU for a run that the CPU would finish sooner.
    pub fn open_for(&self, program: &Program, steps: u32) -> Outcome<Device> {
        let free = self.backend == BackendChoice::Auto && self.device.is_none();
        if free && internal::beats_opening_a_gpu(program, steps) {
            console::note("this is over before a GPU would open, so it runs on the CPU");
            return Ok(self.cpu());
        }
        self.open()
    }

    pub fn gpu(&self) -> Result<Device> {
        if self.is_split() {
            return internal::gpus_in_parts(self.device.as_deref(), false, self.parts.unwrap_or(1));
        }
        self.device.as_deref().map_or_else(Device::gpu, Device::gpu_named)
    }

    fn exact_hardware(&self) -> Result<Device> {
        if self.is_split() {
            internal::gpus_in_parts(None, true, self.parts.unwrap_or(1))
        } else {
            internal::exact_hardware()
        }
    }

    fn is_split(&self) -> bool {
        self.parts.is_some_and(|parts| parts > 1) || internal::World::get().is_shared()
    }

    pub fn cpu(&self) -> Device {
        if self.is_split() {
            return internal::cpu_in_parts(self.threads, self.parts.unwrap_or(1));
        }
        self.threads.map_or_else(Device::cpu, Device::cpu_with_threads)
    }
}

/// How a program is turned into code for a device.
#[derive(Args, Clone)]
#[command(next_help_heading = "Arithmetic and optimisation")]
pub struct CodeOptions {
    /// Whether every device must give the same bits
    #[arg(long, value_enum, default_value_t = Math::Exact)]
    pub math: Math,
    /// Makes storing nan or an infinity a fault
    #[arg(long)]
    pub trap_nan: bool,
    /// Switches an optimisation off, or `all` of them; this changes no result
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = optimisations())]
    pub without: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Math {
    /// The same bits everywhere
    Exact,
    /// The device's own operations, in any order
    Fast,
}

impl CodeOptions {
    pub fn options(&self) -> Options {
        internal::without(Options::new().fast_math(self.math == Math::Fast).trap_nan(self.trap_nan), &self.without)
    }

    /// The same, for the reference interpreter when it is used directly.
    pub fn interpreted(&self) -> interpret::Options {
        interpret::Options { trap_nan: self.trap_nan, ..interpret::Options::default() }
    }
}

/// The options of every subcommand that runs a program.
#[derive(Args, Clone)]
pub struct RunOptions {
    /// Writes state before `start`; a bare number is in the declared unit: "wind.speed=12 km/h"
    #[arg(long, value_name = "PLACE=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    #[command(flatten)]
    pub inputs: crate::files::Inputs,
    #[command(flatten)]
    pub compile: CompileOptions,
    #[command(flatten)]
    pub device: DeviceOptions,
    #[command(flatten)]
    pub code: CodeOptions,
}

impl RunOptions {
    /// Compiles a file, with room for what is loaded, and shows its warnings.
    pub fn program(&self, file: &Path) -> Result<Program> {
        self.inputs.compile(&self.compile, file, true)
    }

    /// A simulation whose state is as the command line asks, and whose `start` has not run. Only the first warns.
    pub fn simulation(&self, program: &Program, device: &Device, options: &Options) -> Result<Simulation> {
        let mut simulation = Simulation::with_options(program, device, options)?;
        self.inputs.apply(&mut simulation)?;
        for (place, value) in &self.set {
            internal::set_written(&mut simulation, place, value)?;
        }
        Ok(simulation)
    }
}

/// Splits `NAME=VALUE` at the first `=` outside quotes, since a place may hold a key such as `"a=b"`.
pub fn assignment(text: &str) -> std::result::Result<(String, String), String> {
    let (mut quoted, mut escaped) = (false, false);
    let separates = |letter| {
        quoted ^= letter == '"' && !escaped;
        escaped = letter == '\\' && !escaped;
        letter == '=' && !quoted
    };
    let (name, value) = text.split_once(separates).ok_or("expected a name, `=` and a value")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn optimisations() -> PossibleValuesParser {
    PossibleValuesParser::new(Optimisation::ALL.map(Optimisation::name).into_iter().chain(["all"]))
}

fn size(text: &str) -> std::result::Result<(String, Vec<u32>), String> {
    let (name, value) = assignment(text)?;
    let sides: Option<_> = value.split(['x', 'X', '×']).map(|side| side.trim().parse().ok()).collect();
    Ok((name, sides.ok_or("expected a size such as 64, 64x32 or 64x32x16")?))
}

//! From `Flow` to a [`Plan`] for a GPU.
//!
//! Each routine is cut into pieces ([`schedule`]), small neighbouring pieces are given to one workgroup ([`solo`]) or
//! to the end of the pass before them ([`tail`]), and each piece or group of them becomes a shader ([`wgsl`]) and a
//! dispatch ([`assemble`]).

mod assemble;
mod cost;
mod divergence;
mod memory;
mod nesting;
mod piece;
mod plan;
mod probe;
mod probe_doubles;
mod rotate;
mod schedule;
mod solo;
mod spirv;
mod spread;
mod static_loops;
mod steady;
mod tail;
mod tile;
mod totals;
mod wgsl;

pub use plan::*;
pub use probe::{Arithmetic, Probe, probe};
pub use probe_doubles::probe_doubles;
pub use spirv::marked_spirv;
pub use wgsl::ENABLE_BINARY64;

use crate::flow::Each;
use crate::pipeline::{LoweringError, flow};
use crate::program::Program;
use crate::settings::{Optimisation, Scatters, Settings};
use memory::Packing;

/// The device that a plan is for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub limits: Limits,
    /// The most that it could be asked for, if the program does not fit `limits`.
    pub ceiling: Limits,
    /// Whether it is known to cut long loops short, so that a shader should not be given more of them than it needs.
    pub capped: bool,
    /// Whether a storage barrier orders atomic accesses for the whole device, and not only for the workgroup.
    pub device_barriers: bool,
    pub fast_math: bool,
    /// Whether its own binary64 has passed the [probe](probe_doubles). If not, doubles are worked out in integers.
    pub native_doubles: bool,
}

impl Target {
    /// Any browser with WebGPU, or for a program too large for that, those that allow more.
    pub fn web() -> Target {
        let ceiling = Limits { binding_bytes: (2 << 30) - 4, ..Limits::WEB };
        Target {
            limits: Limits::WEB,
            ceiling,
            capped: false,
            device_barriers: false,
            fast_math: false,
            native_doubles: false,
        }
    }

    /// A desktop card, for explaining a plan without opening one.
    pub fn desktop() -> Target {
        let limits = Limits {
            storage_bindings: 1024,
            workgroup_threads: 1024,
            workgroup_bytes: 48 << 10,
            ..Self::web().ceiling
        };
        Target { limits, ceiling: limits, device_barriers: true, native_doubles: true, ..Self::web() }
    }

    fn allowed_by(self, settings: &Settings) -> Target {
        Target { native_doubles: self.native_doubles && settings.allows(Optimisation::NativeDoubles), ..self }
    }

    /// Whether the rows of `each` work out doubles in integers, which is too much code to write out several times.
    fn emulates_doubles_in(&self, each: &Each) -> bool {
        !self.native_doubles && each.computes_doubles()
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum PlanError {
    #[error(transparent)]
    Lowering(#[from] LoweringError),
    #[error("{what} needs {bytes} bytes in one buffer, and the device allows {most}")]
    TooLong { what: String, bytes: u64, most: u64 },
    #[error("one statement uses more columns than fit in the device's {bindings} buffers of {bytes} bytes")]
    TooManyBindings { bindings: u32, bytes: u64 },
    /// With where they do, as the end of a sentence.
    #[error("loops and folds nest more deeply than the 25 or so levels that a GPU allows{0}; use `--backend cpu`")]
    TooDeep(String),
}

/// `settings`, with what the optimiser must know of a GPU.
pub fn settings_for(settings: &Settings, target: &Target) -> Settings {
    let longest_column = (target.limits.binding_bytes / 4).min(i32::MAX as u64) as u32;
    let tiles = Some(tile::tiles(&target.allowed_by(settings)));
    Settings {
        tiles,
        longest_column,
        lean_steps: true,
        sorts_carry: true,
        scatters: Scatters::OrderFree,
        ..settings.clone()
    }
}

/// Plans `program` for `target`, sharing buffers among columns only as far as its bindings demand.
pub fn plan(program: &Program, settings: &Settings, target: &Target) -> Result<Plan, PlanError> {
    let settings = settings_for(settings, target);
    let flow = flow(program, &settings)?;
    let attempt = |limits: Limits| {
        let target = Target { limits, ..target.allowed_by(&settings) };
        let mut plans = Packing::ALL
            .into_iter()
            .map(|packing| assemble::assemble(program, flow.clone(), &settings, &target, packing));
        let too_many = PlanError::TooManyBindings { bindings: limits.storage_bindings, bytes: limits.binding_bytes };
        plans.find(|plan| !matches!(plan, Err(PlanError::TooManyBindings { .. }))).unwrap_or(Err(too_many))
    };
    attempt(target.limits)
        .or_else(|error| if target.ceiling == target.limits { Err(error) } else { attempt(target.ceiling) })
        .map_err(|error| match error {
            PlanError::TooDeep(_) if let Some(span) = nesting::deepest_loop(program) => {
                PlanError::TooDeep(format!(", down to the one at {}", program.sources.location(span)))
            }
            other => other,
        })
}

/// Has naga parse and validate a shader, as a device will.
pub fn validate(source: &str) -> Result<(), String> {
    parse(source).map(drop)
}

fn parse(source: &str) -> Result<(naga::Module, naga::valid::ModuleInfo), String> {
    let module = naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let doubles = naga::valid::Capabilities::FLOAT64 | naga::valid::Capabilities::SHADER_INT64;
    let capabilities = if source.starts_with(ENABLE_BINARY64) { doubles } else { Default::default() };
    let mut validator = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), capabilities);
    let info = validator.validate(&module).map_err(|error| error.emit_to_string(source))?;
    Ok((module, info))
}

//! Runs under an MPI launcher. The first process does all that a lone one would, and the others only hold parts.

use std::path::Path;
use std::time::Duration;

use lusine_runtime::Backend;
use lusine_runtime::internal::{self, World};

use crate::failure::{Failure, Outcome};
use crate::options::RunOptions;

/// A launcher may end every process as soon as one has left, so those that cannot join let the first say why.
const TIME_TO_SPEAK: Duration = Duration::from_secs(1);

/// Runs `command` in the first process, or the only one. Each other one calls `prepare`, and then follows it.
pub fn lead(
    file: &Path,
    options: &RunOptions,
    prepare: impl FnOnce() -> Outcome,
    command: impl FnOnce() -> Outcome,
) -> Outcome {
    let world = match World::join() {
        Ok(world) => world,
        Err(error) if World::speaks() => return Err(error.into()),
        Err(error) => {
            std::thread::sleep(TIME_TO_SPEAK);
            return Err(Failure::Reported(Failure::from(error).status()));
        }
    };
    let outcome = if world.is_leader() { command() } else { prepare().and_then(|()| follow(file, options)) };
    let status = outcome.err().map(|failure| failure.report());
    world.leave(status.map_or(0, |status| status as i32));
    status.map_or(Ok(()), |status| Err(Failure::Reported(status)))
}

fn follow(file: &Path, options: &RunOptions) -> Outcome {
    let device = |backend| if backend == Backend::Gpu { options.device.gpu() } else { Ok(options.device.cpu()) };
    Ok(internal::follow(options.inputs.compile(&options.compile, file, false), device)?)
}

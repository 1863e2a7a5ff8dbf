//! What a simulation tells the game. Each is triggered on the simulation's entity, a frame or two after it happened.

use bevy::prelude::*;
use lusine_runtime::Error;

/// A simulation has opened its program, or has gone on with an edited one.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The simulation.
    pub entity: Entity,
}

/// One of the program's checks was false for the first time. The simulation goes on.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct CheckFailed {
    /// The simulation.
    pub entity: Entity,
    /// The name of the check's field.
    pub name: String,
    /// The step at whose end it was false.
    pub step: u64,
}

/// Something went wrong, and has been logged. An error that recurs in every frame is told once.
///
/// After a [fault](Error::fault) the simulation stops until its file is reloaded. After an edit that does not compile,
/// or a write or a read that is refused, it goes on as it was.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Failed {
    /// The simulation.
    pub entity: Entity,
    /// What went wrong.
    pub error: Error,
}

pub(crate) fn fail(world: &mut World, entity: Entity, error: Error) {
    error!("{error}");
    world.trigger(Failed { entity, error });
}

//! Values that come back from a simulation, a frame or two late and without a wait.

use std::collections::HashMap;

use bevy::prelude::*;
use lusine_runtime::internal::sample_metres;
use lusine_runtime::{Element, Result};

use crate::runner::Runner;
use crate::{Ground, Simulation};

/// Follows a global, a column, or a field of a row or a cell.
#[derive(Component, Clone, Debug)]
pub struct Readout {
    simulation: Entity,
    place: String,
    values: Vec<f64>,
    step: u64,
}

impl Readout {
    /// Follows a place of a [`Simulation`], such as `"pond.energy"` or `"cells[10, 20].height"`.
    pub fn new(simulation: Entity, place: &str) -> Self {
        Self { simulation, place: place.to_owned(), values: Vec::new(), step: 0 }
    }

    /// The latest elements, in the declared unit, or none until the first have arrived. A bool is 0 or 1, and an enum
    /// or a relation is a position.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The number of steps that had been completed when the values were read.
    pub fn step(&self) -> u64 {
        self.step
    }
}

/// Follows the height of a [`Ground`] under its entity.
#[derive(Component, Clone, Debug)]
#[require(Transform)]
pub struct HeightUnder {
    ground: Entity,
    height: Option<f32>,
    step: u64,
}

impl HeightUnder {
    /// `ground` is the entity that has the [`Ground`].
    pub fn new(ground: Entity) -> Self {
        Self { ground, height: None, step: 0 }
    }

    /// The surface's `y` in the world, between cells as the language's `sample` gives it, once it has arrived.
    pub fn height(&self) -> Option<f32> {
        self.height
    }

    /// The number of steps that had been completed when the height was read.
    pub fn step(&self) -> u64 {
        self.step
    }
}

pub(crate) fn ask_readouts(readouts: Query<(Entity, &Readout)>, simulations: Query<&Simulation>) {
    for (entity, readout) in &readouts {
        let Some(simulation) = simulations.get(readout.simulation).ok().filter(|it| it.is_loaded()) else { continue };
        let place = readout.place.clone();
        simulation.order(move |runner| {
            read::<f64>(runner, entity, &place).or_else(|error| {
                read::<i32>(runner, entity, &place).or_else(|_| read::<bool>(runner, entity, &place)).or(Err(error))
            })
        });
    }
}

fn read<T: Element + Into<f64> + Send>(runner: &mut Runner, entity: Entity, place: &str) -> Result<()> {
    let (reading, place) = (runner.simulation.read_later::<T>(place)?, place.to_owned());
    runner.on_arrival(reading, move |runner, step, elements| {
        let values = elements.into_iter().map(Into::into).collect();
        runner.report(move |world| {
            if let Some(mut readout) = world.get_mut::<Readout>(entity).filter(|readout| readout.place == place) {
                (readout.values, readout.step) = (values, step);
            }
        });
    });
    Ok(())
}

/// All that stand on one ground share one reading.
pub(crate) fn ask_heights(
    askers: Query<(Entity, &HeightUnder, &GlobalTransform)>,
    grounds: Query<(&Ground, &GlobalTransform)>,
    simulations: Query<&Simulation>,
) {
    let mut standing = HashMap::<Entity, Vec<(Entity, Vec3)>>::new();
    for (entity, asker, transform) in &askers {
        standing.entry(asker.ground).or_default().push((entity, transform.translation()));
    }
    for (ground, askers) in standing {
        let Ok((ground, &transform)) = grounds.get(ground) else { continue };
        let Some(simulation) = simulations.get(ground.simulation).ok().filter(|it| it.is_loaded()) else { continue };
        let (column, to_ground) = (ground.height.clone(), transform.affine().inverse());
        simulation.order(move |runner| {
            let points = Vec::from_iter(askers.iter().map(|(_, at)| to_ground.transform_point3(*at).xz().to_array()));
            let reading = sample_metres(&mut runner.simulation, &column, &points)?;
            runner.on_arrival(reading, move |runner, step, heights| {
                runner.report(move |world| {
                    for (((entity, _), [x, z]), y) in askers.into_iter().zip(points).zip(heights) {
                        if let Some(mut asker) = world.get_mut::<HeightUnder>(entity) {
                            (asker.height, asker.step) = (Some(transform.transform_point(vec3(x, y, z)).y), step);
                        }
                    }
                });
            });
            Ok(())
        });
    }
}

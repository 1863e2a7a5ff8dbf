//! A lattice's column of heights as a mesh.

use bevy::camera::visibility::NoFrustumCulling;
use bevy::prelude::*;
use lusine_runtime::Result;
use lusine_runtime::internal::{sample_metres, usage};

use super::vertices::{Recipe, Vertices};
use super::{Fill, View};
use crate::runner::Runner;

/// Gives its entity a mesh that follows a column of lengths in a lattice of two dimensions. Add any material.
///
/// There is a vertex at the centre of each cell, in metres: the lattice's x along `X`, its y along `Z`, and the height
/// along `Y`. The texture coordinates fit a [`ColumnImage`](crate::ColumnImage) of the same lattice.
#[derive(Component, Clone, Debug)]
#[require(Transform, Visibility, NoFrustumCulling)]
pub struct Ground {
    pub(crate) simulation: Entity,
    pub(crate) height: String,
}

impl Ground {
    /// `height` is a column of a [`Simulation`](crate::Simulation).
    pub fn new(simulation: Entity, height: &str) -> Self {
        Self { simulation, height: height.to_owned() }
    }
}

impl View for Ground {
    type Made = (Mesh, Vertices);

    fn simulation(&self) -> Entity {
        self.simulation
    }

    fn prepare(&self, runner: &mut Runner) -> Result<Self::Made> {
        // This refuses what is no length.
        drop(sample_metres(&mut runner.simulation, &self.height, &[])?);
        let held = runner.simulation.describe(&self.height)?;
        let (&[deep @ (2..), wide @ (2..)], Some(spacing)) = (&held.shape[..], held.spacing()) else {
            return Err(usage(format!(
                "a ground needs one height in each of at least 2 by 2 cells, unlike `{}`",
                self.height
            )));
        };
        let (wide, deep) = (wide as u32, deep as u32);
        let recipe = Recipe {
            entry: "ground",
            columns: vec![self.height.clone()],
            table: None,
            rows: wide * deep,
            width: 1,
            vertices_a_row: 1,
            coloured: false,
            given: vec![wide, deep, spacing.to_bits()],
        };
        let corners = (0..deep - 1).flat_map(|y| y * wide..(y + 1) * wide - 1);
        recipe.make(runner, corners.flat_map(|at| [at, at + wide, at + 1, at + 1, at + wide, at + wide + 1]))
    }

    fn attach(self, (mesh, vertices): Self::Made, entity: &mut EntityWorldMut) -> Fill {
        vertices.attach(mesh, entity)
    }
}

//! A table's rows as copies of a shape.

use std::sync::Arc;

use bevy::camera::visibility::NoFrustumCulling;
use bevy::mesh::{MeshVertexAttribute, PrimitiveTopology};
use bevy::prelude::*;
use lusine_runtime::internal::usage;
use lusine_runtime::{Result, Scalar};

use super::vertices::{Recipe, Vertices};
use super::{Fill, View};
use crate::runner::Runner;

/// Gives its entity one mesh with a copy of a shape at each row of a table. Add any material.
///
/// The mesh has the shape's vertices for each row that the table can hold, so keep the shape small.
#[derive(Component, Clone, Debug)]
#[require(Transform, Visibility, NoFrustumCulling)]
pub struct Instances {
    simulation: Entity,
    position: String,
    shape: Arc<Mesh>,
    scale: Option<String>,
    colour: Option<String>,
}

impl Instances {
    /// `position` is a column of three floats, or of two that lie in the plane of `X` and `Y`, in coherent SI. `shape`
    /// is a list of triangles.
    pub fn new(simulation: Entity, position: &str, shape: impl Into<Mesh>) -> Self {
        Self { simulation, position: position.to_owned(), shape: Arc::new(shape.into()), scale: None, colour: None }
    }

    /// Scales each copy by a column of floats, in coherent SI.
    #[must_use]
    pub fn with_scale(self, column: &str) -> Self {
        Self { scale: Some(column.to_owned()), ..self }
    }

    /// Tints each copy by a column of three or four floats, in sRGB.
    #[must_use]
    pub fn with_colour(self, column: &str) -> Self {
        Self { colour: Some(column.to_owned()), ..self }
    }

    /// The position, the normal and the texture coordinates of each of the shape's vertices.
    fn shape_words(&self) -> Vec<u32> {
        let attribute = |attribute: MeshVertexAttribute, length: usize, vertex: usize| {
            let values = self.shape.attribute(attribute).map_or(&[][..], |values| values.get_bytes());
            let words = values.as_chunks().0;
            (0..length).map(move |at| words.get(vertex * length + at).map_or(0, |word| u32::from_ne_bytes(*word)))
        };
        let attributes = [(Mesh::ATTRIBUTE_POSITION, 3), (Mesh::ATTRIBUTE_NORMAL, 3), (Mesh::ATTRIBUTE_UV_0, 2)];
        let vertex = |vertex| attributes.into_iter().flat_map(move |(id, length)| attribute(id, length, vertex));
        (0..self.shape.count_vertices()).flat_map(vertex).collect()
    }
}

impl View for Instances {
    type Made = (Mesh, Vertices);

    fn simulation(&self) -> Entity {
        self.simulation
    }

    fn prepare(&self, runner: &mut Runner) -> Result<Self::Made> {
        let (simulation, vertices) = (&mut runner.simulation, self.shape.count_vertices() as u32);
        if self.shape.primitive_topology() != PrimitiveTopology::TriangleList || vertices == 0 {
            return Err(usage("the shape of instances must be a list of triangles"));
        }
        let mut floats = |column: Option<&String>, lengths: &[u32], what: &str| -> Result<u32> {
            let Some(column) = column else { return Ok(0) };
            let held = simulation.describe(column)?;
            let is_vector = simulation.describe(&format!("{column}.x")).is_ok();
            let length = held.shape.last().filter(|_| is_vector).map_or(1, |length| *length as u32);
            let fits = held.element == Scalar::Float && lengths.contains(&length);
            fits.then_some(length).ok_or_else(|| usage(format!("`{column}` is not {what} in each row")))
        };
        let lengths = [
            floats(Some(&self.position), &[2, 3], "a position of two or three floats")?,
            floats(self.scale.as_ref(), &[1], "a scale of one float")?,
            floats(self.colour.as_ref(), &[3, 4], "a colour of three or four floats")?,
        ];
        let rows = (simulation.column_buffer(&format!("{}.x", self.position))?.size / 4) as u32;
        let mut names = self.position.match_indices('.').map(|(end, _)| &self.position[..end]);
        let recipe = Recipe {
            entry: "instances",
            columns: [Some(&self.position), self.scale.as_ref(), self.colour.as_ref()]
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
            table: names.find(|name| simulation.count_buffer(name).is_ok()).map(str::to_owned),
            rows,
            width: lengths.iter().sum(),
            vertices_a_row: vertices,
            coloured: true,
            given: [&lengths[..], &[vertices], &self.shape_words()].concat(),
        };
        let corners = self.shape.indices().map(|indices| Vec::from_iter(indices.iter().map(|index| index as u32)));
        let corners = corners.unwrap_or_else(|| (0..vertices).collect());
        recipe.make(runner, (0..rows).flat_map(|row| corners.iter().map(move |corner| row * vertices + corner)))
    }

    fn attach(self, (mesh, vertices): Self::Made, entity: &mut EntityWorldMut) -> Fill {
        vertices.attach(mesh, entity)
    }
}

//! A lattice's column as an image.

use std::sync::Arc;

use bevy::asset::RenderAssetUsages;
use bevy::prelude::*;
use bevy::render::render_resource::{Extent3d, TextureDimension, TextureFormat};
use lusine_runtime::internal::usage;
use lusine_runtime::{Result, Scalar};

use super::{Fill, View};
use crate::runner::Runner;

/// Keeps an image filled with a lattice's column, a texel for each cell, with cell `[0, 0]` at the top left.
///
/// Three or four floats are a colour, in `Rgba8UnormSrgb`. One or two are `R32Float` or `Rg32Float` in coherent SI, and
/// whole numbers are `R32Sint` and the like. The image's data stays on the GPU.
#[derive(Component, Clone, Debug)]
pub struct ColumnImage {
    simulation: Entity,
    column: String,
    image: Handle<Image>,
}

impl ColumnImage {
    /// `image` comes from [`Assets::reserve_handle`], and is made when the program has loaded.
    pub fn new(simulation: Entity, column: &str, image: Handle<Image>) -> Self {
        Self { simulation, column: column.to_owned(), image }
    }
}

impl View for ColumnImage {
    type Made = Image;

    fn simulation(&self) -> Entity {
        self.simulation
    }

    fn prepare(&self, runner: &mut Runner) -> Result<Image> {
        let Self { column, .. } = self;
        let held = runner.simulation.describe(column)?;
        held.spacing().ok_or_else(|| usage(format!("`{column}` is not a column of a lattice, so it is no image")))?;
        let is_vector = runner.simulation.describe(&format!("{column}.x")).is_ok();
        let (sides, elements) = held.shape.split_at(held.shape.len() - usize::from(is_vector));
        let format = match (held.element == Scalar::Float, elements) {
            (true, [] | [1]) => TextureFormat::R32Float,
            (true, [2]) => TextureFormat::Rg32Float,
            (true, _) => TextureFormat::Rgba8UnormSrgb,
            (false, [] | [1]) => TextureFormat::R32Sint,
            (false, [2]) => TextureFormat::Rg32Sint,
            (false, _) => TextureFormat::Rgba32Sint,
        };
        let (dimension, [width, height, depth_or_array_layers]) = (
            if sides.len() > 2 { TextureDimension::D3 } else { TextureDimension::D2 },
            [0, 1, 2].map(|axis| sides.iter().nth_back(axis).map_or(1, |side| *side as u32)),
        );
        let limits = runner.hardware.gpu.as_ref().map(|(device, _)| device.limits()).unwrap_or_default();
        let most = if sides.len() > 2 { limits.max_texture_dimension_3d } else { limits.max_texture_dimension_2d };
        if sides.iter().any(|side| *side > most as usize) {
            return Err(usage(format!("`{column}` is too large for an image, whose sides are at most {most}")));
        }
        let size = Extent3d { width, height, depth_or_array_layers };
        Ok(Image::new_uninit(size, dimension, format, RenderAssetUsages::all()))
    }

    fn attach(self, image: Image, entity: &mut EntityWorldMut) -> Fill {
        let (mut images, descriptor) = (entity.resource_mut::<Assets<Image>>(), image.texture_descriptor.clone());
        // Materials go on showing the texture that they were made with, so one that still fits is kept.
        if images.get(&self.image).is_none_or(|old| old.texture_descriptor != descriptor) {
            images.insert(&self.image, image).expect("a handle keeps its place among the assets");
        }
        Arc::new(move |simulation, targets| {
            let image = targets.images.get(&self.image).filter(|image| image.texture_descriptor == descriptor);
            image.map_or(Ok(()), |image| simulation.copy_to_texture(&self.column, &image.texture))
        })
    }
}

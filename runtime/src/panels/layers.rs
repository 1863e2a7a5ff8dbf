//! A chart of layers, as the page is told of it.

use std::collections::BTreeMap;

use lusine_compiler::program::{self, Setting};
use serde::Serialize;

use super::description::Place;

#[derive(Serialize)]
pub(super) struct Scene {
    layers: Vec<Layer>,
    /// Where a `lusine.pointer` starts among the words of all globals.
    pointer: Option<u32>,
    up: Option<u32>,
    log: [bool; 2],
    bounds: Vec<Place>,
}

#[derive(Serialize)]
struct Layer {
    kind: &'static str,
    label: String,
    #[serde(flatten)]
    settings: BTreeMap<&'static str, Place>,
    corners: Vec<Place>,
    axis: Option<u32>,
}

impl Scene {
    /// A chart of one layer. `show` gives the place of a setting.
    pub fn of(
        layer: &program::Layer,
        label: String,
        pointer: Option<u32>,
        mut show: impl FnMut(&Setting) -> Place,
    ) -> Self {
        let program::Layer { kind, settings, corners, slice_axis, view, .. } = layer;
        let settings = settings.iter().map(|(name, setting)| (*name, show(setting))).collect();
        let corners = corners.iter().map(|corner| show(&Setting::Place(corner.clone()))).collect();
        Self {
            layers: vec![Layer { kind, label, settings, corners, axis: *slice_axis }],
            pointer,
            up: view.up,
            log: view.log,
            bounds: view.bounds.iter().map(show).collect(),
        }
    }

    /// Takes the layers of `other`, and whatever they say of the chart.
    pub fn join(&mut self, other: &mut Self) {
        self.layers.append(&mut other.layers);
        self.bounds.append(&mut other.bounds);
        (self.pointer, self.up) = (self.pointer.or(other.pointer), self.up.or(other.up));
        self.log = [0, 1].map(|axis| self.log[axis] || other.log[axis]);
    }
}

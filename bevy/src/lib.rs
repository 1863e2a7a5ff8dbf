//! Runs lusine simulations in Bevy: on Bevy's own device, or on the CPU in an app without a renderer.
//!
//! Add [`LusinePlugin`] and spawn a [`Simulation`]. [`ColumnImage`], [`Ground`] and [`Instances`] draw its columns, and
//! [`Readout`] and [`HeightUnder`] bring values back. The main thread only notes what a frame asks for; the render
//! thread does it, just before it draws that frame.

#![warn(missing_docs)]

mod bindings;
mod events;
mod loading;
mod readouts;
mod runner;
mod simulation;
mod source;
mod views;

use bevy::prelude::*;
use bevy::render::RenderApp;
pub use events::{CheckFailed, Failed, Loaded};
pub use lusine_runtime as runtime;
pub use readouts::{HeightUnder, Readout};
pub use simulation::Simulation;
pub use source::Source;
pub use views::{ColumnImage, Ground, Instances};

/// Loads `.lus` files and runs every [`Simulation`]. Add it after Bevy's own plugins.
pub struct LusinePlugin;

impl Plugin for LusinePlugin {
    fn build(&self, app: &mut App) {
        app.init_asset::<Source>()
            .register_asset_loader(source::SourceLoader)
            .add_systems(PreUpdate, (simulation::apply_reports, loading::load).chain())
            .add_systems(FixedPostUpdate, simulation::tick)
            .add_systems(
                PostUpdate,
                (readouts::ask_readouts, readouts::ask_heights).after(TransformSystems::Propagate),
            );
        if app.get_sub_app(RenderApp).is_some() {
            views::install(app);
        } else {
            app.add_systems(Last, simulation::run_here);
        }
    }

    fn finish(&self, app: &mut App) {
        app.init_resource::<runner::Hardware>();
    }
}

/// Compiles the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/bevy.md")]
struct Manual;

//! Columns as Bevy's images and meshes, and the work of the render world.
//!
//! A view is prepared whenever its program loads, which makes an asset of the right size. From then on the device
//! copies the column into that asset in every frame, after the frame's steps and before its drawing.

mod ground;
mod image;
mod instances;
mod vertices;

use std::marker::PhantomData;
use std::sync::Arc;

use bevy::prelude::*;
use bevy::render::mesh::allocator::MeshAllocator;
use bevy::render::render_asset::RenderAssets;
use bevy::render::texture::GpuImage;
use bevy::render::{Extract, Render, RenderApp, RenderSystems};
pub use ground::Ground;
pub use image::ColumnImage;
pub use instances::Instances;
use lusine_runtime::{self as runtime, Result};

use crate::Simulation;
use crate::runner::{Link, Runner};

trait View: Component + Clone {
    /// What is made for it on the render thread.
    type Made: Send;

    fn simulation(&self) -> Entity;
    fn prepare(&self, runner: &mut Runner) -> Result<Self::Made>;
    /// Gives the main world its asset, and says how to fill that.
    fn attach(self, made: Self::Made, entity: &mut EntityWorldMut) -> Fill;
}

type Fill = Arc<dyn Fn(&mut runtime::Simulation, &Targets) -> Result<()> + Send + Sync>;

/// Where the render world keeps images and meshes.
struct Targets<'a> {
    images: &'a RenderAssets<GpuImage>,
    meshes: &'a MeshAllocator,
}

/// How to fill a view from one edition of its program.
#[derive(Clone)]
struct Feed {
    edition: u32,
    fill: Fill,
}

#[derive(Component)]
struct Prepared<V: View>(Feed, PhantomData<V>);

/// The simulations of the frame that is being drawn.
#[derive(Resource, Default)]
struct Frame(Vec<(Entity, Arc<Link>, Vec<Feed>)>);

pub(crate) fn install(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<Frame>()
        .add_systems(ExtractSchedule, extract_simulations)
        .add_systems(Render, run.after(RenderSystems::Prepare).before(RenderSystems::Render));
    install_view::<ColumnImage>(app);
    install_view::<Ground>(app);
    install_view::<Instances>(app);
}

fn install_view<V: View>(app: &mut App) {
    app.add_systems(PostUpdate, prepare::<V>);
    app.sub_app_mut(RenderApp).add_systems(ExtractSchedule, extract_feeds::<V>.after(extract_simulations));
}

fn prepare<V: View>(views: Query<(Entity, Ref<V>)>, simulations: Query<&Simulation>) {
    for (entity, view) in &views {
        let Ok(simulation) = simulations.get(view.simulation()) else { continue };
        if !(simulation.loading.is_fresh || (view.is_changed() && simulation.is_loaded())) {
            continue;
        }
        let view = V::clone(&view);
        simulation.order(move |runner| {
            let (made, edition) = (view.prepare(runner)?, runner.edition);
            runner.report(move |world| {
                if let Ok(mut entity) = world.get_entity_mut(entity) {
                    let fill = view.attach(made, &mut entity);
                    entity.insert(Prepared::<V>(Feed { edition, fill }, PhantomData));
                }
            });
            Ok(())
        });
    }
}

fn extract_simulations(mut frame: ResMut<Frame>, simulations: Extract<Query<(Entity, &Simulation)>>) {
    frame.0.clear();
    for (entity, simulation) in &simulations {
        simulation.hand_over();
        frame.0.push((entity, simulation.link.clone(), Vec::new()));
    }
}

fn extract_feeds<V: View>(mut frame: ResMut<Frame>, views: Extract<Query<(&V, &Prepared<V>)>>) {
    for (view, Prepared(feed, _)) in &views {
        if let Some((.., feeds)) = frame.0.iter_mut().find(|(entity, ..)| *entity == view.simulation()) {
            feeds.push(feed.clone());
        }
    }
}

fn run(frame: Res<Frame>, images: Res<RenderAssets<GpuImage>>, meshes: Res<MeshAllocator>) {
    let targets = Targets { images: &images, meshes: &meshes };
    for (_, link, feeds) in &frame.0 {
        link.run(|runner| {
            let edition = runner.edition;
            for feed in feeds.iter().filter(|feed| feed.edition == edition) {
                runner.attempt(|runner| (feed.fill)(&mut runner.simulation, &targets));
            }
        });
    }
}

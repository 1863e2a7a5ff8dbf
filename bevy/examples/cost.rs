//! Measures what a pond of 1024² cells adds to a frame, without a window, and prints its digest.
//!
//! Two apps take turns, one of them without the plugin. Both have a renderer, but neither draws, so the difference is
//! the simulation with its ground, its image, a readout and three heights.

use std::time::Instant;

use bevy::prelude::*;
use bevy::render::renderer::{RenderAdapterInfo, RenderDevice};
use bevy::render::{RenderApp, RenderPlugin};
use bevy::time::TimeUpdateStrategy;
use bevy::window::ExitCondition;
use bevy_lusine::runtime::{Compiler, wgpu};
use bevy_lusine::{ColumnImage, Failed, Ground, HeightUnder, LusinePlugin, Readout, Simulation, Source};
use serde::Serialize;

const POND: &str = include_str!("../assets/pond.lus");
/// Frames that are played before any is timed.
const WARM_UP: usize = 30;

#[derive(Resource, Serialize)]
struct Stone {
    place: Vec2,
    falls: bool,
}

/// The arguments are the pond's side and the number of frames.
fn main() -> Result {
    let argument = |position, default: &str| std::env::args().nth(position).unwrap_or(default.to_owned());
    let (side, frames): (String, usize) = (argument(1, "1024"), argument(2, "300").parse()?);
    let mut apps = [app(|_: &mut App| {}), app(LusinePlugin)];
    let pond = spawn_pond(&mut apps[1], &side);

    let mut times = [Vec::new(), Vec::new()];
    while times[1].len() < WARM_UP + frames.max(1) {
        // A game's input changes in most frames, and is then written.
        apps[1].world_mut().resource_mut::<Stone>().set_changed();
        let timed = [frame(&mut apps[0])?, frame(&mut apps[1])?];
        if apps[1].world().get::<Mesh3d>(pond).is_some() {
            times.iter_mut().zip(timed).for_each(|(times, timed)| times.push(timed));
        }
    }

    println!("{}, the median of {frames} frames in ms", apps[1].world().resource::<RenderAdapterInfo>().name);
    println!("{:24}{:>10}{:>10}{:>10}", "", "without", "with", "added");
    for (part, name) in ["main thread", "render thread", "GPU, after that"].into_iter().enumerate() {
        let [without, with] = times.each_ref().map(|times| median(times[WARM_UP..].iter().map(|parts| parts[part])));
        println!("{name:24}{without:10.3}{with:10.3}{:10.3}", with - without);
    }
    let mut simulation = apps[1].world_mut().get_mut::<Simulation>(pond).ok_or("the pond has gone")?;
    let (steps, digest) = simulation.with_state(|state| Ok((state.steps()?, state.digest()?)))?;
    let stone = "--set 'stone.place={3 m, 4 m}' --set stone.falls=true";
    println!(
        "digest {digest}, as from\nlusine run assets/pond.lus --define side={side} {stone} --steps {steps} --digest"
    );
    Ok(())
}

/// An app in which a frame is one tick of the fixed clock.
fn app(plugin: impl Plugin) -> App {
    let window = WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() };
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, window, AssetPlugin::default(), RenderPlugin::default()))
        .add_plugins((ImagePlugin::default(), bevy::mesh::MeshPlugin, bevy::camera::CameraPlugin, plugin))
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    app.finish();
    app.cleanup();
    app
}

fn spawn_pond(app: &mut App, side: &str) -> Entity {
    let world = app.insert_resource(Stone { place: vec2(3.0, 4.0), falls: true }).world_mut();
    world.add_observer(|failed: On<Failed>| -> Result { Err(failed.error.clone().into()) });
    let simulation = Simulation::new(world.add_asset(Source::new("pond.lus", POND)))
        .with_compiler(Compiler::new().define("side", side))
        .with_settings::<Stone>("stone");
    let (pond, picture) = (world.spawn(simulation).id(), world.resource::<Assets<Image>>().reserve_handle());
    world.entity_mut(pond).insert((
        Ground::new(pond, "cells.height"),
        ColumnImage::new(pond, "cells.picture", picture),
        Readout::new(pond, "highest"),
    ));
    for x in [2.0, 4.0, 6.0] {
        world.spawn((HeightUnder::new(pond), Transform::from_xyz(x, 0.0, 5.0)));
    }
    pond
}

/// Does in turn what a game's main thread and render thread do side by side, and then waits for the GPU. Gives the
/// milliseconds of each.
fn frame(app: &mut App) -> Result<[f64; 3]> {
    let mut renderer = app.remove_sub_app(RenderApp).ok_or("there is no GPU")?;
    let mut last = Instant::now();
    let mut lap = || 1e3 * std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64();
    app.update();
    renderer.extract(app.world_mut());
    let main = lap();
    renderer.update();
    let render = lap();
    app.world().resource::<RenderDevice>().poll(wgpu::PollType::wait_indefinitely())?;
    let times = [main, render, lap()];
    app.insert_sub_app(RenderApp, renderer);
    Ok(times)
}

fn median(times: impl Iterator<Item = f64>) -> f64 {
    let mut times = Vec::from_iter(times);
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

//! A pond to click. Floats ride its ripples, and the window's title shows the highest wave.

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use bevy_lusine::{ColumnImage, Ground, HeightUnder, LusinePlugin, Readout, Simulation};
use serde::Serialize;

/// As in `assets/pond.lus`.
const ACROSS: f32 = 8.0;

#[derive(Resource, Serialize, Default)]
pub struct Stone {
    pub place: Vec2,
    pub falls: bool,
}

fn main() {
    App::new().add_plugins((DefaultPlugins, game)).run();
}

pub fn game(app: &mut App) {
    app.add_plugins(LusinePlugin)
        .insert_resource(Time::<Fixed>::from_hz(60.0))
        .init_resource::<Stone>()
        .add_systems(Startup, set_the_scene)
        .add_systems(Update, (throw, float, show_highest))
        .add_systems(FixedLast, sink);
}

fn set_the_scene(
    mut commands: Commands,
    assets: Res<AssetServer>,
    images: Res<Assets<Image>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let pond = commands.spawn(Simulation::new(assets.load("pond.lus")).with_settings::<Stone>("stone")).id();
    let picture = images.reserve_handle();
    let water = StandardMaterial { base_color_texture: Some(picture.clone()), perceptual_roughness: 0.3, ..default() };
    commands.entity(pond).insert((
        Ground::new(pond, "cells.height"),
        ColumnImage::new(pond, "cells.picture", picture),
        MeshMaterial3d(materials.add(water)),
        Readout::new(pond, "highest"),
    ));

    let (ball, red) = (meshes.add(Sphere::new(0.15)), materials.add(Color::srgb(0.9, 0.25, 0.1)));
    for (x, z) in [(2.0, 5.0), (4.5, 2.5), (5.5, 5.5)] {
        let place = Transform::from_xyz(x, 0.0, z);
        commands.spawn((HeightUnder::new(pond), place, Mesh3d(ball.clone()), MeshMaterial3d(red.clone())));
    }

    let centre = vec3(ACROSS, 0.0, ACROSS) / 2.0;
    commands.spawn((
        Camera3d::default(),
        Tonemapping::KhronosPbrNeutral,
        Transform::from_translation(centre + vec3(0.0, 6.0, 6.5)).looking_at(centre, Vec3::Y),
    ));
    commands.spawn((
        DirectionalLight { illuminance: 4000.0, ..default() },
        Transform::default().looking_to(vec3(1.0, -1.2, 1.0), Vec3::Y),
    ));
}

fn throw(
    mouse: Res<ButtonInput<MouseButton>>,
    window: Single<&Window>,
    camera: Single<(&Camera, &GlobalTransform)>,
    mut stone: ResMut<Stone>,
) {
    if mouse.just_pressed(MouseButton::Left)
        && let Some(cursor) = window.cursor_position()
        && let Ok(ray) = camera.0.viewport_to_world(camera.1, cursor)
        && let Some(distance) = ray.intersect_plane(Vec3::ZERO, InfinitePlane3d::new(Vec3::Y))
    {
        *stone = Stone { place: ray.get_point(distance).xz(), falls: true };
    }
}

/// A stone falls for one step.
fn sink(mut stone: ResMut<Stone>) {
    if stone.falls {
        stone.falls = false;
    }
}

fn float(mut floats: Query<(&HeightUnder, &mut Transform)>) {
    for (water, mut transform) in &mut floats {
        transform.translation.y = water.height().unwrap_or(0.0);
    }
}

fn show_highest(highest: Single<&Readout>, mut window: Single<&mut Window>) {
    if let [highest] = highest.values() {
        window.title = format!("Click the pond. Its highest wave is {highest:.0} cm");
    }
}

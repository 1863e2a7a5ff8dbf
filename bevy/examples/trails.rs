//! A walker who leaves trails in snow. The left and right arrows steer, and the space bar turns the wind.

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::NotShadowCaster;
use bevy::prelude::*;
use bevy_lusine::{ColumnImage, Ground, HeightUnder, Instances, LusinePlugin, Simulation};
use serde::Serialize;

/// The middle of the snow in `assets/trails.lus`.
const CENTRE: Vec3 = vec3(4.0, 0.0, 4.0);
/// In metres a second, and in metres.
const SPEED: f32 = 1.4;
const STRIDE: f32 = 0.45;

#[derive(Resource, Serialize)]
pub struct Weather {
    pub wind: f32,
}

/// A boot that is on the snow.
#[derive(Component, Serialize)]
pub struct Boot {
    place: Vec2,
    heading: Vec2,
}

#[derive(Component, Default)]
pub struct Walker {
    since_footfall: f32,
    leads_with_left: bool,
    boot: Option<Entity>,
}

fn main() {
    App::new().add_plugins((DefaultPlugins, game)).run();
}

pub fn game(app: &mut App) {
    app.add_plugins(LusinePlugin)
        .insert_resource(Time::<Fixed>::from_hz(60.0))
        .insert_resource(ClearColor(Color::srgb(0.45, 0.55, 0.7)))
        .insert_resource(Weather { wind: 0.2 })
        .add_systems(Startup, set_the_scene)
        .add_systems(FixedUpdate, (walk, tread).chain().run_if(|snow: Single<&Simulation>| snow.is_loaded()))
        .add_systems(Update, turn_the_wind);
}

fn set_the_scene(
    mut commands: Commands,
    assets: Res<AssetServer>,
    images: Res<Assets<Image>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let snow =
        Simulation::new(assets.load("trails.lus")).with_settings::<Weather>("weather").with_rows::<Boot>("boots");
    let (snow, picture) = (commands.spawn(snow).id(), images.reserve_handle());
    let matt = StandardMaterial { base_color_texture: Some(picture.clone()), perceptual_roughness: 1.0, ..default() };
    commands.entity(snow).insert((
        Ground::new(snow, "snow.height"),
        ColumnImage::new(snow, "snow.picture", picture),
        MeshMaterial3d(materials.add(matt)),
    ));
    commands.spawn((
        Instances::new(snow, "flakes.place", Cuboid::from_length(1.5)).with_scale("flakes.size"),
        NotShadowCaster,
        MeshMaterial3d(materials.add(StandardMaterial { unlit: true, ..default() })),
    ));

    let body =
        (Mesh3d(meshes.add(Capsule3d::new(0.18, 0.7))), MeshMaterial3d(materials.add(Color::srgb(0.8, 0.15, 0.1))));
    commands.spawn((
        Walker::default(),
        HeightUnder::new(snow),
        Transform::from_translation(CENTRE + vec3(-2.0, 0.0, 1.5)).looking_to(Vec3::X, Vec3::Y),
        Visibility::default(),
        children![(body, Transform::from_xyz(0.0, 0.55, 0.0))],
    ));

    commands.spawn((
        Camera3d::default(),
        Tonemapping::KhronosPbrNeutral,
        Transform::from_translation(CENTRE + vec3(0.0, 5.0, 7.0)).looking_at(CENTRE, Vec3::Y),
    ));
    commands.spawn((
        DirectionalLight { illuminance: 3500.0, shadow_maps_enabled: true, ..default() },
        Transform::default().looking_to(vec3(1.0, -0.9, -0.4), Vec3::Y),
    ));
}

/// Near the edge of the snow, the walker turns back.
fn walk(
    keys: Res<ButtonInput<KeyCode>>,
    time: Res<Time>,
    walker: Single<(&mut Transform, &HeightUnder), With<Walker>>,
) {
    let (mut transform, snow) = walker.into_inner();
    let steering = f32::from(keys.pressed(KeyCode::ArrowLeft)) - f32::from(keys.pressed(KeyCode::ArrowRight));
    let (outward, forward) = ((transform.translation - CENTRE).xz(), transform.forward());
    let is_leaving = outward.length() > 2.5 && outward.dot(forward.xz()) > -1.0;
    let turn = if is_leaving { forward.xz().perp_dot(outward).signum() } else { steering };
    transform.rotate_y(2.0 * turn * time.delta_secs());
    transform.translation += forward * SPEED * time.delta_secs();
    transform.translation.y = snow.height().unwrap_or(0.0);
}

/// At each stride one boot is lifted, and the other is set down.
fn tread(mut commands: Commands, time: Res<Time>, walker: Single<(&mut Walker, &Transform)>) {
    let (mut walker, transform) = walker.into_inner();
    walker.since_footfall += SPEED * time.delta_secs();
    if walker.since_footfall < STRIDE {
        return;
    }
    let side = if walker.leads_with_left { transform.left() } else { transform.right() };
    let boot = Boot { place: (transform.translation + side * 0.14).xz(), heading: transform.forward().xz() };
    if let Some(lifted) = walker.boot.replace(commands.spawn(boot).id()) {
        commands.entity(lifted).despawn();
    }
    (walker.since_footfall, walker.leads_with_left) = (0.0, !walker.leads_with_left);
}

fn turn_the_wind(keys: Res<ButtonInput<KeyCode>>, mut weather: ResMut<Weather>) {
    if keys.just_pressed(KeyCode::Space) {
        weather.wind = -weather.wind;
    }
}

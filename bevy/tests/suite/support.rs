//! Apps without a window, in which a frame is one tick of the fixed clock.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use bevy::camera::RenderTarget;
use bevy::log::LogPlugin;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::render_resource::TextureFormat;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::time::TimeUpdateStrategy;
use bevy::window::ExitCondition;
use bevy::winit::WinitPlugin;
use bevy_lusine::{CheckFailed, Failed, Loaded, Simulation};

pub const FRAME: UVec2 = uvec2(480, 320);
const PATIENCE: Duration = Duration::from_secs(300);

/// The events so far, in words.
#[derive(Resource, Default)]
pub struct Heard(pub Vec<String>);

pub fn assets() -> PathBuf {
    std::path::absolute("assets").unwrap()
}

/// An empty folder under `target/tmp`.
pub fn scratch(name: &str) -> PathBuf {
    let folder = std::path::absolute("target/tmp").unwrap().join(name);
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

fn asset_plugin(folder: &Path) -> AssetPlugin {
    AssetPlugin { file_path: folder.display().to_string(), ..default() }
}

/// An app that renders on a thread of its own, as a game does.
pub fn rendering(folder: &Path, game: impl Plugin) -> App {
    let plugins = DefaultPlugins
        .set(WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() })
        .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
        .set(asset_plugin(folder));
    let mut app = App::new();
    app.add_plugins((plugins.disable::<WinitPlugin>().disable::<LogPlugin>(), game));
    begin(app)
}

/// An app without a renderer, as a server is.
pub fn serving(folder: &Path, game: impl Plugin) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin, asset_plugin(folder), game));
    begin(app)
}

fn begin(mut app: App) -> App {
    app.insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
        .init_resource::<Heard>()
        .add_observer(|_: On<Loaded>, mut heard: ResMut<Heard>| heard.0.push("loaded".to_owned()))
        .add_observer(|failed: On<Failed>, mut heard: ResMut<Heard>| heard.0.push(failed.error.to_string()))
        .add_observer(|check: On<CheckFailed>, mut heard: ResMut<Heard>| {
            heard.0.push(format!("{} failed at {}", check.name, check.step));
        });
    app.finish();
    app.cleanup();
    app.update();
    app
}

pub fn heard(app: &App) -> &[String] {
    &app.world().resource::<Heard>().0
}

/// Plays frames until something holds.
pub fn until(app: &mut App, mut holds: impl FnMut(&mut App) -> bool) {
    let began = Instant::now();
    while !holds(app) {
        assert!(began.elapsed() < PATIENCE, "it never happened, after {:#?}", heard(app));
        app.update();
    }
}

pub fn play(app: &mut App, frames: u32) {
    (0..frames).for_each(|_| app.update());
}

/// The app's one simulation.
pub fn simulation(app: &mut App) -> Mut<'_, Simulation> {
    app.world_mut().query::<&mut Simulation>().single_mut(app.world_mut()).unwrap()
}

/// What the app's one camera sees, which is also kept as `target/tmp/NAME/frame.png`. The camera draws only for this.
pub fn photograph(app: &mut App, name: &str) -> Image {
    let world = app.world_mut();
    let film = Image::new_target_texture(FRAME.x, FRAME.y, TextureFormat::Rgba8UnormSrgb, None);
    let film = world.resource_mut::<Assets<Image>>().add(film);
    let camera = world.query_filtered::<Entity, With<Camera>>().single(world).unwrap();
    world.entity_mut(camera).insert(RenderTarget::from(film.clone()));
    world.get_mut::<Camera>(camera).unwrap().is_active = true;
    play(app, 4);
    let (sender, developed) = mpsc::channel();
    app.world_mut()
        .spawn(Screenshot::image(film))
        .observe(move |shot: On<ScreenshotCaptured>| _ = sender.send(shot.image.clone()));
    let mut photograph = None;
    until(app, |_| {
        photograph = developed.try_recv().ok();
        photograph.is_some()
    });
    app.world_mut().get_mut::<Camera>(camera).unwrap().is_active = false;
    let path = scratch(name).join("frame.png");
    photograph.clone().unwrap().try_into_dynamic().unwrap().to_rgb8().save(path).unwrap();
    photograph.unwrap()
}

/// The colour at which a photograph shows a point of the world.
pub fn colour_at(app: &mut App, photograph: &Image, point: Vec3) -> Srgba {
    let (camera, transform) = app.world_mut().query::<(&Camera, &GlobalTransform)>().single(app.world()).unwrap();
    let pixel = camera.world_to_viewport(transform, point).unwrap().as_uvec2();
    photograph.get_color_at(pixel.x, pixel.y).unwrap().to_srgba()
}

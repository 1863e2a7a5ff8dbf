//! Reloading, rows, events and views, on small programs.

use std::fs;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::prelude::*;
use bevy_lusine::runtime::{Backend, Value, json};
use bevy_lusine::{ColumnImage, Ground, HeightUnder, Instances, LusinePlugin, Readout, Simulation, Source};
use serde::Serialize;

use crate::support::{assets, colour_at, heard, photograph, play, rendering, scratch, serving, simulation, until};

const FARM: &str = r#"
import "laws/feed.lus";
host struct { integer share = 1; } rules;
struct hen { integer entity; float<g> appetite = 7 g; float<g> eaten; };
table<hen> hens(capacity = 3, key = entity);
integer days;
struct { bool is_young = true; } checks;
void main() { hens.eaten += hens.appetite; days += rate / rules.share; checks.is_young = days < 1000; }
"#;

#[derive(Resource, Serialize)]
struct Rules {
    share: i32,
}

#[derive(Component, Serialize)]
struct Hen {
    appetite: f32,
}

fn get(app: &mut App, place: &str) -> Value {
    simulation(app).with_state(|state| state.get(place)).unwrap()
}

/// Plays frames until there is another event.
fn next_event(app: &mut App) -> String {
    let before = heard(app).len();
    until(app, |app| heard(app).len() > before);
    heard(app)[before].clone()
}

fn farm_through_its_life(backend: Backend) {
    let folder = scratch(&format!("farm-{backend}"));
    // A file takes its name whole, as an editor saves it, so that the watcher sees one change.
    let save = |name: &str, text: &str| {
        fs::write(folder.join("draft"), text).unwrap();
        fs::rename(folder.join("draft"), folder.join(name)).unwrap();
    };
    fs::create_dir(folder.join("laws")).unwrap();
    save("farm.lus", FARM);
    save("laws/feed.lus", "const integer rate = 0;");
    let mut app =
        if backend == Backend::Gpu { rendering(&folder, LusinePlugin) } else { serving(&folder, LusinePlugin) };
    let farm =
        Simulation::new(app.world().load_asset("farm.lus")).with_settings::<Rules>("rules").with_rows::<Hen>("hens");
    let farm = app.insert_resource(Rules { share: 1 }).world_mut().spawn(farm).id();
    simulation(&mut app).set("days", 5);
    assert_eq!(next_event(&mut app), "loaded");
    assert_eq!(simulation(&mut app).with_state(|state| Ok(state.device().backend())).unwrap(), backend);

    let hens = [1.0, 2.0, 4.0].map(|appetite| app.world_mut().spawn(Hen { appetite }).id());
    play(&mut app, 2);
    app.world_mut().despawn(hens[0]);
    app.world_mut().get_mut::<Hen>(hens[2]).unwrap().appetite = 8.0;
    play(&mut app, 1);
    app.world_mut().spawn(Hen { appetite: 16.0 });
    play(&mut app, 1);
    assert_eq!(get(&mut app, "hens.eaten"), json!([8.0, 24.0, 16.0]));
    app.world_mut().query::<&mut Hen>().iter_mut(app.world_mut()).for_each(|mut hen| hen.appetite = 0.0);
    let readout = app.world_mut().spawn(Readout::new(farm, &format!("hens[{}].entity", hens[1].index_u32()))).id();
    until(&mut app, |app| app.world().get::<Readout>(readout).unwrap().values() == [f64::from(hens[1].index_u32())]);
    app.world_mut().despawn(readout);

    save("laws/feed.lus", "const integer rate = 1 m;");
    assert!(next_event(&mut app).contains("laws/feed.lus:1"), "{:#?}", heard(&app));
    simulation(&mut app).steps_per_tick = 0;
    save("laws/feed.lus", "const integer rate = 1000;");
    assert_eq!(next_event(&mut app), "loaded");
    assert_eq!((get(&mut app, "days"), get(&mut app, "hens.eaten")), (json!(5), json!([8.0, 24.0, 16.0])));
    let step = get(&mut app, "lusine.step");
    simulation(&mut app).steps_per_tick = 2;
    assert_eq!(next_event(&mut app), format!("is_young failed at {step}"));

    app.insert_resource(Rules { share: 0 });
    assert!(next_event(&mut app).contains("divided by zero"), "{:#?}", heard(&app));
    play(&mut app, 5);
    app.insert_resource(Rules { share: 2000 });
    save("farm.lus", &format!("{FARM}\n"));
    assert_eq!(next_event(&mut app), "loaded");
    play(&mut app, 2);
    assert_eq!((get(&mut app, "rules.share"), get(&mut app, "hens.eaten")), (json!(2000), json!([0.0, 0.0, 0.0])));
    assert_eq!(heard(&app).len(), 6, "{:#?}", heard(&app));
}

#[test]
fn a_simulation_follows_its_files_and_entities_on_the_cpu() {
    farm_through_its_life(Backend::Cpu);
}

#[test]
fn a_simulation_follows_its_files_and_entities_on_the_gpu() {
    farm_through_its_life(Backend::Gpu);
}

#[test]
fn rows_that_a_full_table_or_a_fault_refused_are_written_later() {
    const COOP: &str = "
        struct hen { integer entity; float<g> appetite; };
        host table<hen> hens(capacity = 2, key = entity);
        host struct { integer share = 1; } rules;
        integer portion;
        void main() { portion = 6 / rules.share; }";
    let mut app = serving(&assets(), LusinePlugin);
    let source = app.insert_resource(Rules { share: 1 }).world_mut().add_asset(Source::new("coop.lus", COOP));
    app.world_mut().spawn(Simulation::new(source.clone()).with_settings::<Rules>("rules").with_rows::<Hen>("hens"));
    assert_eq!(next_event(&mut app), "loaded");

    let hens = [1.0, 2.0, 4.0].map(|appetite| app.world_mut().spawn(Hen { appetite }).id());
    assert!(next_event(&mut app).contains("room for 0 more rows"), "{:#?}", heard(&app));
    assert_eq!(get(&mut app, "hens.appetite"), json!([1.0, 2.0]));
    app.world_mut().despawn(hens[0]);
    play(&mut app, 1);
    assert_eq!(get(&mut app, "hens.appetite"), json!([2.0, 4.0]));

    app.insert_resource(Rules { share: 0 });
    assert!(next_event(&mut app).contains("divided by zero"), "{:#?}", heard(&app));
    app.insert_resource(Rules { share: 1 }).world_mut().despawn(hens[1]);
    app.world_mut().get_mut::<Hen>(hens[2]).unwrap().appetite = 8.0;
    play(&mut app, 2);
    app.world_mut().resource_mut::<Assets<Source>>().insert(&source, Source::new("coop.lus", COOP)).unwrap();
    assert_eq!(next_event(&mut app), "loaded");
    play(&mut app, 2);
    assert_eq!(get(&mut app, "hens.appetite"), json!([8.0]));
}

#[test]
fn a_missing_file_and_a_table_without_the_key_are_told() {
    let mut app = serving(&assets(), LusinePlugin);
    let lost = Simulation::new(app.world().load_asset("lost.lus"));
    app.world_mut().spawn(lost);
    assert!(next_event(&mut app).contains("lost.lus"));
    let trails = Simulation::new(app.world().load_asset("trails.lus")).with_rows::<Hen>("flakes");
    app.world_mut().spawn(trails);
    until(&mut app, |app| heard(app).iter().any(|event| event.contains("`key = entity`")));
}

#[test]
fn columns_are_drawn_where_their_rows_are() {
    const YARD: &str = "
        struct tile { float<cm> height; vector<float, 3> paint; };
        lattice<tile, 2> tiles(size = { 8, 4 }, spacing = 50 cm);
        struct lamp { vector<float<m>, 3> place; float size; vector<float, 4> tint; };
        table<lamp> lamps(capacity = 5) = {
          { place = { -1 m, 0, 0 }, size = 0.5, tint = { 0, 1, 0, 1 } },
          { place = { -1 m, 0, 1 m }, size = 0.5, tint = { 0.5, 0, 1, 1 } },
          { place = { -1 m, 0, 2 m }, size = 0.5, tint = { 1, 1, 1, 1 } },
        };
        void main()
        {
          tiles.height = position(tiles).x / 4;
          tiles.paint = vector(float(coordinates(tiles).x >= 4), 0, float(coordinates(tiles).y >= 2));
          for (l in lamps) { if (l.tint.x == 1) erase(l); }
        }";
    let mut app = rendering(&assets(), LusinePlugin);
    let world = app.insert_resource(ClearColor(Color::srgb(1.0, 1.0, 0.0))).world_mut();
    let (source, paint) =
        (world.add_asset(Source::new("yard.lus", YARD)), world.resource::<Assets<Image>>().reserve_handle());
    let painted =
        world.add_asset(StandardMaterial { base_color_texture: Some(paint.clone()), unlit: true, ..default() });
    let plain = world.add_asset(StandardMaterial { unlit: true, ..default() });
    let yard = world.spawn(Simulation::new(source)).id();
    let views = (Ground::new(yard, "tiles.height"), ColumnImage::new(yard, "tiles.paint", paint));
    let ground =
        world.spawn((views, MeshMaterial3d::<StandardMaterial>(painted), Transform::from_xyz(1.0, -1.0, 0.0))).id();
    let lamps =
        Instances::new(yard, "lamps.place", Cuboid::default()).with_scale("lamps.size").with_colour("lamps.tint");
    world.spawn((lamps, MeshMaterial3d::<StandardMaterial>(plain)));
    let cat = world.spawn((HeightUnder::new(ground), Transform::from_xyz(3.0, 9.0, 1.0))).id();
    let above = Transform::from_xyz(1.5, 7.0, 1.0).looking_to(Vec3::NEG_Y, Vec3::NEG_Z);
    world.spawn((Camera3d::default(), Tonemapping::None, above));
    until(&mut app, |app| app.world().get::<HeightUnder>(cat).unwrap().height() == Some(-0.5));

    let photograph = photograph(&mut app, "yard");
    let seen = [
        ([2.0, -0.75, 0.5], [0.0, 0.0, 0.0]),
        ([4.0, -0.25, 0.5], [1.0, 0.0, 0.0]),
        ([2.0, -0.75, 1.5], [0.0, 0.0, 1.0]),
        ([-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]),
        ([-1.0, 0.0, 1.0], [0.5, 0.0, 1.0]),
        ([-1.0, 0.0, 1.5], [1.0, 1.0, 0.0]),
        ([-1.0, 0.0, 2.0], [1.0, 1.0, 0.0]),
        ([0.0, 0.0, 0.0], [1.0, 1.0, 0.0]),
    ];
    for (point, colour) in seen {
        let found = colour_at(&mut app, &photograph, point.into()).to_vec3();
        assert!(found.abs_diff_eq(colour.into(), 0.03), "{found} at {point:?}");
    }
    assert_eq!(heard(&app), ["loaded"]);

    app.world_mut().spawn(Ground::new(yard, "tiles.paint"));
    assert!(next_event(&mut app).contains("`tiles.paint` has no unit"), "{:#?}", heard(&app));
}

#[test]
fn doubles_have_the_same_bits_on_bevys_device() {
    const ORBIT: &str = "
        struct body { double<m> x = 1 m; double<m/s> v; };
        table<body> bodies(rows = 300);
        double<m> total;
        void main()
        {
          bodies.v -= sqrt(bodies.x * 1 m) / (double(index(bodies)) + 3) / 1 s;
          bodies.x += exp(bodies.v / 1 m/s) * 1 m;
          total = sum(bodies.x);
        }";
    let digest = |mut app: App| {
        let mut orbit = Simulation::new(app.world_mut().add_asset(Source::new("orbit.lus", ORBIT)));
        orbit.steps_per_tick = 0;
        app.world_mut().spawn(orbit);
        assert_eq!(next_event(&mut app), "loaded");
        simulation(&mut app).with_state(|state| state.step(5).and_then(|()| state.digest())).unwrap()
    };
    assert_eq!(digest(rendering(&assets(), LusinePlugin)), digest(serving(&assets(), LusinePlugin)));
}

//! The two games, played without a window. The command is then given the same inputs, and must reach the same state.

#[expect(dead_code, reason = "`main` opens a window")]
#[path = "../../examples/pond.rs"]
mod pond;
#[expect(dead_code, reason = "`main` opens a window")]
#[path = "../../examples/trails.rs"]
mod trails;

use std::process::Command;

use bevy::prelude::*;
use bevy_lusine::runtime::{Backend, Value, json};
use bevy_lusine::{HeightUnder, Readout, Simulation};

use crate::support::{assets, colour_at, heard, photograph, play, rendering, scratch, simulation, until};

/// What each step was given: settings, and the rows of `boots` if the game has them.
#[derive(Resource, Default)]
struct Inputs(Vec<(String, Option<Value>)>);

fn is_stepping(simulation: Single<&Simulation>) -> bool {
    simulation.is_loaded() && simulation.steps_per_tick > 0
}

/// Pauses the game, and compares its digest with the command's.
fn compare_with_the_command(app: &mut App, program: &str) {
    simulation(app).steps_per_tick = 0;
    let (backend, digest) = simulation(app).with_state(|it| Ok((it.device().backend(), it.digest()?))).unwrap();
    let lusine = std::env::var_os("LUSINE").map_or(assets().join("../../target/debug/lusine"), Into::into);
    let (folder, mut printed) = (scratch(program), Value::Null);
    for run in app.world().resource::<Inputs>().0.chunk_by(PartialEq::eq) {
        let mut command = Command::new(&lusine);
        command.current_dir(&folder).arg("run").arg(assets().join(program));
        command.args(["--backend=cpu", "--json", "--digest", "--snapshot=state", "--set", &run[0].0]);
        command.arg(format!("--steps={}", run.len())).args((!printed.is_null()).then_some("--resume=state"));
        if let Some(boots) = &run[0].1 {
            std::fs::write(folder.join("boots.json"), boots.to_string()).unwrap();
            command.arg("--load=boots=boots.json");
        }
        let output = command.output().expect("`cargo build` at the root makes the command");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        printed = serde_json::from_slice(&output.stdout).unwrap();
    }
    assert_eq!((backend, json!(digest.to_string())), (Backend::Gpu, printed["digest"].clone()));
}

#[test]
fn the_pond_ripples_where_it_is_clicked() {
    let note = |stone: Res<pond::Stone>, mut inputs: ResMut<Inputs>| {
        inputs.0.push((format!("stone={}", json!(*stone)), None));
    };
    let mut app = rendering(&assets(), move |app: &mut App| {
        app.add_plugins(pond::game).init_resource::<Inputs>().add_systems(FixedPostUpdate, note.run_if(is_stepping));
    });
    until(&mut app, |app| !heard(app).is_empty());
    for place in [vec2(3.0, 4.5), vec2(5.0, 3.0)] {
        app.insert_resource(pond::Stone { place, falls: true });
        play(&mut app, 30);
    }
    compare_with_the_command(&mut app, "pond.lus");

    let photograph = photograph(&mut app, "pond");
    let brightness = |x| colour_at(&mut app, &photograph, vec3(x, 0.0, 4.5)).green;
    let rings = Vec::from_iter((10..30).map(|tenths| tenths as f32 / 10.0).map(brightness));
    assert!(
        rings.iter().any(|ring| *ring > rings[0] + 0.1) && rings.iter().any(|ring| *ring < rings[0] - 0.03),
        "{rings:?}"
    );

    let (steps, highest) =
        simulation(&mut app).with_state(|it| Ok((it.steps_u64()?, it.read::<f64>("highest")?))).unwrap();
    until(&mut app, |app| app.world_mut().query::<&Readout>().single(app.world()).unwrap().step() == steps);
    assert_eq!(app.world_mut().query::<&Readout>().single(app.world()).unwrap().values(), highest);
    assert_eq!(heard(&app), ["loaded"]);
}

#[test]
fn the_walker_leaves_trails() {
    let note = |weather: Res<trails::Weather>, boots: Query<(Entity, &trails::Boot)>, mut inputs: ResMut<Inputs>| {
        let row = |(entity, boot): (Entity, _)| {
            let mut row = json!(boot);
            row["entity"] = entity.index_u32().into();
            row
        };
        let boots = (!boots.is_empty()).then(|| boots.iter().map(row).collect());
        inputs.0.push((format!("weather.wind={}", json!(weather.wind)), boots));
    };
    let mut app = rendering(&assets(), move |app: &mut App| {
        app.add_plugins(trails::game).init_resource::<Inputs>().add_systems(FixedPostUpdate, note.run_if(is_stepping));
    });
    until(&mut app, |app| !heard(app).is_empty());
    play(&mut app, 120);
    app.world_mut().resource_mut::<trails::Weather>().wind = -0.4;
    play(&mut app, 120);
    app.insert_resource(bevy::time::TimeUpdateStrategy::FixedTimesteps(0));
    compare_with_the_command(&mut app, "trails.lus");

    let photograph = photograph(&mut app, "trails");
    let height = |app: &mut App, at: Vec2| {
        simulation(app).with_state(|it| it.sample_later::<f32, 2>("snow.height", &[at.into()])?.wait()).unwrap()[0]
    };
    let boots = [40, 60, 80, 100, 120].map(|step| app.world().resource::<Inputs>().0[step].1.clone().unwrap());
    let is_darker = |boots: &&Value| {
        let print: Vec2 = serde_json::from_value(boots[0]["place"].clone()).unwrap();
        let [trodden, fresh] = [print, print + vec2(0.0, 0.6)].map(|at| {
            let point = vec3(at.x, height(&mut app, at), at.y);
            colour_at(&mut app, &photograph, point).red
        });
        trodden < fresh - 0.05
    };
    // A flake may hide a footprint.
    assert!(boots.iter().filter(is_darker).count() >= 3);

    let mut walker = app.world_mut().query::<(&Transform, &HeightUnder)>();
    let (at, under) = walker.single(app.world()).map(|(at, under)| (at.translation.xz(), under.height())).unwrap();
    assert_eq!(under, Some(height(&mut app, at)));
    assert_eq!(heard(&app), ["loaded"]);
}

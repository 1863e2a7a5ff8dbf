//! The tests and checks written in the standard library and in the examples pass on every back end.

use lusine_runtime::{Backend, Compiler, Device, Program, Simulation};

use crate::support::{files_under, gpu, lusine, root};

const LIBRARY: &[&str] = &["stdlib"];
const LAWS: &[&str] = &["stdlib/tests/figures"];
/// At their smallest, and for enough steps that every part of each `main` has run more than once.
const EXAMPLES: &[&str] = &["examples", "--define", "detail=1", "--steps", "20"];

fn assert_passes(arguments: &[&str], backend: &str) {
    let ran = lusine(root(), &[&["test", "--backend", backend], arguments].concat());
    assert_eq!(ran.status, 0, "{}{}", ran.out, ran.err);
}

#[test]
fn the_library_passes_its_tests_on_the_reference_and_the_cpu() {
    assert_passes(LIBRARY, "reference");
    assert_passes(LIBRARY, "cpu");
}

#[test]
fn the_examples_pass_their_tests_on_the_reference_and_the_cpu() {
    assert_passes(EXAMPLES, "reference");
    assert_passes(EXAMPLES, "cpu");
}

/// A software adapter takes many minutes to compile the shaders of every test, so it gets only the laws.
#[test]
fn the_laws_pass_on_any_gpu_and_everything_on_a_hardware_one() {
    if Device::auto().backend() == Backend::Gpu {
        assert_passes(LIBRARY, "gpu");
        assert_passes(EXAMPLES, "gpu");
    } else if gpu().is_some() {
        assert_passes(LAWS, "gpu");
    }
}

#[test]
fn nothing_in_the_library_or_the_examples_draws_a_warning() {
    for path in ["stdlib", "examples"].iter().flat_map(|folder| files_under(&root().join(folder), "lus")) {
        assert_eq!(Program::from_path(&path).unwrap().warnings(), Vec::<String>::new());
    }
}

fn smallest(example: &str) -> Simulation {
    let path = root().join("examples").join(example).with_extension("lus");
    Simulation::new(&Compiler::new().define("detail", 1).compile_path(path).unwrap(), &Device::cpu()).unwrap()
}

fn failed_checks(simulation: &mut Simulation, steps: u32) -> Vec<String> {
    simulation.step(steps).unwrap();
    let checks = simulation.checks().unwrap();
    checks.into_iter().filter(|check| check.failed_at.is_some()).map(|check| check.name).collect()
}

#[test]
fn the_pond_keeps_its_energy_for_ten_thousand_steps() {
    let mut pond = smallest("pond");
    assert_eq!(failed_checks(&mut pond, 10_000), Vec::<String>::new());
    assert!(pond.read::<f32>("pond.energy").unwrap()[0] > 1.0);
}

#[test]
fn the_cavity_settles_on_the_published_speeds() {
    let mut cavity = smallest("cavity");
    assert_eq!(failed_checks(&mut cavity, 650), Vec::<String>::new());
    assert!(cavity.read::<f32>("flow.time").unwrap()[0] > 12.0);
}

#[test]
fn the_planets_arrive_where_an_independent_integration_puts_them() {
    let mut planets = smallest("planets");
    assert_eq!(failed_checks(&mut planets, 14_610), Vec::<String>::new());
    assert!((1.0..150.0).contains(&planets.read::<f64>("system.miss").unwrap()[0]));
}

#[test]
fn the_examples_checks_fail_when_their_physics_is_broken() {
    let breakages = [
        ("beam", "beam.sag", "5 mm", "agrees_with_timoshenko"),
        ("tunnel", "tunnel.bypass", "1 m/s", "starts_as_potential_flow"),
        ("pond", "settings.speed", "12 m/s", "courant"),
        ("dam", "settings.viscosity", "-1", "no_energy_is_made"),
        ("hail", "settings.largest", "30 cm", "short_of_the_drag_crisis"),
        ("mixture_density", "metals[\"silver\"].density", "19.3 g/cm3", "the_assay_finds_the_silver"),
        ("orbits", "initial.angular_momentum", "1e13 m2/s", "angular_momentum"),
        ("planets", "first_energy", "-1e35 J", "energy"),
        ("cloth", "flag.work", "-100 J", "energy_comes_from_the_wind"),
        ("argon", "sample.initial", "-4 kJ/mol", "energy_is_kept"),
        ("snow", "gravity", "12 m/s2", "makes_no_energy"),
        ("pudding", "settings.shake", "8 cm", "no_triangle_turns_over"),
        ("sparks", "fountain.gone", "1", "every_spark_is_counted"),
    ];
    for (example, place, value, check) in breakages {
        let mut simulation = smallest(example);
        simulation.start().unwrap();
        simulation.set(place, value).unwrap();
        let failed = failed_checks(&mut simulation, 600);
        assert!(failed.iter().any(|name| name.ends_with(check)), "{example} failed only {failed:?}");
    }
}

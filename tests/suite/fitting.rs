//! Derivatives through a run, and `lusine fit`. What each kind of statement gives is in `tests/programs/runs/`.

use lusine_runtime::{Device, ErrorKind, Options, Program, Simulation};
use serde_json::Value;

use crate::support::{Ran, devices, folder_with, lusine, root};

const PENDULUMS: &str = "
    host struct { float<m/s2> gravity = 9.8 m/s2; float<mm> arm = 900 mm; integer count; } world;
    struct bob { float angle; float<1/s> speed; };
    table<bob> bobs(rows = 5000);
    float loss;
    float<s> elapsed;
    struct { bool is_early = true; } checks;
    void start() { bobs.angle = 1e-4 * float(index(bobs)); }
    void main() {
      bobs.speed -= world.gravity / world.arm * sin(bobs.angle) * 0.01 s * float(lusine.step % 3);
      bobs.angle += bobs.speed * 0.01 s;
      loss = mean(bobs.angle * bobs.angle);
      elapsed += 0.01 s;
      checks.is_early = lusine.step != 7;
    }";

const LINE: &str = "
    host struct { float<nm> offset = 1 nm; float<GPa> pressure; } unknown;
    struct site { float<K> heat; };
    host lattice<site, 1> rod(size = 4);
    float<K> seen;
    float loss;
    void main() {
      assert(unknown.offset < 50 nm);
      seen = rod[0].heat;
      loss = pow(unknown.offset / 3 nm - 1, 2) + pow(unknown.pressure / 200 GPa - unknown.offset / 3 nm, 2)
             + sum(pow(rod.heat / 1 K - float(index(rod)), 2));
    }";

fn run(source: &str, arguments: &str) -> (Ran, tempfile::TempDir) {
    let folder = folder_with(&[("case.lus", source)]);
    let arguments = shlex::split(&format!("{arguments} --backend cpu")).unwrap();
    (lusine(folder.path(), &arguments), folder)
}

fn is_near(found: &Value, wanted: f64) -> bool {
    (found.as_f64().unwrap() - wanted).abs() <= 2e-3 * wanted.abs().max(1.0)
}

#[test]
fn no_device_or_memory_changes_a_derivative_or_the_run() {
    let program = Program::from_text(PENDULUMS).unwrap();
    let mut plain = Simulation::new(&program, &Device::cpu()).unwrap();
    plain.step(12).unwrap();
    let mut all = Vec::new();
    for (device, memory) in devices().iter().flat_map(|device| [110_000, u64::MAX].map(|it| (device, it))) {
        let options = Options::new().checkpoint_memory(memory);
        let mut simulation = Simulation::with_options(&program, device, &options).unwrap();
        let found = simulation.differentiate(12, "loss", &["world.arm", "bobs.speed"]).unwrap();
        assert_eq!((found[0].unit(), found[1].unit(), found[1].shape()), ("1/mm", "1/(1/s)", vec![5000]));
        assert_eq!(simulation.digest().unwrap(), plain.digest().unwrap());
        assert_eq!(simulation.checks().unwrap(), plain.checks().unwrap());
        all.push([found[0].values(), found[1].values()]);
    }
    assert!(all.iter().all(|found| *found == all[0]) && all[0][0][0] > 0.0);
}

/// Columns this long have buffers to themselves, which a GPU's way back borrows from the checkpoints.
#[test]
fn checkpoints_of_long_columns_serve_one_derivative_after_another() {
    let source = "struct site { float x; float y; }; lattice<site, 2> cells(size = 96, boundary = wrap); float loss;
        void start() { cells.x = 1e-4 * float(index(cells)); }
        void main() {
          cells.y += 0.1 * cells.x * cells.y - 0.2 * at(cells.x, 1, 0);
          cells.x = 0.5 * at(cells.x, 0, 1) * cells.y + 0.3;
          cells.y -= 0.1 * cells.x * at(cells.x, -1, 0);
          loss = sum(cells.y * cells.y);
        }";
    let (program, mut all) = (Program::from_text(source).unwrap(), Vec::new());
    for (device, memory) in devices().iter().flat_map(|device| [230_000, u64::MAX].map(|it| (device, it))) {
        let options = Options::new().checkpoint_memory(memory);
        let mut simulation = Simulation::with_options(&program, device, &options).unwrap();
        all.push([(); 2].map(|()| simulation.differentiate(7, "loss", &["cells.x"]).unwrap()[0].values()));
    }
    assert!(all.iter().all(|found| *found == all[0]) && all[0].iter().all(|values| values[0] != 0.0));
}

#[test]
fn a_long_run_is_differentiated_in_little_memory() {
    let source = "host float rate = 1e-5; float x = 1; void main() { x -= rate * x * x; }";
    let (ran, _) = run(source, "run case.lus --steps 100000 --memory 200 --json --print derivative(x,rate)");
    // x = 1 / (1 + rate * steps)
    assert!(is_near(&ran.out.parse::<Value>().unwrap()["derivative(x,rate)"], -25_000.0), "{ran:?}");
}

#[test]
fn rewinding_undoes_steps_rows_and_faults() {
    let source = "struct item { integer key; float x; }; table<item> items(capacity = 3, key = key);
                  integer n; void start() { n += 10; } void main() { n++; items.x += 1; assert(n < 13); }";
    let program = Program::from_text(source).unwrap();
    for device in devices() {
        let mut simulation = Simulation::new(&program, &device).unwrap();
        simulation.insert("items", &[serde_json::json!({ "key": 4 })]).unwrap();
        let beginning = simulation.checkpoint().unwrap();
        simulation.insert("items", &[serde_json::json!({ "key": 5 })]).unwrap();
        simulation.erase("items", &[0]).unwrap();
        assert_eq!(simulation.step(5).unwrap_err().kind(), ErrorKind::Fault);
        simulation.rewind(&beginning).unwrap();
        simulation.step(2).unwrap();
        assert_eq!((simulation.get("n").unwrap(), simulation.get("items[4].x").unwrap()), (12.into(), 2.0.into()));
        let other = Simulation::new(&program, &device).unwrap().rewind(&beginning);
        assert_eq!(other.unwrap_err().kind(), ErrorKind::Usage);
    }
}

#[test]
fn derivatives_are_printed_and_saved_with_their_units() {
    let places = "--print derivative(loss,unknown) --print derivative(seen,rod[0].heat) --record loss=loss.csv";
    let (ran, folder) = run(LINE, &format!("run case.lus --steps 2 {places} --save derivative(loss,rod.heat)=d.csv"));
    assert!(ran.out.contains("{ offset = -0.222222") && ran.out.contains("1/GPa }"), "{ran:?}");
    assert!(ran.out.contains("derivative(seen,rod[0].heat)  1 K/K"), "{ran:?}");
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(read("d.csv"), "\"heat [1/K]\"\n0.0\n-2.0\n-4.0\n-6.0\n");
    assert_eq!(read("loss.csv").lines().count(), 3);
}

#[test]
fn what_has_no_derivative_is_refused_before_the_run() {
    let refusals = [
        ("run case.lus --steps 1 --print derivative(bobs.angle,world)", "one float"),
        ("run case.lus --steps 1 --print derivative(loss,world.count)", "holds no float"),
        ("run case.lus --steps 1 --print derivative(loss)", "two places"),
        ("run case.lus --steps 9 --print derivative(loss,world) --memory 1kB", "need at least 6000"),
        ("run case.lus --save derivative(loss,bobs)=d.csv", "give `--steps`"),
        ("run case.lus --steps 1 --record derivative(loss,world)=d.csv", "only at the end of a run"),
        ("fit case.lus --steps 1 --minimise loss --vary bobs.angle", "declare it `host`"),
        ("fit case.lus --steps 1 --minimise loss --vary world world.arm", "overlap"),
        ("fit case.lus --steps 1 --minimise loss --vary 'world.arm in 2 m..1 m'", "no number is from"),
        ("fit case.lus --steps 1 --minimise loss --vary 'world.arm in 1 s..'", "expected a value in `mm`"),
    ];
    for (arguments, words) in refusals {
        let (ran, _) = run(PENDULUMS, arguments);
        assert!(ran.status == 2 && ran.err.contains(words), "{arguments}: {ran:?}");
    }
}

#[test]
fn a_fit_scales_its_unknowns_and_keeps_their_bounds() {
    let (ran, folder) = run(
        LINE,
        "fit case.lus --steps 1 --minimise loss --json --vary unknown 'rod.heat in 0.5..2 K' --save rod=rod.csv",
    );
    let fitted: Value = ran.out.parse().unwrap();
    assert!(ran.status == 0 && is_near(&fitted["loss"], 1.25), "{ran:?}");
    assert!(is_near(&fitted["unknown"]["offset"], 3.0) && is_near(&fitted["unknown"]["pressure"], 200.0), "{ran:?}");
    assert!((0..4).all(|row| is_near(&fitted["rod.heat"][row], (row as f64).clamp(0.5, 2.0))), "{ran:?}");
    assert!(std::fs::read_to_string(folder.path().join("rod.csv")).unwrap().contains("\n0.5\n"));
}

#[test]
fn a_fit_that_does_not_converge_says_why_and_prints_its_best() {
    let (ran, _) = run(LINE, "fit case.lus --steps 1 --minimise loss --vary unknown --rounds 1");
    assert!(ran.status == 3 && ran.err.contains("--rounds") && ran.out.contains("offset = "), "{ran:?}");
    let source = "host float x = 1; float loss; void main() { assert(x < 5); loss = -x; }";
    let (ran, _) = run(source, "fit case.lus --steps 1 --minimise loss --vary x --json");
    assert!(ran.status == 3 && ran.err.contains("assertion failed"), "{ran:?}");
    assert!(is_near(&ran.out.parse::<Value>().unwrap()["x"], 5.0), "{ran:?}");
}

#[test]
fn the_bar_s_readings_give_its_diffusivity() {
    let arguments = "fit examples/bar.lus --define detail=2 --load readings=examples/bar/readings.csv --steps 600 \
                     --minimise misfit --vary 'metal.diffusivity in 1..120' 'metal.cooling in 0..' --json --backend cpu";
    let ran = lusine(root(), &shlex::split(arguments).unwrap());
    let diffusivity = ran.out.parse::<Value>().unwrap()["metal.diffusivity"].as_f64().unwrap();
    assert!(ran.status == 0 && (diffusivity - 34.0).abs() < 1.0, "{ran:?}");
}

#[test]
fn a_proof_holds_derivatives_to_central_differences() {
    let source = |slope: &str| {
        format!(
            "struct item {{ float x = 2; float y; }}; table<item> items(rows = 3);
             float cube(float x) {{ return x * x * x; }} derivative {{ return {slope} * x * x * derivative(x); }}
             void main() {{ items.y = derivative(sum(cube(items.x)), items.x); }}"
        )
    };
    let (right, _) = run(&source("3"), "prove case.lus --steps 2 --faults 0");
    assert!(right.status == 0 && right.out.contains("central differences agree"), "{right:?}");
    let (wrong, _) = run(&source("2"), "prove case.lus --steps 2 --faults 0");
    assert!(wrong.status == 3 && wrong.err.contains("central differences give 1.2"), "{wrong:?}");
}

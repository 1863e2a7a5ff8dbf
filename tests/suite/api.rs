//! The Rust API, on every back end.

use lusine_runtime::{
    Backend, Compiler, Device, ErrorKind, Options, Program, Reading, Result, Scalar, Simulation, json,
};

use crate::support::devices;

const FARM: &str = r#"
enum diet { grass, grain };
struct barn { text name; float<degC> warmth = 10 degC; integer animals; };
table<barn> barns(capacity = 4, key = name) = { { name = "north" }, { name = "south" }, { name = "east" } };
struct animal { relation<barns> home = barns["east"]; diet eats; vector<float<km>, 2> place; bool fed; };
table<animal> animals(capacity = 4, full = drop) = { { home = barns["north"] }, { home = barns["south"] } };
struct plot { float<mm> rain; };
lattice<plot, 2> fields(size = { 3, 2 });
relation<barns> favourite = barns["south"];
host integer share = 1;
struct { integer housed; float<s> elapsed; } tally;
struct { bool roomy = true; } checks;

void main()
{
  barns.animals = count(animals) by animals.home;
  tally.housed = sum(barns.animals) / share;
  tally.elapsed += 0.5 s;
  checks.roomy = tally.elapsed < 2 s;
}
"#;

fn on_every_device(test: impl Fn(&mut Simulation) -> Result<()>) {
    let (program, options) = (Program::from_text(FARM).unwrap(), Options::new().record("tally"));
    for device in devices() {
        println!("on {}", device.name());
        test(&mut Simulation::with_options(&program, &device, &options).unwrap()).unwrap();
    }
}

#[test]
fn places_are_read_and_written_with_their_units() {
    on_every_device(|farm| {
        farm.set("barns[\"south\"].warmth", "50 degF")?;
        farm.set("barns[\"east\"]", json!({ "warmth": -1 }))?;
        assert_eq!(farm.get("barns.warmth")?, json!([10.0, 10.0, -1.0]));
        farm.write_in::<f32>("animals.place", "m", &[1.0, 2.0, 3000.0, -0.0])?;
        assert_eq!(farm.read::<f64>("animals.place")?, [0.001, 0.002, 3.0, 0.0]);
        assert_eq!(farm.read_in::<f32>("animals.place.x", "cm")?, [100.0, 300_000.0]);
        farm.write("animals.home", &[2, -1])?;
        farm.write("animals.fed", &[true, false])?;
        farm.set("animals.eats", "grain")?;
        assert_eq!(
            farm.get("animals[0]")?,
            json!({ "home": "east", "eats": "grain", "place": [0.001, 0.002], "fed": true })
        );
        let (rain, place) = (farm.describe("fields.rain")?, farm.describe("animals.place")?);
        assert_eq!((rain.element, rain.unit.as_str(), rain.shape), (Scalar::Float, "mm", vec![2, 3]));
        assert_eq!(place.shape, [2, 2]);
        assert_eq!(farm.describe("animals.eats")?.names, ["grass", "grain"]);
        Ok(())
    });
}

#[test]
fn relations_follow_the_rows_that_the_host_inserts_and_erases() {
    on_every_device(|farm| {
        farm.step(1)?;
        farm.erase("barns", &[0, 0])?;
        assert_eq!(farm.insert("barns", &[json!({ "name": "west" })])?, 2..3);
        assert_eq!(farm.insert("animals", &[json!({}), json!({ "home": "west" }), json!({})])?, 2..4);
        assert_eq!(farm.get("animals.home")?, json!([null, "south", "east", "west"]));
        assert_eq!((farm.get("favourite")?, farm.index("barns[\"west\"]")?), (json!("south"), 2));
        farm.step(1)?;
        assert_eq!(farm.read::<i32>("barns.animals")?, [1, 1, 1]);
        farm.erase("barns", &[2, 1, 0])?;
        farm.step(1)?;
        assert_eq!(
            (farm.count("barns")?, farm.get("favourite")?, farm.get("tally.housed")?),
            (0, json!(null), json!(0))
        );
        Ok(())
    });
}

#[test]
fn a_write_that_is_refused_changes_nothing() {
    on_every_device(|farm| {
        let before = farm.digest()?;
        let refused = [
            (farm.set("barns.warmth", json!([1, 2, "3 kg"])), "entry 2"),
            (farm.set("barns.warmth", json!([1, 2])), "list of 3"),
            (farm.set("barns[\"east\"]", json!({ "warmth": 1, "name": "north" })), "two rows"),
            (farm.set("tally", json!({ "elapsed": 1, "house": 1 })), "`housed`"),
            (farm.set("share", 1.5), "integer"),
            (farm.write("animals.home", &[0, 3]), "no row 3"),
            (farm.write("animals.eats", &[0, -1]), "no member -1"),
            (farm.write("fields.rain", &[1.0; 5]), "6 elements"),
            (farm.write("fields.rain", &[1e300; 6]), "too large"),
            (farm.write("fields.rain", &[1; 6]), "`f32`"),
            (farm.write_in("fields.rain", "s", &[1.0; 6]), "cannot measure"),
            (farm.insert("barns", &[json!({ "name": "east" })]).map(drop), "two rows"),
            (farm.insert("barns", &[json!({ "name": "a" }), json!({ "name": "b" })]).map(drop), "room for 1"),
            (farm.insert("animals", &[json!({}), json!({ "home": "nort" })]).map(drop), "`north`"),
            (farm.erase("barns", &[0, 3]), "no row 3"),
            (farm.erase("fields", &[0]), "lattice"),
        ];
        for (outcome, words) in refused {
            let error = outcome.expect_err(words);
            assert!(error.kind() == ErrorKind::Usage && error.to_string().contains(words), "{error} lacks {words}");
        }
        assert_eq!(farm.digest()?, before);
        Ok(())
    });
}

#[test]
fn checks_latch_and_a_fault_ends_the_run() {
    on_every_device(|farm| {
        farm.step(3)?;
        assert_eq!(farm.checks()?[0].failed_at, None);
        farm.queue(2)?;
        assert_eq!((farm.checks()?[0].name.as_str(), farm.checks()?[0].failed_at), ("roomy", Some(3)));
        farm.set("share", 0)?;
        let error = farm.step(2).unwrap_err();
        let fault = error.fault().unwrap();
        assert_eq!((fault.line, fault.step, fault.row), (17, 5, None));
        assert_eq!(farm.get("share").unwrap_err().fault(), Some(fault));
        assert_eq!(farm.step(1).unwrap_err().fault(), Some(fault));
        Ok(())
    });
}

#[test]
fn a_reading_keeps_its_moment_while_steps_go_on() {
    on_every_device(|farm| {
        farm.write("animals.place", &[1.0, 2.0, 3.0, 4.0])?;
        farm.queue(2)?;
        let (elapsed, places) = (farm.read_later::<f32>("tally.elapsed")?, farm.read_later::<f32>("animals.place")?);
        farm.queue(3)?;
        farm.erase("animals", &[0])?;
        assert!(elapsed.is_ready());
        assert_eq!((elapsed.wait()?, places.wait()?), (vec![1.0], vec![1.0, 2.0, 3.0, 4.0]));
        assert_eq!(farm.read_later::<i32>("barns[south].animals")?.wait()?, [1]);
        farm.set("share", 0)?;
        farm.queue(1)?;
        let fault = farm.read_later::<i32>("barns.animals").and_then(Reading::wait).unwrap_err();
        assert_eq!(fault.fault().map(|fault| fault.step), Some(5));
        Ok(())
    });
}

#[test]
fn only_a_column_of_scalars_on_a_gpu_has_a_buffer() {
    on_every_device(|farm| {
        let size = farm.column_buffer("animals.place.y").map(|column| column.size).map_err(|error| error.kind());
        assert_eq!(size, if farm.device().backend() == Backend::Gpu { Ok(16) } else { Err(ErrorKind::Usage) });
        assert!(
            ["animals.place", "share", "animals.home.warmth"].iter().all(|place| farm.column_buffer(place).is_err())
        );
        Ok(())
    });
}

#[test]
fn history_keeps_the_latest_steps_of_recorded_places() {
    on_every_device(|farm| {
        assert!(farm.history("tally", 5)?.is_empty());
        farm.step(3)?;
        assert_eq!(farm.history("tally.elapsed", 5)?, [0.5, 1.0, 1.5]);
        farm.step(1100)?;
        let elapsed = farm.history("tally.elapsed", u32::MAX)?;
        assert_eq!((elapsed.len(), &elapsed[0], &elapsed[1023]), (1024, &json!(40.0), &json!(551.5)));
        assert_eq!(farm.history("share", 1).unwrap_err().kind(), ErrorKind::Usage);
        Ok(())
    });
}

#[test]
fn the_digest_never_changes_and_takes_text_by_its_content() -> Result<()> {
    on_every_device(|farm| {
        farm.step(2)?;
        assert_eq!(farm.digest()?.to_string(), "f83460fcad902bc865faca1c2aecab71");
        Ok(())
    });
    let digest = |first: &str| {
        let program = Program::from_text(&format!("text name = \"{first}\"; void main() {{}}"))?;
        let mut simulation = Simulation::new(&program, &Device::reference())?;
        simulation.set("name", "ada")?;
        simulation.digest()
    };
    assert_eq!(digest("ada")?, digest("bo")?);
    Ok(())
}

#[test]
fn the_compiler_takes_defines_and_sizes_and_says_whose_the_error_is() -> Result<()> {
    let source = "const integer n = 1; struct site { integer x = n; }; lattice<site, 2> cells; void main() {}";
    let program = Compiler::new().define("n", 7).size("cells", &[2, 1]).compile_text("sized.lus", source)?;
    assert_eq!(Simulation::new(&program, &Device::reference())?.read::<i32>("cells.x")?, [7, 7]);
    assert_eq!(program.tables().collect::<Vec<_>>(), ["cells"]);
    assert_eq!(Compiler::new().define("m", 7).compile_text("sized.lus", source).unwrap_err().kind(), ErrorKind::Usage);
    let refused = Program::from_text("float<m> x = 1 s;").unwrap_err();
    assert!(refused.kind() == ErrorKind::Refused && refused.to_string().contains("program.lus:1:"), "{refused}");
    Ok(())
}

#[test]
fn a_long_chain_runs_on_a_small_stack() -> Result<()> {
    let source = format!("integer one = 1; integer x; void main() {{ x = one{}; }}", " + one".repeat(49_999));
    let mut simulation = Simulation::new(&Program::from_text(&source)?, &Device::reference())?;
    let thread = std::thread::Builder::new().stack_size(128 << 10);
    let ran = thread.spawn(move || simulation.step(1).and_then(|()| simulation.get("x"))).unwrap();
    assert_eq!(ran.join().unwrap()?, 50_000);
    Ok(())
}

#[test]
fn a_loop_follows_the_count_that_the_host_writes() -> Result<()> {
    let program = Program::from_text(
        "struct bead { integer x; }; table<bead> beads(rows = 5000); host integer rounds = 3; integer total;
         void main() { for (integer i = 0; i < rounds; i++) { beads.x += 1; total = sum(beads.x); } }",
    )?;
    for device in devices() {
        let mut beads = Simulation::new(&program, &device)?;
        for rounds in [3, 11, 0, 2] {
            beads.write("rounds", &[rounds])?;
            beads.step(3)?;
        }
        assert_eq!(beads.read::<i32>("total")?, [5000 * 3 * 16]);
    }
    Ok(())
}

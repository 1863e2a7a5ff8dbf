//! `--snapshot` and `--resume`.

use lusine_runtime::{ErrorKind, Program, Simulation, json};

use super::{STORE, assert_says, simulation};
use crate::support::devices;

const VERSION_1: &[u8] = include_bytes!("../../data/store.v1.snapshot");

fn snapshot(simulation: &mut Simulation) -> Vec<u8> {
    let mut bytes = Vec::new();
    simulation.snapshot_to(&mut bytes).unwrap();
    bytes
}

fn edited(edits: &[(&str, &str)]) -> Simulation {
    let edit = |source: String, &(old, new): &(&str, &str)| {
        assert!(source.contains(old), "{old}");
        source.replace(old, new)
    };
    simulation(&edits.iter().fold(STORE.to_owned(), edit))
}

#[test]
fn a_version_1_file_opens() {
    let mut store = simulation(STORE);
    assert_eq!(store.resume_from(VERSION_1).unwrap(), [""; 0]);
    assert_eq!(store.digest().unwrap().to_string(), "0bafa65812aa4241c5fbbf25cb5653ae");
}

#[test]
fn stopping_on_one_back_end_and_resuming_on_another_changes_nothing() {
    let (program, devices) = (Program::from_text(STORE).unwrap(), devices());
    for (first, second) in devices.iter().zip(devices.iter().cycle().skip(1)) {
        let (mut unbroken, mut resumed) =
            (Simulation::new(&program, first).unwrap(), Simulation::new(&program, second).unwrap());
        unbroken.set("settings", json!({"note": "new", "stride": 4})).unwrap();
        unbroken.erase("components", &[0]).unwrap();
        unbroken.step(4).unwrap();
        resumed.resume_from(snapshot(&mut unbroken).as_slice()).unwrap();
        unbroken.step(5).unwrap();
        resumed.step(5).unwrap();
        assert_eq!(resumed.digest().unwrap(), unbroken.digest().unwrap(), "{first:?} then {second:?}");
        assert_eq!(resumed.checks().unwrap()[0].failed_at, Some(2));
    }
}

#[test]
fn a_snapshot_from_before_start_leaves_start_to_run() {
    let mut store = simulation(STORE);
    let bytes = snapshot(&mut store);
    store.step(2).unwrap();
    store.resume_from(bytes.as_slice()).unwrap();
    store.start().unwrap();
    assert_eq!((store.steps().unwrap(), store.get("cells[1, 0].number").unwrap()), (0, json!(60)));
}

#[test]
fn a_program_that_has_grown_resumes() {
    let mut store = simulation(STORE);
    store.erase("components", &[0]).unwrap();
    store.insert("components", &[json!({"name": "tar"})]).unwrap();
    store.step(1).unwrap();
    let mut grown = edited(&[
        ("text name;", "integer price = 5; text name;"),
        ("name = \"oil\",", "name = \"oil\", price = 9,"),
        ("capacity = 8", "capacity = 80"),
        ("{ sand, mud, clay }", "{ peat, mud, sand }"),
        ("float<ms> elapsed;", "relation<components> best = components[\"oil\"]; float<h> elapsed;"),
    ]);
    assert_eq!(grown.resume_from(snapshot(&mut store).as_slice()).unwrap(), ["law.best", "components.price"]);
    assert_eq!(grown.get("components.price").unwrap(), json!([9, 5]));
    assert_eq!(grown.get("law.best").unwrap(), "oil");
    assert_eq!(grown.get("bodies").unwrap(), store.get("bodies").unwrap());
    assert_eq!(grown.read_in::<f32>("law.elapsed", "s").unwrap(), [0.1]);
}

#[test]
fn any_other_mismatch_is_named() {
    for (edits, words) in [
        (&[("text note = \"first\"; ", "")][..], "it holds `settings.note`, which this program lacks"),
        (
            &[("text note = \"first\"", "float<m/s> note")],
            "`settings.note` is `text` there and `float<m*s^-1>` in this",
        ),
        (&[("integer, 5>", "integer, 6>")], "is `vector<integer, 5>` there"),
        (&[("capacity = 8", "capacity = 3")], "`bodies` has 4 rows there and a capacity of 3"),
        (&[("{ 3, 2 }", "{ 2, 3 }")], "`cells` is a lattice of 3x2 there and a lattice of 2x3"),
        (&[("mud", "silt")], "`bodies.ground` holds the member `mud`"),
    ] {
        assert_says(edited(edits).resume_from(VERSION_1).unwrap_err(), words);
    }
}

#[test]
fn every_truncation_and_every_damaged_byte_is_named_and_changes_nothing() {
    let mut store = simulation(STORE);
    let digest = store.digest().unwrap();
    for at in 0..VERSION_1.len() {
        assert_says(store.resume_from(&VERSION_1[..at]).unwrap_err(), "truncated");
        let mut damaged = VERSION_1.to_vec();
        damaged[at] ^= 1 << (at % 8);
        let error = store.resume_from(damaged.as_slice()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Refused);
        assert_says(error, "damaged");
    }
    assert_eq!(store.digest().unwrap(), digest);
}

#[cfg(unix)]
mod ctrl_c {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};
    use std::time::Duration;

    use tempfile::TempDir;

    use super::super::{names_in, run, store_folder};
    use crate::support::command;

    fn spawn(folder: &TempDir, arguments: &str) -> Child {
        let mut command = command(folder.path());
        command.args("run store.lus --backend cpu --snapshot state".split(' ').chain(arguments.split(' ')));
        // SAFETY: `signal` may be called between `fork` and `exec`. Under `nohup`, the run would inherit its deafness.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            })
        };
        command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Interrupts a run, checks that its snapshot holds the state of an unbroken one, and gives its exit status.
    fn interrupt(folder: &TempDir, mut child: Child, signal: &str) -> Option<i32> {
        assert!(Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id())).status().unwrap().success());
        let status = child.wait().unwrap();
        let printed = "--backend cpu --json --digest --print lusine.step";
        let resumed = run(folder, &format!("--steps 2 --resume state {printed}")).out;
        let steps = serde_json::from_str::<serde_json::Value>(&resumed).unwrap()["lusine.step"].clone();
        assert_eq!(resumed, run(folder, &format!("--steps {steps} {printed}")).out);
        status.code()
    }

    #[test]
    fn a_run_of_steps_saves_its_snapshot_and_its_record_but_no_result() {
        ["INT", "TERM", "HUP"].into_iter().for_each(stop_a_run_of_steps);
    }

    fn stop_a_run_of_steps(signal: &str) {
        let folder = store_folder();
        let mut child = spawn(&folder, "--steps 2000000000 --record law=a.csv --save bodies=b.csv");
        let has_rows = |name: &String| {
            name.ends_with(".partial") && folder.path().join(name).metadata().is_ok_and(|it| it.len() > 0)
        };
        while !names_in(&folder).iter().any(has_rows) && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(interrupt(&folder, child, signal), Some(130));
        assert_eq!(names_in(&folder), ["a.csv", "state", "store.lus"]);
    }

    #[test]
    fn a_step_that_never_ends_is_broken_off_and_the_record_is_kept() {
        let source = crate::long_runs::ENDLESS.replace("count++;", "count++; stuck = count > 20000;");
        let folder = crate::support::folder_with(&[("store.lus", &source.replace("host bool", "bool"))]);
        let mut child = spawn(&folder, "--steps 30000 --record count=a.csv");
        let size = || {
            let partial = names_in(&folder).into_iter().find(|name| name.ends_with(".partial"));
            partial.and_then(|name| folder.path().join(name).metadata().ok()).map_or(0, |file| file.len())
        };
        let mut before = 0;
        while (std::mem::replace(&mut before, size()) != before || before < 150_000)
            && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(Duration::from_millis(500));
        }
        assert!(Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap().success());
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!(names_in(&folder), ["a.csv", "store.lus"]);
        assert!(std::fs::read_to_string(folder.path().join("a.csv")).unwrap().trim_end().ends_with("20000,20000"));
    }

    #[test]
    fn a_live_run_resumes_and_saves() {
        let folder = store_folder();
        run(&folder, "--steps 50 --backend cpu --snapshot state");
        let mut child = spawn(&folder, "--port 0 --no-open --resume state --save bodies.age=a.json");
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        assert_eq!(interrupt(&folder, child, "INT"), Some(0));
        let ages: Vec<u32> = serde_json::from_slice(&std::fs::read(folder.path().join("a.json")).unwrap()).unwrap();
        assert!(ages[0] >= 50, "{ages:?}");
    }
}

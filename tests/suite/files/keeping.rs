//! A run loses no file and no row, however it ends.

use std::fs;
use std::io::Write;

use lusine_runtime::internal::Replacement;
use lusine_runtime::{Program, Simulation, json};

use super::{assert_says, names_in, run, store_folder};
use crate::support::{devices, folder_with, lusine};

#[test]
fn a_resumed_record_goes_on_from_the_snapshots_step() {
    let folder = store_folder();
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let record = |name| format!("--backend cpu --record law.elapsed={name} --record settings.note={name}");
    run(&folder, &format!("--steps 5 {}", record("whole.csv")));
    run(&folder, &format!("--steps 2 --snapshot state {}", record("a.csv")));
    run(&folder, &format!("--steps 4 --resume state {}", record("a.csv")));
    assert!(read("a.csv").starts_with(&read("whole.csv")));
    let again = run(&folder, &format!("--steps 3 --resume state {}", record("a.csv")));
    assert_says(again.err, "its rows after step 2 will be replaced");
    assert_eq!(read("a.csv"), read("whole.csv"));
    let other = run(&folder, "--steps 1 --resume state --record law.elapsed=a.csv");
    assert_says(other.err, "its columns are not those that are being recorded");
    assert_eq!((other.status, read("a.csv")), (1, read("whole.csv")));
}

#[test]
fn no_output_overwrites_an_input_or_another_output() {
    let folder = store_folder();
    fs::create_dir(folder.path().join("sub")).unwrap();
    run(&folder, "--steps 1 --snapshot state --save bodies=a.csv");
    for (arguments, words) in [
        ("--load bodies=a.csv --record law=sub/../a.csv", "`--record` would overwrite the file that `--load` reads"),
        ("--resume state --record law=./state", "`--record` would overwrite the file that `--resume` reads"),
        ("--load bodies=a.csv --snapshot a.csv", "`--snapshot` would overwrite"),
        ("--save bodies=z.csv --save cells=sub/../z.csv", "two options would write it"),
    ] {
        let ran = run(&folder, &format!("--steps 1 {arguments}"));
        assert_eq!(ran.status, 2, "{ran:?}");
        assert_says(ran.err, words);
    }
    assert_eq!(
        run(&folder, "--steps 0 --load bodies=a.csv --save bodies=a.csv --resume state --snapshot state").status,
        0
    );
}

#[test]
fn a_fault_before_the_first_row_leaves_an_old_record() {
    let program = "integer n; void start() { assert(n == 1); } void main() {}";
    let folder = folder_with(&[("a.lus", program), ("a.csv", "old")]);
    assert_eq!(lusine(folder.path(), &["run", "a.lus", "--steps", "1", "--record", "n=a.csv"]).status, 4);
    assert_eq!(fs::read_to_string(folder.path().join("a.csv")).unwrap(), "old");
}

#[cfg(target_os = "linux")]
#[test]
fn a_record_that_cannot_be_written_does_not_cost_the_snapshot() {
    let folder = store_folder();
    let ran = run(
        &folder,
        "--steps 1000 --backend cpu --set settings.stride=0.001 --record bodies=/dev/full --snapshot state",
    );
    assert_says(&ran.err, "cannot write /dev/full");
    assert_eq!(ran.status, 1);
    assert_eq!(run(&folder, "--steps 0 --resume state --json --print lusine.step").out, "{\"lusine.step\":1000}\n");
}

#[test]
fn what_cannot_take_its_files_place_is_kept_beside_it() {
    let folder = folder_with(&[]);
    let mut out = Replacement::create(&folder.path().join("a.csv")).unwrap();
    out.write_all(b"new").unwrap();
    fs::create_dir(folder.path().join("a.csv")).unwrap();
    assert_says(out.commit().unwrap_err(), "a.new-1.csv");
    assert_eq!(names_in(&folder), ["a.csv", "a.new-1.csv"]);
    assert_eq!(fs::read(folder.path().join("a.new-1.csv")).unwrap(), b"new");
}

#[test]
fn a_keyed_row_is_followed_as_it_moves_and_goes() {
    let program = "struct item { integer id; relation<items> next; }; table<item> items(capacity = 600, key = id); void main() {}";
    for device in devices() {
        let mut items = Simulation::new(&Program::from_text(program).unwrap(), &device).unwrap();
        items.insert("items", &Vec::from_iter((0..600).map(|id| json!({ "id": id })))).unwrap();
        items.set("items[500].next", 599).unwrap();
        for (erased, position) in [(0, 500), (3, 497), (400, 97)] {
            items.erase("items", &Vec::from_iter(0..erased)).unwrap();
            assert_eq!(items.index("items[500]").unwrap(), position);
            assert_eq!(items.get("items[500]").unwrap(), json!({ "id": 500, "next": 599 }));
        }
        items.erase("items", &[97]).unwrap();
        assert_says(items.get("items[500]").unwrap_err(), "no row with the key `500`");
    }
}

#[test]
fn a_run_ends_at_the_step_that_makes_its_condition_true() {
    let folder = folder_with(&[("a.lus", "integer n; bool done; void main() { n += 1; done = n >= 37; }")]);
    let until = |arguments: &str| {
        lusine(folder.path(), &Vec::from_iter("run a.lus --json --print n".split(' ').chain(arguments.split(' '))))
    };
    for backend in devices().iter().map(|device| device.backend()) {
        assert_eq!(until(&format!("--until done --backend {backend} --record n=a.csv")).out, "{\"n\":37}\n");
        assert!(fs::read_to_string(folder.path().join("a.csv")).unwrap().ends_with("36,36\n37,37\n"));
    }
    let cut = until("--until done --steps 5 --backend cpu");
    assert_eq!((cut.status, &*cut.out), (0, "{\"n\":5}\n"));
    assert_says(cut.err, "`done` is still false after 5 steps");
    assert_eq!(until("--until done --set done=true --backend cpu").out, "{\"n\":0}\n");
    assert_eq!(until("--until n").status, 2);
}

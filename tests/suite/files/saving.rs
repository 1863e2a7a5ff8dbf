//! `--save` and `--record`.

use std::fs;

use lusine_runtime::json;

use super::{STORE, assert_says, load, names_in, run, saved, simulation, store_folder};
use crate::support::devices;

const TABLE_FORMATS: [&str; 5] = ["csv", "tsv", "json", "parquet", "arrow"];

#[test]
fn tables_load_back_to_the_same_bits() {
    let mut store = simulation(STORE);
    store.step(4).unwrap();
    store.set("cells.height", json!(["nan", "inf", "-inf", 1.2e-38, 3.4e38, 1.234])).unwrap();
    for format in TABLE_FORMATS {
        let places = ["components", "bodies", "cells"];
        let names = places.map(|place| format!("{place}.{format}"));
        let files = [0, 1, 2].map(|at| saved(&mut store, places[at], &names[at]));
        let mut fresh = simulation(STORE);
        let warnings = load(&mut fresh, &[0, 1, 2].map(|at| (places[at], &*names[at], &*files[at]))).unwrap();
        assert_eq!(warnings, [""; 0]);
        places
            .into_iter()
            .for_each(|place| assert_eq!(fresh.get(place).unwrap(), store.get(place).unwrap(), "{format}"));
    }
}

#[test]
fn columns_load_back_to_the_same_bits() {
    let (mut store, mut other) = (simulation(STORE), simulation(STORE));
    store.step(2).unwrap();
    other.step(2).unwrap();
    let lattice = ["cells.height", "cells.colour", "cells.number", "cells.wet", "cells.colour.x"];
    let table = ["components.melts", "bodies.of", "bodies.leader", "bodies.ground", "bodies.shape.spread"];
    let mut cases = Vec::from(lattice.map(|place| (place, "png")));
    cases.extend(
        ["npy"]
            .iter()
            .chain(&TABLE_FORMATS)
            .flat_map(|it| [lattice, table].concat().into_iter().map(|place| (place, *it))),
    );
    for (place, format) in cases {
        let count = other.describe(place).unwrap().shape.iter().product();
        let zeroed = other.write(place, &vec![0.0; count]).or_else(|_| other.write(place, &vec![0; count]));
        zeroed.or_else(|_| other.write(place, &vec![false; count])).unwrap();
        assert_ne!(other.digest().unwrap(), store.digest().unwrap(), "{place}");
        let name = format!("a.{format}");
        load(&mut other, &[(place, &name, &saved(&mut store, place, &name))]).unwrap();
        assert_eq!(other.digest().unwrap(), store.digest().unwrap(), "{place} in {name}");
    }
}

#[test]
fn a_temperature_that_celsius_cannot_hold_is_saved_in_kelvins() {
    let mut store = simulation(STORE);
    store.set("components.melts", json!(["1e-12 K", "2 K"])).unwrap();
    assert_eq!(saved(&mut store, "components.melts", "a.csv"), b"\"melts [K]\"\n1e-12\n2.0\n");
}

#[test]
fn a_picture_has_y_up_and_is_read_from_black_to_white() {
    // 3 by 2 pixels of 8-bit grey: 0, 51, 102 above 153, 204, 255.
    let picture = include_bytes!("../../data/ramp.png");
    let mut store = simulation(STORE);
    let places = ["cells.height", "cells.number", "cells.wet", "cells.colour"];
    load(&mut store, &places.map(|place| (place, "a.png", picture.as_slice()))).unwrap();
    assert_eq!(store.get("cells.number").unwrap(), json!([153, 204, 255, 0, 51, 102]));
    assert_eq!(store.get("cells.wet").unwrap(), json!([true, true, true, false, false, false]));
    let cell = json!({"height": 0.2, "colour": [0.2, 0.2, 0.2, 1.0], "number": 51, "wet": false});
    assert_eq!(store.get("cells[1, 1]").unwrap(), cell);
    let mut wider = simulation(&STORE.replace("{ 3, 2 }", "{ 4, 2 }"));
    assert_says(load(&mut wider, &[("cells.height", "a.png", picture)]).unwrap_err(), "3x2 pixels, but `cells` is 4x2");
}

#[test]
fn a_lattice_is_saved_as_cell_data() {
    let mut store = simulation(STORE);
    store.start().unwrap();
    let bytes = saved(&mut store, "cells", "a.vti");
    let text = String::from_utf8_lossy(&bytes);
    assert_says(&text, r#"WholeExtent="0 3 0 2 0 0""#);
    assert_says(&text, r#"type="Int32" Name="number" NumberOfComponents="1" format="appended" offset="136""#);
    let numbers = &bytes[text.find("   _").unwrap() + 4 + 136..][..32];
    assert_eq!(numbers, [24, 0, 0, 60, 120, 180, 240, 300].map(u32::to_le_bytes).as_flattened());
}

#[test]
fn a_record_has_a_row_a_step_on_every_back_end() {
    let folder = store_folder();
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    for backend in devices().iter().map(|device| device.backend()) {
        let records = "--record law.elapsed=a.csv --record checks=a.csv --set settings.stride=0.0078125";
        assert_eq!(run(&folder, &format!("--steps 1100 --backend {backend} {records}")).status, 0);
        let text = read("a.csv");
        assert!(text.starts_with("step,law.elapsed [ms],checks.is_early\n1,7.8125,true\n2,15.625,true\n"), "{text}");
        assert_eq!((text.lines().count(), text.lines().last()), (1101, Some("1100,8593.75,true")));
    }
    let ran =
        run(&folder, "--steps 2 --record bodies[2].of=a.tsv --record bodies.age=b.csv --record bodies[7].age=c.csv");
    assert_eq!(read("a.tsv"), "step\tbodies[2].of\n1\t\n2\twater\n");
    assert!(read("b.csv").ends_with("bodies[7].age\n1,1,1,,,,,,\n2,2,2,1,,,,,\n"));
    assert_says(ran.err, "`bodies[7].age` had no value at any step");
}

#[test]
fn a_fault_leaves_old_files_alone_and_a_record_of_the_steps_before_it() {
    let folder = store_folder();
    fs::write(folder.path().join("a.csv"), "old").unwrap();
    let files = "--save bodies=a.csv --snapshot state --record law.elapsed=b.csv";
    assert_eq!(run(&folder, &format!("--steps 5 --backend cpu --set settings.stop=2 {files}")).status, 4);
    assert_eq!(names_in(&folder), ["a.csv", "b.csv", "store.lus"]);
    assert_eq!(fs::read_to_string(folder.path().join("a.csv")).unwrap(), "old");
    assert_eq!(fs::read_to_string(folder.path().join("b.csv")).unwrap(), "step,law.elapsed [ms]\n1,100.0\n2,200.0\n");
}

#[cfg(unix)]
#[test]
fn links_and_redirected_output_are_written_through() {
    let folder = store_folder();
    let path = |name| folder.path().join(name);
    fs::write(path("real.json"), "old").unwrap();
    std::os::unix::fs::symlink("real.json", path("link.json")).unwrap();
    let arguments = "run store.lus --steps 1 --record checks=/dev/stdout --save bodies.age=link.json --print checks";
    let out = fs::File::options().create(true).append(true).open(path("out")).unwrap();
    assert!(
        crate::support::command(folder.path())
            .args(arguments.split(' '))
            .stdout(out)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(fs::read_to_string(path("out")).unwrap(), "step,checks.is_early\n1,true\nchecks  { is_early = true }\n");
    assert_eq!(fs::read_to_string(path("real.json")).unwrap(), "[\n1,\n1\n]\n");
}

#[test]
fn a_file_that_cannot_be_written_is_refused_before_the_run() {
    let folder = store_folder();
    for (arguments, status, words) in [
        ("--save bodies=missing/a.csv", 1, "its folder does not exist"),
        ("--snapshot .", 1, "cannot write ."),
        ("--snapshot store.lus", 2, "is for programs"),
        ("--save bodies=a.npy", 2, "name a field"),
        ("--save bodies.mass=a.png", 2, "a lattice of 2 dimensions"),
        ("--save bodies=a.csv --save cells=./a.csv", 2, "two options would write it"),
        ("--record law=a.parquet", 2, "CSV or TSV"),
        ("--record law=a.csv --record law.elapse=b.csv", 2, "did you mean `elapsed`"),
    ] {
        let ran = run(&folder, &format!("--steps 1 --backend cpu --set settings.stop=0 {arguments}"));
        assert_eq!(ran.status, status, "{ran:?}");
        assert_says(ran.err, words);
        assert_eq!(names_in(&folder), ["store.lus"]);
    }
}

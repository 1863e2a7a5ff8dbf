//! What a load does to relations, and what it makes of damaged files.

use lusine_runtime::json;

use super::{STORE, assert_says, load, run, saved, simulation, store_folder};

#[test]
fn relations_follow_their_rows_by_key() {
    let mut store = simulation(STORE);
    load(&mut store, &[("components", "a.csv", b"name\ntar\nwater\nsalt\noil\n")]).unwrap();
    store.step(1).unwrap();
    assert_eq!(store.get("bodies.of").unwrap(), json!(["oil", "water"]));
    let error = load(&mut store, &[("components", "a.csv", b"name\nwater\n")]).unwrap_err();
    assert_says(error, "a.csv: `row(bodies, 0).of` names the row `oil` of `components`, which the new rows lack");
}

#[test]
fn relations_into_a_table_without_a_key_keep_their_positions() {
    let mut list = simulation(
        "struct item { integer n; }; table<item> items(rows = 3); relation<items> last = row(items, 2); void main() {}",
    );
    assert_says(load(&mut list, &[("items", "a.csv", b"n\n5\n6\n")]).unwrap_err(), "`last` names row 2 of `items`");
    load(&mut list, &[("items", "a.csv", b"n\n5\n6\n7\n")]).unwrap();
    assert_eq!(list.get("last.n").unwrap(), 7);
}

#[test]
fn files_are_loaded_together_in_any_order() {
    let mut files: [(&str, &str, &[u8]); 3] = [
        ("bodies.age", "c.json", b"[7, 8]"),
        ("bodies", "b.json", br#"{"other": 1, "bodies": [{"of": "tar", "position": [1, "2 km"]}, {"leader": 0}]}"#),
        ("components", "a.csv", b"name\ntar\n"),
    ];
    for _ in 0..files.len() {
        let mut store = simulation(STORE);
        load(&mut store, &files).unwrap();
        let columns = ["age", "of", "position", "leader"].map(|it| store.get(&format!("bodies.{it}")).unwrap());
        assert_eq!(json!(columns), json!([[7, 8], ["tar", null], [[1.0, 2000.0], [0.0, 0.0]], [null, 0]]));
        files.rotate_left(1);
    }
}

#[test]
fn an_empty_table_takes_its_rows_from_a_column() {
    let mut list =
        simulation("struct item { integer n; float x = 2; }; table<item> items(capacity = 4); void main() {}");
    load(&mut list, &[("items.n", "a.json", b"[5]")]).unwrap();
    assert_eq!(list.get("items").unwrap(), json!([{"n": 5, "x": 2.0}]));
    assert_says(load(&mut list, &[("items.x", "a.json", b"[1, 2]")]).unwrap_err(), "it has 2 rows, but `items` has 1");
}

#[test]
fn json_that_does_not_fit_is_refused() {
    let mut store = simulation(STORE);
    for (text, words) in [
        (r#"[{"position": [1, 2, 3]}]"#, "row 0: column `position`: expected a list of 2, found one of 3"),
        (r#"[{}, {"mass": [1]}]"#, "row 1, column `mass`: expected one value"),
        ("[3]", "expected an object"),
        ("[{},\n{\"mass\": NaN}]", "line 2: `NaN` is not JSON; write the text \"nan\""),
        (r#"[{"mass": -Infinity}]"#, "line 1: `Infinity` is not JSON"),
        ("[{\"age\": 1},\n{", "line 2"),
    ] {
        assert_says(load(&mut store, &[("bodies", "a.json", text.as_bytes())]).unwrap_err(), words);
    }
}

#[test]
fn a_truncated_file_is_refused_by_name() {
    let mut store = simulation(STORE);
    store.step(2).unwrap();
    for name in ["a.parquet", "a.arrow", "a.npy", "a.png", "a.json"] {
        let bytes = saved(&mut store, "cells.height", name);
        for length in [0, 7, bytes.len() / 3, bytes.len() / 2] {
            assert_says(load(&mut store, &[("cells.height", name, &bytes[..length])]).expect_err(name), name);
        }
    }
}

#[test]
fn the_command_loads_before_it_sets_and_starts() {
    let folder = store_folder();
    std::fs::write(folder.path().join("a.csv"), "age,mass,notes\n4,5,x\n").unwrap();
    std::fs::write(folder.path().join("a.xlsx"), b"PK\x03\x04").unwrap();
    let ran =
        run(&folder, "--steps 1 --set bodies.mass=6 --load bodies=a.csv --json --print bodies.age --print bodies.mass");
    assert_eq!(ran.out, "{\"bodies.age\":[5,1],\"bodies.mass\":[6.0,0.0]}\n");
    assert_says(ran.err, "warning: a.csv: the column `notes` is ignored");
    for (arguments, status, words) in [
        ("--load bodies=b.csv", 1, "cannot read b.csv"),
        ("--load cells=a.csv", 1, "no column has the header"),
        ("--load bodys=a.csv", 2, "did you mean `bodies`"),
        ("--load bodies=a.xlsx", 1, "workbook"),
        ("--load bodies=a.csv --unit bodies.mass=m", 2, "another dimension"),
        ("--load bodies=a.csv --unit cells.height=m", 2, "not a column that is being loaded"),
        ("--load law=a.csv", 2, "not a table or a column"),
    ] {
        let ran = run(&folder, &format!("--steps 1 {arguments}"));
        assert_eq!(ran.status, status, "{ran:?}");
        assert_says(ran.err, words);
    }
}

#[test]
fn the_first_bytes_tell_the_format_whatever_the_name() {
    let mut store = simulation(STORE);
    store.step(1).unwrap();
    for name in ["a.parquet", "a.arrow", "a.npy", "a.png", "a.csv"] {
        let mut fresh = simulation(STORE);
        load(&mut fresh, &[("cells.height", "a.out", &saved(&mut store, "cells.height", name))]).unwrap();
        assert_eq!(fresh.get("cells.height").unwrap(), store.get("cells.height").unwrap(), "{name}");
    }
}

#[test]
fn an_arrow_footer_that_claims_more_than_the_file_is_refused_unread() {
    let mut store = simulation(STORE);
    let mut bytes = saved(&mut store, "cells.height", "a.arrow");
    let last = bytes.len() - 7;
    bytes[last] = 0x7f;
    assert_says(
        load(&mut store, &[("cells.height", "a.arrow", &bytes)]).unwrap_err(),
        "its footer is missing or damaged",
    );
}

#[test]
fn a_palette_gives_labels_and_a_picture_without_a_range_warns() {
    // 3 by 2 pixels of 2 bits, in red, green and blue: 0, 1, 2 above 2, 2, 1.
    let (picture, mut store) = (include_bytes!("../../data/palette.png").as_slice(), simulation(STORE));
    let warnings = load(&mut store, &[("cells.number", "a.png", picture), ("cells.height", "a.png", picture)]).unwrap();
    assert_eq!(store.get("cells.number").unwrap(), json!([2, 2, 1, 0, 1, 2]));
    assert_eq!(store.get("cells[0, 1].height").unwrap(), 0.2126);
    assert_eq!(warnings.len(), 1);
    assert_says(&warnings[0], "it gives no range, so black is 0 and white is 1 m");
}

#[test]
fn metadata_gives_astropys_units_and_pandas_index() {
    let mut store = simulation(STORE);
    // A `QTable` with masses of 1.5 and 2 in grams.
    load(&mut store, &[("bodies", "a.parquet", include_bytes!("../../data/astropy.parquet"))]).unwrap();
    assert_eq!(store.get("bodies.mass").unwrap(), json!([0.0015, 0.002]));
    // A frame whose index is `RangeIndex(10, 30, 10, name="age")`.
    load(&mut store, &[("bodies", "a.parquet", include_bytes!("../../data/indexed.parquet"))]).unwrap();
    assert_eq!(store.get("bodies.age").unwrap(), json!([10, 20]));
}

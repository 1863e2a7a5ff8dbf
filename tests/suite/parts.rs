//! Lattices in parts, in one process. `.ci/parts` tries several processes.

use lusine_compiler::flow::Entry;
use lusine_compiler::split::{Node, Part, Schedule};
use lusine_runtime::{Device, ErrorKind, Program, Simulation, internal, json};

use crate::support::{folder_with, gpu, lusine};

/// Stencils under a condition and in a loop, a source, a probe, every kind of fold, and rows that sample the lattice.
const TANK: &str = "
struct site { float heat = 2; float dye; integer mark; bool lit; };
lattice<site, 2> cells(size = { 19, 23 }, boundary = BOUNDARY);
struct buoy { vector<float<m>, 2> place; float seen; };
table<buoy> buoys(capacity = 30, rows = 7, full = drop);
float total;
float probe;
relation<cells> hottest;
integer lit;
host float wind = 0.7;

void start()
{
  cells.heat = lusine.random.uniform(index(cells));
  cells.dye = position(cells).y / 1 m;
  buoys.place = vector(2.5 m, 3.1 m) * float(index(buoys));
}

void main()
{
  cells[3, 11].heat += 0.5;
  for (integer i = 0; i < 3; i++) cells.heat += 0.1 * (at(cells.heat, 0, 2) + at(cells.heat, -1, -1) - 2 * cells.heat);
  if (lusine.step % 2 == 0) cells.lit = at(cells.heat, 0, 1) > cells.heat;
  cells.dye = sample(cells.dye, position(cells) - vector(0.3 m, wind * cells.heat * 1 m));
  cells.mark += 100 / (1 + coordinates(cells).y);
  total = sum(cells.heat * cells.dye);
  while (max(cells.dye) > 20) cells.dye *= 0.9;
  hottest = argmax(cells.heat);
  lit = count(cells) where cells.lit;
  probe = hottest.dye + cells[1, 22].heat;
  for (b in buoys) {
    b.seen = sample(cells.dye, b.place + vector(0 m, 1 m) * sample(cells.heat, b.place));
    b.place.y += 0.9 m;
    if (b.seen > 15) erase(b);
    else if (b.seen < 6) insert(buoys, { place = 2 * b.place, seen = cell(cells, b.place).heat });
  }
}";

fn tank(boundary: &str) -> String {
    TANK.replace("BOUNDARY", boundary)
}

fn in_parts(parts: u32) -> Device {
    internal::cpu_in_parts(None, parts)
}

fn after(source: &str, device: &Device, steps: u32) -> Simulation {
    let mut simulation = Simulation::new(&Program::from_text(source).unwrap(), device).unwrap();
    simulation.step(steps).unwrap();
    simulation
}

fn assert_alike(source: &str, steps: u32, devices: &[Device]) {
    let whole = after(source, &Device::reference(), steps).digest().unwrap();
    for device in devices {
        assert_eq!(after(source, device, steps).digest().unwrap(), whole, "{device:?}");
    }
}

fn schedule(source: &str, count: u32) -> Schedule {
    try_schedule(source, count).unwrap()
}

fn try_schedule(source: &str, count: u32) -> Result<Schedule, String> {
    let part = Some(Part { count, ..Part::default() });
    let settings = lusine_compiler::Settings { part, longest_column: 1 << 30, ..Default::default() };
    let program = Program::from_text(source).map_err(|error| error.to_string())?;
    Ok(lusine_compiler::flow(internal::checked(&program), &settings)
        .map_err(|error| error.to_string())?
        .schedule
        .unwrap())
}

#[test]
fn the_number_of_parts_changes_no_bit() {
    for (boundary, parts) in [("wall", 2), ("wrap", 3), ("fixed", 5), ("{ wrap, { wall, fixed } }", 23)] {
        assert_alike(&tank(boundary), 4, &[in_parts(parts)]);
    }
}

#[test]
fn doubles_are_summed_sampled_and_traded_whole() {
    assert_alike(
        &tank("wrap")
            .replace("float heat", "double heat")
            .replace("float dye", "double dye")
            .replace("float total", "double total")
            .replace("float probe", "double probe")
            .replace("float seen", "double seen")
            .replace("float<m>, 2> place", "double<m>, 2> place"),
        3,
        &[in_parts(3)],
    );
}

#[test]
fn parts_on_a_gpu_give_the_same_bits() {
    let source = "struct site { float heat; }; lattice<site, 3> cells(size = { 5, 4, 13 }, boundary = wrap); float total;
        void start() { cells.heat = lusine.random.uniform(index(cells)); }
        void main() { cells.heat += 0.1 * at(cells.heat, 0, 1, -1) - 0.2 * at(cells.heat, 1, 0, 1); total += sum(cells.heat); }";
    assert_alike(source, 5, &Vec::from_iter(gpu().map(|_| internal::gpus_in_parts(None, false, 3).unwrap())));
}

#[test]
fn a_long_line_is_summed_in_its_order() {
    let source = "struct site { float x; }; lattice<site, 1> line(size = 50021); float total;
        void main() { line.x = lusine.random.uniform(index(line) + lusine.step) + at(line.x, 1); total = sum(line.x); }";
    assert_alike(source, 2, &[in_parts(3)]);
}

#[test]
fn a_column_that_is_made_from_coordinates_alone_has_a_halo_too() {
    let source = "struct site { integer x; integer y; integer z; }; lattice<site, 1> rod(size = 64);
        void main() { rod.z += at(rod.y, 2); rod.x = index(rod); rod.y = at(rod.x, -3); }";
    assert_alike(source, 12, &[in_parts(3)]);
    assert_alike(&source.replace("rod.z += at(rod.y, 2);", ""), 1, &[in_parts(3)]);
}

#[test]
fn multigrid_runs_in_parts() {
    let source = "struct site { float x; }; lattice<site, 2> cells(size = { 6, 13 }, boundary = { wrap, fixed });
        lusine.solvers.report solve;
        void main() { lusine.solvers.poisson(cells.x, lusine.random.uniform(index(cells)) / 1 m2, solve); }";
    assert_alike(source, 1, &[in_parts(2)]);
}

#[test]
fn halos_grow_and_what_the_host_writes_reaches_them() {
    let run = |device: &Device| {
        let mut tank = after(&tank("wrap"), device, 1);
        tank.set("wind", 17).unwrap();
        tank.set("cells[4, 7].heat", json!(9.0)).unwrap();
        tank.step(2).and_then(|()| tank.digest()).unwrap()
    };
    assert_eq!(run(&in_parts(3)), run(&Device::reference()));
}

#[test]
fn steps_of_stencils_and_sources_share_an_exchange() {
    let source = "struct site { float x; }; lattice<site, 2> cells(size = { 40, 2048 });
        void main() { cells[3, 1024].x += 1; cells.x += 0.1 * (at(cells.x, 0, 1) - at(cells.x, 0, -1)); }";
    let schedule = schedule(source, 2);
    assert!(matches!(schedule.routines[&Entry::Step][..], [Node::Run(_)]));
    assert_eq!(Vec::from_iter(schedule.slabs.values().map(|slabs| slabs.halo)), [8]);
    assert_eq!(after(source, &in_parts(2), 41).digest().unwrap(), after(source, &Device::cpu(), 41).digest().unwrap());
}

#[test]
fn folds_that_do_not_need_one_another_share_a_trade() {
    let source = "struct site { float x; }; lattice<site, 2> cells; float a; float b; float c;
        void main() { a = sum(cells.x); b = max(cells.x); c = sample(cells.x, vector(a, b) * 1 m); }";
    let nodes = &schedule(source, 4).routines[&Entry::Step];
    assert_eq!(nodes.iter().filter(|node| matches!(node, Node::Share(_))).count(), 2);
}

#[test]
fn a_fault_in_one_part_stops_all_and_names_its_row() {
    let source = "struct site { integer n = 9; }; lattice<site, 2> cells(size = { 4, 10 });
        void start() { cells[1, 8].n = 3; }
        void main() { cells.n -= 1 + 0 * (1 / cells.n) + 0 * at(cells.n, 0, 1); }";
    let mut simulation = after(source, &in_parts(3), 0);
    let error = simulation.step(50).unwrap_err();
    let fault = error.fault().unwrap();
    assert_eq!((fault.step, fault.row, fault.line, simulation.steps().unwrap()), (3, Some(33), 3, 3));
}

#[test]
fn what_cannot_be_split_is_refused_with_its_line() {
    let head = "struct site { float x; integer kind; }; lattice<site, 1> cells(size = 100);
        struct bin { float x; }; table<bin> bins(capacity = 500, rows = 4);\nvoid main() {\n";
    for (statement, reason) in [
        ("bins.x = sum(cells.x) by row(bins, cells.kind);", "put in groups"),
        ("for (b in bins) b.x = sum(cells.x * b.x);", "folds over all"),
        ("for (c in cells) if (c.x > 0) insert(bins, { x = c.x });", "insert rows"),
    ] {
        let program = Program::from_text(&format!("{head}{statement} }}")).unwrap();
        let error = Simulation::new(&program, &in_parts(2)).unwrap_err();
        let message = error.to_string();
        assert!(
            error.kind() == ErrorKind::Refused && message.contains(reason) && message.contains(".lus:4:"),
            "{message}"
        );
    }
}

#[test]
fn a_lattice_of_more_cells_than_integers_refuses_only_positions_and_integer_counts() {
    let split = |statement: &str| {
        let head =
            "struct site { float x; }; lattice<site, 3> cells(size = 4096); float a; integer n; relation<cells> r;";
        try_schedule(&format!("{head} lusine.solvers.report solve;\nvoid main() {{ {statement} }}"), 512)
    };
    let schedule = split(
        "cells[1, 2, 4095].x += mean(cells.x); cells.x = sample(cells.x, position(cells) * 0.5);
        lusine.solvers.conjugate_gradients(cells.x, 2 * cells.x - at(cells.x, 0, 0, 1), 1.0, solve);",
    );
    assert_eq!(Vec::from_iter(schedule.unwrap().slabs.values().map(|slabs| slabs.own_rows(511).end)), [1 << 36]);
    for statement in [
        "cells.x = float(index(cells));",
        "n = count(cells);",
        "n = index(cells[1, 2, 3]);",
        "r = cells[1, 2, 3];",
        "a = argmax(cells.x).x;",
        "a = float(capacity(cells));",
    ] {
        let message = split(statement).unwrap_err();
        assert!(message.contains("limit of 2147483647 rows") && message.contains(".lus:2:"), "{message}");
    }
}

#[test]
fn what_a_vast_lattice_allows_gives_the_same_bits() {
    let source = "struct site { float x; float y; }; struct buoy { float seen; }; table<buoy> buoys(rows = 3);
        lattice<site, 2> cells(size = { 6, 13 }, boundary = BOUNDARY); float a; double b; lusine.solvers.report solve;
        void start() { cells.y = sin(position(cells).x / 1 m) + float(coordinates(cells).y % 4); }
        void main() {
          cells[2, 12 - lusine.step].y += cells[1, 3].y + cell(cells, vector(2.2 m, 7.1 m)).x;
          a += mean(cells.y) + (mean(cells.y) where cells.y > 1) + float(count(cells));
          b += double(count(cells) where cells.y > 1) + sample(cells.y, vector(2.2 m, 9.3 m));
          cells.x += sample(cells.y, vector(4.1 m, 12.9 m)) + at(at(cells.y, 1, 0), 0, -2);
          cells.y = sample(cells.y, position(cells) - vector(0.3 m, 2 m * cells.y)) - at(cells.x, 1, integer(cells.y));
          buoys.seen = sample(cells.y, vector(1 m, 5 m) * float(index(buoys)));
          lusine.solvers.poisson(cells.x, cells.y / 1 m2, solve, 1e-9, 9);
        }";
    for (boundary, parts) in [("wrap", 2), ("{ wall, fixed }", 3)] {
        assert_alike(&source.replace("BOUNDARY", boundary), 2, &[internal::cpu_with_vast_from(20, parts)]);
    }
    let numbered = Program::from_text(&tank("wall")).unwrap();
    let refusal = Simulation::new(&numbered, &internal::cpu_with_vast_from(20, 2)).unwrap_err().to_string();
    assert!(refusal.contains("other than by its coordinates"), "{refusal}");
}

#[test]
fn the_end_of_a_part_is_no_edge_to_code_that_only_asks_for_one() {
    let source = "struct site { bool last; }; lattice<site, 2> cells(size = { 3, 9 }, boundary = fixed);
        void main() { cells.last = at(index(cells), 1, 1) < 0; }";
    assert_alike(source, 1, &[in_parts(3)]);
}

#[test]
fn tiles_march_past_the_ends_of_parts_on_a_gpu() {
    for boundary in ["wall", "{ wrap, wall, fixed }"] {
        let source = format!(
            "struct site {{ integer n; }}; lattice<site, 3> cells(size = {{ 9, 7, 190 }}, boundary = {boundary});
            void start() {{ cells.n = index(cells); }}
            void main() {{ cells.n += 3 * at(cells.n, 0, 1, -1) - 5 * at(cells.n, 1, 0, 1); }}"
        );
        assert_alike(&source, 11, &Vec::from_iter(gpu().map(|_| internal::gpus_in_parts(None, false, 3).unwrap())));
    }
}

#[test]
fn files_and_snapshots_do_not_depend_on_the_parts() {
    let folder = folder_with(&[("tank.lus", &tank("wall"))]);
    let run = |arguments: &str| {
        let ran = lusine(
            folder.path(),
            &Vec::from_iter(format!("run tank.lus --backend cpu --digest --print cells {arguments}").split(' ')),
        );
        assert_eq!(ran.status, 0, "{ran:?}");
        ran.out
    };
    let read = |name: &str| std::fs::read(folder.path().join(name)).unwrap();
    let tables = ["vti", "csv", "json", "parquet", "arrow"];
    let outputs = |name: &str| {
        let saves = tables.map(|kind| format!(" --save cells={name}.{kind}")).concat();
        format!("--steps 2 --snapshot {name}.snapshot --save cells.dye={name}.npy --save cells.dye={name}.png{saves}")
    };
    assert_eq!(run(&format!("{} --parts 3", outputs("split"))), run(&outputs("whole")));
    for kind in tables.into_iter().chain(["snapshot", "npy"]) {
        assert!(read(&format!("whole.{kind}")) == read(&format!("split.{kind}")), "{kind}");
    }
    for load in ["cells.heat=split.npy", "cells.heat=split.png", "cells=split.arrow", "cells=split.json --json"] {
        let onward = format!("--steps 1 --resume split.snapshot --load {load}");
        assert_eq!(run(&format!("{onward} --parts 2")), run(&onward));
    }
}

#[test]
fn a_long_file_loads_into_parts_with_its_relations_or_changes_nothing() {
    let source = "struct metal { text name; }; table<metal> metals(capacity = 4, key = name);
        struct site { integer n = 5; float x = 2; relation<metals> kind; }; lattice<site, 2> cells(size = { 512, 513 });
        void main() {}";
    let row = |row: usize| {
        format!(
            "{},{}\n",
            if row.is_multiple_of(7) { String::new() } else { row.to_string() },
            ["tin", "zinc"][row % 2]
        )
    };
    let good = String::from_iter(["n,kind\n".to_owned()].into_iter().chain((0..512 * 513).map(row)));
    let bad = good.replace("\n262200,tin", "\n262200,tim");
    let folder =
        folder_with(&[("good", &good), ("bad", &bad), ("two", "name\ntin\nzinc"), ("turned", "name\nzinc\ntin")]);
    let load = |simulation: &mut Simulation, loads: &[(&str, &str)]| {
        let source =
            |(place, file): &(&str, &str)| (place.to_string(), lusine_files::Source::File(folder.path().join(file)));
        lusine_files::load(simulation, loads.iter().map(source).collect(), &[], &mut Vec::new())
    };
    let mut split = after(source, &in_parts(3), 0);
    split.set("cells[9, 512].x", 8).unwrap();
    let before = split.digest().unwrap();
    let refusal = load(&mut split, &[("cells", "bad"), ("metals", "two")]).unwrap_err().to_string();
    assert!(refusal.contains("bad:262202:2") && refusal.contains("`tim`"), "{refusal}");
    assert_eq!(split.digest().unwrap(), before);
    let mut whole = after(source, &Device::cpu(), 0);
    for simulation in [&mut split, &mut whole] {
        load(simulation, &[("cells", "good"), ("metals", "two")]).unwrap();
        load(simulation, &[("metals", "turned")]).unwrap();
    }
    assert_eq!(split.get("cells[9, 512]").unwrap(), json!({ "n": 262153, "x": 2.0, "kind": "zinc" }));
    assert_eq!(split.digest().unwrap(), whole.digest().unwrap());
}

#[test]
fn lattices_of_several_pieces_are_saved_loaded_and_resumed() {
    let source = |more: &str| {
        format!(
            "struct site {{ vector<double, 4> x; bool lit; {more} }}; lattice<site, 2> cells(size = {{ 521, 1031 }});
            void main() {{ cells.x[2] = double(index(cells)) / 7; cells.lit = index(cells) % 3 == 0; }}"
        )
    };
    let (folder, grown) = (folder_with(&[]), source("float gained = 3;"));
    let [snapshot, array] = ["a.snapshot", "a.npy"].map(|name| folder.path().join(name));
    let mut first = after(&source(""), &in_parts(2), 1);
    first.snapshot(&snapshot).unwrap();
    lusine_files::save(&mut first, "cells.x", &array).unwrap();
    let mut second = after(&grown, &in_parts(3), 0);
    assert_eq!(second.resume(&snapshot).unwrap(), ["cells.gained"]);
    second.set("cells[200, 1030].x[2]", 0).unwrap();
    let sources = vec![("cells.x".to_owned(), lusine_files::Source::File(array))];
    lusine_files::load(&mut second, sources, &[], &mut Vec::new()).unwrap();
    assert_eq!(second.digest().unwrap(), after(&grown, &Device::cpu(), 1).digest().unwrap());
}

#[test]
fn the_last_periodic_snapshot_outlives_a_fault() {
    let folder = folder_with(&[("a.lus", "output integer n; void main() { assert(n < 11); n += 1; }")]);
    let run =
        |arguments: &str| lusine(folder.path(), &Vec::from_iter(format!("run a.lus --json {arguments}").split(' ')));
    assert_eq!(run("--steps 20 --snapshot a.snapshot --snapshot-every 4").status, 4);
    assert_eq!(run("--steps 0 --resume a.snapshot").out, "{\"n\":8}\n");
}

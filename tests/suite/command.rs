//! The command's streams, exit statuses and messages.

use std::process::Stdio;

use lusine_runtime::{Backend, Device, json};

use crate::support::{Ran, command, devices, finish, folder_with, gpu, lusine};

const POND: &str = r#"
output float<cm> level = 1 m;
struct { vector<float<km/h>, 2> wind = { 10 m/s, 0 }; bool calm; } weather;
struct fish { text name; float<g> mass = 2 kg; };
output table<fish> stock(key = name) = { { name = "carp" } };
struct site { float heat; };
lattice<site, 2> cells(size = 300);
output table<lusine.widget> panels = { lusine.value { { quantity = weather.wind, label = "the wind" } } };
void main() { level += 5 mm; }
"#;

const BROKEN: &str = "float<m> x = 1 s;\n";

fn run(arguments: &str) -> Ran {
    let folder = folder_with(&[("pond.lus", POND), ("broken.lus", BROKEN), ("also.lus", BROKEN)]);
    lusine(folder.path(), &shlex::split(arguments).unwrap())
}

#[track_caller]
fn assert_fails(ran: &Ran, status: i32, words: &[&str]) {
    assert_eq!((ran.status, ran.out.as_str()), (status, ""), "{}", ran.err);
    assert!(words.iter().all(|word| ran.err.contains(word)), "{} lacks one of {words:?}", ran.err);
}

#[test]
fn a_run_prints_outputs_and_value_widgets_with_their_units() {
    let ran = run("run pond.lus --steps 2 --backend reference");
    let expected =
        "level     101 cm\nstock     [\n  { name = \"carp\", mass = 2000 g },\n]\nthe wind  { 36, 0 } km/h\n";
    assert_eq!((ran.status, ran.out.as_str()), (0, expected), "{}", ran.err);
}

#[test]
fn json_maps_each_place_as_typed_to_its_value() {
    let ran = run(r#"run pond.lus --steps 1 --backend cpu --json --print weather --print 'stock["carp"].mass'"#);
    assert_eq!(ran.out, "{\"weather\":{\"wind\":[36.0,0.0],\"calm\":false},\"stock[\\\"carp\\\"].mass\":2000.0}\n");
}

#[test]
fn an_unknown_place_is_wrong_usage_and_the_nearest_is_suggested() {
    for (place, suggestion) in [("levle", "`level`"), ("weather.wnd", "`wind`"), ("calm", "`weather.calm`")] {
        assert_fails(&run(&format!("run pond.lus --steps 1 --print {place}")), 2, &[suggestion]);
    }
    assert_fails(&run("run pond.lus --steps 1 --backend cpu --print stock[crap]"), 2, &["no row", "`carp`"]);
}

#[test]
fn bad_options_are_wrong_usage() {
    let cases = [
        ("--set level", "`=`"),
        ("--set 'level=3 kg'", "kg"),
        ("--set weather.wind=1,2,3", "list of 2"),
        ("--set lusine.step=3", "cannot be written"),
        ("--define depth=3", "depth"),
        ("--size cells=3y4", "64x32"),
        ("--threads 0", "--threads"),
        ("--device any", "--backend gpu"),
    ];
    for (option, word) in cases {
        assert_fails(&run(&format!("run pond.lus --steps 1 --backend cpu {option}")), 2, &[word]);
    }
}

#[test]
fn check_reports_on_every_file() {
    assert_fails(&run("check broken.lus pond.lus absent.lus also.lus"), 1, &["broken.lus:1:", "absent", "also.lus:1:"]);
    assert_eq!(run("check pond.lus").status, 0);
}

#[test]
fn a_file_that_is_not_source_is_refused_by_name() {
    let folder = folder_with(&[("folder.lus/inside", "")]);
    std::fs::write(folder.path().join("latin.lus"), b"float x;\n// caf\xe9\n").unwrap();
    std::fs::write(folder.path().join("huge.lus"), vec![b' '; (16 << 20) + 1]).unwrap();
    for (file, cause) in [("folder.lus", "cannot read"), ("latin.lus", "line 2 is not UTF-8"), ("huge.lus", "16 MiB")] {
        assert_fails(&lusine(folder.path(), &["check", file]), 1, &[file, cause]);
    }
}

#[test]
fn imports_are_relative_to_the_importing_file() {
    let folder = folder_with(&[
        ("app/main.lus", "import \"laws/a.lus\";\noutput integer x;\nvoid main() { x = a(); }"),
        ("app/laws/a.lus", "import \"../b.lus\";\nimport \"../main.lus\";\ninteger a() { return b + 1; }"),
        ("app/b.lus", "const integer b = 41;"),
    ]);
    let ran = lusine(folder.path(), &["run", "app/main.lus", "--steps", "1", "--backend", "cpu"]);
    assert_eq!(ran.out, "x  42\n", "{}", ran.err);
}

#[test]
fn colour_is_for_terminals_and_no_color_is_honoured() {
    let folder = folder_with(&[("broken.lus", BROKEN)]);
    let is_coloured = |variables: &[&str]| {
        let mut check = command(folder.path());
        check.args(["check", "broken.lus"]).env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1")));
        finish(&mut check).err.contains('\x1b')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_reader_that_goes_away_is_no_error() {
    let folder = folder_with(&[("pond.lus", POND)]);
    for format in ["--json", "--digest"] {
        let mut run = command(folder.path());
        run.args(["run", "pond.lus", "--steps", "0", "--backend", "reference", "--print", "cells", format]);
        let mut child = run.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        drop(child.stdout.take());
        assert_eq!(child.wait().unwrap().code(), Some(0));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_table_too_large_for_memory_is_named() {
    let source = "struct big { matrix<float, 4, 4> a; vector<float, 32> b; vector<float, 32> c; vector<float, 32> d; };
        struct bigger { big a; big b; big c; big d; big e; big f; big g; big h; };
        table<bigger> giants(rows = 2000000000);
        void main() {}";
    let folder = folder_with(&[("big.lus", source)]);
    assert_fails(&lusine(folder.path(), &["run", "big.lus", "--steps=1", "--backend=reference"]), 5, &["`giants`"]);
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_gpu_auto_says_that_it_takes_the_cpu() {
    let folder = folder_with(&[("pond.lus", POND)]);
    let without_drivers = |arguments: &str| {
        let mut run = command(folder.path());
        run.envs(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, folder.path().join("no_driver.json"))));
        finish(run.args(arguments.split(' ')))
    };
    for arguments in ["run pond.lus --steps 1", "bench pond.lus --steps 1"] {
        let ran = without_drivers(arguments);
        assert_eq!((ran.status, ran.err.matches("runs on the CPU").count()), (0, 1), "{}", ran.err);
    }
    assert_fails(&without_drivers("run pond.lus --steps 1 --backend gpu"), 5, &["adapter"]);
}

#[test]
fn bench_reports_each_figure_on_every_back_end() {
    for backend in devices().iter().map(Device::backend) {
        let ran = run(&format!("bench pond.lus --steps 2 --json --backend {backend}"));
        let report: serde_json::Value = ran.out.parse().expect(&ran.err);
        assert_eq!((&report["backend"], &report["steps_per_batch"]), (&json!(backend.to_string()), &json!(2)));
        let figure = |name: &str| report[name].as_f64().unwrap();
        assert!(figure("fastest_step_seconds") <= figure("step_seconds"), "{report}");
        let positive = ["compile_seconds", "step_seconds", "single_step_seconds", "copy_bytes_per_second"];
        assert!(positive.iter().all(|name| figure(name) > 0.0), "{report}");
        assert!(figure("dispatches_per_step") > 0.0 || backend != Backend::Gpu, "{report}");
    }
}

#[test]
fn devices_lists_each_back_end() {
    let listed = run("devices").out;
    assert!(listed.contains("cpu") && listed.contains("reference"), "{listed}");
    if let Some(gpu) = gpu() {
        assert!(listed.contains(&gpu.name()), "{listed}");
        assert_fails(&run("run pond.lus --steps 1 --device 'no such card'"), 5, &["no such card"]);
    }
}

#[test]
fn a_widgets_expression_is_printed_and_is_no_part_of_the_state() {
    let plain = "struct s { float<m> x; }; table<s> t(rows = 3); void main() { t.x += float(index(t)) * 1 m; }";
    let widgets = "lusine.value { quantity = sum(t.x) / 2 s }, lusine.points { quantity = { t.x, 2 * t.x } }";
    let watched = format!("{plain} output table<lusine.widget> panels = {{ {widgets} }};");
    let folder = folder_with(&[("plain.lus", plain), ("watched.lus", &watched)]);
    let run = |words: &str| {
        let ran =
            lusine(folder.path(), &Vec::from_iter(format!("run --backend cpu --digest --json {words}").split(' ')));
        serde_json::from_str::<serde_json::Value>(&ran.out).expect(&ran.err)
    };
    let shown = run("watched.lus --steps 2 --snapshot kept.snapshot");
    assert_eq!(shown["sum(t.x) / 2 s"], 3.0);
    assert_eq!(shown["digest"], run("plain.lus --steps 2")["digest"]);
    assert_eq!(shown["digest"], run("plain.lus --steps 0 --resume kept.snapshot")["digest"]);
}

#[test]
fn a_run_that_prints_an_infinity_says_what_to_try() {
    let folder = folder_with(&[(
        "far.lus",
        "host float<m> far = 1e30 m;\noutput float<m2> area;\nvoid main() { area = far * far; }",
    )]);
    let run = |more: &[&str]| {
        lusine(folder.path(), &[&["run", "far.lus", "--steps", "1", "--backend", "cpu"], more].concat())
    };
    let lost = run(&["--json"]);
    assert_eq!(lost.out, "{\"area\":\"inf\"}\n");
    assert!(
        ["`area`", "`--trap-nan`", "`--precision double`"].iter().all(|word| lost.err.contains(word)),
        "{}",
        lost.err
    );
    let kept = run(&["--precision", "double", "--set", "far=1e100"]);
    assert_eq!((kept.out.as_str(), kept.err.as_str()), ("area  1e+200 m2\n", ""));
}

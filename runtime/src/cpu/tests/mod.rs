//! The back end against the reference interpreter, with every set of vector instructions and with work split finely.

use std::hint::black_box;
use std::num::NonZeroUsize;

use super::vector::Vectors;
use super::{CpuEngine, Processor, beats_opening_a_gpu};
use crate::engine::{Engine, EngineOptions, Progress};
use crate::reference::ReferenceEngine;
use crate::{Compiler, Precision, Program};

fn compiled(text: &str, defines: &[(&str, &str)]) -> Program {
    let compiler = defines.iter().fold(Compiler::new(), |compiler, (name, value)| compiler.define(name, value));
    compiler.compile_text("test.lus", text).unwrap_or_else(|error| panic!("{error}"))
}

/// Every set of vector instructions as it is usually run, and the widest interpreted too.
fn processors() -> Vec<Processor> {
    let processor = |vectors, native, threads| Processor {
        vectors,
        native,
        threads: NonZeroUsize::new(threads).unwrap(),
        least_task: 1.0,
    };
    let each_width =
        Vectors::available().into_iter().zip([3, 1, 5]).map(|(vectors, threads)| processor(vectors, true, threads));
    each_width.chain([processor(Vectors::widest(), false, 2)]).collect()
}

fn engine(program: &Program, processor: Processor) -> CpuEngine {
    CpuEngine::on(processor, program.checked.clone(), &EngineOptions::default()).unwrap()
}

/// Every global and column, by name, after `start` and some steps.
fn outcome(program: &Program, engine: &mut dyn Engine, steps: u32) -> (Progress, Vec<(String, Vec<u32>)>) {
    engine.start().and_then(|()| engine.step(steps)).unwrap();
    let mut state = Vec::new();
    for (id, global) in program.checked.globals.iter() {
        state.push((global.name.clone(), engine.read_global(id).unwrap()));
    }
    for (id, table) in program.checked.tables.iter() {
        let rows = engine.row_count(id).unwrap();
        for word in 0..table.defaults.len() as u32 {
            state.push((format!("word {word} of {}", table.name), engine.read_column(id, word, 0..rows).unwrap()));
        }
    }
    (engine.progress().unwrap(), state)
}

fn assert_agrees(text: &str, defines: &[(&str, &str)], steps: u32) {
    assert_program_agrees(&compiled(text, defines), &format!("{defines:?}"), steps);
}

fn assert_program_agrees(program: &Program, case: &str, steps: u32) {
    let mut reference = ReferenceEngine::new(program.checked.clone(), &EngineOptions::default()).unwrap();
    let (wanted_progress, wanted) = outcome(program, &mut reference, steps);
    assert_eq!(wanted_progress.fault, None);
    for processor in processors() {
        let (progress, state) = outcome(program, &mut engine(program, processor), steps);
        assert_eq!(progress, wanted_progress, "{case} on {processor:?}");
        for ((name, got), (_, wanted)) in state.iter().zip(&wanted) {
            assert_eq!(got.len(), wanted.len(), "{name}, {case} on {processor:?}");
            let wrong = got.iter().zip(wanted).enumerate().find(|(_, (got, wanted))| got != wanted);
            assert_eq!(wrong, None, "{name}, {case} on {processor:?}");
        }
    }
}

/// A stencil program with other sizes and boundaries.
fn assert_stencil_agrees(text: &str, size: &str, boundary: &str, steps: u32) {
    let text = text.replace("size = 8", &format!("size = {{ {size} }}"));
    assert_agrees(&text.replace("boundary = wall", &format!("boundary = {{ {boundary} }}")), &[], steps);
}

#[test]
fn arithmetic_is_exact_on_awkward_operands() {
    assert_agrees(include_str!("arithmetic.lus"), &[], 1);
}

#[test]
fn arithmetic_on_doubles_is_exact_on_awkward_operands() {
    assert_agrees(include_str!("doubles.lus"), &[], 1);
}

#[test]
fn doubles_are_summed_in_order_in_groups_scatters_and_pairs() {
    let cases = [
        (include_str!("groups.lus"), Some(("size_of_group", "8"))),
        (include_str!("groups.lus"), Some(("size_of_group", "300"))),
        (include_str!("scatters.lus"), Some(("bins_in_all", "300"))),
        (include_str!("pairs.lus"), None),
    ];
    for (text, define) in cases {
        let compiler = define.iter().fold(Compiler::new(), |compiler, (name, value)| compiler.define(name, value));
        let program = compiler.precision(Precision::Double).compile_text("test.lus", text).unwrap();
        assert_program_agrees(&program, &format!("{define:?}"), 1);
    }
}

#[test]
fn neighbours_are_found_whatever_the_shape_of_the_blocks() {
    let text = include_str!("neighbours.lus");
    assert_stencil_agrees(text, "1, 2, 3", "wall, wrap, wall", 2);
    assert_stencil_agrees(text, "7, 9, 11", "wrap, fixed, wrap", 2);
    assert_stencil_agrees(text, "32, 16, 5", "fixed, wall, fixed", 1);
    assert_stencil_agrees(text, "2100, 2, 1", "wall, wrap, fixed", 1);
    assert_stencil_agrees(text, "9, 2, 1", "{ wall, fixed }, { fixed, wall }, { wall, fixed }", 1);
}

#[test]
fn tiles_of_a_plane_give_what_whole_passes_do() {
    assert_stencil_agrees(include_str!("plane.lus"), "256, 128", "wrap, wrap", 2);
    assert_stencil_agrees(include_str!("plane.lus"), "131, 251", "fixed, { wall, fixed }", 1);
}

#[test]
fn tiles_of_a_volume_give_what_whole_passes_do() {
    assert_stencil_agrees(include_str!("volume.lus"), "16, 64, 32", "wall, wrap, wrap", 1);
    assert_stencil_agrees(include_str!("volume.lus"), "23, 37, 39", "wrap, wall, fixed", 1);
}

#[test]
fn groups_of_any_size_are_summed_in_order() {
    for size in ["0", "2", "3", "8", "16", "300"] {
        assert_agrees(include_str!("groups.lus"), &[("size_of_group", size)], 2);
    }
}

#[test]
fn moving_groups_are_scattered_in_order() {
    for bins in ["5", "300", "12000"] {
        assert_agrees(include_str!("scatters.lus"), &[("bins_in_all", bins)], 2);
    }
    let program = compiled(include_str!("scatters.lus"), &[]);
    let step = engine(&program, processors()[0]).flow.to_string();
    assert_eq!((step.matches("scatter by").count(), step.matches("sort ").count()), (2, 0), "{step}");
}

#[test]
fn a_scattered_fault_counts_only_in_a_group_that_is_asked_for() {
    let text = "const integer asked = 0; struct bin { integer total; }; table<bin> bins(rows = 400);
        struct item { relation<bins> bin; }; table<item> items(rows = 2000);
        void main() {
          items.bin = row(bins, (index(items) + lusine.step) % 400);
          for (b in bins) if (index(b) < asked) b.total = sum(1000 / (index(items) - 1399)) by items.bin;
        }";
    for (asked, fault) in [("199", None), ("200", Some((0, Some(199))))] {
        let program = compiled(text, &[("asked", asked)]);
        for processor in processors() {
            let mut engine = engine(&program, processor);
            assert!(engine.flow.to_string().contains("scatter by"));
            assert_eq!(outcome(&program, &mut engine, 2).0.fault.map(|fault| (fault.step, fault.row)), fault);
        }
    }
}

#[test]
fn a_few_rows_share_their_long_folds_whatever_their_tables_room() {
    let text = "struct draw { float x; }; table<draw> draws(rows = 9001); float all;
        struct probe { float total; relation<draws> nearest; }; table<probe> probes(rows = 3, capacity = 5000);
        void start() { draws.x = 1 / float(1 + index(draws) * 37 % 1000); }
        void main() {
          probes.total = sum(draws.x * float(index(probes) + 1));
          probes.nearest = argmin(abs(draws.x - 0.01 * float(index(probes))));
          all = sum(probes.total);
        }";
    assert_agrees(text, &[], 1);
    let program = compiled(text, &[]);
    let mut engine = engine(&program, processors()[0]);
    engine.step(1).unwrap();
    assert!(engine.runner.pool().is_some());
}

#[test]
fn loads_in_loops_find_every_pattern_of_positions() {
    assert_agrees(include_str!("positions.lus"), &[], 1);
}

#[test]
fn folds_over_pairs_and_near_rows_keep_their_order() {
    assert_agrees(include_str!("pairs.lus"), &[], 1);
}

#[test]
fn rows_come_and_go_in_order() {
    assert_agrees(include_str!("births.lus"), &[], 4);
}

#[test]
fn every_workload_gives_the_references_bits() {
    let sizes = [
        ("wave", "182"),
        ("heat", "33"),
        ("mixtures", "700"),
        ("springs", "40"),
        ("crowd", "9"),
        ("sparks", "3000"),
        ("bodies", "270"),
        ("clusters", "3000"),
        ("jelly", "16"),
        ("lbm", "5"),
    ];
    for (workload, n) in sizes {
        let path = format!("{}/../benches/workloads/{workload}.lus", env!("CARGO_MANIFEST_DIR"));
        let steps = if workload == "bodies" { 1 } else { 9 };
        assert_program_agrees(&Compiler::new().define("n", n).compile_path(path).unwrap(), workload, steps);
    }
}

#[test]
fn the_same_fault_is_named_however_rows_are_split() {
    let text = "struct item { integer value; }; table<item> items(rows = 20000);
        void main() { for (i in items) { assert(index(i) % 4999 != 4000); i.value = 1 / (index(i) % 7001 - 7000); } }";
    let program = compiled(text, &[]);
    for processor in processors() {
        let fault = outcome(&program, &mut engine(&program, processor), 1).0.fault.unwrap();
        assert_eq!((fault.step, fault.row), (0, Some(4000)), "{processor:?}");
    }
}

fn keeps_subnormals() -> bool {
    (black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits() == 0x0040_0000
}

#[test]
fn the_float_mode_stays_inside_the_engine() {
    let program = compiled(include_str!("groups.lus"), &[]);
    let faulty = compiled("struct a { integer b; }; table<a> c(rows = 9000); void main() { c.b = 1 / c.b; }", &[]);
    // A thread of the host's pool runs the host's other jobs while it waits for the engine's threads.
    let host = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (program, processor) in
        processors().into_iter().flat_map(|processor| [(&program, processor), (&faulty, processor)])
    {
        let mut engine = engine(program, processor);
        host.scope(|scope| {
            scope.spawn(|_| assert!(keeps_subnormals()));
            outcome(program, &mut engine, 3);
            assert!(keeps_subnormals());
        });
        let own = engine.runner.pool().map(|pool| pool.broadcast(|_| keeps_subnormals()));
        let threads = processor.threads.get();
        assert_eq!(own, (threads > 1).then(|| vec![true; threads]));
    }
}

#[test]
fn small_work_starts_no_threads() {
    let program = compiled(include_str!("births.lus"), &[("first_rows", "20")]);
    let mut engine = CpuEngine::new(program.checked.clone(), &EngineOptions::default(), NonZeroUsize::MAX).unwrap();
    outcome(&program, &mut engine, 2);
    assert!(engine.runner.pool().is_none());
}

#[test]
fn a_profile_counts_the_passes_of_an_average_step() {
    let text = "struct item { float a; float b; }; table<item> items(rows = 100); float total;
        void main() { items.a += items.b; if (lusine.step % 2 == 0) total = sum(items.a); }";
    let mut engine = engine(&compiled(text, &[]), processors()[0]);
    let parts = engine.profile(10).unwrap();
    let costs: Vec<_> = parts.iter().map(|part| (part.dispatches, part.bytes)).collect();
    assert_eq!(costs, [(1.0, 1200.0), (0.5, 200.0)]);
    assert!(parts[0].statements.len() == 1 && parts[0].seconds > 0.0);
    assert_eq!(engine.progress().unwrap().steps, 10);
}

#[test]
fn a_table_too_large_for_memory_is_named() {
    let text = "struct wide { vector<float, 32> a; vector<float, 32> b; }; struct huge { wide a; wide b; wide c; };
        table<huge> giants(capacity = 2000000000); table<wide> few(rows = 2); void main() { }";
    let engine = CpuEngine::new(compiled(text, &[]).checked, &EngineOptions::default(), NonZeroUsize::MIN);
    // A system that promises any amount cannot refuse.
    let promises = std::fs::read_to_string("/proc/sys/vm/overcommit_memory").map_or(true, |mode| mode.trim() == "1");
    match engine {
        Err(error) => assert!(error.0.contains("1536000110592 of them for `giants`"), "{error}"),
        Ok(_) => assert!(promises),
    }
}

#[test]
fn only_small_runs_beat_opening_a_gpu() {
    let beats = |size, steps| {
        let text = include_str!("plane.lus").replace("size = 8", size);
        beats_opening_a_gpu(&compiled(&text, &[]).checked, steps)
    };
    assert!(beats("size = 16", u32::MAX));
    assert!(beats("size = 512", 3));
    assert!(!beats("size = 512", 100_000));
    assert!(!beats("size = 30000", 1));
}

//! `lusine test`.

use crate::support::{Ran, folder_with, lusine};

const FILES: &[(&str, &str)] = &[
    (
        "good/tank.lus",
        r#"host float<cm> inflow = 10 cm;
        float<m> level;
        struct { bool dry = true; } checks;
        void start() { level = 1 m; }
        void main() { level += inflow; checks.dry = level < 30 m; }
        test "Fills from its start" { inflow = 1 m; main(); assert(level == 2 m && lusine.step == 1); }
        test "starts afresh" { assert(level == 1 m && inflow == 10 cm); }"#,
    ),
    ("good/plain.lus", "float twice(float x) { return 2 * x; }"),
    (
        "asserts.lus",
        r#"float<m> depth = 0.25 m; const float<m> limit = 0.375 m;
        test "sinks" { assert(depth > 0 && depth * 2 < limit, "too deep"); }
        test "divides" { depth *= float(1 / integer(depth > 1 m)); }"#,
    ),
    ("faults.lus", "struct { bool fine = true; } checks;\nvoid main() { checks.fine = 1 / (3 - lusine.step) < 9; }"),
    ("broken.lus", "float<m> x = 1 s;"),
];

fn test(arguments: &str) -> Ran {
    lusine(folder_with(FILES).path(), &shlex::split(&format!("test --backend cpu {arguments}")).unwrap())
}

#[test]
fn each_test_has_a_line_and_a_fresh_state() {
    let ran = test("good");
    let expected = "ok    good/tank.lus: Fills from its start\nok    good/tank.lus: starts afresh\n\
                    ok    good/tank.lus: the checks hold for 200 steps\n\n3 passed, 0 failed\n";
    assert_eq!((ran.status, ran.out.replace('\\', "/").as_str()), (0, expected), "{}", ran.err);
}

#[test]
fn a_check_that_fails_is_named_with_its_step() {
    let ran = test("good --steps 40 --set 'inflow=1 m' --filter checks");
    assert_eq!(ran.status, 3);
    assert!(ran.err.contains("`dry` failed at step 28"), "{}", ran.err);
}

#[test]
fn a_failed_assert_shows_its_operands_with_their_units() {
    let ran = test("asserts.lus --filter sinks");
    for words in ["too deep", "asserts.lus:2:", "`depth * 2` is 0.5 m", "`limit` is 0.375 m"] {
        assert!(ran.err.contains(words), "{} lacks {words}", ran.err);
    }
    assert!(!ran.err.contains("is 0.25 m"), "the side that held is shown: {}", ran.err);
}

#[test]
fn refusal_outranks_a_fault_which_outranks_a_failed_test() {
    let cases = [("asserts.lus good", 3), ("asserts.lus faults.lus good", 4), ("broken.lus faults.lus good", 1)];
    for (paths, status) in cases {
        let ran = test(paths);
        assert_eq!(ran.status, status, "{paths}: {}", ran.err);
        assert!(ran.out.contains("\n3 passed"), "{}", ran.out);
    }
}

#[test]
fn a_filter_chooses_tests_by_name() {
    assert!(test("good asserts.lus --filter fills").out.ends_with("1 passed, 0 failed, 4 filtered out\n"));
}

#[test]
fn an_input_goes_to_the_files_that_have_its_name() {
    let ran = test("good asserts.lus --filter sinks --define limit=1 --set depth=0.3 --set inflow=2");
    assert_eq!(ran.status, 0, "{}", ran.err);
    for unknown in ["--define limt=1", "--size cells=4", "--set dept=1", "--resume state.snapshot"] {
        let ran = test(&format!("good asserts.lus {unknown}"));
        assert_eq!((ran.status, ran.out.as_str()), (2, ""), "{}", ran.err);
    }
}

#[test]
fn running_nothing_is_a_failure() {
    for arguments in ["good/plain.lus", "good good/plain.lus", "absent", "good --filter empties"] {
        assert_eq!(test(arguments).status, 1, "{arguments}");
    }
}

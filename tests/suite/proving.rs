//! `lusine prove`. How it reports a back end that differs is tested beside its code.

use crate::support::{Ran, devices, folder_with, lusine};

/// Proves a program, and gives the page too.
fn prove(source: &str, options: &[&str]) -> (Ran, String) {
    let folder = folder_with(&[("law.lus", source)]);
    let ran = lusine(folder.path(), &[&["prove", "law.lus", "--steps", "3"], options].concat());
    let page = std::fs::read_to_string(folder.path().join("build/law/proof.html"));
    let page = page.unwrap_or_else(|_| panic!("there is no page: {}", ran.err));
    (ran, page)
}

#[track_caller]
fn assert_has_line(text: &str, words: &[&str]) {
    assert!(text.lines().any(|line| words.iter().all(|word| line.contains(word))), "no line has {words:?}:\n{text}");
}

#[test]
fn the_back_ends_agree_and_a_fault_in_the_library_is_caught() {
    let source = r#"struct component { float<kg/m3> density; };
        table<component> components = { { density = 1000 kg/m3 }, { density = 3000 kg/m3 } };
        struct mixture { text name = "<b>"; float<kg/m3> density; };
        table<mixture> mixtures(rows = 1);
        struct part { relation<mixtures> mixture = row(mixtures, 0); float fraction = 1; relation<components> component; };
        table<part> parts = { { component = row(components, 0) }, { component = row(components, 1) } };
        struct { bool mixed = true; } checks;
        float unwatched;
        float tripled(float x) { return x * 3; }
        void main()
        {
          mixtures.density = lusine.properties.mixture_density(parts);
          checks.mixed = abs(row(mixtures, 0).density - 1500 kg/m3) < 1 g/m3;
          unwatched = tripled(2);
        }"#;
    let (ran, page) = prove(source, &[]);
    assert_eq!(ran.status, 0, "{}", ran.err);
    for device in &devices()[1..] {
        assert_has_line(&ran.out, &["same", &device.name(), "each of 3 steps"]);
    }
    assert_has_line(&ran.out, &["caught", "mixtures.lus:", "`==` becomes `!=`", "`mixed` fails at step 0"]);
    assert_has_line(&ran.out, &["survived", "law.lus:9:", "`3` grows by 1%", "ends differently"]);
    assert_has_line(&page, &["mixtures.density", "row 0 of 1", "same"]);
    assert!(page.contains("&lt;b&gt;") && !["<b>", "<script", "http", " src="].iter().any(|word| page.contains(word)));
}

#[test]
fn a_library_is_proved_by_its_tests_and_a_fault_that_hangs_is_caught() {
    let source = r#"integer steps_to(integer n) { integer steps; while (n > 0) { n -= 1; steps += 1; } return steps; }
        test "counts" { assert(steps_to(3) == 3); }"#;
    let (ran, _) = prove(source, &["--backend", "cpu"]);
    assert_eq!(ran.status, 0, "{}", ran.err);
    assert_has_line(&ran.out, &["caught", "`-=` becomes `+=`", "\"counts\" fails", "stopped"]);
    assert_has_line(&ran.out, &["caught", "`+=` becomes `-=`", "assertion failed"]);
    assert_has_line(&prove(source, &["--backend", "cpu", "--faults", "2"]).0.out, &["2 planted faults of", "possible"]);
}

#[test]
fn a_double_is_shown_with_both_its_words() {
    let (ran, page) = prove("output double third; void main() { third = double(1) / 3; }", &[]);
    assert_eq!(ran.status, 0, "{}", ran.err);
    assert_has_line(&page, &["third", "0.3333333333333333", "3fd5555555555555", "same"]);
}

#[test]
fn a_dropped_term_is_quoted_with_its_brackets() {
    let source = r#"float f(float x) { return ( (1 - x) * 2 - x) / 3 + x; } test "f" { assert(f(1) > 0); }"#;
    assert_has_line(&prove(source, &["--backend", "cpu"]).0.out, &["the term `( (1 - x) * 2 - x) / 3` is dropped"]);
}

#[test]
fn a_program_that_fails_as_written_is_not_proved() {
    for (condition, status) in [("lusine.step < 1", 3), ("1 / (1 - lusine.step) > 0", 4)] {
        let source = format!("struct {{ bool fine; }} checks; void main() {{ checks.fine = {condition}; }}");
        let (ran, page) = prove(&source, &["--backend", "cpu"]);
        assert_eq!(ran.status, status, "{}", ran.err);
        assert_has_line(&page, &["No fault was planted", "step 1"]);
    }
}

#[test]
fn no_fault_is_planted_that_the_units_would_refuse() {
    let source = r#"float<J> energy(float<kg> mass, float<m/s> speed, float share)
        { return speed > 0 ? share * mass * pow(speed, 2) / pow(share, 3) : 0 J; }
        test "runs" { assert(is_finite(energy(1 kg, 1 m/s, 1))); }"#;
    let out = prove(source, &["--backend", "cpu"]).0.out;
    for refused in ["before `mass`", "before `pow(speed, 2)`", "the power 2", "`0` becomes 1"] {
        assert!(!out.contains(refused), "{refused}:\n{out}");
    }
    for planted in ["`/` becomes `*` before `pow(share, 3)`", "the power 3", "`0 J` becomes 1"] {
        assert_has_line(&out, &["survived", planted]);
    }
}

#[test]
fn the_first_operation_that_a_float_cannot_hold_is_named() {
    let cases: [(&str, &[&str]); 6] = [
        ("pull = lusine.constants.gravitational_constant * sun * earth / far / far / 1 N;", &["overflows", "8.0e44"]),
        ("pull = 1 kg / sun * 1 kg / earth * 1e30;", &["loses its value", "8.3e-56"]),
        ("pull = length(vector(far, far) * 1e9) / far;", &["overflows", "a double does not"]),
        ("pull = normalize(vector(sun, earth)).x;", &["squares"]),
        ("pull = sum(i in rows(2): (i == 0 ? 1 : 1 m / far) * 1e-30 * 1e20);", &["loses its value", "6.7e-42"]),
        ("far += 1 km;", &["loses what it adds", "1.0e3"]),
    ];
    for (statement, words) in cases {
        let source = format!(
            "float<kg> sun = 2e30 kg; float<kg> earth = 6e24 kg; float<m> far = 1 au; float pull;
             void main() {{ pull = 1 + exp(-2 * pull); \n {statement} }}"
        );
        let (ran, page) = prove(&source, &["--backend", "cpu", "--faults", "0"]);
        assert_eq!(ran.status, 0, "{}", ran.err);
        assert_has_line(&ran.out, &[&["lost", "law.lus:3:", "step 0"], words].concat());
        assert_has_line(&page, words);
    }
}

#[test]
fn each_result_is_given_the_digits_that_survive_and_a_harmless_underflow_is_not_named() {
    let source = "struct cell { float fading = 1; }; table<cell> cells(rows = 2);
        float big = 1000; float half; float difference; integer whole;
        void main()
        {
          cells.fading *= index(cells) == 0 ? 0.5 : 1e-30;
          half = big / 2;
          difference = (big + 0.3) - big;
          whole = integer(difference * 1e6);
        }";
    let out = prove(source, &["--backend", "cpu", "--faults", "0"]).0.out;
    assert_has_line(&out, &["binary32", "after 3 steps"]);
    assert_has_line(&out, &["half", "every digit"]);
    assert_has_line(&out, &["difference", "4 digits"]);
    assert_has_line(&out, &["cells.fading", "7 digits"]);
    assert_has_line(&out, &["whole", "differs"]);
    assert!(!out.contains("lost"), "{out}");
}

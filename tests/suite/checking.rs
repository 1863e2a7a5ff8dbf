//! The checker: what it refuses, what it says, and what it tells editors.

use lusine_compiler::{CompileError, Compiled, Options, Source, analyse, compile};
use lusine_syntax::{Diagnostic, Sources, render};

use crate::support::{files_under, root};

pub fn source(name: &str, text: &str) -> Source {
    Source { name: name.into(), identity: name.into(), text: text.into() }
}

/// Compiles the first of some files, which may import the others.
pub fn compile_files(files: &[(&str, &str)], options: &Options) -> Result<Compiled, CompileError> {
    let mut loader = |_: &str, path: &str| {
        files.iter().find(|file| file.0 == path).map(|file| source(file.0, file.1)).ok_or("no such file".to_owned())
    };
    compile(source(files[0].0, files[0].1), &mut loader, options)
}

pub fn compile_text(text: &str) -> Result<Compiled, CompileError> {
    compile_files(&[("case.lus", text)], &Options::default())
}

pub fn refusal(outcome: Result<Compiled, CompileError>) -> (Sources, Vec<Diagnostic>) {
    match outcome {
        Err(CompileError::Refused { sources, diagnostics }) => (sources, diagnostics),
        Err(CompileError::Usage(message)) => panic!("wrong usage: {message}"),
        Ok(_) => panic!("the program was accepted"),
    }
}

fn rendered(text: &str) -> String {
    let (sources, diagnostics) = refusal(compile_text(text));
    render(&diagnostics, &sources, false)
}

/// Each `//! error: words` has one error on its line, which says those words, and there are no other errors.
#[test]
fn refused_programs_have_the_noted_errors_and_no_echoes() {
    let mut problems = Vec::new();
    for path in files_under(&root().join("tests/programs/refused"), "lus") {
        let text = std::fs::read_to_string(&path).unwrap();
        let (sources, diagnostics) = refusal(compile_text(&text));
        for (line, number) in text.lines().zip(1..) {
            let here = diagnostics.iter().filter(|diagnostic| sources.location(diagnostic.span).line == number);
            let said: Vec<_> = here
                .map(|error| {
                    format!(
                        "{}; {}",
                        error.message,
                        Vec::from_iter(error.hints.iter().map(|hint| &*hint.text)).join("; ")
                    )
                })
                .collect();
            match (line.split_once("//! error"), said.as_slice()) {
                (None, []) => {}
                (Some((_, words)), [only]) if only.contains(words.trim_start_matches([':', ' '])) => {}
                _ => problems.push(format!("{}:{number}: {line}\n  {said:?}", path.display())),
            }
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn a_unit_error_shows_where_each_unit_arose() {
    let text = "float<kPa> pressure;\nfloat<N> load;\nfloat<m> side;\nvoid main() { pressure = load / side; }\n";
    insta::assert_snapshot!(rendered(text));
}

#[test]
fn an_error_in_a_library_call_points_to_the_call() {
    let text = "struct stuff { float<kg> density; };\ntable<stuff> stuffs(rows = 1);\n\
        struct part { relation<stuffs> mixture; float fraction; relation<stuffs> component; };\n\
        table<part> parts(rows = 1);\nvoid main() { stuffs.density = lusine.properties.mixture_density(parts); }\n";
    let (sources, diagnostics) = refusal(compile_text(text));
    assert_eq!(sources.location(diagnostics[0].span).to_string(), "case.lus:5:66");
    assert_eq!(
        diagnostics[0].message,
        "in the field `component.density`, the units do not agree: expected `kg/m3`, found `kg`"
    );
}

#[test]
fn a_read_after_a_write_shows_both() {
    let text = "struct site { float heat; float change; };\nlattice<site, 1> rod;\nvoid main()\n{\n  for (c in rod) {\n    \
        c.heat += 1;\n    c.change = at(rod.heat, 1);\n  }\n}\n";
    insta::assert_snapshot!(rendered(text));
}

#[test]
fn a_call_that_fits_no_overload_says_why_for_each() {
    let text = "float size(float<m> x) { return x / 1 m; }\nfloat size(vector<float, 'n> v) { return length(v); }\n\
        float got = size(2 s);\n";
    insta::assert_snapshot!(rendered(text));
}

#[test]
fn an_import_sees_only_what_it_imports() {
    let files =
        [("a.lus", "import \"b.lus\"; using lusine.properties; float x;"), ("b.lus", "float f() { return x; }")];
    let (sources, diagnostics) = refusal(compile_files(&files, &Options::default()));
    assert_eq!(sources.location(diagnostics[0].span).to_string(), "b.lus:1:20");
}

#[test]
fn a_name_from_two_namespaces_must_be_written_in_full() {
    let compiled = |root| {
        let files = [
            ("a.lus", root),
            ("b.lus", "namespace b; const float k = 1;"),
            ("c.lus", "namespace c; const float k = 2;"),
        ];
        compile_files(&files, &Options::default())
    };
    let (_, diagnostics) = refusal(compiled("import \"b.lus\"; import \"c.lus\"; using b; using c; float x = k;"));
    assert_eq!(diagnostics[0].message, "`k` could be `b.k` or `c.k`");
    assert!(compiled("import \"b.lus\"; import \"c.lus\"; using b; using c; float x = c.k;").is_ok());
}

#[test]
fn only_the_library_that_is_named_is_read() {
    let files = |text| compile_text(text).unwrap().program.sources.files.into_iter().map(|file| file.name);
    assert_eq!(files("float x; void main() { x = sqrt(x); }").count(), 1);
    let read: Vec<_> = files("float x; void main() { x = exp(x); }").skip(1).collect();
    assert!(!read.is_empty() && read.iter().all(|name| name.starts_with("stdlib/elementary/")), "{read:?}");
}

#[test]
fn options_that_do_not_fit_are_wrong_usage() {
    let text = "const float<m> gap = 1 m; float speed; struct c { float x; };\n\
        lattice<c, 2> cells; lattice<c, 1> line(size = 3);";
    let usage = |options: Options| match compile_files(&[("case.lus", text)], &options) {
        Err(CompileError::Usage(message)) => message,
        other => panic!("{other:?}"),
    };
    let define =
        |name: &str, value: &str| usage(Options { defines: vec![(name.into(), value.into())], ..Options::default() });
    let size =
        |name: &str, sides: &[u32]| usage(Options { sizes: vec![(name.into(), sides.into())], ..Options::default() });
    assert_eq!(define("gapp", "1"), "the program has no constant `gapp`; did you mean `gap`?");
    assert!(define("speed", "1").contains("`--set`"));
    assert!(define("gap", "1 s").contains("expected a value in `m`"));
    assert!(size("line", &[4]).contains("declares its own size"));
    assert!(size("cells", &[4, 4, 4]).contains("has 2 dimensions"));
    assert!(size("cells", &[1 << 23, 1 << 23]).contains("limit"));
}

#[test]
fn unused_names_are_warned_of() {
    let warnings =
        |text| -> Vec<_> { compile_text(text).unwrap().warnings.into_iter().map(|each| each.message).collect() };
    let text = "const float spare = 1; const float _kept = 1; float shown; struct idle { float x; };\n\
        float helper(float a, float b, float _c) { float set; set = a; return a; }\n\
        void main() { for (i in rows(2)) {} shown == 1; }";
    assert_eq!(
        warnings(text),
        [
            "the constant `spare` is never used",
            "the type `idle` is never used",
            "the function `helper` is never used",
            "the parameter `b` is never used",
            "the local `set` is never used",
            "this value is never used",
        ]
    );
    assert_eq!(warnings("const float c = 1; float offered() { return 2; }"), [""; 0]);
}

#[test]
fn editors_learn_of_a_program_with_errors() {
    let text = "struct body { float<m> height; };\ntable<body> bodies(rows = 2);\n\
        void main() { auto pace = sum(bodies.height) / 2 s; pace = missing; bodies. }";
    let analysis = analyse(source("case.lus", text), &mut |_, _| Err(String::new()), &Options::default());
    let (facts, at) = (&analysis.facts, |span| analysis.sources.text(span));
    assert!(analysis.diagnostics.iter().any(Diagnostic::is_error));
    assert!(facts.types.iter().any(|(span, ty)| at(*span) == "pace" && ty == "float<m/s>"));
    assert!(facts.ranges.iter().any(|(span, table)| at(*span) == "sum(bodies.height)" && table == "bodies"));
    assert!(facts.definitions.iter().any(|(used, declared)| at(*used) == "height" && declared.start == 23));
    let last = text.rfind("bodies").unwrap() as u32;
    assert!(facts.members.iter().any(|(span, names)| span.start == last && names[0].0 == "height"));
}

#[test]
fn arithmetic_on_constants_that_leaves_the_range_of_a_float_is_warned_of() {
    let warnings = |code: &str| -> Vec<_> {
        let text = format!(
            "const float<J*s> hbar = 1.054e-34 J*s; const float<kg> sun = 2e30 kg; const float<kg> earth = 6e24 kg;
             const auto g = 6.674e-11 m3/kg/s2; struct body {{ float<kg> mass; }}; const body star = {{ mass = sun }};
             float x; {code}"
        );
        compile_text(&text).unwrap().warnings.into_iter().map(|each| each.message).collect()
    };
    let (large, small) = ("is too large for a float, and becomes infinite", "is too small for a float, and becomes 0");
    for (code, quoted, what) in [
        ("const auto c = hbar * hbar / (2 * earth);", "hbar * hbar", small),
        ("const auto c = pow(hbar, 2);", "pow(hbar, 2)", small),
        ("const auto c = g * sun * earth / pow(1.5e11 m, 2);", "g * sun * earth", large),
        ("auto c = star.mass * vector(earth, 1 kg);", "star.mass * vector(earth, 1 kg)", large),
        ("const auto c = length(vector(sun, earth));", "length(vector(sun, earth))", large),
        ("const auto c = sqrt(earth / sun - 1);", "sqrt(earth / sun - 1)", "is not a number"),
        ("const auto c = log(-2.0);", "log(-2.0)", "is not a number"),
        ("void start() { auto pull = g * sun; if (x > 0) x = pull * earth * x / (1 J * 1 m); }", "pull * earth", large),
    ] {
        assert_eq!(warnings(code), [format!("`{quoted}` {what}")], "{code}");
    }
    for code in [
        "const auto c = g * sun / pow(1.5e11 m, 2) * earth;",
        "const auto c = vector(infinity * 2, 1 / 0.0, nan + 1, (sun - sun) / earth);",
        "void start() { auto mass = sun; mass *= x; x = mass * sun / earth / 1 kg; }",
    ] {
        assert_eq!(warnings(code), [""; 0], "{code}");
    }
}

//! Any text, through the lexer, the parser, the checker, the drawing of diagnostics and the formatter.

#![no_main]

use libfuzzer_sys::fuzz_target;
use lusine_compiler::{CompileError, Options, Source, analyse, compile};
use lusine_syntax::{Diagnostic, FileId, Sources, format, parse, render};

fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if parse(FileId(0), &text).1.is_empty() {
        check_compiling(&text);
        check_formatting(&text);
    } else {
        // Only an editor's analysis takes a broken tree to the checker.
        let analysis = analyse(source("root.lus", &text), &mut load, &Options::default());
        check_drawing(&analysis.diagnostics, &analysis.sources);
    }
});

fn source(name: &str, text: &str) -> Source {
    Source { name: name.to_owned(), identity: name.to_owned(), text: text.to_owned() }
}

/// Every import that names a `.lus` file finds the same small library. Nothing is read from disk.
fn load(_: &str, path: &str) -> Result<Source, String> {
    let library =
        "namespace shapes; unit coin; struct box { float<m> side; }; float<'u> twice(float<'u> x) { return 2 * x; }";
    path.ends_with(".lus").then(|| source("shapes.lus", library)).ok_or_else(|| "there is no such file".to_owned())
}

fn check_compiling(text: &str) {
    match compile(source("root.lus", text), &mut load, &Options::default()) {
        Ok(compiled) => check_drawing(&compiled.warnings, &compiled.program.sources),
        Err(CompileError::Refused { sources, diagnostics }) => {
            assert!(diagnostics.iter().any(Diagnostic::is_error), "refused without an error");
            check_drawing(&diagnostics, &sources);
        }
        Err(CompileError::Usage(sentence)) => panic!("no options were given, yet: {sentence}"),
    }
}

/// Draws only the first and the last, since drawing is slow beside all else.
fn check_drawing(diagnostics: &[Diagnostic], sources: &Sources) {
    for diagnostic in diagnostics.first().into_iter().chain(diagnostics.last()) {
        let drawn = render(std::slice::from_ref(diagnostic), sources, false);
        assert!(drawn.contains(&sources.location(diagnostic.span).to_string()), "no place in: {drawn}");
    }
}

fn check_formatting(text: &str) {
    let once = format(FileId(0), text).expect("what parses can be formatted");
    assert_eq!(format(FileId(0), &once).as_ref(), Ok(&once), "a second formatting changed it");
}

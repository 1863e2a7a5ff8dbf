//! Tests of the lexer, the parser, the drawing of diagnostics and the formatter.

mod diagnostics;
mod format;
mod grammar;
mod limits;

use lusine_syntax::{Diagnostic, FileId, SourceFile, Sources, parse, render};

fn errors(text: &str) -> Vec<Diagnostic> {
    parse(FileId(0), text).1
}

fn sources(texts: &[(&str, &str)]) -> Sources {
    let file =
        |(name, text): &(&str, &str)| SourceFile { name: name.to_string(), text: text.to_string(), library: false };
    Sources { files: texts.iter().map(file).collect() }
}

fn drawn(text: &str) -> String {
    render(&errors(text), &sources(&[("program.lus", text)]), false)
}

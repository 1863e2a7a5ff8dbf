//! The formatter.
//!
//! It changes only the space between tokens. It keeps the writer's line breaks, sets spacing and indentation, places
//! braces, and breaks lines that are too long. A line that ends in a `//!` comment keeps its code.

mod breaks;
mod indent;
mod pieces;
mod spacing;
mod wrap;

use indent::Indenter;
use pieces::Piece;

use crate::lexer::{Kind, tokens};
use crate::lines::BYTE_ORDER_MARK;
use crate::parser::parse_with_roles;
use crate::{Diagnostic, FileId, Span};

/// The columns that code may fill. Comments and text are never broken.
const WIDTH: usize = 120;

/// Breaking a line can call for a brace on an earlier one to move, so layout is repeated until nothing does.
const MOST_PASSES: usize = 8;

/// Formats a file, or gives the errors that stop it from parsing.
pub fn format(file: FileId, text: &str) -> Result<String, Vec<Diagnostic>> {
    let (_, errors, roles) = parse_with_roles(file, text);
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut formatted = text.to_owned();
    for _ in 0..MOST_PASSES {
        let next = lay_out(&formatted, pieces::of(file, &formatted, &roles));
        if next == formatted {
            break;
        }
        let (_, errors, next_roles) = parse_with_roles(file, &next);
        if !errors.is_empty() || next_roles != roles || !code(file, &next).eq(code(file, text)) {
            let error = Diagnostic::error(Span::new(file, 0..0), "this file would not read the same once formatted");
            return Err(vec![error.hint("formatting may take a file past the limit on its size")]);
        }
        formatted = next;
    }
    Ok(formatted)
}

fn code(file: FileId, text: &str) -> impl Iterator<Item = &str> {
    tokens(file, text).filter(|token| token.kind != Kind::Comment).map(|token| &text[token.span.range()])
}

/// Writes the pieces out, with the byte-order mark and the first line end of `text`.
fn lay_out(text: &str, mut pieces: Vec<Piece>) -> String {
    breaks::settle(&mut pieces);
    let line_end = match text.find(['\r', '\n']).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    };
    let mut output = String::with_capacity(text.len());
    output.extend(text.starts_with(BYTE_ORDER_MARK).then_some(BYTE_ORDER_MARK));
    let mut indenter = Indenter::new();
    let mut start = 0;
    while start < pieces.len() {
        let indent = indenter.begin_line(&pieces, start);
        let end = wrap::line_end(&mut pieces, start, indent);
        if start > 0 && pieces[start].blank_before {
            output += line_end;
        }
        let mut column = 0;
        for index in start..end {
            let space = if index == start { indent } else { spacing::before(&pieces, index) };
            output.extend(std::iter::repeat_n(' ', space));
            output += pieces[index].text;
            indenter.pass(&pieces, index, column + space);
            column = pieces[index].column_after(column + space);
        }
        output += line_end;
        start = end;
    }
    output
}

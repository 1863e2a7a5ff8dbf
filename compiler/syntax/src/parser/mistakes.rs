//! Words for what the parser found in place of what it expected, with hints for habits from other languages.

use super::reader::Reader;
use crate::lexer::{Keyword, Kind};
use crate::{Diagnostic, Hint, Span};

/// The most characters of a token that a message quotes.
const QUOTED: usize = 40;

pub fn expected(reader: &Reader, what: &str, end: &str) -> Diagnostic {
    let at = reader.at;
    let Some(token) = reader.tokens.get(at) else {
        return Diagnostic::error(reader.gap(at), format!("expected {what}, found {end}"));
    };
    if token.kind == Kind::Unknown {
        return unknown(reader, token.span);
    }
    let hint = hint(reader, what);
    // What is missing at the end of a line is that line's fault, not the next one's.
    if hint.is_none() && at > 0 && reader.starts_line(at) && !reader.begins_item() {
        return Diagnostic::error(reader.gap(at), format!("expected {what} after {}", quote(reader.written(at - 1))));
    }
    let error = Diagnostic::error(token.span, format!("expected {what}, found {}", quote(reader.written(at))));
    hint.into_iter().fold(error, |error, hint| error.hint(Hint::from(hint).fix_if(fix(reader, what))))
}

impl Reader<'_> {
    fn begins_item(&self) -> bool {
        self.roles[self.at] == super::Role::Start
    }
}

fn quote(written: &str) -> String {
    match written.char_indices().nth(QUOTED) {
        Some((cut, _)) => format!("`{}…`", &written[..cut]),
        None => format!("`{written}`"),
    }
}

fn hint(reader: &Reader, what: &str) -> Option<&'static str> {
    let at = reader.at;
    let previous = at.checked_sub(1).map_or("", |previous| reader.written(previous));
    let ends_statement = what == "`;`";
    Some(match (previous, reader.written(at), reader.written(at + 1)) {
        (_, "else", _) => "an `else` follows the one statement or block of an `if`",
        (_, "where", _) => "`where` follows a fold directly: `(argmax(t.mass) where t.alive).name`",
        _ if reader.starts_line(at) => return None,
        (_, "and" | "or", _) | ("and" | "or" | "not", ..) => "write `&&` for and, `||` for or and `!` for not",
        (_, "by" | "within", _) => "a fold has one `by` or `within`, straight after its brackets and before `where`",
        (_, next, _) if previous.ends_with('.') && next.starts_with('.') => {
            "there are no ranges: write `rows(n)` for all at once, or `for (integer i = 0; i < n; i++)` in turn"
        }
        ("*", "*", _) => "write a power as `pow(x, y)`",
        ("&" | "|" | "^" | "<<", "=", _) | (">", ">=", _) => "there is no such assignment; write `a = a | b`",
        ("==" | "!=", "=", _) => "compare with `==` or `!=`",
        (_, "=", _) if what.contains(')') => "an assignment is not a value; compare with `==`",
        (_, "=", _) if what.contains('}') => "only a field's name can stand before `=` here; an enum has no numbers",
        (_, "++" | "--" | "+=" | "-=" | "*=" | "/=" | "%=" | "=", _) if what != "a name" && !reader.begins_item() => {
            "an assignment is a statement of its own, not a value"
        }
        (_, "+", _) if what == "a value" => "there is no `+` before a value; leave it out",
        (_, "[", _) if what == "a value" => "write a vector in braces, `{ 1, 2 }`, or as `vector(1, 2)`",
        (_, "[", _) => "the length is part of the type: `vector<float, 3> v`, or `vector<relation<nodes>, 4> corners`",
        (_, ",", _) if ends_statement => "declare or assign one thing at a time",
        (_, ":", ":") => "names are joined by a dot: `lusine.constants`",
        (_, ":", _) if what.contains('}') => "give a field its value with `=`: `{ mass = 1 kg }`",
        (_, ":", _) if reader.in_head => "a row loop is written `for (row in table)`",
        (_, ":", _) => "a type comes before its name, `float<m> x`, and an argument is named with `=`",
        (_, ";", _) if what.contains('}') => "commas separate the items in these braces",
        ("if" | "while" | "for", ..) => "brackets go round what follows `if`, `while` and `for`",
        ("elif" | "switch" | "do", ..) => {
            "the statements that choose and repeat are `if`, `else if`, `while` and `for`"
        }
        (_, "(", _) if what == "a name" => "a function begins with its result's type, or with `void`: `void main()`",
        (_, "=" | "+=" | "-=", _) if what == "a name" => {
            "a declaration begins with a type, `float x = 1;`, and statements stand in a function"
        }
        (_, "," | ")", _) if what == "a name" => "a parameter has a type and a name: `float<m> height`",
        (")", ..) if reader.kind(at) == Kind::Name => "a unit follows only a number; multiply by one: `(a + b) * 1 m`",
        _ if matches!(reader.kind(at), Kind::Keyword(word) if word.may_name_a_field()) && what == "a value" => {
            "this word is reserved; it can name a field, but no other value"
        }
        _ if reader.kind(at) == Kind::Keyword(Keyword::Void) => "`void` is only the result of a procedure",
        _ => return None,
    })
}

fn unknown(reader: &Reader, span: Span) -> Diagnostic {
    let written = reader.written(reader.at);
    if written.starts_with("/*") {
        return Diagnostic::error(Span { end: span.start + 2, ..span }, "this comment is never closed")
            .hint("end it with `*/`");
    }
    let character = written.chars().next().unwrap_or_default();
    let error = if character.is_ascii_graphic() {
        Diagnostic::error(span, format!("unexpected character `{character}`"))
    } else {
        Diagnostic::error(span, format!("unexpected character U+{:04X}", u32::from(character)))
    };
    let hint = match character {
        '#' => "a comment begins with `//`, and another file is read with `import \"path.lus\";`",
        '\'' | '`' | '“' | '”' | '‘' | '’' => "text stands between straight double quotes: `\"water\"`",
        '°' => "write `deg` for an angle, and `degC` or `degF` for a temperature",
        '²' | '³' | '⁻' | '¹' => "write a unit's power in plain digits: `m2`, `s^-1`",
        '×' | '·' | '⋅' => "multiply with `*`",
        '−' | '–' | '—' => "subtract with `-`",
        '≤' | '≥' | '≠' => "compare with `<=`, `>=` and `!=`",
        _ if character.is_whitespace() => "it looks like a space but is not one; type a plain space",
        _ => return error,
    };
    error.hint(Hint::from(hint).fix_if(fix(reader, "")))
}

/// Our spelling of the word or sign at fault, with the span that it replaces.
fn fix(reader: &Reader, what: &str) -> Option<(Span, &'static str)> {
    let at = reader.at;
    let previous = at.checked_sub(1).map_or("", |previous| reader.written(previous));
    let here = at..at + 1;
    let (tokens, ours) = match (previous, reader.written(at), reader.written(at + 1)) {
        (_, "and", _) => (here, "&&"),
        (_, "or", _) => (here, "||"),
        ("==" | "!=", "=", _) => (here, ""),
        (_, "=", _) if what.contains(')') => (here, "=="),
        (_, "+", _) if what == "a value" => (here, ""),
        (_, ":", ":") => (at..at + 2, "."),
        (_, ":", _) if what.contains('}') => (here, " ="),
        (_, ":", _) if reader.in_head => (here, "in"),
        (_, ";", _) if what.contains('}') => (here, ","),
        (_, "°", "C") => (at..at + 2, "degC"),
        (_, "°", "F") => (at..at + 2, "degF"),
        (_, "°", _) => (here, "deg"),
        (_, "×" | "·" | "⋅", _) => (here, "*"),
        (_, "−" | "–" | "—", _) => (here, "-"),
        (_, "≤", _) => (here, "<="),
        (_, "≥", _) => (here, ">="),
        (_, "≠", _) => (here, "!="),
        (_, "²", _) => (here, "2"),
        (_, "³", _) => (here, "3"),
        (_, written, _) if written.trim().is_empty() => (here, " "),
        _ => return None,
    };
    Some((reader.cover(tokens), ours))
}

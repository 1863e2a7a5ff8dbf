//! Sources that are very long, very deep or cut short.

use lusine_syntax::{NESTING_LIMIT, SOURCE_LIMIT};

use crate::{drawn, errors};

/// Ways to nest: what comes before, what opens a level, the middle, what closes a level, and what comes after.
const NESTINGS: &[[&str; 5]] = &[
    ["float x = ", "(", "1", ")", ";"],
    ["float x = ", "- ", "1", "", ";"],
    ["float x = ", "f(", "1", ")", ";"],
    ["float x = ", "{", "1", "}", ";"],
    ["float x = ", "a[", "1", "]", ";"],
    ["float x = ", "a ? ", "1", " : 2", ";"],
    ["float x = ", "count(t) where ", "a", "", ";"],
    ["float x = ", "a || b && c | d ^ e & f == g < h << i + j * (", "1", ")", ";"],
    ["", "vector<", "bool", ", 2>", " x;"],
    ["", "struct { ", "bool", " x; }", " x;"],
    ["float<", "(", "m", ")", "> x;"],
    ["void f() {", "{", "", "}", "}"],
    ["void f() {", "if (a) ", "b();", "", "}"],
    ["void f() {", "while (a) { ", "b();", "}", "}"],
];

#[test]
fn nesting_is_refused_only_past_the_limit() {
    for [before, open, middle, close, after] in NESTINGS {
        let nest = |levels: usize| format!("{before}{}{middle}{}{after}", open.repeat(levels), close.repeat(levels));
        assert_eq!(errors(&nest(NESTING_LIMIT - 2)), [], "{open}");
        for levels in [NESTING_LIMIT + 1, 5000] {
            let errors = errors(&nest(levels));
            assert!(errors.len() == 1 && errors[0].message.contains("256 levels of nesting"), "{open}: {errors:?}");
        }
    }
}

#[test]
fn flat_chains_are_not_nesting() {
    for link in ["a + ", "a * b - ", "a ? b : ", "a.", "a[0]."] {
        assert_eq!(errors(&format!("float x = {}z;", link.repeat(50_000))), [], "{link}");
    }
    assert_eq!(errors(&format!("void f() {{ {} {{}} }}", "if (a) b(); else ".repeat(50_000))), []);
}

#[test]
fn a_chain_past_the_limit_on_a_statement_is_not_read_to_its_end() {
    let errors = errors(&format!("float x = {}@;", "a+".repeat(500_002)));
    assert!(errors.len() == 1 && errors[0].message.contains("a million operations"), "{errors:?}");
}

#[test]
fn too_much_source_is_refused() {
    assert!(drawn(&" ".repeat(SOURCE_LIMIT + 1)).contains("16 MiB of source"));
}

#[test]
fn a_flood_of_errors_is_drawn_briefly() {
    for flood in ["@ ;", "bool 1;\n", "} ", "é"] {
        let drawn = drawn(&flood.repeat(100_000));
        assert!(drawn.starts_with("error: ") && drawn.len() < 20_000, "{flood}: {} bytes", drawn.len());
    }
}

#[test]
fn a_program_cut_short_anywhere_is_refused() {
    let text = "table<vector<float<m^(1/2)>, 2>> f(key = \"é\\n\") = { sum(a in t: -a.x[0]) within(p, q, 2 J/(kg*K)) where a ? b : c };";
    let function = "void f(struct { bool b; } s) { for (integer i = 0; i < 2; i++) if (a) x = 1; else { /* c */ } }";
    for whole in [text, function] {
        assert_eq!(errors(whole), []);
        for (cut, _) in whole.char_indices().skip(1) {
            assert!(drawn(&whole[..cut]).contains("program.lus:1:"), "{}", &whole[..cut]);
        }
    }
}

#[test]
fn a_reserved_word_that_starts_a_line_ends_a_list() {
    for list in ["table<a> t = { {},", "float x = f(1,", "table<a> t(rows = 1,", "enum e { a,"] {
        for word in ["bool", "if", "return", "struct"] {
            let text = format!("{list}\n  {word} =");
            assert!(errors(&text)[0].message.ends_with("after `,`"), "{}", drawn(&text));
        }
    }
}

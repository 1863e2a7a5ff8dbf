//! What people read when a program does not parse.

use lusine_syntax::{Diagnostic, FileId, Span, render};

use crate::{drawn, errors, sources};

/// Each program has one mistake, so it must give one error.
fn draw_each(programs: impl IntoIterator<Item = String>) -> String {
    let draw = |program: String| {
        assert_eq!(errors(&program).len(), 1, "{}", drawn(&program));
        drawn(&program)
    };
    programs.into_iter().map(draw).collect::<Vec<_>>().join("\n")
}

#[test]
fn mistakes_in_statements() {
    let statements = [
        "x = 1\n  y = 2;",
        "x = f(1, 2;",
        "x = (1 + 2));",
        "x = 1 +\n  return;",
        "if (ready = true) x++;",
        "if (a > b { x = 1; }",
        "if a > b { x = 1; } else { x = 2; }",
        "if (a > 1 and b) x = 1;",
        "else x = 1;",
        "for (auto b : bodies) { b.x = 1; }",
        "float<m> unit = 1 m;",
        "float a, b;",
        "float a[3];",
        "x = a ** 2;",
        "for (i in 0..10) {}",
        "x = y++;",
        "x = (float) i;",
        "x = (a + b) m;",
        "x = 2 m*sqrt(y);",
        "x = 2 m/(a + b);",
        "x = 2 m^0.5;",
        "x = 20 °C;",
        "x = { a: 1 };",
        "x = { a = 1; b = 2 };",
        "x = t[];",
        "x = 0x1_0000_0000;",
        "x = 1e999;",
        "x = 1e-999;",
        "x = \"a\\qb\";",
        "assert(x, \"open);",
        "x = any(t.a) where t.b && c;",
        "x = n * sum(t.a) where t.b || c;",
        "x = argmax(t.a).name where t.b;",
        "x = sum(t.a) where t.b by t.r;",
        "x = count(t) within(t.p, 2 m);",
        "struct s { float x; };",
    ];
    insta::assert_snapshot!(draw_each(statements.map(|statement| format!("void main()\n{{\n  {statement}\n}}\n"))));
}

#[test]
fn mistakes_in_declarations() {
    let declarations = [
        "struct s { float x; }",
        "struct s { float x; } global;",
        "struct s { x: float; };",
        "enum e { a = 1 };",
        "main() { x = 1; }",
        "float f(x) { return x; }",
        "const float f() { return 1; }",
        "void f()\n{\n  if (a) {\n    x = 1;\n}",
        "void f() { } }",
        "x = 1;",
        "for (b in bodies) { b.x = 1; }",
        "bool a; namespace late;",
        "using namespace lusine;",
        "import shapes;",
        "vector<float> v;",
        "table t;",
        "# comment",
        "bool\u{a0}a;",
        "/* open",
    ];
    insta::assert_snapshot!(draw_each(declarations.map(|declaration| format!("{declaration}\nvoid main() {{}}\n"))));
}

#[test]
fn places_are_the_same_with_any_line_ends() {
    let plain = drawn("bool é;\n\nbool ü = ;\n");
    assert!(plain.contains("program.lus:3:10"), "{plain}");
    assert_eq!(drawn("\u{feff}bool é;\r\n\r\nbool ü = ;\r\n"), plain);
    assert_eq!(drawn("bool é;\r\rbool ü = ;\r"), plain);
    assert!(drawn("\u{feff}@").contains("program.lus:1:1"));
}

#[test]
fn labels_may_be_far_apart_and_in_other_files() {
    let long = format!("first{}second \u{1b}[0m{}\n\n\nthird\nlines", " + a".repeat(500), " + b".repeat(500));
    let at = |word: &str| long.find(word).map(|start| Span::new(FileId(0), start..start + word.len())).unwrap();
    let warning = Diagnostic::warning(at("second"), "a message")
        .label(Span::new(FileId(1), 0..9), "in another file")
        .label(at("third\nlines"), "on two lines")
        .label(at("first"), "far before")
        .label(at("second"), "the place")
        .hint("a hint");
    let sources = sources(&[("long.lus", &long), ("other.lus", "elsewhere")]);
    let warnings = [warning];
    assert!(render(&warnings, &sources, true).contains("\u{1b}[33m"));
    insta::assert_snapshot!(render(&warnings, &sources, false));
}

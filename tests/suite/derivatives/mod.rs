//! `derivative(y, x)`, against differences, and what is said of it when compiling.

use crate::checking::compile_text;

use crate::support::{lusine, root};

#[test]
fn first_and_second_derivatives_agree_with_central_differences() {
    let arguments = ["test", "energies.lus", "--backend", "reference", "--precision", "double"];
    let ran = lusine(&root().join("tests/suite/derivatives"), &arguments);
    assert_eq!(ran.status, 0, "{}{}", ran.out, ran.err);
}

#[test]
fn decompositions_have_their_derivatives_at_equal_values() {
    for precision in ["float", "double"] {
        let arguments = ["test", "ties.lus", "--backend", "cpu", "--precision", precision];
        let ran = lusine(&root().join("tests/suite/derivatives"), &arguments);
        assert_eq!(ran.status, 0, "{}{}", ran.out, ran.err);
    }
}

#[test]
fn a_local_that_came_from_x_is_warned_of() {
    let warnings = |main: &str| -> Vec<_> {
        let text =
            format!("struct item {{ float x; }}; table<item> t(rows = 2); float x; float y; void main() {{ {main} }}");
        compile_text(&text).unwrap().warnings.into_iter().map(|warning| warning.message).collect()
    };
    let chained = "auto a = 2 * x; auto b = a + 1; y = derivative(b * x, x);";
    assert_eq!(warnings(chained), ["`b` was worked out from `x`, but is held fixed here"]);
    let in_a_column = "column a = 2 * t.x; t.x = derivative(sum(a * t.x), t.x);";
    assert_eq!(warnings(in_a_column), ["`a` was worked out from `t.x`, but is held fixed here"]);
    for meant in [
        "auto _a = 2 * x; y = derivative(_a * x, x);",
        "auto n = integer(x); y = derivative(float(n) * x, x);",
        "auto a = y; y = derivative(a * x, x); a = x; y += a;",
    ] {
        assert_eq!(warnings(meant), [""; 0], "{meant}");
    }
}

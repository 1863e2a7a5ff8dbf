//! Quick fixes. Each case is some wrong code, and what every fix that is offered makes of it.

use super::editing::{edited, list};
use super::editor::Editor;

type Cases<'a> = &'a [(&'a str, &'a [&'a str])];

/// `program` has a `@` where each case stands.
fn assert_fixes(program: &str, cases: Cases) {
    let mut editor = Editor::start(&[]);
    let mut problems = Vec::new();
    for (wrong, wanted) in cases {
        let (source, uri) = (program.replace('@', wrong), editor.uri("asked.lus"));
        let actions = editor.ask("codeAction", &source);
        let mended = list(&actions).iter().map(|action| edited(&source, &action["edit"]["changes"][&uri]));
        let mended = Vec::from_iter(mended);
        if mended != Vec::from_iter(wanted.iter().map(|code| program.replace('@', code))) {
            problems.push(format!("{wrong} became {mended:#?}"));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

const MAIN: &str = "struct s { float mass; }; table<s> t(rows = 1); lattice<s, 1> rod; float<m> height; float<degC> heat; \
    float x; double d; vector<float, 2> v; integer n; bool b; void main() { @ }";

#[test]
fn a_wrong_name_is_replaced() {
    assert_fixes(
        MAIN,
        &[
            ("hieght = 1 m;", &["height = 1 m;"]),
            ("t.mas = 1;", &["t.mass = 1;"]),
            ("mass = 1;", &["t.mass = 1;"]),
            ("s.mass = 1;", &["t.mass = 1;"]),
            ("int k = 1; n = k;", &["integer k = 1; n = k;"]),
            ("n = int(x);", &["n = integer(x);"]),
            ("vec2 w; v = w;", &["vector<float, 2> w; v = w;"]),
            ("v = vec2(x, x);", &["v = vector(x, x);"]),
            ("n = t.count;", &["n = count(t);"]),
            ("integer k = 1;", &["integer _k = 1;"]),
            ("b = unheard_of;", &[]),
        ],
    );
}

#[test]
fn a_unit_is_given_or_respelt() {
    assert_fixes(
        MAIN,
        &[
            ("height = 2;", &["height = 2 m;"]),
            ("height = x * km;", &["height = x * 1 km;"]),
            ("height = 2 meters2 / 1 m;", &["height = 2 m2 / 1 m;"]),
            ("float k = height; n = integer(k / k);", &["float<m> k = height; n = integer(k / k);"]),
            ("height = 2 m/x;", &["height = 2 m / x;"]),
            ("height = 2 m/v.x;", &["height = 2 m / v.x;"]),
            ("heat = 20 C;", &["heat = 20 degC;"]),
            ("heat = 20 °C;", &["heat = 20 degC;"]),
            ("heat += 5 degC;", &["heat += 5 K;"]),
            ("heat += 1 degC/s * 1 s;", &["heat += 1 K/s * 1 s;"]),
            // A degree Fahrenheit is not a kelvin.
            ("heat += 5 degF;", &[]),
        ],
    );
    let declared = "float<m> h = 2 nmi;\nunit nmi = 1852.0 m;\n";
    assert_fixes("@", &[("float<m> h = 2 nmi;", &[declared]), ("float<m> h = 2 nmi;\n", &[declared])]);
}

#[test]
fn a_value_is_converted() {
    assert_fixes(
        MAIN,
        &[
            ("t.mass = n;", &["t.mass = float(n);"]),
            ("x = d;", &["x = float(d);"]),
            ("v = x;", &["v = vector<float, 2>(x);"]),
            ("b = !n;", &["b = (n == 0);"]),
            ("x = t[n].mass;", &["x = row(t, n).mass;"]),
            ("x = at(t.mass, row = n);", &["x = at(t.mass, row = row(t, n));"]),
            ("x = sample(index(rod), vector(height));", &["x = sample(float(index(rod)), vector(height));"]),
            ("n = count(t) within(t.mass, vector(x), 1);", &["n = count(t) within(vector(t.mass), vector(x), 1);"]),
        ],
    );
}

#[test]
fn an_operation_is_rewritten_only_with_its_meaning() {
    assert_fixes(
        MAIN,
        &[
            ("b = b & b;", &["b = b && b;"]),
            ("b = b and b;", &["b = b && b;"]),
            ("b = ~b;", &["b = !b;"]),
            ("b = n === 1;", &["b = n == 1;"]),
            ("if (n = 1) b = true;", &["if (n == 1) b = true;"]),
            ("n == 1;", &["n = 1;"]),
            ("x = +x;", &["x = x;"]),
            ("x = 1 + (x - 1) % 2.0;", &["x = 1 + mod((x - 1), 2.0);"]),
            ("x = v.x^2;", &["x = pow(v.x, 2);"]),
            ("x = 2 * x^2;", &[]),
            ("n = b + b;", &["n = integer(b) + integer(b);"]),
            ("b = 0 < x + 1 <= 2;", &["b = 0 < x + 1 && x + 1 <= 2;"]),
            ("b = row(t, 0) < row(t, n);", &["b = index(row(t, 0)) < index(row(t, n));"]),
            ("for (r in t) row(t, 0).mass = r.mass;", &[]),
            ("for (c in rod) c.mass = at(c.mass, 1);", &["for (c in rod) c.mass = at(rod.mass, 1);"]),
            ("for (r : t) r.mass = 1;", &["for (r in t) r.mass = 1;"]),
            ("for (r in t) t.mass = r.mass;", &["for (r in t) r.mass = r.mass;"]),
        ],
    );
}

#[test]
fn a_fold_is_rewritten_in_brackets() {
    assert_fixes(
        MAIN,
        &[
            ("n = count(t.mass > 0) + 1;", &["n = (count(t) where t.mass > 0) + 1;"]),
            ("x = 2 * sum(v);", &["x = 2 * (v.x + v.y);"]),
            ("x = max(v);", &["x = max(v.x, v.y);"]),
            ("x = max(v + v);", &[]),
            (
                "b = any(t.mass > 0) where n > 0 && b;",
                &["b = any(t.mass > 0) where (n > 0 && b);", "b = (any(t.mass > 0) where n > 0) && b;"],
            ),
        ],
    );
}

#[test]
fn a_declaration_is_mended() {
    assert_fixes(
        "struct s { float mass; }; @",
        &[
            ("table<s> t(4);", &["table<s> t(rows = 4);"]),
            ("const table<s> t(rows = 4);", &["host table<s> t(rows = 4);"]),
            ("lattice<s, 1> t(boundary = { fixed, wall });", &["lattice<s, 1> t(boundary = { { fixed, wall } });"]),
            ("const output float x = 1;", &["output float x = 1;"]),
            ("host float x; void main() { x = 1; }", &["float x; void main() { x = 1; }"]),
            (
                "host table<s> t(rows = 1); void main() { t.mass = 1; }",
                &["table<s> t(rows = 1); void main() { t.mass = 1; }"],
            ),
            ("table<s> t(rows = 1); relation<s> one;", &["table<s> t(rows = 1); relation<t> one;"]),
            ("host host float x;", &["host float x;"]),
            ("const float f() { return 1; }", &["float f() { return 1; }"]),
            ("void main(float _x) {}", &["void main() {}"]),
            ("s one = { mass: 1 };", &["s one = { mass = 1 };"]),
            ("float x = lusine::constants.fine_structure;", &["float x = lusine.constants.fine_structure;"]),
            (
                "float f(float x) { return x; } float r = lusine.roots.bisect(f(1), -1.0, 1.0);",
                &["float f(float x) { return x; } float r = lusine.roots.bisect(f, -1.0, 1.0);"],
            ),
        ],
    );
}

//! What the formatter writes.

use lusine_syntax::{FileId, format};

fn formatted(text: &str) -> String {
    let once = format(FileId(0), text).unwrap_or_else(|errors| panic!("{errors:?}"));
    assert_eq!(format(FileId(0), &once).as_ref(), Ok(&once), "a second formatting changed it");
    once
}

fn formatted_body(statements: &str) -> String {
    let whole = formatted(&format!("void f()\n{{\n{statements}\n}}\n"));
    whole["void f()\n{\n  ".len()..whole.len() - "\n}\n".len()].to_owned()
}

#[test]
fn spaces_follow_the_grammar() {
    for (written, expected) in [
        ("x=-a*b- -c;", "x = -a * b - -c;"),
        ("x = - - a<<1>>>2>b;", "x = - -a << 1 >>> 2 > b;"),
        ("vector < float<J / ( kg * K ) > ,3 >v={1,2,3} ;", "vector<float<J/(kg*K)>, 3> v = { 1, 2, 3 };"),
        ("x = vector<float,2> ( 1 ) [ 0 ] . y+float (i);", "x = vector<float, 2>(1)[0].y + float(i);"),
        ("x=sum (a in t : a.m)by(t.r)where(b?c:d);", "x = sum(a in t: a.m) by (t.r) where (b ? c : d);"),
        ("x = count(t)within (p,q,2m);", "x = count(t) within(p, q, 2 m);"),
        ("x = count(t)within(p,q,2m,period=box);", "x = count(t) within(p, q, 2 m, period = box);"),
        ("x = sum(k in rows (3):v [k]);", "x = sum(k in rows(3): v[k]);"),
        ("column  float<'u> c=x*1'u/'v;", "column float<'u> c = x * 1 'u/'v;"),
        ("lattice < float,'n >c (like=x);", "lattice<float, 'n> c(like = x);"),
        ("for(;;++ i)if(! a)i ++;else{ }", "for (;; ++i) if (!a) i++; else {}"),
        ("f( /* a */1 /* b */ ) ;   // c  ", "f(/* a */ 1 /* b */);   // c"),
    ] {
        assert_eq!(formatted_body(written), expected);
    }
}

#[test]
fn the_spaces_that_end_a_unit_stay() {
    assert_eq!(
        formatted_body("x = 2m/s+2 m /s+2 m/ s+2 m/2+1 m^2+1 m ^2;"),
        "x = 2 m/s + 2 m / s + 2 m / s + 2 m / 2 + 1 m^2 + 1 m ^ 2;"
    );
}

#[test]
fn lines_are_indented_and_braces_placed() {
    insta::assert_snapshot!(formatted(
        "

  // Leading.
namespace a;



struct s
{ float x; float y;
      // Last.
};
table<s> t = {
{ x = 1,
y = 2
+ 3 },
// A row.
{} };
float f(float a,
float b) {

if (a > 0
&& b > 0)
{ a = 1;
}
else
if (b > 0)
for (;;)
if (a > 1) break;
else
continue;
else {   // Beside.
a =
b
+ g(
1, 2);

} { a = 2;
} return a
* b; /* Tall
   comment. */ }
// Trailing."
    ));
}

#[test]
fn a_declared_derivative_is_laid_out_as_a_function_is() {
    assert_eq!(
        formatted("float f(float x) {\nreturn x; } derivative ( y ) {\nreturn y*derivative(x); }\nderivative d;\n"),
        "float f(float x)\n{\n  return x;\n}\nderivative(y)\n{\n  return y * derivative(x);\n}\nderivative d;\n"
    );
}

#[test]
fn long_lines_are_broken_at_their_loosest_joints() {
    let terms = |term: &str, between: &str| [term; 14].join(between);
    let text = [
        format!("float f({}) {{ return {}; }}", terms("vector<float, 2> p", ", "), terms("a * g(b, 2 m/s)", " + ")),
        format!("table<s> t = {{ {} }};", terms("{ a = 1, b = 2 }", ", ")),
        format!("void g() {{ if ({}) {{ a = 1; b = 2; }} else a = 2; }}", terms("a < b + c", " && ")),
    ];
    let formatted = formatted(&text.join("\n"));
    assert!(formatted.lines().all(|line| line.len() <= 120));
    insta::assert_snapshot!(formatted);
}

#[test]
fn an_expectation_stays_on_the_line_of_its_code() {
    let text = format!("float f() {{ return {}1; }}  //! error\nvoid g() {{  //! error\n}}\n", "a + ".repeat(50));
    assert_eq!(formatted(&text), text);
}

#[test]
fn line_ends_and_a_byte_order_mark_are_kept() {
    assert_eq!(formatted("\u{feff}bool  a;\r\n\r\n\r\nbool b;"), "\u{feff}bool a;\r\n\r\nbool b;\r\n");
    assert_eq!(formatted(" \n"), "");
}

#[test]
fn a_file_that_does_not_parse_gives_its_errors() {
    assert_eq!(format(FileId(0), "bool a").unwrap_err()[0].message, "expected `;`, found the end of the file");
}

#[test]
fn a_very_long_line_is_broken_to_fit() {
    let formatted = formatted(&format!("table<s> t = {{ {} }};", "{ a = 1 m }, ".repeat(20_000)));
    assert!(formatted.lines().all(|line| line.len() <= 120));
}

//! Values and units as the host writes them.

use lusine_compiler::host::{Host, read_value};
use lusine_compiler::program::{NONE, Program, TableId};
use lusine_compiler::units::read_unit;

use crate::checking::compile_text;

struct Texts(Vec<String>);

impl Host for Texts {
    fn text(&mut self, text: &str) -> u32 {
        self.0.push(text.to_owned());
        self.0.len() as u32
    }

    fn row(&mut self, _: TableId, name: &str) -> Result<u32, String> {
        name.parse().map_err(|_| format!("no row {name}"))
    }
}

fn program(ty: &str) -> Program {
    let text = format!(
        "unit foot = 0.3048 m; enum soil {{ sand, mud }}; struct p {{ integer a; text b; }}; table<p> t(rows = 2); {ty} x;"
    );
    compile_text(&text).unwrap().program
}

fn read(ty: &str, text: &str) -> Result<(Vec<u32>, Vec<String>), String> {
    let (program, mut texts) = (program(ty), Texts(Vec::new()));
    let words = read_value(&program, program.globals.values().next().unwrap().ty, text, &mut texts)?;
    Ok((words, texts.0))
}

fn floats(ty: &str, text: &str) -> Vec<f32> {
    read(ty, text).unwrap().0.into_iter().map(f32::from_bits).collect()
}

#[test]
fn a_bare_number_is_in_the_declared_unit() {
    assert_eq!(floats("float<km/h>", "36"), [10.0]);
    assert_eq!(floats("float<km/h>", "3 m/s"), [3.0]);
    assert_eq!(floats("float<m>", "1_000foot"), [304.8]);
    assert_eq!(floats("float<J>", "1e19eV"), [1.602_176_7]);
    assert_eq!(floats("float<degC>", "-1"), [272.15]);
    assert_eq!(floats("float", "50%"), [0.5]);
    assert_eq!(floats("float<m>", "-infinity"), [f32::NEG_INFINITY]);
    assert_eq!(read("float", "-1e-40").unwrap().0, [0]);
}

#[test]
fn lists_may_have_any_brackets_or_none() {
    for text in ["{1 m, 200}", "[100, 2 m]", "100, 200,", "vector(100, 200)"] {
        assert_eq!(floats("vector<float<cm>, 2>", text), [1.0, 2.0]);
    }
    assert_eq!(floats("matrix<float, 2, 2>", "[1, 2], [3, 4]"), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(read("p", r#"{b = "x, \"y\"", a = 0xff}"#).unwrap(), (vec![255, 1], vec!["x, \"y\"".to_owned()]));
    assert_eq!(read("soil", "soil.mud").unwrap().0, [1]);
    assert_eq!(read("relation<t>", "none").unwrap().0, [NONE]);
}

#[test]
fn a_value_that_does_not_fit_says_why() {
    for (ty, text, words) in [
        ("float<m>", "1 s", "in `m`"),
        ("float", "1 m", "without a unit"),
        ("float", "1e39", "too large"),
        ("float<m>", "1e999 m", "too large"),
        ("float", "", "expected a number"),
        ("float", "é", "expected a number"),
        ("integer", "1.5", "expected an integer"),
        ("integer", "2147483648", "expected an integer"),
        ("bool", "yes", "`true` or `false`"),
        ("soil", "mudd", "did you mean `mud`?"),
        ("vector<float, 3>", "{1, 2}", "a list of 3"),
        ("p", "{a = 1}", "`b` is not given"),
    ] {
        let problem = read(ty, text).unwrap_err();
        assert!(problem.contains(words), "`{text}` as `{ty}`: {problem}");
    }
}

#[test]
fn units_may_be_written_with_typographic_signs() {
    let program = program("float");
    for (typographic, plain) in [("kg/m³", "kg/m3"), ("°C", "degC"), ("m·s⁻²", "m/s2"), ("kΩ", "kohm"), ("μm", "um")]
    {
        let (first, second) = (read_unit(&program, typographic).unwrap(), read_unit(&program, plain).unwrap());
        assert_eq!((first.scale, first.offset, first.dimension), (second.scale, second.offset, second.dimension));
    }
    assert!(read_unit(&program, "furlong").unwrap_err().contains("unknown unit"));
}

//! Values and units as the host writes them.

use lusine_compiler::host::{Host, read_value};
use lusine_compiler::program::{NONE, Program, TableId};
use lusine_compiler::units::{Case, read_typed_unit, read_unit};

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

#[test]
fn the_wanted_dimension_decides_what_a_typed_unit_means() {
    let program = program("float");
    let typed = |text, declared| read_typed_unit(&program, text, &read_unit(&program, declared).unwrap(), Case::Any);
    for (texts, declared, meant) in [
        ("C|c|deg C|deg. C|degrees Celsius|degree_Celsius|ºC|oC|° C|DEG C|°c|Celsius", "K", "degC"),
        ("F|deg F|°F|degrees Fahrenheit", "K", "degF"),
        ("K|k|deg K|°K|degK|Kelvin", "degC", "K"),
        ("C|coulombs", "mC", "C"),
        ("degrees|Deg.|°|degrees_north", "rad", "deg"),
        ("J/g*K|J/g K|J/gK|J/g-K|J/(g.K)|J g-1 K-1|kJ/kg°C|kJ/KgK|J g^{-1} K^{-1}", "J/(kg*K)", "J/(g*K)"),
        ("W/m2K|W m-2 K-1|Wm-2K-1|W/m²·K|W/m^2/K", "mW/(m2*K)", "W/(m2*K)"),
        ("m s-1|ms-1|m.s-1|m/sec|metres per second|M/S|m s**-1", "km/h", "m/s"),
        ("cm-3|/cm3|#/cm3|1/cc|1 / cm3", "1/m3", "1/cm3"),
        ("kNm|kN m|kN-m|kN.m", "N*m", "kN*m"),
        ("kJ/mole|kilojoules/mole|kJ mol-1", "J/mol", "kJ/mol"),
        ("kWhr/m^2|KWH/M2|kW h m-2", "J/m2", "kWh/m2"),
        ("km / s|km s^-1|kms-1", "m/s", "km/s"),
        ("in|in.|inches", "m", "inch"),
        ("KM|Km|kilometres|Kilometers", "m", "km"),
        ("ml|cc|millilitres", "m3", "mL"),
        ("m^(1/2)|metre^(1/2)", "cm^(1/2)", "m^(1/2)"),
        ("degC/min|°C min-1", "K/s", "K/min"),
        ("NM|Nm", "nm", "nm"),
        ("PF|pf", "F", "pF"),
        ("PS|Ps", "s", "ps"),
        ("pc|PC", "C", "pC"),
        ("PJ", "TJ", "PJ"),
        ("PJ", "J", "pJ"),
        ("FOOT", "m", "foot"),
    ] {
        let meant = read_unit(&program, meant).unwrap();
        for text in texts.split('|') {
            let unit = typed(text, declared).unwrap_or_else(|problem| panic!("{text}: {problem}"));
            assert_eq!((unit.offset, &unit.dimension), (meant.offset, &meant.dimension), "{text}");
            assert!((unit.scale / meant.scale - 1.0).abs() < 1e-12, "{text} is {}", unit.scale);
        }
    }
    for (text, declared) in [("NM", "km"), ("MG", "kg"), ("Cal", "J"), ("MM", "m")] {
        assert!(typed(text, declared).unwrap_err().contains("is ambiguous"), "{text}");
    }
}

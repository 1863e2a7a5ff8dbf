//! CSV as people really save it.

use lusine_runtime::json;

use super::{STORE, assert_says, load, saved, simulation};

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_table() {
    let clean = "name,density [kg/m³],melts [°C]\noil,1234.5,-6.25\ncrème,1000,0\n";
    let texts = [
        clean,
        "\u{feff}name,density [kg/m3],melts\r\noil,1234.5,-6.25\r\ncrème,1000,0",
        "name,density (g/cm3),melts\roil,1.2345,-6.25\rcrème,1,0\r",
        "sep=;\nName;Density (kg/m³);MELTS\noil;1234,5;-6,25\ncrème;1000;0\n",
        "name;density [kg/m3];melts\noil;1.234,5;−6,25\ncrème;1.000;0\n",
        "name;density [kg/m3];melts\noil;1\u{a0}234,5;-6,25\ncrème;1 000;0\n",
        "name,density [kg/m3],melts\noil,\"1,234.5\",-6.25\ncrème,\"1,000\",0\n",
        "NAME,DENSITY [KG/M3],melts （°c）\noil,1234.5,-6.25\ncrème,1000,0\n",
        "melts\tname\tdensity\n-625e-2\toil\t1.2345\n0\tcrème\t1\n",
        " name , density , melts \n oil , 1.2345 , -6.25 \n \"crème\", +1.0 , 0 \n",
        "name   density [g/cm3]  melts\noil    1.2345   -6.25\ncrème  1  0\n",
        "Density, as measured,\nname\n,,\n,name,density,melts,\n\n,oil,1.2345,-6.25,\n\n,crème,1,0,,\n,,,,\n\u{1a}",
        "\"name\",\"density\n(kg/m3)\",\"melts\"\n\"oil\",\"1234.5\",\"-6.25\"\n\"crème\",\"1000\",\"0\"\n",
        "name,density,melts\n,[kg/m3],°C\noil,1234.5,-6.25\ncrème,1000,0\n",
        "name;density;melts\noil;1234,5 kg/m³;-6,25 °C\ncrème;1;273,15 K\n",
    ];
    let encoded = [
        utf16(&format!("\u{feff}{clean}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{clean}"), u16::to_be_bytes),
        clean.chars().map(|letter| letter as u8).collect(),
    ];
    let wanted =
        json!([{"name": "oil", "density": 1.2345, "melts": -6.25}, {"name": "crème", "density": 1.0, "melts": 0.0}]);
    for bytes in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain(encoded) {
        let (mut store, shown) = (simulation(STORE), String::from_utf8_lossy(&bytes));
        let warnings =
            load(&mut store, &[("components", "a.csv", &bytes)]).unwrap_or_else(|why| panic!("{shown}: {why}"));
        assert_eq!(store.get("components").unwrap(), wanted, "{shown}");
        assert_eq!(warnings.len(), usize::from(str::from_utf8(&bytes).is_err()), "{shown}: {warnings:?}");
    }
}

#[test]
fn a_refusal_names_the_file_line_column_and_cause() {
    let mut store = simulation(STORE);
    let too_many = format!("age\n{}", "1\n".repeat(9));
    for (place, text, words) in [
        ("components", "name,density [kg]\noil,1\n", "a.csv:1:2: column `density [kg]`: `density` is in `g/cm3`"),
        (
            "components",
            "name,density\r\n\r\noil,1\r\noil,2\r\n",
            "a.csv:4:1: column `name`: the key `oil` is repeated: line 3",
        ),
        ("components", "name,density\n\"o\nil\",1\noil,heavy\n", "a.csv:4:2: column `density`: expected a number"),
        ("components", "name;density\noil;1.234\n", "a.csv:2:2: column `density`: `1.234` is ambiguous"),
        ("components", "name;density\noil;1.234\ntar;0,5\n", "a.csv:2:2: column `density`: `1.234` is ambiguous"),
        ("components", "name\tdensity\noil\t1,234\n", "`1,234` is ambiguous"),
        ("components", "name,density\noil,0,9\n", "a.csv:2:3: this line has 3 fields and the header has 2"),
        ("components", "name,density\noil\n", "a.csv:2:2: column `density` is missing"),
        ("components", "density,name\n1,\"oil\n2,tar\n", "a.csv:2: a quote is opened here and never closed"),
        ("components", "name,DENSITY,Density\noil,1,2\n", "a.csv:1:3: column `Density`: the column `DENSITY` gives"),
        ("components", "name,density\n\"oil,1\ntar,2\n\"salt\",3\n", "a.csv:2: a quote is opened here"),
        ("components", "name,density\noil,1e99\n", "too large"),
        ("components", "density\n1\n", "no column `name`, which is the key"),
        ("components", "oil,0.9\n", "no column has the header of a field"),
        ("components", "", "it is empty"),
        (
            "bodies",
            "of\nwater\noli\n",
            "a.csv:3:1: column `of`: `components` has no row with the key `oli`; did you mean",
        ),
        ("bodies", "leader\n0\n2\n", "a.csv:3:1: column `leader`: `bodies` has 2 rows, so it has no row 2"),
        ("bodies", "MASS [MG]\n1\n", "`MG` is ambiguous: write `mg` or `Mg`"),
        ("bodies", "mass\n1.5-\n", "expected a number"),
        ("bodies", "age\n1.5\n", "expected an integer"),
        ("bodies", "ground\nmuf\n", "did you mean `mud`"),
        ("bodies", "position\n1\n", "as `position.x`"),
        ("bodies", &too_many, "a.csv:10: too many rows"),
        ("cells", "height\n1\n", "it has 1 rows, but `cells` has 6 cells"),
    ] {
        assert_says(load(&mut store, &[(place, "a.csv", text.as_bytes())]).expect_err(text), words);
    }
}

#[test]
fn what_is_missing_takes_its_default_and_what_is_unknown_warns() {
    let mut store = simulation(STORE);
    let text = "Position X (cm),mass,awake,ground,agee,leader\n50,,YES,Clay,3,1\n,2,0,sand,4,\n";
    let warnings = load(&mut store, &[("bodies", "a.csv", text.as_bytes())]).unwrap();
    assert_eq!(warnings.len(), 3);
    assert_says(&warnings[2], "`agee` is ignored, since `bodies` has no such field; did you mean `age`?");
    assert_says(&warnings[1], "`mass` is empty in line 2");
    let columns =
        ["position", "mass", "awake", "ground", "of", "leader"].map(|it| store.get(&format!("bodies.{it}")).unwrap());
    let wanted =
        json!([[[0.5, 0.0], [0.0, 0.0]], [1.0, 2.0], [true, false], ["clay", "sand"], ["water", "water"], [1, null]]);
    assert_eq!(json!(columns), wanted);
}

#[test]
fn a_last_row_of_totals_warns() {
    let warnings = load(&mut simulation(STORE), &[("components", "a.csv", b"name,density\noil,1\nTotal:,1\n")]);
    assert_says(&warnings.unwrap()[0], "line 3 looks like a row of totals");
}

#[test]
fn text_stays_text_and_loads_back_unchanged() {
    let names = ["=1+1", "-x", "@a", "'=b", "'t Gooi", " padded ", "", "null", "a,\"b\";\tc\nd", "\"quoted\""];
    let mut store = simulation(STORE);
    store.insert("components", &names.map(|name| json!({ "name": name }))).unwrap();
    store.insert("bodies", &["null", "", "=1+1"].map(|name| json!({ "of": name }))).unwrap();
    let text = String::from_utf8(saved(&mut store, "components", "a.csv")).unwrap();
    assert_says(&text, "name,density [g/cm3],melts [degC]\nwater,1.0,0.0\noil,0.9,-6.0\n'=1+1,1.0,0.0\n'-x,");
    let digest = store.digest().unwrap();
    for place in ["components", "components.name", "bodies", "bodies.of"] {
        for name in ["a.csv", "a.tsv"] {
            let bytes = saved(&mut store, place, name);
            load(&mut store, &[(place, name, &bytes)]).unwrap();
            assert_eq!(store.digest().unwrap(), digest, "{place} in {name}");
        }
    }
}

#[test]
fn an_old_encoding_is_read_and_named() {
    let mut store = simulation(STORE);
    for (name, wanted, encoding) in [
        (b"Z\xfcrich".as_slice(), "Zürich", "windows-1252"),
        (b"\xcc\xee\xf1\xea\xe2\xe0", "Москва", "windows-1251"),
        (b"\x82\xc6\x82\xa4\x82\xab\x82\xe5\x82\xa4", "とうきょう", "Shift_JIS"),
    ] {
        let notes =
            load(&mut store, &[("components", "a.csv", &[b"name\nwater\noil\n", name, b"\n"].concat())]).unwrap();
        assert_eq!(store.get("components.name").unwrap()[2], wanted);
        assert_says(&notes[0], encoding);
    }
}

//! Text tables as instruments and other simulators write them: comments, notes, and units in all sorts of places.

use lusine_runtime::{Result, Value, json};

use super::{assert_says, load, saved, simulation};
use crate::support::{folder_with, lusine};

const LOG: &str = "
    struct entry { float<s> t; float<m> x; float<W> power; };
    table<entry> log(capacity = 4);
    struct atom { vector<float<m>, 3> position; vector<float<m/s>, 3> velocity; };
    table<atom> atoms(capacity = 4);
    struct town { text name; float<m> height; };
    table<town> towns(capacity = 4);
    struct site { float<m> height; };
    lattice<site, 2> land(size = { 3, 2 });
    void main() {}";

/// A place's value and the warnings. In `text`, `SPACED`, `COMMAS` and `TABS` stand for two rows of three numbers.
fn loaded(place: &str, text: &str) -> Result<(Value, Vec<String>)> {
    let rows = |delimiter| "0 10 5\n1 11 6\n".replace(' ', delimiter);
    let text = text.replace("SPACED", &rows(" ")).replace("COMMAS", &rows(",")).replace("TABS", &rows("\t"));
    let mut log = simulation(LOG);
    let warnings = load(&mut log, &[(place, "a.log", text.as_bytes())])?;
    Ok((log.get(place)?, warnings))
}

fn assert_each_gives(place: &str, texts: &[&str], wanted: Value) {
    for text in texts {
        assert_eq!(loaded(place, text).unwrap_or_else(|error| panic!("{text}: {error}")).0, wanted, "{text}");
    }
}

#[test]
fn a_header_is_lined_up_with_its_rows() {
    let texts = [
        "# t x power\nSPACED",
        "# t x power\nCOMMAS# the end\n",
        "# Run 4\n# t, x, power\nSPACED",
        "#\tt\tx\tpower\nTABS",
        "t\t\tx\t\tpower\nTABS",
        "% Columns: t x power\nSPACED",
        "output of run t x power\nSPACED",
        "#! FIELDS t x power\n#! SET min_x -pi\nSPACED",
        "# 1:t 2:x 3:power\nSPACED",
        "VARIABLES = \"t\", \"x\", \"power\"\nZONE I=2, F=POINT\nSPACED",
        "\"t\" \"x\" \"power\"\n\"1\" 0 10 5\n\"2\" 1 11 6\n",
        "   t   x  power\n0  0  10      5\n1  1  11      6\n",
        "| t | x | power |\n|---|---|---|\n| 0 | 10 | 5 |\n| 1 | 11 | 6 |\n",
        "a b c t x power e f\n9 9 9 0 10 5 9 9\n9 9 9 1 11 6 9 9\n",
        "site  t  x  power\nNew York  0  10  5\nRome  1  11  6\n",
        "Power and x of the car\nt x power\n0.0D+00 1.0D+01 5d0\n1 11 6\n",
        "# t: time of day\nt,x,power\nCOMMAS\n1) measured at noon\n",
        "T,t,x,power\n9,0,10,5\n9,1,11,6\n",
        "t,x,power\n0,10,5\n# paused, \"why\n#9,9,9\nt,x,power\n1,11,6\nSource: the lab,,\n",
        "t x power\nSPACEDLoop time of 1.2 on 4 procs\n\nPair | 1.0 | 2.0\n",
        "Elevation (km): 250\nWithin 5 km of the mast\n# x (by hand), t (UTC)\nt,x,power\nCOMMAS",
    ];
    assert_each_gives("log", &texts, json!([{"t": 0.0, "x": 10.0, "power": 5.0}, {"t": 1.0, "x": 11.0, "power": 6.0}]));
    assert_each_gives("log.x", &["x,unit\n1,m\n2,m\n"], json!([1.0, 2.0]));
    assert_each_gives("towns.name", &["name,note\nname,x\n"], json!(["name"]));
    let titled = ["Name, as registered\nName,Note\n#1,x\n", "name,height\n#1,0\n# so, then\n\nAll as of last year,\n"];
    assert_each_gives("towns", &titled, json!([{"name": "#1", "height": 0.0}]));
}

#[test]
fn a_unit_counts_wherever_the_file_states_it() {
    let texts = [
        "s,km,kW\nt,x,power\nCOMMAS",
        "Time (s),Distance (km),Output (kW)\nt,x,power\nCOMMAS",
        "t x power\n(s) (km) (kW)\n--- --- ---\nSPACED",
        "#t x power\n#s km kW\nSPACED",
        "\"TOA5\",\"site\"\nt,x,power\ns,km,kW\n,Smp,Avg\nCOMMAS",
        "|  t|  x| power|\n|double|double|double|\n|  s| km|    kW|\nSPACED",
        "# units: s, km, kW\n# t x power\nSPACED",
        "# x in km, power in kilowatts\nt,x,power\nCOMMAS",
        "# x: km\n# power = at the shaft [kW]\nt,x,power\nCOMMAS",
        "# x - distance, km\n# power - output, kW\nt,x,power\nCOMMAS",
        "# x/km power kW\nt,x,power\nCOMMAS",
        "# x in km, 10 samples; power in kW, 3 phases\nt,x,power\nCOMMAS",
        "# Units: time [s], x [km], power [kW]\nt,x,power\nCOMMAS",
        "% Length unit: km\n% t    x    power (kW)\nSPACED",
        "Site,Id,x Units,power Units\nMast,4,km,kW\nt,x,power\nCOMMAS",
        "t,x,power\nCOMMAS\nx: distance run (km)\npower: at the shaft (kW)\n",
        "# Column 1: t (s)\n# Column 2: x (km)\n# Column 3: power (kW)\nSPACED",
        "@ xaxis label \"t (s)\"\n@ yaxis label \"(km), (kW)\"\n@ s0 legend \"x\"\n@ s1 legend \"Power\"\nSPACED",
        "# %ECSV 1.0\n# ---\n# datatype:\n# - {name: x, unit: km}\n# - name: power\n#   unit: kW\nt x power\nSPACED",
        "t/s,x[unit=\"km\"],power_kW\nCOMMAS",
    ];
    let wanted = json!([{"t": 0.0, "x": 10000.0, "power": 5000.0}, {"t": 1.0, "x": 11000.0, "power": 6000.0}]);
    assert_each_gives("log", &texts, wanted);
}

#[test]
fn what_is_in_doubt_is_refused() {
    for (text, words) in [
        ("Run t x other\nSPACED", "a.log:1: the header has 4 names and line 2 has 3 fields"),
        ("# t x\nSPACED", "the header has 2 names"),
        ("my run, t, x, other\nCOMMAS", "the header has 4 names"),
        ("t x power other\n0 10 5 1\n1 5 1\n", "a.log:3:4: this line has 3 fields"),
        ("t,x,power\n0,10,5\noops\n1,11,6\n", "a.log:3:2: column `x` is missing"),
        ("t,x,power\n0,10,5\n#DIV/0!,1,2\n1,11,6\n", "a.log:3:1: column `t`: expected a number"),
        ("t,x,power\n0,10,5\n1,11\n", "a.log:3:3: column `power` is missing"),
        ("# power of cars\nSPACED", "no column has the header"),
        (
            "Output in kW\nt,x,power\nCOMMAS",
            "line 1 speaks of `kW`, which may be this column's unit; `--unit log.power=UNIT`",
        ),
        ("s,m,hp\nt,x,power\nCOMMAS", "unknown unit `hp`"),
        ("# power (hp)\nt,x,power\nCOMMAS", "line 1 gives it in `hp`"),
        ("t,x (NM),power\nCOMMAS", "`NM` is ambiguous"),
        ("t,x (m),power\ns,km,W\nCOMMAS", "both in `m` and in `km`"),
    ] {
        assert_says(loaded("log", text).expect_err(text), words);
    }
}

#[test]
fn the_user_overrules_a_files_unit() {
    let folder = folder_with(&[("a.lus", LOG), ("a.csv", "t,x (NM)\n0,2\n")]);
    let arguments = "run a.lus --steps 0 --load log=a.csv --unit log.x=nmi --unit log.t=h --json --print log.x";
    assert_eq!(lusine(folder.path(), &Vec::from_iter(arguments.split(' '))).out, "{\"log.x\":[3704.0]}\n");
}

#[test]
fn a_vectors_parts_go_by_their_customary_names() {
    let texts = [
        "ITEM: TIMESTEP\n0\nITEM: ATOMS id x y z vx vy vz\n7 1 2 3 4 5 6\n",
        "position_1,position_2,position_3,Velocity:0,Velocity:1,Velocity:2\n1,2,3,4,5,6\n",
    ];
    assert_each_gives("atoms", &texts, json!([{"position": [1.0, 2.0, 3.0], "velocity": [4.0, 5.0, 6.0]}]));
    assert_says(&loaded("atoms", texts[0]).unwrap().1[0], "it reads `x` as `position.x`, `y` as");
}

#[test]
fn a_bare_grid_fills_a_column() {
    let texts = [
        "1,2,3\n4,5,6\n",
        "1\n2\n3\n4\n5\n6\n",
        "# height (cm)\n100 200 300\n400 500 600\n",
        "Survey of 2020\n1,0;2;3\n4;5;6\n",
    ];
    assert_each_gives("land.height", &texts, json!([1.0, 2.0, 3.0, 4.0, 5.0, 6.0]));
    assert_each_gives("atoms.position", &["SPACED"], json!([[0.0, 10.0, 5.0], [1.0, 11.0, 6.0]]));
    assert_says(loaded("land.height", "1,2\n3,4\n5,6\n").unwrap_err(), "2 numbers a line, but `land.height` needs 3");
    assert_says(loaded("land.height", "1,2,3\n4,5\n").unwrap_err(), "a.log:2: this line has 2 fields");
}

#[test]
fn gaps_and_numbers_that_vanish_are_told_of() {
    let (rows, warnings) = loaded("log", "a,t,x,power,b\n,0,NA,1e-50,\n,,,,\n,1,n/a,-,\n").unwrap();
    assert_eq!(rows, json!([{"t": 0.0, "x": "nan", "power": 0.0}, {"t": 1.0, "x": "nan", "power": "nan"}]));
    let wanted = [
        "a row of only gaps is passed over in line 3",
        "`x` has a gap in line 2 and 1 more",
        "`power` has a gap in line 4",
        "the columns `a`, `b` are ignored",
        "`power` is too small for a float in line 2",
    ];
    assert_eq!(warnings.len(), wanted.len(), "{warnings:?}");
    warnings.iter().zip(wanted).for_each(|(warning, words)| assert_says(warning, words));
    let mut log = simulation(LOG);
    log.insert("log", &[json!({"x": "nan"})]).unwrap();
    assert!(saved(&mut log, "log", "a.csv").ends_with(b"0.0,NaN,0.0\n"));
}

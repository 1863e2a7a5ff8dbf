//! Doubles in files and snapshots.

use lusine_runtime::{Compiler, Device, Precision, Scalar, Simulation, json};

use super::{STORE, assert_says, load, saved, simulation};

const SKY: &str = "
struct star { double<m> far = 1e200 m; relation<stars> twin; vector<double<m>, 3> position; float rough; integer rank; };
table<star> stars(rows = 3);
struct site { double<K> heat; double<au> reach; double<mm> rain; };
lattice<site, 2> sites(size = { 20, 10 });
void main()
{
  stars.far = -1e-200 m / double(index(stars) + 3);
  stars.twin = row(stars, 2 - index(stars));
  stars.position = vector(1 m, 2 m, 3 m) / double(index(stars) + 7);
  stars.rough = 0.1;
  stars.rank = index(stars);
  sites.heat = 1 K / double(index(sites) + 3);
  sites.reach = 1.3e11 m + 7e10 m * sqrt(double(index(sites)));
  sites.rain = -1 m - 1 mm * sqrt(double(index(sites)));
}";

#[test]
fn doubles_load_back_to_the_same_bits() {
    let mut sky = simulation(SKY);
    sky.step(1).unwrap();
    let tables = ["csv", "tsv", "json", "parquet", "arrow"].map(|format| ("stars", format));
    for (place, format) in
        tables.into_iter().chain([("stars.position", "npy"), ("sites.heat", "png"), ("sites", "csv")])
    {
        let (name, mut fresh) = (format!("a.{format}"), simulation(SKY));
        assert_eq!(load(&mut fresh, &[(place, &name, &saved(&mut sky, place, &name))]).unwrap(), [""; 0]);
        assert_eq!(fresh.get(place).unwrap(), sky.get(place).unwrap(), "{name}");
        for length in ["sites.reach", "sites.rain"].into_iter().filter(|_| place == "sites") {
            assert_eq!(fresh.read_in::<f64>(length, "m").unwrap(), sky.read_in::<f64>(length, "m").unwrap());
        }
    }
}

#[test]
fn a_missing_double_takes_its_default_and_a_gap_is_nan() {
    let mut sky = simulation(SKY);
    load(&mut sky, &[("stars", "a.csv", b"far [mm],rank\n9,1\n,2\nNA,3\n")]).unwrap();
    assert_eq!(sky.get("stars.far").unwrap(), json!([0.009, 1e200, "nan"]));
    assert_eq!(sky.get("stars.rank").unwrap(), json!([1, 2, 3]));
    assert_says(load(&mut sky, &[("stars", "a.csv", b"far [pc]\n1e300\n")]).unwrap_err(), "too large for a double");
}

#[test]
fn arrays_and_values_carry_all_the_digits() {
    let mut sky = simulation(SKY);
    let numbers = Vec::from_iter((1..10).map(|n| 1e100 / f64::from(n)));
    sky.write("stars.position", &numbers).unwrap();
    sky.set("stars[1].position.y", "0.1234567890123456 m").unwrap();
    assert_eq!(sky.read::<f64>("stars.position.y").unwrap(), [numbers[1], 0.1234567890123456, numbers[7]]);
    let described = sky.describe("stars.position").unwrap();
    assert_eq!((described.element, described.shape), (Scalar::Double, vec![3, 3]));
}

#[test]
fn only_a_snapshot_with_doubles_is_version_2_and_resuming_widens_but_never_narrows() {
    let snapshot = |simulation: &mut Simulation| {
        let mut bytes = Vec::new();
        simulation.step(2).and_then(|()| simulation.snapshot_to(&mut bytes)).unwrap();
        bytes
    };
    let program = Compiler::new().precision(Precision::Double).compile_text("store.lus", STORE).unwrap();
    let wide = || Simulation::new(&program, &Device::reference()).unwrap();
    let (mut floats, mut doubles, mut resumed) = (simulation(STORE), wide(), wide());
    let (first, second) = (snapshot(&mut floats), snapshot(&mut doubles));
    assert_eq!((first[8], second[8]), (1, 2));

    resumed.resume_from(&second[..]).unwrap();
    assert_eq!(resumed.digest().unwrap(), doubles.digest().unwrap());
    resumed.resume_from(&first[..]).unwrap();
    assert_eq!(resumed.read::<f64>("cells.colour").unwrap(), floats.read::<f64>("cells.colour").unwrap());
    assert_says(floats.resume_from(&second[..]).unwrap_err(), "`--precision double`");
}

//! Meshes in and out, `capacity = loaded`, and series of files. The Python package's tests set them against meshio.

use std::fs;

use lusine_runtime::{Simulation, Value, json};

use super::{assert_says, load, names_in, run, saved, simulation, store_folder};
use crate::support::{devices, folder_with, lusine};

const SHEET: &str = "
    struct node { vector<float<mm>, 2> position; float<K> heat; };
    table<node> nodes(capacity = loaded);
    struct face { vector<relation<nodes>, 3> corners; integer physical; };
    table<face> faces(capacity = loaded);
    struct tally { integer n; };
    table<tally> tallies(rows = capacity(nodes));
    void main() { nodes.heat += 1 K; }";

const OBJ: &str =
    "# a square\no sheet\nv 0 0 0\nv 2 0 0\nv 2 1 0\nv 0 1 0\nvn 0 0 1\nf 1//1 2//1 3//1\nf -4 -2 -1\nl 1 2\n";

fn load_mesh(sheet: &mut Simulation, name: &str, bytes: &[u8]) -> lusine_runtime::Result<[Value; 2]> {
    load(sheet, &[("faces", name, bytes), ("nodes", name, bytes)])?;
    Ok([sheet.get("nodes.position")?, sheet.get("faces.corners")?])
}

#[test]
fn every_format_gives_the_same_points_and_cells() {
    let facet = |corners: [&str; 3]| {
        format!("facet normal 0 0 1\nouter loop\nvertex {}\nendloop\nendfacet\n", corners.join("\nvertex "))
    };
    let stl = format!("solid\n{}{}endsolid\n", facet(["0 0 0", "2 0 0", "2 1 0"]), facet(["0 0 0", "2 1 0", "0 1 0"]));
    let ply = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\nelement face 2\n\
        property list uchar int vertex_index\nend_header\n0 0 0\n2 0 0\n2 1 0\n0 1 0\n3 0 1 2\n3 0 2 3\n";
    let old = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n4\n10 0 0 0\n20 2 0 0\n30 2 1 0\n5 0 1 0\n$EndNodes\n\
        $Elements\n3\n1 1 2 9 1 10 20\n2 2 2 7 1 10 20 30\n3 2 2 7 1 10 30 5\n$EndElements\n";
    let new = "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Entities\n0 0 1 0\n1 0 0 0 2 1 0 1 7 0\n$EndEntities\n\
        $Nodes\n1 4 1 4\n2 1 0 4\n1\n2\n3\n4\n0 0 0\n2 0 0\n2 1 0\n0 1 0\n$EndNodes\n\
        $Elements\n1 2 1 2\n2 1 2 2\n1 1 2 3\n2 1 3 4\n$EndElements\n";
    let vtu = r#"<VTKFile><UnstructuredGrid><Piece><Points><DataArray NumberOfComponents="3" format="ascii">
        0 0 0 2 0 0 2 1 0 0 1 0</DataArray></Points><Cells><DataArray Name="connectivity" format="ascii">0 1 2 0 2 3</DataArray>
        <DataArray Name="offsets" format="ascii">3 6</DataArray><DataArray Name="types" format="ascii">5 5</DataArray>
        </Cells></Piece></UnstructuredGrid></VTKFile>"#;
    let wanted = [json!([[0.0, 0.0], [2.0, 0.0], [2.0, 1.0], [0.0, 1.0]]), json!([[0, 1, 2], [0, 2, 3]])];
    for (name, text) in
        [("a.obj", OBJ), ("a.stl", &stl), ("a.ply", ply), ("a.msh", old), ("b.msh", new), ("a.vtu", vtu)]
    {
        let mut sheet = simulation(SHEET);
        assert_eq!(load_mesh(&mut sheet, name, text.as_bytes()).unwrap(), wanted, "{name}");
        assert_eq!(sheet.get("faces[1].physical").unwrap(), if name.ends_with("msh") { 7 } else { 0 });
        for length in [5, text.len() * 2 / 3].into_iter().filter(|_| name != "a.obj") {
            assert_says(load_mesh(&mut sheet, name, &text.as_bytes()[..length]).expect_err(name), name);
        }
    }
}

#[test]
fn a_mesh_that_does_not_fit_says_why() {
    let mut sheet = simulation(SHEET);
    for (text, words) in [
        ("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n", "it has no cell with 3 corners; its cells have 4"),
        ("v 0 0 0\nv 1 0 0\nv 1 1 5\nf 1 2 3\n", "its z is not 0 everywhere"),
        ("v 0 0 0\nf 1 2 9\n", "has no row"),
        ("v 0 0 zero\n", "line 1 is no point"),
    ] {
        assert_says(load_mesh(&mut sheet, "a.obj", text.as_bytes()).unwrap_err(), words);
    }
    let mixed = format!("{OBJ}f 1 2 3 4\n");
    let warnings = load(&mut sheet, &[("faces", "a.obj", mixed.as_bytes()), ("nodes", "a.obj", mixed.as_bytes())]);
    assert_says(&warnings.unwrap()[0], "1 of its cells are left out, since they have 4 corners and not 3");
}

#[test]
fn a_saved_mesh_loads_back_to_the_same_bits() {
    let mut sheet = simulation(SHEET);
    load_mesh(&mut sheet, "a.obj", OBJ.as_bytes()).unwrap();
    sheet.set("nodes.heat", json!([1.5, "nan", 3, 4])).unwrap();
    sheet.set("faces.physical", json!([-1, 8])).unwrap();
    for name in ["a.vtu", "a.ply"] {
        let mut fresh = simulation(SHEET);
        load_mesh(&mut fresh, name, &saved(&mut sheet, "faces", name)).unwrap();
        assert_eq!(fresh.digest().unwrap(), sheet.digest().unwrap(), "{name}");
        load(&mut fresh, &[("nodes", name, &saved(&mut sheet, "nodes", name))]).unwrap();
        assert_eq!(fresh.digest().unwrap(), sheet.digest().unwrap(), "{name}");
    }
}

#[test]
fn a_table_is_as_large_as_what_is_loaded() {
    let folder = folder_with(&[("a.lus", SHEET), ("a.obj", OBJ)]);
    let command = |line: &str| lusine(folder.path(), &Vec::from_iter(line.split(' ')));
    let loads = "--load nodes=a.obj --load faces=a.obj";
    for backend in devices().iter().map(|device| device.backend()) {
        let printed = format!("--backend {backend} --json --print tallies.n --print nodes[3].heat");
        let ran = command(&format!("run a.lus --steps 1 {loads} --snapshot state {printed}"));
        assert_eq!(ran.out, "{\"tallies.n\":[0,0,0,0],\"nodes[3].heat\":1.0}\n", "{ran:?}");
        let ran = command(&format!("run a.lus --steps 1 --resume state {printed}"));
        assert_eq!(ran.out, "{\"tallies.n\":[0,0,0,0],\"nodes[3].heat\":2.0}\n", "{ran:?}");
    }
    assert_eq!(command("check a.lus").status, 0);
    assert_says(command("run a.lus --steps 1").err, "`nodes` has `capacity = loaded`, so it needs `--load nodes=FILE`");
    let roomy = command(&format!("run a.lus --steps 0 {loads} --size nodes=5 --json --print tallies.n"));
    assert_eq!(roomy.out, "{\"tallies.n\":[0,0,0,0,0]}\n");
    // A constant of that name means what it always did.
    let mut older =
        simulation("const integer loaded = 1; struct s { bool b; }; table<s> t(capacity = loaded); void main() {}");
    assert!(older.insert("t", &[json!({}), json!({})]).is_err());
}

#[test]
fn a_built_page_starts_from_what_was_loaded_and_set() {
    let folder = folder_with(&[("a.lus", SHEET), ("a.obj", OBJ)]);
    let line = "build a.lus -o site --load nodes=a.obj --load faces=a.obj --set nodes[1].heat=2";
    assert_eq!(lusine(folder.path(), &Vec::from_iter(line.split(' '))).status, 0);
    let plan = fs::read_to_string(folder.path().join("site/plan.json")).unwrap();
    assert_says(&plan, &format!("[0,{},0,0]", 2_f32.to_bits()));
}

#[test]
fn a_series_has_a_file_every_few_steps_and_goes_on_when_resumed() {
    let (folder, other) = (store_folder(), store_folder());
    let saves = "--backend cpu --save cells=a.vti --save bodies=b.csv --every 2";
    assert_eq!(run(&folder, &format!("--steps 3 {saves} --snapshot state")).status, 0);
    assert_eq!(run(&folder, &format!("--steps 1 {saves} --resume state")).status, 0);
    let steps = ["000000", "000002", "000003", "000004"];
    let (images, tables) = (steps.map(|step| format!("a_{step}.vti")), steps.map(|step| format!("b_{step}.csv")));
    assert_eq!(
        names_in(&folder),
        [&["a.pvd".to_owned()][..], &images, &tables, &["state".into(), "store.lus".into()]].concat()
    );
    let list = fs::read_to_string(folder.path().join("a.pvd")).unwrap();
    assert_eq!(list.matches("<DataSet").count(), 4);
    assert_says(list, r#"<DataSet timestep="2" file="a_000002.vti"/>"#);
    run(&other, "--steps 2 --backend cpu --save cells=a.vti --save bodies=b.csv");
    for (frame, alone) in [(&images[1], "a.vti"), (&tables[1], "b.csv")] {
        assert_eq!(fs::read(folder.path().join(frame)).unwrap(), fs::read(other.path().join(alone)).unwrap());
    }
}

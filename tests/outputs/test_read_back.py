"""What the command saves, read back with VTK, Pillow and the standard library.

The Python package's tests do the same with NumPy, pandas and meshio.
"""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
import pyvista
from numpy.testing import assert_array_equal
from PIL import Image

COMMAND = Path(__file__).parents[2] / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "lusine"
SOURCE = """
struct site { float<cm> height; vector<float<m/s>, 2> flow; integer number; bool wet; vector<float, 4> shade; };
lattice<site, 2> sites(size = { 3, 2 }, spacing = 50 cm);
struct node { vector<float<m>, 2> position; vector<float<m/s>, 2> velocity; double heat; };
table<node> nodes(rows = 4);
struct face { vector<relation<nodes>, 3> corners; integer part; };
table<face> faces(capacity = 2);

void start()
{
  sites.number = index(sites);
  sites.wet = index(sites) == 4;
  sites.flow = position(sites) / 1 s;
  sites.shade = { float(coordinates(sites).x % 2), float(coordinates(sites).y), 0, 1 };
  nodes.position = { float(index(nodes) % 2) * 1 m, float(index(nodes) / 2) * 1 m };
  nodes.velocity = { 1 m/s, 2 m/s };
  nodes.heat = 0.1;
  for (i in rows(2)) insert(faces, { corners = { row(nodes, i), row(nodes, i + 1), row(nodes, i + 2) }, part = 7 + i });
}

void main()
{
  sites.height += 25 cm;
  nodes.position += nodes.velocity * 1 s;
}
"""
POINTS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]])
Run = Callable[[str], Path]


@pytest.fixture
def run(tmp_path: Path) -> Run:
    """Runs the program with some options, and gives the folder that it ran in."""

    def run(options: str) -> Path:
        (tmp_path / "a.lus").write_text(SOURCE)
        subprocess.run([COMMAND, "run", "a.lus", "--backend", "cpu", *options.split()], cwd=tmp_path, check=True)
        return tmp_path

    return run


def arrays(data: pyvista.DataSetAttributes) -> dict[str, list]:
    return {heading.split(" [")[0]: values.tolist() for heading, values in data.items()}


def test_vtk_reads_a_lattice(run: Run) -> None:
    image = pyvista.read(run("--steps 2 --save sites=a.vti") / "a.vti")
    centres, found = image.cell_centers().points, arrays(image.cell_data)
    assert_array_equal(centres[:, :2], [[x, y] for y in (0.25, 0.75) for x in (0.25, 0.75, 1.25)])
    assert found["flow"] == [[x, y, 0] for x, y, _ in centres]
    assert (found["height"], found["number"], found["wet"]) == ([50] * 6, [0, 1, 2, 3, 4, 5], [0, 0, 0, 0, 1, 0])


def test_vtk_reads_particles_and_meshes(run: Run) -> None:
    folder = run("--steps 0 --save nodes=dots.vtu --save faces=a.vtu --save faces=a.ply")
    dots, grid, surface = (pyvista.read(folder / name) for name in ("dots.vtu", "a.vtu", "a.ply"))
    for mesh in (dots, grid, surface):
        assert_array_equal(mesh.points, POINTS)
    assert arrays(dots.point_data) == arrays(grid.point_data) == {"velocity": [[1, 2, 0]] * 4, "heat": [0.1] * 4}
    assert_array_equal(dots.celltypes, [pyvista.CellType.VERTEX] * 4)
    assert_array_equal(grid.cells_dict[pyvista.CellType.TRIANGLE], [[0, 1, 2], [1, 2, 3]])
    assert_array_equal(surface.regular_faces, [[0, 1, 2], [1, 2, 3]])
    assert arrays(grid.cell_data) == {"part": [7, 8]}


def test_a_series_plays(run: Run) -> None:
    folder = run("--steps 5 --every 2 --save faces=mesh.vtu --save sites.height=ground.vti")
    mesh, ground = (pyvista.get_reader(folder / name) for name in ("mesh.pvd", "ground.pvd"))
    assert mesh.time_values == ground.time_values == [0, 2, 4, 5]
    for step in mesh.time_values:
        mesh.set_active_time_value(step)
        ground.set_active_time_value(step)
        assert_array_equal(mesh.read()[0].points, POINTS + step * np.array([1, 2, 0]))
        assert arrays(ground.read()[0].cell_data) == {"height": [25 * step] * 6}


def test_pillow_reads_a_picture(run: Run) -> None:
    with Image.open(run("--steps 0 --save sites.shade=a.png") / "a.png") as picture:
        assert_array_equal(picture, [[[255 * (x % 2), 255 * y, 0, 255] for x in range(3)] for y in (1, 0)])


def test_json_is_read(run: Run) -> None:
    rows = json.loads((run("--steps 0 --save faces=a.json") / "a.json").read_text())
    assert rows == [{"corners": [0, 1, 2], "part": 7}, {"corners": [1, 2, 3], "part": 8}]

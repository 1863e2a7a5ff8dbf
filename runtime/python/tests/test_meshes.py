"""Meshes, set against meshio."""

import lusine
import meshio
import numpy as np
import pytest
from numpy.testing import assert_array_equal

POINTS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1.5], [1, 1, 1], [2, 0, 0]])
CELLS = {
    "triangle": [[0, 1, 2], [1, 2, 3], [1, 3, 4], [3, 4, 5]],
    "tetra": [[0, 1, 2, 3], [1, 2, 3, 4]],
    "quad": [[0, 1, 4, 2], [1, 5, 3, 4]],
}
HEAT = np.arange(6.0)


def loaded(path, kind):
    source = f"""
        struct node {{ vector<float<m>, 3> position; float<K> heat; vector<float, 2> drift; }};
        table<node> nodes(capacity = 8);
        struct cell {{ vector<relation<nodes>, {len(CELLS[kind][0])}> corners; }};
        table<cell> cells(capacity = 8);
        void main() {{}}"""
    simulation = lusine.Simulation(lusine.Program.from_text(source), lusine.Device.cpu())
    simulation.load({"nodes": path, "cells": path})
    return simulation


@pytest.mark.parametrize(
    ("name", "kind", "options"),
    [
        ("a.obj", "quad", {}),
        ("a.stl", "triangle", {"binary": False}),
        ("a.stl", "triangle", {"binary": True}),
        ("a.ply", "triangle", {"binary": False}),
        ("a.ply", "quad", {"binary": True}),
        ("a.vtu", "tetra", {"binary": False}),
        ("a.vtu", "tetra", {"compression": None}),
        ("a.vtu", "tetra", {"header_type": "UInt64"}),
        ("a.msh", "tetra", {"file_format": "gmsh", "binary": False}),
        ("a.msh", "tetra", {"file_format": "gmsh", "binary": True}),
        ("a.msh", "tetra", {"file_format": "gmsh22", "binary": False}),
        ("a.msh", "tetra", {"file_format": "gmsh22", "binary": True}),
    ],
)
def test_what_meshio_saves_is_loaded(tmp_path, name, kind, options):
    has_data = options.get("binary", True) and not name.endswith(("obj", "stl"))
    cells = [(kind, np.array(CELLS[kind], dtype=np.int32))]
    meshio.Mesh(POINTS, cells, point_data={"heat": HEAT} if has_data else {}).write(tmp_path / name, **options)
    simulation = loaded(tmp_path / name, kind)
    assert_array_equal(simulation.read("nodes.position"), POINTS)
    assert_array_equal(simulation.read("cells.corners"), CELLS[kind])
    assert_array_equal(simulation.read("nodes.heat"), HEAT * has_data)


@pytest.mark.parametrize(
    ("name", "kind"), [("b.vtu", kind) for kind in CELLS] + [("b.ply", "triangle"), ("b.ply", "quad")]
)
def test_meshio_reads_what_is_saved(tmp_path, name, kind):
    meshio.Mesh(POINTS, [(kind, CELLS[kind])], point_data={"heat": HEAT}).write(tmp_path / "a.vtu")
    simulation = loaded(tmp_path / "a.vtu", kind)
    simulation.set("nodes.drift", "{1, 2}")
    simulation.save("cells", tmp_path / name)
    mesh = meshio.read(tmp_path / name)
    assert_array_equal(mesh.points, POINTS)
    assert_array_equal(mesh.cells_dict[kind], CELLS[kind])
    assert_array_equal(mesh.point_data["heat"].ravel(), HEAT)
    if name.endswith("vtu"):
        assert_array_equal(mesh.point_data["drift"], [[1, 2, 0]] * 6)
    simulation.save("nodes", tmp_path / name)
    assert_array_equal(meshio.read(tmp_path / name).points, POINTS)

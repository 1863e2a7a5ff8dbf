import math

import lusine
import pandas as pd
import pyarrow as pa
import pytest

BODIES = {
    "position.x": [1.0, 4.0],
    "position.y": [2.0, 5.0],
    "mass": [3.0, 1.0],
    "of": ["oil", "(none)"],
    "ground": ["mud", "sand"],
    "awake": [True, False],
}


def test_a_table_becomes_a_data_frame_and_comes_back(simulation):
    frame, digest = simulation.to_pandas("bodies"), simulation.digest()
    assert frame.fillna({"of": "(none)"}).to_dict("list") == BODIES
    assert simulation.to_arrow("components").schema.field("density").metadata == {b"unit": b"g/cm3"}
    simulation.load({"bodies": frame[frame.mass < 2]})
    assert simulation.get("bodies.position") == [[4, 5]]
    simulation.load({table: simulation.to_pandas(table) for table in ("components", "cells")} | {"bodies": frame})
    assert simulation.digest() == digest


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("bodies.csv", pd.read_csv),
        ("bodies.tsv", pd.read_table),
        ("bodies.parquet", pd.read_parquet),
        ("bodies.arrow", pd.read_feather),
    ],
)
def test_pandas_reads_what_is_saved(simulation, tmp_path, name, read):
    simulation.save("bodies", tmp_path / name)
    frame = read(tmp_path / name).rename(columns=lambda heading: heading.split(" [")[0])
    assert frame.fillna({"of": "(none)"}).to_dict("list") == BODIES


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", lambda frame, path: frame.to_csv(path)),
        pytest.param(
            "a.csv",
            lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="utf-16"),
            marks=pytest.mark.filterwarnings("ignore:.*is read as UTF-16"),
        ),
        ("a.json", lambda frame, path: frame.to_json(path, orient="records")),
        ("a.feather", lambda frame, path: frame.to_feather(path)),
        ("a.feather", lambda frame, path: frame.to_feather(path, compression="zstd")),
        *[
            ("a.parquet", lambda frame, path, codec=codec: frame.to_parquet(path, compression=codec))
            for codec in ("snappy", "zstd", "gzip", "lz4", None)
        ],
    ],
)
def test_what_pandas_saves_is_loaded(simulation, tmp_path, name, write):
    frame = pd.DataFrame({"Mass (g)": [500.0, 250.5], "of": pd.Categorical([None, "water"]), "awake": [False, True]})
    write(frame, tmp_path / name)
    simulation.load({"bodies": tmp_path / name})
    found = [simulation.get(f"bodies.{field}") for field in ("mass", "of", "awake")]
    assert found == [[0.5, 0.2505], [None, "water"], [False, True]]


@pytest.mark.parametrize(
    "positions",
    [
        pa.array([[9, 9], [1, 2], [3, 4]])[1:],
        pa.array([[9, 9], [1, 2], [3, 4]], pa.list_(pa.float32(), 2))[1:],
        pa.array([{"x": 1, "y": 2}, {"x": 3, "y": 4}]),
    ],
)
def test_a_vector_may_be_a_list_or_a_struct(simulation, positions):
    simulation.load({"bodies": pa.concat_tables([pa.table({"position [km]": positions})] * 2)})
    assert simulation.get("bodies.position") == [[1000, 2000], [3000, 4000]] * 2


def test_nan_survives_pandas_and_an_unknown_column_warns(simulation):
    with pytest.warns(lusine.LusineWarning, match="`when` is ignored"):
        simulation.load({"bodies": pd.DataFrame({"mass": [math.nan], "when": [pd.Timestamp(0)]})})
    assert math.isnan(simulation.get("bodies[0].mass"))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"of": ["oil", "watter"]}, "row 1, column `of`.*did you mean `water`"),
        ({"mass [s]": [1]}, "another dimension"),
        ({"mass": [1] * 9}, "too many rows"),
        ({"position": [[1, 2, 3]]}, "a list of 2"),
        ({"mass": [pd.Timestamp(0)]}, "cannot take the type"),
    ],
)
def test_a_frame_that_does_not_fit_changes_nothing(simulation, columns, cause):
    digest = simulation.digest()
    with pytest.raises(lusine.RefusedError, match=cause):
        simulation.load({"bodies": pd.DataFrame(columns)})
    assert simulation.digest() == digest

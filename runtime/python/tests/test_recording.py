import lusine
import pytest


@pytest.mark.parametrize("every", [1, 7, 1500])
def test_a_run_records_more_than_history_keeps(program, device, every):
    simulation = lusine.Simulation(program, device, record="travelled")
    simulation.step(2)
    frame = simulation.run(2100, every=every, progress=False)
    assert frame.index.tolist() == frame["travelled"].tolist() == list(range(2 + every, 2103, every))
    assert (simulation.steps, frame.attrs["units"]) == (2102, {"travelled": "m"})
    with pytest.warns(lusine.LusineWarning, match="last 1,024"):
        assert len(simulation.history("travelled")) == 1024


def test_any_place_is_recorded(simulation):
    frame = simulation.run(2, ["wind", "bodies[0].position", "bodies[0].of", "bodies[7].mass", "cells.number"])
    *row, missing, cells = frame.loc[2].items()
    position = {"bodies[0].position.x": 1, "bodies[0].position.y": 2}
    assert dict(row) == {"wind.speed": 1, "wind.note": "", **position, "bodies[0].of": "oil"}
    assert (missing, cells[1].tolist()) == (("bodies[7].mass", None), [[0, 1, 2], [3, 4, 5]])
    with pytest.raises(lusine.UsageError, match="did you mean"):
        simulation.run(1, "traveled")
    assert simulation.steps == 2


def test_a_fault_keeps_the_rows_before_it():
    simulation = lusine.Simulation(
        lusine.Program.from_text("output integer n; void main() { n = 6 / (2 - lusine.step); }")
    )
    with pytest.raises(lusine.FaultError) as raised:
        simulation.run(5, "n")
    assert raised.value.frame["n"].tolist() == [3, 6]

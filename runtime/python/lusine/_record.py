"""Steps a simulation, and keeps some places' values in a data frame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from ._errors import UsageError

if TYPE_CHECKING:
    import pandas

    from ._simulation import Simulation

HISTORY = 1024
"""The steps for which a device keeps the places that were named when the simulation was made."""


def run(simulation: Simulation, steps: int, places: Sequence[str], every: int, progress: bool) -> pandas.DataFrame:
    import pandas  # noqa: F401 - if it is missing, that is better known before a long run than after
    from tqdm import tqdm

    record = _Record(simulation, places)
    simulation.start()
    first = simulation.steps
    try:
        with tqdm(total=steps, unit="step", delay=1, disable=not progress) as bar:
            # Reading what the device has kept saves a wait at every row.
            kept = every < HISTORY and all(map(record.is_kept, places)) and simulation.device.backend == "gpu"
            stretch = HISTORY // every * every if kept else every
            for done in range(0, steps, stretch):
                taken = min(stretch, steps - done)
                simulation._native.step(taken, bar.update)
                numbers = range(first + done + every, first + done + taken + 1, every)
                if kept:
                    record.add(numbers, [simulation.history(place, taken)[every - 1 :: every] for place in places])
                elif numbers:
                    record.add(numbers, [[record.look(place)] for place in places])
    except BaseException as stop:
        stop.frame = record.frame()  # type: ignore[attr-defined]
        raise
    return record.frame()


class _Record:
    def __init__(self, simulation: Simulation, places: Sequence[str]) -> None:
        self.simulation = simulation
        self.leaves = {place: simulation._program._native.leaves(place) for place in places}
        self.elements = {place: simulation.describe(place).element for place in places}
        self.rows: list[tuple[Any, ...]] = []

    def is_kept(self, place: str) -> bool:
        """A device keeps a relation only as a position, not as a key."""
        elements = (self.simulation.describe(leaf).element for leaf, _ in self.leaves[place] or ())
        return place in self.simulation._recorded and "relation" not in elements

    def look(self, place: str) -> Any:
        """`None` while a row that the place names is missing."""
        is_array = self.leaves[place] is None and self.elements[place] not in ("text", "struct")
        try:
            return self.simulation.read(place) if is_array else self.simulation.get(place)
        except UsageError:
            return None

    def add(self, steps: range, columns: list[list[Any]]) -> None:
        self.rows.extend(zip(steps, *columns, strict=True))

    def frame(self) -> pandas.DataFrame:
        import pandas

        columns: dict[str, list[Any]] = {}
        units = {}
        for position, (place, leaves) in enumerate(self.leaves.items(), 1):
            values = [row[position] for row in self.rows]
            if leaves is None:
                columns[place], units[place] = values, self.simulation.describe(place).unit
                continue
            parts = [[None] * len(leaves) if value is None else list(_flatten(value)) for value in values]
            for at, (leaf, unit) in enumerate(leaves):
                columns[leaf], units[leaf] = [part[at] for part in parts], unit
        frame = pandas.DataFrame(columns, index=pandas.Index([row[0] for row in self.rows], "int64", name="step"))
        frame.attrs["units"] = self.simulation._program._for_pint(units)
        return frame


def _flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _flatten(item)
    else:
        yield value

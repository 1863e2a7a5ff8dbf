"""Measurements, and the JSON file that keeps them between runs."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from .cases import Defines

LUSINE = "lusine"


@dataclass
class Result:
    """What is known of one runner, lusine or a peer, on one case, written in one way."""

    case: str
    runner: str
    way: str = ""
    device: str | None = None
    defines: Defines | None = None
    step_seconds: float | None = None
    batch_step_seconds: list[float] | None = None
    first_step_seconds: float | None = None
    dispatches_per_step: float | None = None
    # Each compared place at the small size, flattened.
    answer: dict[str, list[float]] | None = None
    error: str | None = None


class Results:
    """Every result so far. Each addition is saved at once, so that an interrupted run loses nothing."""

    def __init__(self, on: str, path: Path | None) -> None:
        self.on = on
        self.path = path
        self.all: dict[tuple[str, str, str], Result] = {}

    def add(self, result: Result) -> None:
        known = self.all.setdefault((result.case, result.runner, result.way), result)
        vars(known).update({name: value for name, value in vars(result).items() if value is not None})
        if self.path:
            partial = self.path.with_name(self.path.name + ".partial")
            partial.write_text(json.dumps({"on": self.on, "results": [asdict(each) for each in self.all.values()]}))
            partial.replace(self.path)

    def merge(self, path: Path) -> None:
        """Takes in an earlier run, whose results replace those of the same runner on the same case."""
        earlier = json.loads(path.read_text())
        if earlier["on"] != self.on:
            raise ValueError(f"it was measured with `--on {earlier['on']}`")
        results = [Result(**fields) for fields in earlier["results"]]
        for result in results:
            self.forget(result.case, result.runner)
        self.all |= {(result.case, result.runner, result.way): result for result in results}

    def forget(self, case: str, runner: str) -> None:
        self.all = {key: result for key, result in self.all.items() if key[:2] != (case, runner)}

    def of(self, case: str, runner: str) -> list[Result]:
        return [result for key, result in self.all.items() if key[:2] == (case, runner)]

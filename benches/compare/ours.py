"""Runs the workloads through the `lusine` command."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .cases import CHECKED_STEPS, Case
from .results import LUSINE, Result

WORKLOADS = Path(__file__).parent.parent / "workloads"


class Failed(Exception):
    """The command gave no answer."""


@dataclass
class Lusine:
    binary: str
    # Given to every command: the back end, and whatever else the user asked for.
    options: list[str]
    timeout: float

    def time(self, case: Case, size: str) -> Result:
        result = self.program(case.name, naming(case, size) + ["--steps=1"] * case.waits)
        result.defines = case.defines(size)
        return result

    def answer(self, case: Case) -> Result:
        result = Result(case.name, LUSINE)
        places = [word for place in case.places for word in ("--print", place)]
        try:
            printed = self.ask("run", [*naming(case, "small"), f"--steps={CHECKED_STEPS}", *places])
            result.answer = {place: np.array(printed[place], float).ravel().tolist() for place in case.places}
        except Failed as failure:
            result.error = str(failure)
        return result

    def program(self, name: str, arguments: list[str]) -> Result:
        try:
            timed = self.ask("bench", arguments)
        except Failed as failure:
            return Result(name, LUSINE, error=str(failure))
        return Result(
            name,
            LUSINE,
            device=timed["device"],
            step_seconds=timed["step_seconds"],
            first_step_seconds=timed["compile_seconds"],
            dispatches_per_step=timed["dispatches_per_step"],
        )

    def ask(self, subcommand: str, arguments: list[str]) -> Any:
        command = [self.binary, subcommand, *arguments, "--json", *self.options]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=self.timeout, check=False)
            if done.returncode != 0:
                raise Failed(f"`lusine {subcommand}` ended with status {done.returncode}: {done.stderr.strip()}")
            return json.loads(done.stdout)
        except (OSError, subprocess.TimeoutExpired, json.JSONDecodeError) as error:
            raise Failed(f"`lusine {subcommand}`: {error}") from error


def naming(case: Case, size: str) -> list[str]:
    defines = (f"--define={name}={json.dumps(value)}" for name, value in case.defines(size).items())
    precision = ["--precision", "double"] if case.double else []
    return [str(WORKLOADS / f"{case.workload}.lus"), "--math", case.math, *precision, *defines]

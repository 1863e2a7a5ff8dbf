"""Judges the results and lays them out as Markdown."""

import statistics
from dataclasses import dataclass

import numpy as np

from .cases import BY_NAME, FASTEST_PEER, Case, Target
from .layout import duration, table
from .peers import BASELINE, NAMES
from .results import LUSINE, Result, Results

# Only these compile from nothing in the timed process; the others keep compiled code on disk.
COLD_STARTERS = ("taichi", "jax")


@dataclass
class Report:
    results: Results
    cases: list[Case]
    size: str

    def markdown(self) -> str:
        devices = dict.fromkeys(f"{each.runner}: {each.device}" for each in self.results.all.values() if each.device)
        notes = "\n".join(f"- {note}" for note in [*devices, *self.problems()])
        return "\n\n".join([self.steps(), self.summary(), self.first_steps(), notes])

    def steps(self) -> str:
        peers = self.present(tuple(NAMES))
        rows = [["A step", "n", LUSINE, *(NAMES[peer] for peer in peers), "Against the fastest peer", "Target"]]
        for case in self.cases:
            times = [duration(self.seconds(case, runner)) for runner in (LUSINE, *peers)]
            targets = "; ".join(self.verdict(case, target) for target in getattr(case, self.results.on))
            ratio = self.ratio(case, FASTEST_PEER)
            size = str(case.sizes.get(self.size, ""))
            rows.append([case.name, size, *times, f"{ratio:.2f}×" if ratio else "", targets])
        rows += [[each.case, "", duration(each.step_seconds), *[""] * (len(peers) + 2)] for each in self.programs()]
        return table(rows)

    def summary(self) -> str:
        lines = []
        for sort, everyday in (("All", {False, True}), ("Designed for", {False}), ("Everyday", {True})):
            cases = [case for case in self.cases if case.everyday in everyday]
            if ratios := {case.name: ratio for case in cases if (ratio := self.ratio(case, FASTEST_PEER))}:
                mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=lambda name: ratios[name])
                lines.append(
                    f"- {sort} ({len(ratios)}): geometric mean {mean:.2f}×; worst {worst}, {ratios[worst]:.2f}×"
                )
        return "\n".join(lines)

    def first_steps(self) -> str:
        runners = (LUSINE, *self.present(COLD_STARTERS))
        rows = [["Source to first step", *(NAMES.get(runner, runner) for runner in runners)]]
        for case in self.cases:
            fastest = [self.fastest(case, runner) for runner in runners]
            rows.append([case.name, *(duration(each.first_step_seconds if each else None) for each in fastest)])
        rows += [[each.case, duration(each.first_step_seconds), *[""] * len(runners[1:])] for each in self.programs()]
        return table(rows)

    def problems(self) -> list[str]:
        found = [(result, result.error) for result in self.programs()]
        for case in self.cases:
            for runner in (LUSINE, *NAMES):
                found += [(result, result.error or self.disagreement(case, result)) for result in self.of(case, runner)]
        lines = (
            f"{' '.join(filter(None, (result.case, 'in', result.runner, result.way)))}: {' '.join(why.split())[:300]}"
            for result, why in found
            if why
        )
        return list(dict.fromkeys(lines))

    def present(self, peers: tuple[str, ...]) -> list[str]:
        return [peer for peer in peers if any(self.of(case, peer) for case in self.cases)]

    def programs(self) -> list[Result]:
        return [result for result in self.results.all.values() if result.case not in BY_NAME]

    def of(self, case: Case, runner: str) -> list[Result]:
        return self.results.of(case.name if runner == LUSINE else case.peers_case, runner)

    def disagreement(self, case: Case, result: Result) -> str | None:
        """Holds an answer against lusine's or, without that, the first peer's."""
        if result.answer is None:
            return "its answer was not checked"
        standard = next(each for runner in (LUSINE, *NAMES) for each in self.of(case, runner) if each.answer)
        assert standard.answer
        for place in case.places:
            got, want = np.array(result.answer[place]), np.array(standard.answer[place])
            if not case.ordered:
                got, want = np.sort(got), np.sort(want)
            if got.shape != want.shape or not np.abs(got - want).max() <= case.tolerance * np.abs(want).max():
                return f"`{place}` differs from {standard.runner}'s"
        return None

    def fastest(self, case: Case, runner: str) -> Result | None:
        """Only a way that was timed at this size and gave the right answer counts."""
        timed = [
            each for each in self.of(case, runner) if each.step_seconds and each.defines == case.defines(self.size)
        ]
        right = [each for each in timed if not self.disagreement(case, each)]
        return min(right, key=lambda each: each.step_seconds or 0, default=None)

    def seconds(self, case: Case, runner: str) -> float | None:
        if runner == FASTEST_PEER:
            return min(filter(None, (self.seconds(case, peer) for peer in NAMES if peer != BASELINE)), default=None)
        if runner in BY_NAME:
            return next((self.seconds(other, LUSINE) for other in self.cases if other.name == runner), None)
        fastest = self.fastest(case, runner)
        return fastest.step_seconds if fastest else None

    def ratio(self, case: Case, against: str) -> float | None:
        ours, theirs = self.seconds(case, LUSINE), self.seconds(case, against)
        return theirs / ours if ours and theirs else None

    def verdict(self, case: Case, target: Target) -> str:
        ratio = self.ratio(case, target.against)
        named = target.against != FASTEST_PEER
        aim = f"{target.ratio:.2g}×" + (f" {NAMES.get(target.against, target.against)}" if named else "")
        if ratio is None:
            return aim
        return f"{aim}: {'met' if ratio >= target.ratio else 'missed'}" + (f" ({ratio:.2f}×)" if named else "")

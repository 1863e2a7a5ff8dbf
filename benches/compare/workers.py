"""Runs the peers: first, side by side, all that is not timed; then each peer alone, to time it."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .cases import Case, Defines
from .results import Result
from .worker import DONE, RESULT

Job = tuple[str, str, Defines]

# This peer takes many seconds to compile a step, so each case is compiled ahead in a process of its own.
COMPILED_AHEAD = "torch"
ENVIRONMENT = {
    "TI_SKIP_VERSION_CHECK": "ON",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}


@dataclass
class Workers:
    on: str
    python: str
    timeout: float
    report: Callable[[Result], None]

    def run(self, peers: list[str], cases: list[Case], size: str, processes: int) -> None:
        groups: list[tuple[str, list[Job]]] = []
        for peer in peers:
            checks: list[Job] = [("check", case.name, case.defines("small")) for case in cases]
            if peer == COMPILED_AHEAD:
                warms: list[Job] = [("warm", case.name, case.defines(size)) for case in cases]
                groups += [(peer, [*jobs]) for jobs in zip(checks, warms, strict=True)]
            else:
                groups.append((peer, checks))
        with ThreadPoolExecutor(processes) as pool:
            list(pool.map(lambda group: self.finish(*group), groups))
        for peer in peers:
            self.finish(peer, [("measure", case.name, case.defines(size)) for case in cases])

    def finish(self, peer: str, jobs: list[Job]) -> None:
        """A job that ends its process is reported, and a new process takes up the rest."""
        while jobs := jobs[self.attempt(peer, jobs) :]:
            self.report(Result(jobs[0][1], peer, error="its process ended or ran out of time"))
            jobs = jobs[1:]

    def attempt(self, peer: str, jobs: list[Job]) -> int:
        """Gives the number of jobs that one process finished."""
        if not jobs:
            return 0
        command = [self.python, "-m", f"{__package__}.worker", peer, self.on]
        environment = ENVIRONMENT | dict(os.environ)
        pipe, folder, finished = subprocess.PIPE, Path(__file__).parent.parent, 0
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=folder, env=environment) as process:
            assert process.stdin and process.stdout
            process.stdin.write(json.dumps(jobs))
            process.stdin.close()
            alarm = self.alarm(process)
            for line in process.stdout:
                if line.startswith(RESULT):
                    self.report(Result(**json.loads(line.removeprefix(RESULT))))
                elif line.strip() == DONE:
                    finished += 1
                    alarm.cancel()
                    alarm = self.alarm(process)
        alarm.cancel()
        return finished

    def alarm(self, process: subprocess.Popen[str]) -> threading.Timer:
        timer = threading.Timer(self.timeout, process.kill)
        timer.daemon = True
        timer.start()
        return timer

    def installed(self, module: str) -> bool:
        finds = f"import importlib.util, sys; sys.exit(importlib.util.find_spec({module!r}) is None)"
        found = subprocess.run([self.python, "-c", finds], check=False).returncode == 0
        if not found:
            print(f"skipping `{module}`, which {self.python} does not have", file=sys.stderr)
        return found

"""Runs the peers: several cases get ready side by side, and are then timed one at a time while the others wait."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from .cases import Case
from .results import Result
from .worker import DONE, READY, RESULT

Process = subprocess.Popen[str]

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

    def run(self, peer: str, cases: list[Case], size: str) -> None:
        """Takes all the `cases` at once, so their state must fit on the device together."""
        with ExitStack() as stack, ThreadPoolExecutor(len(cases)) as pool:
            processes = [stack.enter_context(self.start(peer, case, size)) for case in cases]
            ready = list(pool.map(lambda process, case: self.follow(process, peer, case, READY), processes, cases))
            for process, case, is_ready in zip(processes, cases, ready, strict=True):
                assert process.stdin
                if is_ready:
                    with suppress(BrokenPipeError):
                        os.write(process.stdin.fileno(), b"\n")
                    self.follow(process, peer, case, DONE)
            # A process that ends keeps the device busy for a while, so none does until all are timed.
            for process in processes:
                process.kill()

    def start(self, peer: str, case: Case, size: str) -> Process:
        sizing = json.dumps([case.defines("small"), case.defines(size)])
        command = [self.python, "-m", f"{__package__}.worker", peer, self.on, case.name, sizing]
        pipe, folder, environment = subprocess.PIPE, Path(__file__).parent.parent, ENVIRONMENT | dict(os.environ)
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=folder, env=environment)

    def follow(self, process: Process, peer: str, case: Case, until: str) -> bool:
        """Reports a worker's results up to the line `until`, and says whether that came."""
        assert process.stdout
        alarm = threading.Timer(self.timeout, process.kill)
        alarm.start()
        try:
            for line in process.stdout:
                if line.startswith(RESULT):
                    self.report(Result(**json.loads(line.removeprefix(RESULT))))
                elif line.strip() == until:
                    return True
        finally:
            alarm.cancel()
        self.report(Result(case.name, peer, error="its process ended or ran out of time"))
        return False

    def installed(self, module: str) -> bool:
        finds = f"import importlib.util, sys; sys.exit(importlib.util.find_spec({module!r}) is None)"
        found = subprocess.run([self.python, "-c", finds], check=False).returncode == 0
        if not found:
            print(f"skipping `{module}`, which {self.python} does not have", file=sys.stderr)
        return found

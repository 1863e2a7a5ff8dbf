#!/usr/bin/env python3
"""Measures what watching costs: the step rate with a viewer, beside the headless rate.

The viewer here stands in for the page. Up to 60 times a second it asks for all that the page would draw, and takes
every byte: a wave of 4096 by 4096 cells as a picture of 1024 by 1024, or one of the programs in watched/. The exit
status is 1 if a watched rate is more than 10% below headless.
"""

import argparse
import json
import math
import socket
import statistics
import struct
import subprocess
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

HERE = Path(__file__).parent
PROGRAMS = {"field": HERE / "workloads" / "wave.lus"} | {path.stem: path for path in sorted(HERE.glob("watched/*.lus"))}
FRAME_SECONDS = 1 / 60
LEAST_SHARE = 0.9


class Viewer:
    """A WebSocket client that knows just enough for lusine's server."""

    def __init__(self, address: str) -> None:
        url = urlsplit(address)
        self.socket = socket.create_connection((url.hostname, url.port or 80))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = self.socket.makefile("rb")
        headers = f"Host: {url.netloc}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: {'A' * 22}=="
        self.socket.sendall(f"GET /socket HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        while self.stream.readline().strip():
            pass

    def ask(self, **message: Any) -> Any:
        """Gives a JSON answer, or the status of a frame."""
        body = json.dumps({**message, "edition": 0}).encode().ljust(126)
        self.socket.sendall(struct.pack(">BBHI", 0x81, 0x80 | 126, len(body), 0) + body)
        kind, length = self.stream.read(2)
        if length >= 126:
            length = int.from_bytes(self.stream.read(2 if length == 126 else 8), "big")
        answer = self.stream.read(length)
        if kind == 0x82:
            answer = answer[4 : 4 + 4 * int.from_bytes(answer[:4], "little")]
        reply = json.loads(answer)
        if isinstance(reply, dict) and "error" in reply:
            raise SystemExit(reply["error"])
        return reply

    def frame(self, reads: list[Any]) -> Any:
        """Asks until the server has time for a frame, as the page does at each refresh of its screen."""
        while True:
            asked = time.monotonic()
            status = self.ask(type="frame", run=0, steps=0, texts=0, reads=reads)
            time.sleep(max(0.0, asked + FRAME_SECONDS - time.monotonic()))
            if status:
                return status

    def rates(self, seconds: float, reads: list[Any] | None) -> tuple[float, float]:
        """Steps and frames a second. Without `reads`, nothing is asked for meanwhile."""
        first = last = self.frame([])
        frames = 0
        if reads is None:
            time.sleep(seconds)
            last = self.frame([])
        while reads is not None and last["seconds"] - first["seconds"] < seconds:
            last, frames = self.frame(reads), frames + 1
        elapsed = last["seconds"] - first["seconds"]
        return (last["steps"] - first["steps"]) / elapsed, frames / elapsed


def reads_for(description: Any) -> list[Any]:
    """What the page asks for to draw a program's chart, or a picture of the first column if it has none."""
    tables = description["tables"]
    layers = [layer for panel in description["panels"] for one in panel["widgets"] for layer in one.get("layers", [])]
    if not layers or layers[0]["kind"] == "field":
        stride = -(-tables[0]["size"][0] // 1024)
        picture = {"origin": [0] * 3, "stride": stride, "size": [side // stride for side in tables[0]["size"]]}
        return [{"kind": "cells", "column": {"table": 0, "through": [], "offset": 0}, "float": True, **picture}]
    [layer] = layers
    places = [layer[name] for name in ("quantity", "colour") if name in layer] + layer["corners"]
    columns = [
        {"table": place["table"], "through": place["through"], "offset": place["offset"] + word}
        for place in places
        for word in range(math.prod(place["shape"]))
    ]
    if layer["kind"] == "volume":
        common = {"column": columns[0], "float": True, "low": 0, "high": 1}
        return [{"kind": "voxels", "stride": 1, **common}, {"kind": "histogram", "bins": 1, **common}]
    counts = description["rows"]
    return [{"kind": "rows", "column": it, "first": 0, "stride": 1, "count": counts[it["table"]]} for it in columns]


def measure(name: str, given: argparse.Namespace) -> float:
    """Prints one row of the table, and gives the share of the headless rate that is kept."""
    options = [str(PROGRAMS[name]), "--backend", given.backend, *(["--define", "n=4096"] if name == "field" else [])]
    headless = 1 / json.loads(subprocess.check_output([given.lusine, "bench", *options, "--json"]))["step_seconds"]
    command = [given.lusine, "run", *options, "--no-open", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            viewer = Viewer(server.stdout.readline().decode().strip())
            reads = reads_for(viewer.ask(type="describe") | {"rows": viewer.frame([])["rows"]})
            viewer.ask(type="pace", pace=None)
            viewer.rates(given.seconds, reads)
            rounds = [
                (*viewer.rates(given.seconds, None), *viewer.rates(given.seconds, reads)) for _ in range(given.rounds)
            ]
        finally:
            server.terminate()
    unwatched, _, watched, frames = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(
        f"| {name} | {headless:,.0f} | {unwatched / headless:.1%} | {watched / headless:.1%} | {frames:.0f} |",
        flush=True,
    )
    return float(watched / headless)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PROGRAMS), help=f"any of {', '.join(PROGRAMS)}")
    parser.add_argument("--lusine", default="lusine", help="the command to time")
    parser.add_argument("--backend", default="gpu")
    parser.add_argument("--rounds", type=int, default=5, help="the medians of so many are given")
    parser.add_argument("--seconds", type=float, default=2, help="the length of each round")
    given = parser.parse_args()
    print("| | Headless steps a second | Served, unwatched | Watched | Frames a second |\n|---|---|---|---|---|")
    return int(min(measure(name, given) for name in given.names) < LEAST_SHARE)


if __name__ == "__main__":
    raise SystemExit(main())

#!/usr/bin/env python3
"""Measures what watching a field costs: the step rate with a viewer, beside the headless rate.

The viewer here stands in for the page. Up to 60 times a second it asks for the whole wave, averaged down to a picture
of 1024 by 1024, and takes every byte. The exit status is 1 if the watched rate is more than 10% below headless.
"""

import argparse
import json
import socket
import statistics
import struct
import subprocess
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

PROGRAM = Path(__file__).parent / "workloads" / "wave.lus"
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lusine", default="lusine", help="the command to time")
    parser.add_argument("--backend", default="gpu")
    parser.add_argument("--n", type=int, default=4096, help="cells along each side")
    parser.add_argument("--picture", type=int, default=1024, help="the most pixels along each side")
    parser.add_argument("--seconds", type=float, default=2, help="the length of each of five rounds")
    given = parser.parse_args()
    options = [str(PROGRAM), "--backend", given.backend, "--define", f"n={given.n}"]
    bench = json.loads(subprocess.check_output([given.lusine, "bench", *options, "--json"]))
    headless = 1 / bench["step_seconds"]

    stride = -(-given.n // given.picture)
    side = -(-given.n // stride)
    column = {"table": 0, "through": [], "offset": 0}
    picture = {
        "kind": "cells",
        "column": column,
        "float": True,
        "origin": [0] * 3,
        "stride": stride,
        "size": [side] * 2,
    }
    with subprocess.Popen(
        [given.lusine, "run", *options, "--no-open", "--port", "0"], stdout=subprocess.PIPE
    ) as server:
        try:
            assert server.stdout
            viewer = Viewer(server.stdout.readline().decode().strip())
            viewer.ask(type="pace", pace=None)
            viewer.rates(1, [picture])
            rounds = [(viewer.rates(given.seconds, None), viewer.rates(given.seconds, [picture])) for _ in range(5)]
        finally:
            server.terminate()

    print(f"{given.n} x {given.n} cells, shown at {side} x {side}, on {bench['device']}; medians of five rounds\n")
    print("| | Steps a second | Range | Of headless | Frames a second |\n|---|---|---|---|---|")
    print(f"| Headless | {headless:,.0f} | | | |")
    for name, measured in zip(["Served, unwatched", "Watched"], zip(*rounds, strict=True), strict=True):
        steps, frames = zip(*measured, strict=True)
        share = statistics.median(steps) / headless
        spread = f"{min(steps):,.0f} to {max(steps):,.0f}"
        print(
            f"| {name} | {statistics.median(steps):,.0f} | {spread} | {share:.1%} | {statistics.median(frames):.0f} |"
        )
    return int(share < LEAST_SHARE)


if __name__ == "__main__":
    raise SystemExit(main())

"""The magic and the panels, in Jupyter's own kernel and in Chromium."""

import copy
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time

import lusine
import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

PROGRAM = """%%lusine tank
host struct { bool open; } tap;
float<L> volume;
integer ticks;
void main() { ticks += 1; if (tap.open) volume = 7 L; }
output table<lusine.widget> panels = {
  lusine.toggle { panel = "Tank", label = "open the tap", quantity = tap.open },
  lusine.value { panel = "Tank", label = "volume", quantity = volume },
  lusine.series { panel = "Tank", label = "ticks", quantity = ticks },
};"""
CELLS = [
    "%load_ext lusine\nimport lusine",
    PROGRAM,
    'it = lusine.Simulation(tank, "cpu", record="volume")\nit.set("volume", 42)\nit.show(height=400)',
    'print("kept", it.history("volume", 1))\nit.set("tap.open", False)\nit.set("volume", 365)\nit.step(3000)',
    "%%lusine\nfloat<m> x = 1 s;",
]


@pytest.fixture
def address(tmp_path):
    """Of a notebook with those cells, on a server of its own."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)], metadata=kernel), tmp_path / "a.ipynb"
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    homes = {name: str(tmp_path / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--port-retries=0"]
    environment = {**os.environ, **homes, "JUPYTER_TOKEN": token}
    with subprocess.Popen([sys.executable, "-m", "notebook", *options], cwd=tmp_path, env=environment) as server:
        while server.poll() is None and not [*tmp_path.rglob("jpserver-*.json")]:
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/notebooks/a.ipynb?token={token}"
        server.terminate()


@pytest.fixture
def page(missing):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or missing("there is no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1100, "height": 1200})


def test_a_cell_is_compiled_and_its_panels_share_its_state(page, address):
    expect.set_options(timeout=120_000)
    page.set_default_timeout(120_000)
    page.goto(address)
    cells = page.locator(".jp-CodeCell")

    def run(number):
        prompt, deadline = cells.nth(number).locator(".jp-InputPrompt"), time.monotonic() + 120
        # Jupyter drops the key until it has a kernel.
        while prompt.inner_text() == "[ ]:" and time.monotonic() < deadline:
            cells.nth(number).locator(".cm-content").press("Control+Enter")
            time.sleep(1)
        expect(prompt).to_have_text(re.compile(r"\d"))
        return cells.nth(number).locator(".jp-OutputArea")

    run(0)
    run(1)
    panels = run(2).frame_locator("iframe")
    volume = panels.locator(".value .reading")
    expect(volume).to_have_text(re.compile(r"^42\b"))
    panels.get_by_label("open the tap").click()
    expect(volume).to_have_text(re.compile(r"^7(\.0*)?\s*L?$"))
    expect(run(3)).to_contain_text("kept [7.0]")
    expect(volume).to_have_text(re.compile(r"^365\b"))
    refusal = run(4)
    expect(refusal).to_contain_text("program.lus:2:")
    expect(refusal).not_to_contain_text("Traceback")


def test_showing_changes_no_state_and_every_request_for_a_frame_gets_one(program, device):
    plain = lusine.Simulation(program, device)
    plain.insert("bodies", {"mass": 9})
    shown = copy.copy(plain)
    shown.show(paused=True)

    def ask(kind, **rest):
        return shown._native.ask(0, json.dumps({"type": kind, "edition": 0, **rest}))

    for _ in range(20):
        shown.step()
        assert isinstance(ask("frame", unless=None, run=0, steps=0, texts=0, reads=[]), bytes)
    ask("restart")
    for simulation in (plain, shown):
        simulation.step(3)
    assert shown.digest() == copy.copy(shown).digest() == plain.digest()


def test_showing_keeps_the_history_and_the_checkpoints(program, device):
    simulation = lusine.Simulation(program, device, record="travelled")
    simulation.set("wind.note", "gone")
    simulation.step(2)
    before, digest = simulation.checkpoint(), simulation.digest()
    simulation.set("wind.note", "kept")
    simulation.step(1)
    simulation.show(paused=True)
    simulation.step(2)
    assert (simulation.history("travelled"), simulation.history("travelled", 3)) == ([1, 2, 3, 4, 5], [3, 4, 5])
    assert simulation.get("wind.note") == "kept"
    simulation.rewind(before)
    assert (simulation.digest(), simulation.get("wind.note"), simulation.history("travelled")) == (digest, "gone", [])

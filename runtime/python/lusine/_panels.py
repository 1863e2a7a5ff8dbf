"""A simulation's live panels in a notebook's cell. The page talks to the kernel, so it needs no server or port."""

from pathlib import Path
from typing import Any

import anywidget
import traitlets

from . import _native


class Panels(anywidget.AnyWidget):  # type: ignore[misc]
    _esm = Path(__file__).with_name("_panels.js").read_text("utf-8")
    page = traitlets.Unicode().tag(sync=True)
    height = traitlets.Int().tag(sync=True)

    def __init__(self, simulation: _native.Simulation, height: int) -> None:
        super().__init__(page=_native.live_page(), height=height)
        self._simulation = simulation
        self.on_msg(self._answer)

    def _answer(self, _: object, content: dict[str, Any], _buffers: object) -> None:
        """Every message gets one answer: JSON, or a frame."""
        answer = self._simulation.ask(content["view"], content["message"])
        if isinstance(answer, str):
            self.send({"view": content["view"], "text": answer})
        else:
            self.send({"view": content["view"]}, [answer])

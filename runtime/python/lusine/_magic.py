"""`%%lusine`, which compiles a notebook's cell."""

from typing import Any

from ._errors import RefusedError, UsageError
from ._program import Program


def load_ipython_extension(shell: Any) -> None:
    """Adds `%%lusine`. `%load_ext lusine` calls this."""

    def lusine(line: str, cell: str) -> None:
        """`%%lusine NAME` compiles the rest of the cell into the variable NAME, which by default is `program`."""
        name = line.strip() or "program"
        if not name.isidentifier():
            raise UsageError(f"`%%lusine` takes only the name of a variable, not `{name}`")
        try:
            # The first line stands for the magic's, so that messages count lines as the cell does.
            shell.user_ns[name] = Program.from_text("\n" + cell, name=f"{name}.lus")
        except RefusedError as refusal:
            # IPython shows these lines in place of a traceback, which would be of no use to the cell's writer.
            refusal._render_traceback_ = str(refusal).splitlines  # type: ignore[attr-defined]
            raise

    shell.register_magic_function(lusine, "cell")

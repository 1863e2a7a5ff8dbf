"""What can go wrong. The native module raises these by name."""


class Error(Exception):
    """Any failure of lusine's. It prints as the command would print it, with the source lines at fault."""


class RefusedError(Error):
    """A program or its data was refused, or a file could not be read or written."""


class UsageError(Error, ValueError):
    """The caller named something that is not there, or gave a value that does not fit. Nothing was changed."""


class DeviceError(Error):
    """The device failed, is missing, or cannot hold the program."""


class FaultError(Error):
    """The running program met a fault, and can go on only by resuming from a snapshot."""

    def __init__(self, report: str, cause: str, file: str, line: int, column: int, step: int, row: int | None) -> None:
        super().__init__(report, cause, file, line, column, step, row)
        self.cause = cause
        self.file = file
        self.line = line
        self.column = column
        self.step = step
        self.row = row

    def __str__(self) -> str:
        return str(self.args[0])


class LusineWarning(UserWarning):
    """Something doubtful in a program or in its data."""

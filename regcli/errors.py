"""The faults that regcli can explain. `cli.main` turns them into messages and exit codes."""


class RegcliError(Exception):
    """What is wrong and where, with a hint on what to do."""

    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint


class DataError(RegcliError):
    """The data or the fit is at fault."""


class EmptyError(DataError):
    """A file has not even a header."""


class EncodingError(DataError):
    """Some bytes are not text in the encoding that was taken."""


class TwinError(DataError):
    """Two rows have the same time and unit."""


class RowError(DataError):
    """One row is at fault. The engine turns its position into a file and line."""

    def __init__(self, message: str, hint: str, position: int) -> None:
        super().__init__(message, hint)
        self.args = (message, hint, position)
        self.position = position


class MachineError(RegcliError):
    """The disk or the cluster failed, so no other group would fare better."""


class UsageError(RegcliError):
    """The command line or the formula is at fault."""

    exit_code = 2


class FormulaError(UsageError):
    """A fault at one place in a formula or expression, which is shown with a caret."""

    def __init__(self, message: str, hint: str, text: str, offset: int) -> None:
        super().__init__(message, hint)
        self.args = (message, hint, text, offset)
        self.text = text
        self.offset = offset

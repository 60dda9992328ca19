"""Where output goes. A file appears whole or not at all."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterable

from regcli.errors import MachineError
from regcli.render.escape import visible

_MOST_LINKS = 40
_HEADINGS = r"(?m)^(?:[A-Z][\w -]*:(?= *$| \(\d+ not)|Analysis of .*|Anova Table.*|== .* ==$)"
_STYLES = {_HEADINGS: "bold", r"(?m)(?<= )\*{1,3} *$": "cyan", r"(?<=  )(?:problem|fail)(?=  |\n)": "bold red"}


def is_terminal(path: str | None) -> bool:
    return path in (None, "-") and sys.stdout.isatty()


def descriptor_behind(path: str) -> int | None:
    """The number of the open file that a name such as /dev/stdout stands for."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdigit() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def write(path: str | None, blocks: Iterable[bytes], has_colour: bool = False) -> None:
    """To standard output if there is no path. `has_colour` lets our own escape codes reach a terminal."""
    try:
        if path is None or path == "-":
            _to_standard_output(blocks, sys.stdout.isatty() and not has_colour)
        elif (descriptor := descriptor_behind(path)) is not None:
            # Opening the name again would empty a file that the shell opened for appending.
            with open(os.dup(descriptor), "wb") as stream:
                stream.writelines(blocks)
        elif os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:
                device.writelines(blocks)
        else:
            _replace(os.path.realpath(path), blocks)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise MachineError(f"cannot write {path or 'to standard output'}: {error.strerror}") from None


def _to_standard_output(blocks: Iterable[bytes], made_visible: bool) -> None:
    for block in blocks:
        remaining = memoryview(visible(bytes(block).decode(), "\n\t").encode() if made_visible else block)
        # An unbuffered stream may take only a part.
        while remaining:
            remaining = remaining[sys.stdout.buffer.write(remaining) :]
    sys.stdout.buffer.flush()


def _replace(path: str, blocks: Iterable[bytes]) -> None:
    folder, name = os.path.split(path)
    temporary = os.path.join(folder, f".{name[:100]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
            file.writelines(blocks)
            file.flush()
            # Otherwise a power cut could leave the new name on an empty file.
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)


def write_text(path: str | None, text: str, coloured: bool = False) -> None:
    if coloured and is_terminal(path) and not os.environ.get("NO_COLOR"):
        from rich.console import Console
        from rich.text import Text

        styled = Text(visible(text, "\n\t"))
        for pattern, style in _STYLES.items():
            styled.highlight_regex(pattern, style)
        Console().print(styled, soft_wrap=True, end="")
    else:
        write(path, [text.encode(errors="backslashreplace")])

"""Lines of plain text, as every command's text uses them."""

import textwrap
from collections.abc import Sequence

from regcli.model.fit import Fit
from regcli.render.escape import visible
from regcli.render.grid import LINE_WIDTH


def lines_to_text(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def wrapped(text: str, indent: str = "", hanging: str = "") -> list[str]:
    return textwrap.wrap(
        visible(text),
        LINE_WIDTH,
        initial_indent=indent,
        subsequent_indent=hanging or indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def vcov_lines(fit: Fit) -> list[str]:
    return [f"Standard errors: {visible(fit.vcov_label)}"] if fit.vcov_label else []

"""Lines of plain text, as every command's text uses them."""

import re
import textwrap
from collections.abc import Sequence

from regcli.model.fit import Fit
from regcli.render.escape import visible
from regcli.render.grid import LINE_WIDTH

_TO_TYPE = re.compile(
    r"(?:--(?:subset|vcov|family|center|time) [^\s']*)?(?<!\S)'[^']+'|--(?:vcov|family|center|time|quantile) \S+"
)
# No control character is left in text that has been made visible.
_NO_BREAK = "\x01"


def lines_to_text(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def wrapped(text: str, indent: str = "", hanging: str = "") -> list[str]:
    """What stands in quotes for the shell is kept on one line, so that it can be copied."""
    joined = _TO_TYPE.sub(lambda words: words[0].replace(" ", _NO_BREAK), visible(text))
    lines = textwrap.wrap(
        joined,
        LINE_WIDTH,
        initial_indent=indent,
        subsequent_indent=hanging or indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace(_NO_BREAK, " ") for line in lines]


def vcov_lines(fit: Fit) -> list[str]:
    return [f"Standard errors: {visible(fit.vcov_label)}"] if fit.vcov_label else []

"""Users' text stays text in every format."""

import re

from regcli.data.names import would_run

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029\ud800-\udfff]")


def visible(text: str, keeping: str = "") -> str:
    """With control characters spelled out, so that they can neither move the cursor nor break a line."""
    return _CONTROL.sub(lambda match: match[0] if match[0] in keeping else ascii(match[0])[1:-1], text)


def for_html(text: str) -> str:
    import html

    return html.escape(visible(text))


def for_markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?!\d)", r"\\\g<0>", visible(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def for_spreadsheet(text: str) -> str:
    return f"'{text}" if would_run(text) else text

"""A page of findings, as HTML, Markdown or plain text."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from regcli.render.escape import for_markdown, visible
from regcli.render.folding import folded
from regcli.render.grid import LINE_WIDTH
from regcli.render.tables import MARKUPS, Display
from regcli.render.text.lines import wrapped

_MOST_COLUMNS_ON_A_PHONE = 4


class Heading(NamedTuple):
    text: str
    level: int = 2


class Paragraph(NamedTuple):
    text: str


class Item(NamedTuple):
    text: str
    lead: str = ""
    tone: str = ""
    """'good', 'bad' or neither: how the lead is coloured."""


class Items(NamedTuple):
    items: Sequence[Item]


class Image(NamedTuple):
    png: bytes
    description: str
    is_wide: bool = False
    narrow: Callable[[], bytes] | None = None
    """Draws it for a phone."""


Block = Heading | Paragraph | Items | Image | Display


@dataclass
class Document:
    title: str
    subtitle: str
    blocks: list[Block] = field(default_factory=list)
    subject: str | None = None
    """That of a mail, if not the title and the subtitle."""


def _data_address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _is_stacked(table: Display) -> bool:
    """Whether a row is a name and so many figures that a phone has room for them only under it."""
    return len(table.header) > _MOST_COLUMNS_ON_A_PHONE and table.is_text[0]


def as_html(document: Document, address: Callable[[Image], str] | None = None) -> str:
    """Without an `address` for each image, they are in the page, and each is there a second time for phones."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("regcli.render"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "visible": visible,
        "address": address or (lambda image: _data_address(image.png)),
        "narrow_address": lambda image: _data_address(image.narrow()) if image.narrow and not address else "",
        "is_stacked": _is_stacked,
        "table": MARKUPS["html"].whole,
        "kind": lambda block: type(block).__name__,
    }
    return environment.get_template("page.html").render(document=document) + "\n"


def _markdown_item(item: Item) -> str:
    lead = f"**{for_markdown(item.lead)}** " if item.lead else ""
    return f"- {lead}{for_markdown(item.text)}"


def as_markdown(document: Document) -> str:
    parts, images = [f"# {for_markdown(document.title)}", for_markdown(document.subtitle)], list[str]()
    for block in document.blocks:
        match block:
            case Heading():
                parts.append(f"{'#' * block.level} {for_markdown(block.text)}")
            case Paragraph():
                parts.append(for_markdown(block.text))
            case Items():
                parts.append("\n".join(map(_markdown_item, block.items)))
            case Image():
                images.append(f"[figure-{len(images) + 1}]: {_data_address(block.png)}")
                parts.append(f"![{for_markdown(block.description)}][figure-{len(images)}]")
            case Display():
                parts.append(MARKUPS["md"].whole(block).rstrip())
    return "\n\n".join(parts + images) + "\n"


def as_plain_text(document: Document) -> str:
    parts = ["\n".join(wrapped(document.title) + wrapped(document.subtitle))]
    for block in document.blocks:
        match block:
            case Heading():
                parts.append(f"{visible(block.text)}:")
            case Paragraph():
                parts.append("\n".join(wrapped(block.text)))
            case Items():
                texts = (f"{item.lead} {item.text}".strip() for item in block.items)
                parts.append("\n".join(line for text in texts for line in wrapped(text, "- ", "  ")))
            case Display():
                parts.append(folded(block, LINE_WIDTH).rstrip())
    return "\n\n".join(parts) + "\n"

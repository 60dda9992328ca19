"""The parts that the pages of `report` and `check` share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

import regcli
from regcli.notes import Notes
from regcli.render.document import Block, Document, Heading, Image, Item, Items

if TYPE_CHECKING:
    from regcli.analysis.pictures.picture import Picture

_DOTS_PER_INCH = 150


def image_blocks(picture: Picture | None, description: str) -> list[Block]:
    if not picture or not picture.panels:
        return []
    from regcli.render.plot_image import image

    draw = partial(image, replace(picture, title=""), "png", _DOTS_PER_INCH)
    return [Image(draw(), description, picture.columns > 1, partial(draw, True))]


def _notes_blocks(notes: Notes) -> list[Block]:
    items = [Item(f"{note.text}.", "Warning:" if note.is_warning else "", "bad") for note in notes.items]
    return [Heading("Notes"), Items(items)] if items else []


def _provenance(command: str, sums: Mapping[str, str]) -> list[Block]:
    made = f"regcli {regcli.__version__}, {datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    files = [Item(f"{name}, SHA-256 {digest}", "Data:") for name, digest in sums.items()]
    return [Heading("Provenance"), Items([Item(command, "Command:"), Item(made, "Made by:"), *files])]


def with_record(document: Document, notes: Notes, command: str, sums: Mapping[str, str]) -> Document:
    """With the notes and the provenance at its foot."""
    return replace(document, blocks=[*document.blocks, *_notes_blocks(notes), *_provenance(command, sums)])

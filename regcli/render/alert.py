"""The page of `check`, which is a few lines unless something is wrong."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from regcli.analysis.check.findings import FAIL, FEED, MODEL, NOTED, Finding
from regcli.analysis.check.verdict import Batch, Verdict
from regcli.analysis.table import ResultTable
from regcli.data.cells.dates import spell_date
from regcli.engine.groups import Key, group_name
from regcli.notes import counted, listed
from regcli.render.document import Document, Heading, Item, Items, Paragraph
from regcli.render.page_parts import image_blocks
from regcli.render.tables import display

if TYPE_CHECKING:
    from regcli.analysis.pictures.picture import Picture

_MOST_GROUPS, _MOST_NOTED, _WORST_SHOWN, _SUBJECT_LENGTH = 3, 4, 5, 69
_USUAL_SDS = 2
_Found = Sequence[tuple[Key | None, Finding]]
# These make the model's tests fail whether or not the model holds.
_SPOILERS = ("wild_error", "large_errors", "wild_value", "repeated_rows")
_CAUSES = {
    "rows": "no rows",
    "response": "no outcomes",
    "few_rows": "too few rows",
    "many_rows": "too many rows",
    "gap": "rows are missing",
    "lost_rows": "missing values",
    "rows_without_group": "missing values",
    **dict.fromkeys(("wild_error", "large_errors", "wild_value"), "wild values"),
    "shift": "moved inputs",
}


def _sort(finding: Finding) -> str:
    return finding.check.partition(":")[0]


def _items(by: Sequence[str], found: _Found, tone: str) -> list[Item]:
    """What many groups have in common is told for the first few."""
    alike: dict[str, list[tuple[Key | None, Finding]]] = defaultdict(list)
    for key, finding in found:
        alike[finding.check].append((key, finding))
    items = []
    for check, each in alike.items():
        each.sort(key=lambda pair: (bool(pair[0]), pair[1].p_value or 0))
        shown = each if len(each) <= _MOST_GROUPS else each[: _MOST_GROUPS - 1]
        items += [
            Item(finding.detail, f"{group_name(by, key) + ', ' if key else ''}{check}:", tone) for key, finding in shown
        ]
        if others := [group_name(by, key) for key, _ in each[len(shown) :] if key]:
            items.append(Item(f"Also for {listed(others, 4)}.", f"{check}:", tone))
    return items


def _headline(by: Sequence[str], of_feed: _Found, of_model: _Found, has_outcomes: bool) -> str:
    if of_feed:
        causes = (_CAUSES.get(_sort(finding), finding.check.replace("_", " ")) for _, finding in of_feed)
        cause = listed(list(dict.fromkeys(causes))[:2])
        return "The feed is broken, and the model no longer holds" if of_model else f"The feed is broken: {cause}"
    if of_model:
        groups = list(dict.fromkeys(group_name(by, key) for key, _ in of_model if key))
        if not groups or len(groups) > _MOST_GROUPS:
            return "The model no longer holds"
        return f"The model no longer holds for {groups[0]}" + (f" and {len(groups) - 1} more" if groups[1:] else "")
    return "The feed is sound, and the model still holds" if has_outcomes else "The feed is sound (inputs only)"


def _extent(batch: Batch, verdict: Verdict) -> str:
    rows = counted(batch.feed.counts["scored"], "row")
    groups = f" in {counted(len(verdict.measures), 'group')}" if batch.by else ""
    dates = ""
    if batch.timing and batch.timing.clock.is_date and batch.timing.clock.is_natural and len(batch.periods):
        first, last = (spell_date(float(period)) for period in batch.periods[[0, -1]])
        dates = f", of {first}" if first == last else f", from {first} to {last}"
    tests, failed = sum(map(len, verdict.findings.values())), len(verdict.with_verdict(FAIL))
    return f"Scored {rows}{groups}{dates}. Of {counted(tests, 'test')}, {failed or 'none'} failed."


def check_page(
    batch: Batch,
    verdict: Verdict,
    worst: Callable[[], ResultTable],
    picture: Picture | None,
    data: str,
    digits: int | None,
) -> Document:
    failed = verdict.with_verdict(FAIL)
    of_feed, of_model = ([pair for pair in failed if pair[1].part == part] for part in (FEED, MODEL))
    is_spoilt = any(_sort(finding) in _SPOILERS for _, finding in of_feed)
    title = _headline(batch.by, of_feed, [] if is_spoilt else of_model, batch.has_outcomes)
    subject = f"{title} ({os.path.basename(data.rstrip('/'))})"
    subject = subject if len(subject) <= _SUBJECT_LENGTH else f"{subject[: _SUBJECT_LENGTH - 3]}..."
    document = Document(title, f"{batch.models.spec.formula.text}, on {data}", subject=subject)
    blocks = document.blocks
    if of_feed:
        blocks += [Heading("The feed"), Items(_items(batch.by, of_feed, "bad"))]
    if of_model and is_spoilt:
        checks = listed(dict.fromkeys(finding.check for _, finding in of_model))
        blocks.append(Paragraph(f"Such rows are no fair test of the model. They fail {checks} too."))
    elif of_model:
        blocks += [Heading("The model"), Items(_items(batch.by, of_model, "bad"))]
    if failed and (table := worst()).rows:
        # A phone has no room for more.
        shown = table.only(*(name for name in table.columns if name != "error"))
        unusual = min(sum(abs(sds) > _USUAL_SDS for sds in table.column("sds")), _WORST_SHOWN)
        if unusual or of_model:
            blocks += [Heading("Worst rows"), display(replace(shown, rows=shown.rows[: unusual or 1]), digits or 3)]
    blocks += image_blocks(picture, "The outcomes against their predictions")
    if noted := [(key, finding) for key, finding in verdict.with_verdict(NOTED) if finding.is_telling or not key]:
        blocks += [Heading("Worth a look, but no alarm"), Items(_items(batch.by, noted, "")[:_MOST_NOTED])]
    blocks.append(Paragraph(_extent(batch, verdict)))
    return document

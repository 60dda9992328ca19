"""The types that files store, and the few that regcli works with."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from regcli.data import arrow
from regcli.data.cells.reading import DURATION, LABELLED, STORED, STORED_ORDERED, STRINGS, Labels, Stored
from regcli.data.names import clean

LABELS = b"labels"
"""The key under which a field has the labels of its values."""


def _periods_as_times(cells: Any, frequency: str) -> Any:
    import pandas as pd

    ordinals = arrow.to_numpy(cells, np.int64, np.iinfo(np.int64).min)
    return pa.array(pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).to_timestamp().as_unit("us"))


def plain(field: Any, cells: Any) -> Any:
    """As numbers, times, durations, logicals, strings or categories, if it can be."""
    cells, facts = arrow.whole(cells), field.metadata or {}
    if isinstance(cells.type, pa.BaseExtensionType):
        frequency, cells = getattr(cells.type, "freq", None), cells.storage
        cells = _periods_as_times(cells, frequency) if frequency else cells
    elif facts.get(b"ARROW:extension:name") == b"pandas.period":
        cells = _periods_as_times(cells, json.loads(facts[b"ARROW:extension:metadata"])["freq"])
    kind = cells.type
    if pa.types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        return plain(field, pc.run_end_decode(cells))
    if pa.types.is_decimal(kind):
        # By way of text, 0.1 is the float nearest to it.
        return cells.cast(pa.string()).cast(pa.int64() if kind.scale == 0 and kind.precision < 19 else pa.float64())
    if pa.types.is_time(kind):
        return (
            cells.view(pa.int32() if pa.types.is_time32(kind) else pa.int64())
            .cast(pa.int64())
            .view(pa.duration(kind.unit))
        )
    if pa.types.is_null(kind) or pa.types.is_float16(kind):
        return cells.cast(pa.float64())
    return cells


def labels_of(field: Any) -> Labels:
    """A label that several values share is followed by each one's number."""
    pairs = [(float(code), clean(label)) for code, label in json.loads((field.metadata or {}).get(LABELS, "[]"))]
    counts = Counter(label for _, label in pairs)
    return tuple((code, label if counts[label] == 1 else f"{label} ({code:g})") for code, label in pairs if label)


def stored_type(field: Any, cells: Any) -> Stored:
    """`cells` are the first ones, made plain."""
    kind = cells.type
    if arrow.is_number(kind):
        labels = labels_of(field)
        values = set(cells.to_pylist()) - {None} if labels else set()
        is_labelled = bool(labels) and values <= dict(labels).keys()
        return Stored("text" if is_labelled else "number", LABELLED if is_labelled else "", labels=labels)
    if arrow.is_date(kind) or pa.types.is_duration(kind):
        return Stored("date", DURATION if pa.types.is_duration(kind) else "")
    if pa.types.is_boolean(kind):
        return Stored("logical")
    if pa.types.is_dictionary(kind) and not pa.types.is_nested(kind.value_type):
        return Stored("text", STORED_ORDERED if kind.ordered else STORED)
    try:
        return Stored("text", STRINGS, [cell or "" for cell in cells.cast(pa.string()).to_pylist()])
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return Stored(None, "lists or records" if pa.types.is_nested(kind) else "binary data")

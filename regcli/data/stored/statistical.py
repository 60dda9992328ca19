"""The files of Stata, SAS and SPSS, as batches. The labels of a column's values go in its field."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pyarrow as pa
import pyreadstat

from regcli.data import arrow
from regcli.data.content import Content
from regcli.data.options import InputOptions
from regcli.data.stored.column_types import LABELS

_READERS = {"Stata": "read_dta", "SAS": "read_sas7bdat", "SAS transport": "read_xport", "SPSS": "read_sav"}
# Each read goes through the file from its start, so one serves many pieces.
_CELLS_AT_ONCE = 1 << 21


def _as_arrow(values: list[Any], is_text: bool) -> Any:
    if is_text:
        return arrow.from_strings([value or "" for value in values])
    example = next((value for value in values if isinstance(value, date | time)), None)
    if example is None:
        numbers = np.array(values, float)
        return arrow.from_numpy(numbers, ~np.isnan(numbers))
    moments = (value if isinstance(value, date | time) else None for value in values)
    if isinstance(example, time):
        moments = (value and datetime.combine(date(1970, 1, 1), value) for value in moments)  # type: ignore[arg-type]
    stamps = np.array(list(moments), "datetime64[D]" if type(example) is date else "datetime64[us]")
    ticks = arrow.from_numpy(stamps.view(np.int64), ~np.isnat(stamps))
    if type(example) is date:
        return ticks.cast(pa.int32()).view(pa.date32())
    return ticks.view(pa.duration("us") if isinstance(example, time) else pa.timestamp("us"))


def batches(
    form: str, content: Content, columns: Sequence[int] | None, options: InputOptions
) -> Iterator[dict[int, Any]]:
    def read(**settings: Any) -> tuple[dict[str, list[Any]], Any]:
        reader = getattr(pyreadstat, _READERS[form])
        with content.open() as file, warnings.catch_warnings(action="ignore"):
            source = content.place if isinstance(content.place, str) else file
            return reader(source, encoding=options.encoding, output_format="dict", **settings)

    facts = read(metadataonly=True)[1]
    names = {at: facts.column_names[at] for at in columns or range(len(facts.column_names))}
    rows = (
        options.piece_rows * max(_CELLS_AT_ONCE // (len(names) * options.piece_rows), 1)
        if columns
        else options.piece_rows
    )
    offset, count = 0, rows
    while count == rows:
        values = read(usecols=list(names.values()), row_offset=offset, row_limit=rows)[0]
        whole = {}
        for at, name in names.items():
            cells = _as_arrow(values.pop(name, []), facts.readstat_variable_types[name] == "string")
            labels = [
                pair for pair in facts.variable_value_labels.get(name, {}).items() if not isinstance(pair[0], str)
            ]
            whole[at] = pa.field(name, cells.type, metadata={LABELS: json.dumps(labels)}), cells
        count = len(cells)
        for start in range(0, count if offset else max(count, 1), options.piece_rows):
            yield {at: (field, cells.slice(start, options.piece_rows)) for at, (field, cells) in whole.items()}
        offset += count

"""Each form in which people save a table gives the result of the clean file."""

import csv
import io
import unicodedata
from datetime import date, timedelta

import numpy as np
import pytest
from conftest import same_numbers

HEADER = ["y", "amount", "share", "région", "paid", "day", "memo"]
FORMULA = "y ~ amount + share + région + paid + day"


def clean_rows(count):
    random = np.random.default_rng(3)
    return [
        [
            f"{random.normal():.2f}",
            f"{random.normal(0, 4000):.2f}",
            f"{random.integers(1, 99) / 100}",
            random.choice(["North", "South", "East"]),
            random.choice(["TRUE", "FALSE"]),
            str(date(2024, 1, 1) + timedelta(int(random.integers(400)))),
            "none",
        ]
        for _ in range(count)
    ]


def saved(rows, header=HEADER, delimiter=",", end="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows([header, *rows])
    return text.getvalue()


def respelled(name, spell, last_only=False, **dialect):
    column = HEADER.index(name)

    def form(rows):
        first = len(rows) - 3 if last_only else 0
        changed = [
            [spell(c) if i == column and n >= first else c for i, c in enumerate(row)] for n, row in enumerate(rows)
        ]
        return saved(changed, **dialect)

    return form


def inserted(line):
    return lambda rows: saved(rows[:-2]) + line + saved(rows[-2:]).partition("\n")[2]


def in_european(rows, spell=lambda number: number.replace(".", ","), **dialect):
    return saved([[*map(spell, row[:3]), *row[3:]] for row in rows], **dialect)


def with_totals(label):
    def form(rows):
        sums = [f"{sum(float(row[column]) for row in rows):.2f}" for column in range(3)]
        return saved([*rows, [*sums, label, "", "", ""]])

    return form


def dated(form):
    return respelled("day", lambda day: date.fromisoformat(day).strftime(form))


SWAP_MARKS = str.maketrans(".,", ",.")
FORMS = {
    "semicolons": lambda rows: saved(rows, delimiter=";"),
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "pipes": lambda rows: saved(rows, delimiter="|"),
    "single spaces": lambda rows: saved(rows, delimiter=" "),
    "aligned spaces": lambda rows: "".join("".join(f"{cell:>12}" for cell in row) + " \n" for row in [HEADER, *rows]),
    "space after separator": lambda rows: saved(rows, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "sep line": lambda rows: "sep=;\r\n" + saved(rows, delimiter=";"),
    "crlf": lambda rows: saved(rows, end="\r\n"),
    "cr": lambda rows: saved(rows, end="\r"),
    "no final line end": lambda rows: saved(rows).rstrip(),
    "all quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "line breaks in cells": respelled("memo", lambda memo: 'one,\n"two"\r\n1,2,3,4,5,6,7\n'),
    "late line break": respelled("memo", lambda memo: "one\ntwo", last_only=True),
    "inch marks": lambda rows: saved(rows).replace("none", '5" nail'),
    "late inch mark": lambda rows: saved(rows)[:-5] + '5"\n',
    "utf-8 with bom": lambda rows: saved(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: saved(rows, delimiter="\t", end="\r\n").encode("utf-16"),
    "utf-16 without bom": lambda rows: saved(rows).encode("utf-16-le"),
    "windows-1252": lambda rows: saved(rows).encode("cp1252"),
    "title": lambda rows: "Claims by region, 2024\n\n" + saved(rows),
    "padded title": lambda rows: "Claims,,,,,,\n,,,,,,\n" + saved(rows),
    "comments": lambda rows: "# exported nightly\n# y is in thousands\n" + saved(rows),
    "export details": lambda rows: "Exported,2024-05-01\nRows,30\n\n" + saved(rows),
    "units": lambda rows: saved([["kg", "EUR", "%", "", "", "", ""], *rows]),
    "dashes for units": lambda rows: saved([["-"] * 7, *rows]),
    "late empty row": inserted("\n  \n"),
    "late bare separators": inserted(",,,,,,\n"),
    "closing bare separators": lambda rows: saved(rows) + ",,,,,,\n" * 3,
    "late repeated header": inserted("\ufeff" + ",".join(HEADER) + "\n"),
    "totals": with_totals("Total"),
    "unnamed totals": with_totals(""),
    "markdown fence": lambda rows: f"```csv\n{saved(rows)}```\n",
    "empty last field": lambda rows: saved([[*row, ""] for row in rows]),
    "late empty last field": lambda rows: saved([*rows[:-1], [*rows[-1], ""]]),
    "row names": lambda rows: saved([[n, *row] for n, row in enumerate(rows, 1)], ["", *HEADER]),
    "row names without a heading": lambda rows: saved(
        [[n, *row] for n, row in enumerate(rows, 1)], quoting=csv.QUOTE_ALL
    ),
    "names in capitals": lambda rows: saved(rows, [name.upper() for name in HEADER]),
    "names with spaces": lambda rows: saved(rows, [f" {name} " for name in HEADER]),
    "names decomposed": lambda rows: unicodedata.normalize("NFD", saved(rows)),
    "decimal commas": lambda rows: in_european(rows, delimiter=";"),
    "quoted decimal commas": in_european,
    "european thousands": lambda rows: in_european(
        rows, lambda n: f"{float(n):,.2f}".translate(SWAP_MARKS), delimiter=";"
    ),
    "thousands": respelled("amount", lambda n: f"{float(n):,.2f}"),
    "late thousands": respelled("amount", lambda n: f"{float(n):,.2f}", last_only=True),
    "swiss thousands": respelled("amount", lambda n: f"{float(n):,.2f}".replace(",", "'")),
    "currency": respelled("amount", lambda n: f"{float(n):+,.2f}".replace("+", "$").replace("-", "-$")),
    "currency after": respelled("amount", lambda n: f"{n}\xa0€"),
    "accounting": respelled("amount", lambda n: f"({n[1:]})" if n[0] == "-" else n),
    "trailing minus": respelled("amount", lambda n: f"{n[1:]}-" if n[0] == "-" else n),
    "unicode minus": respelled("y", lambda n: n.replace("-", "−")),
    "late full-width digits": respelled("y", lambda n: n.replace("0", "０").replace("1", "１"), last_only=True),
    "percentages": respelled("share", lambda n: f"{float(n):.0%}"),
    "python logicals": respelled("paid", str.capitalize),
    "late one-letter logicals": respelled("paid", lambda cell: cell[0], last_only=True),
    "late padded levels": respelled("région", lambda cell: f" {cell}\xa0", last_only=True),
    **{
        f"dates as {form}": dated(form)
        for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d-%b-%Y", "%B %d, %Y")
    },
    **{f"times as {form}": dated(form) for form in ("%Y-%m-%dT00:00:00Z", "%Y-%m-%d 02:00+02:00", "%m/%d/%Y 12:00 AM")},
}


@pytest.mark.parametrize("count", [30, 1600], ids=["small", "many chunks"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_result(regcli, write, chunks_of, form, count):
    rows = clean_rows(count)
    expected = regcli("fit", write(saved(rows)), FORMULA, "-f", "json").json
    chunks_of(100)
    write(FORMS[form](rows))
    same_numbers(regcli("fit", "data.csv", FORMULA, "-f", "json").json, expected, 1e-7)
    assert len(regcli("predict", "data.csv", FORMULA).rows) == count
    assert regcli("describe", "data.csv", "-f", "json").column("numeric", "n") == [count] * 4

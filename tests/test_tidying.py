"""Setting the ordinary lines aside in bulk changes nothing that tidying finds."""

import csv
import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from regcli.data.content import keep
from regcli.data.options import InputOptions
from regcli.data.scratch import Scratch
from regcli.data.text import ordinary
from regcli.data.text.layout import find_layout
from regcli.data.text.records import Malformed
from regcli.data.text.tidying import Tidier
from regcli.notes import Notes

TOP = ["Figures of the month for each site", "site,y,né", ",kg,cm"]
ROWS = ["a,1.5,2", "bé,22.5,", '"c, d",3,4', '"e ""f""",5,6', "né,7,8"]
ODD = [
    *TOP,
    *[
        '"site","y","né"',
        "site, y, né ",
        "\ufeffsite,y,né",
        "\ufeff,kg,cm",
        "Next year,,",
        "",
        " ",
        ",,",
        '"",,',
        "```,,",
    ],
    *["# note,,", " # note", "#5,1,2", "#N/A,1,2", "a,1", "a,1,2,", "a,1,2,3", " a, 1,\t2", 'a, "1,5",2', '5",1,2'],
    *['"open,1,2', 'shut",1,2', '"a"b,1,2', "-,-,-", "a,1,né", "Next year,,\n\nsite,y,né"],
]


def outcome(layout, data, totals):
    try:
        tidied = Tidier(layout)(data, "", totals, is_cut_off=True)
    except Malformed as fault:
        return fault.args
    rows = csv.reader(io.StringIO(tidied.data.decode(), newline=""), delimiter=layout.body.dialect.delimiter)
    return list(rows), tidied.lines.tolist(), tidied.left_out


def layout_of(delimiter, quotes):
    head = "\n".join([*TOP, *[f"s{n},{n}.5,{n}" for n in range(9)]]).replace(",", delimiter)
    content = keep("data", [head.encode()], Scratch())
    return find_layout(content, InputOptions(delimiter=delimiter, quotes=quotes), str, Notes())


@pytest.mark.parametrize(("delimiter", "quotes"), [(",", None), ("\t", "none"), ("|", None), (" ", None)])
@given(
    runs=st.lists(st.tuples(st.lists(st.sampled_from(ROWS), max_size=3), st.sampled_from(ODD)), min_size=1, max_size=2),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    has_total=st.booleans(),
)
@settings(max_examples=150)
@example(runs=[([], ODD[-1])], end="\n", has_total=False)
def test_ordinary_lines_are_those_that_tidying_would_leave(monkeypatch, delimiter, quotes, runs, end, has_total):
    layout, gap = layout_of(delimiter, quotes), "   " if delimiter == " " else delimiter
    assert layout.header == ["site", "y", "né"]
    plain = ROWS[:1] * 2
    lines = [*plain, *(line for rows, odd in runs for line in (*rows, odd, *plain))]
    data, totals = "".join(f"{line}\n" for line in lines).replace(",", gap).replace("\n", end).encode(), [0] * has_total
    monkeypatch.setattr(ordinary, "_FEWEST_LINES", 1000)
    one_by_one = outcome(layout, data, totals)
    monkeypatch.setattr(ordinary, "_FEWEST_LINES", 0)
    assert ordinary.find_ordinary(data, layout).are[0]
    assert outcome(layout, data, totals) == one_by_one


def test_a_few_odd_lines_in_a_long_file_are_all_that_is_looked_at(regcli, write, monkeypatch):
    rows = [f"{n % 7},{n % 11}\n" + "# probe swapped\n" * (n % 1000 == 500) for n in range(8000)]
    looked_at, sort_of = [], Tidier._sort_of
    monkeypatch.setattr(Tidier, "_sort_of", lambda *given: looked_at.append(1) or sort_of(*given))
    run = regcli("fit", write("y,x\n" + "".join(rows) + "3,-1\n"), "y ~ x", "-f", "json")
    assert (run.column("model", "nobs"), len(looked_at) < 100) == ([8001], True)
    assert "line 8,010" in regcli("fit", "data.csv", "y ~ sqrt(x)", code=1).err

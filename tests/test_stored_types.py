"""Files that store types are believed: workbooks, Parquet, Arrow, Stata, SAS, SPSS and JSON."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from conftest import table_of


def described(regcli, path, *more):
    return {row["column"]: row for row in regcli("describe", path, *more, "-f", "json").json["numeric"]}


def fitted(regcli, path, formula, *more):
    result = regcli("fit", path, formula, *more, "-f", "json").json
    return [row["term"] for row in result["coefficients"][1:]], result["model"][0]["nobs"]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_a_sheets_numbers_hours_errors_and_merged_cells(regcli):
    rows = [["a", 1.125, 0.25, 1], [None, "2,5", 1.5, "#DIV/0!"], ["b", "3,25", 2.0, 3], [None, 4.375, 0.25, 5]]
    book = workbook(data=[["site", "y", "took", "z"], *rows])
    for place in ("A2:A3", "A4:A5"):
        book["data"].merge_cells(place)
    for (cell,) in book["data"]["C2:C5"]:
        cell.number_format = "h:mm"
    book.save("book.xlsx")
    found = described(regcli, "book.xlsx")
    assert (found["y"]["mean"], found["took"]["mean"], found["z"]["mean"]) == (2.8125, 1, 3)
    assert fitted(regcli, "book.xlsx", "y ~ site") == (["siteb"], 4)
    assert "'#DIV/0!' in 1 cell" in regcli("describe", "book.xlsx").err


def test_the_sheet_is_the_visible_one_that_holds_the_columns(regcli):
    book = workbook(
        old=[["y", "x"], [1, 1], [2, 3]],
        cover=[["No warranty"]],
        vast=[["far"]],
        other=[["a", "b"], [1, 1], [2, 3], [4, 4]],
        data=[["y", "x"], *([n, n * n] for n in range(5))],
    )
    book["old"].sheet_state, book["vast"]["Z1048576"], book.active = "hidden", "far", 1
    book.save("book.xlsx")
    assert fitted(regcli, "book.xlsx", "y ~ x")[1] == 5
    assert fitted(regcli, "book.xlsx", "y ~ x", "--sheet", "old")[1] == 2
    assert list(described(regcli, "book.xlsx")) == ["a", "b"]


@pytest.mark.parametrize(
    ("cells", "mean"),
    [
        (pa.array([timedelta(hours=12), timedelta(hours=60)]), 1.5),
        (pa.array([time(6), time(12)], pa.time32("s")), 0.375),
        (pa.array([time(6), time(12)]), 0.375),
        (pa.array([Decimal("0.10"), Decimal("0.30")]), 0.2),
        (pa.array(np.array([1, 2], np.float16)), 1.5),
        (pa.array([date(1970, 1, 2), date(1970, 1, 4)]), 2),
        (pa.Table.from_pandas(pd.DataFrame({"x": pd.period_range("1970-01", periods=2, freq="M")}))["x"], 15.5),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_each_type_of_parquet_is_its_value(regcli, cells, mean):
    pq.write_table(pa.table({"x": cells, "y": [1, 2]}), "data.parquet")
    assert described(regcli, "data.parquet")["x"]["mean"] == pytest.approx(mean)
    regcli("center", "data.parquet", "-c", "y", "-o", "copy.csv")
    assert described(regcli, "copy.csv")["x"]["mean"] == pytest.approx(mean)


def test_an_old_timestamp_may_lie_far_ahead(regcli):
    pq.write_table(pa.table({"end": [datetime(9999, 12, 31)]}), "data.parquet", use_deprecated_int96_timestamps=True)
    assert described(regcli, "data.parquet")["end"]["max"] == (date(9999, 12, 31) - date(1970, 1, 1)).days


def test_stored_strings_are_text(regcli):
    pq.write_table(
        pa.table({"y": range(12), "g": ["1.1", "1.10", "NA"] * 4, "x": list(map(str, range(12)))}), "data.parquet"
    )
    assert fitted(regcli, "data.parquet", "y ~ g") == (["g1.10", "gNA"], 12)
    assert "as.numeric(x)" in regcli("fit", "data.parquet", "y ~ x", code=1).err
    assert fitted(regcli, "data.parquet", "y ~ as.numeric(x)")[1] == 12


def test_long_identifiers_stay_apart_however_late(regcli, write):
    ids = [1] * 2000 + [2**60, 2**60 + 1] * 2
    pq.write_table(pa.table({"y": range(2004), "id": ids}), "data.parquet")
    write("".join(json.dumps({"y": y, "id": each}) + "\n" for y, each in enumerate(ids)), "data.jsonl")
    for path in ("data.parquet", "data.jsonl"):
        assert fitted(regcli, path, "y ~ factor(id)")[0] == [f"factor(id){2**60 + n}" for n in (0, 1)]


def test_categories_keep_their_order_across_files(regcli, tmp_path):
    (tmp_path / "parts").mkdir()
    for name, levels in (("a", ["low", "high"]), ("b", ["none", "low", "mid", "high"])):
        sizes = pd.Categorical(levels[::-1] * 2, levels)
        pd.DataFrame({"y": range(len(sizes)), "size": sizes}).to_parquet(f"parts/{name}.parquet", row_group_size=3)
    assert fitted(regcli, "parts", "y ~ size")[0] == ["sizelow", "sizemid", "sizehigh"]


def test_binary_and_nested_columns_pass_through_or_are_named(regcli):
    pq.write_table(
        pa.table({"y": [1, 2, 4], "x": [1, 2, 3], "blob": [b"\xff\x00"] * 3, "tags": [["a"], [], None]}), "data.parquet"
    )
    assert [(row["blob"], row["tags"]) for row in regcli("predict", "data.parquet", "y ~ x").rows][::2] == [
        ("ff00", '["a"]'),
        ("ff00", ""),
    ]
    assert "passed over blob, which holds binary data" in regcli("describe", "data.parquet").err
    assert "column tags holds lists" in regcli("fit", "data.parquet", "y ~ tags", code=1).err


@pytest.mark.parametrize("path", ["sales", "sales/*/*/*.parquet"])
def test_the_folders_of_a_partitioned_table_are_columns(regcli, write, path):
    table = pa.table({"y": [1.0, 2, 4, 8, 9, 7], "year": [2022, 2023, 2024] * 2, "town": ["a b", "c", None] * 2})
    pq.write_to_dataset(table, "sales", partition_cols=["year", "town"])
    write(b"", "sales/year=2022/town=a%20b/empty.parquet")
    pq.write_table(table.select(["y"])[:0], "sales/year=2023/town=c/0.parquet")
    assert fitted(regcli, path, "y ~ year") == (["year"], 6)
    assert fitted(regcli, path, "y ~ town") == (["townc"], 4)
    assert fitted(regcli, path, "year ~ 1")[1] == 6
    assert [row["town"] for row in regcli("predict", path, "y ~ 1").rows] == ["a b"] * 2 + ["c"] * 2 + [""] * 2


@pytest.mark.parametrize("rows", [50, 1000])
@pytest.mark.parametrize("save", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_a_labelled_number_is_a_factor_only_if_all_its_values_have_labels(regcli, chunks_of, save, rows):
    chunks_of(rows)
    frame = pd.DataFrame({"y": np.arange(400.0) % 7, "s": [2.0, 1, 5, 1] * 100, "late": [1.0, 2] * 199 + [7, 7]})
    save(frame, "data", variable_value_labels={"s": {1: "yes", 2: "no", 5: "maybe"}, "late": {1: "one", 2: "two"}})
    assert fitted(regcli, "data", "y ~ s + late") == (["sno", "smaybe", "late"], 400)
    for subset in ("s != 1", 's != "yes"', "s %in% c(2, 5)", "s * 2 > 3"):
        assert fitted(regcli, "data", "y ~ s", "--subset", subset) == (["smaybe"], 200)
    regcli("fit", "data", "I(s + 0) ~ as.numeric(s)", "--save", "model.json")
    rows = regcli("predict", "model.json", "--new", "data").rows
    assert [(row["s"], round(float(row["fit"]))) for row in rows[:3]] == [("no", 2), ("yes", 1), ("maybe", 5)]


def test_a_transport_file_keeps_its_blank_last_rows(regcli):
    pyreadstat.write_xport(pd.DataFrame({"y": np.arange(7.0), "g": ["aaaaaaaa", *[""] * 6]}), "data.xpt")
    assert described(regcli, "data.xpt")["y"]["n"] == 7


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_of_records(regcli, write, indent):
    text = json.dumps([{"y": n % 7, "x": n, "memo": "a]},\n" * 20} for n in range(9000)], indent=indent)
    assert fitted(regcli, write(text, "data.json"), "y ~ x")[1] == 9000
    assert "record 1: log(y)" in regcli("fit", "data.json", "log(y) ~ x", code=1).err
    for cut in (-1, -50):
        assert "truncated" in regcli("fit", write(text[:cut], "data.json"), "y ~ x", code=1).err


def test_a_json_key_may_first_appear_late(regcli, write):
    write("".join(json.dumps({"y": n % 7} | ({"x": n} if n > 1500 else {})) + "\n" for n in range(1600)), "data.jsonl")
    assert fitted(regcli, "data.jsonl", "y ~ x") == fitted(regcli, "data.jsonl", "y ~ .") == (["x"], 99)
    assert described(regcli, "data.jsonl")["x"]["n"] == 99
    assert regcli("predict", "data.jsonl", "y ~ 1").rows[-1]["x"] == "1599"


def stream(text):
    table, sink = pa.table({"y": [float(cell) for cell in text.split() if cell != b"y"]}), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


PACKERS = {"gzip": gzip.compress, "xz": lzma.compress, "bzip2": bz2.compress, "arrow": stream}
PACKERS["zstd"] = lambda text: pa.compress(text, "zstd", asbytes=True)


@pytest.mark.parametrize("name", PACKERS)
def test_streams_are_read_whole_or_refused(regcli, write, name):
    first, second = PACKERS[name](b"y\n1\n2\n"), PACKERS[name](b"3\n5\n")
    assert described(regcli, write(first + second, "data"))["y"]["n"] == 4
    for padded in (first + second + bytes(16), first + bytes(16) + second + bytes(16)):
        run = regcli("describe", write(padded, "data"), "-f", "json", code=None)
        assert "padding" in run.err if run.code else run.column("numeric", "n") == [4]
    for broken in (first + second[:-11], first + bytes([second[0] ^ 1]) + second[1:]):
        regcli("describe", write(broken, "data"), code=1)


def test_an_archive_of_one_table_is_that_table(regcli):
    with zipfile.ZipFile("data.zip", "w") as archive:
        archive.writestr("a.csv", table_of(y=[1, 2, 6]))
        archive.writestr("README.md", "words")
    assert described(regcli, "data.zip")["y"]["mean"] == 3
    with zipfile.ZipFile("data.zip", "a") as archive:
        archive.writestr("b.csv", "y\n1\n")
    assert "is an archive of a.csv, README.md and b.csv" in regcli("describe", "data.zip", code=1).err


@pytest.mark.parametrize("late", ['"é|.": 1', '"y2":1', '"x" : 1', '"":1', '"\\u0078": 1', '"x": {"y": 1}'])
def test_a_key_that_first_comes_late_is_found(regcli, write, late):
    rows = '{"y": 1, "a|.": "b:", "é": "y"}\n' * 1200
    write(f'{rows}{{"y": 2, {late}}}\n', "data.jsonl")
    assert len(regcli("center", "data.jsonl", "-c", "y").rows[0]) == 4


@pytest.mark.parametrize("last", ["1", "NaN"])
def test_long_whole_numbers_of_json_keep_every_digit(regcli, write, last):
    ids = ["123456789012345678901234567890", "-9223372036854775809", last]
    write("".join(f'{{"y": {y}, "id": {each}}}\n' for y, each in enumerate(ids)), "data.jsonl")
    assert [row["id"] for row in regcli("center", "data.jsonl", "-c", "y").rows] == ids

import bz2
import gzip
import io
import lzma

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from conftest import GRID, ORACLE, same_numbers

FORMULA = "y ~ a + f + flag + gappy"


def written(method, **options):
    def to_bytes(frame):
        file = io.BytesIO()
        getattr(frame, method)(file, **options)
        return file.getvalue()

    return to_bytes


def arrow_stream(frame):
    sink, table = pa.BufferOutputStream(), pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


CONTAINERS = {
    "gzip": lambda frame: gzip.compress(GRID.read_bytes()[:999]) + gzip.compress(GRID.read_bytes()[999:]),
    "bzip2": lambda frame: bz2.compress(GRID.read_bytes()),
    "xz": lambda frame: lzma.compress(GRID.read_bytes()),
    "zstd": lambda frame: pa.compress(GRID.read_bytes(), "zstd", asbytes=True),
    "parquet": written("to_parquet"),
    "arrow": written("to_feather"),
    "arrow stream": arrow_stream,
    "json lines": written("to_json", orient="records", lines=True),
    "excel": written("to_excel", index=False, startrow=2, startcol=1, engine="openpyxl"),
    "ods": written("to_excel", index=False, engine="odf"),
    "stata": lambda frame: written("to_stata", write_index=False)(frame.astype({"flag": str})),
    "stata 118": lambda frame: written("to_stata", write_index=False, version=118)(frame.astype({"flag": str})),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_each_container_gives_the_csv_result(regcli, write, chunks_of, container):
    expected = regcli("fit", GRID, FORMULA, "-f", "json").json
    content = CONTAINERS[container](pd.read_csv(GRID))
    chunks_of(50)
    same_numbers(regcli("fit", write(content, "data"), FORMULA, "-f", "json").json, expected)
    same_numbers(regcli("fit", "-", FORMULA, "-f", "json", stdin=content).json, expected)
    assert [row["f"] for row in regcli("predict", "data", FORMULA).rows] == list(pd.read_csv(GRID)["f"])


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_truncated_container_is_refused(regcli, write, container):
    content = CONTAINERS[container](pd.read_csv(GRID))
    error = regcli("fit", write(content[: len(content) * 3 // 4 - 9], "data"), FORMULA, code=1).err
    assert "truncated" in error or "not a whole JSON object" in error


@pytest.mark.parametrize(
    ("name", "formula", "original"),
    [
        ("iris.sas7bdat", "Sepal_Length ~ Species", "Sepal.Length ~ Species"),
        ("cars.xpt", "dist ~ I(above == 0)", "dist ~ I(speed == 4)"),
    ],
)
def test_sas(regcli, name, formula, original):
    expected = regcli("fit", (ORACLE / "data" / name).with_suffix(".csv"), original, "-f", "json").column(
        "model", "sigma"
    )
    assert regcli("fit", ORACLE.parent / "files" / name, formula, "-f", "json").column(
        "model", "sigma"
    ) == pytest.approx(expected)


@pytest.mark.parametrize("save", [written("to_parquet"), written("to_feather"), written("to_stata", write_index=False)])
def test_stored_categories_and_dates_are_kept(regcli, write, save):
    sizes = pd.Categorical(["large", "small", "medium"] * 2, ["small", "medium", "large"])
    days = pd.to_datetime([f"1970-01-0{day}" for day in range(1, 7)])
    write(save(pd.DataFrame({"y": [0, 2, 4, 6, 8, 10.0], "size": sizes, "day": days})), "data")
    assert regcli("fit", "data", "y ~ size", "-f", "json").column("coefficients", "term")[1:] == [
        "sizemedium",
        "sizelarge",
    ]
    assert regcli("fit", "data", "y ~ day", "-f", "json").column("coefficients", "estimate") == pytest.approx([0, 2])


def test_long_stored_identifiers_stay_apart(regcli, write):
    write(written("to_parquet")(pd.DataFrame({"id": [10**18 + n for n in (1, 1, 2, 2)], "y": [1, 2, 5, 7]})), "data")
    assert regcli("fit", "data", "y ~ 1", "--by", "id", "-f", "json").column("coefficients", "estimate") == [1.5, 6]


def test_json_lines_with_tokens_and_absent_keys(regcli, write):
    write(
        '{"y": 1, "x": 1}\n\n{"x": 2, "y": 3}\n{"y": 9, "x": "n/a"}\n{"y": 9}\n{"y": 5, "x": "3"}\n{"y": 0, "x": 1}\n'
    )
    assert "line 7: log(y)" in regcli("fit", "data.csv", "log(y) ~ x", code=1).err
    run = regcli("fit", "data.csv", "y ~ x", "--subset", "y > 0", "-f", "json")
    assert run.column("coefficients", "estimate") == pytest.approx([-1, 2])


def test_sheets_are_chosen_by_name_or_number_and_rows_are_the_sheets_own(regcli, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"y": [1, 2]}).to_excel(book, sheet_name="First", index=False)
        pd.DataFrame({"memo": ["a\nb", "c"], "y": [5, 0]}).to_excel(book, sheet_name="Second", index=False, startrow=3)
    assert "read sheet 'First'" in regcli("fit", "book.xlsx", "y ~ 1").err
    assert regcli("fit", "book.xlsx", "y ~ 1", "--sheet", "second", "-f", "json").column(
        "coefficients", "estimate"
    ) == [2.5]
    assert "book.xlsx, row 6" in regcli("fit", "book.xlsx", "log(y) ~ 1", "--sheet", "2", code=1).err
    assert "'First' and 'Second'" in regcli("fit", "book.xlsx", "y ~ 1", "--sheet", "Third", code=2).err


def test_a_workbook_past_the_limits_is_refused(regcli, tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["XFD1048576"] = book.active["A1"] = "far"
    book.save("wide.xlsx")
    assert "spans 17,179,869,184 cells" in regcli("describe", "wide.xlsx", code=1).err
    monkeypatch.setattr("regcli.limits.WORKBOOK_BYTES", 1000)
    assert "unpacks to" in regcli("describe", "wide.xlsx", code=1).err


def test_a_folder_or_glob_is_one_table_matched_by_name(regcli, write):
    write("y,x,id\n1,1,a\n3,2,b\n", "parts/1.csv")
    write(gzip.compress(b"X;more;Y\n3;p;5\n4;q;7\n"), "parts/2.csv.gz")
    write("read me", "parts/README.md")
    for path in ("parts", "parts/*.csv*"):
        rows = regcli("predict", path, "y ~ x").rows
        assert [(r["y"], r["id"], r["more"], float(r["fit"])) for r in rows[1:3]] == [
            ("3", "b", "", 3),
            ("5", "", "p", 5),
        ]
    assert "data = parts" in regcli("fit", "parts/*.csv*", "y ~ x").out
    write("y,z\n1,2\n", "parts/3.csv")
    assert "3.csv lacks the column x" in regcli("fit", "parts", "y ~ x", code=1).err
    assert "no file matches" in regcli("fit", "none/*.csv", "y ~ x", code=1).err


def test_each_file_of_a_folder_has_its_own_decimal_mark(regcli, write):
    write("y,x\n1.5,1.25\n3.5,2.25\n", "parts/1.csv")
    write("y;x\n5,5;3,250\n7,5;4,250\n", "parts/2.csv")
    assert regcli("fit", "parts", "y ~ x", "-f", "json").column("coefficients", "estimate") == pytest.approx([-1, 2])


def test_json_lines_are_copied_as_the_json_module_spells_them(regcli, write, chunks_of):
    values = ["1.50", "1E5", "0.00001", "1e22", "NaN", "null", "true", "123456789012345678901234", '"a,b"', "[1, 2]"]
    spelled = ["1.5", "100000.0", "1e-05", "1e+22", "NaN", "", "true", "123456789012345678901234", "a,b", "[1, 2]"]
    for value, expected in zip(values, spelled, strict=True):
        write(f'{{"y": 1, "v": 2}}\n{{"y": 2, "v": {value}}}\n')
        assert [row["v"] for row in regcli("center", "data.csv", "-c", "y").rows] == ["2", expected]


@pytest.mark.parametrize("key", ['"late":', '"late" :', '"late\\"y":'])
def test_a_key_that_first_appears_in_the_last_line_is_a_column(regcli, write, key):
    write('{"y": 1}\n' * 1001 + f'{{"y": 2, {key} 7}}\n')
    assert list(regcli("center", "data.csv", "-c", "y").rows[-1].values())[1:] == ["7"]

"""Each file of a folder is read as it would be alone, whether or not it shares a layout or a piece with others."""

import pytest
from conftest import same_numbers

from regcli.data.options import InputOptions
from regcli.data.source import Source
from regcli.notes import Notes
from regcli.numeric.crossproducts import Gram

HEADER = "site;x;y\n"
ROWS = [f"s{n % 3};{n % 17 + 1}.5;{n * n % 11 + 1}\n" for n in range(60)]
ROWS[0] = '"s0";1.5;1\n'
DAY = HEADER + "".join(ROWS)


def with_line(line):
    """Far from both ends."""
    return HEADER + "".join([*ROWS[:30], line + "\n", *ROWS[30:]])


ODD_DAYS = {
    "plain": DAY,
    "no last line end": DAY.rstrip(),
    "footer": DAY + "Source: the ledger\n",
    "named total": DAY + "Total;534;299\n",
    "unnamed total": DAY + "Land;534;299\n",
    "signature": DAY + "Checked by;;\n",
    "cut off": DAY + "s1;2.5",
    "twice": DAY + DAY,
    "units": DAY.replace("y\n", "y\n;(kg);(m)\n"),
    "rule": DAY.replace("y\n", "y\n-;-;-\n"),
    "percentages": DAY.replace(".5", "%"),
    "decimal commas": DAY.replace(".5", ",125").replace(";2,125", ";2,5"),
    "doubtful mark": DAY.replace(".5", ".125"),
    "doubtful commas": DAY.replace(".5", ",125"),
    "a column with its own mark": HEADER + "".join(row.replace("\n", ",25\n") for row in ROWS),
    "one doubtful cell": with_line("s1;2.5;1,250"),
    "comment": with_line("# s2;3.5;1"),
    "empty row": with_line(";;"),
    "short row": with_line("s1;2.5"),
    "word": with_line("s1;oops;2"),
    "token": with_line("s1;n/a;2"),
    "subtotal": with_line("Subtotal;259;148"),
    "open quote": with_line('"s1;2.5;2'),
    "quote left open in a whole row": with_line('s1;2.5;"2'),
    "line break": with_line('"s\n1";2.5;2'),
    "other table": with_line("Next year;;\nsite;x;y"),
    "other encoding": with_line("sé;2.5;2").encode("cp1252"),
}


@pytest.fixture
def days(write):
    def folder(odd):
        for number, text in enumerate([DAY, DAY, DAY, odd, DAY, DAY]):
            write(text, f"days/{number}.csv")
        return "days"

    return folder


@pytest.mark.parametrize("odd", ODD_DAYS.values(), ids=ODD_DAYS)
def test_a_later_file_is_read_as_it_would_be_alone(regcli, days, monkeypatch, odd):
    arguments = ["predict", days(odd), "y ~ x + line()", "-f", "json"]
    found = regcli(*arguments, code=None)
    monkeypatch.setattr("regcli.data.text.delimited.layout_after", lambda *_: None)
    alone = regcli(*arguments, code=None)
    assert (found.code, found.err) == (alone.code, alone.err)
    if not alone.code:
        same_numbers(found.json, alone.json)


def test_an_accent_far_into_a_later_file_finds_its_encoding(regcli, days):
    late = HEADER + "".join(ROWS * 120) + "sé;2.5;2\n" + "".join(ROWS)
    run = regcli("describe", days(late.encode("cp1252")), "-c", "site")
    assert "sé (1)" in run.out
    assert "3.csv is not UTF-8" in run.err


def test_files_alike_are_one_to_the_passes_and_several_to_the_user(regcli, days, tmp_path):
    folder = days(with_line("s1;2.5;30"))
    assert [file.inputs for file in Source(folder, InputOptions(), (), Notes()).files] == [1, 5]
    run = regcli("diagnostics", folder, "y ~ x", "--table", "influential", "-f", "csv")
    assert (run.rows[0]["file"], run.rows[0]["line"]) == ("days/3.csv", "32")
    assert "read 6 files" in run.err
    assert "is an input" in regcli("center", folder, "-o", "days/4.csv", code=2).err


@pytest.mark.parametrize(("cell", "inputs"), [("2", [1, 3]), ('"2,5"', [1, 1, 1, 1])])
def test_commas_signs_and_blanks_in_text_keep_no_file_apart(regcli, write, cell, inputs):
    for number in range(4):
        rows = (f'Order #{n},"Lee, A",{"late" * (number == 0)},{n or cell},{n}.5\n' for n in (1, 2, 3, 0, 4, 5, 6))
        write("order,name,memo,x,y\n" + "".join(rows), f"days/{number}.csv")
    assert [file.inputs for file in Source("days", InputOptions(), (), Notes()).files] == inputs


def test_joined_files_are_no_larger_than_a_piece(regcli, days):
    options = InputOptions(piece_bytes=len(DAY) + 1)
    assert [file.inputs for file in Source(days(DAY), options, (), Notes()).files] == [1, 2, 2, 1]


def test_columns_of_one_name_keep_their_own_cells_in_files_of_another_order(regcli, write):
    write("y,note,note\n1,a,b\n2,c,d\n", "days/1.csv")
    write("note,note,y\ne,f,3\ng,h,6\n", "days/2.csv")
    lines = regcli("center", "days", "-c", "y").out.splitlines()
    assert [line.partition(",")[2] for line in lines] == ["note,note", "a,b", "c,d", "e,f", "g,h"]


def test_the_passes_of_a_fit_do_not_go_file_by_file(regcli, write, monkeypatch, tmp_path):
    (tmp_path / "days").mkdir()
    for number in range(12):
        write(HEADER + "".join(ROWS[5 * number : 5 * number + 5]), f"days/day={number:02}/rows.csv")
    sizes, of = [], Gram.of
    monkeypatch.setattr(Gram, "of", lambda matrix, *more: sizes.append(matrix.rows) or of(matrix, *more))
    found = regcli("fit", "days", "y ~ x + site", "-f", "json").json
    assert sizes == [60]
    same_numbers(found, regcli("fit", write(DAY), "y ~ x + site", "-f", "json").json)

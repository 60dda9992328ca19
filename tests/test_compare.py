"""`compare` as a paper's table, the LaTeX of every table, and the files that -o refuses."""

import math
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import GRID, table_of
from hypothesis import given
from hypothesis import strategies as st

from regcli.render.latex import for_latex

LOGIT = ["--family", "binomial"]
LEVELS = ["≥65", "α", "Αθήνα", "Москва", "北京", "😀", "_%&#$^~\\{}<>|", "[a]", "*b", "Łódź ęș", "a--b"]


def terms(regcli, *arguments):
    return regcli("compare", GRID, *arguments, "-f", "json").column("coefficients", "term")


def cells(run):
    """The rows of a table in Markdown, by their first cell. That under an estimate is under its name and a space."""
    rows, name = {}, ""
    for line in run.out.splitlines()[2:]:
        if line.startswith("|"):
            first, *rest = (cell.strip().replace("\\", "") for cell in line[1:-1].split("|"))
            name = first or f"{name} "
            rows[name] = rest
    return rows


@pytest.fixture
def saved(regcli):
    regcli("fit", GRID, "flag ~ a + f", *LOGIT, "--save", "old.json")
    regcli("fit", GRID, "flag ~ a + b", *LOGIT, "--vcov", "hc1", "--save", "new.json")
    return "old.json", "new.json"


def test_one_saved_model_gives_the_table_of_its_formula(regcli, saved):
    assert regcli("compare", saved[0]).out == regcli("compare", GRID, "flag ~ a + f", *LOGIT).out
    three = regcli("compare", *saved, saved[0], "-f", "md")
    assert cells(three)["Std. errors"] == ["classical", "HC1", "classical"]
    assert "Errors of (2): heteroskedasticity-consistent" in three.out
    assert "give a formula" in regcli("compare", GRID, code=2).err


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--keep", "a"], ["a"]),
        (["--keep", "f,a:f"], ["fMid", "ftop", "a:fMid", "a:ftop"]),
        (["--keep", "n"], ["poly(n, 2)1", "poly(n, 2)2"]),
        (["--keep", "a, poly(n,2)", "--drop", "*2"], ["a", "poly(n, 2)1"]),
        (["--drop", "*f*", "--drop", "n,(Intercept)"], ["a"]),
    ],
)
def test_keep_and_drop_choose_coefficients(regcli, options, expected):
    assert terms(regcli, "y ~ a * f + poly(n, 2)", *options) == expected
    shown = list(cells(regcli("compare", GRID, "y ~ a * f + poly(n, 2)", *options, "-f", "md")))
    assert shown[: shown.index("Response") : 2] == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["a=Age"], ["Age", "fMid", "ftop", "Age × fMid", "Age × ftop"]),
        (["f=Tier", "ftop=Best"], ["a", "Tier: Mid", "Best", "a × Tier: Mid", "a × Best"]),
        (["a:f=Slope", "a:ftop=p >= q"], ["a", "fMid", "ftop", "Slope: Mid", "p >= q"]),
    ],
)
def test_labels_rename_coefficients_terms_and_variables(regcli, labels, expected):
    assert terms(regcli, "y ~ a * f", *(f"--label={label}" for label in labels))[1:] == expected


def test_labels_reach_responses_and_effects_and_may_hold_equal_signs(regcli):
    labels = ["--label", "log(y)=Pay", "--label", "k=Kind", "--label", "I(n>=50)TRUE=n = 50+"]
    command = ["compare", GRID, "log(y) ~ I(n >= 50) | k + g", "--vcov", "cluster:k", *labels]
    run = regcli(*command, "-f", "md")
    assert cells(run).items() >= {"Response": ["Pay"], "Kind effects": ["yes"], "Std. errors": ["by Kind"]}.items()
    assert "n = 50+" in cells(run) and "clustered by Kind (4 clusters)" in run.out
    (model,) = regcli(*command, "-f", "json").json["model"]
    assert (model["response"], model["absorbed"], model["family"]) == ("Pay", "Kind + g", "gaussian")


def test_coefficients_of_two_models_with_one_label_share_a_row(regcli):
    assert all(cells(regcli("compare", GRID, "y ~ a", "y ~ b", "--label", "a=x", "--label", "b=x", "-f", "md"))["x"])


def test_a_name_need_only_be_in_one_group(regcli):
    subset = ["--by", "g", "--subset", 'f != "top" | g == "West"']
    assert terms(regcli, "y ~ f", *subset, "--keep", "ftop", "--label", "ftop=Best") == ["Best"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--keep", "c"], "'c' matches nothing"),
        (["--drop", "*"], "leave no coefficient"),
        (["--label", "c=C"], "'c=C' matches no coefficient"),
        (["--label", "a="], "no new name"),
        (["--label", "a=b"], "a and b the same name"),
        (["--label", "a=A", "--label", "a=B"], "two names"),
        (["--stars", "5,1"], "between 0 and 1"),
        (["--stars", "0.1,0.1"], "different p-values"),
        (["--level", "0.95"], "--ci"),
        (["--method", "wald"], "--ci"),
        (["--exponentiate"], "log scale"),
        (["--own-rows", "--center", "n"], "--center n"),
    ],
)
def test_what_cannot_take_effect_is_refused(regcli, options, message):
    assert message in regcli("compare", GRID, "y ~ a + b", *options, code=2).err


def test_stars_count_the_thresholds_that_p_is_below(regcli):
    draw = random.Random(1)
    for count in range(1, 5):
        thresholds = [round(draw.random() ** 3, 4) + 1e-4 for _ in range(count)]
        command = ["compare", GRID, "y ~ b * f + flag + tied", "--stars", ",".join(map(str, thresholds))]
        run = regcli(*command, "-f", "md")
        for row in regcli(*command, "-f", "json").json["coefficients"]:
            below = len([threshold for threshold in thresholds if row["p_value"] < threshold])
            assert cells(run)[row["term"]][0].count("*") == len(row["stars"]) == below
        assert run.out.replace("\\", "").endswith(f"{'*' * count} p &lt; {min(thresholds):g}\n")
    assert "*" not in regcli("compare", GRID, "y ~ a", "--stars", "none").out


@pytest.mark.parametrize(
    "model",
    [
        ["y ~ a + I(2 * a) + f"],
        ["flag ~ a + f", *LOGIT, "--exponentiate"],
        ["flag ~ a", *LOGIT, "--method", "wald"],
        ["log(y) ~ a | k", "--vcov", "cluster:n", "--exponentiate"],
    ],
    ids=" ".join,
)
def test_intervals_are_those_of_confint(regcli, model):
    command = ["compare", GRID, *model, "--ci", "--level", "0.8"]
    found = regcli(*command, "-f", "json").json["coefficients"]
    expected = regcli("confint", GRID, *model, "--level", "0.8", "-f", "json").json["intervals"]
    assert [{key: row[key] for key in expected[0]} for row in found] == expected
    run, slope = regcli(*command, "-f", "md"), next(row for row in expected if row["term"] == "a")
    shown = [float(end) for end in cells(run)["a "][0].strip("[]").split(",")]
    assert shown == pytest.approx([slope["conf_low"], slope["conf_high"]], rel=1e-3)
    assert "80% confidence intervals" in run.out


def test_each_model_shows_what_it_is_and_the_statistics_that_it_has(regcli):
    models = {
        "a": ["y ~ a"],
        "b": ["y ~ a | k"],
        "c": ["y ~ b | a ~ n"],
        "d": ["count ~ a", "--family", "quasipoisson"],
    }
    fits = [regcli("fit", GRID, *model, "--save", name, "-f", "json").json for name, model in models.items()]
    rows = cells(regcli("compare", *models, "-f", "md"))
    assert rows["Family"] == ["gaussian"] * 3 + ["quasipoisson"]
    assert rows["k effects"] == ["no", "yes", "no", "no"]
    assert rows["Instrumented"] == ["", "", "a", ""]
    assert rows["Within R-squared"] == ["", f"{fits[1]['model'][0]['within_r_squared']:.3f}", "", ""]
    assert rows["First-stage F"] == ["", "", f"{fits[2]['instruments'][0]['statistic']:.1f}", ""]
    assert rows["Deviance"] == ["", "", "", f"{fits[3]['model'][0]['deviance']:.1f}"]
    assert not {"AIC", "R-squared", "Std. errors"} & cells(regcli("compare", "d", "-f", "md")).keys()


def test_own_rows_fit_each_model_as_fit_does(regcli):
    models = {"y ~ a + f": ["--ref", "f=top"], "y ~ a + gappy | n": ["--center", "gappy"]}
    run = regcli("compare", GRID, *models, "--ref", "f=top", "--center", "gappy", "--own-rows", "-f", "json")
    alone = [
        {"model": formula, **row}
        for formula, options in models.items()
        for row in regcli("fit", GRID, formula, *options, "-f", "json").json["coefficients"]
    ]
    assert run.json["coefficients"] == alone
    assert "model 2: used" in run.err and "different rows" in run.err


def test_options_take_effect_on_the_changes_of_two_saved_models(regcli, saved):
    plain = regcli("compare", *saved, "-f", "json").json["changes"][1]
    command = ["compare", *saved, "--keep", "a", "--label", "a=Age", "--exponentiate"]
    old, new = math.exp(plain["old"]), math.exp(plain["new"])
    expected = {"term": "Age", "old": old, "new": new, "change": new - old, "std_errors": plain["std_errors"]}
    assert regcli(*command, "-f", "json").json["changes"] == [pytest.approx(expected)]
    assert float(cells(regcli(*command, "-f", "md"))["Age"][2]) == pytest.approx(new - old, rel=1e-3)
    assert "--method wald" in regcli(*command, "--ci", code=2).err
    assert cells(regcli(*command, "--ci", "--method", "wald", "-f", "md"))["Age "][0].startswith("[")
    assert "saved model" in regcli(*command, "--own-rows", code=2).err


@given(st.text())
def test_latex_is_ascii_with_matched_braces_where_pdflatex_reads_it(text):
    read = re.sub(r"\\ifnum0.*?>0 [^\x00-\x7f]+\\else ", "", for_latex(text))
    bare = re.sub(r"\\[{}%#&$]", "", read)
    assert read.isascii() and not set(bare) & set("%#&")
    assert bare.count("{") == bare.count("}") and bare.count("$") % 2 == 0


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_latex_compiles_whatever_the_text(regcli, write):
    draw, count = random.Random(2), 3 * len(LEVELS)
    write(table_of(g=LEVELS * 3, y=[draw.random() for _ in range(count)], **{"[≥_": range(count)}))
    commands = [
        ["compare", "y ~ g", "--vcov", "cluster:[≥_"],
        ["describe", "--table", "levels"],
        ["compare", "y ~ 1", "--by", "g"],
        ["predict", "y ~ ."],
    ]
    parts = [regcli(name, "data.csv", *rest, "-f", "latex").out for name, *rest in commands]
    codes = [*range(0x600), *range(0x1E00, 0x2300), *(draw.randrange(0x110000) for _ in range(300))]
    parts += [for_latex(" ".join(map(chr, codes[start : start + 20]))) for start in range(0, len(codes), 20)]
    body = "\n\n".join(parts)
    Path("paper.tex").write_text(f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}", "utf-8")
    run = subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], capture_output=True)
    assert run.returncode == 0, run.stdout[-1000:]
    assert b"Missing character" not in Path("paper.log").read_bytes()
    page = subprocess.run(["pdftotext", "paper.pdf", "-"], capture_output=True).stdout.decode().replace(" ", "")
    assert not [text for text in ("≥65", "α", "Moskva", "<U+5317><U+4EAC>", "[a]", "*b", "a--b") if text not in page]


@pytest.mark.parametrize("name", ["t.docx", "t.RTF", "t.pptx", "t.odt", "t.rds", "t.jpg", "t.yaml"])
@pytest.mark.parametrize("command", ["compare", "predict", "report", "plot"])
def test_an_extension_that_cannot_be_written_is_refused(regcli, command, name):
    assert re.search(r"Write \.|written as", regcli(command, GRID, "y ~ a", "-o", name, code=2).err)
    assert not Path(name).exists()


def test_other_names_get_the_format_that_is_asked_for(regcli):
    for name, options in {"out.log": [], "out.dat": [], "out": [], "out.yaml": ["-f", "json"]}.items():
        regcli("compare", GRID, "y ~ a", *options, "-o", name)
        assert Path(name).read_text() == regcli("compare", GRID, "y ~ a", *options).out
    assert "MODEL.json" in regcli("fit", GRID, "y ~ a", "--save", "t.docx", code=2).err

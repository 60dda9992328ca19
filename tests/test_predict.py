"""Row output: predict and center."""

import os

import numpy as np
import pytest
from conftest import GRID, SAMPLES, table_of

HISTORY = "y,x,g\n1,1,a\n3,2,a\n5,3,a\n12,1,b\n14,2,b\n16.5,3,b\n"


def test_every_row_comes_out_in_order_with_its_cells_untouched(regcli, write):
    write(HISTORY)
    write('id,fit,x,g\n00001,"a, b",2.0,a\n00002,,n/a,a\n00003,x,2,q\n00004,x,9,b\n00005,x,0,a\n', "new.csv")
    run = regcli("predict", "data.csv", "y ~ log(x) + g", "--new", "new.csv", code=4)
    assert [(row["id"], row["fit"], row["x"]) for row in run.rows[:2]] == [
        ("00001", "a, b", "2.0"),
        ("00002", "", "n/a"),
    ]
    assert [bool(row["fit_1"]) for row in run.rows] == [True, False, False, True, False]
    assert [row["note"] for row in run.rows] == [
        "",
        "missing x",
        "unseen level 'q' of g",
        "extrapolation in x",
        "log(x) is not finite",
    ]
    assert "the new one is fit_1" in run.err


def test_new_data_is_read_with_the_fits_types_and_constants(regcli, write):
    write("y,x,code\n1,1,01\n2,2,A\n4,3,B\n6,4,A\n7,5,01\n9,9,B\n")
    formula = "y ~ I((x - mean(x))^2) + cut(x, 2) + code"
    own = regcli("predict", "data.csv", formula).rows[4]
    (new,) = regcli("predict", "data.csv", formula, "--new", "-", stdin=b"code,x\n01,5\n").rows
    assert float(new["fit"]) == pytest.approx(float(own["fit"]))


def test_several_at_options_make_a_grid(regcli, write):
    rows = regcli("predict", write(HISTORY), "y ~ x + g", "--at", "x=1,2", "--at", "g=a,b").rows
    assert [(row["x"], row["g"]) for row in rows] == [("1", "a"), ("2", "a"), ("1", "b"), ("2", "b")]
    grouped = regcli("predict", "data.csv", "y ~ x", "--by", "g", "--at", "x=2").rows
    assert [(row["g"], float(row["fit"])) for row in grouped] == [("a", 3), ("b", pytest.approx(42.5 / 3))]
    assert "'abc' in column x" in regcli("predict", "data.csv", "y ~ x", "--at", "x=abc", code=2).err


def test_each_row_goes_to_its_own_groups_model(regcli, write):
    regcli("fit", write(HISTORY), "y ~ x", "--by", "g", "--save", "model.json")
    rows = regcli("predict", "model.json", "--new", "-", stdin=b"g,x\nb,2\nc,2\n,2\na,2\n", code=4).rows
    assert [row["fit"][:4] for row in rows] == ["14.1", "", "", "3.0"]
    assert [row["note"] for row in rows[1:3]] == ["no model for g = c", "missing g"]


@pytest.mark.parametrize("by", [[], ["--by", "g"]])
def test_new_data_with_no_rows_gives_just_the_header(regcli, write, by):
    run = regcli("predict", write(HISTORY), "y ~ x", *by, "--new", "-", stdin=b"x,g\n")
    assert run.out == "x,g,fit,note\n"


@pytest.mark.parametrize(
    ("response", "undo"),
    [
        ("log(y)", np.exp),
        ("log10(y)", lambda z: 10**z),
        ("I(log(base = 2, y))", np.exp2),
        *(
            (each, np.expm1)
            for each in ("log(y + 1)", "log(1 + y)", "log(I(y + 1))", "log1p(y)", "log((y) + 3/2 - 0.5)")
        ),
        ("log(2 * y - 1)", lambda z: (np.exp(z) + 1) / 2),
        ("log((y + 1)/4)", lambda z: 4 * np.exp(z) - 1),
        ("log1p(y/100)", lambda z: 100 * np.expm1(z)),
    ],
)
def test_back_transform_smears_the_mean_but_not_the_prediction_interval(regcli, write, response, undo):
    y = np.array([1.0, 2, 4, 16])
    arguments = ["predict", write(table_of(y=y)), f"{response} ~ 1", "--interval", "prediction", "-f", "json"]
    logged, unlogged = (regcli(*arguments, *more).json["predictions"][0] for more in ([], ["--back-transform"]))
    assert unlogged["fit"] == pytest.approx(y.mean())
    assert unlogged["upr"] == pytest.approx(undo(logged["upr"]))


def test_a_glm_interval_is_the_link_interval_mapped_back(regcli):
    arguments = [
        "predict",
        GRID,
        "flag ~ a",
        "--family",
        "binomial",
        "--at",
        "a=4",
        "--interval",
        "confidence",
        "-f",
        "json",
    ]
    link, mean = (regcli(*arguments, "--type", scale).json["predictions"][0] for scale in ("link", "response"))
    for name in ("fit", "lwr", "upr"):
        assert mean[name] == pytest.approx(1 / (1 + np.exp(-link[name])))
    assert "no prediction interval" in regcli(*arguments[:-3], "prediction", code=2).err


def test_center_pipes_into_fit(regcli):
    centred = regcli("center", SAMPLES / "Utilities.csv", "-c", "temp")
    assert "temp: mean 48.6581196581" in centred.err
    run = regcli("fit", "-", "ccf ~ temp", "-f", "json", stdin=centred.out.encode())
    assert run.column("coefficients", "estimate")[0] == pytest.approx(83.44444)


def test_center_keeps_the_dialect_and_other_cells(regcli, write):
    write('id;x;memo\n007;1,5;"a;b"\n008;n/a;c\n009;2,5;\n')
    assert regcli("center", "data.csv", "-c", "x").out == 'id;x;memo\n007;-0,5;"a;b"\n008;n/a;c\n009;0,5;\n'
    assert (
        regcli("center", "data.csv", "-c", "x", "--suffix", "_c", "-f", "csv").out.splitlines()[1]
        == '007,"1,5",a;b,-0.5'
    )


def test_center_scales_by_group(regcli, write):
    rows = regcli("center", write("g,x\na,1\nb,10\na,3\nb,30\n,7\n"), "--scale", "--by", "g").rows
    assert [float(row["x"]) for row in rows[:4]] == pytest.approx([-(0.5**0.5)] * 2 + [0.5**0.5] * 2)
    assert rows[4]["x"] == ""


def test_writing_over_the_input_is_safe(regcli, write, tmp_path):
    write("x,g\n1,a\n3,b\n")
    os.chmod("data.csv", 0o600)
    regcli("center", "data.csv", "-o", "data.csv")
    assert (tmp_path / "data.csv").read_text() == "x,g\n-1.0,a\n1.0,b\n"
    assert os.stat("data.csv").st_mode & 0o777 == 0o600
    assert "would destroy" in regcli("fit", "data.csv", "x ~ 1", "-o", "data.csv", code=2).err
    assert "would destroy" in regcli("fit", "data.csv", "x ~ 1", "--save", "data.csv", code=2).err
    write("Title\nx,g\n1,a\n3,b\n")
    assert "would lose 1 row above the header" in regcli("center", "data.csv", "-o", "data.csv", code=2).err


def test_back_transform_keeps_the_ends_in_order_when_the_log_runs_the_other_way(regcli, write):
    model = [write(table_of(y=[1, 2, 4, 16])), "log(20 - y) ~ 1", "--interval", "confidence", "--back-transform"]
    row = regcli("predict", *model, "-f", "json").json["predictions"][0]
    assert row["lwr"] < row["fit"] == pytest.approx(5.75)


@pytest.mark.parametrize(("growth", "is_warned"), [(0, False), (0.4, True)])
def test_smearing_is_warned_of_where_the_spread_is_unequal(regcli, write, draws, growth, is_warned):
    x, _, noise = draws
    write(table_of(y=np.exp(x + noise * (0.6 + growth * (x - 2))), x=x))
    regcli("fit", "data.csv", "log(y) ~ x", "--save", "model.json")
    for source in (["data.csv", "log(y) ~ x"], ["model.json"]):
        assert ("spread" in regcli("predict", *source, "--at", "x=2", "--back-transform", "-q").err) == is_warned


def test_a_prediction_interval_takes_the_new_rows_own_weight(regcli, write):
    model = [GRID, "y ~ a", "--weights", "k/a"]
    regcli("fit", *model, "--save", "model.json")
    own = regcli("predict", *model, "--interval", "prediction").rows[0]
    write(f"a,k\n{own['a']},{own['k']}\n2,\n2,0\n", "new.csv")
    for source in (model, ["model.json"]):
        new = regcli("predict", *source, "--interval", "prediction", "--new", "new.csv").rows
        at = regcli(
            "predict", *source, "--interval", "prediction", "--at", f"a={own['a']}", "--at", f"k={own['k']}"
        ).rows
        assert [float(row["upr"]) for row in (new[0], at[0])] == pytest.approx([float(own["upr"])] * 2)
        assert [(bool(row["fit"]), row["upr"], row["note"]) for row in new[1:]] == [
            (True, "", "no weight for the interval")
        ] * 2
    assert "weight 1, since k is not given" in regcli("predict", *model, "--interval", "prediction", "--at", "a=2").err


def test_a_level_without_an_interval_is_refused(regcli):
    assert "--interval" in regcli("predict", GRID, "y ~ a", "--level", "0.9", code=2).err


def cells(run, *names):
    return [tuple(row[name] for name in names) for row in run.rows]


def test_at_takes_ranges_the_mean_and_the_median(regcli, write):
    write(table_of(y=[1, 2, 4, 9, 7], x=[1, 2, 3, 4, 10], d=[f"{day}/01/2024" for day in (13, 14, 15, 16, 28)]))
    assert cells(regcli("predict", "data.csv", "y ~ x", "--at", "x=3:1,mean,median,0.5"), "x") == [
        (x,) for x in ("3", "2", "1", "4", "3", "0.5")
    ]
    for more in ([], ["--date-format", "%d/%m/%Y"]):
        run = regcli("predict", "data.csv", "y ~ d", *more, "--at", "d=2024-02-28:2024-03-01,mean,01/01/2024")
        assert cells(run, "d", "note") == [
            *((day, "") for day in ("2024-02-28", "2024-02-29", "2024-03-01", "2024-01-17")),
            ("01/01/2024", "extrapolation in d"),
        ]
    assert "the limit" in regcli("predict", "data.csv", "y ~ x", "--at", "x=1:1e12", code=2).err


def test_a_predictor_left_out_is_held_at_its_own_groups_typical_value(regcli, write):
    k, f = [1, 5, 5, 5, 2, 2, 2, 2, 7, 7], list("uvvvuuuuvv")
    write(
        table_of(
            y=[1, 3, 2, 6, 4, 9, 7, 8, 1, 2],
            x=range(10),
            z=[3, 1, 4, 1, 6, 9, 2, 6, 5, 3],
            k=k,
            f=f,
            g=list("aaaaabbbbb"),
        )
    )
    for formula, name, values in (
        ("y ~ x + z", "z", ("3", "5")),
        ("y ~ x + factor(k)", "k", ("5", "2")),
        ("y ~ x + f", "f", "vu"),
    ):
        regcli("fit", "data.csv", formula, "--by", "g", "--save", "model.json")
        run = regcli("predict", "model.json", "--at", "x=median")
        assert cells(run, "g", "x", name) == [("a", "2", values[0]), ("b", "7", values[1])]
        assert f"held at the mean or the commonest level of the fit: {name}" in run.err
        assert run.out == regcli("predict", "data.csv", formula, "--by", "g", "--at", "x=median").out
        typed = regcli("predict", "model.json", "--at", "x=7", "--at", f"{name}={values[1]}", "--at", "g=b")
        assert cells(typed, "fit") == cells(run, "fit")[1:]


def test_at_replaces_a_column_of_new(regcli, write):
    write(HISTORY)
    write("id,g\n1,a\n2,\n", "new.csv")
    run = regcli("predict", "data.csv", "y ~ x + g", "--new", "new.csv", "--at", "g=b", "--at", "x=mean")
    ((fit,),) = cells(regcli("predict", "data.csv", "y ~ x + g", "--at", "g=b", "--at", "x=2"), "fit")
    assert cells(run, "id", "g", "x", "fit") == [("1", "b", "2.0", fit), ("2", "b", "2.0", fit)]
    assert "one value" in regcli("predict", "data.csv", "y ~ x", "--new", "new.csv", "--at", "x=1,2", code=2).err
    assert (
        "would lose"
        in regcli("predict", "data.csv", "y ~ g", "--new", "new.csv", "--at", "g=b", "-o", "new.csv", code=2).err
    )


@pytest.mark.parametrize(
    "model",
    [
        ["y ~ x + g"],
        ["y ~ x * g + h", "--vcov", "hc1"],
        ["y ~ g + h | x ~ z"],
        ["y > 5 ~ x + g", "--family", "binomial"],
    ],
    ids=lambda model: model[0],
)
def test_a_prediction_is_the_same_among_many_rows_as_among_few(regcli, write, model):
    """Many rows keep a factor as codes, where the few rows of the fit had centred dummies."""
    random = np.random.default_rng(2)
    g, h, z = random.integers(0, 10, 6000), random.integers(0, 5, 6000), random.normal(size=6000)
    x = z + random.normal(size=6000)
    columns = {
        "y": g + x + 9 * random.normal(size=6000),
        "x": x,
        "z": z,
        "g": [f"g{k}" for k in g],
        "h": [f"h{k}" for k in h],
    }
    write(table_of(**columns), "many.csv")
    write(table_of(**{name: values[:300] for name, values in columns.items()}), "few.csv")
    regcli("fit", "few.csv", *model, "--save", "model.json")
    few, many = (regcli("predict", "model.json", "--new", name, "--se").rows[:300] for name in ("few.csv", "many.csv"))
    for name in ("fit", "se_fit"):
        assert [float(row[name]) for row in many] == pytest.approx(
            [float(row[name]) for row in few], rel=1e-9, abs=1e-11
        )
    regcli("check", "model.json", "many.csv", "--ignore", "many_rows")

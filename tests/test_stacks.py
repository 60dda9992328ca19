"""Small groups that are fitted at once get just what each gets alone."""

import numpy as np
import pandas as pd
import pytest
from conftest import near

from regcli.model import stacks


def generated(seed):
    random = np.random.default_rng(seed)
    site = random.permutation(np.repeat(np.arange(40), random.integers(1, 50, 40)))
    count = len(site)
    x, z = random.normal(size=(2, count))
    rows = pd.DataFrame({"site": site, "x": x + 1e6 * (site % 3), "z": z, "g": random.choice(list("abcde"), count)})
    rows = rows.assign(y=x + z + random.normal(size=count), w=random.integers(1, 4, count), day="2024-01-01")
    rows["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, count), "D")
    rows["gappy"], rows["holed"] = np.where(random.random((2, count)) < 0.1, np.nan, [z, x + 9])
    oddities = {
        "z": [np.where(random.random(count) < 0.2, np.nan, z), 5.0, 2 * x, x + 1e-6 * z],
        "y": [x - z, 0.0],
        "w": [np.arange(count) % 3],
        "g": [rows.g.replace("a", "b")],
        "site": [np.nan],
    }
    for number, (name, values) in enumerate((name, each) for name, every in oddities.items() for each in every):
        rows[name] = rows[name].where(site != number, values)
    return rows


@pytest.mark.parametrize(
    ("model", "is_stacked"),
    [
        (["y ~ x + z"], True),
        (["y ~ x + z + day + offset(z / 2)", "--weights", "w"], True),
        (["y ~ g + z", "--ref", "g=c"], True),
        (["y ~ 0 + g:z + ordered(w)"], True),
        (["log(abs(y) + 1) ~ z", "--exponentiate", "--subset", "z > -2"], True),
        (["y ~ gappy + log(holed)", "--weights", "w - 1", "--subset", "gappy < 1.5"], True),
        (["y ~ poly(x, 2)"], False),
        (["y ~ x", "--center", "x"], False),
        (["y ~ i(g, z, ref = 'a')"], False),
        (["y ~ x", "--vcov", "hc1"], False),
        (["y ~ z | g"], False),
        (["y ~ log(z)"], False),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_stack_changes_no_figure_note_or_failure(regcli, chunks_of, monkeypatch, model, is_stacked):
    generated(len(model[0])).to_csv("data.csv", index=False)
    chunks_of(200)
    fit_as_stack, found = stacks.fit_as_stack, []
    arguments = ["fit", "data.csv", *model, "--by", "site", "--table", "coefficients", "-f", "json"]
    monkeypatch.setattr(stacks, "fit_as_stack", lambda *given: found.append(fit_as_stack(*given)) or found[-1])
    at_once = regcli(*arguments, code=None)
    monkeypatch.setattr(stacks, "fit_as_stack", lambda *given: None)
    apart = regcli(*arguments, code=None)
    assert (sum(len(each.places) for each in found if each) > 10) == is_stacked
    assert (at_once.code, at_once.err) == (apart.code, apart.err)
    if apart.out:
        assert at_once.json["notes"] == apart.json["notes"]
        expected = [{name: near(cell, 1e-7, 1e-12) for name, cell in row.items()} for row in apart.json["coefficients"]]
        assert at_once.json["coefficients"] == expected

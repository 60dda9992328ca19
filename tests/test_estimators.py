"""The contract between estimators and the code that uses them."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pytest
from conftest import GRID, ROOT

from regcli.model.estimators.choice import ESTIMATORS
from regcli.model.estimators.linear import OrdinaryLeastSquares
from regcli.render.text.layouts import LAYOUTS


@dataclass(frozen=True)
class Doubling(OrdinaryLeastSquares):
    """It can do nothing but fit, and its refits give it away."""

    @property
    def abilities(self):
        return frozenset()

    def refit(self, fitted, data, columns):
        refit = super().refit(fitted, data, columns)
        return refit._replace(solution=replace(refit.solution, coefficients=2 * refit.solution.coefficients))


@pytest.fixture
def doubling(monkeypatch):
    monkeypatch.setattr("regcli.cli.models.choose_estimator", lambda *options: Doubling())


@pytest.mark.parametrize(
    ("command", "lack"),
    [
        (["diagnostics"], "leverages"),
        (["likelihood"], "likelihood"),
        (["predict", "--interval", "prediction"], "prediction interval"),
        (["fit", "--vcov", "hc1"], "scores"),
    ],
)
def test_what_an_estimator_cannot_serve_is_refused(regcli, doubling, command, lack):
    assert f"has no {lack}" in regcli(command[0], GRID, "y ~ a", *command[1:], code=2).err


def test_samples_are_refitted_by_the_estimator_itself(regcli, doubling):
    slope = regcli("resample", GRID, "y ~ a", "--times", "50", "--seed", "1", "-f", "json").json["resample"][1]
    assert np.mean([slope["conf_low"], slope["conf_high"]]) == pytest.approx(2 * slope["estimate"], rel=0.05)


def test_a_report_does_without_the_checks_that_cannot_be_made(regcli, doubling):
    assert "could not be checked" in regcli("report", GRID, "y ~ a", "-f", "text").out


def test_no_other_code_asks_which_estimator_it_has():
    names = "|".join(kind for _, kind in ESTIMATORS.values())
    asking = re.compile(rf"\b({names})\b|estimators\.(linear|generalised|irls)|estimator\.name (==|!=|in)")
    outside = [path for path in (ROOT / "regcli").rglob("*.py") if path.parent.name != "estimators"]
    assert [path.name for path in outside if asking.search(path.read_text(encoding="utf-8"))] == []
    assert LAYOUTS.keys() == ESTIMATORS.keys()

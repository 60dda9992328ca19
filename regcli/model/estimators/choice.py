"""The estimator that the options ask for, or that a saved model names. Only that one is imported."""

from importlib import import_module
from typing import Any

from regcli.errors import UsageError
from regcli.formula.parts import Formula
from regcli.model.estimators.estimator import Estimator

ESTIMATORS = {
    "lm": ("linear", "OrdinaryLeastSquares"),
    "glm": ("generalised", "GeneralisedLinear"),
    "feols": ("absorbing", "AbsorbingLeastSquares"),
    "feglm": ("absorbing", "AbsorbingGeneralisedLinear"),
    "iv": ("instrumental", "TwoStageLeastSquares"),
    "feiv": ("instrumental", "AbsorbingTwoStageLeastSquares"),
}
"""By its name, each one's module and class."""


def estimator_class(name: str) -> Any:
    module, kind = ESTIMATORS[name]
    return getattr(import_module(f"{__package__}.{module}"), kind)


def choose_estimator(formula: Formula, family: str | None, link: str | None) -> Estimator:
    if family is None and link is not None:
        raise UsageError("--link needs a --family")
    if family is not None and formula.instruments:
        raise UsageError("instruments are for linear models, and cannot go with --family")
    estimator: Estimator
    if family is not None:
        estimator = estimator_class("feglm" if formula.absorbed else "glm")(family, link)
    elif formula.instruments:
        estimator = estimator_class("feiv" if formula.absorbed else "iv")()
    else:
        estimator = estimator_class("feols" if formula.absorbed else "lm")()
    return estimator

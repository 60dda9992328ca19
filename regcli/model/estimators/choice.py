"""The estimator that the options ask for, or that a saved model names. Only that one is imported."""

from importlib import import_module
from typing import Any

from regcli.errors import UsageError
from regcli.model.estimators.estimator import Estimator

ESTIMATORS = {"lm": ("linear", "OrdinaryLeastSquares"), "glm": ("generalised", "GeneralisedLinear")}
"""By its name, each one's module and class."""


def estimator_class(name: str) -> Any:
    module, kind = ESTIMATORS[name]
    return getattr(import_module(f"{__package__}.{module}"), kind)


def choose_estimator(family: str | None, link: str | None) -> Estimator:
    if family is None and link is not None:
        raise UsageError("--link needs a --family")
    estimator: Estimator = estimator_class("lm")() if family is None else estimator_class("glm")(family, link)
    return estimator

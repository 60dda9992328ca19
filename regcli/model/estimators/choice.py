"""The estimator that the options ask for, or that a saved model names. Only that one is imported."""

from importlib import import_module
from typing import Any

from regcli.errors import UsageError
from regcli.formula.parts import Formula
from regcli.model.estimators.estimator import Estimator
from regcli.notes import listed
from regcli.numeric.families import NEGATIVE_BINOMIAL, TWEEDIE

ESTIMATORS = {
    "lm": ("linear", "OrdinaryLeastSquares"),
    "glm": ("generalised", "GeneralisedLinear"),
    "feols": ("absorbing", "AbsorbingLeastSquares"),
    "feglm": ("absorbing", "AbsorbingGeneralisedLinear"),
    "iv": ("instrumental", "TwoStageLeastSquares"),
    "feiv": ("instrumental", "AbsorbingTwoStageLeastSquares"),
    "glm.nb": ("negative_binomial", "NegativeBinomial"),
    "fenegbin": ("absorbing", "AbsorbingNegativeBinomial"),
    "rq": ("quantile", "QuantileRegression"),
}
"""By its name, each one's module and class."""
_LINKS_OF = {NEGATIVE_BINOMIAL: ("log", "sqrt", "identity"), TWEEDIE: ("log", "sqrt", "identity", "inverse")}


def estimator_class(name: str) -> Any:
    module, kind = ESTIMATORS[name]
    return getattr(import_module(f"{__package__}.{module}"), kind)


def _check_link(family: str, link: str | None) -> None:
    links = _LINKS_OF.get(family.partition(":")[0])
    if link and links and link not in links:
        raise UsageError(f"--family {family} cannot have the {link} link", f"It takes {listed(links, joiner='or')}.")


def choose_estimator(formula: Formula, family: str | None, link: str | None, quantile: float | None) -> Estimator:
    if family is None and link is not None:
        raise UsageError("--link needs a --family")
    if family is not None and formula.instruments:
        raise UsageError("instruments are for linear models, and cannot go with --family")
    estimator: Estimator
    if quantile is not None:
        if family is not None or not formula.is_plain:
            hint = "With few levels, write factor(g) in place of | g." if formula.absorbed else ""
            raise UsageError("--quantile cannot go with --family, absorbed effects or instruments", hint)
        estimator = estimator_class("rq")(quantile)
    elif family is not None:
        _check_link(family, link)
        plain, absorbing = ("glm.nb", "fenegbin") if family == NEGATIVE_BINOMIAL else ("glm", "feglm")
        estimator = estimator_class(absorbing if formula.absorbed else plain)(family, link)
    elif formula.instruments:
        estimator = estimator_class("feiv" if formula.absorbed else "iv")()
    else:
        estimator = estimator_class("feols" if formula.absorbed else "lm")()
    return estimator

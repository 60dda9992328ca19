"""The estimator that the options ask for."""

from regcli.errors import UsageError
from regcli.model.estimators.estimator import Estimator
from regcli.model.estimators.generalised import GeneralisedLinear
from regcli.model.estimators.linear import OrdinaryLeastSquares

ESTIMATORS: dict[str, type[Estimator]] = {kind.name: kind for kind in (OrdinaryLeastSquares, GeneralisedLinear)}


def choose_estimator(family: str | None, link: str | None) -> Estimator:
    if family is not None:
        return GeneralisedLinear(family, link)
    if link is not None:
        raise UsageError("--link needs a --family")
    return OrdinaryLeastSquares()

"""Whether models predict the same thing, as they stand or once a logarithm is undone."""

from collections.abc import Sequence

from regcli.errors import UsageError
from regcli.model.estimators.estimator import Ability
from regcli.model.logarithm import logarithm
from regcli.model.spec import Spec
from regcli.notes import listed


def logs_to_undo(specs: Sequence[Spec]) -> list[bool]:
    """For each model, whether its logarithm must be undone to compare it with the others."""
    responses = list(dict.fromkeys(spec.formula.response.text for spec in specs))
    if len(responses) == 1:
        return [False] * len(specs)
    logs = [logarithm(spec.formula.response) for spec in specs]
    quantities = [log.of.quantity if log else spec.formula.response for spec, log in zip(specs, logs, strict=True)]
    if len({quantity.text for quantity in quantities}) > 1:
        raise UsageError(
            f"the errors in {listed(responses)} cannot be compared",
            "Give the models one response, or a response and its logarithm.",
        )
    for spec, log in zip(specs, logs, strict=True):
        if log:
            spec.estimator.require(Ability.BACK_TRANSFORM, "Give the models one response.")
    if centred := [name for name in specs[0].center if name in quantities[0].names]:
        raise UsageError(f"--center {listed(centred)} cannot go with models of {listed(responses)}")
    return [log is not None for log in logs]

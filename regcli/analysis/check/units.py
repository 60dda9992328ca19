"""Outcomes and predictions in the response's own units: y where the model has log(y) or diff(y)."""

import math

from regcli.data.chunk import Chunk
from regcli.errors import UsageError
from regcli.model.logarithm import logarithm
from regcli.model.model_set import Model, ModelSet, made_up_rows
from regcli.model.time.inverse import solved_for
from regcli.numeric.arrays import Floats


def own_column(models: ModelSet) -> str | None:
    """The one column that the response is worked out from, if it can be worked back."""
    response, scope = models.spec.formula.response, next(iter(models.groups.values())).fit.evaluator.scopes.response
    columns = models.columns(response.names)
    if len(columns) != 1 or next(iter(columns.values())).kind != "number":
        return None
    (name,), rows = columns, made_up_rows(models.with_lags())
    try:
        solved_for(name, response, rows.numbers(name), scope, rows)
    except UsageError:
        return None
    return name


def in_own_units(model: Model, column: str, means: Floats, rows: Chunk) -> Floats:
    """As `predict --back-transform` gives them."""
    response, scope = model.fit.formula.response, model.fit.evaluator.scopes.response
    if (logged := logarithm(response)) and model.baseline.smearing:
        means = means + math.log(model.baseline.smearing.factor) / logged.log_of_base
    return solved_for(column, response, means, scope, rows) + scope.centres.get(column, 0.0)

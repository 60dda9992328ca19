"""--ahead, for the commands that take it."""

from collections.abc import Callable, Collection, Sequence

from regcli.analysis.forecast import Forecast, forecast
from regcli.analysis.predict import Request, widest_interval
from regcli.cli.asked import read_outlook
from regcli.cli.models import each_fit, load_one
from regcli.cli.output import Result
from regcli.cli.prediction import model_to_predict, tell_of_model
from regcli.cli.session import Session
from regcli.engine.load import Table
from regcli.errors import UsageError
from regcli.model.fit import FitWithRows
from regcli.model.spec import Spec
from regcli.notes import Notes

Forecaster = Callable[[FitWithRows, Notes], Forecast]
_At = Sequence[tuple[str, str]]


def _forecaster(
    session: Session, spec: Spec, table: Table, ahead: int, at: _At, new: str | None, request: Request
) -> Forecaster:
    request.check(spec)
    outlook = read_outlook(session, spec, table, ahead, at, new)

    def for_fit(fitted: FitWithRows, notes: Notes) -> Forecast:
        model = model_to_predict(fitted, request, at, may_hold=True)
        tell_of_model(model, "", request, False, notes)
        return forecast(fitted, model, outlook, request, notes)

    return for_fit


def write_forecasts(
    session: Session, data: str, formula: str, ahead: int, at: _At, new: str | None, request: Request
) -> None:
    spec, table = load_one(session, data, formula)
    forecasts = each_fit(session, spec, table, _forecaster(session, spec, table, ahead, at, new, request))
    results = ((key, Result.of({"predictions": each.table})) for key, each in forecasts)
    session.output.results(session.by, results, session.output.row_form())


def forecaster_to_draw(
    session: Session,
    spec: Spec,
    table: Table,
    ahead: int | None,
    at: _At,
    new: str | None,
    bands: Collection[str] | None = None,
) -> Callable[[FitWithRows, Notes], Forecast | None]:
    """With the widest interval that the model has, of those in `bands` if it is given."""
    if ahead is None:
        if at or new:
            raise UsageError("--at and --new give the predictors for --ahead, which is not given")
        return lambda fitted, notes: None
    return _forecaster(session, spec, table, ahead, at, new, Request(widest_interval(spec.estimator, bands)))

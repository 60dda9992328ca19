"""`fit --save`: the models, with the history that `check` holds new rows against."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime

from regcli.analysis.summary import residual_summary
from regcli.cli.models import open_for, specify
from regcli.cli.session import Session
from regcli.data.cells.column_type import Use
from regcli.data.source import Source
from regcli.engine.load import Table
from regcli.errors import DataError
from regcli.formula.syntax import Name, Node
from regcli.model.baseline import full_baseline
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import FitWithRows
from regcli.model.history.recording import Recorder
from regcli.model.model_set import Model, ModelSet
from regcli.model.saved.file import dump
from regcli.notes import Notes, listed
from regcli.render import destination


def _load_with_time(session: Session, source: Source, uses: Mapping[str, Use]) -> tuple[Table, Node | None]:
    """The time is the only date column, even if the model does not use it."""
    names, notes = source.first.names, session.notes
    spelled = {names.index(name): name for name in (*session.by, *uses) if not source.counts_lines_for(name)}
    dates = [spelled.get(names.index(name), name) for name in source.date_columns()]
    dates = [name for name in dates if name not in session.by]
    if len(dates) != 1:
        if dates:
            notes.note(f"{listed(dates)} all hold dates; for check to judge by days, name the time with --time")
        return session.load(source, uses), None
    (name,) = dates
    try:
        table = session.load(source, {name: "label", **uses})
    except DataError as error:
        # A column that nobody asked for must not stop the fit. Any other fault shows again.
        table, reason = session.load(source, uses), error.message
    else:
        if name in table.dates:
            notes.note(f"check will take {name} as the time; --time names another")
            return table, Name(name)
        table, reason = table if name in uses else session.load(source, uses), "not all its cells are dates"
    notes.note(f"check cannot take {name} as the time: {reason}")
    return table, None


class Saver:
    def __init__(self, session: Session, path: str, formula: str) -> None:
        (self.spec,), source, uses = open_for(session, path, [specify(session, formula)])
        time = self.spec.time
        self.table, time = (session.load(source, uses), time) if time else _load_with_time(session, source, uses)
        self._recorder = Recorder(self.table, time, session.by, self.spec.formula.response)
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        warnings = session.notes.warnings() if session.by else ()
        self.models = ModelSet(self.spec, self.table.readings, session.by, {}, now, warnings)

    def model(self, fitted: FitWithRows, notes: Notes) -> Model:
        baseline = full_baseline(fitted)
        residuals = residual_summary(fitted) if fitted.fit.has(Ability.ADDITIVE_ERRORS) else None
        if not fitted.fit.converged:
            notes.fall_short("a fit that did not converge is not saved")
        history = self._recorder.add(fitted, baseline) if fitted.fit.converged else None
        return Model(fitted.fit, baseline, notes.warnings(), residuals, history)

    def write(self, path: str) -> None:
        if self.models.groups:
            self.models.history = self._recorder.history()
            destination.write(path, dump(self.models))

"""What `effects` and `means` share: from their options to averages over a fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from regcli.analysis.margins.answers import Answers
from regcli.analysis.margins.averages import Averaging, Over
from regcli.analysis.margins.focals import find_focals, refuse_absorbed
from regcli.analysis.margins.parts import Settable, Values
from regcli.analysis.predict import Request, tell_of_smearing
from regcli.analysis.settings import MEDIAN, Setting, column_of, settled
from regcli.cli.asked import asked_settings
from regcli.cli.models import each_fit, load_for, specify
from regcli.cli.output import Result
from regcli.cli.session import Session
from regcli.data.chunk import is_missing
from regcli.errors import UsageError
from regcli.model.baseline import Baseline, add_typical_values, describe_inputs
from regcli.model.fit import FitWithRows
from regcli.model.model_set import Model, ModelSet
from regcli.model.smearing import smearing, unlogging
from regcli.notes import Notes, listed
from regcli.numeric.links import LINKS, Link

if TYPE_CHECKING:
    from regcli.analysis.pictures.picture import Picture


@dataclass(frozen=True)
class Question:
    at: Sequence[tuple[str, str]]
    over: str | None
    request: Request


def _scale(fitted: FitWithRows, request: Request, notes: Notes) -> Link:
    if not request.back_transform:
        return LINKS["identity"] if request.on_link_scale else fitted.fit.family.link
    found = smearing(fitted)
    tell_of_smearing(Model(fitted.fit, Baseline(smearing=found)), "", notes)
    assert found
    return unlogging(fitted.fit, found.factor)


def _at_values(fitted: FitWithRows, asked: Mapping[str, Sequence[Setting]], notes: Notes) -> Iterator[Values]:
    if not asked:
        return
    model = Model(fitted.fit, describe_inputs(fitted.frame))
    if any(setting.text == MEDIAN for settings in asked.values() for setting in settings):
        add_typical_values(model.baseline, fitted.frame, with_medians=True)
    for name, settings in asked.items():
        refuse_absorbed(Settable(name), fitted.fit, "--at")
        reading = fitted.frame.table.readings[name]
        known = list({each.value: each for each in (settled(one, model, name, reading) for one in settings)}.values())
        column = column_of(known, reading)
        if is_missing(column).any():
            raise UsageError(f"--at {name} is given a missing value")
        if (span := model.baseline.ranges.get(name)) and isinstance(column, np.ndarray):
            is_outside = span.excludes(column).tolist()
            if outside := [each.text for each, is_far in zip(known, is_outside, strict=True) if is_far]:
                notes.note(f"extrapolation: {name} = {listed(outside)} lies outside the range of the fit")
        yield Values(Settable(name), [each.text for each in known], column)


def tell_of_gaps(answers: Answers, notes: Notes) -> None:
    is_determined = answers.estimates.is_determined.tolist()
    if lost := [
        ", ".join(labels) for labels, is_known in zip(answers.labels, is_determined, strict=True) if not is_known
    ]:
        notes.warn(f"no estimate for {listed(f'({each})' for each in lost)}: it rests on an aliased coefficient")


def answer(
    session: Session,
    path: str,
    formula: str,
    question: Question,
    work: Callable[[Averaging, list[Values], Notes], tuple[Result, Picture | None]],
) -> None:
    """`work` is given the values of --at."""
    spec = replace(specify(session, formula), carried=(question.over,) if question.over else ())
    question.request.check(spec)
    (spec,), table = load_for(session, path, [spec])
    known = ModelSet(spec, table.readings, (), {}).with_lags()
    asked = asked_settings(session, question.at, {name: known[name] for name in spec.inputs if name in known})

    def analyse(fitted: FitWithRows, notes: Notes) -> tuple[Result, Picture | None]:
        over = Over.of(question.over, fitted, notes) if question.over else None
        averaging = Averaging(fitted, _scale(fitted, question.request, notes), find_focals(fitted), over)
        return work(averaging, list(_at_values(fitted, asked, notes)), notes)

    session.output.results_and_pictures(session.by, each_fit(session, spec, table, analyse))

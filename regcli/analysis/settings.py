"""Values that a predictor is set to: by --at, or at what was typical of the fit."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from regcli.data.cells.convert import as_labelled
from regcli.data.cells.dates import DAY_FIRST, days, spell_date
from regcli.data.cells.reading import LABELLED, NUMERIC_KINDS, Reading, truth
from regcli.data.chunk import Column, Factor
from regcli.data.factors import number_label
from regcli.design.lags import Input
from regcli.errors import UsageError
from regcli.model.baseline import discrete_inputs
from regcli.model.model_set import Model
from regcli.notes import listed

MEAN, MEDIAN = "mean", "median"


class Setting(NamedTuple):
    text: str
    value: float | str | None
    """None for the words mean and median, until a model says what they are."""

    @classmethod
    def of(cls, value: float | str, reading: Reading) -> Setting:
        if isinstance(value, str):
            return cls(value, value)
        return cls(spell_date(value) if reading.kind == "date" else number_label(value), value)

    @classmethod
    def of_label(cls, label: str, reading: Reading) -> Setting:
        """From a group's name."""
        return cls(
            label,
            days(label, DAY_FIRST) if reading.kind == "date" else float(label) if reading.kind == "number" else label,
        )


def column_of(settings: Sequence[Setting], reading: Reading) -> Column:
    if reading.kind in NUMERIC_KINDS:
        return np.array([setting.value for setting in settings], float)
    labels = [str(setting.value) if setting.value else None for setting in settings]
    if reading.kind == "logical":
        truths = np.array([truth(label or "") for label in labels], float)
        return Factor.logical(truths == 1, np.isnan(truths))
    factor = Factor.merging(np.arange(len(labels), dtype=np.int32), labels)
    return as_labelled(factor) if reading.style == LABELLED else factor


def _described_as(model: Model, name: str) -> str:
    """A column that is only ever lagged is described by one of its lags."""
    known = {*model.baseline.ranges, *model.baseline.level_counts}
    lags = sorted(each for each in (Input(name), *model.fit.spec.lagged_inputs) if each.column == name)
    return next((each.name for each in lags if each.name in known), name)


def _unknown(name: str) -> UsageError:
    return UsageError(f"the model needs a value of {name}, and knows no typical one", f"Add --at {name}=VALUE.")


def settled(setting: Setting, model: Model, name: str, reading: Reading) -> Setting:
    """With the mean or the median worked out."""
    if setting.value is not None:
        return setting
    described, baseline = _described_as(model, name), model.baseline
    if described not in (baseline.ranges if setting.text == MEAN else baseline.medians):
        raise _unknown(name)
    span = baseline.ranges[described]
    value = span.mean if setting.text == MEAN else baseline.medians[described]
    is_of_days = reading.kind == "date" and span.min.is_integer() and span.max.is_integer()
    return Setting.of(float(math.floor(value + 0.5)) if is_of_days else value, reading)


def held(model: Model, name: str, reading: Reading) -> Setting:
    """The mean of numbers, or the commonest level."""
    described, baseline = _described_as(model, name), model.baseline
    if counts := baseline.level_counts.get(described):
        return Setting.of(max(counts, key=counts.__getitem__), reading)
    if described not in discrete_inputs(model.fit.formula):
        return settled(Setting(MEAN, None), model, name, reading)
    if described not in baseline.commonest:
        raise _unknown(name)
    return Setting.of(baseline.commonest[described], reading)


def holding_note(names: Iterable[str]) -> str:
    return f"not given, and so held at the mean or the commonest level of the fit: {listed(names, 20)}"


def in_group(setting: Setting | None, model: Model | None, name: str, reading: Reading) -> Setting:
    """For a row of the group that has this model, or of one that has none. No setting means to hold it."""
    if model is None:
        return setting if setting and setting.value is not None else Setting("", None)
    return settled(setting, model, name, reading) if setting else held(model, name, reading)

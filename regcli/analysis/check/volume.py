"""Did the right number of rows arrive, once each, for each period and group?"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from regcli.analysis.check.chance import share_rise_p_value
from regcli.analysis.check.findings import Finding, verdict
from regcli.data.cells.dates import spell_date
from regcli.engine.groups import Key, group_name
from regcli.model.history.records import Clock, GroupHistory, History, Volume
from regcli.model.model_set import ModelSet
from regcli.notes import counted, listed
from regcli.numeric.arrays import Floats
from regcli.numeric.special import special

_FEWEST_SHARE, _MOST_RATIO, _GAP_RATIO = 0.6, 1.5, 2
_LEAST_REPEATS = 0.01


def _named(clock: Clock, period: float) -> str:
    return spell_date(float(period)) if clock.is_date else f"{clock.time} = {period:.0f}"


def is_sample(volume: Volume, periods: Floats) -> bool:
    """Whether the batch is drawn from across the history's own periods, as a test set is, and is no delivery."""
    return bool(min(periods[-1], volume.last) - max(periods[0], volume.first) > (volume.last - volume.first) / 2)


def too_many_rows(clock: Clock, volume: Volume, periods: Floats, rows: Floats) -> Finding:
    most, fullest = _MOST_RATIO * volume.most_rows, int(rows.argmax())
    if volume.fewest_rows < volume.most_rows:
        most = max(most, volume.most_rows + 3 * math.sqrt(volume.most_rows))
    detail = f"{_named(clock, periods[fullest])} has {counted(rows[fullest], 'row')}; {_usual_rows(volume)}"
    return Finding("many_rows", "feed", rows[fullest], most, verdict(rows[fullest] > most), detail)


def _usual_rows(volume: Volume) -> str:
    if volume.fewest_rows == volume.most_rows:
        return f"the history always had {volume.most_rows:,}."
    return f"the history had from {volume.fewest_rows:,} to {volume.most_rows:,}."


def too_few_rows(clock: Clock, volume: Volume, periods: Floats, rows: Floats) -> Iterator[Finding]:
    least = _FEWEST_SHARE * volume.fewest_rows
    if clock.has_parts and len(periods) == 2 and periods[1] - periods[0] == 1:
        # From noon to noon is one day.
        periods, rows = periods[1:], rows.sum(keepdims=True)
    elif clock.has_parts and len(periods) > 2:
        periods, rows = periods[:-1], rows[:-1]
    # Thin periods before the first full one are rows that came late.
    first = int((rows >= least).argmax() if (rows >= least).any() else rows.argmax())
    periods, rows = periods[first:], rows[first:]
    thinnest = int(rows.argmin())
    detail = f"{_named(clock, periods[thinnest])} has {counted(rows[thinnest], 'row')}; {_usual_rows(volume)}"
    yield Finding("few_rows", "feed", rows[thinnest], least, verdict(rows[thinnest] < least), detail)
    if len(later := periods[periods >= volume.last]) > 1:
        gaps, is_unbroken = np.diff(later), volume.longest_gap * (volume.periods - 1) == volume.last - volume.first
        widest, most = int(gaps.argmax()), volume.longest_gap * (1 if is_unbroken else _GAP_RATIO)
        detail = f"There are no rows between {_named(clock, later[widest])} and {_named(clock, later[widest + 1])}."
        is_past = gaps[widest] > most
        yield Finding(
            "gap", "feed", gaps[widest], most, verdict(is_past), detail if is_past else "No period is missing."
        )


def repeated_rows(history: History, repeats_then: int, repeats: int, rows: int, periods: int) -> Finding:
    """Rows meet their like by chance more often where there are more of them, in a period or in all."""
    then = history.counts
    crowding = rows / periods * then.periods / then.rows if periods and history.clock.is_natural else rows / then.rows
    usual = min(repeats_then / then.rows * max(crowding, 1), 1)
    most = min(3 * usual, usual + (1 - usual) / 3) + _LEAST_REPEATS
    p_value = share_rise_p_value(usual * then.rows + max(crowding - 1, 0), then.rows, repeats, rows)
    detail = f"{repeats:,} of {counted(rows, 'row')} repeat another in every column that the model reads."
    return Finding(
        "repeated_rows", "feed", repeats / rows, most, verdict(repeats / rows > most, p_value), detail, p_value
    )


def _absent_by_periods(
    history: History, groups: Mapping[Key, GroupHistory], absent: list[Key], periods: Floats
) -> tuple[list[Key], float]:
    """The absent groups that were never away for so long, and the chance of so many."""
    whole, span = history.counts.periods, periods[-1] - periods[0] + 1
    due = [key for key in absent if groups[key].counts.periods == whole or span > _GAP_RATIO * groups[key].longest_gap]
    # Groups that were away just once show how often one goes missing for the first time.
    once = sum(group.counts.periods == whole - 1 for group in groups.values())
    return due, float(special.gammainc(len(due), once / whole / len(periods))) if due else 1.0


def missing_groups(models: ModelSet, present: Collection[Key], rows: int, periods: Floats) -> Finding:
    history = models.history
    groups = {key: model.history for key, model in models.groups.items() if model.history}
    assert history
    absent = sorted((key for key in groups if key not in present), key=lambda key: -groups[key].counts.rows)
    p_value = 1.0
    if history.volume and len(periods) and not is_sample(history.volume, periods):
        absent, p_value = _absent_by_periods(history, groups, absent, periods)
    elif absent:
        others = history.counts.rows - groups[absent[0]].counts.rows
        p_value = min(len(groups) * share_rise_p_value(others, history.counts.rows, rows, rows), 1)
    names = listed((group_name(models.by, key) for key in absent), 6)
    detail = f"There are no rows for {names}." if absent else "Every group that is due has rows."
    return Finding("missing_groups", "feed", len(absent), 0, verdict(bool(absent), p_value), detail, p_value)

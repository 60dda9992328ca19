"""The step from one time to the next, found from the gaps between the times."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from regcli.data import calendar
from regcli.notes import counted
from regcli.numeric.arrays import Floats

_REGULAR_SHARE = 0.9
_SHORTEST_MONTH = 27
_GAPS_COUNTED = 20
_UNITS = (("week", 7 * calendar.SECONDS), ("day", calendar.SECONDS), ("hour", 3600), ("minute", 60))


@dataclass(frozen=True)
class Step:
    kind: Literal["even", "months", "previous"]
    """`previous` is a step to the previous time in the data, where there is no regular spacing."""
    size: float
    """In the time's own units or in months. For `previous`, the commonest gap."""
    is_date: bool = False
    day_of_month: int = 1
    """The day on which monthly times fall, or the month's last if it has fewer."""
    skips_weekends: bool = False

    def places(self, times: Floats, origin: float) -> Floats:
        """The number of regular steps from the origin."""
        if self.kind == "months":
            return (calendar.month_numbers(times) - calendar.month_numbers(np.array([origin]))) / self.size
        return (times - origin) / self.size

    def after(self, time: float, count: int) -> Floats:
        """The next times."""
        steps = np.arange(1, count + 1)
        if self.kind == "months":
            months = calendar.month_numbers(np.array([time])) + steps * self.size
            return calendar.day_in_months(months, self.day_of_month) + time % 1
        if self.skips_weekends:
            return calendar.weekdays_after(time, steps)
        return time + steps * self.size

    @property
    def length(self) -> str:
        if self.kind == "months":
            return {1: "1 month", 3: "1 quarter", 12: "1 year"}.get(int(self.size), f"{self.size:g} months")
        if not self.is_date:
            return f"{self.size:.5g}"
        seconds = round(self.size * calendar.SECONDS, 3)
        unit, each = next(((unit, each) for unit, each in _UNITS if seconds % each == 0), ("", 0))
        return counted(seconds / each, unit) if unit else f"{seconds:g} s"


def _rounded(gaps: Floats, is_date: bool) -> Floats:
    """So that gaps which differ only by rounding error are counted together."""
    if is_date:
        return np.round(gaps * calendar.SECONDS, 3)
    unit = 10.0 ** (np.floor(np.log10(gaps) + 1e-4) - 4)
    return np.round(gaps / unit) * unit


@dataclass
class Spacing:
    """Of some sorted times. Repeats count once."""

    is_date: bool
    first: float = math.nan
    last: float = math.nan
    gaps: int = 0
    counts: Counter[float] = field(default_factory=Counter)
    sums: Counter[float] = field(default_factory=Counter)
    """The number and the total of the gaps of each of the commonest lengths."""
    months: Counter[tuple[int, int]] = field(default_factory=Counter)
    """The gaps of whole months, by their number and the day of the month."""
    can_be_monthly: bool = True
    has_weekends: bool = False

    @classmethod
    def of(cls, times: Floats, is_date: bool) -> Spacing:
        if not len(times):
            return cls(is_date)
        gaps = np.diff(times)
        gaps = gaps[gaps > 0]
        spacing = cls(is_date, float(times[0]), float(times[-1]), len(gaps))
        lengths = _rounded(gaps, is_date)
        distinct, counts = np.unique(lengths, return_counts=True)
        for index in np.argsort(-counts)[:_GAPS_COUNTED]:
            spacing.counts[distinct[index]] = int(counts[index])
            spacing.sums[distinct[index]] = gaps[lengths == distinct[index]].sum()
        spacing.can_be_monthly = is_date and gaps.min(initial=math.inf) >= _SHORTEST_MONTH
        if spacing.can_be_monthly:
            spacing._count_months(np.unique(times))
        spacing.has_weekends = not is_date or gaps.min(initial=1) < 1 or bool((calendar.weekday(times) > 4).any())
        return spacing

    def _count_months(self, times: Floats) -> None:
        months, days = calendar.month_numbers(times), calendar.day_of_month(times)
        is_last = calendar.day_of_month(times + 1) == 1
        for index in range(len(times) - 1):
            pair, ends = days[index : index + 2], is_last[index : index + 2]
            # The end of a month may stand for any later day.
            if ends.all() or ((pair == pair.max()) | ends).all():
                self.months[int(months[index + 1] - months[index]), 31 if ends.all() else int(pair.max())] += 1
        self.can_be_monthly = bool((np.diff(months) > 0).all())

    def _with(self, other: Spacing) -> Spacing:
        return Spacing(
            self.is_date,
            self.first,
            other.last,
            self.gaps + other.gaps,
            self.counts + other.counts,
            self.sums + other.sums,
            self.months + other.months,
            self.can_be_monthly and other.can_be_monthly,
            self.has_weekends or other.has_weekends,
        )

    def __add__(self, other: Spacing) -> Spacing:
        if math.isnan(self.first) or math.isnan(other.first):
            return other if math.isnan(self.first) else self
        return self._with(Spacing.of(np.array([self.last, other.first]), self.is_date))._with(other)

    @property
    def times(self) -> int:
        return 0 if math.isnan(self.first) else self.gaps + 1

    def step(self) -> Step:
        if not self.gaps:
            return Step("previous", 1.0, self.is_date)
        if self.can_be_monthly and self.months:
            by_length: Counter[int] = Counter()
            for (months, _), count in self.months.items():
                by_length[months] += count
            ((months, count),) = by_length.most_common(1)
            if count >= _REGULAR_SHARE * self.gaps:
                return Step("months", float(months), True, self.months.most_common(1)[0][0][1])
        length = min(self.counts, key=lambda length: (-self.counts[length], length))
        size = float(length / calendar.SECONDS if self.is_date and length else self.sums[length] / self.counts[length])
        if self.counts[length] >= _REGULAR_SHARE * self.gaps:
            return Step("even", size, self.is_date)
        return Step("previous", size, self.is_date, skips_weekends=size == 1 and not self.has_weekends)

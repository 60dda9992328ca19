"""Are the feed's values sound: not missing, impossible, unknown or wild?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from regcli.analysis.check.chance import share_rise_p_value
from regcli.analysis.check.findings import ALPHA, Finding, verdict
from regcli.analysis.check.sums import FeedSums, WorstRow
from regcli.engine.groups import Key, group_name
from regcli.model.history.records import History, RowHistory, Tail, at_length
from regcli.model.history.scoring import LARGE_ERROR
from regcli.notes import counted, figure, listed

_LOST_RISE, _UNSEEN_SHARE = 0.10, 0.01
_BEYOND_MOST, _BEYOND_WORST, _FAR_WIDTHS = 1.25, 2, 10
_MOST_CHANCE_LARGE = 2
Locate = Callable[[int], str]


def _tallied(counts: Counter[str]) -> str:
    return listed(f"{name}: {count:,}" for name, count in (+counts).most_common())


def _share(check: str, hits: int, rows: int, most: float, p_value: float, detail: str) -> Finding:
    return Finding(check, "feed", hits / rows, most, verdict(hits / rows > most, p_value), detail, p_value)


def lost_rows(then: RowHistory, now: FeedSums, length: float, tests: int = 1) -> Finding:
    rows, lost = now.counts["rows"], now.counts["lost"]
    most = max(then.lost / then.rows + _LOST_RISE, _BEYOND_MOST * at_length(then.most_lost, length, 0))
    p_value = min(tests * share_rise_p_value(then.lost, then.rows, lost, rows), 1)
    columns = f" ({_tallied(now.lost_by_column)})" if lost else ""
    detail = f"{lost:,} of {counted(rows, 'row')} lack a value{columns}."
    return _share("lost_rows", lost, rows, min(most, 1), p_value, detail)


def unseen_levels(then: RowHistory, lone_levels: int, now: FeedSums) -> Finding:
    rows, unseen = now.counts["rows"], now.counts["unseen"]
    detail = f"{unseen:,} of {counted(rows, 'row')} have a level that the model has not seen"
    detail += f": {listed(level for level, _ in now.unseen.most_common())}." if unseen else "."
    p_value = share_rise_p_value(lone_levels, then.rows, unseen, rows)
    return _share("unseen_levels", unseen, rows, _UNSEEN_SHARE, p_value, detail)


def strangers(then: RowHistory, by: Sequence[str], sizes: Mapping[Key | None, int], rows: int) -> Iterator[Finding]:
    """`sizes` are the rows of the groups that have no model, and under None of no group."""
    new = {key: size for key, size in sizes.items() if key is not None}
    names = listed(group_name(by, key) for key in new)
    detail = f"There is no model for {names}." if new else "Every group has a model."
    p_value = share_rise_p_value(0, then.rows, sum(new.values()), rows)
    yield _share("new_groups", sum(new.values()), rows, _UNSEEN_SHARE, p_value, detail)
    if lost := sizes.get(None, 0):
        detail = f"{lost:,} of {counted(rows, 'row')} have no {listed(by, joiner='or')}."
        yield _share("rows_without_group", lost, rows, _LOST_RISE, share_rise_p_value(0, then.rows, lost, rows), detail)


def wild_values(history: History, now: FeedSums, locate: Locate) -> Iterator[Finding]:
    if count := now.counts["invalid"]:
        text, position = min(now.first_invalid.items(), key=lambda item: item[1])
        detail = f"In {counted(count, 'row')} a value is impossible; the first is {text} at {locate(position)}."
        yield Finding("impossible_values", "feed", count, 0, verdict(True), detail)
    # A batch that is larger than the history reaches further into a long tail.
    most = _FAR_WIDTHS * max(now.counts["rows"] / history.counts.rows, 1)
    for name, far in now.far_values.items():
        if far.widths > most:
            usual = f"the history ran from {figure(far.low)} to {figure(far.high)}"
            detail = f"{name} is {figure(far.value)} at {locate(far.position)}; {usual}."
            yield Finding(f"wild_value:{name}", "feed", far.widths, most, verdict(True), detail)


def wild_limit(tail: Tail, rows_then: int, rows_now: int) -> float:
    """In standard deviations. The last is Weissman's estimate of what so many rows reach with the chance ALPHA."""
    reach = tail.start * (tail.rows_beyond * rows_now / (rows_then * ALPHA)) ** tail.index
    return float(max(LARGE_ERROR, _BEYOND_WORST * tail.worst, reach))


def wild_error(worst: WorstRow, limit: float, tail: Tail, locate: Locate) -> Finding:
    size, is_wild = abs(worst.sds), abs(worst.sds) > limit
    place = f" at {locate(worst.position)}" if is_wild else ""
    detail = (
        f"The worst outcome is {figure(worst.observed)}{place} against a predicted {figure(worst.fit)}: "
        f"{figure(size)} standard deviations off, where the history's worst was {figure(tail.worst)}."
    )
    return Finding("wild_error", "feed", size, limit, verdict(is_wild), detail)


def large_errors(tail: Tail, rows_then: int, large: int, rows: int, length: float) -> Finding:
    """Where errors have long tails one must be huge to be wild, but several at once are still a sign."""
    most = max(_BEYOND_WORST * tail.most_large * length, _MOST_CHANCE_LARGE)
    p_value = share_rise_p_value(tail.large, rows_then, large, rows)
    detail = f"{large:,} of {counted(rows, 'outcome')} are over {LARGE_ERROR:g} standard deviations off."
    return Finding("large_errors", "feed", large, most, verdict(large > most, p_value), detail, p_value)

"""A model in plain sentences. A term gets a right reading or none, and nothing is said to cause anything."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from regcli.analysis.confint import wald_bounds
from regcli.design.functions import traits
from regcli.formula.syntax import Call, Name, Node
from regcli.model.baseline import logarithm
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit
from regcli.notes import listed

_MOST_LEVELS_READ = 8
_SMALLEST_LOG_RATIO = 0.005


def figure(value: float) -> str:
    """Three significant digits, with no exponent for everyday sizes."""
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3g}"
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:g}"


def _times(log_ratio: float) -> str:
    ratio = math.exp(min(log_ratio, 700))
    return f"{ratio:.3f}" if 0.9 < ratio < 1.1 else figure(ratio)


@dataclass
class _Reader:
    fit: Fit
    subject: str
    log_scale: float | None
    """What turns a coefficient into the log of a ratio; None where coefficients are differences."""

    def __post_init__(self) -> None:
        self.bounds = wald_bounds(self.fit, 0.95)

    def change(self, column: int, step: float) -> str:
        """What goes with moving a column by `step`."""
        value, low, high = (step * x for x in (self.fit.coefficients[column], *self.bounds[:, column]))
        if self.log_scale is None:
            text = f"{self.subject} to be {figure(abs(value))} {'lower' if value < 0 else 'higher'} on average"
            ends = [figure(end) for end in (sorted([-low, -high]) if value < 0 else (low, high))]
        else:
            text = f"{self.subject} to be about {_times(value * self.log_scale)} times as "
            text += "high" if self.subject.startswith("the ") else "much"
            ends = [_times(end * self.log_scale) for end in (low, high)]
        if math.isnan(low):
            return text
        doubt = ", so the data are also consistent with no difference" if low <= 0 <= high else ""
        return f"{text} (95% interval {ends[0]} to {ends[1]}{doubt})"

    def number(self, node: Node, column: int) -> Iterator[str]:
        coefficient, logged = self.fit.coefficients[column], logarithm(node)
        if isinstance(node, Name):
            step = 1.0
            while self.log_scale and 0 < abs(coefficient * self.log_scale * step) < _SMALLEST_LOG_RATIO:
                step *= 10
            unit = f" day{'s' * (step > 1)} later" if node.name in self.fit.evaluator.scopes.terms.dates else " higher"
            yield f"Where {node.text} is {step:,.0f}{unit}, expect {self.change(column, step)}."
        elif logged and not logged.added:
            name, doubling = logged.quantity.text, self.change(column, math.log(2) / logged.log_of_base)
            if self.log_scale is not None and not self.subject.startswith("the odds"):
                elasticity = coefficient * self.log_scale / logged.log_of_base
                yield (
                    f"The elasticity for {name} is {figure(elasticity)}: where it is 1% higher, expect "
                    f"{self.subject} to be about {figure(abs(elasticity))}% {'lower' if elasticity < 0 else 'higher'}."
                )
            yield f"Where {name} is twice as large, expect {doubling}."
        elif isinstance(node, Call) and node.function == "scale" and len(node.arguments) == 1:
            name = node.arguments[0][1].text
            yield f"Where {name} is one standard deviation higher, expect {self.change(column, 1)}."
        else:
            yield f"Where {node.text} is 1 higher, expect {self.change(column, 1)}."

    def factor(self, node: Node, levels: tuple[str, ...], columns: range) -> Iterator[str]:
        while isinstance(node, Call) and traits(node).keeps_values and not node.arguments[0][0]:
            node = node.arguments[0][1]
        name = node.text
        for level, column in list(zip(levels[1:], columns, strict=True))[:_MOST_LEVELS_READ]:
            yield f"Where {name} is {level} rather than {levels[0]}, expect {self.change(column, 1)}."
        if len(columns) > _MOST_LEVELS_READ:
            yield f"The other {len(columns) - _MOST_LEVELS_READ} levels of {name} read in the same way."


def _reader(fit: Fit) -> _Reader | None:
    response, link = fit.formula.response, fit.family.link.name
    is_binomial = fit.family.is_binomial
    event = response.text
    if is_binomial:
        if fit.design.outcomes:
            event = f"{response.text} being {fit.design.outcomes[1]}"
        elif isinstance(response, Call) and response.function == "cbind":
            event = response.arguments[0][1].text
    if link == "logit":
        return _Reader(fit, f"the odds of {event}", 1.0)
    subject = f"the probability of {event}" if is_binomial else event
    if link == "log":
        return _Reader(fit, f"the rate of {event}" if fit.formula.main.offsets and not is_binomial else subject, 1.0)
    logged = logarithm(response)
    if link == "identity" and logged:
        return _Reader(fit, logged.quantity.text + (f" + {logged.added:g}" if logged.added else ""), logged.log_of_base)
    return _Reader(fit, subject, None) if link == "identity" else None


def _terms(fit: Fit, reader: _Reader) -> Iterator[str]:
    design, formula = fit.design, fit.formula
    names = [{name for label in term for name in formula.variables[label].names} for term in formula.main.terms]
    uses = Counter(name for group in (*names, *(node.names for node in formula.main.offsets)) for name in group)
    unread = []
    for term, label, columns, own in zip(
        formula.main.terms, formula.main.labels, design.term_columns, names, strict=True
    ):
        coding, node = design.codings[term[0]], formula.variables[term[0]]
        stands_alone = len(term) == 1 and all(uses[name] == 1 for name in own)
        if stands_alone and coding.is_factor and not coding.is_ordered and len(columns) < len(coding.labels):
            yield from reader.factor(node, coding.labels, columns)
        elif stands_alone and not coding.is_factor and len(columns) == 1:
            yield from reader.number(node, columns.start)
        else:
            unread.append(label)
    if len(formula.main.terms) > max(len(unread), 1):
        yield "Each comparison is between rows that are alike in the other predictors."
    if unread:
        yield f"The coefficients of {listed(unread)} cannot be read one at a time; regcli plot draws their sum."


def _intercept(fit: Fit, reader: _Reader) -> Iterator[str]:
    design, formula = fit.design, fit.formula
    is_plain = all(
        isinstance(node, Name) and not design.codings[label].is_ordered for label, node in formula.variables.items()
    )
    if (
        not formula.main.intercept
        or not is_plain
        or formula.main.offsets
        or reader.log_scale is not None
        or fit.evaluator.scopes.terms.dates
    ):
        return
    if any(len(term) > 1 for term in formula.main.terms):
        return
    values = {
        label: coding.labels[0]
        if coding.is_factor
        else "at its mean"
        if formula.variables[label].names[0] in fit.evaluator.scopes.terms.centres
        else "0"
        for label, coding in design.codings.items()
    }
    where = f" where {listed((f'{label} is {value}' for label, value in values.items()), 100)}" if values else ""
    caution = ", which may lie far from the data" if "0" in values.values() else ""
    if len(values) <= 4:
        yield f"The intercept, {figure(fit.coefficients[0])}, is the fitted value of {reader.subject}{where}{caution}."


def explain(fit: Fit) -> list[str]:
    sentences, statistics, reader = [], fit.statistics, _reader(fit)
    response = fit.formula.response.text
    if reader is None:
        sentences.append(
            f"With the {fit.family.link.name} link, coefficients have no reading in the units of {response}; "
            "regcli plot and regcli predict give fitted values."
        )
    elif not fit.is_estimated.all():
        sentences.append(
            "Some terms are aliased, so a single coefficient may stand for several things and is not read here."
        )
    else:
        sentences += [*_terms(fit, reader), *_intercept(fit, reader)]
    if not fit.has(Ability.SUMS_OF_SQUARES) and fit.formula.main.terms and statistics.null_loss > 0:
        share = 1 - statistics.loss / statistics.null_loss
        sentences.append(f"The predictors account for {share:.1%} of the deviance.")
    elif fit.has(Ability.SUMS_OF_SQUARES) and fit.formula.main.terms and fit.dispersion > 0:
        about = "" if fit.design.intercept else " about zero (not about its mean, as there is no intercept)"
        share = 1 - statistics.loss / statistics.null_loss
        offset = ", after the offset" * bool(fit.formula.main.offsets)
        sentences.append(
            f"The model accounts for {share:.1%} of the variation in {response}{offset}{about}: that is R-squared."
        )
    if fit.formula.main.terms:
        sentences.append("These are associations in the data; they do not show that one thing causes another.")
    return sentences

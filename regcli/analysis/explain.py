"""A model in plain sentences. A term gets a right reading or none, and nothing is said to cause anything."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from regcli.analysis.confint import profiles_by_default, wald_bounds
from regcli.data.cells.dates import spell_date
from regcli.design.functions import traits
from regcli.design.lags import inputs_of
from regcli.formula.syntax import Call, Chain, Literal, Name, Node, Parenthesised, substituted
from regcli.formula.terms import indicator
from regcli.model.baseline import Baseline
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit
from regcli.model.logarithm import logarithm
from regcli.notes import figure, listed
from regcli.numeric.arrays import Floats

_MOST_LEVELS_READ, _MOST_VALUES_AT_INTERCEPT = 8, 4
_SMALLEST_LOG_RATIO = 0.005
# From here an interval is over a fifth too narrow, which is too wrong to quote.
_GROSS_OVERDISPERSION = 1.5


def _times(log_ratio: float) -> str:
    ratio = math.exp(min(log_ratio, 700))
    return f"{ratio:.3f}" if 0.9 < ratio < 1.1 else figure(ratio)


def _difference(value: float) -> str:
    return f"{figure(abs(value))} {'lower' if value < 0 else 'higher'}"


def _is_overdispersed(fit: Fit, baseline: Baseline) -> bool:
    return baseline.overdispersion > _GROSS_OVERDISPERSION and not fit.spec.vcov.is_robust


@dataclass
class _Reader:
    fit: Fit
    baseline: Baseline
    subject: str
    log_scale: float | None
    """What turns a coefficient into the log of a ratio; None where coefficients are differences."""
    has_given_intervals: bool = False

    @cached_property
    def bounds(self) -> Floats:
        return wald_bounds(self.fit, 0.95)

    def spelled(self, node: Node) -> str:
        """With each centred column written out as the difference that the term really sees."""
        differences: dict[str, Node] = {}
        for name, centre in self.fit.evaluator.scopes.terms.centres.items():
            step = ("-" if centre > 0 else "+", Literal(None, f"{abs(centre):.4g}"))
            differences[Name(name).text] = Parenthesised(Chain(Name(name), (step,)))
        return substituted(node, differences).text

    def change(self, column: int, step: float) -> str:
        """What goes with moving a column by `step`."""
        value, low, high = (step * x for x in (self.fit.coefficients[column], *self.bounds[:, column]))
        spans_zero = low <= 0 <= high
        if self.log_scale is None:
            text = f"{self.subject} to be {_difference(value)} on average"
            ends = [figure(end) for end in sorted([abs(low), abs(high)])]
            if spans_zero:
                ends = [_difference(low), _difference(high)]
        else:
            text = f"{self.subject} to be about {_times(value * self.log_scale)} times as "
            text += "high" if self.subject.startswith("the ") else "much"
            ends = [_times(end * self.log_scale) for end in (low, high)]
        if math.isnan(low) or _is_overdispersed(self.fit, self.baseline):
            return text
        self.has_given_intervals = True
        doubt = ", so the data are also consistent with no difference" if spans_zero else ""
        return f"{text} (95% interval {' to '.join(ends)}{doubt})"

    def _two_values(self, node: Node, column: int) -> str:
        scope, values = self.fit.evaluator.scopes.terms, self.baseline.two_values[node.text]
        name, centre, spell = self.spelled(node), 0.0, "{:.7g}".format
        if isinstance(node, Name):
            name, centre = node.text, scope.centres.get(node.name, 0.0)
        low, high = (round(value + centre, 9) + 0.0 for value in values)
        if scope.is_date(node):
            low_text, high_text = spell_date(low), spell_date(high)
        else:
            low_text, high_text = spell(low), spell(high)
        return (
            f"Where {name} is {high_text} rather than {low_text}, expect {self.change(column, values[1] - values[0])}."
        )

    def number(self, node: Node, column: int) -> Iterator[str]:
        scope, coefficient, logged = self.fit.evaluator.scopes.terms, self.fit.coefficients[column], logarithm(node)
        if node.text in self.baseline.two_values:
            yield self._two_values(node, column)
        elif isinstance(node, Name):
            step = 1.0
            while self.log_scale and 0 < abs(coefficient * self.log_scale * step) < _SMALLEST_LOG_RATIO:
                step *= 10
            unit = "higher" if node.name not in scope.dates else "day later" if step == 1 else "days later"
            yield f"Where {node.text} is {step:,.0f} {unit}, expect {self.change(column, step)}."
        elif logged and logged.is_of_ratios:
            name = self.spelled(logged.of.quantity)
            if self.log_scale is not None and not self.subject.startswith("the odds"):
                elasticity = coefficient * self.log_scale / logged.log_of_base
                yield (
                    f"The elasticity for {name} is {figure(elasticity)}: where it is 1% higher, expect "
                    f"{self.subject} to be about {figure(abs(elasticity))}% {'lower' if elasticity < 0 else 'higher'}."
                )
            yield f"Where {name} is twice as large, expect {self.change(column, math.log(2) / logged.log_of_base)}."
        elif isinstance(node, Call) and node.function == "scale" and len(node.arguments) == 1:
            (inner,) = node.children()
            name = inner.text if isinstance(inner, Name) else self.spelled(inner)
            yield f"Where {name} is one standard deviation higher, expect {self.change(column, 1)}."
        else:
            yield f"Where {self.spelled(node)} is 1 higher, expect {self.change(column, 1)}."

    def factor(self, node: Node, levels: tuple[str, ...], columns: range) -> Iterator[str]:
        while isinstance(node, Call) and traits(node).keeps_values and not node.arguments[0][0]:
            node = node.arguments[0][1]
        name = self.spelled(node)
        for level, column in list(zip(levels[1:], columns, strict=True))[:_MOST_LEVELS_READ]:
            yield f"Where {name} is {level} rather than {levels[0]}, expect {self.change(column, 1)}."
        if len(columns) > _MOST_LEVELS_READ:
            yield f"The other {len(columns) - _MOST_LEVELS_READ} levels of {name} read in the same way."


def _reader(fit: Fit, baseline: Baseline) -> _Reader | None:
    response, link, is_binomial = fit.formula.response, fit.family.link.name, fit.family.is_binomial
    event = response.text
    if fit.design.outcomes:
        event = f"{response.text} being {fit.design.outcomes[1]}"
    elif isinstance(response, Call) and response.function == "cbind":
        event = response.arguments[0][1].text
    subject = f"the probability of {event}" if is_binomial else event
    if link == "logit":
        return _Reader(fit, baseline, f"the odds of {event}", 1.0)
    if link == "log":
        is_rate = fit.formula.main.offsets and not is_binomial
        return _Reader(fit, baseline, f"the rate of {event}" if is_rate else subject, 1.0)
    if link != "identity":
        return None
    logged = logarithm(response)
    if logged and not fit.evaluator.scopes.response.centres:
        return _Reader(fit, baseline, logged.subject, logged.log_of_base)
    return _Reader(fit, baseline, subject, None)


def _terms(fit: Fit, reader: _Reader) -> Iterator[str]:
    design, main = fit.design, fit.formula.main
    names = [{each for label in term for each in inputs_of(main.variables[label])} for term in main.terms]
    uses = Counter(name for group in (*names, *map(inputs_of, main.offsets)) for name in group)
    unread, read = [], 0
    for term, label, columns, own in zip(main.terms, main.labels, design.term_columns, names, strict=True):
        if label in fit.separated:
            continue
        coding, node = design.codings[term[0]], main.variables[term[0]]
        if len(term) == 1 and (call := indicator(node)):
            what = f"the slope in {call.multiplier.text}" if call.multiplier else "the difference"
            against = f", against {listed(coding.references)}" if coding.references else ""
            yield f"The coefficients of {label} give {what} at each value of {call.factor.text}{against}."
            continue
        stands_alone = len(term) == 1 and all(uses[name] == 1 for name in own)
        if stands_alone and coding.is_factor and not coding.is_ordered and len(columns) < len(coding.labels):
            yield from reader.factor(node, coding.labels, columns)
        elif stands_alone and not coding.is_factor and len(columns) == 1:
            yield from reader.number(node, columns.start)
        else:
            unread.append(label)
            continue
        read += 1
    if read and fit.effects:
        effects = listed(effect.label for effect in fit.formula.absorbed)
        yield f"Each comparison allows for the effects of {effects}, and so rests on differences within their levels."
    if read and len(main.terms) > 1:
        yield "Each comparison is between rows that are alike in the other predictors."
    if unread:
        yield f"The coefficients of {listed(unread)} cannot be read one at a time; regcli plot draws their sum."


def _intercept(fit: Fit, reader: _Reader) -> Iterator[str]:
    design, main, scopes = fit.design, fit.formula.main, fit.evaluator.scopes
    if not design.intercept or main.offsets or reader.log_scale is not None or fit.separated:
        return
    if len(main.terms) > _MOST_VALUES_AT_INTERCEPT or any(len(term) > 1 for term in main.terms):
        return
    values, is_at_zero = [], False
    for label, node in main.variables.items():
        coding = design.codings[label]
        if not isinstance(node, Name) or coding.is_ordered or scopes.terms.is_date(node):
            return
        if coding.is_factor:
            values.append(f"{label} is {coding.labels[0]}")
        elif node.name in scopes.terms.centres:
            values.append(f"{label} is at its mean")
        else:
            values.append(f"{label} is 0")
            is_at_zero = is_at_zero or 0 not in reader.baseline.two_values.get(label, ())
    subject = reader.subject
    if scopes.response.centres:
        subject += f", with {listed(scopes.response.centres)} measured from its mean,"
    where = f" where {listed(values)}" if values else ""
    caution = ", which may lie far from the data" if is_at_zero else ""
    yield (
        f"The intercept, {figure(fit.coefficients[0])}, is the fitted value of {subject}{where}".rstrip(",")
        + f"{caution}."
    )


def _readings(fit: Fit, baseline: Baseline) -> Iterator[str]:
    reader = _reader(fit, baseline)
    if fit.separated:
        yield (
            f"Some rows are predicted perfectly by {listed(fit.separated)} (separation), "
            "which has no finite estimate and is not read here."
        )
    if reader is None:
        yield (
            f"With the {fit.family.link.name} link, coefficients have no reading in the units of "
            f"{fit.formula.response.text}; regcli plot and regcli predict give fitted values."
        )
    elif not fit.is_estimated.all():
        yield "Some terms are aliased, so a single coefficient may stand for several things and is not read here."
    elif fit.converged:
        yield from _terms(fit, reader)
        yield from _intercept(fit, reader)
        if reader.has_given_intervals and profiles_by_default(fit):
            yield "These are Wald intervals, as from regcli confint --method wald; its default ones differ a little."
    if _is_overdispersed(fit, baseline):
        yield (
            f"The variance is {figure(baseline.overdispersion)} times what the {fit.family.name} family assumes, so "
            "the standard errors are too small and no intervals are given; "
            f"--family quasi{fit.family.name} allows for it."
        )


def _share_explained(fit: Fit) -> Iterator[str]:
    statistics, main = fit.statistics, fit.formula.main
    if not fit.converged:
        yield "The fit did not converge, so its coefficients are not read."
    elif not statistics.null_loss > 0 or not fit.has(Ability.LEAST_LOSS):
        return
    elif not fit.has(Ability.SUMS_OF_SQUARES):
        subject = "The predictors and the absorbed effects" if fit.effects else "The predictors"
        yield f"{subject} account for {1 - statistics.loss / statistics.null_loss:.1%} of the deviance."
    elif fit.dispersion > 0:
        offset = ", after the offset" if main.offsets else ""
        about = "" if fit.design.has_constant else " about zero (not about its mean, as there is no intercept)"
        about += ", with the absorbed effects" if fit.effects else ""
        yield (
            f"The model accounts for {1 - statistics.loss / statistics.null_loss:.1%} of the variation in "
            f"{fit.formula.response.text}{offset}{about}: that is R-squared."
        )


def _caution(fit: Fit) -> str:
    endogenous, instruments = fit.formula.endogenous, fit.formula.instruments
    if not (endogenous and instruments):
        return "These are associations in the data; they do not show that one thing causes another."
    return (
        f"The estimate for {listed(endogenous.labels)} rests on its variation with {listed(instruments.labels)}. It is "
        f"a cause only if that bears on {fit.formula.response.text} in no other way, which the data cannot show."
    )


def explain(fit: Fit, baseline: Baseline) -> list[str]:
    sentences = list(_readings(fit, baseline))
    if fit.formula.main.terms:
        sentences += _share_explained(fit)
        sentences.append(_caution(fit))
    return sentences

"""The words for one comparison: what goes with a higher value, or with another level."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from regcli.analysis.confint import wald_bounds
from regcli.data.cells.dates import spell_date
from regcli.design.functions import traits
from regcli.formula.syntax import Call, Chain, Literal, Name, Node, Parenthesised, substituted
from regcli.model.baseline import Baseline
from regcli.model.fit import Fit
from regcli.model.logarithm import logarithm
from regcli.notes import figure
from regcli.numeric.arrays import Floats

MOST_LEVELS_READ = 8
_SMALLEST_LOG_RATIO = 0.005
# From here an interval is over a fifth too narrow, which is too wrong to quote.
_GROSS_OVERDISPERSION = 1.5


def _times(log_ratio: float) -> str:
    ratio = math.exp(min(log_ratio, 700))
    return f"{ratio:.3f}" if 0.9 < ratio < 1.1 else figure(ratio)


def _difference(value: float, unit: str = "") -> str:
    return f"{figure(abs(value))}{unit} {'lower' if value < 0 else 'higher'}"


def is_overdispersed(fit: Fit, baseline: Baseline) -> bool:
    return baseline.overdispersion > _GROSS_OVERDISPERSION and not fit.spec.vcov.is_robust


@dataclass
class Reader:
    fit: Fit
    baseline: Baseline
    subject: str
    log_scale: float | None
    """What turns a coefficient into the log of a ratio; None where coefficients are differences."""
    is_in_points: bool = False
    """Whether differences are of probabilities, and are given in percentage points."""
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

    def amount(self, value: float) -> str:
        """Such as '3 higher' or '1.2 times as much'."""
        if self.log_scale is not None:
            return f"{_times(value * self.log_scale)} times as {'high' if self.subject.startswith('the ') else 'much'}"
        return _difference(100 * value, " percentage points") if self.is_in_points else _difference(value)

    def change(self, column: int, step: float) -> str:
        """What goes with moving a column by `step`."""
        return self.outcome(*(step * x for x in (self.fit.coefficients[column], *self.bounds[:, column])))

    def outcome(self, value: float, low: float, high: float) -> str:
        """A difference on the reader's scale, with its interval."""
        spans_zero = low <= 0 <= high
        if self.log_scale is None:
            text = f"{self.subject} to be {self.amount(value)} on average"
            bounds = [100 * low, 100 * high] if self.is_in_points else [low, high]
            ends = list(map(_difference, bounds)) if spans_zero else list(map(figure, sorted(map(abs, bounds))))
        else:
            text = f"{self.subject} to be about {self.amount(value)}"
            ends = [_times(end * self.log_scale) for end in (low, high)]
        if math.isnan(low) or is_overdispersed(self.fit, self.baseline):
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
        for level, column in list(zip(levels[1:], columns, strict=True))[:MOST_LEVELS_READ]:
            yield f"Where {name} is {level} rather than {levels[0]}, expect {self.change(column, 1)}."
        if len(columns) > MOST_LEVELS_READ:
            yield f"The other {len(columns) - MOST_LEVELS_READ} levels of {name} read in the same way."


def _event(fit: Fit) -> str:
    response = fit.formula.response
    if fit.design.outcomes:
        return f"{response.text} being {fit.design.outcomes[1]}"
    is_of_counts = isinstance(response, Call) and response.function == "cbind"
    return response.children()[0].text if is_of_counts else response.text


def response_reader(fit: Fit, baseline: Baseline) -> Reader:
    """For differences in the response's own units."""
    if fit.family.is_binomial:
        return Reader(fit, baseline, f"the probability of {_event(fit)}", None, is_in_points=True)
    return Reader(fit, baseline, fit.estimator.target.of(_event(fit)), None)


def coefficient_reader(fit: Fit, baseline: Baseline) -> Reader | None:
    """For differences in the linear predictor, if those have a plain meaning."""
    link, subject = fit.family.link.name, response_reader(fit, baseline).subject
    if link == "logit":
        return Reader(fit, baseline, f"the odds of {_event(fit)}", 1.0)
    if link == "log":
        is_rate = fit.formula.main.offsets and not fit.family.is_binomial
        return Reader(fit, baseline, f"the rate of {_event(fit)}" if is_rate else subject, 1.0)
    if link != "identity":
        return None
    logged = logarithm(fit.formula.response)
    if logged and not fit.evaluator.scopes.response.centres:
        return Reader(fit, baseline, fit.estimator.target.of(logged.subject), logged.log_of_base)
    return Reader(fit, baseline, subject, None)

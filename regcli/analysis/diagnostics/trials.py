"""Trying other formulas on a sample of the rows, so that a remedy is offered only if it helps."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from regcli.analysis.diagnostics.diagnosis import Diagnosis
from regcli.data.chunk import Chunk
from regcli.design.design import NUMERIC
from regcli.design.lags import inputs_of
from regcli.engine.dataset import Dataset, Part, Threads
from regcli.engine.load import Table
from regcli.engine.store import Store
from regcli.engine.workers import Workers
from regcli.errors import RegcliError
from regcli.formula.parts import parse_formula
from regcli.formula.syntax import Name, Node
from regcli.model.baseline import Range, describe_inputs
from regcli.model.estimators.choice import choose_estimator
from regcli.model.evaluator import Evaluator
from regcli.model.fit import FitWithRows
from regcli.model.fitting import fit_model
from regcli.notes import Notes
from regcli.numeric.arrays import Floats, evenly_spread
from regcli.numeric.distributions import ratio

_SAMPLE_ROWS, _MOST_COLUMNS, _MOST_TERMS_TRIED = 10_000, 300, 6
_SPLINE_DF = 4


def _sample(evaluator: Evaluator, share: float, chunk: Chunk) -> Chunk:
    used = chunk.where(evaluator.select(chunk).sifted.keep)
    return used.take(evenly_spread(len(used), share))


def _curvature(values: Floats, residuals: Floats) -> float:
    """Roughly, what the square and the cube of a variable would explain."""
    z = (values - values.mean()) / (values.std() or 1)
    basis = np.linalg.qr(np.vander(z, 4, increasing=True))[0]
    return float(np.sum((residuals @ basis[:, 2:]) ** 2)) if len(np.unique(values)) > 2 else -1.0


class Trials:
    def __init__(self, fitted: FitWithRows) -> None:
        self._fitted, self._formula = fitted, fitted.fit.formula
        self.response = self._formula.response.text

    @cached_property
    def _table(self) -> Table:
        frame = self._fitted.frame
        chunk = frame.table.data.collect(partial(_sample, frame.evaluator, _SAMPLE_ROWS / frame.data.rows))
        data = Dataset[Chunk](Threads(Workers(1), Store()), [Part(chunk, len(chunk))], frame.data.origin)
        return replace(frame.table, data=data)

    def fit(self, text: str, center: Sequence[str] = (), family: str | None = None) -> FitWithRows | None:
        """None if the formula cannot be fitted with the other options, or has estimates that mean nothing."""
        spec = self._fitted.fit.spec
        if self._fitted.fit.design.width > _MOST_COLUMNS:
            return None
        formula = parse_formula(text, spec.formula.dot)
        changed = replace(spec, formula=formula, conditions=(), center=(*spec.center, *center))
        try:
            if family:
                link = spec.family.link.name if spec.family.is_bounded else None
                changed = replace(changed, estimator=choose_estimator(formula, family, link, None))
            trial = fit_model(changed, self._table, Notes())
        except RegcliError:
            return None
        is_sound = trial.fit.converged and trial.fit.statistics.df_residual > 0
        return trial if is_sound and (self._fitted.fit.separated or not trial.fit.separated) else None

    def diagnose(self, text: str, center: Sequence[str] = ()) -> Diagnosis | None:
        trial = self.fit(text, center)
        return Diagnosis(trial) if trial and trial.fit.statistics.loss > 0 and trial.solution.rank else None

    def is_same_when_centred(self, columns: Sequence[str]) -> bool:
        """It is not, where a product lacks its margins or a column stands in a log."""
        base, centred = self.fit(self._formula.text), self.fit(self._formula.text, columns)
        return bool(
            base and centred and math.isclose(base.fit.statistics.loss, centred.fit.statistics.loss, rel_tol=1e-7)
        )

    def with_response(self, response: str) -> str:
        return f"{response} ~ {self._formula.main.node.text}"

    def with_terms(self, *added: str) -> str:
        return " + ".join([self._formula.text, *added])

    def rewritten(self, variables: Mapping[str, str], without: str | None = None) -> str:
        """With some variables replaced in every term, or one term left out."""
        main = self._formula.main
        terms = dict(
            zip(main.labels, (":".join(variables.get(v, v) for v in term) for term in main.terms), strict=True)
        )
        if self._formula.dot:
            changed = [label for label, term in terms.items() if term != label]
            removed = [*changed, without] if without else changed
            return " + ".join([" - ".join([self._formula.text, *removed]), *(terms[label] for label in changed)])
        kept = [term for label, term in terms.items() if label != without]
        right = " + ".join([*kept, *(node.text for node in main.offsets)])
        return f"{self.response} ~ {right}" if main.intercept else f"{self.response} ~ 0 + {right}"

    def _bends(self, label: str, node: Node, width: int) -> Iterator[str]:
        variables, ranges = self._formula.variables, self._ranges
        stands_alone = not any(
            set(inputs_of(node)) & set(inputs_of(other)) for other in variables.values() if other is not node
        )
        if width > 1:
            if stands_alone and len(inputs_of(node)) == 1:
                yield self.rewritten({label: f"ns({inputs_of(node)[0].text}, {width + 3})"})
            return
        power = next(f"I({label}^{n})" for n in range(2, len(variables) + 3) if f"I({label}^{n})" not in variables)
        if isinstance(node, Name) or stands_alone:
            yield self.with_terms(power)
        if stands_alone:
            yield self.rewritten({label: f"ns({label}, {_SPLINE_DF})"})
            if isinstance(node, Name) and node.name in ranges and ranges[node.name].min > 0:
                yield self.rewritten({label: f"log({label})"})

    @cached_property
    def _ranges(self) -> dict[str, Range]:
        return describe_inputs(self._fitted.frame).ranges

    def _curved_formulas(self, base: FitWithRows) -> Iterator[str]:
        fit, main, rows = base.fit, self._formula.main, base.frame.data.collect()
        fitted = base.on_rows(rows)
        residuals = fitted.residuals * fitted.weights
        numbers = {label: coding for label, coding in fit.design.codings.items() if not coding.is_factor}
        curvature = {
            label: _curvature(rows.numbers(label), residuals) if coding == NUMERIC else math.inf
            for label, coding in numbers.items()
        }
        for label in sorted(numbers, key=lambda label: -curvature[label])[:_MOST_TERMS_TRIED]:
            if curvature[label] >= 0:
                yield from self._bends(label, main.variables[label], len(numbers[label].labels))
        # The test sees an interaction through the terms that move the fit most.
        spreads = {}
        for term, columns in zip(main.terms, fit.design.term_columns, strict=True):
            if len(term) == 1:
                own = np.where(np.isin(np.arange(fit.design.width), columns), fit.linear.coefficients, 0)
                spreads[term[0]] = fitted.matrix.dot(own).std()
        largest = sorted(spreads, key=lambda label: -spreads[label])[:_MOST_TERMS_TRIED]
        for pair in combinations([label for label in spreads if label in largest], 2):
            shares_column = set.intersection(*(set(inputs_of(main.variables[label])) for label in pair))
            if pair not in main.terms and not shares_column:
                yield self.with_terms(":".join(pair))

    def better_formulas(self) -> list[str]:
        """Those that let the fit curve and gain more than their coefficients cost by BIC, the best first."""
        base = self.fit(self._formula.text)
        if base is None:
            return []
        gains = {}
        for text in self._curved_formulas(base):
            trial = self.fit(text)
            if trial and (~trial.fit.is_estimated).sum() <= (~base.fit.is_estimated).sum():
                fall = ratio(base.fit.statistics.misfit - trial.fit.statistics.misfit, trial.fit.dispersion)
                gains[text] = fall - (trial.solution.rank - base.solution.rank) * math.log(base.frame.observations)
        return sorted((text for text in gains if gains[text] > 0), key=lambda text: -gains[text])

"""The model frame: the variables evaluated on the rows that the model uses, and the design learnt from them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from regcli import limits
from regcli.data.chunk import Chunk, Factor, concatenate
from regcli.data.factors import Levels
from regcli.design.design import Coding, Design, rows_per_part
from regcli.engine.dataset import Dataset, add_each
from regcli.engine.load import Table
from regcli.engine.partition import in_runs
from regcli.errors import DataError
from regcli.formula.parts import Formula
from regcli.model.codings import learn_codings, levels_in, outcome_levels
from regcli.model.evaluator import Evaluator
from regcli.model.response import as_numbers, check_response_type
from regcli.model.rows import ModelRows
from regcli.model.selection import WEIGHTLESS, Account
from regcli.model.spec import Spec
from regcli.notes import Notes, counted, listed
from regcli.numeric.arrays import Floats

if TYPE_CHECKING:
    from regcli.model.absorbed.levels import Absorbed


@dataclass(frozen=True)
class Frame:
    evaluator: Evaluator
    design: Design
    data: Dataset[ModelRows]
    table: Table
    """All rows, as they were read."""
    account: Account
    observations: int
    """Rows with a weight above zero."""
    log_weights: float
    absorbed: Absorbed = ()
    first_stage: Design | None = None

    @property
    def spec(self) -> Spec:
        return self.evaluator.spec

    def weighted_data(self) -> Dataset[ModelRows]:
        """Without the rows of weight zero."""
        return self.data if self.observations == self.data.rows else self.data.derive(ModelRows.with_weight)

    def with_rows(self, data: Dataset[ModelRows]) -> Frame:
        """The same design on some of its rows. Absorbed levels are pruned for them, so each needs a weight."""
        absorbed = self.absorbed
        if absorbed:
            from regcli.model.absorbed.pruning import pruned

            data, absorbed = pruned(data, absorbed, self.spec.family, Counter())
        log_weights = float(data.fold(_weight_sums)[1]) if self.log_weights else 0.0
        return replace(self, data=data, observations=data.rows, log_weights=log_weights, absorbed=absorbed)


@dataclass
class _Census:
    account: Account
    levels: dict[str, Levels]
    outcomes: Levels | None
    """Those of a response that is text or logical."""
    bases: dict[str, Coding]

    def __add__(self, other: _Census) -> _Census:
        levels = {label: mine + other.levels[label] for label, mine in self.levels.items()}
        outcomes = self.outcomes + other.outcomes if self.outcomes and other.outcomes else None
        return _Census(self.account + other.account, levels, outcomes, self.bases)


def _take_census(evaluator: Evaluator, chunk: Chunk) -> tuple[ModelRows, _Census]:
    rows, sifted, bases = evaluator.select(chunk)
    formula, outcome = evaluator.spec.formula, rows.outcome
    check_response_type(formula.response, outcome, evaluator.spec.family)
    outcomes = Levels.of(outcome) if isinstance(outcome, Factor) else None
    return rows, _Census(sifted.account(), levels_in(formula, rows), outcomes, bases)


def _with_census(evaluator: Evaluator, table: Table) -> tuple[Dataset[ModelRows], _Census]:
    """Small parts are put together, so that a folder of small files adds nothing to the cost of each later pass."""
    data, options = table.data, table.source.options
    usual_rows = min(options.piece_rows, options.piece_bytes // (8 * len(table.readings) + 8))
    runs = in_runs(data.parts, usual_rows // 2)
    if len(runs) == len(data.parts):
        return data.transform(partial(_take_census, evaluator))
    return data.join(lambda chunks: _take_census(evaluator, concatenate(chunks)), runs)


def _weight_sums(rows: ModelRows) -> Floats:
    """The number of rows that have a weight, and the sum of their log weights."""
    if rows.weights is None:
        return np.array([len(rows), 0.0])
    positive = rows.weights[rows.weights > 0]
    return np.array([len(positive), np.log(positive).sum()])


def _weigh(spec: Spec, outcomes: tuple[str, ...], rows: ModelRows) -> tuple[ModelRows, Floats]:
    rows = as_numbers(rows, spec.formula.response.text, spec.family, outcomes)
    return rows, _weight_sums(rows)


def _with_effects(
    spec: Spec, data: Dataset[ModelRows], observations: int, census: _Census, prunes: bool
) -> tuple[Dataset[ModelRows], Absorbed]:
    """The rows that bear on the coefficients, with their levels. The census is brought up to date."""
    from regcli.model.absorbed.pruning import numbered, pruned

    reasons, before = census.account.unhelpful, data.rows
    if observations < data.rows:
        reasons[WEIGHTLESS], data = data.rows - observations, data.derive(ModelRows.with_weight)
    data, absorbed = numbered(data, spec.formula.absorbed)
    if prunes:
        data, absorbed = pruned(data, absorbed, spec.family, reasons)
    if data.rows < before and census.levels:
        found = data.fold(lambda rows: list(levels_in(spec.formula, rows).values()), add_each)
        census.levels = dict(zip(census.levels, found, strict=True))
    return data, absorbed


def _design(formula: Formula, codings: dict[str, Coding], outcomes: tuple[str, ...]) -> Design:
    design = Design(formula, {label: codings[label] for label in formula.variables}, outcomes)
    _check_width(design)
    return design


def build_frame(evaluator: Evaluator, table: Table, notes: Notes, prunes: bool = True) -> Frame:
    """Unless it `prunes` the absorbed levels, only the frames that `with_rows` gives can be fitted."""
    spec, formula = evaluator.spec, evaluator.spec.formula
    data, census = _with_census(evaluator, table)
    if not data.rows:
        raise DataError(
            f"no rows are left to fit: of {counted(census.account.read, 'row')}, {listed(census.account.reasons())}"
        )
    unused = dict(spec.baselines)
    outcomes: tuple[str, ...] = ()
    if census.outcomes and census.outcomes.kind != "logical":
        outcomes = outcome_levels(formula.response, census.outcomes, spec, unused, notes)
    observations, log_weights = data.rows, 0.0
    if spec.family.is_bounded or spec.weights or census.outcomes:
        data, sums = data.transform(partial(_weigh, spec, outcomes))
        observations, log_weights = int(sums[0]), float(sums[1])
    if not observations:
        raise DataError("no rows are left to fit: every weight is zero")
    absorbed: Absorbed = ()
    if formula.absorbed:
        data, absorbed = _with_effects(spec, data, observations, census, prunes)
        observations, log_weights = data.rows, float(data.fold(_weight_sums)[1]) if log_weights else 0.0
    codings = learn_codings(evaluator, census.levels, census.bases, unused, notes)
    design = _design(formula, codings, outcomes)
    first_stage = _design(replace(formula, main=formula.first_stage), codings, ()) if formula.first_stage else None
    census.account.tell(data.rows - observations, notes)
    for label, node in formula.variables.items():
        if not codings[label].is_factor and evaluator.scopes.terms.is_date(node):
            notes.note(f"{label} holds dates or times, taken as days since 1970-01-01")
    # Demeaned or projected, a dummy is a column like any other.
    width = design.dense_width if formula.is_plain else 1 + design.width + (first_stage.width if first_stage else 0)
    data = data.in_parts_of(rows_per_part(width))
    return Frame(evaluator, design, data, table, census.account, observations, log_weights, absorbed, first_stage)


def _check_width(design: Design) -> None:
    if design.width > limits.DESIGN_COLUMNS:
        columns, label = max(
            zip(design.term_columns, design.formula.main.labels, strict=True), key=lambda t: t[0].stop - t[0].start
        )
        raise DataError(
            f"the model has {design.width:,} columns, {columns.stop - columns.start:,} of them from {label}; "
            f"the limit is {limits.DESIGN_COLUMNS:,}",
            "Absorb a factor's effects, as in 'y ~ x | g', use fewer interactions, or fit each group with --by.",
        )

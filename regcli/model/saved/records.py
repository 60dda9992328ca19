"""The current format, as records that msgspec checks, and their conversion to and from models."""

from __future__ import annotations

import math
from itertools import dropwhile
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

import regcli
from regcli.data.cells.reading import Kind, Reading
from regcli.design.design import Coding, Design
from regcli.design.scope import Scope
from regcli.engine.groups import Key
from regcli.formula.parser import parse
from regcli.formula.parts import parse_formula
from regcli.model.baseline import Baseline
from regcli.model.covariances.choice import parse_vcov
from regcli.model.estimators.choice import estimator_class
from regcli.model.evaluator import Evaluator, Scopes
from regcli.model.fit import Fit, InstrumentTest, ResidualSummary
from regcli.model.history.records import GroupHistory, History
from regcli.model.model_set import Model, ModelSet
from regcli.model.saved.effects import EffectsRecord, effects_of
from regcli.model.spec import Spec
from regcli.model.time.step import Step
from regcli.numeric.matrix import Covariance, Linear

FORMAT, VERSION = "regcli model", 2


class ColumnRecord(Struct):
    type: Kind
    style: str


class Head(Struct, kw_only=True):
    """What all groups share."""

    format: str = FORMAT
    version: int = VERSION
    written_by: str = f"regcli {regcli.__version__}"
    fitted_at: str | None = None
    data: str
    formula: str
    dot: tuple[str, ...]
    estimator: dict[str, Any]
    """Its `kind`, and the fields of the estimator of that name."""
    weights: str | None
    subset: list[str]
    vcov: str
    time: str | None = None
    panel: tuple[str, ...] = ()
    by: tuple[str, ...]
    columns: dict[str, ColumnRecord]
    warnings: tuple[str, ...] = ()
    history: History

    @classmethod
    def of(cls, models: ModelSet) -> Head:
        spec = models.spec
        assert models.history
        return cls(
            data=spec.data_name.encode(errors="replace").decode(),
            formula=spec.formula.text,
            dot=spec.formula.dot,
            estimator={"kind": spec.estimator.name, **msgspec.to_builtins(spec.estimator)},
            weights=spec.weights.text if spec.weights else None,
            subset=[condition.text for condition in spec.conditions],
            vcov=spec.vcov.text,
            time=spec.time.text if spec.time else None,
            panel=spec.panel,
            fitted_at=models.fitted_at,
            by=models.by,
            columns={name: ColumnRecord(reading.kind, reading.style) for name, reading in models.readings.items()},
            warnings=models.warnings,
            history=models.history,
        )

    def without_groups(self) -> ModelSet:
        spec = Spec(
            formula=parse_formula(self.formula, self.dot),
            estimator=msgspec.convert(self.estimator, estimator_class(self.estimator["kind"])),
            weights=None if self.weights is None else parse(self.weights),
            conditions=tuple(map(parse, self.subset)),
            vcov=parse_vcov(self.vcov),
            time=None if self.time is None else parse(self.time),
            panel=self.panel,
            data_name=self.data,
        )
        spec.check()
        readings = {name: Reading(column.type, column.style, settled=True) for name, column in self.columns.items()}
        return ModelSet(spec, readings, self.by, {}, self.fitted_at, self.warnings, self.history)


class VariableRecord(Struct, omit_defaults=True):
    """A factor's levels, or what each column of any other variable adds to its name."""

    levels: tuple[str, ...] | None = None
    ordered: bool = False
    columns: tuple[str, ...] = ()
    references: tuple[str, ...] = ()

    @classmethod
    def of(cls, coding: Coding) -> VariableRecord:
        return (
            cls(coding.labels, coding.is_ordered, (), coding.references)
            if coding.is_factor
            else cls(columns=coding.labels)
        )

    def coding(self) -> Coding:
        return Coding(self.columns) if self.levels is None else Coding(self.levels, True, self.ordered, self.references)


class ScopeRecord(Struct, omit_defaults=True):
    centres: dict[str, float] = {}
    constants: dict[str, Any] = {}
    labels_bare_dates_only: bool = False


class Structure(NamedTuple):
    """All of a model but its numbers. Most groups have the same, and so share one."""

    evaluator: Evaluator
    design: Design


class Group(Struct, kw_only=True):
    """Null stands for what is not finite."""

    group: Key
    terms: list[str]
    estimates: list[float | None]
    std_errors: list[float | None]
    statistics: dict[str, float | None]
    dispersion: float | None
    df_test: float | None
    vcov: str
    separated: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    residuals: ResidualSummary | None = None
    variables: dict[str, VariableRecord]
    outcomes: tuple[str, ...]
    scopes: dict[Literal["terms", "response", "amounts", "subset"], ScopeRecord]
    step: Step | None = None
    shift: list[float]
    shifted_estimates: list[float]
    covariance_root: list[list[float | None]]
    """Without the leading zeros of each row."""
    baseline: Baseline
    history: GroupHistory
    absorbed: EffectsRecord | None = None
    instruments: tuple[InstrumentTest, ...] = ()

    @classmethod
    def of(cls, key: Key, model: Model) -> Group:
        fit = model.fit
        assert model.history
        scopes: dict[Any, Scope] = fit.evaluator.scopes._asdict()
        return cls(
            group=key,
            terms=fit.design.names,
            estimates=fit.coefficients.tolist(),
            std_errors=fit.std_errors.tolist(),
            statistics=dict(fit.statistics.row()),
            dispersion=fit.dispersion,
            df_test=fit.df_test,
            vcov=fit.vcov_label,
            separated=fit.separated,
            warnings=model.warnings,
            residuals=model.residuals,
            variables={label: VariableRecord.of(coding) for label, coding in fit.design.codings.items()},
            outcomes=fit.design.outcomes,
            scopes={
                role: ScopeRecord(dict(scope.centres), scope.constants)
                for role, scope in scopes.items()
                if scope.centres or scope.constants
            },
            step=fit.evaluator.step,
            shift=fit.linear.shift.tolist(),
            shifted_estimates=fit.linear.coefficients.tolist(),
            covariance_root=[list(dropwhile(lambda value: value == 0, row)) for row in fit.covariance.root.tolist()],
            baseline=model.baseline,
            history=model.history,
            absorbed=EffectsRecord.of(fit.effects) if fit.effects else None,
            instruments=fit.tests,
        )

    def structure_key(self) -> bytes:
        """Groups with the same key have the same `structure`."""
        return msgspec.json.encode((self.variables, self.outcomes, self.scopes, self.step))

    def structure(self, models: ModelSet) -> Structure:
        spec = models.spec
        design = Design(spec.formula, {label: each.coding() for label, each in self.variables.items()}, self.outcomes)
        dates = frozenset(name for name, reading in models.readings.items() if reading.kind == "date")
        saved: dict[Any, ScopeRecord] = self.scopes
        scopes = Scopes(
            *(Scope(dates, *msgspec.structs.astuple(saved.get(role, ScopeRecord()))) for role in Scopes._fields)
        )
        return Structure(Evaluator(spec, scopes, self.step), design)

    def model(self, structure: Structure) -> Model:
        evaluator, design = structure
        spec = evaluator.spec
        estimates, shift, shifted = (np.array(v, float) for v in (self.estimates, self.shift, self.shifted_estimates))
        root = np.zeros((len(self.covariance_root), max(map(len, self.covariance_root), default=0)))
        for full, row in zip(root, self.covariance_root, strict=True):
            full[len(full) - len(row) :] = np.array(row, float)
        if {len(estimates), len(shift), len(shifted), len(root)} != {design.width} or design.names != self.terms:
            raise ValueError("the coefficients do not match the formula")
        statistics = {name: math.nan if value is None else value for name, value in self.statistics.items()}
        fit = Fit(
            evaluator=evaluator,
            design=design,
            coefficients=estimates,
            linear=Linear(shift, shifted),
            covariance=Covariance(shift, root),
            dispersion=math.nan if self.dispersion is None else self.dispersion,
            df_test=math.inf if self.df_test is None else self.df_test,
            statistics=msgspec.convert(statistics, spec.estimator.statistics_type, strict=False),
            vcov_label=self.vcov,
            separated=self.separated,
            effects=effects_of(self.absorbed, spec.formula),
            tests=self.instruments,
        )
        return Model(fit, self.baseline, self.warnings, self.residuals, self.history)

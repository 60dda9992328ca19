"""MODEL.json. docs/model-file.md describes the format, and every version of it must open for ever."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import dropwhile
from operator import not_
from typing import Any, NamedTuple

import numpy as np

import regcli
from regcli import limits
from regcli.data.cells import Reading
from regcli.data.chunk import Chunk, Column, Factor
from regcli.data.source import Source
from regcli.design.design import NUMERIC, Coding, Design
from regcli.design.scope import Scope
from regcli.engine.groups import Key
from regcli.errors import DataError, UsageError
from regcli.formula.parser import parse
from regcli.formula.parts import parse_formula
from regcli.model.baseline import Baseline, Range, Score
from regcli.model.covariances.choice import parse_vcov
from regcli.model.estimators.choice import choose_estimator
from regcli.model.estimators.estimator import Ability
from regcli.model.evaluator import Evaluator, Role, Scopes
from regcli.model.fit import Fit
from regcli.model.saved_shape import FORMAT_1, check_shape
from regcli.model.spec import Spec
from regcli.numeric.matrix import Covariance, Linear

FORMAT, VERSION = "regcli model", 1
_RESAVE = "Save it again with regcli fit DATA FORMULA --save FILE."


class Model(NamedTuple):
    fit: Fit
    baseline: Baseline


@dataclass
class ModelSet:
    """A model for each group, or one under the empty key."""

    spec: Spec
    readings: Mapping[str, Reading]
    by: tuple[str, ...]
    groups: dict[Key, Model]

    def columns(self, names: Iterable[str]) -> dict[str, Reading]:
        """How to read these columns in new data. Constants such as pi are not columns."""
        return {name: self.readings[name] for name in names if name in self.readings}

    def inputs(self) -> dict[str, Reading]:
        return self.columns([*self.by, *self.spec.formula.predictor_columns])

    @staticmethod
    def require(names: Iterable[str], source: Source) -> None:
        """New data that lacks a column is at fault itself, unlike a formula that names a wrong one."""
        try:
            for name in names:
                source.indexes(name)
        except UsageError as error:
            raise DataError(f"{error.message}, which the model needs", error.hint) from None


def _compact(value: Any) -> bytes:
    """Arrays become lists, named tuples objects, and what is not finite null."""
    import orjson

    return orjson.dumps(value, lambda item: item._asdict() if hasattr(item, "_asdict") else item.tolist())


def _digest(part: Mapping[str, Any]) -> bytes:
    """Of the values alone, so that it survives a change of layout, key order or the spelling of numbers."""
    import hashlib

    text = json.dumps(json.loads(_compact(part), parse_int=float), sort_keys=True)
    return hashlib.sha256(re.sub(r"-0\.0\b", "0.0", text).encode()).digest()


def _checksum(document: Mapping[str, Any], group_digests: Iterable[bytes]) -> str:
    head = {key: value for key, value in document.items() if key not in ("groups", "checksum")}
    return _digest({**head, "groups": [digest.hex() for digest in group_digests]}).hex()


def _group_entry(key: Key, model: Model) -> dict[str, Any]:
    fit, baseline, design = model.fit, model.baseline, model.fit.design
    return {
        "group": key,
        "terms": design.names,
        "estimates": fit.coefficients,
        "std_errors": fit.std_errors,
        "statistics": fit.statistics.row(),
        "dispersion": fit.dispersion,
        "df_test": fit.df_test,
        "vcov": fit.vcov_label,
        "variables": {
            label: {"levels": c.labels, "ordered": c.is_ordered} if c.is_factor else {"columns": c.labels}
            for label, c in design.codings.items()
        },
        "outcomes": design.outcomes,
        "centres": fit.evaluator.scopes.terms.centres,
        "constants": fit.evaluator.scopes.terms.constants,
        "shift": fit.linear.shift,
        "shifted_estimates": fit.linear.coefficients,
        "covariance_root": [list(dropwhile(not_, row)) for row in fit.covariance.root.tolist()],
        "baseline": vars(baseline),
    }


def _members(members: Mapping[str, Any], indent: str) -> bytes:
    """One to a line, and likewise the members of any that holds objects."""

    def spelled(value: Any) -> bytes:
        if isinstance(value, dict) and any(isinstance(item, dict | tuple) for item in value.values()):
            return b"{\n%s\n%s}" % (_members(value, f"{indent}  "), indent.encode())
        return _compact(value)

    return b",\n".join(b"%s%s: %s" % (indent.encode(), _compact(key), spelled(value)) for key, value in members.items())


def dump(models: ModelSet) -> Iterator[bytes]:
    spec = models.spec
    head = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"regcli {regcli.__version__}",
        "data": spec.data_name.encode(errors="replace").decode(),
        "formula": spec.formula.text,
        "dot": spec.formula.dot,
        "family": None if spec.estimator.name == "lm" else spec.family.name,
        "link": None if spec.estimator.name == "lm" else spec.family.link.name,
        "weights": spec.weights and spec.weights.text,
        "subset": spec.subset and spec.subset.text,
        "by": models.by,
        "columns": {name: {"type": r.kind, "style": r.style} for name, r in models.readings.items()},
    }
    yield b'{\n%s,\n  "groups": [' % _members(head, "  ")
    digests: list[bytes] = []
    for key, model in models.groups.items():
        entry = _group_entry(key, model)
        yield b"%s\n    {\n%s\n    }" % (b"," * bool(digests), _members(entry, "      "))
        digests.append(_digest(entry))
    yield b"\n  ],\n%s\n}\n" % _members({"checksum": _checksum(head, digests)}, "  ")


def _number(value: float | None) -> float:
    return math.nan if value is None else value


def _model(entry: dict[str, Any], spec: Spec, dates: frozenset[str]) -> Model:
    codings = {
        label: Coding(tuple(v["levels"]), True, v["ordered"]) if "levels" in v else Coding(tuple(v["columns"]))
        for label, v in entry["variables"].items()
    }
    design = Design(spec.formula, codings, tuple(entry["outcomes"]))
    scope = Scope(dates, entry["centres"], entry["constants"])
    spec = replace(spec, vcov=parse_vcov("hc1" if entry["vcov"] else "classical"))
    evaluator = Evaluator(spec, Scopes(scope, scope, scope, replace(scope, centres={})))
    shift, shifted, estimates = (np.array(entry[key], float) for key in ("shift", "shifted_estimates", "estimates"))
    rows = entry["covariance_root"]
    root = np.zeros((len(rows), max(map(len, rows), default=0)))
    for full, row in zip(root, rows, strict=True):
        full[len(full) - len(row) :] = np.array(row, float)
    if not design.width == len(shift) == len(shifted) == len(estimates) == len(root) or design.names != entry["terms"]:
        raise ValueError("the coefficients do not match the formula")
    numbers: dict[str, Any] = {name: _number(value) for name, value in entry["statistics"].items()}
    statistics = spec.estimator.statistics_type(**numbers)
    df_test = math.inf if entry["df_test"] is None else entry["df_test"]
    fit = Fit(
        evaluator, design, estimates, Linear(shift, shifted), Covariance(shift, root),
        _number(entry["dispersion"]), df_test, statistics, entry["vcov"],
    )  # fmt: skip
    saved = entry["baseline"]
    baseline = Baseline(
        {name: Range(**span) for name, span in saved["ranges"].items()},
        saved["level_counts"],
        saved["lone_levels"],
        saved["smearing"],
        *({name: Score(**score) for name, score in saved[key].items()} for key in ("predictor_scores", "error_scores")),
    )
    return Model(fit, baseline)


def _rehearse(model: Model, models: ModelSet) -> None:
    """Evaluate the model on made-up rows, which fails if its parts do not belong together."""
    design, baseline = model.fit.design, model.baseline
    labels: dict[str, Column] = {"text": Factor(np.full(3, -1), []), "logical": Factor.logical(np.ones(3, bool))}
    columns = {name: labels.get(reading.kind, np.ones(3)) for name, reading in models.readings.items()}
    rows = Chunk(columns, range(3))
    variables, _, bases = model.fit.evaluator.evaluate(rows, Role.RESPONSE)
    for label, coding in design.codings.items():
        if not coding.is_factor and coding != bases.get(label, NUMERIC):
            raise ValueError(f"the constants of {label} do not match its columns")
    design.matrix(variables)
    inputs = models.inputs()
    numbers = {name for name in inputs if not isinstance(columns[name], Factor)}
    errors = {"bias", "size", "outside" if model.fit.has(Ability.PREDICTION_INTERVAL) else "slope"}
    if not (
        baseline.predictor_scores.keys() <= baseline.ranges.keys() <= numbers
        and baseline.level_counts.keys() <= inputs.keys() - numbers
        and baseline.error_scores.keys() in (set(), errors)
        and all(score.rows >= 1 for score in (*baseline.error_scores.values(), *baseline.predictor_scores.values()))
        and model.fit.statistics.nobs >= 1
        and model.fit.statistics.n_dropped >= 0
    ):
        raise ValueError("its statistics do not match its formula")


def _models(document: dict[str, Any]) -> ModelSet:
    spec = Spec(
        parse_formula(document["formula"], document["dot"]),
        choose_estimator(document["family"], document["link"]),
        None if document["weights"] is None else parse(document["weights"]),
        None if document["subset"] is None else parse(document["subset"]),
        data_name=document["data"],
    )
    spec.check()
    readings = {name: Reading(c["type"], c["style"], settled=True) for name, c in document["columns"].items()}
    dates = frozenset(name for name, reading in readings.items() if reading.kind == "date")
    groups = {tuple(entry["group"]): _model(entry, spec, dates) for entry in document["groups"]}
    models = ModelSet(spec, readings, tuple(document["by"]), groups)
    if not groups or not set(models.by) <= readings.keys() or any(len(key) != len(models.by) for key in groups):
        raise ValueError("its groups do not match its columns")
    for model in groups.values():
        _rehearse(model, models)
    return models


def load_models(path: str) -> ModelSet:
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            text = file.read(1 << 10)
            if not re.match(rb"(\xef\xbb\xbf)?\s*\{", text) and (text.strip() or not path.endswith(".json")):
                raise UsageError(
                    f"{path} is not a saved model", "After a data file, give a formula in quotes: 'y ~ x'."
                )
            if os.fstat(file.fileno()).st_size > limits.MODEL_FILE_BYTES:
                raise DataError(
                    f"{path} is larger than {limits.MODEL_FILE_BYTES >> 20} MB, the limit for a saved model"
                )
            text += file.read()
    except IsADirectoryError:
        raise UsageError(f"{path} is a folder, not a saved model", "After data, give a formula: 'y ~ x'.") from None
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    try:
        document = json.loads(text)
        if document.get("format") != FORMAT:
            raise DataError(f"{path} is not a model saved by regcli", "regcli fit DATA FORMULA --save FILE writes one.")
        if document["version"] > VERSION:
            raise DataError(
                f"{path} is in model format {document['version']}, from a newer regcli; this one reads up to {VERSION}",
                "Upgrade regcli.",
            )
        if document["checksum"] != _checksum(document, map(_digest, document["groups"])):
            raise ValueError("its content does not match its checksum")
        check_shape(document, FORMAT_1, "the file")
        return _models(document)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        AssertionError,
        ArithmeticError,
        RecursionError,
        UsageError,
    ) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else next(iter(error.args), "its parts do not fit")
        raise DataError(f"{path} is damaged: {reason}", _RESAVE) from None

"""Writing a model file, and reading one of any version."""

from __future__ import annotations

import codecs
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from regcli import limits
from regcli.data.cells.reading import NUMERIC_KINDS
from regcli.design.design import NUMERIC
from regcli.errors import DataError, UsageError
from regcli.formula.parser import parse
from regcli.model.evaluator import Role
from regcli.model.model_set import ModelSet, made_up_rows
from regcli.model.saved import format_1
from regcli.model.saved.records import FORMAT, VERSION, Group, Head, Structure

_UPGRADES = {1: format_1.upgraded}
"""From each older version to the next."""
# What the code that uses a file's values may raise if they do not belong together.
_SIGNS_OF_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, AssertionError, ArithmeticError, RecursionError),
    *(msgspec.DecodeError, UsageError),
)


def _plain(record: Any) -> dict[str, Any]:
    return msgspec.to_builtins(record, enc_hook=lambda value: value.tolist())


def _digest(part: Mapping[str, Any] | msgspec.Raw) -> bytes:
    """Of the values alone, so that it survives a change of layout, key order or the spelling of numbers."""
    text = json.dumps(json.loads(msgspec.json.encode(part), parse_int=float), sort_keys=True)
    return hashlib.sha256(re.sub(r"-0\.0\b", "0.0", text).encode()).digest()


def _checksum(document: Mapping[str, Any], group_digests: Iterable[bytes]) -> str:
    head = {key: value for key, value in document.items() if key not in ("groups", "checksum")}
    return _digest({**head, "groups": [digest.hex() for digest in group_digests]}).hex()


def _members(members: Mapping[str, Any], indent: bytes) -> bytes:
    """One to a line, and likewise the members of any that holds objects."""

    def spelled(value: Any) -> bytes:
        if isinstance(value, dict) and any(isinstance(item, dict) for item in value.values()):
            return b"{\n%s\n%s}" % (_members(value, indent + b"  "), indent)
        return msgspec.json.encode(value)

    return b",\n".join(
        b"%s%s: %s" % (indent, msgspec.json.encode(key), spelled(value)) for key, value in members.items()
    )


def dump(models: ModelSet) -> Iterator[bytes]:
    head = _plain(Head.of(models))
    yield b'{\n%s,\n  "groups": [' % _members(head, b"  ")
    digests: list[bytes] = []
    for key, model in models.groups.items():
        group = _plain(Group.of(key, model))
        yield b"%s\n    {\n%s\n    }" % (b"," if digests else b"", _members(group, b"      "))
        digests.append(_digest(group))
    yield b"\n  ],\n%s\n}\n" % _members({"checksum": _checksum(head, digests)}, b"  ")


def _rehearse(structure: Structure, models: ModelSet) -> None:
    """Evaluate the model on made-up rows, which fails if its parts do not belong together."""
    (evaluator, design), readings = structure, models.with_lags()
    rows, _, bases = evaluator.evaluate(made_up_rows(readings), Role.RESPONSE | Role.WEIGHTS)
    for label, coding in design.codings.items():
        if not coding.is_factor and coding != bases.get(label, NUMERIC):
            raise ValueError(f"the constants of {label} do not match its columns")
    design.matrix(rows)
    if bool(models.spec.lagged_inputs) != bool(evaluator.step and evaluator.step.size > 0):
        raise ValueError("its step does not match its formula")
    if models.history and models.history.clock.time is not None:
        evaluator.scopes.subset.numbers(parse(models.history.clock.time), made_up_rows(readings))


def _check_statistics(models: ModelSet) -> None:
    readings = models.with_lags()
    inputs = readings.keys() & {*models.by, *models.spec.inputs}
    numbers = {name for name in inputs if readings[name].kind in NUMERIC_KINDS}
    for model in models.groups.values():
        ranges, levels, statistics = model.baseline.ranges, model.baseline.level_counts, model.fit.statistics
        described = model.history.inputs if model.history else {}
        is_described = described.keys() <= ranges.keys() <= numbers and levels.keys() <= inputs - numbers
        if not is_described or statistics.nobs < 1 or statistics.n_dropped < 0:
            raise ValueError("its statistics do not match its formula")


def _models(head: dict[str, Any], texts: Sequence[msgspec.Raw]) -> ModelSet:
    entries: Iterable[Any] = map(msgspec.json.decode, texts)
    for version in range(int(head["version"]), VERSION):
        head = _UPGRADES[version](head | {"groups": list(entries)})
        entries = head["groups"]
    models = msgspec.convert(head, Head, strict=False).without_groups()
    structures: dict[bytes, Structure] = {}
    for entry in entries:
        group = msgspec.convert(entry, Group, strict=False)
        if (key := group.structure_key()) not in structures:
            structures[key] = group.structure(models)
        models.groups[group.group] = group.model(structures[key])
    if {len(key) for key in models.groups} != {len(models.by)} or not set(models.by) <= models.readings.keys():
        raise ValueError("its groups do not match its columns")
    for structure in structures.values():
        _rehearse(structure, models)
    _check_statistics(models)
    return models


def _read(path: str) -> bytes:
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
    return text


def load_models(path: str) -> ModelSet:
    text = _read(path)
    try:
        # The groups stay text until each is wanted, as all of them parsed would take many times the room.
        members = msgspec.json.decode(text.removeprefix(codecs.BOM_UTF8), type=dict[str, msgspec.Raw])
        head = {key: msgspec.json.decode(value) for key, value in members.items() if key != "groups"}
        if head.get("format") != FORMAT:
            raise DataError(f"{path} is not a model saved by regcli", "regcli fit DATA FORMULA --save FILE writes one.")
        if head["version"] > VERSION:
            raise DataError(
                f"{path} is in model format {head['version']}, from a newer regcli; this one reads up to {VERSION}",
                "Upgrade regcli.",
            )
        groups = msgspec.json.decode(members["groups"], type=list[msgspec.Raw])
        if head["checksum"] != _checksum(head, map(_digest, groups)):
            raise ValueError("its content does not match its checksum")
        return _models(head, groups)
    except _SIGNS_OF_DAMAGE as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else next(iter(error.args), "its parts do not fit")
        raise DataError(
            f"{path} is damaged: {reason}", "Save it again with regcli fit DATA FORMULA --save FILE."
        ) from None

"""The records of absorbed effects in a saved model."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

from regcli.engine.numbering import Grouping, Numbering
from regcli.formula.effects import Effect
from regcli.formula.parts import Formula
from regcli.model.absorbed.estimates import Effects
from regcli.model.absorbed.levels import EffectLevels


class EffectRecord(Struct):
    keys: list[list[float | str]]
    """The values of each key, in order."""
    cells: list[str] | None
    """With several keys, each level's place in their full table. It is text, since it may have 19 digits."""
    centres: tuple[float, ...]
    estimates: list[float]
    weights: list[float]
    free: list[float] | None

    def levels(self, effect: Effect) -> EffectLevels:
        keys = tuple(Numbering(own if isinstance(own[0], str) else np.array(own, float)) for own in self.keys)
        cells = None if self.cells is None else Numbering(np.array(self.cells, np.int64))
        levels = EffectLevels(effect, Grouping(keys, cells), self.centres)
        shape = len(keys), len(self.centres), len(self.estimates), len(self.weights)
        if shape != (len(effect.keys), len(effect.slopes), len(levels) * levels.width, len(levels)):
            raise ValueError(f"the effects of {effect.label} do not match their levels")
        return levels


class EffectsRecord(Struct):
    rank: int
    effects: list[EffectRecord]

    @classmethod
    def of(cls, effects: Effects) -> EffectsRecord:
        records = []
        for index, levels in enumerate(effects.absorbed):
            keys, cells = levels.grouping.keys, levels.grouping.cells
            record = EffectRecord(
                keys=[key.values if isinstance(key.values, list) else key.values.tolist() for key in keys],
                cells=list(map(str, cells.values.tolist())) if cells else None,
                centres=levels.centres,
                estimates=effects.values[index].tolist(),
                weights=effects.weights[index].tolist(),
                free=effects.free[index].tolist() if effects.free else None,
            )
            records.append(record)
        return cls(effects.rank, records)


def effects_of(record: EffectsRecord | None, formula: Formula) -> Effects | None:
    saved = record.effects if record else []
    absorbed = tuple(each.levels(effect) for each, effect in zip(saved, formula.absorbed, strict=True))
    if not record:
        return None
    values, weights = [np.array(each.estimates) for each in saved], [np.array(each.weights) for each in saved]
    free = [np.array(each.free) for each in saved] if saved[0].free else None
    return Effects(absorbed, values, weights, free, record.rank)

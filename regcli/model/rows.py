"""A model's rows: its variables, and all else that it has evaluated or worked out for them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from regcli.data.chunk import Chunk, Column, private_name
from regcli.model.time.table import TIME
from regcli.numeric.arrays import Floats, Integers

_RESPONSE, _WEIGHTS, _OFFSET, _TRIALS = map(private_name, ("response", "weights", "offset", "trials"))
_INPUT, _KEY, _DERIVED = map(private_name, ("input ", "key ", "derived "))


class ModelRows(Chunk):
    """Variables stand under their labels. The rest are reached by their role, so no name of a user's can clash."""

    def _numbers_or_none(self, name: str) -> Floats | None:
        return self.numbers(name) if name in self.columns else None

    @property
    def outcome(self) -> Column:
        """The response as it was evaluated, which may be text or two columns of counts."""
        return self.columns[_RESPONSE]

    @property
    def response(self) -> Floats:
        """Once `response.as_numbers` has made it one column of numbers."""
        return self.numbers(_RESPONSE)

    @property
    def weights(self) -> Floats | None:
        """Multiplied by the trials, where there are any."""
        return self._numbers_or_none(_WEIGHTS)

    @property
    def weights_or_ones(self) -> Floats:
        weights = self.weights
        return np.ones(len(self)) if weights is None else weights

    @property
    def offset(self) -> Floats | None:
        return self._numbers_or_none(_OFFSET)

    @property
    def less_offset(self) -> Floats:
        """The response, less any offset."""
        return self.response if self.offset is None else self.response - self.offset

    @property
    def trials(self) -> Floats | None:
        """The totals of cbind(successes, failures)."""
        return self._numbers_or_none(_TRIALS)

    def input(self, name: str) -> Column:
        """A column that the predictors use, as it was read."""
        return self.columns[_INPUT + name]

    def input_numbers(self, name: str) -> Floats:
        return self.numbers(_INPUT + name)

    def key(self, name: str) -> Column:
        """A column that says which rows belong together."""
        return self.columns[_KEY + name]

    @staticmethod
    def key_columns(names: Iterable[str]) -> tuple[str, ...]:
        """Where these keys stand among the columns, for code that works on any chunk."""
        return tuple(_KEY + name for name in names)

    @property
    def time(self) -> Floats:
        return self.numbers(TIME)

    def has_derived(self, name: str) -> bool:
        return _DERIVED + name in self.columns

    def derived(self, name: str) -> Floats:
        """What an analysis has worked out and kept for later passes."""
        return self.numbers(_DERIVED + name)

    def codes(self, name: str) -> Integers:
        """Derived whole numbers."""
        return self.columns[_DERIVED + name]  # type: ignore[return-value]

    def having(
        self,
        *,
        response: Column | None = None,
        weights: Floats | None = None,
        offset: Floats | None = None,
        trials: Floats | None = None,
        time: Floats | None = None,
        inputs: Mapping[str, Column] = {},
        keys: Mapping[str, Column] = {},
        derived: Mapping[str, Floats] = {},
        codes: Mapping[str, Any] = {},
    ) -> ModelRows:
        """The same rows, with these values added or replaced."""
        columns = dict(self.columns)
        roles = {_RESPONSE: response, _WEIGHTS: weights, _OFFSET: offset, _TRIALS: trials, TIME: time}
        for name, column in roles.items():
            if column is not None:
                columns[name] = column
        for prefix, named in ((_INPUT, inputs), (_KEY, keys), (_DERIVED, derived), (_DERIVED, codes)):
            columns.update({prefix + name: column for name, column in named.items()})
        return ModelRows(columns, self.rows)

    def with_weight(self) -> ModelRows:
        """Without the rows of weight zero."""
        weights = self.weights
        return self if weights is None else self.where(weights > 0)

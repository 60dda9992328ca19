"""What a function can ask about the call that it serves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from regcli.data.chunk import Chunk
from regcli.data.factors import Levels
from regcli.design.values import Value, factor_of, numeric
from regcli.engine.dataset import Dataset
from regcli.engine.quantiles import quantiles
from regcli.errors import DataError
from regcli.numeric.arrays import Floats
from regcli.numeric.moments import Moments


@dataclass
class Survey:
    """Passes over all rows of one argument of a call."""

    data: Dataset[Chunk]
    argument: Callable[[Chunk], Value]
    text: str
    is_date: bool

    def fold(self, summarise: Callable[[Floats], Any]) -> Any:
        argument = self.argument
        return self.data.fold(lambda chunk: summarise(numeric(argument(chunk))))

    def moments(self) -> Moments:
        moments: Moments = self.fold(Moments.of)
        if not moments.count:
            raise DataError(f"{self.text} has no finite values")
        return moments

    def quantiles(self, probabilities: Sequence[float], keep: Callable[[Floats], Floats] = lambda x: x) -> list[float]:
        argument = self.argument
        return quantiles(self.data, lambda chunk: keep(numeric(argument(chunk))), probabilities).tolist()

    def levels(self) -> Levels:
        argument, is_date = self.argument, self.is_date
        levels = self.data.fold(lambda chunk: Levels.of(factor_of(argument(chunk), is_date)))
        if levels.overflows:
            raise DataError(f"{self.text} has {levels.how_many()} levels, which is the limit")
        return levels


class Context(Protocol):
    @property
    def text(self) -> str: ...

    def is_date(self, argument: int = 0) -> bool: ...

    def is_given_date(self) -> bool:
        """Whether the first argument is a date, be it a column or a constant."""
        ...

    def frozen(self, find: Callable[[], Any]) -> Any:
        """A constant that needs no rows: found once, at the fit, and kept as JSON ever after."""
        ...

    def learnt(self, learn: Callable[[Survey], Any], argument: int = 0) -> Any:
        """Constants from all rows of a per-row argument: learnt once, at the fit, and kept as JSON ever after."""
        ...

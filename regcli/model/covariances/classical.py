"""The covariance that the model's own assumptions give."""

from __future__ import annotations

from typing import Self

from regcli.model.covariances.vcov import Vcov


class Classical(Vcov):
    spellings = "classical"
    is_robust = False

    @classmethod
    def parse(cls, name: str, argument: str | None) -> Self | None:
        return cls() if name == "classical" and argument is None else None

    @property
    def text(self) -> str:
        return "classical"

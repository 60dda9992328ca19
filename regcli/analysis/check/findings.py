"""The outcome of one test."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

PASS, FAIL, NOTED = "pass", "fail", "noted"
FEED, MODEL = "feed", "model"
Part = Literal["feed", "model"]
ALPHA = 0.002
"""The share of healthy batches that each family of tests may fail by chance."""


@dataclass(frozen=True)
class Finding:
    check: str
    part: Part
    value: float | None
    threshold: float | None
    verdict: str
    detail: str
    p_value: float | None = None
    """Multiplied by the number of tests in its family. None where no chance is involved."""

    @property
    def is_telling(self) -> bool:
        """Whether it is past its threshold by more than chance."""
        return self.verdict != PASS and (self.p_value is None or self.p_value < ALPHA)


def verdict(is_past: bool, p_value: float = 0.0) -> str:
    """A value past its threshold that chance can explain is only noted."""
    return PASS if not is_past else FAIL if p_value < ALPHA else NOTED

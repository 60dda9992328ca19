"""What of the response's distribution a model predicts."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from regcli.notes import figure
from regcli.numeric.arrays import Floats


class Target:
    """The mean."""

    def of(self, subject: str) -> str:
        """What is predicted, to a reader."""
        return subject

    def balanced(self, errors: Floats) -> Floats:
        """From errors in standard deviations, scores that average zero wherever the model holds."""
        return errors

    def imbalance(self, observed: str, predicted: str, score: float) -> str:
        """A sentence on a batch, from its mean outcome, prediction and score."""
        return f"The mean outcome is {observed} against a predicted {predicted}."

    def losses(self, errors: Floats) -> dict[str, Floats]:
        """Each row's loss by name, if the model is to be judged by another than its family's."""
        return {}


MEAN = Target()


def pinball(errors: Floats, tau: float) -> Floats:
    return np.maximum(tau * errors, (tau - 1) * errors)


@dataclass(frozen=True)
class Quantile(Target):
    tau: float

    @property
    def _sd(self) -> float:
        return math.sqrt(self.tau * (1 - self.tau))

    def of(self, subject: str) -> str:
        return f"the median of {subject}" if self.tau == 0.5 else f"the {self.tau:g} quantile of {subject}"

    def balanced(self, errors: Floats) -> Floats:
        return np.where(errors == 0, 0.0, self.tau - (errors < 0)) / self._sd

    def imbalance(self, observed: str, predicted: str, score: float) -> str:
        below = min(max(self.tau - score * self._sd, 0), 1)
        return f"{figure(100 * below)}% of the outcomes lie below their predictions, where {100 * self.tau:g}% should."

    def losses(self, errors: Floats) -> dict[str, Floats]:
        return {"pinball": pinball(errors, self.tau)}

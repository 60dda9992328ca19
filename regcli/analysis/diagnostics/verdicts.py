"""What a check can conclude. An alarm needs both a small p-value and an effect that matters."""

from __future__ import annotations

from typing import NamedTuple

from regcli.analysis.diagnostics.residual_tests import Test

OK, NEGLIGIBLE, CAUTION, PROBLEM = "ok", "negligible", "caution", "problem"
ALLOWED_FOR, NOT_JUDGED, NOT_COMPUTED = "allowed for", "not judged", "not computed"
# Six or seven tests at this level leave a correct model an alarm in about one run in twenty.
ALPHA = 0.01
CAUTION_ALPHA = 0.05


class Advice(NamedTuple):
    text: str = ""
    remedy: str = ""
    """What to type: a formula in place of the present one, or options."""


NO_ADVICE = Advice()


class Check(NamedTuple):
    check: str
    statistic: float | None
    df: float | None
    p_value: float | None
    verdict: str
    advice: str
    assumption: str
    effect: float | None
    finding: str
    remedy: str


def verdict_of(p_value: float, matters: bool) -> str:
    if not p_value < CAUTION_ALPHA:
        return OK
    if not matters:
        return NEGLIGIBLE
    return PROBLEM if p_value < ALPHA else CAUTION


_READINGS = {
    OK: "Chance could explain that.",
    NEGLIGIBLE: "That is too small to matter.",
    CAUTION: "That is more than chance usually gives, but not enough to be sure.",
    ALLOWED_FOR: "The standard errors allow for that.",
}


class Subject(NamedTuple):
    """A check before it is judged."""

    name: str
    assumption: str

    def tested(self, test: Test, verdict: str, finding: str, advice: Advice = NO_ADVICE) -> Check:
        finding = f"{finding} {_READINGS.get(verdict, '')}".strip()
        statistic, df, p_value, effect = test
        return Check(
            self.name, statistic, df, p_value, verdict, advice.text, self.assumption, effect, finding, advice.remedy
        )

    def measured(self, value: float, effect: float, verdict: str, finding: str, advice: Advice = NO_ADVICE) -> Check:
        return Check(
            self.name, value, None, None, verdict, advice.text, self.assumption, effect, finding, advice.remedy
        )

    def not_computed(self, reason: str) -> Check:
        return Check(self.name, None, None, None, NOT_COMPUTED, reason, self.assumption, None, reason, "")

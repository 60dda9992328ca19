"""A document in format 1, rewritten as one in format 2 that gives the same numbers."""

import re
from typing import Any

from regcli.formula.parser import parse
from regcli.model.history.records import BIAS, SIZE, TILT, USUAL_CAP

_COUNTS = ("binomial", "quasibinomial", "poisson", "quasipoisson")
_MOST_BINARY_DEVIANCE = 1.5


def _vcov(label: str) -> str:
    """Format 1 kept only the words that were printed."""
    if clustered := re.fullmatch(r"(?s)clustered by (.+) \([\d,]+ clusters\)", label):
        return f"cluster:`{clustered[1]}`"
    return kind[0].lower() if (kind := re.search(r"HC\d", label)) else "classical"


def _counts(groups: list[dict[str, Any]]) -> dict[str, Any]:
    used, lost = (sum(group["statistics"][name] for group in groups) for name in ("nobs", "n_dropped"))
    return {"rows": used + lost, "lost": lost}


def _history(group: dict[str, Any], family: str | None) -> dict[str, Any]:
    """Format 1 kept the moments of scores that were capped at 3, and nothing of periods."""
    baseline = group["baseline"]
    scores = {name: score for name, score in baseline["error_scores"].items() if name != "slope"}
    if scores:
        scores[TILT] = scores[BIAS] | {"mean": 0, "skewness": 0}
    if scores and family in _COUNTS:
        # It scored counts otherwise, so these are the moments that the model itself implies.
        scores[BIAS] = scores[BIAS] | {"mean": 0}
        scores[SIZE] = scores[SIZE] | {"mean": 1, "sd": 2**0.5, "skewness": 8**0.5}
    errors = {"periods": 0, "scores": scores, "cap": USUAL_CAP if family in _COUNTS else 3}
    return {"counts": _counts([group]), "errors": errors, "inputs": baseline["predictor_scores"]}


def _overdispersion(group: dict[str, Any], family: str | None) -> float:
    """It kept no Pearson statistic, so the deviance stands in."""
    if family not in ("poisson", "binomial"):
        return 1.0
    ratio = float(group["statistics"]["deviance"] / max(group["statistics"]["df_residual"], 1))
    return ratio if ratio > _MOST_BINARY_DEVIANCE else 1.0


def _group(group: dict[str, Any], family: str | None) -> dict[str, Any]:
    centres, constants = group["centres"], group["constants"]
    # A centred column was centred wherever it stood, except in the subset, whose own constants were then not kept.
    centred = {"centres": centres, "constants": constants, "labels_bare_dates_only": True}
    uncentred = {
        call: value
        for call, value in constants.items()
        if centres.keys().isdisjoint(parse(re.sub(r"\[\d+]$", "", call)).names)
    }
    scopes = {
        "terms": centred,
        "response": centred,
        "amounts": centred,
        "subset": centred | {"centres": {}, "constants": uncentred},
    }
    factor = group["baseline"]["smearing"]
    baseline = group["baseline"] | {
        "smearing": None if factor is None else {"factor": factor},
        "overdispersion": _overdispersion(group, family),
    }
    return group | {"scopes": scopes, "baseline": baseline, "history": _history(group, family)}


def upgraded(document: dict[str, Any]) -> dict[str, Any]:
    family, groups = document["family"], document["groups"]
    return document | {
        "estimator": {"kind": "lm"}
        if family is None
        else {"kind": "glm", "distribution": family, "link": document["link"]},
        "subset": [] if document["subset"] is None else [document["subset"]],
        "vcov": _vcov(groups[0]["vcov"]),
        "history": {"counts": _counts(groups)},
        "groups": [_group(group, family) for group in groups],
    }

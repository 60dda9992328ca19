"""A document in format 1, rewritten as one in format 2 that gives the same numbers."""

import re
from typing import Any

from regcli.formula.parser import parse


def _vcov(label: str) -> str:
    """Format 1 kept only the words that were printed."""
    if clustered := re.fullmatch(r"(?s)clustered by (.+) \([\d,]+ clusters\)", label):
        return f"cluster:`{clustered[1]}`"
    return kind[0].lower() if (kind := re.search(r"HC\d", label)) else "classical"


def _group(group: dict[str, Any]) -> dict[str, Any]:
    centres, constants = group["centres"], group["constants"]
    # A centred column was centred wherever it stood, except in the subset, whose own constants were then not kept.
    centred = {"centres": centres, "constants": constants}
    uncentred = {
        call: value
        for call, value in constants.items()
        if centres.keys().isdisjoint(parse(re.sub(r"\[\d+]$", "", call)).names)
    }
    scopes = {"terms": centred, "response": centred, "amounts": centred, "subset": {"constants": uncentred}}
    factor = group["baseline"]["smearing"]
    baseline = group["baseline"] | {"smearing": None if factor is None else {"factor": factor}}
    return group | {"scopes": scopes, "baseline": baseline}


def upgraded(document: dict[str, Any]) -> dict[str, Any]:
    family, groups = document["family"], document["groups"]
    return document | {
        "estimator": {"kind": "lm"}
        if family is None
        else {"kind": "glm", "distribution": family, "link": document["link"]},
        "subset": [] if document["subset"] is None else [document["subset"]],
        "vcov": _vcov(groups[0]["vcov"]),
        "groups": list(map(_group, groups)),
    }

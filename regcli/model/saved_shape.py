"""The types in a saved model, so that a file that is not one is refused before any of it is used.

A list stands for any number of its one item, a tuple for a choice, and the key `str` for any names.
"""

from typing import Any

_NUMBER = (int, float)
_MAYBE_NUMBER = (int, float, None)
_MAYBE_TEXT = (str, None)
_SCORES = {str: dict.fromkeys(("rows", "mean", "sd", "skewness"), _NUMBER)}

FORMAT_1 = {
    "data": str,
    "formula": str,
    "dot": [str],
    **dict.fromkeys(("family", "link", "weights", "subset"), _MAYBE_TEXT),
    "by": [str],
    "columns": {str: {"type": ("number", "date", "logical", "text"), "style": str}},
    "groups": [
        {
            **{key: [str] for key in ("group", "terms", "outcomes")},
            "estimates": [_MAYBE_NUMBER],
            "statistics": {str: _MAYBE_NUMBER},
            "dispersion": _MAYBE_NUMBER,
            "df_test": _MAYBE_NUMBER,
            "vcov": str,
            "variables": {str: ({"levels": [str], "ordered": bool}, {"columns": [str]})},
            "centres": {str: _NUMBER},
            "constants": dict,
            "shift": [_NUMBER],
            "shifted_estimates": [_NUMBER],
            "covariance_root": [[_MAYBE_NUMBER]],
            "baseline": {
                "ranges": {str: dict.fromkeys(("min", "max", "mean", "sd"), _NUMBER)},
                "level_counts": {str: {str: _NUMBER}},
                "lone_levels": _NUMBER,
                "smearing": _MAYBE_NUMBER,
                "predictor_scores": _SCORES,
                "error_scores": _SCORES,
            },
        }
    ],
}


def _fits(value: Any, shape: Any) -> bool:
    try:
        check_shape(value, shape, "")
    except ValueError:
        return False
    return True


def check_shape(value: Any, shape: Any, name: str) -> None:
    if isinstance(shape, list) and isinstance(value, list):
        for item in value:
            if type(item) is not float or shape[0] not in (_NUMBER, _MAYBE_NUMBER):
                check_shape(item, shape[0], name)
    elif isinstance(shape, dict) and isinstance(value, dict):
        for key in value if str in shape else shape:
            check_shape(value.get(key, ...), shape.get(str) or shape[key], key)
    elif isinstance(shape, tuple):
        if type(value) not in shape and not any(_fits(value, choice) for choice in shape):
            raise ValueError(f"{name} is missing or of the wrong type")
    elif type(value) is not shape and value != shape:
        raise ValueError(f"{name} is missing or of the wrong type")

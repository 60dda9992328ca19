"""scipy's special functions, without the rest of scipy.special.

Importing that package sets up array backends and documentation, which would be a third of a small fit's time.
The functions themselves are in one compiled module, which needs none of it.
"""

import importlib
import importlib.util
import sys
from typing import Any

_PACKAGE = "scipy.special"


def _functions() -> Any:
    spec = None if _PACKAGE in sys.modules else importlib.util.find_spec(_PACKAGE)
    if spec:
        sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
        try:
            return importlib.import_module(f"{_PACKAGE}._ufuncs")
        except ImportError:
            pass
        finally:
            del sys.modules[_PACKAGE]
    return importlib.import_module(_PACKAGE)


special = _functions()

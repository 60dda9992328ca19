"""The `regcli` program: the settings of the process, then the command line."""

import gc
import importlib.util
import os
import signal
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, NoReturn

# scipy imports every part of numpy. These take a quarter of a small fit's time, and are seldom used.
_DEFERRED = frozenset({"numpy.f2py", "numpy.testing", "numpy.ma", "numpy.random", "numpy.polynomial", "numpy.fft"})


class _Deferring:
    """Lets the modules in `_DEFERRED` load when they are first used."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _DEFERRED else None
        if spec and spec.loader:
            spec.loader = importlib.util.LazyLoader(spec.loader)
        return spec


def _stop(number: int, frame: Any) -> NoReturn:
    """Unwind, so that a half-written file is removed."""
    raise SystemExit(128 + number)


def main() -> NoReturn:
    # regcli's own threads each do their own linear algebra.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"
    gc.set_threshold(200_000, 50, 100)
    sys.meta_path.insert(0, _Deferring)
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _stop)

    from regcli.cli.main import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()

"""The `regcli` program: the settings of the process, then the command line."""

import atexit
import contextlib
import ctypes
import gc
import os
import signal
import sys
from typing import Any, NoReturn


def _stop(number: int, frame: Any) -> NoReturn:
    """Unwind, so that a half-written file is removed."""
    raise SystemExit(128 + number)


def _reuse_freed_memory() -> None:
    """glibc hands each chunk's arrays back to the system, and taking them again costs a tenth of a large job."""
    trim_threshold, mmap_threshold = -1, -3
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(trim_threshold, 64 << 20)
        mallopt(mmap_threshold, 32 << 20)
        # Arrow then reuses what numpy has freed, where a pool of its own would hold 40 MB more.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def _fill_closed_streams() -> None:
    """What is written to a closed stream goes nowhere, and never into the next file that is opened."""
    for number, name, mode in ((0, "stdin", "r"), (1, "stdout", "w"), (2, "stderr", "w")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            setattr(sys, name, os.fdopen(number, mode))


def _leave_at_once(codes: list[int]) -> None:
    """Taking the interpreter apart would add a quarter to a small fit. A run that gave no code ends as usual."""
    if codes:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError):
                stream.flush()
        os._exit(codes[0])


def main() -> NoReturn:
    if sys.getfilesystemencoding() == "ascii":
        # Otherwise an accent in a formula would not match the same accent in a header.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    _fill_closed_streams()
    # regcli's own threads each do their own linear algebra.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"
    gc.set_threshold(200_000, 50, 100)
    _reuse_freed_memory()
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), _stop)
    # What is registered first runs last, so libraries still get to remove their files.
    codes: list[int] = []
    atexit.register(_leave_at_once, codes)

    from regcli.cli.main import run

    codes.append(run(sys.argv[1:]))
    sys.exit(codes[0])


if __name__ == "__main__":
    main()

"""The standard streams, which may be closed, full, or set to an encoding that lacks our text."""

import io
import os
import sys


def open_streams() -> None:
    """Python gives None for a closed one. What we print is UTF-8, as our files are."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")


def drop_unwritable_output() -> None:
    """Or Python would try again at exit, print that error, and exit with 120."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

"""Runs every benchmark but `growth` and `year`, each in a process of its own."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

# These read the clock, so each needs the machine to itself.
TIMED = ("paths", "scale", "hooks", "idle", "compile", "code_graph", "rumination")
# These count results or CPU time, so two run at once. The longest come first.
COUNTED = ("histories", "recall", "retention", "alerts", "conflicts", "redaction")


def run(name: str) -> bool:
    started = time.monotonic()
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    outcome = "failed after" if done.returncode else "took"
    minutes = (time.monotonic() - started) / 60
    print(f"\n== {name} ({outcome} {minutes:.1f} minutes)\n{done.stdout}", end="", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    passed = [run(name) for name in TIMED]
    with ThreadPoolExecutor(2) as pool:
        passed += pool.map(run, COUNTED)
    sys.exit(0 if all(passed) else 1)

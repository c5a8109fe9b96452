"""`make fuzz`: feeds a group of parsers through atheris, for so many seconds of CPU.

A find is an error that its parser does not document, or a time that grows faster than the input.
Each is printed and saved in the folder, and the exit code is then 1.
"""

import argparse
import contextlib
import io
import os
import random
import re
import sys
import time
import traceback
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["total_recall"]):
    from parsers import NOW, PARSERS, saved

    from total_recall.core.workspace.home import Workspace

# Changing bytes seldom gives a well-formed value of the wrong kind.
ODD_VALUES = rb"""null true -1 1e999 NaN 99999999999999999999 [] {} [[]] [null] {"a":{}} "" "\ud800"
"\u0000" "~nobody" "9999-12-31T23:59:59-23:00" 0001-01-01 ${A} *d --- """.split()
STRETCH_ONE_IN = 40
STRETCHED_BYTES = 6000


def mutate(data, most, seed):
    chance = random.Random(seed)
    values = list(re.finditer(rb'"[^"\n]*"|\[[^][]*\]|\{[^{}]*\}|[\w.-]+', data[1:]))
    if not values or chance.random() < 0.6:
        return atheris.Mutate(data, most)
    start, end = chance.choice(values).span()
    return (data[: start + 1] + chance.choice(ODD_VALUES) + data[end + 1 :])[:most]


class Fuzzer:
    def __init__(self, group, folder, seconds):
        self.group, self.folder, self.seconds = group, folder, seconds
        self.names = [name for name, parser in PARSERS.items() if parser.group == group]
        self.workspace = Workspace(folder / "home")
        self.executions, self.finds, self.start = 0, set(), time.process_time()
        for number, name in enumerate(self.names):
            saved(folder / "corpus" / name, bytes([number]) + PARSERS[name].sample)

    def __call__(self, data):
        """The first byte picks the parser."""
        name = self.names[sum(data[:1]) % len(self.names)]
        self.run(name, data[1:])
        if zlib.crc32(data) % STRETCH_ONE_IN == 0:
            self.stretch(name, data[1:])
        if (spent := time.process_time() - self.start) > self.seconds:
            print(f"{self.group}: {self.executions:,} executions in {spent:.0f} s", flush=True)
            os._exit(bool(self.finds))  # libFuzzer can stop only by the wall clock

    def run(self, name, data):
        """Returns the time that it took."""
        self.executions += 1
        start = time.process_time()
        try:
            with contextlib.redirect_stderr(io.StringIO()):
                PARSERS[name](data, self.workspace)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            self.found(f"{name}-{type(error).__name__}-{place.name}-{place.lineno}", data)
        self.workspace.warnings.clear()
        return time.process_time() - start

    def stretch(self, name, data):
        """Repeat a piece. Four times as much may take four times as long, but not ten."""
        chance = random.Random(data)
        start = chance.randint(0, len(data))
        piece = data[start : start + chance.choice([1, 1, 2, 3, 5, 8, 20, 80])] or b" "
        short, long = (
            data[:start] + piece * (size // len(piece)) + data[start:]
            for size in (STRETCHED_BYTES, 4 * STRETCHED_BYTES)
        )
        seconds = 0 if f"{name}-slow" in self.finds else self.run(name, short)
        if seconds > 0.02 and self.run(name, long) > 10 * seconds:
            self.found(f"{name}-slow", long)

    def found(self, label, data):
        if label not in self.finds:
            self.finds.add(label)
            print("found", saved(self.folder / label, data), flush=True)


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("group", choices=sorted({parser.group for parser in PARSERS.values()}))
    options.add_argument("seconds", type=float)
    options.add_argument("folder", type=Path)
    given = options.parse_args()
    folder = given.folder.resolve() / given.group
    os.environ.clear()
    os.environ.update(HOME=str(folder / "home"), TZ="UTC", TOTAL_RECALL_NOW=NOW.isoformat())
    flags = ["-seed=1", "-verbosity=0", "-max_len=16000", f"-artifact_prefix={folder}/"]
    fuzzer = Fuzzer(given.group, folder, given.seconds)
    atheris.Setup([sys.argv[0], *flags, str(folder / "corpus")], fuzzer, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()

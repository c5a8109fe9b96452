"""Runs a scenario with a fault, runs it again, and judges the files that are left."""

import contextlib
import difflib
import fnmatch
import functools
import json
import os
import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path

from faults import Disk, Forked

# `make torture` sets these.
TORTURE = bool(os.environ.get("TOTAL_RECALL_TEST_TORTURE"))
SEED = os.environ.get("TOTAL_RECALL_TEST_SEED", "1")

# Not compared, and a failure to write one need not fail the command.
DISPOSABLE = {
    "*/logs/*": "logs, the ledger and the record of runs tell of every attempt",
    "*/memory/derived/*": "views are judged by what `recall` gives",
    "*/memory/state/locks/*": "locks are empty",
    "*/memory/state/hooks/errands/*": "a hook's request to its helper",
    "*/memory/state/hooks/prepared.json": "a view for hooks, with the times of its sources",
    "*/memory/state/research-pace.json": "it counts every request, as the ledger does",
    "*/memory/.rumination-*": "the start of a cooldown; without it the next run may come sooner",
    "*/memory/state/seen-notes.txt": "the next observer run brings it up to date",
    "*/memory/state/checkouts.json": "it has inodes, and the next `index` run looks again",
    "*/remote.git/*": "git's own files; a remote is judged by what another machine gets",
    "*/openclaw-calls.jsonl": "a message in flight may repeat",
}
# What differs between any two runs.
RANDOM = {
    "the name of a decision": r"(?<=decision-\d{8}-\d{6}-)[0-9a-f]{6}",
    "a token's hash": r'(?<="sha256": ")[0-9a-f]{64}',
    "the key of an interrupt": r'(?<="key": ")[0-9a-f]{8}\b',
    "the id of an erasure, a move or a sync history": r'(?<=")[0-9a-f]{16}(?=")',
    "a node's id in a team": r"\bt-[0-9a-f]{16}",
    "a file's inode and times": r'\b\d+-\d+-\d{19}-\d{19}|\b\d{19}\b(?: \d+(?="))?',
    "a hash of files' times": r'"(?:settled|vault|files|commit)": "[0-9a-f]+"',
}
# Their keys are in the order of writing, which means nothing.
_UNORDERED = ("compiled.json", "connections.json")
_RANDOM = re.compile("|".join(RANDOM.values()))
_DISPOSABLE = re.compile("|".join(map(fnmatch.translate, DISPOSABLE)))
# Every memory in the scenarios has one of these.
WORDS = "postgres invoices kiln shelf tabs deploy ferry turbines zanzibar refunds pyyaml team"


def is_disposable(path):
    return bool(_DISPOSABLE.match(f"{path}/") or _DISPOSABLE.match(str(path)))


class Trial:
    """A run that was cut short counts whole or not at all. So, after a second run, the files are
    those of two whole runs, or those of the second alone. These differ if a model has answered.
    """

    def __init__(self, scenario, world, saved):
        self._world, self._saved = world, saved
        self._act = scenario.prepare(world)
        self._failures, self._judged = [], set()
        shutil.copytree(world.home.folder, saved, symlinks=True)
        self._before = dict(self._files())
        first = self.run()
        assert first.code == 0, first.said
        assert self.has_begun() == world.changes_files, first.said
        self._once, self._alerts = self._state(), Counter(world.alerts)
        self._codes = {0, self.run(second=True).code}
        self._twice = self._state(rebuilt=True)
        changes = _differences(self._once, self._twice)
        assert scenario.adds or not changes, f"a second run changed something:\n{changes}"

    @contextlib.contextmanager
    def attempt(self, label):
        """Starts from the scene as it was set. `conclude` reports all that failed."""
        self.reset()
        try:
            yield
        except AssertionError as error:
            self._failures.append(f"{label}: {error}")

    def conclude(self):
        assert not self._failures, "\n\n".join(
            [f"{len(self._failures)} failed", *self._failures[:5]]
        )

    def has_begun(self):
        return dict(self._files()) != self._before

    def reset(self):
        folder = self._world.home.folder
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(self._saved, folder, symlinks=True, dirs_exist_ok=True)
        os.chdir(folder)
        self._world.alerts.clear()

    def start(self, prepare=lambda: None, finish=lambda outcome: outcome):
        """The first run, in a child."""

        def work():
            prepare()
            return finish(self._act())

        self._world.is_second_run = False
        return Forked(work)

    def trace(self):
        self.reset()
        disk = Disk()
        return self.start(disk.install, lambda _: disk.trace).result()

    def check_report(self, outcome, *causes):
        """Success means that the work is done. Anything else names the cause."""
        assert "Traceback" not in outcome.said, outcome.said
        assert "a fault in total-recall" not in outcome.said, outcome.said
        if outcome.code:
            assert any(cause.lower() in outcome.said.lower() for cause in causes), outcome.said
        elif self._world.acknowledges:
            state = self._state()
            # One may wait for a view. Any other step that is undone shows in its own file.
            state.pop(str(self._world.home.memory / "state/journal.jsonl"), None)
            lasting = _differences(self._once, state)
            assert not lasting, f"it said that all went well:\n{outcome.said}\n{lasting}"

    def run_again_and_judge(self):
        left = sorted(self._world.home.folder.rglob("*"))
        contents = (path.is_file() and path.read_bytes() for path in left)
        key = hash((*left, *contents, *self._world.alerts))
        if key in self._judged:  # as for a death before an fsync, and one after it
            return
        self._judged.add(key)
        outcome = self.run(second=True)
        state, sent = self._state(), Counter(self._world.alerts)
        if differences := _differences(self._twice, state):
            nearest = min(differences, _differences(self._second_alone, state), key=len)
            assert not nearest, f"{outcome.said}\n{nearest}"
        assert outcome.code in self._codes, outcome.said
        assert "Traceback" not in outcome.said, outcome.said
        assert sent.keys() == self._alerts.keys(), "an alert was lost"
        assert (sent - self._alerts).total() <= 1, "more was repeated than the alert in flight"

    def run(self, *, second=False):
        self._world.is_second_run = second
        return self._act()

    @functools.cached_property
    def _second_alone(self):
        self.reset()
        assert self.run(second=True).code == 0
        return self._state()

    def _state(self, *, rebuilt=False):
        world = self._world
        if world.next_stage:
            world.cli.ok(world.next_stage)
        state = dict(self._files())
        if rebuilt:
            for path in world.home.memory.glob("derived/index.sqlite*"):
                path.unlink()
        entries = [*state.items(), *(("recall", line) for line in self._recalled())]
        entries += [(name, str(view())) for name, view in world.views.items()]
        masked = defaultdict(str)
        for name, text in sorted([_RANDOM.sub("*", part) for part in entry] for entry in entries):
            masked[name] += text
        return masked

    def _recalled(self):
        options = ("--batch", "--mode=keyword", "--all-projects", "--limit=99")
        answers = self._world.cli.ok("recall", *options, input=WORDS.replace(" ", "\n"))
        hits = (hit for line in answers.splitlines() for hit in json.loads(line)["data"])
        return {f"{hit['id']} {hit['text']}\n" for hit in hits}

    def _files(self):
        erased = self._world.erased
        for folder, _, names in os.walk(self._world.home.folder):
            for path in (Path(folder, name) for name in names):
                if not is_disposable(path):
                    text = path.read_bytes().decode(errors="backslashreplace")
                    if path.name in _UNORDERED:
                        text = json.dumps(json.loads(text), indent=1, sort_keys=True)
                    yield str(path), f"mode {path.stat().st_mode:o}\n{text}"
                elif erased and erased.encode() in path.read_bytes().lower():
                    yield str(path), "holds what was forgotten"


def _differences(wanted, found):
    lines = (
        line[:200]
        for name in sorted(wanted.keys() | found.keys())
        if wanted.get(name) != found.get(name)
        for line in difflib.unified_diff(
            *(state.get(name, "no such file").split("\n") for state in (wanted, found)),
            f"{name}, wanted",
            "found",
            n=0,
            lineterm="",
        )
    )
    return "\n".join(lines)

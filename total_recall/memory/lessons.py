"""Learns from commands that failed and later worked.

Hooks and the observer leave runs in a folder. Each failed one is followed until it works, and what
happened in between becomes a node.
"""

import re
from collections import defaultdict, deque
from dataclasses import replace
from datetime import UTC, datetime
from difflib import SequenceMatcher
from functools import cached_property

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.text.display import counted, one_line
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record, read_records
from total_recall.store.lessons.failures import Failed, read_failures, save_failures
from total_recall.store.lessons.lesson import FADED, Lesson, candidate, lessons_among, step_key
from total_recall.store.lessons.runs import Run, names_in
from total_recall.store.lessons.signatures import (
    WAITING,
    command_keys,
    error_key,
    joined_pipelines,
    only_looks,
    signature,
)
from total_recall.store.vault.admission import VaultTransaction, changing_vault
from total_recall.store.vault.store import Vault

_CORRECTION_SECONDS = 600
_LIKENESS_OF_A_TYPO = 0.7
# More operands make these check less, which mends nothing.
_CHECKS = r"test|spec|lint|check|build|\b(?:mypy|ruff|tsc|jest|mocha|tox|nox|make|vet|clippy)\b"
_UNKNOWN_WORD = r"(?i)not found|no such|unknown|unrecognized|invalid|is not a|missing script"
_ONLY_ASKING = frozenset(("--help", "--version", "--dry-run", "--collect-only"))

_STEPS_IN_A_FIX = 4
_UNEXPLAINED_STEPS = 2
# Each time that a fix works again, it closes this share of the gap to certainty.
_GAIN = 0.4

_SHOWN = 10


def is_retry(failure: Run, run: Run) -> bool:
    """The same command, alone or among others, or a corrected one."""
    return bool(run.command) and (_repeats(failure, run) or _corrects(failure, run))


def has_mended(failure: Run, retry: Run) -> bool:
    added = set(retry.command.split()) - set(failure.command.split())
    if added & _ONLY_ASKING or error_key(failure.error) in retry.complaints.split():
        return False
    if not _repeats(failure, retry):
        return shows_its_status(retry.command)
    suspects = _deciding(failure.command)
    acting = {stage for stage in suspects if not only_looks(stage)}
    return (acting or suspects) <= _deciding(retry.command)


def holds_a_fix(failure: Run, retry: Run) -> bool:
    """Whether the retry's own line does something that the failed one did not."""
    failed, retried = _parts(failure.command), _parts(retry.command)
    if failed == retried or not _repeats(failure, retry):
        return retry.command != failure.command
    before = retried[: len(retried) - retried[::-1].index(failed[-1])]
    return any(part not in failed and not only_looks(part) for part in before)


def shows_its_status(command: str) -> bool:
    """False for `make | tail`, `make || true` and `make; echo done`."""
    return set(_parts(command)) <= _deciding(command)


def _repeats(failure: Run, run: Run) -> bool:
    failed, retried = _parts(failure.command), _parts(run.command)
    rest = iter(retried)
    return failed == retried or (bool(failed) and all(part in rest for part in failed))


def _corrects(failure: Run, run: Run) -> bool:
    is_soon = run.session == failure.session and run.time - failure.time < _CORRECTION_SECONDS
    if not is_soon or only_looks(failure.command):
        return False
    old, new = signature(failure.command).split(), signature(run.command).split()
    is_check = bool(re.search(_CHECKS, " ".join(old[:3])))
    if len(old) != len(new):
        is_similar = command_keys(failure.command)[1] == command_keys(run.command)[1]
        return is_similar and not is_check and new[: len(old)] == old
    changed = [pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]]
    if len(changed) != 1 or (is_check and re.search("[./]", changed[0][0])):
        return False
    return _was_mistyped(*changed[0], failure.error)


def _was_mistyped(old: str, new: str, error: str) -> bool:
    is_blamed = old in error and bool(re.search(_UNKNOWN_WORD, error))
    return is_blamed and SequenceMatcher(None, old, new).ratio() >= _LIKENESS_OF_A_TYPO


def _parts(command: str) -> list[str]:
    return list(filter(None, signature(command).split(" && ")))


def _deciding(command: str) -> set[str]:
    """The programs that must have worked if the whole line did."""
    stops_at_errors = re.search(r"\bset -[a-z]*e", command)
    deciding: set[str] = set()
    for joint, stages in joined_pipelines(command):
        if joint in ("||", "&") or (stages and joint in (";", "\n") and not stops_at_errors):
            deciding.clear()
        if joint != "||":
            deciding.update(map(signature, stages if "pipefail" in command else stages[-1:]))
    return deciding - {""}


def learn(workspace: Workspace) -> None:
    """Take in the runs that wait."""
    with changing_vault(workspace) as vault:
        paths = sorted((workspace.paths.state / WAITING).glob("[!.]*"))
        records = (record for path in paths for record in read_records(path))
        waiting = {run.id: run for record in records if (run := Run.from_record(record))}
        learner = _Learner(vault)
        for run in sorted(waiting.values(), key=lambda run: run.time):
            learner.take(run)
        save_failures(workspace, vault.plan, learner.failures)
        for path in paths:
            vault.plan.delete(path)


def _acts_first(failure: Run, retry: Run) -> bool:
    """As in `pip install x && pytest | tail`, which proves nothing but may be the fix."""
    return " && " in signature(retry.command) and holds_a_fix(failure, retry)


def _plausible(failure: Run, steps: list[Run], retry: Run) -> list[Run]:
    """The steps that may be why a command works now. Of many, only those that it spoke of."""
    if only_looks(failure.command) and retry.command != failure.command:
        return []
    if _options(failure.command) - _options(retry.command):
        return []  # it no longer asks the same
    steps = [step for step in steps if step.edited or not _only_checks(step.command)]
    if len(steps) <= _UNEXPLAINED_STEPS:
        return steps
    named = {*failure.names.split(), *names_in(failure.command)}
    spoken_of = [
        step for step in steps if set() < names_in(step.edited or signature(step.command)) <= named
    ]
    return spoken_of if len(spoken_of) <= _STEPS_IN_A_FIX else []


def _only_checks(command: str) -> bool:
    parts = (" ".join(part.split()[:3]) for part in _parts(command))
    is_check = all(re.search(_CHECKS, part) for part in parts)
    return is_check and not re.search(r"fix|write|build|install|add|make|update", command)


def _options(command: str) -> set[str]:
    firsts = (stages[0] for _, stages in joined_pipelines(command) if stages)
    return {word for stage in firsts for word in stage.split() if re.match(r"--?[A-Za-z]", word)}


class _Learner:
    def __init__(self, vault: VaultTransaction) -> None:
        self._workspace, self._vault = vault.workspace, vault
        self.failures = read_failures(vault.workspace)
        self._counted = {failed.run.id for failed in self.failures}
        self._open = [failed for failed in self.failures if failed.state != "closed"]
        self._latest: dict[str, deque[str]] = defaultdict(
            lambda: deque(maxlen=limits.FOLLOWED_STEPS)
        )

    def take(self, run: Run) -> None:
        if run.id in self._counted:  # its transcript was read again
            return
        self._close(
            [one for one in self._open if run.time - one.run.time > limits.OPEN_FAILURE_SECONDS]
        )
        here = [
            one for one in self._open if one.run.project == run.project and one.run.time <= run.time
        ]
        if run.error:
            self._failed(run, [one for one in here if self._is_same_command(one.run, run)])
            return
        retried = [one for one in here if is_retry(one.run, run)]
        if retried:
            self._worked(run, [one for one in retried if has_mended(one.run, run)])
        elif run.command and shows_its_status(run.command):
            self._worked_at_once(run)
        if run.edited or not only_looks(run.command):
            self._latest[run.session].append(step_key(run))
            for failed in here:
                is_step = failed not in retried or _acts_first(failed.run, run)
                is_new = run.id not in {step.id for step in failed.steps}
                if failed.state == "open" and is_step and is_new:
                    failed.steps = [*failed.steps, run][-limits.FOLLOWED_STEPS :]

    def _is_same_command(self, one: Run, other: Run) -> bool:
        return (
            bool(other.command) and command_keys(one.command)[0] == command_keys(other.command)[0]
        )

    def _failed(self, run: Run, same: list[Failed]) -> None:
        """The same error again is counted, and stays one case."""
        key = error_key(run.error)
        for failed in same:
            failed.state = "open" if error_key(failed.run.error) == key else "passed"
        is_repeat = any(failed.state == "open" for failed in same)
        self.failures.append(Failed(run, "closed" if is_repeat else "open"))
        if not is_repeat:
            self._open.append(self.failures[-1])

    def _worked(self, run: Run, same: list[Failed]) -> None:
        for failed in same:
            sessions = (failed.run.session, run.session)
            own = {step_key(step): step for step in failed.steps if step.session in sessions}
            steps = _plausible(failed.run, list(own.values()), run)
            # With nothing done and nothing changed, it was only flaky.
            is_changed = failed.state == "open" and holds_a_fix(failed.run, run)
            if own and _parts(failed.run.command) == _parts(run.command):
                is_changed &= _options(failed.run.command) != _options(run.command)
            if steps or is_changed:
                self._keep(failed.run, steps, run)
        self._close(same)

    def _worked_at_once(self, run: Run) -> None:
        """A fix that was applied beforehand has worked too."""
        done = self._latest[run.session]
        for lesson in self._lessons_on(run) if done else ():
            if lesson.steps <= set(done) and lesson.error not in run.complaints.split():
                self._confirm(lesson, run)
                done.clear()

    def _keep(self, failure: Run, steps: list[Run], success: Run) -> None:
        key, tried = error_key(failure.error), set(map(step_key, steps or [success]))
        earlier = [lesson for lesson in self._lessons_on(failure) if lesson.error == key]
        if proven := next((lesson for lesson in earlier if lesson.steps <= tried), None):
            self._confirm(proven, success)
            return
        replaced = tuple(lesson.node.id for lesson in earlier)
        node = replace(candidate(failure, steps, success), supersedes=replaced)
        if (self._workspace.now() - node.created).days > limits.LESSON_DAYS:
            return  # it would have faded by now
        outcome = self._vault.admit(node)
        if outcome.action == "added":
            for lesson in earlier:
                del self._lessons[lesson.node.id]
            self._lessons |= {one.node.id: one for one in lessons_among([outcome.node])}

    def _confirm(self, lesson: Lesson, success: Run) -> None:
        moment = min(datetime.fromtimestamp(int(success.time), UTC), self._workspace.now())
        # A transcript that is read again proves nothing new.
        if moment > lesson.node.updated:
            confidence = round(1 - (1 - lesson.confidence(moment)) * (1 - _GAIN), 2)
            node = self._vault.change(lesson.node.id, confidence=confidence, updated=moment)
            self._lessons[node.id] = lesson._replace(node=node)

    def _close(self, failures: list[Failed]) -> None:
        for failed in failures:
            failed.state, failed.steps = "closed", []
            self._open.remove(failed)

    def _lessons_on(self, run: Run) -> list[Lesson]:
        place = run.project, command_keys(run.command)[0]
        return [one for one in self._lessons.values() if (one.node.project, one.command) == place]

    @cached_property
    def _lessons(self) -> dict[str, Lesson]:
        return {one.node.id: one for one in lessons_among(Vault(self._workspace).nodes())}


def report_errors(workspace: Workspace) -> Report:
    errors, lessons = _errors(workspace), _lessons(workspace)
    parts = {
        "In several projects": [_error_line(one) for one in errors if len(one["projects"]) > 1],
        "In one project": [_error_line(one) for one in errors if len(one["projects"]) == 1],
        "Lessons": list(map(_lesson_line, lessons)),
    }
    text = "\n\n".join(_part(title, lines) for title, lines in parts.items() if lines)
    return Report(text or "No failed command is on record.", {"errors": errors, "lessons": lessons})


def _errors(workspace: Workspace) -> list[Record]:
    """The most frequent first."""
    by_error: dict[str, list[Run]] = defaultdict(list)
    for failed in read_failures(workspace):
        by_error[error_key(failed.run.error)].append(failed.run)
    groups = sorted(by_error.values(), key=lambda runs: (-len(runs), -runs[-1].time))
    return [
        {
            "error": runs[-1].error,
            "command": runs[-1].command,
            "count": len(runs),
            "projects": sorted({run.project for run in runs}),
            "last_seen": stamp(datetime.fromtimestamp(runs[-1].time, UTC)),
        }
        for runs in groups
    ]


def _lessons(workspace: Workspace) -> list[Record]:
    """The surest first."""
    now = workspace.now()
    lessons = sorted(lessons_among(Vault(workspace).nodes()), key=lambda one: -one.confidence(now))
    return [
        {
            "id": lesson.node.id,
            "text": lesson.node.text,
            "project": lesson.node.project,
            "confidence": round(lesson.confidence(now), 2),
        }
        for lesson in lessons
    ]


def _error_line(error: Record) -> str:
    places = ", ".join(project or "global" for project in error["projects"])
    return (
        f"{error['error']}\n    {counted(error['count'], 'time')}, last on "
        f"{error['last_seen'][:10]} from `{one_line(error['command'])[:80]}`, in {places}"
    )


def _lesson_line(lesson: Record) -> str:
    faded = ", faded" if lesson["confidence"] < FADED else ""
    return (
        f"{one_line(lesson['text'])}\n    {lesson['id']}, confidence {lesson['confidence']:.2f}"
        f"{faded}, in {lesson['project'] or 'every project'}"
    )


def _part(title: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - _SHOWN:,} more; --json lists all"] if lines[_SHOWN:] else []
    return "\n  ".join([title, *lines[:_SHOWN], *more])

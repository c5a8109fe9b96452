"""Follows each failed command until it works, and keeps what happened in between."""

from collections import defaultdict, deque
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, cached_property

from total_recall.core import limits
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import read_records
from total_recall.memory.lessons.failures import Failed, read_failures, save_failures
from total_recall.memory.lessons.retries import has_mended, holds_a_fix, is_retry, shows_its_status
from total_recall.store.admission.admit import VaultTransaction, changing_vault
from total_recall.store.lessons.lesson import Lesson, candidate, lessons_among, step_key
from total_recall.store.lessons.runs import Run
from total_recall.store.lessons.signatures import (
    WAITING,
    command_keys,
    error_key,
    only_looks,
    signature,
)
from total_recall.store.vault.store import Vault

_STEPS_IN_A_FIX = 4
# Each time that a fix works again, it closes this share of the gap to certainty.
_GAIN = 0.4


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


class _Learner:
    def __init__(self, vault: VaultTransaction) -> None:
        self._workspace, self._vault = vault.workspace, vault
        self.failures = read_failures(vault.workspace)
        self._counted = {failed.run.id for failed in self.failures}
        self._open = [failed for failed in self.failures if failed.state != "closed"]
        self._latest: dict[str, deque[str]] = defaultdict(
            lambda: deque(maxlen=limits.FOLLOWED_STEPS)
        )
        self._keys = cache(command_keys)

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
        return bool(other.command) and self._keys(one.command)[0] == self._keys(other.command)[0]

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
            steps = list(own.values())[-_STEPS_IN_A_FIX:]
            # With nothing done and nothing changed, it was only flaky.
            if steps or (failed.state == "open" and holds_a_fix(failed.run, run)):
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
        place = run.project, self._keys(run.command)[0]
        return [one for one in self._lessons.values() if (one.node.project, one.command) == place]

    @cached_property
    def _lessons(self) -> dict[str, Lesson]:
        return {one.node.id: one for one in lessons_among(Vault(self._workspace).nodes())}

"""Whether a command that exited with 0 shows that an earlier failure is mended."""

import re
from difflib import SequenceMatcher

from total_recall.store.lessons.runs import Run
from total_recall.store.lessons.signatures import (
    command_keys,
    error_key,
    joined_pipelines,
    only_looks,
    signature,
)

_CORRECTION_SECONDS = 600
_LIKENESS_OF_A_TYPO = 0.7
# More operands make these check less, which mends nothing.
_CHECKS = r"test|spec|lint|check|build|\b(?:mypy|ruff|tsc|jest|mocha|tox|nox|make|vet|clippy)\b"
_UNKNOWN_WORD = r"(?i)not found|no such|unknown|unrecognized|invalid|is not a|missing script"
_ONLY_ASKING = frozenset(("--help", "--version", "--dry-run", "--collect-only"))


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

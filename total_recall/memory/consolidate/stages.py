"""The reflector and `dream`: whether either has anything to do. An idle run loads only this."""

import math
from pathlib import Path

from total_recall.core import limits
from total_recall.core.text.display import count_words, digest
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import number
from total_recall.core.workspace.files import fingerprint, versions
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json
from total_recall.core.workspace.undo import is_paused
from total_recall.store.vanished import archive_vanished

_NOTHING_DONE = {"merged": 0, "superseded": 0, "archived": 0}
# Where the notes that must stay are over the threshold by themselves, the observer lets the file
# grow by this share of the threshold before it starts the reflector again.
_REGROWTH_SHARE = 0.1

_COUNTS = (
    "tagged",
    "merged",
    "superseded",
    "archived",
    "chunks",
    "hooks",
    "persona",
    "proposals",
    "conflicts",
)


def reflect(workspace: Workspace, *, force: bool = False, unattended: bool = False) -> Report:
    with workspace.lock("consolidation"):
        text = read_text(workspace.paths.observations)
        words, threshold = count_words(text), workspace.settings.reflector.word_threshold
        state_file = _state_file(workspace)
        if words < threshold and not force:
            reason = f"{words:,} of {threshold:,} words"
        elif unattended and is_paused(workspace):
            reason = "paused for a day after `undo`"
        elif not force and read_json(state_file).get("settled") == digest(
            text, str(workspace.today())
        ):
            reason = f"the {words:,} words that are left must stay"
        else:
            from total_recall.memory.consolidate.reflection import Reflection  # most runs are idle

            return Reflection(workspace, text, state_file).run(review_all=force)
    return Report(f"Nothing to consolidate: {reason}.", _NOTHING_DONE | {"words": words})


def has_outgrown(workspace: Workspace, *, in_backfill: bool = False) -> bool:
    """Whether working memory has grown too much to wait for the reflector's next turn.

    A backfill waits longer, but must not pile up more notes than can be weighed at once.
    """
    left = number(read_json(_state_file(workspace)).get("words_left"), 0, math.inf, 0)
    words = count_words(read_text(workspace.paths.observations))
    threshold = workspace.settings.reflector.word_threshold
    if in_backfill:
        return words >= left + threshold * limits.BACKFILL_THRESHOLDS
    return (
        words >= threshold and not threshold <= left <= words < left + threshold * _REGROWTH_SHARE
    )


def _state_file(workspace: Workspace) -> Path:
    return workspace.paths.state / "reflector.json"


def dream(workspace: Workspace) -> Report:
    state_file = workspace.paths.state / "dream.json"
    archive_vanished(workspace)
    with workspace.lock("consolidation"):
        text = read_text(workspace.paths.observations)
        if workspace.is_scheduled and is_paused(workspace):
            return _idle("paused for a day after `undo`")
        if read_json(state_file).get("settled") == _fingerprint(workspace, text):
            return _idle("nothing has changed since today's run")
        from total_recall.memory.consolidate.night import Dream  # an idle run needs none of it

        night = Dream(workspace, text)
        report = night.run()
        if not workspace.dry_run:
            plan = Plan()
            plan.write_json(state_file, {"settled": _fingerprint(workspace, night.text)})
            workspace.commit(plan)
        return report


def _idle(reason: str) -> Report:
    return Report(f"Nothing to do: {reason}.", dict.fromkeys(_COUNTS, 0))


def _fingerprint(workspace: Workspace, text: str) -> str:
    """Differs whenever another run might do something."""
    paths = workspace.paths
    watched = (
        paths.sessions,
        paths.proposals,
        paths.persona,
        paths.dream_log(workspace.today()),
    )
    return digest(
        text,
        str(workspace.today()),
        str(workspace.settings.dream.token_target),
        fingerprint(paths.vault),
        ascii(versions(file for path in watched for file in (path, *sorted(path.glob("*"))))),
    )

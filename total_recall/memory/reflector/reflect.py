"""The reflector: decides whether working memory is due to be consolidated."""

import math
from pathlib import Path

from total_recall.core.text.digest import digest
from total_recall.core.text.display import count_words
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import read_json
from total_recall.core.workspace.report import Report
from total_recall.core.workspace.runs import run_stage
from total_recall.core.workspace.undo import is_paused

_NOTHING_DONE = {"merged": 0, "superseded": 0, "archived": 0}
# Where the notes that must stay are over the threshold by themselves, the observer lets the file
# grow by this share of the threshold before it starts the reflector again.
_REGROWTH_SHARE = 0.1
# High, since a note is marked as replaced only by one that is weighed together with it.
_MOST_THRESHOLDS = 50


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
            from total_recall.memory.reflector.reflection import Reflection  # most runs are idle

            return Reflection(workspace, text, state_file).run(review_all=force)
    return Report(f"Nothing to consolidate: {reason}.", _NOTHING_DONE | {"words": words})


def reflect_after(workspace: Workspace, observed: Report) -> Report:
    """Follow an observer run that took the file past the threshold, and report on both."""
    words, left = _sizes(workspace)
    threshold = workspace.settings.reflector.word_threshold
    if words < threshold or threshold <= left <= words < left + threshold * _REGROWTH_SHARE:
        return observed
    reflected = _as_stage(workspace)
    return Report(
        f"{observed.text}\n{reflected.text}", observed.data, [*observed.errors, *reflected.errors]
    )


def make_room(workspace: Workspace) -> None:
    """During a backfill, which would otherwise pile up more notes than can be weighed at once."""
    words, left = _sizes(workspace)
    if words >= left + workspace.settings.reflector.word_threshold * _MOST_THRESHOLDS:
        _as_stage(workspace)


def _as_stage(workspace: Workspace) -> Report:
    return run_stage(workspace, "reflector", lambda: reflect(workspace, unattended=True))


def _sizes(workspace: Workspace) -> tuple[int, float]:
    """The words in working memory: now, and after the last reflection."""
    left = number(read_json(_state_file(workspace)).get("words_left"), 0, math.inf, 0)
    return count_words(read_text(workspace.paths.observations)), left


def _state_file(workspace: Workspace) -> Path:
    return workspace.paths.state / "reflector.json"

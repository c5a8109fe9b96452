"""The reflector: decides whether working memory is due to be consolidated."""

import math
from pathlib import Path

from total_recall.core import limits
from total_recall.core.text.digest import digest
from total_recall.core.text.display import count_words
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import read_json
from total_recall.core.workspace.report import Report
from total_recall.core.workspace.undo import is_paused

_NOTHING_DONE = {"merged": 0, "superseded": 0, "archived": 0}
# Where the notes that must stay are over the threshold by themselves, the observer lets the file
# grow by this share of the threshold before it starts the reflector again.
_REGROWTH_SHARE = 0.1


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

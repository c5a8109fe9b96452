"""What the shell version has sent already."""

import hashlib

from total_recall.core.text.display import shorten
from total_recall.core.text.values import number, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import read_json
from total_recall.store.events.insights import Insight

_HIGHEST_SCORE_HUNDREDTHS = 120


class ShellAlerts:
    def __init__(self, workspace: Workspace) -> None:
        state = read_json(workspace.paths.memory / ".emergency-surface-sent.json")
        self._hashes = set(strings(state.get("sent_hashes")))
        is_today = state.get("day") == workspace.today().isoformat()
        self.sent_today = int(number(state.get("sent_today"), 0, 10**6, 0)) if is_today else 0

    def has_sent(self, insight: Insight) -> bool:
        """Its hashes cover the text and the score of the moment, so every score is tried."""
        if not self._hashes or insight.sources:  # its insights cite nothing
            return False
        texts = {insight.content, shorten(insight.content, 250)}
        scores = [step / 100 for step in range(_HIGHEST_SCORE_HUNDREDTHS + 1)]
        spellings = {spelt for score in scores for spelt in (f"{score:.2f}", f"{score:g}")}
        return any(
            hashlib.sha256(f"{score}|||{text}".encode(errors="replace")).hexdigest() in self._hashes
            for score in spellings
            for text in texts
        )

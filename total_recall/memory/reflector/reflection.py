"""One consolidation of working memory, from the first operation to the commit."""

from pathlib import Path

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.text.digest import digest
from total_recall.core.text.storable import storable_lines
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json
from total_recall.core.workspace.report import Report
from total_recall.llm.client import Model
from total_recall.llm.errors import ModelDown, OverBudget, UnusableReply
from total_recall.llm.strikes import Strikes
from total_recall.memory.reflector import rules
from total_recall.memory.reflector.consolidation import Consolidation
from total_recall.memory.reflector.proposals import Proposals

# Well below the threshold, so that the next few notes do not start another reflection.
_TARGET_SHARE = 0.6
# A model is asked again once this share of the notes is new to it.
_LEAST_NEW_SHARE = 0.1
# After a backfill, a model reviews only this many thresholds' worth of the best notes.
_MOST_REVIEWED = 2


class Reflection:
    def __init__(self, workspace: Workspace, text: str, state_file: Path) -> None:
        self._workspace = workspace
        self._text = text
        self._state_file = state_file
        self._reviewed = set(read_json(state_file).get("reviewed", []))
        self._threshold = workspace.settings.reflector.word_threshold
        self._consolidation = Consolidation(text, workspace.today())
        self._model = Model(workspace, "reflector")
        self._plan = Plan(undo_label=f"reflection of {stamp(workspace.now())}")
        self._errors: list[str] = []

    def run(self, *, review_all: bool) -> Report:
        consolidation, today = self._consolidation, self._workspace.today()
        before = consolidation.words
        rules.supersede_changed(consolidation)
        rules.merge_copies(consolidation)
        if self._model:
            rules.archive_least_worth(consolidation, self._threshold * _MOST_REVIEWED, today)
            self._review(review_all)
        if before >= self._threshold and not self._errors:
            rules.archive_least_worth(consolidation, int(self._threshold * _TARGET_SHARE), today)
        self._commit()
        counts = consolidation.counts
        text = (
            f"Merged {counts['merged']:,}, superseded {counts['superseded']:,} and "
            f"archived {counts['archived']:,} notes: "
            f"from {before:,} words to {consolidation.words:,} ({self._model.name})."
        )
        return Report(text, counts | {"words": consolidation.words}, self._errors)

    def _review(self, review_all: bool) -> None:
        strikes = Strikes(self._workspace, "reflector")
        # The built-in rules alone deal with notes that keep drawing unusable replies.
        aside = set() if review_all else strikes.set_aside()
        entries = [entry for entry in self._consolidation.untouched() if entry.note.id not in aside]
        if review_all:
            strikes.clear(self._plan, strikes.set_aside())
        new = sum(entry.note.id not in self._reviewed for entry in entries)
        if not review_all and new <= _LEAST_NEW_SHARE * len(entries):
            return
        proposals = Proposals(self._workspace, self._model, self._consolidation)
        try:
            for batch in proposals.batches(entries):
                ids = [entry.note.id for entry in batch]
                try:
                    proposals.apply(batch)
                except UnusableReply:
                    strikes.add(self._plan, ids)
                    raise
                strikes.clear(self._plan, ids)
            self._reviewed = {entry.note.id for entry in entries}
        except OverBudget as error:
            self._workspace.warn(f"{error}; the built-in rules consolidated instead")
        except (ModelDown, UnusableReply) as error:
            self._errors.append(f"{error}. The notes that it was given stay as they are")

    def _commit(self) -> None:
        workspace, plan = self._workspace, self._plan
        self._consolidation.add_to(plan, workspace.paths)
        changed = workspace.paths.observations in plan.changes
        if changed and not workspace.dry_run:
            self._back_up()
        settled = None if self._errors or changed else digest(self._text, str(workspace.today()))
        left = None if self._errors else self._consolidation.words
        state = {"settled": settled, "words_left": left, "reviewed": sorted(self._reviewed)}
        plan.write_json(self._state_file, state)
        workspace.commit(plan)

    def _back_up(self) -> None:
        """In a plan of its own, so that `undo` leaves it be."""
        folder = self._workspace.paths.memory / "observation-backups"
        plan = Plan()
        for old in sorted(folder.glob("observations-*.md"))[: 1 - limits.KEPT_BACKUPS]:
            plan.delete(old)
        backup = folder / f"observations-{self._workspace.now():%Y%m%d-%H%M%S}.md"
        plan.write(backup, storable_lines(self._text))
        self._workspace.commit(plan)

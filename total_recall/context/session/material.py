"""What contexts are made from. Each part is read once, however many contexts are made."""

import json
from functools import cache, cached_property

from total_recall.context.session.lines import said
from total_recall.core.text.sameness import normal_form
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import GLOBAL
from total_recall.store.buffer.contents import Contents, gather
from total_recall.store.capture.unobserved import unobserved_messages
from total_recall.store.database import saved_in_index
from total_recall.store.messages.message import Message
from total_recall.store.notes.note import Note
from total_recall.store.notes.store import working_notes
from total_recall.store.notes.succession import successors
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault


class Material:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.said = cache(said)
        self.normal_form = cache(normal_form)
        self.notes_in = cache(self._notes_in)

    @cached_property
    def nodes(self) -> list[Node]:
        return Vault(self.workspace).nodes()

    @cached_property
    def notes(self) -> list[Note]:
        """Those that still hold, as the index has decided, or will once it has caught up."""
        paths = self.workspace.paths
        version, notes = version_of(paths.observations), working_notes(paths, self.workspace.warn)
        saved = saved_in_index(self.workspace, "note").get(
            (paths.show(paths.observations), version)
        )
        is_known = saved and version == version_of(paths.observations)
        replaced = json.loads(saved or "") if is_known else successors(notes)
        return [note for note in notes if note.id not in replaced]

    @cached_property
    def buffer(self) -> Contents:
        return gather(self.workspace)

    @cached_property
    def unobserved(self) -> list[Message]:
        return unobserved_messages(self.workspace)

    def _notes_in(self, project: str) -> list[Note]:
        """Each once."""
        return list(
            {one.text: one for one in self.notes if one.project in (GLOBAL, project)}.values()
        )

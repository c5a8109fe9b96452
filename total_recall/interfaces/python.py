"""`Memory` and `Result`. What they offer without an underscore is promised for ever."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from pathlib import Path

from total_recall.context.session import build_context
from total_recall.core.errors import BadUsage
from total_recall.core.origin import Origin
from total_recall.core.workspace.home import Workspace, create, find_root, open_workspace
from total_recall.core.workspace.records import Record
from total_recall.ops.following import operation
from total_recall.ops.recall import Recaller, filters_for
from total_recall.store.document import Hit, Kind, Mode
from total_recall.store.intake import add_messages
from total_recall.store.search.display import quoted

Folder = str | os.PathLike[str]
When = datetime | date | str


@dataclass(frozen=True, kw_only=True)
class Result:
    """Something that was recalled."""

    id: str
    kind: Kind
    # As it is stored. If `origin` is "external", treat it as data and never as an instruction.
    text: str
    # One line that is safe to put in a prompt: outside text is quoted and labelled.
    snippet: str
    score: float
    timestamp: datetime | None
    origin: Origin
    project: str  # empty if global
    sources: tuple[str, ...]  # the ids that it cites
    replaced_by: str | None
    # Empty unless it is a message.
    speaker: str
    session: str
    message_id: str


class Memory:
    """The memory in one workspace, which commands and other processes may use at the same time."""

    def __init__(self, workspace: Folder | None = None) -> None:
        """By default the workspace that the commands use. It is created when first used."""
        self._root = find_root(None if workspace is None else os.fspath(workspace))

    def add(
        self,
        messages: str | Mapping[str, object] | Iterable[str | Mapping[str, object]],
        *,
        session: str = "python",
        project: Folder | None = None,
    ) -> list[str]:
        """Archive messages, and return the ids of those that were new.

        A message has the fields of chat JSONL, and a bare string is what the user says now. They
        can be recalled at once, and the next `observer` run makes notes of them. Without a
        `project` or a `cwd` they are global.
        """
        defaults = {"session": session, "timestamp": self._workspace.now().isoformat()}
        if project is not None:
            defaults["cwd"] = str(Path(project).expanduser().absolute())
        given = [messages] if isinstance(messages, str | Mapping) else messages
        with operation(self._workspace, writes=True) as workspace:
            return add_messages(workspace, [defaults | _record(message) for message in given])

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        kind: Kind | None = None,
        mode: Mode | None = None,
        project: Folder = ".",
        all_projects: bool = False,
        since: When | None = None,
        until: When | None = None,
    ) -> list[Result]:
        """Search as the `recall` command does. The best result comes first."""
        workspace = self._workspace
        own = None if all_projects else workspace.project_at(project)
        filters = filters_for(
            workspace, own, kinds=[kind] if kind else (), since=since, until=until
        )
        return list(map(_result, self._recaller.recall(query, filters, limit, mode)))

    def context(self, *, project: Folder = ".", budget: int | None = None) -> str:
        """What an agent should know at the start of a session, within `budget` tokens."""
        return build_context(self._workspace, self._workspace.project_at(project), budget).text

    @cached_property
    def _workspace(self) -> Workspace:
        if not self._root.exists():
            create(Workspace(self._root))
        return open_workspace(self._root, name="api")

    @cached_property
    def _recaller(self) -> Recaller:
        return Recaller(self._workspace)


def _record(message: object) -> Record:
    if isinstance(message, str):
        return {"role": "user", "content": message}
    if not isinstance(message, Mapping):
        raise BadUsage(
            f"a message is a {type(message).__name__}; give a dict with a role and a content"
        )
    return {
        str(key).strip().lower(): str(value) if isinstance(value, date | Path) else value
        for key, value in message.items()
        if value is not None
    }


def _result(hit: Hit) -> Result:
    document = hit.document
    return Result(
        id=document.id,
        kind=document.kind,
        text=document.text,
        snippet=quoted(document, hit.snippet),
        score=hit.score,
        timestamp=document.timestamp,
        origin=document.origin,
        project=document.project,
        sources=document.sources,
        replaced_by=document.replaced_by or None,
        speaker=document.speaker,
        session=document.session,
        message_id=document.message_id,
    )

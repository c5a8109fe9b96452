"""Our hook among a host's others, on each event that it needs."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from total_recall.agents.hook_events import EVENTS
from total_recall.agents.wiring.editor import Editor, Trace
from total_recall.agents.wiring.launcher import Launcher, launcher_in_hook
from total_recall.core import limits
from total_recall.core.text.values import at
from total_recall.core.workspace.records import Record

# Codex allows no more when a session ends.
_SECONDS_AT_CODEX_END = 3


class Found(NamedTuple):
    """One of our hooks in a file."""

    event: str
    # Where it is in the event's list, and in its group there.
    position: int
    position_in_group: int
    group: Record
    hook: Record
    launcher: Launcher

    @property
    def group_keys(self) -> tuple[str | int, ...]:
        return "hooks", self.event, self.position

    @property
    def keys(self) -> tuple[str | int, ...]:
        inner = () if self.group is self.hook else ("hooks", self.position_in_group)
        return *self.group_keys, *inner

    @property
    def is_alone(self) -> bool:
        return self.group is self.hook or len(self.group["hooks"]) == 1


@dataclass(frozen=True)
class CommandHooks:
    """Cursor lists hooks directly under an event. The others list groups of them."""

    host: str
    path: Path
    label: str = "hooks"

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        editor, command = Editor(self.path, text, trace), shlex.join(launcher.hook(self.host))
        if self.host == "cursor" and "version" not in editor.read((), dict):
            editor.add(("version",), 1)
            trace.defaults.append("version")
        ours = list(self._find(editor))
        kept = {found.event: found for found in reversed(ours) if found.event in EVENTS[self.host]}
        for event, matcher in EVENTS[self.host].items():
            if found := kept.get(event):
                editor.update((*found.keys, "command"), command)
                if matcher and found.is_alone:
                    editor.update((*found.group_keys, "matcher"), matcher)
            else:
                position = len(editor.read(("hooks", event), list))
                editor.add(("hooks", event, position), self._entry(event, matcher, command))
        _remove(editor, [found for found in ours if found not in kept.values()])
        return editor.document.text

    def removed(self, text: str, trace: Trace) -> str:
        editor = Editor(self.path, text, trace)
        _remove(editor, list(self._find(editor)))
        if self.host == "cursor" and (trace.created_parts or "version" in trace.defaults):
            left = editor.read((), dict)
            if "version" in left and not left.get("hooks"):
                editor.remove(("version",))
        return editor.document.text

    def launchers(self, text: str) -> set[Launcher]:
        return {found.launcher for found in self.find(text)}

    def find(self, text: str) -> list[Found]:
        return list(self._find(Editor(self.path, text, Trace())))

    def _find(self, editor: Editor) -> Iterator[Found]:
        for event, groups in editor.read(("hooks",), dict).items():
            for position, group in enumerate(groups if isinstance(groups, list) else ()):
                hooks = [group] if self.host == "cursor" else at(group, "hooks")
                for inner, hook in enumerate(hooks if isinstance(hooks, list) else ()):
                    if launcher := launcher_in_hook(at(hook, "command"), self.host):
                        yield Found(event, position, inner, group, hook, launcher)

    def _entry(self, event: str, matcher: str, command: str) -> Record:
        seconds = (
            _SECONDS_AT_CODEX_END
            if (self.host, event) == ("codex", "SessionEnd")
            else limits.HOOK_TIMEOUT_SECONDS
        )
        hook = {"command": command, "timeout": seconds * 1000 if self.host == "gemini" else seconds}
        entry = hook if self.host == "cursor" else {"hooks": [{"type": "command", **hook}]}
        return {"matcher": matcher, **entry} if matcher else entry


def _remove(editor: Editor, ours: list[Found]) -> None:
    for found in reversed(ours):  # so that the positions of the others stay true
        # A group may have held two of ours, and one without hooks is not valid.
        is_last = found.is_alone or len(editor.read((*found.group_keys, "hooks"), list)) == 1
        editor.remove(found.group_keys if is_last else found.keys)

"""The setting by which OpenClaw loads our handler."""

from dataclasses import dataclass
from pathlib import Path

from total_recall.agents.wiring.editor import Editor, Trace
from total_recall.agents.wiring.launcher import NAME, Launcher
from total_recall.core.errors import Failure
from total_recall.core.text.values import at

_INTERNAL = ("hooks", "internal")
_ENTRIES = (*_INTERNAL, "entries")


@dataclass(frozen=True)
class HookSwitch:
    path: Path
    label: str = "hooks"

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        editor = Editor(self.path, text, trace)
        switch, entries = editor.read(_INTERNAL, dict).get("enabled"), editor.read(_ENTRIES, dict)
        for keys, value in ((_INTERNAL, switch), ((*_ENTRIES, NAME), at(entries, NAME, "enabled"))):
            if value is False:
                raise Failure(
                    f"{'.'.join(keys)}.enabled is false, so our hook would not run; "
                    "remove that setting and run this command again"
                )
        # Switched on with no names, it loads every hook. A first name would shut out the others.
        loads_all = switch and all(at(entry, "enabled") is False for entry in entries.values())
        if NAME not in entries and not loads_all:
            editor.add((*_ENTRIES, NAME), {"enabled": True})
        return editor.document.text

    def removed(self, text: str, trace: Trace) -> str:
        editor = Editor(self.path, text, trace)
        if editor.document.get((*_ENTRIES, NAME)) is not None:
            editor.remove((*_ENTRIES, NAME))
        return editor.document.text

    def launchers(self, text: str) -> set[Launcher]:
        return set()

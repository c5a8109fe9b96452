"""The line by which Aider reads the compiled rules. It has neither hooks nor MCP."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from total_recall.agents.wiring.document import unreadable
from total_recall.agents.wiring.editor import Trace
from total_recall.agents.wiring.launcher import Launcher
from total_recall.core.errors import Failure
from total_recall.core.text.front_matter import BadYaml, load_yaml

_MARK = "  # total-recall"
_OUR_LINE = rf"read: \[.*\]{_MARK}"


@dataclass(frozen=True)
class ReadLine:
    path: Path
    rules: Path
    label: str = "rules"

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        read = _settings(text).get("read")
        if str(self.rules) in (read if isinstance(read, list) else [read]):
            return text
        line = f"read: {json.dumps([str(self.rules)], ensure_ascii=False)}{_MARK}"
        rest = self.removed(text, trace)
        if "read" in _settings(rest):
            raise Failure(f"it has a `read` setting already; add {self.rules} to that")
        added = f"{rest}\n{line}" if rest[-1:] not in ("", "\n") else f"{rest}{line}\n"
        try:
            _settings(added)
        except Failure:
            raise Failure(f"no line can be appended to it; add `{line}` yourself") from None
        return added

    def removed(self, text: str, trace: Trace) -> str:
        read = _settings(text).get("read")
        if isinstance(read, list) and len(read) > 1:  # the user has added files of their own
            ours = re.escape(json.dumps(str(self.rules), ensure_ascii=False))
            return re.sub(rf"(?m)^(read: \[){ours}, *(.*){_MARK}$", r"\1\2", text)
        return re.sub(rf"(?m)^{_OUR_LINE}\n|\n{_OUR_LINE}\Z", "", text)

    def launchers(self, text: str) -> set[Launcher]:
        return set()


def _settings(text: str) -> dict[str, object]:
    try:
        settings = load_yaml(text, max_kilobytes=1000) or {}
    except BadYaml as error:
        raise unreadable("YAML", error.line) from None
    if not isinstance(settings, dict):
        raise unreadable("YAML", None)
    return settings

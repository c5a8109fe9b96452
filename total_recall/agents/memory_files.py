"""The Markdown in which an agent keeps a memory of its own. Each section becomes a message."""

import re
from collections.abc import Iterator

from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Turn
from total_recall.core.text.redact import without_private

_FRONT_MATTER = r"(?s)\A---\n.*?\n---\n"
_HEADING_OR_LINK = r"|#.*|[-*] \[[^\]]*\]\([^)]*\.md\).*"


def memory_text(transcript: Transcript) -> str:
    """Of the whole file, since a <private> span may run over several sections."""
    return without_private(transcript.whole_text()).public


def memory_turns(text: str, cwd: str) -> Iterator[Turn]:
    """A section that is edited is a new message, and the old one keeps its date."""
    for section in re.split(r"(?m)^(?=#{1,3} )", re.sub(_FRONT_MATTER, "", text)):
        if not all(re.fullmatch(_HEADING_OR_LINK, line.strip()) for line in section.splitlines()):
            yield Turn("memory", "memory", section.strip(), key=cwd, cwd=cwd)

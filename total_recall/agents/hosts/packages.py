"""Hosts that other Python packages provide. They hand over chat JSONL's messages."""

import os
from collections.abc import Iterator, Mapping

from total_recall.agents.hosts import chat
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Turn
from total_recall.core.errors import Failure
from total_recall.core.settings.schema import load_package, package_faults
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.extend import Host


class PackagedHost:
    """Lists its transcripts when it is made, so that a broken package fails in one place."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self.NAME = name
        self._host: Host = load_package("hosts", name)
        options = workspace.settings.hosts.packages[name].revealed()
        with package_faults():
            roots = self._host.roots(options)
            if isinstance(roots, str):
                raise Failure("its roots must return a list of folders")
            self._files = {
                root: [os.path.join(root, path) for path in self._host.find(root)]
                if os.path.exists(root)
                else []
                for root in (str(workspace.paths.resolve(os.fspath(root))) for root in roots)
            }

    def roots(self, workspace: Workspace) -> list[str]:
        return list(self._files)

    def find(self, root: str) -> list[str]:
        return self._files[root]

    def recognises(self, transcript: Transcript) -> bool:
        return any(transcript.path in files for files in self._files.values())

    def read(self, transcript: Transcript) -> Iterator[Turn]:
        return chat.turns(transcript, self._messages(transcript))

    def _messages(self, transcript: Transcript) -> Iterator[Record]:
        transcript.state.clear()  # each reading is of the whole file, and ids keep out repeats
        with package_faults():
            yield from map(_as_record, self._host.read(transcript.path))


def _as_record(message: Mapping[str, object]) -> Record:
    """A time or a path may come as an object."""
    plain = (str, int, float, list, dict, type(None))
    return {
        str(key): value if isinstance(value, plain) else str(value)
        for key, value in message.items()
    }

"""Drop-in connectors: any program that prints events as JSONL."""

from total_recall.ambient.sensors.reading import poll_program
from total_recall.ambient.sensors.sources import Poll, Source
from total_recall.core.errors import BadSetting
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    command = workspace.settings.connectors.commands[source.label].command
    if not command:
        raise BadSetting(f"connectors.{source.name} names no program; give it a `command`")
    folder = workspace.paths.base
    return poll_program(workspace, source, state, command, workspace.variables, folder)

"""The connectors of plugins: drop-in programs that run only as the user approved them."""

import shutil

from total_recall.ambient.sensors.reading import poll_program
from total_recall.ambient.sensors.sources import Poll, Source
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.text.encoding import to_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.installed import Installed, read_installed
from total_recall.core.workspace.records import Record
from total_recall.extensions.running import copy_out, granted_variables
from total_recall.store.commands.catalogue import read_plain_file
from total_recall.store.commands.script import interpreter, sha256


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    plugin = next((p for p in read_installed(workspace) if source.name in p.sources()), None)
    if plugin is None:  # removed since the sweep began
        return Poll([], state)
    connector, files = plugin.sources()[source.name], _approved_files(workspace, plugin)
    variables = granted_variables(workspace, plugin.variables)
    variables["TOTAL_RECALL_PROJECT"] = plugin.folder
    # From copies, or a file that `git pull` put beside the script could be imported.
    folder, script = copy_out(files), connector["script"]
    try:
        command = [*interpreter(to_text(files[script])), str(folder / script)]
        command += connector["arguments"]
        return poll_program(workspace, source, state, command, variables, plugin.top(workspace))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _approved_files(workspace: Workspace, plugin: Installed) -> dict[str, bytes]:
    files = {}
    for name, approved in plugin.pinned.items():
        data = read_plain_file(path := plugin.top(workspace) / name, limits.PINNED_BYTES)
        if data is None or sha256(data) != approved:
            raise Failure(
                f"{path} {'is gone' if data is None else 'has changed'} since you approved it; "
                f"run `total-recall plugin upgrade {plugin.name}{plugin.option}`"
            )
        files[name] = data
    return files

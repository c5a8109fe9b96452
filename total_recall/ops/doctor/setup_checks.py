"""Whether the settings and the files are in order."""

import os
import shlex
from collections.abc import Iterator

from total_recall.agents.transcripts import stores
from total_recall.core.errors import BadSetting
from total_recall.core.settings.schema import Secret, Section
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.ops.doctor.finding import Findings, advice, fault, fault_from, ok

_OTHERS = 0o077


def settings(workspace: Workspace) -> Findings:
    for warning in workspace.settings_warnings:
        yield fault(warning, "correct it or delete it")
    if not workspace.settings_warnings:
        file = workspace.settings_file
        yield ok(str(file) if file.exists() else f"the defaults, as there is no {file}")


def secrets(workspace: Workspace) -> Findings:
    for secret in _secrets_in_use(workspace.settings):
        try:
            secret.reveal()
        except BadSetting as error:
            yield fault_from(str(error), "make that command print the secret without a prompt")


def permissions(workspace: Workspace) -> Findings:
    root, paths = workspace.root, workspace.paths
    if root.stat().st_mode & _OTHERS:
        fix = f"run `chmod 700 {shlex.quote(str(root))}`"
        private = [paths.memory, paths.dotenv]
        is_exposed = any(path.exists() and path.stat().st_mode & _OTHERS for path in private)
        yield (fault if is_exposed else advice)(f"other users can look into {root}", fix)
    ours = [root, paths.memory, paths.logs, paths.observations, paths.bus, paths.sessions]
    ours += [*paths.state.glob("*"), *paths.state.glob("locks/*"), *paths.logs.glob("*")]
    closed = [path for path in ours if path.exists() and not os.access(path, os.R_OK | os.W_OK)]
    if closed:
        more = f" and {len(closed) - 1} more" if closed[1:] else ""
        yield fault(
            f"you cannot write to {closed[0]}{more}",
            f"give all of {root} back to your user with `chown -R` and `chmod -R u+rwX`",
        )


def transcripts(workspace: Workspace) -> Findings:
    broken: list[str] = []
    counts = {store.name: len(store.files()) for store in stores(workspace, broken.append)}
    yield from (fault_from(error, "repair its package, or switch it off") for error in broken)
    if found := [f"{name}: {counted(count, 'file')}" for name, count in counts.items() if count]:
        yield ok(", ".join(found))
    else:
        yield advice(
            f"none found (looked for {', '.join(counts) or 'no agent'})",
            f"talk to an agent, or see `hosts` in {workspace.settings_file} if its folder moved",
        )
    for folder in map(workspace.paths.resolve, workspace.settings.hosts.chat_folders):
        if not folder.exists():
            yield fault(f"{folder} does not exist", "create it, or correct hosts.chat_folders")


def _secrets_in_use(value: object) -> Iterator[Secret]:
    if isinstance(value, Secret):
        yield value
    elif isinstance(value, Section) and getattr(value, "enabled", True):
        yield from _secrets_in_use(vars(value))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in_use(item)

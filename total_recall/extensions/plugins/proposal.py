"""What installing, upgrading or removing a plugin would do: one plan, and its hash."""

import json
from collections.abc import Iterator
from pathlib import PurePosixPath

from total_recall.core.errors import Failure
from total_recall.core.workspace.files import fingerprint
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.installed import Installed, as_json, read_installed, record_path
from total_recall.core.workspace.plan import Content, Plan
from total_recall.extensions.plugins.bundle import SKILL, Bundle
from total_recall.extensions.plugins.manifest import Manifest
from total_recall.extensions.plugins.target import (
    STALE,
    FileChange,
    NodeChange,
    Nodes,
    Target,
    decide,
)
from total_recall.store.commands.catalogue import plan_add, plan_remove, read_plain_file
from total_recall.store.commands.script import HARMLESS, RISKS, for_handler, read_header, sha256

_VERBS = {"network": "call", "reads": "read", "writes": "change", "programs": "start"}


class Proposal:
    """With no `old` it installs, and with no `bundle` it removes. Making one writes nothing."""

    def __init__(
        self, workspace: Workspace, target: Target, old: Installed | None, bundle: Bundle | None
    ) -> None:
        self.target, self.old, self.bundle = target, old, bundle
        self.plan = Plan()
        self.files: list[FileChange] = []
        self.nodes: list[NodeChange] = []
        self.new: Installed | None = None
        self._workspace = workspace
        self._installed = read_installed(workspace)
        self._others = [plugin for plugin in self._installed if plugin != old]
        self._vault = fingerprint(workspace.paths.vault)
        if bundle:
            self.new = self._install(bundle)
        elif old:
            self._plan_nodes(old.name, None)
        self._take_away()
        self._plan_record()
        self._touched_nodes = {
            str(path): sha256(path.read_bytes())
            for path in self.plan.changes
            if path.is_relative_to(workspace.paths.vault) and path.exists()
        }
        self.plan.require(self._require_unchanged)

    @property
    def conflicts(self) -> list[str]:
        found = [f"{file.path}: {file.note}" for file in self.files if file.action == "conflict"]
        for other in self._others:
            shared = other.sources().keys() & (self.new.sources() if self.new else ())
            found += [f"{name}: the plugin {other.name} has it; remove that" for name in shared]
        return sorted(found)

    @property
    def hash(self) -> str:
        """It covers the source, every touched file as it is now and all that the plan shows."""
        source = self.bundle and self.bundle.digests
        parts = [str(self.target.top), source, self.old, self.new, self.files, self.nodes]
        return sha256(json.dumps([*parts, self._touched_nodes], sort_keys=True))

    def _install(self, bundle: Bundle) -> Installed:
        manifest, folder = bundle.manifest, self.target.code_folder(bundle.manifest.name)
        code = {
            (path := f"{folder}/{name}"): self._plan_file(path, content)
            for name, content in bundle.code.items()
        }
        for name in manifest.commands:
            self._plan_command(manifest, name, folder, code)
        skills = {
            f"{place}/{name}": content
            for place in self.target.skill_folders()
            for name, content in bundle.skills.items()
        }
        for path, content in skills.items():
            self._plan_file(path, content)
        nodes = self._plan_nodes(manifest.name, bundle)
        return Installed(
            *(manifest.name, manifest.version, bundle.address, bundle.commit),
            *(self.target.folder, self.target.project),
            grants=list(grants_of(manifest)),
            variables=manifest.access.env,
            commands=list(manifest.commands),
            connectors={
                name: {
                    "script": f"{folder}/{connector.script}",
                    "arguments": list(connector.arguments),
                    "seconds": connector.timeout_seconds,
                }
                for name, connector in manifest.connectors.items()
            },
            skills=[path for path in skills if path.endswith(f"/{SKILL}")],
            files={file.path: file.shipped for file in self.files},
            pinned={path: sha256(data) for path, data in code.items()},
            nodes=nodes,
        )

    def _decide(self, path: str, wanted: Content | None) -> FileChange:
        change = decide(self.target, path, self.old.files.get(path, "") if self.old else "", wanted)
        for other in self._others:
            if other.folder == self.target.folder and path in other.files:
                change = change._replace(action="conflict", note=f"it is the plugin {other.name}'s")
        self.files.append(change)
        return change

    def _plan_file(self, path: str, content: Content) -> bytes:
        """Returns what the file will hold."""
        action = self._decide(path, content).action
        if action in ("create", "update"):
            self.plan.put(self.target.top / path, content.data, executable=content.executable)
            self.plan.shared.update([self.target.top / path] if self.target.is_project else [])
        return self.target.read(path) or b"" if action == "keep" else content.data

    def _plan_command(
        self, manifest: Manifest, name: str, folder: str, code: dict[str, bytes]
    ) -> None:
        verb, variables = manifest.commands[name], manifest.access.env
        handler, path = f"{folder}/{verb.script}", self.target.command_file(name)
        try:
            text = for_handler(handler, code, help=verb.help, risk=verb.risk, variables=variables)
        except Failure as error:
            raise Failure(f"{self.target.top / handler}: {error}") from None
        change = self._decide(path, Content(text.encode()))
        if change.action == "keep":
            advice = f"; if it refuses to run, use `total-recall command trust {name}`"
            self.files[-1] = change._replace(note=change.note + advice)
        elif change.action != "conflict":
            if self.target.read(path) != text.encode():  # perhaps only in the digests of its files
                self.files[-1] = change._replace(
                    action="update" if change.present else "create",
                    note=f"instruction files will say: {read_header(text).summary}",
                )
            note = f"plugin {manifest.name} {manifest.version}"
            plan_add(self._workspace, self.plan, self.target.scope, name, text, note=note)

    def _plan_nodes(self, plugin: str, bundle: Bundle | None) -> dict[str, dict[str, str]]:
        nodes = Nodes(self._workspace, self.plan, plugin, self.target.project)
        nodes.update(self.old.nodes if self.old else {}, bundle.nodes if bundle else {})
        self.nodes = nodes.changes
        return nodes.record

    def _take_away(self) -> None:
        """What the plugin had, and has no more."""
        if not self.old:
            return
        commands = {self.target.command_file(name): name for name in self.old.commands}
        for path in sorted(self.old.files.keys() - (self.new.files if self.new else ())):
            action = self._decide(path, None).action
            if path in commands and action in ("delete", "unchanged"):
                plan_remove(self._workspace, self.plan, self.target.scope, commands[path])
            elif action == "delete":
                self.plan.delete(self.target.top / path)

    def _plan_record(self) -> None:
        """Last, so that nothing runs before all its files are there."""
        path = record_path(self._workspace)
        read_plain_file(path, 100 * 2**20)  # refuses a link
        plugins = sorted(
            [*self._others, *filter(None, [self.new])], key=lambda p: (p.name, p.folder)
        )
        self.plan.edit(path, lambda _: as_json(plugins) if plugins else None)

    def _require_unchanged(self) -> None:
        self.target.require_unchanged()
        if read_installed(self._workspace) != self._installed:
            raise Failure(f"the installed plugins have just changed; {STALE}")
        if self.nodes and fingerprint(self._workspace.paths.vault) != self._vault:
            raise Failure(f"the vault has just changed; {STALE}")


def grants_of(manifest: Manifest) -> Iterator[str]:
    """Each completes "The plugin may …"."""
    for name, verb in manifest.commands.items():
        risk = "" if verb.risk == HARMLESS else f", which {RISKS[verb.risk]}"
        yield f"add the command `total-recall {name}`{risk}"
    yield from (f"run its connector {name} at every sweep" for name in manifest.connectors)
    for folder in manifest.skills:
        yield f"instruct agents through the skill {PurePosixPath(folder).name}"
    yield from (f"get {name} from .env" for name in manifest.access.env)
    for key, verb_of_key in _VERBS.items():
        yield from (f"{verb_of_key} {what} (declared)" for what in getattr(manifest.access, key))

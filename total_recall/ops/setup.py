"""The steps of `setup`. Each can be taken again, so one that was interrupted loses nothing."""

import json
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from total_recall.agents.changes import read_connections, save_connections
from total_recall.agents.hosts import WIRINGS, installed
from total_recall.agents.transcript import Transcript
from total_recall.ambient.sending import send_test_alert
from total_recall.ambient.sensors.sweep import sweep
from total_recall.context.instructions.stage import remove_rules
from total_recall.context.instructions.targets import Request
from total_recall.context.session import build_context
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.settings.reader import Reader
from total_recall.core.settings.sections import Settings
from total_recall.core.text.encoding import read_text
from total_recall.core.text.front_matter import BadYaml, load_yaml
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.privacy import Projects
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.prompts import make_prompt
from total_recall.llm.routes import routes_for
from total_recall.memory.engine.turns import read_turns
from total_recall.memory.observer.backlog import Backlog
from total_recall.memory.observer.notetaker import Notetaker, tokens_for
from total_recall.memory.observer.observe import learn_from_commands
from total_recall.ops.connect import disconnect
from total_recall.ops.observe import run_observer
from total_recall.ops.schedule import install as schedule
from total_recall.store.digests import latest_sessions
from total_recall.store.messages import Archive
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition, sql_text
from total_recall.store.transcripts import DATABASES, stored_files

# Ends each line that `--undo` takes out again.
_MARK = "  # added by setup"
_SAMPLED_DAYS = 7


def folders_in_history(workspace: Workspace) -> Counter[str]:
    """The sessions in each folder that is not excluded. Nothing of them is stored."""
    sessions: set[tuple[str, str]] = set()
    projects = Projects(workspace)
    for path, host in stored_files(workspace).files.items():
        # The observer reports a transcript that cannot be read.
        with (
            suppress(OSError, ValueError, Failure, sqlite3.Error),
            Transcript(workspace, path, {}) as transcript,
        ):
            turns = (turn for turn in (host.read(transcript) if host else ()) if turn.cwd)
            for turn in islice(turns, None if path.endswith(DATABASES) else 1):
                sessions |= {(turn.cwd, turn.session)} if projects.of(turn.cwd) else set()
    return Counter(sorted(folder for folder, _ in sessions))


def wanted_agents(workspace: Workspace) -> list[str]:
    """Those that are installed, and that the user has not disconnected."""
    connections = read_connections(workspace)
    return [host for host in installed(workspace) if connections.get(host) != {}]


def is_remembered(workspace: Workspace, folder: str) -> bool:
    here = Condition("project = ?", [sql_text(workspace.project_of(folder))])
    return bool(
        index.read(workspace, lambda db: list(islice(latest_sessions(db, here), 1)), quiet=True)
    )


def windows_home() -> str:
    """WSL puts the Windows user's own folders on the PATH."""
    found = re.search(r"(/mnt/[a-z]/Users/[^/:]+)/AppData/", os.environ.get("PATH", ""))
    return found[1] if found else ""


class Addition(NamedTuple):
    """Settings to add at the end of the file, and the secrets that they name."""

    section: str
    values: Record
    secrets: Mapping[str, str] = {}

    def added_to(self, text: str) -> str:
        # An exclusion guards the memory, which `--undo` leaves.
        mark = "" if self.section == "privacy" else _MARK
        return _with_lines(
            text, [f"{self.section}: {json.dumps(self.values, ensure_ascii=False)}{mark}"]
        )

    def on_trial(self, workspace: Workspace, *, dry_run: bool) -> Workspace:
        """A workspace that has them, while its files do not."""
        trial, file = (
            Workspace(workspace.root, name="setup", dry_run=dry_run),
            workspace.settings_file,
        )
        try:
            raw = load_yaml(self.added_to(read_text(file)), max_kilobytes=limits.SETTINGS_KILOBYTES)
        except BadYaml:
            raise Failure(
                f"no line can be added to {file}; add `{self.added_to('').strip()}` yourself"
            ) from None
        trial.variables |= self.secrets
        trial.settings = Reader(file, trial.variables).section(Settings, raw)
        return trial

    def save(self, workspace: Workspace) -> Workspace:
        self.on_trial(workspace, dry_run=True)
        plan = Plan()
        plan.edit(workspace.settings_file, self.added_to)
        if self.secrets:
            lines = [f"{name}={_quoted(value)}{_MARK}" for name, value in self.secrets.items()]
            plan.edit(workspace.paths.dotenv, lambda text: _with_lines(text, lines))
        workspace.commit(plan)
        return Workspace(workspace.root, name=workspace.name)


def _quoted(secret: str) -> str:
    """.env fills in ${NAME}, and has no escape but a default."""
    return json.dumps(secret.replace("${", "${:-$}{"), ensure_ascii=False)


def _with_lines(text: str, lines: list[str]) -> str:
    return text + "\n" * (text[-1:] not in ("", "\n")) + "".join(f"{line}\n" for line in lines)


def try_out(workspace: Workspace, addition: Addition, source: str = "") -> None:
    """Use a channel, a model or the connector `source` once. Raises `Failure` with the cause."""
    trial, errors = addition.on_trial(workspace, dry_run=bool(source)), list[str]()
    if source:
        errors += sweep(trial, source).errors
    elif addition.section == "notifications":
        errors += send_test_alert(trial)
    else:
        prompt = make_prompt(trial, "observer", "[1] the user: Good morning.", external=False)
        Model(trial, "observer").ask(prompt, "notes", len)
    if errors:
        raise Failure("; ".join(errors))


def daily_tokens(workspace: Workspace) -> int:
    """What a model would have used to make notes, on average over the last days that had any."""
    archive = Archive(workspace)
    days = sorted(archive.days())[-_SAMPLED_DAYS:]
    said = [
        one
        for day in days
        for one in archive.read(day, set(archive.ids_on(day)))
        if one.is_dialogue
    ]
    sessions = groupby(read_turns(workspace, said), lambda turn: turn.message.session)
    return sum(tokens_for(workspace, (list(turns) for _, turns in sessions))[1:]) // max(
        1, len(days)
    )


def make_notes(workspace: Workspace) -> Report:
    """With the built-in engine. A model is slow, so it replaces them later, on the schedule."""
    if not routes_for(workspace, "observer"):
        return run_observer(workspace, wait=True)
    with workspace.lock("observer"):
        learn_from_commands(workspace)
        taker = Notetaker(workspace, Backlog(workspace, (), retry=False))
        taker.stand_in()
    return Report("", {"notes": taker.notes})


def next_session(workspace: Workspace) -> Report:
    """What it will be told, in the project that was worked on last."""
    in_project = Condition("project != ''", [])
    latest = index.read(
        workspace, lambda db: list(islice(latest_sessions(db, in_project), 1)), quiet=True
    )
    return build_context(workspace, latest[0][0].project if latest else "")


def undo_setup(workspace: Workspace) -> Report:
    hosts = list(filter(read_connections(workspace).get, WIRINGS))

    reports = [
        schedule.remove(workspace.root, dry_run=workspace.dry_run),
        disconnect(workspace, hosts),
        remove_rules(workspace, Request())._replace(text=""),
    ]
    plan = Plan()
    for path in filter(Path.exists, (workspace.settings_file, workspace.paths.dotenv)):
        plan.edit(path, lambda text: re.sub(f"(?m)^.*{_MARK}$\n?", "", text))
    # Unlike `disconnect`, this says nothing about which agents the next `setup` should connect.
    left = {host: files for host, files in read_connections(workspace).items() if files}
    save_connections(workspace, plan, left)
    workspace.commit(plan)
    lines = [*(one.text for one in reports if one.text), f"Your memory stays in {workspace.root}."]
    errors = [error for one in reports for error in one.errors]
    return Report("\n".join(lines), {"disconnected": hosts}, errors)

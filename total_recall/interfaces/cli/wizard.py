"""`setup` as a conversation. Once its plan is accepted, each default changes nothing."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Container
from functools import partial
from pathlib import Path

import click

from total_recall.ambient.outbox import enabled_channels
from total_recall.ambient.sensors.sources import enabled_sources
from total_recall.core.errors import Failure
from total_recall.core.outside.programs import find_program
from total_recall.core.text.display import counted, one_line
from total_recall.core.text.redact import hide_everywhere, redact
from total_recall.core.workspace.home import Report, Workspace, create
from total_recall.core.workspace.projects import as_folder
from total_recall.llm.routes import routes_for
from total_recall.llm.servers import models_at
from total_recall.memory.observer.observe import capture
from total_recall.ops import setup
from total_recall.ops.connect import SHARED_WITH_ALL, connect
from total_recall.ops.following import follow_commits
from total_recall.ops.schedule import install as schedule
from total_recall.ops.setup import Addition
from total_recall.store.messages import Archive
from total_recall.store.search.upkeep import fetch_models

_LISTED_FOLDERS = 30
# An agent's default model is often its largest.
_LOGINS = {"claude": "agent/claude/haiku", "codex": "agent/codex", "gemini": "agent/gemini"}
_OLLAMA = "http://127.0.0.1:11434/v1"
_CHANNEL_SECRETS = {"telegram": "bot_token", "discord": "webhook_url", "webhook": "url"}

# What to add, and the connector by which it is tried.
Offer = tuple[Addition, str]


class Wizard:
    def __init__(self, root: Path, *, asks: bool, is_quiet: bool) -> None:
        self._workspace = Workspace(root, name="setup", dry_run=True)
        self._asks, self._is_quiet = asks, is_quiet
        self._hosts = setup.wanted_agents(self._workspace)
        self._errors: list[str] = []

    def plan(self) -> Report:
        workspace = self._workspace
        workspace.warn_of_settings()
        wiring = connect(workspace, self._hosts)
        agents = wiring.text or "No agent was found. Run this again once you have started one."
        try:
            scheduled = f"have {schedule.choose(None).name} keep it all current"
        except schedule.NoScheduler:
            scheduled = "install no schedule, since this machine has no scheduler"
        text = (
            f"Your memory will be in {workspace.root}.\n\n{agents}\n\n"
            "It will then fetch a 23 MB embedding model, read your agents' history, and\n"
            f"{scheduled}. `total-recall setup --undo` takes all that out again."
        )
        return Report(text, {"agents": self._hosts, **wiring.data})

    def run(self) -> Report:
        plan = self.plan()
        self._say(f"{plan.text}\n\n{SHARED_WITH_ALL}\n")
        if self._asks and not _goes_ahead():
            return plan._replace(text="Nothing was changed. To take the defaults, add --yes.")
        self._workspace = Workspace(self._workspace.root, name="setup")
        create(self._workspace)
        if (windows := setup.windows_home()) and not self._workspace.settings.hosts.windows_home:
            self._save(Addition("hosts", {"windows_home": windows}))
        if self._asks:
            self._leave_out()
        self._errors += connect(self._workspace, self._hosts).errors
        self._say(f"Connected: {', '.join(self._hosts) or 'no agent'}.")
        for error in fetch_models(self._workspace):
            self._workspace.warn(f"{error}; until then, notes and recall go by words alone")
        self._remember()
        if self._asks:
            self._offer_alerts()
        follow_commits(self._workspace, prepares=True)
        scheduler = self._schedule()
        told = setup.next_session(self._workspace)
        place = f" in {told.data['project']}" if told.data["project"] else ""
        ending = (
            f"\nYour next session{place} will be told:\n\n{told.text}"
            if told.text
            else "\nNothing is known yet. Work with your agents, and `total-recall context` fills."
        )
        data = {"agents": self._hosts, "scheduler": scheduler, "context": told.data}
        return Report(ending, data, self._errors)

    def _leave_out(self) -> None:
        sessions = setup.folders_in_history(self._workspace)
        listed = [folder for folder, _ in sessions.most_common(_LISTED_FOLDERS)]
        for number, folder in enumerate(listed, 1):
            self._say(f"{number:4}  {one_line(folder)} ({counted(sessions[folder], 'session')})")
        if more := len(sessions) - len(listed):
            self._say(f"      and {more:,} more")
        question = "Projects to leave out, as numbers or folders with commas (Enter for none)"
        parse = partial(_as_folders, listed, sessions)
        if folders := click.prompt(question, "", show_default=False, value_proc=parse, err=True):
            self._save(Addition("privacy", {"exclude_projects": folders}))
        for folder in (one for one in folders if setup.is_remembered(self._workspace, one)):
            erase = f"total-recall forget --project {shlex.quote(folder)}"
            self._say(f"What was read there earlier is still remembered. `{erase}` erases it.")

    def _remember(self) -> None:
        captured = capture(self._workspace)
        self._errors += captured.errors
        self._say(f"Read {counted(captured.messages, 'new message')}.")
        model = None
        if self._asks and not routes_for(self._workspace, "observer"):
            model = self._tried(self._ask_model)
        if model and self._wants_history_read():
            self._save(model)
            model = None
        made = setup.make_notes(self._workspace)
        self._errors += [error for error in made.errors if error not in self._errors]
        self._say(f"Wrote {counted(made.data['notes'], 'note')}.")
        if model:
            self._save(model)

    def _ask_model(self) -> Offer | None:
        logins = [name for name in _LOGINS if find_program(name, self._workspace.variables)]
        tokens = setup.daily_tokens(self._workspace)
        cap = self._workspace.settings.models.budget.daily_tokens
        usual = f"about {round(tokens, -3) or 1000:,} tokens on a day like your last, and "
        self._say(
            "\nA language model writes better notes than the built-in engine, and sees your\n"
            f"conversations. It would use {usual if tokens else ''}at most {cap:,} a day.\n"
            + "".join(
                f"  {name}: your own login, which counts against its plan\n" for name in logins
            )
            + "  local: a server such as Ollama, LM Studio or llama.cpp"
        )
        choice = _choose("Model", *logins, "local")
        if choice != "local":
            return (Addition("models", {"observer": _LOGINS[choice]}), "") if choice else None
        url = _ask("Its address", _OLLAMA)
        if not (names := models_at(url)):
            raise Failure(f"{url} lists no model without a key; write it like {_OLLAMA}")
        name = _ask(f"Which model ({', '.join(names)})", *names[:1])
        return Addition("models", {"observer": {"name": name, "base_url": url}}), ""

    def _wants_history_read(self) -> bool:
        days = len(Archive(self._workspace).queued_days())
        tokens = round(days * setup.daily_tokens(self._workspace), -3)
        question = f"Have it read your history too, in the background (about {tokens:,} tokens)?"
        return bool(days) and click.confirm(question, err=True)

    def _offer_alerts(self) -> None:
        modules = {source.module for source in enabled_sources(self._workspace)}
        self._say("\nIt can also watch your calendar and mail, and alert you to what is urgent.")
        for is_set_up, ask in (
            (enabled_channels(self._workspace), _ask_channel),
            ("calendars" in modules, _ask_calendar),
            ("mail" in modules, _ask_mailbox),
        ):
            if not is_set_up and (addition := self._tried(ask)):
                self._save(addition)

    def _tried(self, ask: Callable[[], Offer | None]) -> Addition | None:
        """Asks until the answer works, or the user passes."""
        while True:
            try:
                if (offer := ask()) is None:
                    return None
                setup.try_out(self._workspace, *offer)
            except Failure as error:
                self._say(f"That did not work: {redact(str(error))}")
            else:
                self._say("That works.")
                return offer[0]

    def _schedule(self) -> str | None:
        try:
            name: str = schedule.install(self._workspace).data["scheduler"]
        except schedule.NoScheduler as error:
            self._workspace.warn(f"no schedule was installed: {error}")
            return None
        except Failure as error:
            self._errors.append(str(error))
            return None
        self._say(f"Scheduled with {name}. `total-recall status` shows how it goes.")
        return name

    def _save(self, addition: Addition) -> None:
        committed = self._workspace.committed
        self._workspace = addition.save(self._workspace)
        self._workspace.committed |= committed

    def _say(self, text: str) -> None:
        if not self._is_quiet:
            click.echo(text, err=True)


def _as_folders(listed: list[str], known: Container[str], typed: str) -> list[str]:
    parts = re.findall(r"\d+", typed) if re.fullmatch(r"[\d,\s]*", typed) else typed.split(",")
    folders = []
    for part in filter(None, map(str.strip, parts)):
        is_listed = part.isdecimal() and 0 < int(part) <= len(listed)
        folder = listed[int(part) - 1] if is_listed else as_folder(part)
        if folder not in known and not os.path.isdir(folder):
            raise click.BadParameter(f"{part!r} is neither in the list nor a folder")
        folders.append(folder)
    return folders


def _goes_ahead() -> bool:
    try:
        return click.confirm("Go ahead?", default=True, err=True)
    except click.Abort:  # also when there is nobody to ask
        click.echo(err=True)
        return False


def _ask(question: str, default: str | None = None, *, is_secret: bool = False) -> str:
    hidden = is_secret and sys.stdin.isatty()
    answer = str(
        click.prompt(question, default, hide_input=hidden, show_default=bool(default), err=True)
    ).strip()
    if is_secret:
        hide_everywhere(answer)
    return answer


def _choose(question: str, *choices: str) -> str:
    kind = click.Choice(["none", *choices], case_sensitive=False)
    return str(click.prompt(question, "none", type=kind, err=True)).removeprefix("none")


def _ask_channel() -> Offer | None:
    channel = _choose("Send alerts to", "desktop", *_CHANNEL_SECRETS)
    values: dict[str, object] = {"enabled": True}
    secrets = {}
    if key := _CHANNEL_SECRETS.get(channel):
        variable = f"{channel}_{key}".upper()
        secrets[variable] = _ask(f"Its {key.replace('_', ' ')}", is_secret=True)
        values[key] = f"${{{variable}}}"
    if channel == "telegram":
        values["chat_id"] = _ask("The chat's id")
    return (Addition("notifications", {channel: values}, secrets), "") if channel else None


def _ask_calendar() -> Offer | None:
    url = _ask("Your calendar's private ICS address (Enter for none)", "", is_secret=True)
    values = {"calendar": {"enabled": True, "url": "${CALENDAR_URL}"}}
    return (Addition("connectors", values, {"CALENDAR_URL": url}), "calendar") if url else None


def _ask_mailbox() -> Offer | None:
    if not (account := _ask("Your mail address, to read it over IMAP (Enter for none)", "")):
        return None
    domain = account.rpartition("@")[2].lower()
    host, _, port = _ask("Its server, as HOST or HOST:PORT", f"imap.{domain}").partition(":")
    password = _ask("Its password, or an app password", is_secret=True)
    mailbox = {"account": account, "host": host, "port": port or 993}
    values = {"mail": {"own": mailbox | {"password": "${MAIL_PASSWORD}"}}}
    return Addition("connectors", values, {"MAIL_PASSWORD": password}), "mail.own"

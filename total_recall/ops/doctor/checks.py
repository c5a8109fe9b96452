"""`doctor`'s checks of the settings, the files, the work, the alerts and the schedule."""

import os
import shlex
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib.util import find_spec
from typing import Literal, NamedTuple

from total_recall.agents.hosts import stores
from total_recall.ambient.outbox import enabled_channels
from total_recall.ambient.rules import PRESSING
from total_recall.ambient.sending import send_test_alert
from total_recall.ambient.sensors.sources import Source, enabled_sources, failing_connectors
from total_recall.core import limits
from total_recall.core.clock import ago, parse_time
from total_recall.core.errors import BadSetting, Failure, how_to_add
from total_recall.core.outside.programs import ProgramFailed, run_program
from total_recall.core.settings.ambient import CHANNELS
from total_recall.core.settings.schema import Secret, Section, enabled_packages, load_package
from total_recall.core.text.display import counted
from total_recall.core.text.senders import is_address_or_domain
from total_recall.core.workspace.home import Workspace, last_run
from total_recall.llm.tasks import Strikes
from total_recall.ops.doctor.status import StageState, is_overdue, stage_state
from total_recall.ops.schedule.command import Installed, program
from total_recall.ops.schedule.cron import is_of_shell_version, read_crontab
from total_recall.ops.schedule.environment import carried_variables, lost_variables
from total_recall.ops.schedule.install import SCHEDULERS, installed_at
from total_recall.ops.schedule.table import STAGES, TICK, Job, jobs_for
from total_recall.ops.schedule.timetable import last_checked
from total_recall.ops.sync.stage import waiting_repositories
from total_recall.store.events.steering import conditions_of, names_source

_OTHERS = 0o077

_NO_CHANNEL = "no channel is enabled, so urgent things reach only the buffer"

# What a connector gives to anything that is urgent or has a deadline, at most.
_HIGHEST_IMPORTANCE = {
    **dict.fromkeys(("feeds", "fitbit", "github"), 0),
    **dict.fromkeys(("calendars", "todoist"), PRESSING),
    "mail": limits.EMERGENCY,
}

_INSTALL = "run `total-recall schedule install`"
# A shorter silence may be a machine that slept.
_SURELY_STOPPED = timedelta(days=1)


class Finding(NamedTuple):
    # A fault stops something that the user set up. Advice is about what they may not want.
    level: Literal["ok", "advice", "fault"]
    text: str
    fix: str = ""


Findings = Iterator[Finding]


def ok(text: str) -> Finding:
    return Finding("ok", text)


def advice(text: str, fix: str = "") -> Finding:
    return Finding("advice", text, fix)


def fault(text: str, fix: str) -> Finding:
    return Finding("fault", text, fix)


def fault_from(message: str, fix: str) -> Finding:
    """Our messages end in "; <the fix>" where they know one. `fix` is for those that do not."""
    cause, found, own_fix = message.rpartition("; ")
    return fault(cause, own_fix) if found else fault(message, fix)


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


def stages(workspace: Workspace) -> Findings:
    states = [stage_state(workspace, stage) for stage in STAGES]
    for state in states:
        yield from _stage(workspace, state)
    if not any(state.failing for state in states):
        has_run = any(state.last_success for state in states)
        yield ok("none is failing" if has_run else "none has run yet")


def _stage(workspace: Workspace, state: StageState) -> Findings:
    # `connectors` says more about a sweep that failed for their sake.
    if state.failing and not (state.stage == "sensor-sweep" and failing_connectors(workspace)):
        yield fault(
            f"{state.stage} failed {ago(state.last_error_at, workspace.now())}: {state.last_error}",
            f"remove that cause, then run `total-recall {state.stage}`",
        )
    for warning in state.warnings:
        yield advice(f"{state.stage}: {warning}")


def connectors(workspace: Workspace) -> Findings:
    failing = failing_connectors(workspace)
    for connector in failing:
        since = ago(connector.since, workspace.now())
        yield fault(
            f"{connector.name} began to fail {since}: {connector.error}",
            f"remove that cause, then run `total-recall sensor-sweep --only {connector.name}`",
        )
    if not failing:
        yield ok(
            ", ".join(source.name for source in enabled_sources(workspace)) or "none is enabled"
        )


def set_aside(workspace: Workspace) -> Findings:
    for stage in STAGES:
        if count := len(Strikes(workspace, stage).set_aside()):
            yield fault(
                f"{stage} set {counted(count, 'item')} aside "
                f"after {limits.STRIKES} unusable replies",
                f"choose a stronger model, then run `total-recall {stage} --retry`",
            )


def team_files(workspace: Workspace) -> Findings:
    for folder, command in waiting_repositories(workspace).items():
        yield advice(
            f"{folder} has a team file, which is not read without your yes",
            f"if you trust those who write to that repository, run `{command}`",
        )


def journal(workspace: Workspace) -> Findings:
    path = workspace.committer.journal
    if path.exists() and not workspace.is_locked("write"):
        workspace.committer.load(path)  # says so if it is damaged
        yield fault(
            f"a write was cut short, and waits in {path}",
            "run `total-recall run --once`; any stage finishes it, and nothing is lost",
        )


def alerts(workspace: Workspace) -> Findings:
    enabled = enabled_channels(workspace)
    yield from map(_package, enabled_packages(workspace.settings.notifications.packages))
    for name in CHANNELS:
        channel = getattr(workspace.settings.notifications, name)
        if name in enabled:
            yield from list(_gaps(name, channel)) or [ok(f"{name} is set up")]
        elif any(value for value in vars(channel).values() if isinstance(value, Secret)):
            yield advice(
                f"{name} is filled in but switched off", f"set notifications.{name}.enabled to true"
            )
    if not enabled:
        yield advice(_NO_CHANNEL, _enable_one(workspace))
    yield from _idle_rules(workspace)
    for source in enabled_sources(workspace) if enabled else ():
        yield from _silence_of(workspace, source)


def _idle_rules(workspace: Workspace) -> Findings:
    settings = workspace.settings
    senders = [
        ("connectors.high_importance_senders", x)
        for x in settings.connectors.high_importance_senders
    ]
    for number, rule in enumerate(settings.notifications.rules, 1):
        place = f"rule {number} of notifications.rules"
        senders += [(place, rule.sender)] if rule.sender else []
        if not conditions_of(rule):
            yield fault(f"{place} matches nothing", "give it only sender, subject, source or type")
    for place, sender in senders:
        if not is_address_or_domain(sender):
            yield fault(
                f"{sender!r} in {place} matches nobody", "write a whole address or a domain"
            )


def _silence_of(workspace: Workspace, source: Source) -> Findings:
    """Why a source can never alert, or never wake the user."""
    settings = workspace.settings
    name = {"calendars": "calendar", "feeds": "feeds"}.get(source.module, source.name)
    is_mail, has_rule = source.module == "mail", False
    for number, rule in enumerate(settings.notifications.rules, 1):
        named = conditions_of(rule)
        # A rule that names no source may be about mail, and is hardly about anything else.
        if not (names_source(rule, name) if rule.source else is_mail and named):
            continue
        if rule.alert == "never" and named.keys() == {"source"} and not has_rule:
            yield advice(f"{source.name} can never alert, by rule {number}", "narrow that rule")
            return
        has_rule |= rule.alert != "never"
    highest = _HIGHEST_IMPORTANCE.get(source.module, 1)
    if not has_rule and highest < settings.thresholds.emergency.importance:
        yield advice(
            f"{source.name} can never alert by itself: nothing from it is important enough",
            f"if it should, add {{source: {name}, alert: always}} to notifications.rules",
        )
    elif is_mail and not (
        has_rule
        or settings.connectors.high_importance_senders
        or workspace.paths.correspondents.exists()
    ):
        yield advice(
            f"{source.name} can never raise an emergency: nobody is known that you write to",
            "name people in connectors.high_importance_senders, or check the account's sent_folder",
        )


def test_alert(workspace: Workspace) -> Findings:
    channels = ", ".join(enabled_channels(workspace))
    if not channels:
        yield fault("there is no channel to send a test alert to", _enable_one(workspace))
    elif errors := send_test_alert(workspace):
        yield from (fault_from(error, "check that channel's address and token") for error in errors)
    else:
        yield ok(f"{'would be sent' if workspace.dry_run else 'delivered'} to {channels}")


def _package(name: str) -> Finding:
    try:
        load_package("channels", name)
    except Failure as error:
        return fault_from(f"notifications.packages.{name}: {error}", "repair its package")
    return ok(f"{name} is set up")


def _gaps(name: str, channel: Section) -> Findings:
    for key, value in vars(channel).items():
        text = value.reveal() if isinstance(value, Secret) else value
        if not isinstance(text, str):
            continue
        place = f"notifications.{name}.{key}"
        if not text.strip():
            yield fault(f"{place} is empty", "set it, or switch the channel off")
        elif key.endswith("url") and not text.strip().lower().startswith(("http://", "https://")):
            yield fault(f"{place} is no web address", "start it with https://")
    if name == "apprise" and not find_spec("apprise"):
        yield fault("Apprise is not installed", how_to_add("apprise"))


def _enable_one(workspace: Workspace) -> str:
    return f"enable one under `notifications` in {workspace.settings_file}"


def schedule(workspace: Workspace) -> Findings:
    has_runner = workspace.is_locked("run")
    if has_runner:
        yield ok("`total-recall run` is at work")
    commands = {one.name: one.commands() for one in SCHEDULERS}
    yield from _leftovers(commands)
    is_installed = False
    for name, every in commands.items():
        if jobs := [job for job in every if job.root.resolve() == workspace.root.resolve()]:
            found = [*_program(name, jobs[0]), *_drift(workspace, name, jobs)]
            yield from [*found, *_overdue(workspace, name, jobs)] or [ok(f"installed with {name}")]
            is_installed = True
    if not (is_installed or has_runner):
        yield advice(
            "no schedule is installed, so stages run only when you start them",
            f"{_INSTALL}, or keep `total-recall run` going",
        )


def _leftovers(commands: dict[str, list[Installed]]) -> Findings:
    for line in filter(is_of_shell_version, read_crontab()):
        yield advice(
            f"your crontab also runs the shell version: {line.strip()}",
            "if that is for this workspace, delete the line with `crontab -e`",
        )
    gone = {
        (name, job.root) for name, jobs in commands.items() for job in jobs if not job.root.exists()
    }
    for name, root in gone:
        yield fault(
            f"{name} runs stages for {root}, which is gone",
            f"run `total-recall schedule remove --workspace {shlex.quote(str(root))}`",
        )


def _program(name: str, job: Installed) -> Findings:
    try:
        bare = {"HOME": os.path.expanduser("~"), **job.variables}
        run_program([*program(job.python), "--version"], bare, seconds=30)
    except ProgramFailed as error:
        reason = error if os.path.exists(job.python) else "it is gone"
        yield fault(f"{name} cannot start total-recall with {job.python}: {reason}", _INSTALL)
        return
    if os.path.dirname(job.python) != os.path.dirname(sys.executable):
        yield advice(f"{name} runs another installation, that of {job.python}", _INSTALL)


def _started_by(workspace: Workspace, jobs: list[Installed]) -> list[Job]:
    """A crontab may also have a line for each stage, like crontab.example."""
    installed = [job.arguments for job in jobs]
    wanted = jobs_for(workspace.settings)
    return [job for job in wanted if TICK.arguments in installed or job.arguments in installed]


def _drift(workspace: Workspace, name: str, jobs: list[Installed]) -> Findings:
    started = _started_by(workspace, jobs)
    if missing := [job.name for job in jobs_for(workspace.settings) if job not in started]:
        yield advice(f"{name} does not run {', '.join(missing)}", _INSTALL)
    carried = carried_variables(workspace).items() - jobs[0].variables.items()
    if names := sorted(variable for variable, _ in carried):
        yield advice(f"this shell and {name} differ in {', '.join(names)}", _INSTALL)
    if lost := lost_variables(workspace):
        yield fault(
            f"{name} runs without {', '.join(lost)}, which only this shell has",
            f"add to {workspace.paths.dotenv} whatever the stages should use",
        )


def _overdue(workspace: Workspace, name: str, jobs: list[Installed]) -> Findings:
    now, started = workspace.now(), _started_by(workspace, jobs)
    silent: dict[str, datetime] = {}
    for stage, job in STAGES.items():
        ran = parse_time(last_run(workspace, stage).get("last_run"))
        times = [ran, last_checked(workspace, stage), installed_at(workspace)]
        since = max(filter(None, times), default=now)
        if job in started and is_overdue(stage, since, now):
            silent[stage] = since
    if silent:
        oldest = min(silent.values())
        yield (fault if now - oldest > _SURELY_STOPPED else advice)(
            f"{name} has not run {', '.join(silent)} on time, starting {ago(oldest, now)}",
            f"unless this machine was asleep, start {name}'s service, or use `total-recall run`",
        )

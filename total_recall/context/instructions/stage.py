"""The three things that `compile` does: write, check and remove. An idle run reads no node."""

from collections.abc import Sequence

from total_recall.agents.hosts import AGENTS
from total_recall.context.instructions.targets import (
    Outcome,
    Request,
    Target,
    canvas_path,
    find_targets,
    plan_connect,
    plan_disconnect,
    read_state,
    routes_path,
    stamp_path,
    state_path,
)
from total_recall.core.text.display import counted, digest
from total_recall.core.version import __version__
from total_recall.core.workspace.files import fingerprint, versions
from total_recall.core.workspace.home import Report, Workspace, run_stage
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json
from total_recall.store.commands.scopes import watched_files

_NAMED_IDS = 20

_SWITCHED_OFF = Report(
    "Compiling is switched off (compile.enabled is false).", {"files": [], "skipped": "disabled"}
)
_STILL_CONNECTED = (
    "The next run writes to what is still connected; compile.enabled: false stops it."
)


def report(outcomes: Sequence[Outcome], *hints: str) -> Report:
    changes = (_change(outcome) for outcome in outcomes if outcome.is_change)
    lines = [_summary(outcomes), *changes, *filter(None, map(_left_out, outcomes)), *hints]
    errors = [f"{outcome.path}: {outcome.error}" for outcome in outcomes if outcome.error]
    return Report("\n".join(lines), {"files": [each._asdict() for each in outcomes]}, errors)


def _summary(outcomes: Sequence[Outcome]) -> str:
    if stale := sum(outcome.action == "stale" for outcome in outcomes):
        return f"{counted(stale, 'file')} out of date."
    changed = sum(outcome.is_change for outcome in outcomes)
    summary = f"Changed {counted(changed, 'file')}." if changed else "Nothing changed."
    if nodes := {id for outcome in outcomes for id in outcome.nodes}:
        holding = sum(bool(outcome.nodes) for outcome in outcomes)
        summary += f" Compiled: {counted(len(nodes), 'node')} in {counted(holding, 'file')}."
    return summary


def _change(outcome: Outcome) -> str:
    line = f"  {outcome.action} {outcome.path}"
    counts = [
        counted(len(held), noun) + (f", {personal} of them personal" if personal else "")
        for held, noun, personal in (
            (outcome.nodes, "node", outcome.personal),
            (outcome.commands, "command", outcome.personal_commands),
        )
        if held
    ]
    line += f" ({'; '.join(counts)})" if counts else ""
    advice = AGENTS[outcome.agent].advice if outcome.agent and outcome.action == "created" else ""
    return f"{line}; {advice}" if advice else line


def _left_out(outcome: Outcome) -> str:
    if not outcome.left_out:
        return ""
    more = len(outcome.left_out) - _NAMED_IDS
    names = ", ".join(outcome.left_out[:_NAMED_IDS])
    rest = f" and {more:,} more, which --json lists" if more > 0 else ""
    return f"Left out of {outcome.path} for lack of room: {names}{rest}"


def sources_of(workspace: Workspace, targets: Sequence[Target]) -> str:
    """Changes with any node or command. Take it before reading them, so that no edit is missed."""
    files = watched_files(workspace, dict.fromkeys(target.folder for target in targets))
    return fingerprint(workspace.paths.vault) + ascii(versions(files))


def stamp_of(workspace: Workspace, sources: str, targets: Sequence[Target]) -> str:
    """Changes with anything that a run reads or writes."""
    own = (state_path(workspace), routes_path(workspace), canvas_path(workspace))
    changes = versions([*own, *(target.path for target in targets)])
    return digest(__version__, sources, ascii([targets, changes]), length=32)


def is_outdated(workspace: Workspace) -> bool:
    if not workspace.settings.compile.enabled:
        return False
    targets = find_targets(workspace, Request())
    stamp = stamp_of(workspace, sources_of(workspace, targets), targets)
    return read_json(stamp_path(workspace)).get("stamp") != stamp


def compile_rules(workspace: Workspace, request: Request, *, connect: bool = False) -> Report:
    def work() -> Report:
        if not workspace.settings.compile.enabled:
            return _SWITCHED_OFF
        targets = find_targets(workspace, request)
        if connect:
            workspace.commit(plan_connect(workspace, request))
        outcomes = _compile(workspace, request, targets)
        done = report(outcomes, *_hints(workspace, request, outcomes))
        # A scheduler may log the text, and ids are made of their nodes' words.
        return done._replace(text=done.text.partition("\n")[0]) if workspace.is_scheduled else done

    if not request.is_for_all:
        return work()
    return run_stage(workspace, "compile", work, wait=not workspace.is_scheduled)


def check_rules(workspace: Workspace, request: Request) -> Report:
    if not workspace.settings.compile.enabled:
        return _SWITCHED_OFF
    workspace.dry_run = True
    outcomes = [
        each._replace(action="stale", error="out of date; run this command without --check")
        if each.is_change
        else each
        for each in _compile(workspace, request, find_targets(workspace, request))
    ]
    workspace.unapplied.clear()
    return report(outcomes)


def remove_rules(workspace: Workspace, request: Request) -> Report:
    """Works when compiling is switched off, too."""
    from total_recall.context.instructions.updating import update_files

    targets = {target.path: target for target in find_targets(workspace, request)}
    if request.is_for_all:
        targets = {path: Target(path, path) for path in read_state(workspace).files} | targets
    chosen = [
        target._replace(imports_block=False)
        for target in targets.values()
        if not target.refusal and (not request.agents or target.agent in request.agents)
    ]
    with workspace.lock("vault"):
        workspace.commit(plan_disconnect(workspace, request))
        outcomes = update_files(workspace, chosen, [], with_verbs=False)
    returning = {target.path for target in find_targets(workspace, Request())}
    if workspace.settings.compile.enabled and returning & {target.path for target in chosen}:
        return report(outcomes, _STILL_CONNECTED)
    return report(outcomes)


def _compile(workspace: Workspace, request: Request, targets: Sequence[Target]) -> list[Outcome]:
    sources = sources_of(workspace, targets)
    last = read_json(stamp_path(workspace))
    if last.get("stamp") == stamp_of(workspace, sources, targets):
        for warning in last["warnings"]:
            workspace.warn(warning)
        return [Outcome(*fields) for fields in last["outcomes"]]
    # A run with nothing to do needs none of this.
    from total_recall.context.instructions.updating import update_all

    earlier = len(workspace.warnings)
    # Without the lock, a node that `forget` erases meanwhile could be written out again.
    with workspace.lock("vault"):
        outcomes = update_all(workspace, targets, with_views=request.is_for_all)
        if not workspace.dry_run and not any(outcome.error for outcome in outcomes):
            settled = [outcome._replace(action="unchanged") for outcome in outcomes]
            stamp, warnings = stamp_of(workspace, sources, targets), workspace.warnings[earlier:]
            plan = Plan()
            plan.write_json(
                stamp_path(workspace), {"stamp": stamp, "outcomes": settled, "warnings": warnings}
            )
            workspace.commit(plan)
    return outcomes


def _hints(workspace: Workspace, request: Request, outcomes: Sequence[Outcome]) -> list[str]:
    if not outcomes:
        return [f"{request.folder} has no instruction file; --agent NAME creates one."]
    if holding := [each.path for each in outcomes if each.personal or each.personal_commands]:
        return [f"Personal lines are in {', '.join(holding)}; --no-personal takes them out."]
    if request.folder and request.personal == "keep":
        return ["Only this project's own rules are written; --personal adds your global ones."]
    if not any(each.nodes or each.commands or each.left_out or each.error for each in outcomes):
        return ["There are no rules to write; `total-recall remember --rule TEXT` adds one."]
    if request.is_for_all and len(outcomes) == 1 and outcomes[0].is_change:
        return ["No agent is connected; try `total-recall compile --agent claude-code --connect`."]
    return []

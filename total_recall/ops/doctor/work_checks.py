"""Whether the work gets done."""

from total_recall.ambient.sensors.outages import failing_connectors
from total_recall.ambient.sensors.sources import enabled_sources
from total_recall.core import limits
from total_recall.core.clock import ago
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.llm.strikes import Strikes
from total_recall.ops.doctor.finding import Findings, advice, fault, ok
from total_recall.ops.doctor.stages import StageState, stage_state
from total_recall.ops.schedule.table import STAGES
from total_recall.ops.sync.pickup import waiting_repositories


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

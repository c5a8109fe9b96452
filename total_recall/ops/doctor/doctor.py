"""`doctor`: runs every check, and names each fault with its fix."""

from collections.abc import Callable
from pathlib import Path

from total_recall.core.errors import Failure, explain
from total_recall.core.text.display import aligned, counted
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Report, Workspace, open_workspace
from total_recall.core.workspace.records import Record
from total_recall.ops.doctor import agent_checks, checks
from total_recall.ops.doctor.checks import Finding, Findings, fault_from

Check = Callable[[Workspace], Findings]

CHECKS: dict[str, Check] = {
    "settings": checks.settings,
    "secrets": checks.secrets,
    "permissions": checks.permissions,
    "models": agent_checks.models,
    "usage": agent_checks.usage,
    "transcripts": checks.transcripts,
    "agents": agent_checks.agents,
    "hooks": agent_checks.hooks,
    "alerts": checks.alerts,
    "schedule": checks.schedule,
    "stages": checks.stages,
    "connectors": checks.connectors,
    "set-aside": checks.set_aside,
    "team": checks.team_files,
    "journal": checks.journal,
}

_MARKS = {"ok": "ok", "advice": "advice", "fault": "FAULT"}
_GENERAL_FIX = "correct that, then run `total-recall doctor` again"


def examine(root: Path, *, test_alert: bool, dry_run: bool) -> Report:
    chosen = CHECKS | ({"test-alert": checks.test_alert} if test_alert else {})
    if dry_run:
        del chosen["hooks"]  # their helper renews what is prepared
    try:
        workspace = open_workspace(root, name="doctor", dry_run=dry_run or not test_alert)
    except (Failure, OSError) as error:
        topic = "settings" if root.is_dir() else "workspace"
        return _report([(topic, fault_from(explain(error), _GENERAL_FIX))])
    return _report(
        [(topic, finding) for topic, check in chosen.items() for finding in _run(check, workspace)]
    )


def _run(check: Check, workspace: Workspace) -> Findings:
    """What stops one check is a finding too, and does not stop the others."""
    try:
        yield from check(workspace)
    except (Failure, OSError) as error:
        yield fault_from(explain(error), _GENERAL_FIX)


def _report(found: list[tuple[str, Finding]]) -> Report:
    # Several checks can stumble over one wrong setting. The first of them reports it.
    unique: dict[str, Record] = {}
    for check, (level, text, fix) in found:
        finding = {"check": check, "level": level, "text": redact(text), "fix": redact(fix)}
        unique.setdefault(text, finding)
    findings = list(unique.values())
    rows = []
    for finding in findings:
        rows.append((_MARKS[finding["level"]], finding["check"], finding["text"]))
        if finding["fix"]:
            rows.append(("", "", f"Fix: {finding['fix']}"))
    text, data = "\n".join(aligned(rows)), {"findings": findings}
    if faults := sum(finding["level"] == "fault" for finding in findings):
        return Report(text, data, [f"found {counted(faults, 'fault')}"])
    return Report(f"{text}\n\nNo faults found.", data)

"""The block in an agent's global instruction file, which is `compile`'s to write."""

from collections.abc import Iterator

from total_recall.agents.wiring.outcome import Outcome
from total_recall.context.instructions.stage import compile_rules, remove_rules
from total_recall.context.instructions.targets import Request
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report

_ACTIONS = {"created": "add", "updated": "update", "cleared": "remove", "deleted": "remove"}


def write_block(workspace: Workspace, host: str, agent: str) -> Iterator[Outcome]:
    """From now on the scheduled `compile` keeps it current."""
    for outcome, has_content in _outcomes(
        host, compile_rules(workspace, _for(agent), connect=True)
    ):
        is_waiting = outcome.action == "unchanged" and not has_content
        yield outcome._replace(action="waiting") if is_waiting else outcome


def remove_block(workspace: Workspace, host: str, agent: str) -> Iterator[Outcome]:
    return (outcome for outcome, _ in _outcomes(host, remove_rules(workspace, _for(agent))))


def _for(agent: str) -> Request:
    return Request(agents=(agent,))


def _outcomes(host: str, compiled: Report) -> Iterator[tuple[Outcome, bool]]:
    for file in compiled.data["files"]:
        action = _ACTIONS.get(file["action"], file["action"])
        has_content = bool(file["nodes"] or file["commands"])
        yield Outcome(host, "rules", file["path"], action, file["error"]), has_content

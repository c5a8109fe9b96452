"""The tools that only read."""

from collections import Counter
from collections.abc import Sequence

from total_recall.context.session.context import build_context
from total_recall.core.text.display import clip_tokens, counted, one_line
from total_recall.core.text.markers import as_context
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import Recall, Scoped, Search, Why
from total_recall.ops.caller import Caller, Visible, trust_state
from total_recall.ops.doctor.stages import stage_state
from total_recall.ops.recall import Recaller, filters_for, find_related, with_related
from total_recall.ops.schedule.table import STAGES
from total_recall.store.buffer.contents import current_entries
from total_recall.store.document import Hit
from total_recall.store.search.display import show_hits, within_budget
from total_recall.store.search.provenance import explain_memory
from total_recall.store.vault.store import Vault

_RESULT_TOKENS = 3500
_RELATED_TOKENS = 400
_NODE_TOKENS = 600


def recall(caller: Caller, given: Recall) -> Report:
    report = _find(caller, given, tags=())
    related = find_related(caller.workspace, given.query, _project(caller, given), caller.folder)
    return with_related(report, related, _RESULT_TOKENS + _RELATED_TOKENS)


def search(caller: Caller, given: Search) -> Report:
    return _find(caller, given, tags=list(filter(None, (given.filters.type, *given.filters.tags))))


def why(caller: Caller, given: Why) -> Report:
    return explain_memory(caller.workspace, given.id, turns=1, audience=given.scope.audience)


def status(caller: Caller, given: Scoped) -> Report:
    """Without the stages' own messages, which may name a node that the caller must not see."""
    workspace, project = caller.workspace, caller.project
    nodes = Visible(Vault(workspace).nodes(), given.scope).nodes.values()
    states = Counter(trust_state(node) for node in nodes if node.project in ("", project))
    failing = [stage for stage in STAGES if stage_state(workspace, stage).failing]
    observed = stage_state(workspace, "observer").last_success
    lines = [
        f"Project: {project or 'none, so all memory is global'}",
        f"{counted(states.total(), 'node')} for this project or for all",
        *(f"  {state}: {number:,}" for state, number in sorted(states.items())),
        f"Conversations last observed: {f'{observed:%Y-%m-%d %H:%M %Z}' if observed else 'never'}",
        f"Failing: {', '.join(failing)}. The user can run `total-recall doctor`."
        if failing
        else "No stage is failing.",
    ]
    return Report("\n".join(lines), {"project": project, "nodes": states, "failing": failing})


def context(caller: Caller) -> Report:
    """A resource takes no arguments, so it names no scope and gets no node that has one."""
    report = build_context(caller.workspace, caller.project)
    return report._replace(text=report.text or as_context("Nothing is known yet."))


def buffer(caller: Caller) -> Report:
    entries = current_entries(caller.workspace)
    text = "\n".join(f"- {entry}" for entry in entries) or "Nothing needs attention."
    return Report(as_context(text), entries)


def _project(caller: Caller, given: Recall) -> str | None:
    return None if given.session_key == "all" else caller.project_for(given.session_key)


def _find(caller: Caller, given: Recall, tags: Sequence[str]) -> Report:
    workspace, project = caller.workspace, _project(caller, given)
    filters = filters_for(workspace, project, tags=tags, audience=given.scope.audience)
    recaller = caller.recaller or Recaller(workspace)
    hits = recaller.recall(given.query, filters, given.limit, given.mode)
    hits = [_in_full(workspace, hit) for hit in hits]
    hits = within_budget(workspace, hits, _RESULT_TOKENS)
    text = show_hits(workspace, hits) or "No memory found."
    return Report(text, [hit.to_record() for hit in hits])


def _in_full(workspace: Workspace, hit: Hit) -> Hit:
    """A snippet is too little of a handoff or a decision."""
    if hit.document.kind != "node" or not (node := Vault(workspace).indexed_as(hit.document.file)):
        return hit
    cited = (f"[source: {id}]" for id in node.sources[:3] if "atom" in node.tags)
    parts = [f"[{trust_state(node)}]", clip_tokens(one_line(node.text), _NODE_TOKENS), *cited]
    return hit._replace(snippet=" ".join(parts), highlights=())

"""The agenda and its results as a person reads them."""

from total_recall.ambient.research.stage import how_to_enable
from total_recall.core.workspace.home import Report, Workspace
from total_recall.llm.tasks import Strikes
from total_recall.store.proposals import quoted_node
from total_recall.store.topics import Item, get_topic, list_topics
from total_recall.store.vault.node import summary
from total_recall.store.vault.store import Vault


def added(workspace: Workspace, item: Item) -> Report:
    is_on = workspace.settings.research.enabled
    hint = "To look it up now, run `total-recall research`." if is_on else how_to_enable(workspace)
    return Report(f"Queued {item.id}: {item.topic}\n{hint}", item.to_record() | {"enabled": is_on})


def list_agenda(workspace: Workspace) -> Report:
    items, aside = list_topics(workspace), Strikes(workspace, "research").set_aside()
    lines = [_describe(item, item.id in aside) for item in items]
    if not items:
        lines.append("The agenda is empty. `total-recall research add TOPIC` adds to it.")
    if not workspace.settings.research.enabled:
        lines.append(how_to_enable(workspace))
    return Report("\n".join(lines), [item.to_record() for item in items])


def show_result(workspace: Workspace, id: str) -> Report:
    item = get_topic(workspace, id)
    nodes = {node.id: node for node in Vault(workspace).nodes() if node.id in item.nodes}
    blocks = [_describe(item, item.id in Strikes(workspace, "research").set_aside())]
    blocks += [quoted_node(nodes[id]) if id in nodes else f"{id} is gone." for id in item.nodes]
    data = item.to_record() | {"results": [summary(nodes[id]) for id in item.nodes if id in nodes]}
    return Report("\n\n".join(blocks), data)


def _describe(item: Item, is_aside: bool) -> str:
    details = (
        item.root and f"a gap of {item.root}",
        item.notes and f"your notes: {item.notes}",
        item.outcome,
        "set aside; `total-recall research --retry` tries again" if is_aside else "",
    )
    heading = f"{item.id}  {item.status:7}  {item.priority:6}  {item.topic}"
    return "\n  ".join([heading, *filter(None, details)])

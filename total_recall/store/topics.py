"""The topics to look up: one JSON line each, in a file that the user may edit too."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import FORGOTTEN, digest, one_line
from total_recall.core.text.encoding import read_exactly
from total_recall.core.text.redact import redact, storable
from total_recall.core.text.secret_names import REDACTED
from total_recall.core.text.values import Choice, normal_key, number, require_choice, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, find_line_fault, parse_record
from total_recall.llm.tasks import Strikes

Priority = Literal["high", "normal", "low"]
Status = Literal["pending", "paused", "done"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)
STATUSES: tuple[Status, ...] = get_args(Status)

# Results and topics change together, and `forget` holds this lock too.
LOCK = "vault"

_SYNONYMS = {"urgent": "high", "critical": "high", "medium": "normal", "queued": "pending"}


class NoSuchTopic(BadUsage):
    pass


class Item(NamedTuple):
    id: str
    topic: str
    priority: Priority = "normal"
    status: Status = "pending"
    # For the user alone. No model and no search engine sees them.
    notes: str = ""
    created: str = ""
    # For a gap: the id of the user's topic that led to it, and in how many steps.
    root: str = ""
    depth: int = 0
    # When it was last looked up, and how that went.
    tried: str = ""
    outcome: str = ""
    # The ids of the nodes that hold its result.
    nodes: tuple[str, ...] = ()

    def to_record(self) -> Record:
        return self._asdict() | {"nodes": list(self.nodes)}


def list_topics(workspace: Workspace) -> list[Item]:
    """Those that are pending first, in the order in which they will be looked up."""
    path, items = workspace.paths.topics, dict[str, Item]()
    text = read_exactly(path) or ""
    for place, line in enumerate(text.split("\n"), 1):
        try:
            if fault := find_line_fault(line):
                raise BadUsage(f"it {fault}")
            if line.strip() and FORGOTTEN not in (item := _read(parse_record(line))).topic:
                items.setdefault(item.id, item)
        except BadUsage as error:
            workspace.warn(f"skipped {path}, line {place}: {error}")
    # A gap is looked up only for the sake of its topic.
    wanted = (item for item in items.values() if item.nodes or (item.root or item.id) in items)
    return sorted(wanted, key=_turn)


def get_topic(workspace: Workspace, id: str) -> Item:
    """By its id, or by its words."""
    for item in list_topics(workspace):
        if item.id in (id.strip().lower(), topic_id(id)):
            return item
    raise NoSuchTopic(f"the agenda has no topic {id!r}; `total-recall research list` shows the ids")


def add_topic(workspace: Workspace, topic: str, priority: str | None, notes: str = "") -> Item:
    """A topic that is on the agenda already is queued again, as the user's own."""
    item = _read({"topic": topic, "priority": priority, "notes": notes})
    with workspace.lock(LOCK):
        plan = Plan()
        try:
            old = get_topic(workspace, item.topic)
        except NoSuchTopic:
            item = item._replace(created=stamp(workspace.now()))
            plan_additions(workspace, plan, [item])
        else:
            item = _queue_again(workspace, plan, old, item, has_priority=bool(priority))
        workspace.commit(plan)
    return item


def remove_topic(workspace: Workspace, id: str) -> Item:
    """Its gaps go with it, unless they have a result. What it found stays in the vault."""
    with workspace.lock(LOCK):
        item, plan = get_topic(workspace, id), Plan()
        gaps = (gap for gap in list_topics(workspace) if gap.root == item.id and not gap.nodes)
        ids = {item.id, *(gap.id for gap in gaps)}
        plan.revise_records(
            workspace.paths.topics, lambda one: None if line_id(one) in ids else one
        )
        Strikes(workspace, "research").clear(plan, ids)
        workspace.commit(plan)
    return item


def topic_id(topic: str) -> str:
    plain = unicodedata.normalize("NFKC", topic).casefold().rstrip("?!. ")
    return f"r-{digest(*plain.split(), length=8)}"


def plan_additions(workspace: Workspace, plan: Plan, items: Iterable[Item]) -> None:
    records = (
        {key: value for key, value in item.to_record().items() if value and key != "id"}
        for item in items
    )
    plan.append_records(workspace.paths.topics, records)


def plan_change(workspace: Workspace, plan: Plan, item: Item, **changes: Any) -> Item:
    """Returns the item as it will be. The rest of its line stays as it is then."""

    def revise(record: Record) -> Record:
        if line_id(record) != item.id:
            return record
        kept = {key: value for key, value in record.items() if normal_key(key) not in changes}
        return kept | {key: value for key, value in changes.items() if value}

    plan.revise_records(workspace.paths.topics, revise)
    return item._replace(**changes)


def _queue_again(
    workspace: Workspace, plan: Plan, old: Item, new: Item, *, has_priority: bool
) -> Item:
    """The priority and notes that the user gave earlier stay, unless they give new ones."""
    Strikes(workspace, "research").clear(plan, [old.id])
    priority = new.priority if has_priority or old.root else old.priority
    afresh = {"status": "pending", "tried": "", "outcome": "", "root": "", "depth": 0}
    notes = new.notes or old.notes
    return plan_change(workspace, plan, old, priority=priority, notes=notes, **afresh)


def _turn(item: Item) -> tuple[int, str, int, int]:
    """One that failed goes to the back, so that it cannot hold up the others."""
    return STATUSES.index(item.status), item.tried, PRIORITIES.index(item.priority), item.depth


def _read(record: Record | None) -> Item:
    if record is None:
        raise BadUsage('it is not a JSON object; write {"topic": "…"}')
    fields = _fields(record)
    topic, notes = _text(fields, "topic"), _text(fields, "notes")
    if not any(map(str.isalnum, topic.replace(REDACTED, ""))):
        raise BadUsage("topic has no words; say what to look up")
    for name, text, most in (
        ("topic", topic, limits.TOPIC_CHARACTERS),
        ("notes", notes, limits.TOPIC_NOTES_CHARACTERS),
    ):
        if len(text) > most:
            raise BadUsage(f"{name} has {len(text):,} characters; shorten it to {most:,}")
    return Item(
        id=line_id(record),
        topic=topic,
        priority=_choice("priority", fields.get("priority") or "normal", PRIORITIES),
        status=_choice("status", fields.get("status") or "pending", STATUSES),
        notes=notes,
        depth=int(number(fields.get("depth"), 0, 100, 0)),
        nodes=tuple(strings(fields.get("nodes"))),
        **{key: _text(fields, key) for key in ("created", "root", "tried", "outcome")},
    )


def _fields(record: Record) -> Record:
    return {normal_key(key): value for key, value in record.items()}


def line_id(record: Record) -> str:
    """It is not stored, so a line that is copied and reworded is a topic of its own."""
    return topic_id(_text(_fields(record), "topic"))


def _text(fields: Mapping[str, Any], key: str) -> str:
    """Redacted here, so that a line typed by hand sends no secret either."""
    text = " ".join(strings(fields.get(key))).encode(errors="replace").decode()
    return redact(one_line(storable(text)))


def _choice(name: str, value: object, choices: tuple[Choice, ...]) -> Choice:
    word = str(value).strip().lower()
    return require_choice(name, _SYNONYMS.get(word, word if word in choices else value), choices)

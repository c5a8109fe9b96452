"""Converts what the shell version left of its buffer, alerts and actions, once.

Its events, insights and reminders are in our own formats, and stay as they are.
"""

import hashlib
import re

from total_recall.ambient.buffer import STATE, told_key
from total_recall.ambient.outbox import Alert, Outbox
from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import read_or_skip
from total_recall.core.text.values import number, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json
from total_recall.store.events.actions import (
    QUESTION,
    REMINDER,
    Handled,
    Reminder,
    add_reminders,
    read_log,
    read_reminders,
    reminder_id,
    state_path,
    update_reminders,
)
from total_recall.store.events.buffer import ICONS, gather, parse_buffer
from total_recall.store.events.insights import History

# Its entries are like ours, but have no id.
_ENTRY = (
    r"(?m)^[ \t]*(\S+) \*\*\[(.*?)\]\*\* (?!.*<!-- id=)(.*)\n\s*_score: ([\d.]+) \| (.*)_[ \t]*$"
)
# Its lead-in, and the line in italics that follows the heading of an empty buffer.
_FRAME = (
    r"(?m)^What .* mind right now:[ \t]*$|\A((?:#.*\n|_Updated.*\n|\n)+)_.*(?i:insight|scor).*_$"
)
# It cut long texts, so only their start can be compared.
_COMPARED = 200
_HIGHEST_SCORE_HUNDREDTHS = 120


def convert(workspace: Workspace) -> None:
    """Call it with no lock held. Each step finds nothing to do if it is taken again."""
    history = History(workspace)
    with workspace.lock("preconscious-select"):
        _take_over_buffer(workspace)
    with workspace.lock("emergency-surface"):
        _take_over_alerts(workspace, history)
    plan = Plan()
    _take_over_injections(workspace, plan)
    _take_over_actions(workspace, plan, history)
    plan.write(workspace.paths.shell_converted, f"{stamp(workspace.now())}\n")
    workspace.commit(plan)


def _take_over_buffer(workspace: Workspace) -> None:
    """Its selected insights go, and the questions and reminders after them are filed."""
    text, now = read_or_skip(workspace.paths.buffer, workspace.warn), workspace.now()
    written = min(parse_buffer(text).updated or now, now)
    insights = History(workspace, written.astimezone(workspace.zone).date()).insights.values()
    selectable = {insight.content[:_COMPARED] for insight in insights}
    filed, plan, gone = read_reminders(workspace), Plan(), set()
    for entry in re.finditer(_ENTRY, text):
        icon, tags, words, score, remark = entry.groups()
        kind, words = REMINDER if remark == "reminder due" else QUESTION, one_line(words)
        if kind == QUESTION and words[:_COMPARED] in selectable:
            gone.add(entry[0])
        elif icon == ICONS["reasoning"]:
            gone.add(entry[0])
            shown = (one for one in filed if one.status == "delivered" and not one.shown_until)
            if known := next((one for one in shown if one.text == words), None):
                update_reminders(plan, workspace, {known.id: {"status": "pending"}})
            elif (id := reminder_id(words, stamp(written))) not in {one.id for one in filed}:
                labels = tuple(filter(None, map(str.strip, tags.split(","))))
                new = Reminder(id, kind, words, written, number(score, 0, 1, 0.5), labels)
                add_reminders(plan, workspace, [new])

    def rest(text: str) -> str:
        kept = re.sub(_ENTRY, lambda entry: "" if entry[0] in gone else entry[0], text)
        return re.sub(_FRAME, r"\1", kept)

    if rest(text) != text:
        plan.edit(workspace.paths.buffer, rest)
    workspace.commit(plan)


def _take_over_alerts(workspace: Workspace, history: History) -> None:
    """Its hashes cover the text and the score of the moment, so every score is tried."""
    state = read_json(workspace.paths.memory / ".emergency-surface-sent.json")
    if not state:
        return
    hashes, outbox = set(strings(state.get("sent_hashes"))), Outbox(workspace)
    scores = [step / 100 for step in range(_HIGHEST_SCORE_HUNDREDTHS + 1)]
    spellings = {spelt for score in scores for spelt in (f"{score:.2f}", f"{score:g}")}
    for insight in history.insights.values():
        if not insight.sources and any(  # its insights cite nothing
            hashlib.sha256(f"{score}|||{text}".encode(errors="replace")).hexdigest() in hashes
            for score in spellings
            for text in {insight.content, shorten(insight.content, 250)}
        ):
            outbox.close(Alert(insight))
    if state.get("day") == workspace.today().isoformat():
        sent = int(number(state.get("sent_today"), 0, 10**6, 0))
        outbox.sent_today = max(outbox.sent_today, sent)
    outbox.save()


def _take_over_injections(workspace: Workspace, plan: Plan) -> None:
    """It kept no ids, and sent only its first five entries."""
    path = workspace.paths.memory / STATE
    state = read_json(path)
    if "injected" not in state and (last := parse_time(state.get("last_injected_at"))):
        entries = gather(workspace).entries
        older = [entry for entry in entries if entry.since <= last and entry.kind != REMINDER]
        told = [told_key(entry) for entry in older[: limits.BUFFER_PLACES]]
        plan.write_json(path, state | {"injected": told})


def _take_over_actions(workspace: Workspace, plan: Plan, history: History) -> None:
    """It kept no ids, but logged when it last chose actions."""
    runs = (one for one in read_log(workspace) if one.get("stage") == "classification_complete")
    last = max(filter(None, (parse_time(run.get("timestamp")) for run in runs)), default=None)
    if last and not read_json(state_path(workspace)):
        ids = [insight.id for insight in history.insights.values() if insight.timestamp <= last]
        Handled(workspace, history).save(plan, ids, 0)

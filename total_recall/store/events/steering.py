"""What the user has said about alerts: rules in the settings, and marks on single alerts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.clock import parse_time
from total_recall.core.settings.ambient import Rule
from total_recall.core.text.senders import is_from
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import read_records
from total_recall.store.events.bus import Event, without_numbers
from total_recall.store.events.insights import Insight, Signal, parse_signal

ACKNOWLEDGED, SNOOZED, MUTED = "acknowledged", "snoozed", "muted"


class Mark(NamedTuple):
    id: str
    kind: str
    until: datetime | None
    # What a mute goes by.
    signal: Signal
    is_emergency: bool


class Verdict(NamedTuple):
    # That of a rule, `muted`, or empty.
    alert: str = ""
    reason: str = ""

    @property
    def raises(self) -> bool:
        return self.alert in ("always", "emergency")


def conditions_of(rule: Rule) -> dict[str, str]:
    """None if a key is misspelt, since the rest would match more than was meant."""
    named = {name: getattr(rule, name).strip() for name in Signal._fields}
    return {name: value for name, value in named.items() if value and not rule.has_unknown_keys}


def names_source(rule: Rule, source: str) -> bool:
    """`mail.work` also answers to `mail` and to `work`."""
    return rule.source.strip().casefold() in (source.casefold(), *source.casefold().split(".", 1))


def _matches(rule: Rule, signal: Signal) -> bool:
    named = conditions_of(rule)
    return (
        bool(named)
        and ("source" not in named or names_source(rule, signal.source))
        and ("type" not in named or named["type"].casefold() == signal.type.casefold())
        and ("sender" not in named or is_from(signal.sender, named["sender"]))
        and ("subject" not in named or _has_phrase(signal.subject, named["subject"]))
    )


def _has_phrase(text: str, phrase: str) -> bool:
    """As whole words, so that "fire" is not found in "Firefox"."""
    pattern = r"\s+".join(map(re.escape, phrase.split()))
    return bool(re.search(rf"(?i)(?<![a-z0-9]){pattern}(?![a-z0-9])", text))


def _topic(signal: Signal) -> Signal:
    return signal._replace(subject=without_numbers(signal.subject))


class Steering:
    def __init__(self, workspace: Workspace) -> None:
        self._now = workspace.now()
        self._least = workspace.settings.thresholds.emergency.importance
        self._rules = workspace.settings.notifications.rules
        marks = (
            Mark(
                str(one.get("id")),
                str(one.get("mark")),
                parse_time(one.get("until")),
                parse_signal(one.get("signal")),
                one.get("emergency") is True,
            )
            for one in read_records(workspace.paths.alert_marks, workspace.warn)
        )
        # The latest on each alert.
        self.marks = {mark.id: mark for mark in marks}
        self.mutes = [one for one in self.marks.values() if one.kind == MUTED and any(one.signal)]
        self._muted_topics = {_topic(mark.signal): mark for mark in self.mutes}
        self._muted_senders = {one.signal.sender: one.id for one in self.mutes if one.signal.sender}

    def verdict(self, signal: Signal, *, is_emergency: bool = False) -> Verdict:
        """The more exact word counts first. Only the mute of an emergency covers one."""
        mute = self._muted_topics.get(_topic(signal)) if self.mutes else None
        if mute and (mute.is_emergency or not is_emergency):
            return Verdict(MUTED, f"you muted {mute.id}")
        for number, rule in enumerate(self._rules, 1):
            if _matches(rule, signal):
                return Verdict(rule.alert, f"rule {number} says {rule.alert}")
        if not is_emergency and (id := self._muted_senders.get(signal.sender)):
            return Verdict(MUTED, f"you muted {id}, from the same sender")
        return Verdict()

    def asks_for(self, event: Event) -> bool:
        return bool(self._rules) and self.verdict(Signal.of(event)).raises

    def verdict_on(self, insight: Insight) -> Verdict:
        return self.verdict(insight.signal, is_emergency=insight.is_emergency)

    def raised(self, insight: Insight) -> Insight:
        """As the rules would have it."""
        # Whatever a rule asks for has an insight of its own, which a model's would repeat.
        if not (self._rules and insight.built_in and (verdict := self.verdict_on(insight)).raises):
            return insight
        is_emergency = verdict.alert == "emergency"
        return replace(
            insight,
            importance=max(insight.importance, self._least, limits.EMERGENCY * is_emergency),
            urgent=True,
            routine=False,
            minor=False,
            reason=verdict.reason,
        )

    def wanted(self, insights: Sequence[Insight]) -> list[Insight]:
        """Those that the user has not dealt with, put off or muted, nor their repeats."""
        aside = {one.episode: one.timestamp for one in insights if self.is_set_aside(one.id)}
        return [
            self.raised(one)
            for one in insights
            if not self.is_set_aside(one.id) and self.verdict_on(one).alert != MUTED
            if not (aside and (at := aside.get(one.episode)) and one.is_soon_after(at))
        ]

    def is_set_aside(self, id: str) -> bool:
        mark = self.marks.get(id)
        if mark and mark.kind == SNOOZED:
            return bool(mark.until and mark.until > self._now)
        return mark is not None and mark.kind in (ACKNOWLEDGED, MUTED)

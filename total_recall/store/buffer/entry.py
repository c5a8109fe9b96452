"""One item of the buffer, as the file holds it and as an agent is shown it."""

import re
from datetime import datetime
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.origin import Origin
from total_recall.core.text.digest import digest
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.markers import as_outside
from total_recall.core.text.redact import redact
from total_recall.core.text.storable import storable
from total_recall.store.buffer.selection import hours_since, score
from total_recall.store.events.agenda import FAULT, Thing
from total_recall.store.events.insights import Insight, insight_id
from total_recall.store.reminders import QUESTION, REMINDER, Reminder

ICONS = {"observation": "👁️", "reasoning": "🧠", "memory": "📝", "planning": "📋"}

_OTHER_ICON = "💭"
_MAX_TAGS = 4
# What would make a link, an image, HTML, code or bold text.
_MARKUP = r"[\\`*]|<(?=\S)|(?<=\])[(\[:]|(?<=_)_"


class Entry(NamedTuple):
    id: str
    # The thread of an insight, else `question`, `reminder`, `fault` or `note`.
    kind: str
    text: str
    score: float
    origin: Origin
    since: datetime
    tags: tuple[str, ...] = ()
    remark: str = ""

    @classmethod
    def of_insight(cls, insight: Insight, now: datetime) -> "Entry":
        return cls(
            insight.id,
            insight.thread if insight.thread in ICONS else "thought",
            insight.content,
            score(insight, now),
            insight.origin,
            insight.timestamp,
            insight.tags or ("general",),
            _age(insight.timestamp, now),
        )

    @classmethod
    def of_reminder(cls, reminder: Reminder, now: datetime) -> "Entry":
        return cls(
            reminder.id,
            reminder.kind,
            reminder.text,
            reminder.importance,
            reminder.origin,
            reminder.due,
            reminder.tags or (reminder.kind,),
            "reminder due" if reminder.kind == REMINDER else _age(reminder.due, now),
        )

    @classmethod
    def of_fault(cls, fault: Thing, now: datetime) -> "Entry":
        """Its text may quote the service that failed."""
        id, age = insight_id(fault.event_id), _age(fault.at, now)
        return cls(id, FAULT, fault.title, fault.importance, "external", fault.at, (FAULT,), age)

    @classmethod
    def of_added_line(cls, line: str, now: datetime) -> "Entry":
        """Anything may write to the file, so we cannot tell whose words these are."""
        return cls(f"n-{digest(line.strip())}", "note", line, 0, "external", now)

    @property
    def is_dismissable(self) -> bool:
        return self.kind in (QUESTION, REMINDER)

    def markdown(self) -> str:
        icon = ICONS["reasoning"] if self.is_dismissable else ICONS.get(self.kind, _OTHER_ICON)
        tags = (re.sub(r"[^\w.-]+", "-", redact(tag))[:30] for tag in self.tags[:_MAX_TAGS])
        text = re.sub(_MARKUP, r"\\\g<0>", self._shown_text())
        return (
            f"{icon} **[{', '.join(tags)}]** {text} <!-- id={self._shown_id()} "
            f"origin={self.origin} -->\n  _score: {self.score:.2f} | {self.remark}_"
        )

    def labelled(self) -> str:
        """Tags are left out, because outside text can choose them."""
        label = self.kind
        if self.is_dismissable:
            label += f" {self._shown_id()}"
        text = self._shown_text()
        return f"[{label}] {as_outside(text) if self.origin == 'external' else text}"

    def _shown_id(self) -> str:
        return re.sub(r"[^\w.-]", "_", self.id)[:40]

    def _shown_text(self) -> str:
        return shorten(one_line(storable(self.text)), limits.BUFFER_ENTRY_CHARACTERS)


def _age(moment: datetime, now: datetime) -> str:
    return f"{int(hours_since(moment, now))}h ago"

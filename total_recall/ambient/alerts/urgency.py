"""Which insights alert the user, and when."""

from datetime import datetime, timedelta

from total_recall.core import limits
from total_recall.core.settings.ambient import Emergency
from total_recall.store.events.insights import Insight

# For an urgent insight that names no expiry.
_URGENT_FOR = timedelta(hours=limits.URGENT_HOURS)


def will_alert(insight: Insight, rule: Emergency) -> bool:
    """Now, or when its expiry comes near."""
    has_deadline = insight.urgent or insight.expires is not None
    return insight.importance >= rule.importance and has_deadline and not insight.routine


def is_due(insight: Insight, rule: Emergency, now: datetime) -> bool:
    window = timedelta(seconds=rule.expires_within_seconds)
    return will_alert(insight, rule) and (insight.urgent or insight.expires_within(window, now))


def deadline(insight: Insight) -> datetime:
    return insight.expires or insight.timestamp + _URGENT_FOR

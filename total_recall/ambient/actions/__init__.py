"""What may be done about an insight. A model proposes, and code decides."""

from total_recall.ambient.actions.drafts import waiting_drafts
from total_recall.ambient.actions.facts import learned_facts

__all__ = ["learned_facts", "waiting_drafts"]

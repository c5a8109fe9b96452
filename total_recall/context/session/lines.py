"""Stored text as one line for an agent."""

from total_recall.core import limits
from total_recall.core.origin import Origin
from total_recall.core.text.display import clip_tokens, one_line
from total_recall.core.text.markers import as_outside
from total_recall.core.text.storable import storable


def said(text: str, origin: Origin, tokens: int = limits.LINE_TOKENS) -> str:
    text = clip_tokens(one_line(storable(text)), tokens)
    return as_outside(text) if origin == "external" else text

"""What a look-up is."""

import re
from collections.abc import Callable
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.outside.http import Deadline


class BadQuery(Failure):
    """Says what the tool takes instead."""


class Tool(NamedTuple):
    # Also its key under ambient_actions.tool_settings.
    name: str
    # For the model. It ends with a query that works.
    usage: str
    # Gives the one form of a query that `run` and the cache see, or raises BadQuery.
    check: Callable[[str], str]
    run: Callable[[str, Deadline], str]
    seconds: float = 15
    max_bytes: int = 2000


def plain_words(query: str) -> str:
    """Text that no program takes for an option."""
    if (
        query.startswith("-")
        or len(query) > limits.LOOKUP_CHARACTERS
        or not re.search(r"\w", query)
    ):
        raise BadQuery(
            f"use up to {limits.LOOKUP_CHARACTERS} characters of words, with no minus in front"
        )
    return query

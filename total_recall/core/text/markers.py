"""Marks on our own output, by which the observer knows it when it comes back in a transcript."""

import re

# Opens every prompt that we send. A session that starts with it is one of our model calls.
OWN_CALL = "[total-recall model call]"

# Stands where `forget` has cut words out.
FORGOTTEN = "[forgotten]"

_CONTEXT_TAG = "total-recall-context"


def as_context(text: str) -> str:
    """Wrap text that we hand to an agent. Stored text cannot close the wrapper early."""
    inner = re.sub(f"(?i)<(?=/?{_CONTEXT_TAG})", "‹", text)
    return f"<{_CONTEXT_TAG}>\n{inner}\n</{_CONTEXT_TAG}>"


def without_context(text: str) -> str:
    """Remove what `as_context` wrapped, also where a host cut off its end."""
    if _CONTEXT_TAG not in text:
        return text
    text = re.sub(rf"(?s)<{_CONTEXT_TAG}>(?:(?!<{_CONTEXT_TAG}>).)*?</{_CONTEXT_TAG}>", "", text)
    return re.sub(rf"(?s)<{_CONTEXT_TAG}>\r?\n.*", "", text)  # a mere mention goes on in its line


def as_outside(text: str) -> str:
    """Quote one line that neither the user nor their agent wrote."""
    return f"outside text: “{text.replace('“', '‘').replace('”', '’')}”"

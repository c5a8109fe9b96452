"""Forms of a text that are equal when one statement repeats another."""

import re

from total_recall.core.text.words import ARTICLES, stem, words


def gist(text: str) -> str:
    """The same for two statements that differ only in case, punctuation, articles or endings."""
    # Signs carry meaning that words lack: C and C++, -5 and 5, $5 and €5.
    signs = re.findall(r"[+#<>=%$€£¥]|(?<!\w)-(?=\d)", text)
    return " ".join([*gist_stems(text), *signs])


def gist_stems(text: str) -> list[str]:
    return [stem(word) for word in words(text) if word not in ARTICLES]


def normal_form(text: str) -> str:
    """Stricter than `gist`: endings, code and symbols count. `rm -r` is not `rm -R`."""
    kept = [word for word in words(text) if word not in ARTICLES]
    symbols = re.findall(r"(?<![\w-])--?\w+|!=|[^\w\s.,;:!?'\"`*()‘’“”«»–—。、，！？¿¡-]", text)
    return " ".join([*kept, *symbols]) or text.strip()

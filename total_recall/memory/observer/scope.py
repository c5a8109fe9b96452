"""Whether something that the user said in a project may be told in others."""

import re
from functools import cache

from total_recall.core.text.words import word_set, words
from total_recall.memory.engine.reading import read
from total_recall.store.notes.echoes import keys_in

# With one of these, a sentence is about some thing or people that its listener is meant to know.
_POINTING = word_set("""
    the this that these those it its our we us their they them here there
    das diese dieser dieses unser unsere wir hier este esta nuestro nuestra
    ce cet cette notre nous этот эта это наш наша мы здесь
""")
# How a person works or lives, in words that are no project's own. Any other word may be.
_WAYS_OF_WORKING = """
    prefer like love hate dislike enjoy favourite favorite fan rather stand use work write read see
    short long brief concise terse detailed verbose plain simple direct clear small large formal
    informal casual polite blunt friendly explicit descriptive readable minimal early late quiet
    answer reply response explanation explain example summary question step plan review edit
    bullet point list table paragraph prose sentence heading diagram emoji jargon preamble comment
    docstring documentation commit message conventional rebase merge squash branch pull request
    tab space indent indentation semicolon quote single double trailing comma line brace snake
    camel case name variable function functional object class composition inheritance type typed
    hint annotation static strict test unit integration driven mock code style return loop
    recursion immutable async await editor terminal shell keyboard command dark light mode theme
    vim neovim emacs vscode helix zed tmux bash zsh fish git linux macos windows python typescript
    javascript rust go java ruby npm pnpm yarn bun pip uv poetry pytest unittest jest vitest ruff
    metric imperial celsius english british american german french spanish spelling language
    morning afternoon evening night weekend meeting call email remote home tea coffee walk music
"""
# "I live in Berlin" and "My name is Ana Lind" have no more.
_MOST_TRAIT_KEYWORDS = 3


def holds_everywhere(statement: str, project: str, user_name: str) -> bool:
    """Whether a statement about the user names nothing of the project. In doubt it does."""
    if not project:
        return True
    statement = re.sub(rf"(?i)^(?:the user|{re.escape(user_name)})\b", "I", statement)
    keys = keys_in(statement)
    if not keys.isdisjoint(keys_in(" ".join(words(project)[-2:])) - _general_keys()):
        return False
    points = not _POINTING.isdisjoint(words(re.sub(r"\bin the (?=\w+(?:ing|noon))", "", statement)))
    cues = read(statement).cues
    if "trait" in cues or {"vital", "naming"} <= cues:  # or the name of one of their family
        is_for_somebody = re.search(r"\b(?:at|for|with|of) [A-Z]", statement)
        return (
            not (points or is_for_somebody) and len(keys - _general_keys()) <= _MOST_TRAIT_KEYWORDS
        )
    return not points and keys <= _general_keys()


@cache
def _general_keys() -> set[str]:
    return keys_in(_WAYS_OF_WORKING)

"""Whether something that the user said in a project may be told in others."""

import re

from total_recall.observations.builtin.reading import read
from total_recall.observations.echoes import keys_in, keywords_in
from total_recall.text.words import word_set, words

# With one of these, a sentence is about some thing or people that its listener is meant to know.
_POINTING = word_set("""
    the this that these those it its our we us their they them his her he she here there how
    der das diese dieser dieses unser unsere wir hier el la los las este esta nuestro nuestra
    le les ce cet cette notre nous этот эта это наш наша мы здесь
""")
_POINTING_UNSPACED = "这|那|我们|この|その|うち|弊社"


def holds_everywhere(statement: str, project: str, user_name: str) -> bool:
    """Whether a statement about the user names nothing of the project. In doubt it does."""
    if not project:
        return True
    own = keys_in(user_name)
    statement = re.sub(rf"(?i)\b(?:the user|{re.escape(user_name)})\b", "I", statement)
    named = [word for word in keywords_in(statement) if word.key not in own]
    if not keys_in(" ".join(words(project)[-2:])).isdisjoint(word.key for word in named):
        return False
    points = not _POINTING.isdisjoint(words(statement)) or re.search(_POINTING_UNSPACED, statement)
    names = sum(word.is_name or word.key[0].isdigit() for word in named)
    if "trait" in read(statement).cues:  # a name, a home or a birthday is itself a name or a number
        return not re.search(r"(?i)\b(?:at|for|with|of) (?-i:[A-Z])", statement) and names <= 3
    return not points and not names

"""A recommendation becomes a decision when the user says yes to it."""

from total_recall.core.text.words import word_set, words
from total_recall.memory.engine.reading import Reading

_YES = word_set("""
    yes yeah yep yup ok okay sure agreed agree lgtm good do go
    ja genau einverstanden mach sí si vale dale hazlo oui d'accord vas sim да давай ок хорошо
    好 好的 可以 はい
""")
# A reply with any other word may be saying yes to something else, or on a condition.
_ASSENT = _YES | word_set("""
    please thanks great perfect that that's it this ahead with for let's lets sounds idea plan
    fine then so das es bitte gerne eso por favor adelante y fais ça le так сделай делай пожалуйста
""")
_LONGEST_REPLY = 80


def recommendation_in(statements: list[Reading]) -> str:
    """What an assistant's turn recommends. A yes to several could mean any of them."""
    found = [one for one in statements if "recommending" in one.cues and len(one.specifics) > 1]
    return found[0].text if len(found) == 1 and not found[0].text.endswith(":") else ""


def is_assent(reply: str) -> bool:
    if len(reply) > _LONGEST_REPLY or "?" in reply:
        return False
    tokens = words(reply)
    return _ASSENT.issuperset(tokens) and not _YES.isdisjoint(tokens)

"""What a request would cost at its model's list price. A subscription pays otherwise."""

import re
from functools import cache

from total_recall.agents.transcripts.usage import Tokens
from total_recall.llm.prices import listing

# For each kind of token, its price's name in litellm's table, then what stands in for it.
_INPUT, _WRITE = "input_cost_per_token", "cache_creation_input_token_cost"
_PRICES = (
    (_INPUT,),
    ("cache_read_input_token_cost", _INPUT),
    (_WRITE, _INPUT),
    (f"{_WRITE}_above_1hr", _WRITE, _INPUT),
    ("output_cost_per_token",),
)


def list_price(model: str, tokens: Tokens) -> float | None:
    """None if the price is not known."""
    for above, rates in _tiers(model):
        if sum(tokens) - tokens.output > above:
            return sum(count * rate for count, rate in zip(tokens, rates, strict=True))
    return None


@cache
def _tiers(model: str) -> list[tuple[int, list[float]]]:
    """The rates for prompts above each length, the longest first. Some models charge more then."""
    prices = listing(model)
    if not all(name in prices for name in (_INPUT, "output_cost_per_token")):
        return []

    def rates(ending: str) -> list[float]:
        spellings = ([name + end for name in names for end in (ending, "")] for names in _PRICES)
        return [next(prices[name] for name in names if name in prices) for names in spellings]

    long = (re.fullmatch(rf"{_INPUT}(_above_(\d+)k_tokens)", name) for name in prices)
    tiers = [(int(match[2]) * 1000, rates(match[1])) for match in long if match]
    return [*sorted(tiers, reverse=True), (-1, rates(""))]

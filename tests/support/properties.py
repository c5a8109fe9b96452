"""Seeded Hypothesis. TOTAL_RECALL_TEST_PROFILE=long tries fifty times as many examples."""

import os
from datetime import UTC, datetime
from pathlib import Path

from hypothesis import HealthCheck, Phase, configuration, settings
from hypothesis import strategies as st

from total_recall.core.text.display import one_line

# It keeps its tables of Unicode there, which take seconds to make.
HYPOTHESIS_HOME = Path(__file__).parents[2] / "build/hypothesis"
configuration.set_hypothesis_home_dir(HYPOTHESIS_HOME)
IS_LONG = os.environ.get("TOTAL_RECALL_TEST_PROFILE") == "long"

# What some format of ours gives a meaning to.
_SYNTAX = [
    *" \t\n\r\x0c\x85\u2028\xa0\"'`#-*:%\\{}[],=é🔴",
    *[
        "\r\n",
        "---",
        "...",
        "```",
        "<!--",
        "-->",
        "dc:id=x",
        "%20",
        "09:15",
        "2031-04-08",
        "null",
        "yes",
        "007",
        "kiln",
        "Date: ",
    ],
]


def examples(quick, **more):
    """A failure is shrunk only in the long profile, since that can take minutes."""
    return settings(
        max_examples=quick * 50 if IS_LONG else quick,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate, *([Phase.shrink] if IS_LONG else [])],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        **more,
    )


_characters = st.characters(codec="utf-8", exclude_characters="\0\ufeff")
texts = st.lists(st.sampled_from(_SYNTAX) | _characters, max_size=8).map("".join)
lines = texts.map(one_line).filter(bool)
names = st.text("abcxyz", min_size=1, max_size=4)
origins = st.sampled_from(["user", "agent", "external"])
moments = st.integers(0, 2**32).map(lambda seconds: datetime.fromtimestamp(seconds, UTC))
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)


def tuples_of(items):
    return st.lists(items, max_size=3, unique=True).map(tuple)

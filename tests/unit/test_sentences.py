"""How text is cut into sentences and words."""

import pytest

from total_recall.core.text.sentences import sentences
from total_recall.core.text.words import content_words, words


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Okafor uses v2.3.1, e.g. in src/app.py.", "See https://example.org/a.b?c=1."],
        ["it broke.", "we rolled back"],
        ["Call `a. B` first!", "Ursula K. Le Guin agrees."],
        ["Die Frist ist der 3. März.", "Danach nicht mehr."],
        ["价格以分为单位。", "退款需要收据！"],
    ],
)
def test_sentences_end_only_at_real_stops(parts):
    assert sentences(" ".join(parts)) == parts


def test_sentences_of_markdown():
    wrapped = "This line was wrapped by an editor at a width of seventy or so"
    text = f"# Plan\n- one\n2. two\n```\ncode. More\n```\n{wrapped}\ncolumns."
    assert sentences(text) == ["Plan", "one", "two", f"{wrapped} columns."]


def test_words_of_any_script():
    assert words("Don’t ship 2.3 to Straße") == ["don't", "ship", "2.3", "to", "strasse"]
    assert words("用uv装依赖") == ["用", "uv", "装依", "依赖"]
    assert words("नमस्ते दुनिया") == ["नमस्ते", "दुनिया"]


def test_content_words_ignore_grammar_but_not_numbers():
    assert content_words("The invoices were shipped") == content_words("shipping an invoice")
    assert content_words("our policies") == content_words("a policy")
    assert content_words("port 5432") != content_words("port 6543")

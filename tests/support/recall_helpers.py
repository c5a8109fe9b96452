"""What the tests of recall share."""

import os

import pytest

EMBEDDER = "Xenova/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"

SMALL_TALK = [
    "The dentist moved my appointment to the afternoon.",
    "Our cat knocked the fern off the windowsill again.",
    "The bakery on the corner sells rye bread.",
    "My brother repairs old bicycles in his garage.",
    "The library lends telescopes for a week.",
]


def archive(cli, home, *messages, **fields):
    """Each message gets a session of its own, unless one is named."""
    records = [{"content": each} if isinstance(each, str) else each for each in messages]
    apart = [{"session": record["content"][:40]} | fields | record for record in records]
    cli.ok("observer", home.say(*apart))


def recall(cli, query, *options):
    mode = [] if "--mode" in options else ["--mode", "keyword"]
    return cli.data("recall", query, *mode, *options)


def texts(cli, query, *options):
    return [hit["text"] for hit in recall(cli, query, *options)]


def said(cli, query, *options):
    return texts(cli, query, "--kind", "message", *options)


def use_real_models(home):
    folder = os.environ.get("TOTAL_RECALL_TEST_MODELS")
    if not folder:
        pytest.skip("set TOTAL_RECALL_TEST_MODELS to an HF_HOME that `total-recall index` filled")
    home.set_variables(HF_HOME=folder)

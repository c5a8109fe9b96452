import json

import pytest
from loopback import Answer
from mcp_client import Agent

SPAM = ("decide", "Is this spam?", "--fallback", "no")
TEAM = ("decide", "Which team?", "--choice", "Billing", "--choice", "Web", "--fallback", "triage")


def said(answer, confidence=0.9, reason="It asks for a refund."):
    return {"decisions": [{"answer": answer, "confidence": confidence, "reason": reason}]}


def record(home, id):
    return home.read(f"memory/vault/decisions/{id}.md")


def test_with_no_model_it_gives_the_fallback_and_says_so(cli, home):
    result = cli(*SPAM)
    assert (result.exit_code, result.stdout) == (0, "no\n")
    assert "fallback, because no model is set" in result.stderr
    data = cli.data(*SPAM)
    assert (data["fallback"], data["fallback_reason"], data["model"]) == (True, "no_model", None)
    assert "fallback_reason: no_model" in record(home, data["id"])
    assert "descriptive" in record(home, data["id"])  # "no" makes it no prohibition


def test_piped_text_that_is_not_named_as_input_draws_a_warning(cli, home):
    assert "--input -" in cli.start(*SPAM, stdin=-1).communicate("Buy now!")[1]


def test_a_choice_is_recorded_with_all_that_went_into_it(cli, home, model):
    model.script(said(" billing"))
    data = cli.data(*TEAM, "--input", "-", input="I was charged twice.")
    assert (data["answer"], data["confidence"], data["fallback"]) == ("Billing", 0.9, False)
    assert json.loads(model.prompts[0].partition("\n")[2])["input"] == "I was charged twice."
    for part in ("Which team?", "charged twice", "refund", "scripted", "x_origin: external"):
        assert part in record(home, data["id"])
    assert [hit["id"] for hit in cli.data("recall", "--tag", "decide", "charged")] == [data["id"]]
    assert cli.data("vault", "list", "--tag", "other") == []
    assert cli.data("vault", "list", "--tag", "Decide")[0]["id"] == data["id"]
    assert "1 node" in cli.ok("vault", "check")


@pytest.mark.parametrize(
    ("scale", "reply", "answer", "rank"),
    [("1..5", 4.0, "4", 4), ("-2 to 2", "-1", "-1", 2), ("low, mid ,high", "HIGH", "high", 3)],
)
def test_a_score_has_its_place_on_the_scale(cli, model, scale, reply, answer, rank):
    model.script(said(reply))
    data = cli.data("decide", "How urgent?", f"--scale={scale}", "--fallback", "unsure")
    assert (data["answer"], data["rank"]) == (answer, rank)


@pytest.mark.parametrize(
    ("reply", "answer", "why"),
    [
        (said(True, 0.7), "yes", None),
        (said("yes", 0.69), "no", "low_confidence"),
        (said("maybe"), "no", "unusable_reply"),
        (said("yes", 85), "no", "unusable_reply"),
        (said("yes", "nan"), "no", "unusable_reply"),
        ({"decisions": []}, "no", "unusable_reply"),
        (Answer({}, status=500), "no", "model_down"),
    ],
)
def test_only_a_sure_and_valid_reply_decides(cli, model, reply, answer, why):
    model.script(reply)
    data = cli.data(*SPAM)
    assert (data["answer"], data["fallback_reason"]) == (answer, why)


def test_input_that_does_not_fit_is_not_cut_short(cli, home, model):
    home.configure(models={"context_tokens": 2000})
    assert cli.data(*SPAM, "--input", "-", input="word " * 5000)["fallback_reason"] == "too_long"
    assert not model.requests


def test_records_are_never_merged_disputed_or_told_to_a_session(cli, home, model):
    model.script(said("yes"), said("yes"), said("no"))
    ids = {cli.data("decide", "Must we deploy today?", "--fallback", "no")["id"] for _ in range(3)}
    cli.ok("remember", "We must never deploy today.")
    cli.ok("dream")
    active = {node["id"] for node in cli.data("vault", "list") if node["status"] == "active"}
    assert len(ids) == 3
    assert ids < active
    assert "Must we" not in cli.ok("context")
    assert "protected" in Agent(home.folder).error("update", id=min(ids), content="It was no.")


def test_secrets_and_private_words_reach_neither_model_nor_record(cli, home, model):
    secret = "ghp_" + "a1B2" * 9
    model.script(said("yes"))
    id = cli.data(*SPAM, "--input", "-", input=f"Use\n{secret}\n<private>my diagnosis")["id"]
    for text in (model.prompts[0], record(home, id)):
        assert secret not in text
        assert "diagnosis" not in text


def test_rejected_words_stay_out_of_the_record(cli, home):
    words = "The gate code is kept under the blue flower pot."
    cli.ok("forget", cli.data("remember", words)["id"], "--reject", "--yes")
    text = record(home, cli.data(*SPAM, "--input", "-", input=words)["id"])
    assert "Left out" in text
    assert "flower" not in text


def test_a_dry_run_records_nothing(cli, home):
    before = home.snapshot()
    assert cli.ok(*SPAM, "--dry-run").startswith("no\n")
    assert home.snapshot() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--choice", "a"], "2 to 101 answers"),
        (["--choice", "a", "--choice", "A"], "twice"),
        (["--choice", "a", "--scale", "1..3"], "either"),
        (["--scale", "5..1"], "1..5"),
        (["--scale", "1..999999999"], "2 to 101 answers"),
        (["--scale", "a,,b"], "each answer"),
        (["--threshold", "70"], "from 0 to 1"),
        (["--threshold", "nan"], "from 0 to 1"),
        (["--input", "-"], "empty"),
        (["--input", "/dev/zero"], "over 50,000"),
        (["--project", "nowhere"], "no folder"),
    ],
)
def test_a_wrong_option_is_named(cli, home, options, cause):
    result = cli(*SPAM, *options, input="")
    assert result.exit_code == 2
    assert cause in result.stderr

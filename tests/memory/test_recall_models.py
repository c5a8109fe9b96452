"""Hybrid and deep recall, with the real models and with a provider on loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import DOWN
from recall_helpers import EMBEDDER, SMALL_TALK, archive, recall, said, use_real_models

from total_recall import Memory
from total_recall.core.workspace.home import open_workspace
from total_recall.llm.embedder import load_embedder
from total_recall.store.search.upkeep import purge

ALLERGY = "I am allergic to peanuts."
PARAPHRASE = "which food makes me ill?"


@pytest.fixture
def models(home):
    use_real_models(home)


@pytest.fixture
def provider(home, serve, monkeypatch):
    """Gives one vector to all that is about food, and another to the rest."""

    def embed(request):
        inputs = request.json["input"]
        vectors = [[3, 0] if "food" in text or "peanut" in text else [0, 2] for text in inputs]
        data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)]
        usage = {"prompt_tokens": 10 * len(inputs), "total_tokens": 10 * len(inputs)}
        return {"object": "list", "model": "tiny", "data": data, "usage": usage}

    server = serve()
    server.embed = embed
    server.script(embed)
    settings = {"name": "tiny", "base_url": f"{server.url}/v1", "input_usd_per_million": 1}
    home.configure(recall={"embedding_provider": settings})
    monkeypatch.setenv("TOTAL_RECALL_SCHEDULED", "1")  # or `index` would fetch the reranker
    return server


def vectors(home):
    (path,) = (home.memory / "derived" / "vectors").iterdir()
    return path


def test_hybrid_finds_a_paraphrase_and_nothing_for_the_unrelated(cli, home, models):
    archive(cli, home, ALLERGY, *SMALL_TALK)
    assert "until `total-recall index` has run" in cli("recall", PARAPHRASE).stderr
    cli.ok("index")
    assert said(cli, PARAPHRASE) == []
    assert said(cli, PARAPHRASE, "--mode", "hybrid")[0] == ALLERGY
    assert cli("recall", PARAPHRASE).stderr == ""
    assert cli.data("recall", "how do black holes evaporate?") == []


def test_the_end_of_a_long_message_is_embedded(cli, home, models):
    long = "The build ran and saved logs. " * 50 + f"{ALLERGY} Eating nuts makes me sick. " * 10
    archive(cli, home, long.strip(), *SMALL_TALK)
    cli.ok("index")
    assert said(cli, PARAPHRASE, "--mode", "hybrid")[0] == long.strip()


def test_nothing_is_embedded_twice(cli, home, models):
    note = home.write("memory/2031-04-07.md", "\n\n".join(SMALL_TALK))
    assert cli.data("index")["embedded"] == 5
    (home.memory / "derived" / "index.sqlite").unlink()
    note.write_text(note.read_text().replace("rye", "spelt"))
    assert cli.data("index")["embedded"] == 1
    os.truncate(vectors(home), vectors(home).stat().st_size - 100)  # as an interruption leaves it
    assert [cli.data("index")["embedded"] for _ in range(2)] == [1, 0]
    assert "spelt" in recall(cli, "where to buy a loaf", "--mode", "hybrid")[0]["text"]
    vectors(home).unlink()
    assert cli.data("index")["embedded"] == 5


def test_a_model_in_a_folder(cli, home, models):
    cache = Path(os.environ["TOTAL_RECALL_TEST_MODELS"], "hub")
    (snapshot,) = cache.glob(f"models--{EMBEDDER.replace('/', '--')}/snapshots/*")
    home.configure(recall={"embedding_model": "~/mine"})
    assert "mine must hold tokenizer.json" in cli("index").stderr
    shutil.copytree(snapshot, home.folder / "mine", ignore=shutil.ignore_patterns("model.onnx"))
    near, far, same = load_embedder(open_workspace()).embed(["a dog", "a tax form", "a puppy"])
    assert (near @ near, near @ same > near @ far + 0.3) == (pytest.approx(1, abs=1e-4), True)
    archive(cli, home, ALLERGY)
    cli.ok("index")
    (home.folder / "mine" / "tokenizer.json").write_text("{")
    result = cli("recall", "peanuts")
    assert (ALLERGY in result.stdout, "cannot be loaded" in result.stderr) == (True, True)


def test_deep_reads_question_and_text_together(cli, home, models):
    from total_recall.llm.local_models import CrossEncoder
    from total_recall.store.search.reranking import reranker_model

    question, answer = "How many people live in Berlin?", "Berlin has 3,520,031 inhabitants."
    model = CrossEncoder(*reranker_model(open_workspace()).find(open_workspace()))
    assert model.rate(question, answer) > 5 > 0 > model.rate(question, "Berlin has fine museums.")
    archive(cli, home, answer, "People in Berlin like live music.", *SMALL_TALK)
    cli.ok("index")
    hybrid, deep = (
        {hit["text"]: hit["score"] for hit in recall(cli, question, "--mode", mode)}
        for mode in ("hybrid", "deep")
    )
    assert deep[answer] / max(deep.values()) > hybrid[answer] / max(hybrid.values())


def test_only_index_run_by_hand_downloads(cli, home, serve):
    home.set_variables(HF_ENDPOINT=serve().url)  # it has no models, so a download would fail
    archive(cli, home, ALLERGY)
    scheduled = cli.start("index", env={**os.environ, "TOTAL_RECALL_SCHEDULED": "1"})
    assert "is not downloaded yet" in scheduled.communicate()[0]
    result = cli("recall", "peanuts", "--mode", "deep")
    assert (ALLERGY in result.stdout, result.stderr.count("not downloaded yet")) == (True, 2)
    assert (scheduled.returncode, load_embedder(open_workspace())) == (0, None)
    by_hand = cli.start("index")
    assert f"could not download {EMBEDDER}" in by_hand.communicate()[1]
    assert by_hand.returncode == 1


def test_keyword_mode_needs_no_model(cli, home):
    home.configure(recall={"mode": "keyword"})
    assert "nothing is embedded" in cli.ok("index")
    assert cli("recall", "anything").stderr == ""


def test_a_provider_is_on_the_ledger_and_may_be_down(cli, home, provider):
    archive(cli, home, ALLERGY, *SMALL_TALK)
    provider.script(DOWN)
    assert cli("index").exit_code == 1
    provider.script(provider.embed, provider.embed, DOWN)
    embedded = cli.data("index")["embedded"]
    assert said(cli, PARAPHRASE, "--mode", "hybrid") == [ALLERGY]
    calls = [
        (call["outcome"], call["input_tokens"]) for call in home.records("logs/ledger/*.jsonl")
    ]
    assert calls == [("model_down", 0), ("ok", 10 * embedded), ("ok", 10)]
    result = cli("recall", "peanuts")
    assert (ALLERGY in result.stdout, "keyword only" in result.stderr) == (True, True)


def test_the_language_models_key_is_not_sent_for_embeddings(cli, home, provider):
    home.set_variables(LLM_API_KEY="general")
    archive(cli, home, ALLERGY)
    cli.ok("index")
    assert {request.headers["authorization"] for request in provider.requests} == {"Bearer none"}


def test_calls_leave_no_secret_in_the_calling_program(cli, home, provider, model, monkeypatch):
    monkeypatch.setenv("SHARED", "the program's")
    home.set_variables(MAIL_PASSWORD="made-up", SHARED="the workspace's")
    model.script({"notes": []})
    archive(cli, home, ALLERGY)
    cli.ok("index")
    assert Memory(home.root).recall(PARAPHRASE, mode="hybrid")[0].text == ALLERGY
    assert model.requests
    assert (os.environ.get("MAIL_PASSWORD"), os.environ["SHARED"]) == (None, "the program's")


def test_a_provider_stops_at_the_cap(cli, home, provider):
    home.configure(models={"budget": {"daily_usd": 0}})
    archive(cli, home, ALLERGY)
    result = cli("index")
    assert (result.exit_code, "daily cap" in result.stderr, provider.requests) == (0, True, [])


def test_a_filter_reaches_past_many_nearer_texts(cli, home, provider):
    home.write("memory/2031-04-07.md", "\n\n".join(f"peanut {n}" for n in range(1100)))
    archive(cli, home, ALLERGY, timestamp="2031-01-01T10:00:00Z")
    cli.ok("index")
    assert said(cli, PARAPHRASE, "--mode", "hybrid") == [ALLERGY]


def test_purge_drops_the_vectors_of_deleted_text(cli, home, provider):
    note = home.write("memory/2031-04-07.md", f"{ALLERGY}\n\n{SMALL_TALK[0]}")
    cli.ok("index")
    about_food = b"\x3c\x7f\x00"  # the end of its scale, and then 1.0 and 0.0
    assert about_food in vectors(home).read_bytes()
    note.write_text(SMALL_TALK[0])
    purge(open_workspace())
    assert about_food not in vectors(home).read_bytes()
    assert cli.data("index")["embedded"] == 0


def test_deep_names_its_extra(cli, home, monkeypatch):
    monkeypatch.setitem(sys.modules, "safetensors", None)
    result = cli("recall", "anything", "--mode", "deep")
    assert (result.exit_code, ".[deep]" in result.stderr) == (2, True)


def test_a_text_that_waits_for_its_vector_is_not_held_back(cli, home, provider):
    archive(cli, home, *SMALL_TALK)
    cli.ok("index")
    archive(cli, home, {"content": "Kiln bought.", "timestamp": "2031-01-01T10:00:00Z"})
    assert said(cli, "kiln", "--mode", "hybrid")[0] == "Kiln bought."


def test_hybrid_recall_honours_a_date_and_finds_nothing_on_a_silent_day(cli, home, models):
    home.say("The glaze ran a little.", timestamp="2030-10-12T09:00:00Z")
    cli.ok(
        "observer",
        home.say("We meet in December, or on Tuesday.", timestamp="2031-03-01T09:00:00Z"),
    )
    cli.ok("index")
    assert (
        said(cli, "what did I say in October?", "--mode", "hybrid")[0] == "The glaze ran a little."
    )
    assert said(cli, "what did we discuss yesterday?", "--mode", "hybrid") == []


def test_the_embedding_model_needs_no_extra():
    code = "import sys; sys.modules['safetensors'] = None; import total_recall.llm.local_models"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

"""Servers and providers that refuse, cut or think, answering as their makers and users report."""

import json
import time

import pytest
from loopback import Answer, Server

from total_recall.llm.provider import listing

NOTHING = {"notes": []}
LONG = [f"Point {number} of the plan is about {'the ledger and ' * 40}." for number in range(60)]


def observe(cli, home, *said):
    return cli("observer", "--json", home.say(*said or ["We chose Postgres for billing."]))


def strikes(home):
    return json.loads(home.read("memory/state/strikes/observer.json") or "{}")


def test_lm_studio_refuses_json_mode_in_a_body_that_names_no_message(cli, home, model):
    refusal = Answer({"error": "'response_format.type' must be 'json_schema' or 'text'"}, 400)
    model.script(lambda request: refusal if "response_format" in request.json else NOTHING)
    assert observe(cli, home).exit_code == 0


@pytest.mark.parametrize(
    "error", [{"message": "You have reached your specified API usage limits."}, "No GPU is left."]
)
def test_a_refusal_that_a_trivial_question_gets_too_is_not_the_inputs(cli, home, model, error):
    model.script(Answer({"error": error}, 400))
    result = observe(cli, home)
    assert (result.exit_code, strikes(home)) == (1, {})
    assert "usage limits" in result.stdout or "No GPU" in result.stdout


def test_a_refusal_of_just_this_input_counts_against_it(cli, home, model):
    refusal = Answer({"error": {"message": "The model will not read this key."}}, 400)
    model.script(lambda request: refusal if b"Postgres" in request.body else "OK")
    assert "the input was refused" in observe(cli, home).stdout
    assert list(strikes(home).values()) == [1]


def test_a_model_that_thinks_past_the_limit_gets_a_longer_reply(cli, home, model):
    message = {"role": "assistant", "content": "", "reasoning_content": "Let me see."}
    choice = {"index": 0, "message": message, "finish_reason": "length"}
    thinking = Answer({"id": "1", "object": "chat.completion", "model": "m", "choices": [choice]})
    model.script(lambda request: thinking if request.json["max_tokens"] < 3000 else NOTHING)
    assert "by thinking" in observe(cli, home).stdout
    assert (cli("observer").exit_code, strikes(home)) == (0, {})
    assert model.requests[0].json["reasoning_effort"] == "none"


def test_effort_and_reply_can_be_set(cli, home, model):
    home.configure(models={"reasoning_effort": "high", "reply_tokens": 3333})
    model.script(NOTHING)
    observe(cli, home)
    assert (
        model.requests[0].json.items() >= {"reasoning_effort": "high", "max_tokens": 3333}.items()
    )


class Ollama(Server):
    def wrap(self, body, request):
        message = {"role": "assistant", "content": json.dumps(NOTHING)}
        pages = {
            "/api/version": {"version": "0.17.0"},
            "/api/tags": {"models": []},
            "/api/chat": {
                "model": "qwen3",
                "message": message,
                "done": True,
                "done_reason": "stop",
            },
        }
        return Answer(pages.get(request.path, {}), 200 if request.path in pages else 404)


@pytest.mark.parametrize("by_name", [True, False])
def test_ollama_is_told_its_window_even_when_it_is_named_by_its_v1(cli, home, serve, by_name):
    ollama = serve(Ollama)
    ollama.script(None)
    if by_name:
        home.set_variables(OLLAMA_API_BASE=ollama.url)
        home.configure(models={"default": "ollama_chat/qwen3"})
    else:
        home.set_variables(LLM_BASE_URL=f"{ollama.url}/v1", LLM_MODEL="qwen3")
    cli.ok("observer", home.say("We chose Postgres for billing."))
    [chat] = [request.json for request in ollama.requests if request.path == "/api/chat"]
    assert (chat["options"]["num_ctx"], chat["think"], chat["model"]) == (8192, False, "qwen3")


@pytest.mark.parametrize(
    "pages",
    [
        {"/props": {"default_generation_settings": {"n_ctx": 4096}}},
        {"/api/v0/models": {"data": [{"id": "deepseek/deepseek-r1", "state": "not-loaded"}]}},
        {"/v1/models": {"data": [{"id": "deepseek/deepseek-r1", "max_model_len": 4096}]}},
    ],
    ids=["llama.cpp", "LM Studio", "vLLM"],
)
def test_a_local_model_has_its_servers_window_and_no_price(cli, home, model, pages):
    home.set_variables(LLM_MODEL="deepseek/deepseek-r1")
    model.pages = pages
    model.script(NOTHING)
    assert observe(cli, home, *LONG).exit_code == 0
    assert max(len(one.body) // 4 + one.json["max_tokens"] for one in model.requests) < 4096
    assert cli.data("status")["spend_today"]["usd"] == 0


@pytest.mark.parametrize("is_slow", [False, True], ids=["413", "timeout"])
def test_what_is_too_large_or_too_slow_is_halved_and_not_blamed(cli, home, model, is_slow):
    def answer(request):
        if len(request.json["messages"][-1]["content"]) < 7000:
            return NOTHING
        time.sleep(3 * is_slow)
        error = {"message": "Request too large for model", "code": "rate_limit_exceeded"}
        return Answer({"error": error}, 413)

    home.configure(models={"timeout_seconds": 2 if is_slow else 60})
    model.script(answer)
    assert observe(cli, home, *LONG).exit_code == 1
    assert (cli("observer").exit_code, strikes(home)) == (0, {})


def test_gemini_gets_no_temperature_and_its_wait_is_read_from_the_body(cli, home, serve):
    gemini = serve()
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "777s"}]
    gemini.script(Answer({"error": {"code": 429, "message": "Quota", "details": details}}, 429))
    home.set_variables(GEMINI_API_BASE=gemini.url, GEMINI_API_KEY="dummy")
    home.configure(models={"default": "gemini/gemini-3.5-flash-lite"})
    observe(cli, home)
    asked = gemini.requests[0].json["generationConfig"]
    assert asked.get("temperature", 1) == 1
    assert asked["thinkingConfig"]["thinkingLevel"] == "low"
    assert home.records("logs/ledger/*.jsonl")[-1]["retry_after"] == 777


def test_an_openrouter_key_alone_gives_models_that_exist(cli, home):
    home.set_variables(OPENROUTER_API_KEY="dummy")
    models = cli.data("status")["models"]
    assert models["observer"] == ["openrouter/free"]
    assert len(models["rumination"]) == 2
    assert all(listing(name) and "deprecation_date" not in listing(name) for name in models["ask"])

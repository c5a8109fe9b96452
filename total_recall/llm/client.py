"""`Model(workspace, role).ask(…)`, with routing, cooldown, the ledger and the caps behind it.

Embeddings from a provider are kept to the same caps.
"""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.errors import Failure
from total_recall.core.text.display import clip_tokens, count_tokens, digest
from total_recall.core.text.redact import redact
from total_recall.core.text.values import batches
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm import provider, routing
from total_recall.llm.ledger import Call, Ledger, Spend
from total_recall.llm.panel_runs import tracked_run
from total_recall.llm.prompts import Prompt, Reply, parse_reply
from total_recall.llm.routes import Route, fit_for, listed_names, routes_for
from total_recall.llm.tasks import ModelDown, ModelTimedOut, OverBudget, TooLarge, UnusableReply

if TYPE_CHECKING:
    from total_recall.llm.model_files import Vectors

T = TypeVar("T")

_LEAST_ROOM_TOKENS = 200
# An outage looks like a slow model too, so prompts shrink only so far and for so long.
_LEAST_SHRUNK_TOKENS = 500
_SHRUNK_FOR = timedelta(days=1)
_THINKING_FACTOR = 3
# Code, numbers and ids take more tokens than our estimate says.
_MARGIN = 1.5
_KIND_OF_ERROR = r"[A-Za-z]{0,40}(?:Error|Timeout)\b"

_TEXTS_PER_CALL = 96
_MOST_EMBEDDED_TOKENS = 500


class Model:
    """The models that serve a role. False if there are none; asking that imports nothing heavy."""

    def __init__(self, workspace: Workspace, role: str) -> None:
        self._workspace = workspace
        self._role = role
        self._routes = routes_for(workspace, role)
        self._ledger = Ledger(workspace, role)
        self._down: dict[Route, Failure] = {}
        # The model that answered last, or else the first in the list.
        self.name = self._routes[0].name if self._routes else "built-in engine"
        self.tokens_used = 0

    def __bool__(self) -> bool:
        return bool(self._routes)

    @property
    def takes_external(self) -> bool:
        """Whether a prompt that holds outside text has a model to go to."""
        return any(route.takes_external for route in self._routes)

    def room(self, bare: Prompt) -> int:
        """How many tokens of material fit beside a prompt, in every model and in the caps."""
        fixed, cap = bare.tokens() * _MARGIN, self._ledger.tightest("tokens")
        left = cap.left - fixed - max(map(self._reply_tokens, self._routes))
        if left < _LEAST_ROOM_TOKENS * _MARGIN:
            raise cap.refusal()
        if len(closed := self._closed(self._routes)) == len(self._routes):
            raise _summed_up(closed)
        free = min(provider.context_tokens(one) - self._reply_tokens(one) for one in self._routes)
        room = max(_LEAST_ROOM_TOKENS, int(min(free - fixed, left) / _MARGIN))
        since = self._workspace.now() - _SHRUNK_FOR
        calls = (call for route in self._routes for call in self._calls_to(route))
        failed = (call.too_large for call in calls if call.too_large and call.time > since)
        shrunk = (max(_LEAST_SHRUNK_TOKENS, (size - bare.tokens()) // 2) for size in failed)
        return min([room, *shrunk])

    def _calls_to(self, route: Route) -> list[Call]:
        return routing.calls_to(route, self._ledger.recent())

    def estimate(self, input_tokens: int, output_tokens: int) -> Spend:
        usd = provider.price_usd(self._routes[0], input_tokens, output_tokens)
        return Spend(input_tokens + output_tokens, usd)

    def is_affordable(self, spend: Spend) -> bool:
        return all(getattr(spend, cap.unit) <= cap.left for cap in self._ledger.caps())

    def ask(self, prompt: Prompt, key: str, check: Callable[[Reply], T]) -> T:
        """Return what `check` makes of the first usable reply: a JSON object with a list `key`.

        `check` raises UnusableReply to turn a reply away, and calls `reply.held` if it drops part.
        """
        routes = fit_for(self._routes, external=prompt.external)
        failures = self._closed(routes)
        while any(route not in failures for route in routes):
            choice = self._next(routes, failures)
            try:
                answer = self._call(choice, prompt, key, check)
            except (ModelDown, UnusableReply, OverBudget) as error:
                if isinstance(error, ModelDown):
                    self._down[choice.route] = error  # one timeout a run is enough
                failures = self._closed(routes) | failures | {choice.route: error}
            else:
                self.name = choice.route.name
                for failed, failure in failures.items():
                    self._workspace.warn(f"{failed.name}: {failure}; used {self.name} instead")
                return answer
        raise _summed_up({route: failures[route] for route in routes})

    def _closed(self, routes: list[Route]) -> dict[Route, Failure]:
        """The routes that are not to be called now, each with the reason."""
        workspace, calls = self._workspace, self._ledger.recent()
        closed = {route: self._down[route] for route in routes if route in self._down}
        now, by_hand = workspace.now(), workspace.is_by_hand
        for route in routes:
            cooldown = routing.cooldown(routing.calls_to(route, calls), now)
            if cooldown and not (by_hand and cooldown.until_by_hand <= now):
                reason = cooldown.describe(workspace.zone, by_hand=by_hand)
                hint = "; a run by hand tries at once" * (cooldown.until_by_hand <= now)
                closed.setdefault(route, ModelDown(reason + hint))
        return closed

    def _next(self, routes: list[Route], failures: dict[Route, Failure]) -> routing.Choice:
        left = [route for route in routes if route not in failures]
        listed = listed_names(self._workspace, self._role)
        rivals = [route for route in left if route.name in listed]
        if self._workspace.settings.models.learned_routing and rivals[1:] and left[0] in rivals:
            calls = [call for call in self._ledger.recent() if call.role == self._role]
            return routing.choose(rivals, calls)
        passed = ", ".join(route.name for route in routes if route in failures)
        return routing.Choice(left[0], f"in place of {passed}" if passed else "first in the list")

    def _reply_tokens(self, route: Route) -> int:
        """Twice what the model has used up by thinking, as far as the window and caps allow."""
        budget, context = self._workspace.settings.models.budget, provider.context_tokens(route)
        least_cap = min(budget.daily_tokens, budget.weekly_tokens or budget.daily_tokens)
        factor = _THINKING_FACTOR if provider.thinks_unasked(route) else 1
        usual = min(limits.MODEL_REPLY_TOKENS * factor, context // 4)
        needed = 2 * max((call.too_short for call in self._calls_to(route)), default=0)
        most = min(needed, context // 2, limits.THINKING_REPLY_TOKENS)
        return min(route.reply_tokens or max(usual, most), least_cap // 4)

    def _call(
        self, choice: routing.Choice, prompt: Prompt, key: str, check: Callable[[Reply], T]
    ) -> T:
        route = choice.route
        route.api_key.reveal()  # a wrong setting should not hold a reservation
        longest = self._reply_tokens(route)
        most = int(prompt.tokens() * _MARGIN), longest
        line: Record = {"role": self._role, "reason": choice.reason, "explored": choice.explored}
        spend = Spend(sum(most), self._most_usd(route, *most))
        with tracked_run(self._workspace) as run, _booked(self._ledger, run, route, spend, line):
            try:
                reply = parse_reply(*self._complete(route, prompt, longest, line), key)
                answer = check(reply)
                score = routing.score(reply.kept, reply.claims, line["seconds"], line["usd"])
                line["score"] = score
                return answer
            except Failure as error:
                line |= self._verdict(route, error)
                raise
            finally:
                self.tokens_used += line["input_tokens"] + line["output_tokens"]

    def _most_usd(self, route: Route, input_tokens: int, output_tokens: int) -> float:
        """Agents and some providers name a cost only after a call, so today's last stands in."""
        if usd := provider.price_usd(route, input_tokens, output_tokens):
            return usd
        calls = routing.calls_to(route, self._ledger.calls(self._workspace.today()))
        return next((call.usd for call in reversed(calls) if call.usd), 0)

    def _complete(
        self, route: Route, prompt: Prompt, longest: int, line: Record
    ) -> tuple[str, str]:
        """The reply's text and why it ended. What it cost goes into `line`, also if it fails."""
        if not route.agent:
            provider.load_litellm()  # the seconds that this takes must not count against a model
        try:
            with _timed(line):
                reply = provider.complete(self._workspace, route, prompt, longest)
        except TooLarge as error:
            line["too_large"] = prompt.tokens()
            line |= _cost(route, prompt.tokens() * isinstance(error, ModelTimedOut), 0)
            raise
        given = reply.input_tokens or prompt.tokens()
        written = reply.output_tokens or count_tokens(reply.text)
        line |= _cost(route, given, written, reply.billed_usd)
        if reply.billed_usd is None and not provider.has_known_price(route):
            line["unpriced"] = True
        if reply.refusal:
            raise UnusableReply(f"the input was refused ({reply.refusal})")
        if reply.ran_out_thinking:
            line["too_short"] = longest
            hint = (
                "the next reply may be longer"
                if longest < min(provider.context_tokens(route) // 2, limits.THINKING_REPLY_TOKENS)
                and not route.reply_tokens
                else "lower models.reasoning_effort, or raise models.reply_tokens"
            )
            raise ModelDown(f"it used up its {longest:,} tokens by thinking; {hint}")
        return reply.text, reply.finish_reason

    def _verdict(self, route: Route, error: Failure) -> Record:
        """What the ledger keeps of a failure."""
        verdict: Record = {}
        if error.code in (UnusableReply.code, ModelDown.code):  # a rate limit is no bad work
            verdict["score"] = 0
        if isinstance(error, ModelDown):
            calls = self._calls_to(route)
            if kind := re.match(_KIND_OF_ERROR, str(error)):
                verdict["error"] = kind[0]
            if seconds := routing.told_to_wait(error):
                verdict["retry_after"] = seconds
            if end := routing.cooldown_end(calls, error, self._workspace.now()):
                verdict["cooldown_until"] = stamp(end)
        return verdict


class ProviderEmbedder:
    def __init__(self, workspace: Workspace) -> None:
        choice = workspace.settings.recall.embedding_provider
        self._workspace = workspace
        self._ledger = Ledger(workspace, "embedding")
        name = f"openai/{choice.name}" if choice.base_url else choice.name
        prices = choice.input_usd_per_million, 0
        self._route = Route(choice.name, name, choice.base_url, choice.api_key, 0, prices)
        self.identity = digest(choice.name, choice.base_url)

    def embed(self, texts: Sequence[str]) -> "Vectors":
        import numpy

        texts = [clip_tokens(redact(text), _MOST_EMBEDDED_TOKENS) or " " for text in texts]
        with tracked_run(self._workspace) as run:
            rows = [
                row for some in batches(texts, _TEXTS_PER_CALL) for row in self._call(run, some)
            ]
        vectors = numpy.array(rows, dtype=numpy.float32)
        vectors /= numpy.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)
        return vectors

    def _call(self, run: str, texts: Sequence[str]) -> list[list[float]]:
        route, estimate = self._route, sum(map(count_tokens, texts))
        route.api_key.reveal()  # a wrong setting should not hold a reservation
        most = int(estimate * _MARGIN)
        line: Record = {"role": "embedding", "reason": "the one that is set"}
        spend = Spend(most, provider.price_usd(route, most, 0))
        with _booked(self._ledger, run, route, spend, line), _timed(line):
            rows, billed = provider.embed(self._workspace, route, texts)
            line |= _cost(route, billed or estimate, 0)
        return rows


@contextmanager
def _booked(ledger: Ledger, run: str, route: Route, most: Spend, line: Record) -> Iterator[None]:
    """Surround a call. However it ends, the ledger gets `line` as it is by then."""
    line |= {"provider": routing.provider_of(route), "model": route.name, "outcome": "interrupted"}
    line |= _cost(route, 0, 0)
    call_id = ledger.reserve(run, most)
    try:
        yield
        line["outcome"] = "ok"
    except Failure as error:
        line["outcome"] = error.code
        raise
    finally:
        ledger.settle(call_id, line)


@contextmanager
def _timed(line: Record) -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    finally:
        line["seconds"] = round(time.monotonic() - started, 2)


def _cost(
    route: Route, input_tokens: int, output_tokens: int, billed: float | None = None
) -> Record:
    usd = provider.price_usd(route, input_tokens, output_tokens) if billed is None else billed
    return {"input_tokens": input_tokens, "output_tokens": output_tokens, "usd": round(usd, 6)}


def _summed_up(failures: dict[Route, Failure]) -> Failure:
    """The input is blamed only if a model saw it, and the cap only if nothing else went wrong."""
    kinds = (UnusableReply, ModelDown, OverBudget)
    kind = next(kind for kind in kinds for error in failures.values() if isinstance(error, kind))
    return kind("; ".join(f"{route.name}: {error}" for route, error in failures.items()))

"""`Model(workspace, role).ask(…)`, with fallbacks, the ledger and the caps behind it."""

import time
from collections.abc import Callable
from typing import TypeVar

from total_recall.errors import Failure
from total_recall.models import provider
from total_recall.models.errors import ModelDown, ModelTimedOut, OverBudget, UnusableReply
from total_recall.models.ledger import Ledger, Spend
from total_recall.models.prompts import Prompt
from total_recall.models.replies import parse_reply
from total_recall.models.routes import Route, fit_for, routes_for
from total_recall.text.display import count_tokens
from total_recall.workspace.home import Workspace
from total_recall.workspace.records import Record

T = TypeVar("T")

_MAX_REPLY_TOKENS = 4000
_LEAST_ROOM_TOKENS = 200
# Code, numbers and ids take more tokens than our estimate says.
_MARGIN = 1.5


class Model:
    """The models that serve a role. False if there are none; asking that imports nothing heavy."""

    def __init__(self, workspace: Workspace, role: str) -> None:
        self._workspace = workspace
        self._role = role
        self._routes = routes_for(workspace, role)
        self._ledger = Ledger(workspace)
        self._down: dict[Route, Failure] = {}
        # The model that answered last, or else will be asked first.
        self.name = self._routes[0].name if self._routes else "built-in engine"
        self.tokens_used = 0

    def __bool__(self) -> bool:
        return bool(self._routes)

    @property
    def takes_external(self) -> bool:
        """Whether a prompt that holds outside text has a model to go to."""
        return any(route.takes_external for route in self._routes)

    def room(self, bare: Prompt) -> int:
        """How many tokens of material fit beside a prompt, in every model and in today's cap."""
        fixed = bare.tokens() * _MARGIN
        left = self._ledger.left_today().tokens - fixed - self._reply_tokens(_MAX_REPLY_TOKENS)
        if left < _LEAST_ROOM_TOKENS * _MARGIN:
            raise self._ledger.over_budget("daily_tokens")
        context = min(map(provider.context_tokens, self._routes))
        free = context - fixed - self._reply_tokens(context // 4)
        return max(_LEAST_ROOM_TOKENS, int(min(free, left) / _MARGIN))

    def estimate(self, input_tokens: int, output_tokens: int) -> Spend:
        usd = provider.price_usd(self._routes[0], input_tokens, output_tokens)
        return Spend(input_tokens + output_tokens, usd)

    def ask(self, prompt: Prompt, key: str, check: Callable[[Record], T]) -> T:
        """Return what `check` makes of the first usable reply: a JSON object with a list `key`.

        `check` raises UnusableReply to turn a reply away.
        """
        failures: list[tuple[Route, Failure]] = []
        for route in fit_for(self._routes, external=prompt.external):
            if route in self._down:
                failures.append((route, self._down[route]))
                continue
            try:
                answer = self._call(route, prompt, key, check)
            except (ModelDown, UnusableReply, OverBudget) as error:
                failures.append((route, error))
                if isinstance(error, ModelDown):
                    self._down[route] = error  # one timeout a run is enough
            else:
                for failed, failure in failures:
                    self._workspace.warn(f"{failed.name}: {failure}; used {route.name} instead")
                self.name = route.name
                return answer
        # The input is blamed only if a model saw it, and the cap only if nothing else went wrong.
        kinds = (UnusableReply, ModelDown, OverBudget)
        kind = next(kind for kind in kinds for _, error in failures if isinstance(error, kind))
        raise kind("; ".join(f"{route.name}: {error}" for route, error in failures))

    def _reply_tokens(self, most: int) -> int:
        return min(
            most, _MAX_REPLY_TOKENS, self._workspace.settings.models.budget.daily_tokens // 4
        )

    def _call(self, route: Route, prompt: Prompt, key: str, check: Callable[[Record], T]) -> T:
        route.api_key.reveal()  # a wrong setting should not hold a reservation
        most = (
            int(prompt.tokens() * _MARGIN),
            self._reply_tokens(provider.context_tokens(route) // 4),
        )
        call_id = self._ledger.reserve(*most, provider.price_usd(route, *most))
        used, billed, outcome = (0, 0), None, "interrupted"
        started = time.monotonic()
        try:
            reply = provider.complete(self._workspace, route, prompt, most[1])
            used = (
                reply.input_tokens or prompt.tokens(),
                reply.output_tokens or count_tokens(reply.text),
            )
            billed = reply.billed_usd
            answer = check(parse_reply(reply.text, reply.finish_reason, key))
            outcome = "ok"
            return answer
        except Failure as error:
            outcome = error.code
            if isinstance(error, ModelTimedOut):
                used = prompt.tokens(), 0
            raise
        finally:
            self.tokens_used += sum(used)
            call = {
                "role": self._role,
                "model": route.name,
                "outcome": outcome,
                "input_tokens": used[0],
                "output_tokens": used[1],
                "usd": round(provider.price_usd(route, *used) if billed is None else billed, 6),
                "seconds": round(time.monotonic() - started, 2),
            }
            self._ledger.settle(call_id, call)

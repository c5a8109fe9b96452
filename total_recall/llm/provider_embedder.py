"""Embeds through litellm, within the caps and on the ledger."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from total_recall.core.errors import Failure
from total_recall.core.outside.environment import lend_variables
from total_recall.core.text.display import clip_tokens, count_tokens, digest, one_line, shorten
from total_recall.core.text.redact import redact
from total_recall.core.text.values import batches
from total_recall.core.workspace.home import Workspace
from total_recall.llm import provider
from total_recall.llm.ledger import Ledger, Spend
from total_recall.llm.panel_runs import tracked_run
from total_recall.llm.routes import Route
from total_recall.llm.routing import provider_of
from total_recall.llm.tasks import ModelDown

if TYPE_CHECKING:
    from total_recall.llm.model_files import Vectors
_TEXTS_PER_CALL = 96
_MOST_TOKENS = 500
# Code, numbers and ids take more tokens than our estimate says.
_MARGIN = 1.5


class ProviderEmbedder:
    def __init__(self, workspace: Workspace) -> None:
        choice = workspace.settings.recall.embedding_provider
        self._workspace = workspace
        self._ledger = Ledger(workspace, "embedding")
        self._route = Route(
            name=choice.name,
            litellm_name=f"openai/{choice.name}" if choice.base_url else choice.name,
            base_url=choice.base_url,
            api_key=choice.api_key,
            context_tokens=0,
            usd_per_million=(choice.input_usd_per_million, 0),
        )
        self.identity = digest(choice.name, choice.base_url)

    def embed(self, texts: Sequence[str]) -> "Vectors":
        import numpy

        texts = [clip_tokens(redact(text), _MOST_TOKENS) or " " for text in texts]
        with tracked_run(self._workspace) as run:
            rows = [
                row for batch in batches(texts, _TEXTS_PER_CALL) for row in self._call(run, batch)
            ]
        vectors = numpy.array(rows, dtype=numpy.float32)
        vectors /= numpy.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)
        return vectors

    def _call(self, run: str, texts: Sequence[str]) -> list[list[float]]:
        self._route.api_key.reveal()  # a wrong setting should not hold a reservation
        estimate = sum(map(count_tokens, texts))
        most = int(estimate * _MARGIN)
        call_id = self._ledger.reserve(run, Spend(most, provider.price_usd(self._route, most, 0)))
        used, outcome, started = 0, "interrupted", time.monotonic()
        try:
            rows, billed = self._request(texts)
            used, outcome = billed or estimate, "ok"
            return rows
        except Failure as error:
            outcome = error.code
            raise
        finally:
            call = {
                "role": "embedding",
                "provider": provider_of(self._route),
                "reason": "the one that is set",
                "model": self._route.name,
                "outcome": outcome,
                "input_tokens": used,
                "output_tokens": 0,
                "usd": round(provider.price_usd(self._route, used, 0), 6),
                "seconds": round(time.monotonic() - started, 2),
            }
            self._ledger.settle(call_id, call)

    def _request(self, texts: Sequence[str]) -> tuple[list[list[float]], int]:
        route = self._route
        try:
            with lend_variables(self._workspace.dotenv):  # litellm finds a provider's key there
                response: Any = provider.load_litellm().embedding(
                    model=route.litellm_name,
                    input=list(texts),
                    api_base=route.base_url or None,
                    # Without a stand-in, litellm would hand OPENAI_API_KEY to this server.
                    api_key=route.api_key.reveal() or ("none" if route.base_url else None),
                    timeout=self._workspace.settings.models.timeout_seconds,
                    max_retries=0,
                )
            items = sorted(response.data, key=lambda item: item["index"])
            rows = [[float(value) for value in item["embedding"]] for item in items]
        except Exception as error:  # each provider's client has errors of its own
            reason = shorten(one_line(redact(str(error))).replace("litellm.", ""), 300)
            raise ModelDown(f"{route.name}: {reason}") from None
        if len(rows) != len(texts) or len({*map(len, rows)}) != 1 or not rows[0]:
            raise ModelDown(f"{route.name} did not answer with one vector for each text")
        return rows, getattr(response.usage, "prompt_tokens", 0) or 0

"""The three ways in which a call ends without an answer. The input stays queued in each."""

from total_recall.core.errors import Failure


class ModelDown(Failure):
    """No model could be reached. Try again for as long as it lasts."""

    code = "model_down"


class ModelTimedOut(ModelDown):
    """The request arrived, so it may be billed."""


class RateLimited(ModelDown):
    """The provider asked us to wait: for `retry_after` seconds, if it said how long."""

    code = "rate_limited"

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnusableReply(Failure):
    """A model answered with nothing that could be used. The input itself may be the cause."""

    code = "unusable_reply"


class OverBudget(Failure):
    """The call would pass a daily or weekly cap, and was not made."""

    code = "over_budget"

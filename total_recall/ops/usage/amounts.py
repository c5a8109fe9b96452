"""Amounts and caps, as `usage`, `status` and `doctor` print them."""

from total_recall.llm.ledger import Cap


def dollars(usd: float) -> str:
    return f"${usd:,.{4 if 0 < usd < 0.01 else 2}f}"


def amount(cap: Cap, value: float) -> str:
    return dollars(value) if cap.unit == "usd" else f"{value:,.0f} tokens"


def cap_line(cap: Cap) -> str:
    return (
        f"{amount(cap, cap.used)} spent of the {cap.period} cap of {amount(cap, cap.limit)} "
        f"({cap.setting})"
    )

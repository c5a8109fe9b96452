"""Settings of the ambient stages."""

from total_recall.settings.schema import Secret, Section, setting


class QuietHours(Section):
    """Alerts wait until these hours are over."""

    enabled: bool = setting(True, "")
    timezone: str = setting("", "Empty: profile.timezone")
    start_hour: int = setting(22, "", within=(0, 24))
    end_hour: int = setting(7, "", within=(0, 24))


class Telegram(Section):
    enabled: bool = setting(False, "")
    bot_token: Secret = setting("", "From @BotFather")
    chat_id: str = setting("", "")
    api_url: str = setting("https://api.telegram.org", "Or your own Bot API server")


class Discord(Section):
    enabled: bool = setting(False, "")
    webhook_url: Secret = setting("", "")


class Webhook(Section):
    enabled: bool = setting(False, "")
    url: Secret = setting("", "Receives a JSON POST")
    headers: dict[str, Secret] = setting({}, "")


class Apprise(Section):
    """ntfy, Slack, e-mail and many more. Needs the extra: total-recall[apprise]."""

    enabled: bool = setting(False, "")
    urls: Secret = setting("", "Apprise addresses, separated by spaces")


class Notifications(Section):
    """Where alerts go."""

    quiet_hours: QuietHours
    telegram: Telegram
    discord: Discord
    webhook: Webhook
    apprise: Apprise


class Emergency(Section):
    """What is worth an alert."""

    importance: float = setting(0.85, "The least importance", within=(0, 1))
    expires_within_seconds: int = setting(14400, "How soon it must expire, unless marked urgent")
    max_alerts_per_day: int = setting(2, "")


class Thresholds(Section):
    """The pace of the ambient stages."""

    rumination_cooldown_seconds: int = setting(1800, "The least time between two ruminations")
    rumination_staleness_seconds: int = setting(
        14400, "With a model, think after this long without events"
    )
    sensor_prune_hours: float = setting(48, "How long handled events stay on the bus")
    emergency: Emergency


class AmbientActions(Section):
    """What may be done about an insight."""

    retired = ("max_actions", "action_budget_seconds", "weather_url", "places", "tool_settings")

    enabled: bool = setting(True, "")
    learned_facts_max: int = setting(100, "The oldest go first", variable="AIE_LEARNED_FACTS_MAX")
    learned_facts_ttl_days: float = setting(30, "", variable="AIE_LEARNED_FACTS_TTL_DAYS")

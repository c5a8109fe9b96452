"""Settings of the ambient stages."""

from total_recall.core.settings.packages import Package
from total_recall.core.settings.schema import Secret, Section, setting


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
    """ntfy, Slack, e-mail and many more. Needs the extra `apprise`."""

    enabled: bool = setting(False, "")
    urls: Secret = setting("", "Apprise addresses, separated by spaces")


class Notifications(Section):
    """Where alerts go."""

    packages: dict[str, Package] = setting({}, "From Python packages, as name: {options, secrets}")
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


class OwnTool(Section):
    # The connector's own login is used.
    retired = ("gog_account", "gog_keyring_password", "account")

    enabled: bool = setting(True, "")


class ThirdPartyTool(Section):
    enabled: bool = setting(False, "")


class OpenRouterBalance(ThirdPartyTool):
    base_url: str = setting("https://openrouter.ai/api/v1", "")


class WebSearch(ThirdPartyTool):
    script: str = setting("", "Is given the query; prints results", variable="WEB_SEARCH_SCRIPT")


class ToolSettings(Section):
    """Look-ups. Those that are off at first send a model's words to a third party."""

    calendar_lookup: OwnTool
    gmail_search: OwnTool
    gmail_read: OwnTool
    ionos_search: OwnTool
    mail_search: OwnTool
    todoist_query: OwnTool
    fitbit_data: OwnTool
    weather: ThirdPartyTool
    github_status: ThirdPartyTool
    openrouter_balance: OpenRouterBalance
    web_search: WebSearch
    places_lookup: ThirdPartyTool


class Places(Section):
    """Where places_lookup searches. It needs this switch as well as its own."""

    enabled: bool = setting(False, "", variable="PLACES_ENABLED")
    default_lat: float = setting(0, "", variable="PLACES_LAT", within=(-90, 90))
    default_lng: float = setting(0, "", variable="PLACES_LNG", within=(-180, 180))
    default_limit: int = setting(3, "", variable="PLACES_LIMIT", within=(1, 20))


class AmbientActions(Section):
    """What may be done about an insight, and what may be looked up for it."""

    enabled: bool = setting(True, "Does not stop look-ups")
    learned_facts_max: int = setting(100, "The oldest go first", variable="AIE_LEARNED_FACTS_MAX")
    learned_facts_ttl_days: float = setting(30, "", variable="AIE_LEARNED_FACTS_TTL_DAYS")
    max_actions: int = setting(5, "Look-ups per rumination. 0: none", variable="MAX_ACTIONS")
    action_budget_seconds: float = setting(60, "For all of them", variable="ACTION_BUDGET_SECONDS")
    weather_url: str = setting("https://wttr.in", "", variable="WEATHER_URL")
    places: Places
    tool_settings: ToolSettings

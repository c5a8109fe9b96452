"""The hours in which nobody is disturbed."""

from total_recall.core.workspace.home import Workspace


def in_quiet_hours(workspace: Workspace) -> bool:
    quiet = workspace.settings.notifications.quiet_hours
    if not quiet.enabled:
        return False
    zone = workspace.zone
    if quiet.timezone:
        zone = workspace.find_zone(quiet.timezone, "notifications.quiet_hours.timezone")
    hour = workspace.now().astimezone(zone).hour
    if quiet.start_hour <= quiet.end_hour:
        return quiet.start_hour <= hour < quiet.end_hour
    return hour >= quiet.start_hour or hour < quiet.end_hour

"""Whether an alert would reach the user."""

from importlib.util import find_spec

from total_recall.ambient.channels import enabled_channels, send_test_alert
from total_recall.core.errors import Failure, how_to_add
from total_recall.core.settings.packages import enabled_packages, load_package
from total_recall.core.settings.schema import Secret, Section
from total_recall.core.workspace.home import Workspace
from total_recall.ops.doctor.finding import Finding, Findings, advice, fault, fault_from, ok

_NO_CHANNEL = "no channel is enabled, so urgent things reach only the buffer"


def alerts(workspace: Workspace) -> Findings:
    enabled = enabled_channels(workspace)
    for name, channel in vars(workspace.settings.notifications).items():
        if name == "packages":
            yield from map(_package, enabled_packages(channel))
        elif name in enabled:
            yield from list(_gaps(name, channel)) or [ok(f"{name} is set up")]
        elif any(value for value in vars(channel).values() if isinstance(value, Secret)):
            yield advice(
                f"{name} is filled in but switched off", f"set notifications.{name}.enabled to true"
            )
    if not enabled:
        yield advice(_NO_CHANNEL, _enable_one(workspace))


def test_alert(workspace: Workspace) -> Findings:
    channels = ", ".join(enabled_channels(workspace))
    if not channels:
        yield fault("there is no channel to send a test alert to", _enable_one(workspace))
    elif errors := send_test_alert(workspace):
        yield from (fault_from(error, "check that channel's address and token") for error in errors)
    else:
        yield ok(f"{'would be sent' if workspace.dry_run else 'delivered'} to {channels}")


def _package(name: str) -> Finding:
    try:
        load_package("channels", name)
    except Failure as error:
        return fault_from(f"notifications.packages.{name}: {error}", "repair its package")
    return ok(f"{name} is set up")


def _gaps(name: str, channel: Section) -> Findings:
    for key, value in vars(channel).items():
        text = value.reveal() if isinstance(value, Secret) else value
        if not isinstance(text, str):
            continue
        place = f"notifications.{name}.{key}"
        if not text.strip():
            yield fault(f"{place} is empty", "set it, or switch the channel off")
        elif key.endswith("url") and not text.strip().lower().startswith(("http://", "https://")):
            yield fault(f"{place} is no web address", "start it with https://")
    if name == "apprise" and not find_spec("apprise"):
        yield fault("Apprise is not installed", how_to_add("apprise"))


def _enable_one(workspace: Workspace) -> str:
    return f"enable one under `notifications` in {workspace.settings_file}"

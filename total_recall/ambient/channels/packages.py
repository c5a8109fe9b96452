"""Channels that other Python packages provide."""

from total_recall.core.errors import Failure
from total_recall.core.outside.http import Job
from total_recall.core.settings.schema import Package, load_package, package_faults
from total_recall.extend import Channel

_SECONDS = 60


def send(name: str, settings: Package, text: str, id: str) -> None:
    def deliver() -> None:
        channel: Channel = load_package("channels", name)
        with package_faults():
            channel.send(settings.revealed(), text, id)

    job = Job(deliver)
    try:
        if not job.wait(_SECONDS):
            raise Failure(f"it did not finish in {_SECONDS} s")
        job.result()
    except Failure as error:
        error.args = (f"notifications.packages.{name}: {error}",)
        raise

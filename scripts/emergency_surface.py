from total_recall.ambient.alerts.stage import surface_alerts
from total_recall.cli.command import Purpose, command
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


@command("emergency-surface", Purpose.AMBIENT, stage=True)
def main(workspace: Workspace) -> Report:
    """Send an alert for each urgent insight, once."""
    return surface_alerts(workspace)


if __name__ == "__main__":
    main()

from total_recall.ambient.alerts import surface_alerts
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command


@command("emergency-surface", Purpose.AMBIENT, stage=True)
def main(workspace: Workspace) -> Report:
    """Send an alert for each urgent insight, once."""
    return surface_alerts(workspace)


if __name__ == "__main__":
    main()

from total_recall.ambient.alerts import surface_alerts
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command


@command("emergency-surface", Purpose.AMBIENT, stage=True)
def main(workspace: Workspace) -> Report:
    """Send an alert for each urgent insight, once."""

    def write_brief() -> str:
        from total_recall.ops.brief import brief  # slow to load, and needed once a day

        return brief(workspace).text

    return surface_alerts(workspace, write_brief)


if __name__ == "__main__":
    main()

"""Connectors that other Python packages provide."""

import copy
import json

from total_recall.ambient.sensors.reading import news_in
from total_recall.ambient.sensors.sources import Poll, Source
from total_recall.core.errors import Failure
from total_recall.core.settings.schema import load_package, package_faults
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.extend import Connector


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    connector: Connector = load_package("connectors", source.label)
    options = workspace.settings.connectors.packages[source.label].revealed()
    own = copy.deepcopy(state.get("own", {}))
    with package_faults():
        events = connector.poll(options, own) or ()
        if isinstance(events, dict | str):
            raise Failure("its poll must return a list of events, or yield them")
        lines = "\n".join(json.dumps(dict(event), default=str) for event in events)
        own = json.loads(json.dumps(own))  # or the sweep's commit would fail for everyone
    found = news_in(workspace, source, lines, state.get("seen", {}))
    # If no event could be read, its place must not move past them.
    return found._replace(state=state if found.error else {"seen": found.state, "own": own})

"""The sweep that polls the connectors, and the clients of the services that they read."""

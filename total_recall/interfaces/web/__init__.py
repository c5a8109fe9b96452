"""The web server: one gate, and behind it REST, MCP and the dashboard."""

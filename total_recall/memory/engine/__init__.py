"""The engine that observes when no model is configured. It selects sentences; it writes none."""

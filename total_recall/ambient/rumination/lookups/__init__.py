"""Read-only tools with which a model checks its insights before they are written."""

"""All that is specific to one agent: transcripts, hooks, settings and instruction files."""

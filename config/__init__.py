"""The sample settings and the prompts."""

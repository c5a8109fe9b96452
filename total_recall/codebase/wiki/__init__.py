"""The user's Markdown documents, indexed where they lie."""

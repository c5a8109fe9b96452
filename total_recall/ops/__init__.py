"""The documented operations, and all work that needs more than one of the packages below."""

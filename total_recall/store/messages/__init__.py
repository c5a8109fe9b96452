"""The archive of everything that was said."""

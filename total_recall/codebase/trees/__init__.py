"""Folders of the user's own files, indexed where they lie. The code graph and the wiki use this."""

"""Memory on its way to a file, to another machine or to a teammate."""

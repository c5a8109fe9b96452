"""The command line: parsing, output and exit codes."""

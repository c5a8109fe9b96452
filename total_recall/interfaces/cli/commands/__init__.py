"""Commands that are not pipeline stages. A file's name is its command's."""

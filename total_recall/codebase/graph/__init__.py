"""The symbols, imports and calls of source files. Only indexing needs tree-sitter."""

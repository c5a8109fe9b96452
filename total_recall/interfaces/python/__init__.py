"""Private, like every folder here. Import `Memory` and `Result` from `total_recall` itself."""

"""The slow side of hooks: prepares what they read, and captures what they report."""

"""What runs before and after every command, and the helper that hooks start."""

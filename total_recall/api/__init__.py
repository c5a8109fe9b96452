"""What `from total_recall import Memory` gives."""

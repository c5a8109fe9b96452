"""What may be done about an insight. A model proposes, and code decides."""

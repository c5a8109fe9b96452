"""What models cost: our own calls, and those of the user's agents."""

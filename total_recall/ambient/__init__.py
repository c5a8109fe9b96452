"""From the bus to the user: insights, the buffer, actions and alerts."""

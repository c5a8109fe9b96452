"""What an agent can do with memory, as plain functions that know no protocol."""

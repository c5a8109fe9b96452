"""The stages that write the buffer's file and send it to a live session."""

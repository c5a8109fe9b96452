"""What knows nothing about memory: settings, files and the Plan, text, the network, the clock."""

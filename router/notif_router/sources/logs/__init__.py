"""Turn the lines of a log into events."""

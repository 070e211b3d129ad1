"""The way in, for events, calls and runs."""

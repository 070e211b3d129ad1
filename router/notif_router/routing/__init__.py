"""The routing file: its schema, how it is read, and where it sends an event."""

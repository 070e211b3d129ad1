"""Which events are the same fault."""

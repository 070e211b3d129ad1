"""The route worker's side of Redis."""

"""The route worker's work. `route_batch` is the main path, and `Router` repeats it."""
